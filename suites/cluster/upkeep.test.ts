import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { PostgresStore } from "../../src/store/postgres/store.ts";
import { upkeepContract } from "../../test/history/upkeep.ts";
import { newEngine, sql } from "./cluster.ts";
import { openSite, pay } from "./site.ts";

async function rowsByTable(url: string): Promise<Record<string, unknown[]>> {
  const tables = await sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'hostproof' ORDER BY 1");
  const rowsOf = async ({ tablename }) => [
    tablename,
    await sql(url, `SELECT * FROM hostproof.${tablename} AS t ORDER BY t::text`),
  ];
  const all = await Promise.all(tables.map(rowsOf));
  return Object.fromEntries(all.filter(([table, rows]) => rows.length > 0 && !["identity", "version"].includes(table)));
}

describe("PostgreSQL", () =>
  upkeepContract(async () => {
    const { postgres } = await newEngine();
    return {
      store: new PostgresStore(await openPostgres(postgres)),
      filled: async () => Object.keys(await rowsByTable(postgres)),
      async onDisk(text) {
        await sql(postgres, "ANALYZE");
        await sql(postgres, "CHECKPOINT");
        const files = await sql(
          postgres,
          `SELECT current_setting('data_directory') || '/' || folder || name AS path
           FROM (SELECT 'base/' || oid || '/' AS folder FROM pg_database WHERE datname = current_database()) AS own,
           pg_ls_dir(folder) AS name`,
        );
        return files.some(({ path }) => readFileSync(path as string).includes(text));
      },
    };
  }));

test("a backup fills a new database, whose workers ask before they send, and a key and a retry work there", async () => {
  const site = await openSite({ policy: [{ call: "bank/pay", approve: { if: "args.to == 'large'" } }] });
  await site.worker();
  const inputs = { scan: new File(["scanned"], "a.txt"), empty: new File([], "b.txt") };
  const steps = { first: pay("first"), large: { ...pay("large"), needs: ["first"] } };
  const asked = {
    plan: { inputs: { scan: { type: "file" }, empty: { type: "file" } }, steps },
    inputs,
    idempotencyKey: "k",
  };
  const { run, waiting } = await site.host.run(asked);
  expect((await site.cli(["backup", "copy.db", "--json"])).json.runs).toBe(1);
  const { runs: _, ...saved } = await rowsByTable(site.engine.postgres);
  await site.host.answer(run, waiting[0].id, "no");
  const retry = await site.host.retry(run, { onWait: async () => "yes" });
  expect([retry.status, retry.steps.first.adopted, (await site.host.run(asked)).retriedBy]).toEqual([
    "completed",
    run,
    retry.run,
  ]);
  expect((await site.cli(["restore", "copy.db"])).stderr).toContain("RESTORE_NOT_EMPTY");

  const engine = await newEngine();
  site.write("hostproof.yaml", { ...JSON.parse(site.read("hostproof.yaml")), engine });
  expect((await site.cli(["restore", join(site.dir, "copy.db"), "--json"])).json.runs).toBe(1);
  expect(await rowsByTable(engine.postgres)).toMatchObject(saved);
  await site.worker();
  const { json } = await site.cli(["answer", run, waiting[0].id, "yes", "--json"]);
  expect(json.waiting).toMatchObject([{ basis: "repeat" }]);
  expect((await site.cli(["restore", "--confirm", "--json"])).json.confirmed).toBe(true);
});
