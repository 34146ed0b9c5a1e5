// A journal that cannot be written or believed: a clear error, and nothing sent.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { processOwners } from "../../src/store/sqlite/owner.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { mainFile } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

const buy = { call: "shop/pay", with: { amount: 5 } };

test("when the journal can grow no more, nothing further is sent, and resume finishes the run", async () => {
  const steps = { stock: { call: "shop/big", with: { bytes: 3_000_000 } }, buy: { ...buy, needs: ["stock"] } };
  const { shell, cli, logged } = shop({ steps });
  const env = { NODE: process.execPath, MAIN: mainFile };
  const { code, json } = await shell('ulimit -f 2000; exec "$NODE" "$MAIN" run --plan plan.yaml --json', { env });
  expect([code, json.status, logged("paid")]).toEqual([1, "running", []]);
  expect(json.problems[0]).toMatchObject({
    code: expect.stringMatching(/^STORE_/),
    remedy: expect.stringContaining(`resume ${json.run}`),
  });
  expect([(await cli(["resume", json.run])).code, logged("paid").length]).toEqual([0, 1]);
});

test("a full disk is named as such, and the commit leaves no trace", async () => {
  const database = openDatabase(":memory:");
  const store = new SqliteStore(database, "journal.db", processOwners(), Date.now);
  database.exec("PRAGMA max_page_count = 1");
  const lists = { links: [{ body: "x".repeat(100_000), hash: "h" }], blobs: new Map(), releases: [], receipts: [] };
  const create = { user: "ann", startedAt: 0 };
  const append = { run: "r", create, seq: 0, ...lists, status: "running" as const, dueAt: null, leave: false };
  await expect(store.commit([append])).rejects.toThrow(
    /journal\.db: The disk that holds the journal is full.*Free some space/,
  );
  expect(await store.row("r")).toBeUndefined();
  await store.close();
});

test("a damaged database is reported with its path, is left as it is, and nothing is sent", async () => {
  const { cli, write, read, logged } = shop({ steps: { buy } });
  const rubbish = "not a database ".repeat(500);
  write(".hostproof/journal.db", rubbish);
  const { code, stderr } = await cli(runPlan);
  expect([code, logged("paid"), read(".hostproof/journal.db")]).toEqual([2, [], rubbish]);
  expect(stderr).toMatch(/journal\.db: The journal's database is damaged.*\[STORE_DAMAGED\]\n {2}Restore it/);
});

test("an edited journal is not carried on, and does not hide the other runs", async () => {
  const { cli, dir, logged } = shop({ steps: { buy } }, { policy: [{ call: "shop/pay", approve: true }] });
  const { run } = (await cli([...runPlan, "--json"])).json;
  const database = openDatabase(join(dir, ".hostproof", "journal.db"));
  database.exec(`UPDATE entries SET payload = replace(payload, '"amount":5', '"amount":5000')`);
  database.close();
  const answered = await cli(["answer", run, "w1", "yes", "--json"]);
  expect([answered.code, answered.json.problems[0].code, logged("paid")]).toEqual([2, "JOURNAL_ALTERED", []]);
  await cli(runPlan);
  const { json } = await cli(["resume", "--json"]);
  expect(json).toMatchObject({ runs: [{ status: "waiting" }], problems: [{ code: "JOURNAL_ALTERED" }] });
});

test.each([["restore", "--confirm"], ["runs"], ["cancel", "abc"], ["audit", "abc"], ["sessions"]])(
  "%s says that a mistyped --data has no store, and makes none",
  async (...args) => {
    const { cli, dir } = shop({ steps: { buy } });
    const { code, json } = await cli([...args, "--data", "typo", "--json"]);
    expect([code, json.problems?.[0].code, existsSync(join(dir, "typo"))]).toEqual([2, "STORE_MISSING", false]);
  },
);

test("restore --confirm makes no store in the default folder, nor in one that exists", async () => {
  const { cli, dir } = shop({ steps: { buy } });
  for (const where of [[], ["--data", "."]])
    expect((await cli(["restore", "--confirm", ...where])).stderr).toContain("no store");
  expect([".hostproof", "journal.db"].filter((name) => existsSync(join(dir, name)))).toEqual([]);
  await cli(runPlan);
  expect((await cli(["restore", "--confirm"])).stdout).toContain("awaits no confirmation");
});
