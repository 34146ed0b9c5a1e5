// Large values and files are kept once, by hash, and read when they are needed.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ExactNumber } from "../../src/index.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { hosts, noted } from "./bench.ts";

const big = (id: unknown): string => `${id}`.padEnd(10_000, "x");

function query(root: string, sql: string): object[] {
  const database = openDatabase(join(root, ".hostproof", "journal.db"));
  const rows = database.prepare(sql).all() as object[];
  database.close();
  return rows;
}

test("after a restart, a step reads only the large results that it names", async () => {
  const { open } = hosts();
  const { functions } = noted({ "f/big": ["read", ({ id }) => big(id)], "f/put": ["write", ({ text }) => text[0]] });
  const options = { functions, policy: [{ call: "host/value", approve: true }] };
  const steps = {
    all: { call: "f/big", each: [1, 2, 3, 4, 5, 6], with: { id: "${{ item }}" } },
    pause: { call: "host/value", needs: ["all"] },
    one: { call: "f/put", needs: ["pause"], with: { text: "${{ steps.all.output[2] }}" } },
  };
  const { run } = await (await open(options)).run({ plan: { steps } });
  const reads = vi.spyOn(SqliteStore.prototype, "blobs");
  const ended = await (await open(options)).answer(run, "w1", "yes", { valueBytesMax: 0 });
  expect([ended.output, ended.steps.all.omitted, reads.mock.calls.length]).toEqual(["3", ["output"], 1]);
  reads.mockRestore();
});

test("an expression over all of a step's large results gets them all, in a later request too", async () => {
  const { open } = hosts();
  const { functions } = noted({ "f/big": ["read", ({ id }) => ({ id, text: big(id) })] });
  const all = { call: "f/big", each: [1, 2, 3, 4, 5, 6, 7, 8], with: { id: "${{ item }}" } };
  await (await open({ functions })).run({ session: "s", plan: { steps: { all } } });
  const ids = { call: "host/value", with: { ids: "${{ earlier.r1.all.output.map(one, one.id) }}" } };
  const run = await (await open({ functions })).run({ session: "s", plan: { steps: { ids } } });
  expect(run.output).toEqual({ ids: all.each });
});

test("a list reads no large value, and show reads what it is asked to", async () => {
  const { functions } = noted({ "f/big": ["read", ({ id }) => big(id)] });
  const host = await hosts().open({ functions });
  const step = (id) => ({ call: "f/big", with: { id } });
  const { run, steps } = await host.run({
    plan: { steps: { a: step(1), b: step(2) }, output: "${{ steps.a.output }}" },
  });
  expect(steps.b.output).toBe(big(2));
  expect(await host.runs()).toMatchObject([
    { output: null, omitted: ["output"], steps: { a: { omitted: ["output"] } } },
  ]);
  const shown = await host.show(run, { valueBytesMax: 0, step: "b" });
  expect([shown.output, shown.steps.a.output, shown.steps.b.output]).toEqual([big(1), null, big(2)]);
});

test("an edited large value is found out before it is sent", async () => {
  const { open, root } = hosts();
  const { calls, functions } = noted({ "f/put": ["write"] });
  const options = { functions, policy: [{ call: "host/value", approve: true }] };
  const steps = {
    first: { call: "f/put", with: { text: big(0) } },
    made: { call: "f/big" },
    pause: { call: "host/value", needs: ["made"] },
    put: { call: "f/put", needs: ["pause"], with: { text: "${{ steps.made.output }}" } },
  };
  options.functions["f/big"] = { effect: "read", run: () => big(1) };
  const { run } = await (await open(options)).run({ plan: { steps } });
  query(root, "UPDATE blobs SET body = replace(body, '1x', '2x')");
  const answered = await (await open(options)).answer(run, "w1", "yes").catch((error) => error);
  expect([answered.problems[0].code, calls]).toEqual(["JOURNAL_ALTERED", ["put"]]);
});

test("a plan and a file are each stored once", async () => {
  const { open, root } = hosts();
  const bytes = Buffer.from([0, 255, 1, 254]);
  const host = await open({ functions: { "f/same": { run: ({ file }) => file } } });
  const same = (from) => ({ call: "f/same", description: "a needle", with: { file: `\${{ ${from} }}` } });
  const plan = {
    inputs: { file: { type: "file" } },
    steps: { a: same("inputs.file"), b: { ...same("steps.a.output"), description: "" } },
  };
  const run = await host.run({ plan, inputs: { file: new File([bytes], "a.pdf", { type: "application/pdf" }) } });
  expect(run.output).toMatchObject({ name: "a.pdf", type: "application/pdf", size: 4 });
  expect(Buffer.from(await host.file(run.run, run.output.hash))).toEqual(bytes);
  expect(query(root, "SELECT 1 FROM files")).toHaveLength(1);
  expect(JSON.stringify(query(root, "SELECT * FROM entries")).match(/a needle/g)).toHaveLength(1);
});

test("knowing a file's hash gives no other run its bytes", async () => {
  const seen = [];
  const functions = {
    "f/get": { run: () => Buffer.from("salaries") },
    "f/put": { run: ({ file }) => seen.push(file.bytes) },
  };
  const host = await hosts().open({ functions });
  const { output: file } = await host.run({ plan: { steps: { get: { call: "f/get" } } } });
  const thief = await host.run({ plan: { steps: { put: { call: "f/put", with: { file } } } } });
  expect(seen).toEqual([undefined]);
  await expect(host.file(thief.run, file.hash)).rejects.toMatchObject({ problems: [{ code: "FILE_UNKNOWN" }] });
});

test("a bigint input and an exact answer keep their digits across a restart", async () => {
  const { open } = hosts();
  const steps = {
    ask: { call: "host/ask", with: { prompt: "Rate?", schema: { type: "number" } } },
    both: { call: "host/value", with: { id: "${{ inputs.id }}", rate: "${{ steps.ask.output }}" } },
  };
  const { run } = await (await open({})).run({ plan: { inputs: { id: {} }, steps }, inputs: { id: 2n ** 63n + 1n } });
  const { output } = await (await open({})).answer(run, "w1", "0.12345678901234567891");
  expect(output).toEqual({
    id: new ExactNumber("9223372036854775809"),
    rate: new ExactNumber("0.12345678901234567891"),
  });
});

test("past limits.resultBytes no more calls start, and those that happened keep their results", async () => {
  const { calls, functions } = noted({ "f/big": ["write", ({ id }) => big(id)] });
  const host = await hosts().open({ functions, limits: { resultBytes: 25_000, concurrency: 1 } });
  const run = await host.run({
    plan: { steps: { all: { call: "f/big", each: [1, 2, 3, 4, 5, 6], with: { id: "${{ item }}" } } } },
  });
  const told = run.steps.all.items.map(({ effect, code }) => code ?? effect);
  expect([run.status, calls.length]).toEqual(["failed", 3]);
  expect(told).toEqual(["done", "done", "done", "LIMIT_RESULTS", "LIMIT_RESULTS", "LIMIT_RESULTS"]);
});

test("an output that cannot be computed fails the run, and one that a false if skipped is null", async () => {
  const { functions } = noted({ "f/pay": ["write", () => ({ sum: 3 })] });
  const host = await hosts().open({ functions });
  const output = "${{ steps.pay.output.total }}";
  const failed = await host.run({ plan: { steps: { pay: { call: "f/pay" } }, output } });
  expect(failed).toMatchObject({ status: "failed", problems: [{ code: "EXPRESSION_FAILED" }] });
  expect(failed.summary).toMatch(/^Failed\..*total.*\nDone:\n- pay/);
  expect([await host.show(failed.run), await host.runs({ unfinished: true })]).toEqual([failed, []]);
  const steps = { first: { call: "f/pay", if: false }, pay: { call: "f/pay", needs: ["first"] } };
  expect(await host.run({ plan: { steps, output } })).toMatchObject({ status: "completed", output: null });
});

test("an each of several batches keeps its items in order", async () => {
  const all = Array.from({ length: 2500 }, (_, at) => at);
  const steps = { all: { call: "host/value", each: "inputs.all", with: { n: "${{ item }}", at: "${{ index }}" } } };
  const host = await hosts().open({});
  const run = await host.run({ plan: { inputs: { all: {} }, steps }, inputs: { all } });
  expect(run.output).toEqual(all.map((n) => ({ n, at: n })));
  expect((await host.show(run.run)).output).toEqual(run.output);
});
