import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { announced } from "../../test/server/serving.ts";
import { expectJobToFinish, jobFile } from "../../test/upgrade/job.ts";
import { expectAllToFinish, fixtureFile, upgradedSite, versions } from "../../test/upgrade/unfinished.ts";
import { newEngine, sql } from "./cluster.ts";

async function restored(version: number) {
  const engine = await newEngine();
  await sql(engine.postgres, readFileSync(fixtureFile(version, "postgres.sql"), "utf8"));
  return engine;
}

test.each(versions)("workers finish the runs that version %i left, with nothing sent twice", async (version) => {
  const engine = await restored(version);
  // The dump's own times are by the clock of the database that it was made in, which may be ahead of this one.
  await sql(engine.postgres, "UPDATE hostproof.runs SET touched_at = 'epoch', nudged_at = 'epoch'");
  const site = await upgradedSite(version, { engine });
  await announced(site.start(["worker"], { env: site.env }), /is taking runs/);
  await expectAllToFinish(site, site.made.postgres, { byThemselves: true });
});

test("a worker finishes the job that version 3 left, whose ledger still knows a repeat", async () => {
  const engine = await newEngine();
  await sql(engine.postgres, readFileSync(jobFile("postgres.sql"), "utf8"));
  const site = await upgradedSite(2, { engine });
  await announced(site.start(["worker"], { env: site.env }), /is taking runs/);
  await expectJobToFinish(site);
});

test("a database is not upgraded under a version 1 worker that lives, and afterwards that can take no run", async () => {
  const { postgres } = await restored(1);
  const touch = (at: string) =>
    sql(postgres, "UPDATE hostproof.runs SET touched_at = $1 WHERE owner IS NOT NULL", [at]);
  await touch("infinity");
  await expect(openPostgres(postgres)).rejects.toMatchObject({ problems: [{ code: "STORE_IN_USE" }] });
  await touch("epoch");
  await (await openPostgres(postgres)).close();
  await expect(touch("now")).rejects.toThrow("does not exist");
});
