import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadDriver } from "../../src/store/sqlite/database.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import { processOwners } from "../../src/store/sqlite/owner.ts";
import { project } from "../support/cli.ts";
import { answeredEntries, answersQuery, indexed } from "./answered.ts";
import { expectJobToFinish, jobFile } from "./job.ts";
import { expectAllToFinish, fixtureFile, upgradedSite, versions } from "./unfinished.ts";

test.each(versions)("the runs that version %i left finish, with nothing sent twice", async (version) => {
  const site = await upgradedSite(version);
  cpSync(fixtureFile(version, "journal.db"), join(site.dir, ".hostproof", "journal.db"));
  await expectAllToFinish(site, site.made.sqlite);
});

test("the job that version 3 left finishes, and its ledger still knows a repeat", async () => {
  const site = await upgradedSite(2);
  cpSync(jobFile("journal.db"), join(site.dir, ".hostproof", "journal.db"));
  await expectJobToFinish(site);
});

test("a store is not upgraded under a version 1 process at work, and one that was idle can take no run", async () => {
  const { dir } = project();
  cpSync(fixtureFile(1, "journal.db"), join(dir, "journal.db"));
  const old = new (loadDriver().DatabaseSync)(join(dir, "journal.db"));
  onTestFinished(() => old.close());
  const claim = old.prepare("UPDATE runs SET owner = ? WHERE status = 'running'");
  const reserve = old.prepare("INSERT OR REPLACE INTO totals VALUES ('key', 'day', 0)");
  claim.run(processOwners().self);
  await expect(openStore(dir)).rejects.toMatchObject({ problems: [{ code: "STORE_IN_USE" }] });
  claim.run(null);
  await (await openStore(dir)).close();
  expect(() => claim.run("old")).toThrow("no such column");
  expect(() => reserve.run()).toThrow("no such table");
});

test("an upgrade indexes the answers that were given before it", async () => {
  const { dir } = project();
  cpSync(fixtureFile(2, "journal.db"), join(dir, "journal.db"));
  const old = new (loadDriver().DatabaseSync)(join(dir, "journal.db"));
  for (const [at, [body, payload]] of answeredEntries.entries())
    old.prepare("INSERT INTO entries VALUES (1, ?, ?, '', ?)").run(900 + at, body, payload);
  old.close();
  const store = await openStore(dir);
  onTestFinished(() => store.close());
  expect(await store.answers.list(answersQuery)).toMatchObject(indexed);
});

test("an export of version 2 audits, with its large value", async () => {
  const { code, json } = await project().cli(["audit", fixtureFile(2, "../journal-export-v2.jsonl"), "--json"]);
  expect([code, json.finished, json.problems]).toEqual([0, false, []]);
});
