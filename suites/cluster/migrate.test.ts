import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createHost, type Host } from "../../src/index.ts";
import { copyStore } from "../../src/store/postgres/copy.ts";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { Handover } from "../../src/store/sqlite/handover.ts";
import { announced } from "../../test/server/serving.ts";
import { project, until } from "../../test/support/cli.ts";
import { type Bank, call, startBank } from "./bank.ts";
import { freePort, newEngine, sql } from "./cluster.ts";

let bank: Bank;
beforeAll(async () => {
  bank = await startBank();
});
afterAll(() => bank.stop());

const policy = [
  { call: "bank/pay", approve: { if: "args.amount > 50" } },
  { call: "bank/pay", total: { of: "args.amount", atMost: 100, per: "day" } },
];
const payment = (to: string, amount: unknown) =>
  ({ plan: { steps: { pay: call("pay", to, amount) } } }) as never as object;
const refusal = (code: string) => ({ problems: [{ code }] });

/** One folder with two configs: `old.yaml` has no engine. */
async function folder({ fixture = false } = {}) {
  const engine = await newEngine();
  const config = { mcpServers: { bank: { url: bank.url } }, policy };
  const site = project({ "old.yaml": config, "hostproof.yaml": { ...config, engine } });
  const data = join(site.dir, ".hostproof");
  mkdirSync(data);
  if (fixture)
    copyFileSync(new URL("../../test/fixtures/formats/store-v1.db", import.meta.url), join(data, "journal.db"));
  const open = async (name: string): Promise<Host> => {
    const host = await createHost({ config: join(site.dir, name) });
    onTestFinished(() => host.close());
    return host;
  };
  const onSource = (statement: string): unknown[] => {
    const database = openDatabase(join(data, "journal.db"));
    const rows = database.prepare(statement).all();
    database.close();
    return rows.map((row) => ({ ...(row as object) }));
  };
  return {
    ...site,
    config,
    engine,
    data,
    onSource,
    old: () => open("old.yaml"),
    next: () => open("hostproof.yaml"),
    totals: () => sql(engine.postgres, "SELECT * FROM hostproof.daily_totals"),
    migrate: (...args: string[]) => site.cli(["migrate", "--json", ...args]),
    worker: () => announced(site.start(["worker"]), /is taking runs/),
  };
}

test("a version 1 store arrives whole, once, and needs no Temporal to be copied or read", async () => {
  const site = await folder({ fixture: true });
  const engine = { ...site.engine, temporal: `127.0.0.1:${await freePort()}` };
  site.write("hostproof.yaml", { ...site.config, engine });
  const tables = () =>
    ["runs", "entries", "blobs", "daily_totals", "daily_shares"].map((name) => site.onSource(`SELECT * FROM ${name}`));
  const [before, runs] = [tables(), await (await site.old()).runs()];

  const first = await site.migrate();
  expect(first).toMatchObject({ code: 0, json: { copied: 4, present: 0, unfinished: [runs[1].run, runs[0].run] } });
  expect(await site.migrate()).toMatchObject({ code: 0, json: { copied: 0, present: 4 } });
  expect((await site.cli(["runs", "--json"])).json.runs).toEqual(JSON.parse(JSON.stringify(runs)));
  expect((await site.cli(["audit", runs[3].run, "--head", runs[3].head])).code).toBe(0);
  expect(await site.totals()).toEqual(site.onSource("SELECT * FROM daily_totals"));
  expect(tables()).toEqual(before);
});

// postgres-v1.sql is a dump of what `migrate` made of store-v1.db.
test("a version 1 database opens whole", async () => {
  const site = await folder({ fixture: true });
  const dump = readFileSync(new URL("../../test/fixtures/formats/postgres-v1.sql", import.meta.url), "utf8");
  await sql(site.engine.postgres, dump);
  const [old, next] = [await site.old(), await site.next()];
  const runs = await next.runs();
  expect(runs).toHaveLength(4);
  expect(runs).toEqual(await old.runs());
  for (const { run, head } of runs) expect((await site.cli(["audit", run, "--head", head])).code).toBe(0);
  expect(await site.totals()).toEqual(site.onSource("SELECT * FROM daily_totals"));
});

test("workers take up what was cut short or overdue, and send no write again", async () => {
  const site = await folder({ fixture: true });
  const [waiting, cutShort] = (await site.migrate()).json.unfinished;
  await site.worker();
  const host = await site.next();
  await until(async () => (await host.show(waiting)).status === "failed");
  await until(async () => (await host.show(cutShort)).status === "waiting");
  expect((await host.show(cutShort)).waiting).toMatchObject([{ kind: "outcome" }]);
  expect(await host.answer(cutShort, "w1", "done")).toMatchObject({ steps: { pay: { attempts: 1, effect: "done" } } });
});

test("a moved run goes on under Temporal alone, with its dialogue, total and pins", async () => {
  const site = await folder();
  const old = await site.old();
  await old.run({ ...payment("moved", 30), session: "books" });
  const { run } = await old.run({
    ...payment("moved", "${{ earlier.r1.pay.output.amount * 2 }}"),
    session: "books",
  });
  expect((await site.migrate()).json).toMatchObject({ copied: 2, unfinished: [run], pinsKept: [] });
  for (const again of [old.answer(run, "w1", "yes"), old.resume(run), old.cancel(run)])
    await expect(again).rejects.toMatchObject(refusal("RUN_MOVED"));
  expect((await old.show(run)).status).toBe("waiting");

  site.write("other.yaml", { ...site.config, engine: await newEngine() });
  expect(await site.migrate("--config", "other.yaml")).toMatchObject({ code: 1, json: refusal("RUN_CONFLICT") });

  site.write("hostproof.lock", { version: 1, entities: {} });
  expect((await site.cli(["registry", "list", "--offline"])).stdout).toContain("refund");
  await site.worker();
  const host = await site.next();
  expect((await host.answer(run, "w1", "yes")).status).toBe("completed");
  expect((await host.run(payment("moved", 11))).steps.pay.code).toBe("POLICY_TOTAL");
  expect(bank.paid("moved")).toEqual([30, 60]);
  expect((await site.migrate()).json).toMatchObject({ copied: 0, present: 2, problems: [] });
  expect((await site.migrate("--config", "other.yaml", "--force")).json).toMatchObject({ copied: 1, present: 1 });
});

test("a file and a large value arrive with their run, and no run arrives without its file", async () => {
  const site = await folder();
  const old = await site.old();
  const { run, output } = await old.run({
    plan: {
      steps: { read: call("statement", "file", 1000), scan: call("scan", "file", undefined, { needs: ["read"] }) },
    },
  } as never);
  expect((await site.migrate()).code).toBe(0);
  const next = await site.next();
  expect(await next.show(run)).toEqual(await old.show(run));
  expect([...(await next.file(run, (output as { hash: string }).hash))]).toEqual([0, 1, 255]);

  site.onSource("UPDATE files SET bytes = x'00'");
  site.write("other.yaml", { ...site.config, engine: await newEngine() });
  expect(await site.migrate("--config", "other.yaml")).toMatchObject({ code: 1, json: refusal("JOURNAL_ALTERED") });
});

test("an interrupted copy holds its unfinished runs back, and the next completes it", async () => {
  const site = await folder({ fixture: true });
  const [source, database] = [await Handover.open(site.data), await openPostgres(site.engine.postgres)];
  const onRun = ({ copied }: { copied: number }) => {
    if (copied === 3) throw new Error("Interrupted.");
  };
  await expect(copyStore(source, database, { onRun })).rejects.toThrow("Interrupted.");
  source.close();
  await database.close();
  const held = () => sql(site.engine.postgres, "SELECT id FROM hostproof.runs WHERE trouble IS NOT NULL");
  expect(await held()).toHaveLength(1);
  expect((await site.migrate()).json).toMatchObject({ copied: 1, present: 3 });
  expect(await held()).toEqual([]);
  expect(await site.totals()).toEqual(site.onSource("SELECT * FROM daily_totals"));
});

test.each([
  ["UPDATE entries SET body = replace(body, 'May', 'Mai') WHERE run = 1", "JOURNAL_ALTERED"],
  ["UPDATE blobs SET body = '1'", "JOURNAL_ALTERED"],
  ["DELETE FROM entries WHERE run = 1 AND seq > 2", "JOURNAL_CUT"],
])("after %s, that run is left behind and the rest are copied", async (damage, code) => {
  const site = await folder({ fixture: true });
  site.onSource(damage);
  expect(await site.migrate()).toMatchObject({ code: 1, json: { copied: 3, problems: [{ code }] } });
  expect(await sql(site.engine.postgres, "SELECT FROM hostproof.runs")).toHaveLength(3);
});

test("it refuses with no engine, with no store, and while a process has a run", async () => {
  const site = await folder();
  expect(await site.migrate("--config", "old.yaml")).toMatchObject({ code: 2, json: refusal("USAGE") });
  expect(await site.migrate()).toMatchObject({ code: 2, json: refusal("STORE_MISSING") });
  const old = await site.old();
  await old.run(payment("busy", 1));
  const { run } = await old.run({ plan: { steps: { hang: call("hang", "busy") } }, detached: true });
  expect(await site.migrate()).toMatchObject({ code: 2, json: refusal("RUN_OWNED") });
  expect(await sql(site.engine.postgres, "SELECT FROM hostproof.runs")).toEqual([]);
  expect((await old.cancel(run)).status).toBe("canceled");
});

test("registry lock writes the shared pins out, verify --offline needs no database, and remove drops both", async () => {
  const site = await folder();
  const config = { ...site.config, policy: [], engine: { ...site.engine, postgres: "${DATABASE_URL}" } };
  site.write("hostproof.yaml", config);
  site.write("plan.yaml", { steps: { pay: call("pay", "nobody", 1) } });
  const env = { DATABASE_URL: site.engine.postgres };
  const pinned = () => sql(site.engine.postgres, "SELECT entity FROM hostproof.pins");
  expect((await site.cli(["registry", "lock"], { env })).code).toBe(0);
  expect(await pinned()).toHaveLength(1);
  expect((await site.cli(["verify", "plan.yaml", "--offline"], { env: { DATABASE_URL: undefined } })).code).toBe(0);
  expect((await site.cli(["registry", "remove", "bank"], { env })).code).toBe(0);
  expect([await pinned(), JSON.parse(site.read("hostproof.lock")).entities]).toEqual([[], {}]);
});

test("the ledger of effects comes along, with what makes two runs the same request", async () => {
  const site = await folder();
  const old = await site.old();
  const pay = call("pay", "ledger", 1);
  const failed = await old.run({ plan: { steps: { pay, next: call("broken", "ledger", 1, { needs: ["pay"] }) } } });
  // A completed run's rows are kept only where an undo could need them.
  await old.run({ plan: { steps: { pay: { ...pay, undo: call("pay", "refund", 1) } } } });
  await old.close();
  expect((await site.migrate()).code).toBe(0);
  const rows = (prefix: string): string =>
    `SELECT effects.key, run, state, detail, request, CAST(until > number AS integer) AS open
     FROM ${prefix}effects JOIN ${prefix}runs ON id = run ORDER BY number`;
  const copied = await sql(site.engine.postgres, rows("hostproof."));
  expect(copied).toMatchObject([{ run: failed.run, state: "done", open: 1 }, { open: 0 }]);
  expect(copied).toEqual(site.onSource(rows("")));
});
