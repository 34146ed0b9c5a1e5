// The faults that users of other hosts report in joins, retries and resumes, through the library.
import { expect, test } from "vitest";
import { Refused } from "../../src/index.ts";
import { hosts, latch, never, noted } from "./bench.ts";

const read = (id: string, more = {}) => ({ call: "f/read", with: { id }, ...more });

test("a join waits for all its parents and runs once, while a fast branch does not wait for a slow one", async () => {
  const next = latch();
  const { calls, functions } = noted({
    "f/read": ["read", ({ id }) => (id === "next" ? next.open() : id === "slow" ? next.opened : null)],
  });
  const host = await hosts().open({ functions });
  const steps = {
    fast: read("fast"),
    slow: read("slow"),
    next: read("next", { needs: ["fast"] }),
    later: read("later", { needs: ["slow"] }),
    join: read("join", { needs: ["fast", "later"] }),
  };
  expect((await host.run({ plan: { steps } })).status).toBe("completed");
  expect(calls).toEqual(["read fast", "read slow", "read next", "read later", "read join"]);
});

test("a written plan's first step reads an earlier request of its dialogue", async () => {
  const { calls, functions } = noted({ "f/read": ["read", () => "found"] });
  const host = await hosts().open({ functions });
  for (const id of ["first", "${{ earlier.r1.look.output }}"])
    await host.run({ session: "talk", plan: { steps: { look: read(id) } } });
  expect(calls).toEqual(["read first", "read found"]);
});

test("of three waiting branches, each answer moves only its own, and success comes with the last", async () => {
  const { calls, functions } = noted({ "f/pay": ["write"] });
  const host = await hosts().open({ functions, policy: [{ call: "f/pay", approve: true }] });
  const steps = Object.fromEntries(["a", "b", "c"].map((id) => [id, { call: "f/pay", with: { id } }]));
  const { run, waiting } = await host.run({ plan: { steps } });
  const [a, b, c] = waiting.map(({ id }) => id);
  expect(await host.answer(run, b, "yes")).toMatchObject({ status: "waiting", steps: { b: { state: "COMPLETED" } } });
  expect(calls).toEqual(["pay b"]);
  await Promise.all([host.answer(run, a, "yes"), host.answer(run, c, "yes")]);
  expect([(await host.show(run)).status, calls.sort()]).toEqual(["completed", ["pay a", "pay b", "pay c"]]);
});

test("the last attempt decides, and an error handler runs only once the retries are spent", async () => {
  let failures = 1;
  const flaky = (): string => {
    if (failures-- > 0) throw new Error("Busy.");
    return "ok";
  };
  const { calls, functions } = noted({ "f/flaky": ["read", flaky], "f/read": ["read"] });
  const host = await hosts().open({ functions, limits: { backoff: "1ms" } });
  const handler = read("handler", { after: ["try"], if: "steps.try.state == 'ERROR'" });
  const plan = { steps: { try: { call: "f/flaky", retries: 1, optional: true }, handler } };
  await host.run({ plan });
  expect(calls.splice(0)).toEqual(["flaky", "flaky"]);
  failures = 2;
  await host.run({ plan });
  expect(calls).toEqual(["flaky", "flaky", "read handler"]);
});

test.each([
  ["is refused", () => Promise.reject(new Refused("No funds.")), {}, "none"],
  [
    "succeeds in a way that is read as failure",
    () => "Error: none",
    { expect: "text == 'ok'", retryOnError: true },
    "done",
  ],
])("a write that %s is neither retried nor replaced by its fallback", async (_, act, more, effect) => {
  const { calls, functions } = noted({ "f/pay": ["write", act], "f/other": ["write"], "f/read": ["read"] });
  const host = await hosts().open({ functions });
  const pay = { call: "f/pay", retries: 5, fallback: ["f/other"], ...more };
  const run = await host.run({ plan: { steps: { pay, next: read("next", { needs: ["pay"] }) } } });
  expect(run).toMatchObject({ status: "failed", steps: { pay: { effect }, next: { state: "CANCELED" } } });
  expect(calls).toEqual(["pay"]);
});

test("two steps with the same arguments are two actions, and a resend keeps its key", async () => {
  const keys: string[] = [];
  const { functions } = noted({ "f/pay": ["write", ({ key }) => (keys.push(key) === 1 ? never() : "ok")] });
  const host = await hosts().open({
    functions,
    capabilities: { "f/pay": { idempotencyArg: "key" } },
    limits: { cancelTimeout: "1ms" },
  });
  const steps = { a: { call: "f/pay", timeout: "500ms" }, b: { call: "f/pay", needs: ["a"] } };
  expect((await host.run({ plan: { steps } })).status).toBe("completed");
  expect(keys).toEqual([keys[0], keys[0], expect.not.stringMatching(keys[0])]);
});

test("a missing argument is refused before anything is sent", async () => {
  const { calls, functions } = noted({ "f/pay": ["write"] });
  functions["f/pay"].inputSchema = { type: "object", required: ["to"] };
  const host = await hosts().open({ functions });
  const steps = { order: { call: "host/value", with: {} }, pay: { call: "f/pay", with: "${{ steps.order.output }}" } };
  expect([(await host.run({ plan: { steps } })).steps.pay?.code, calls]).toEqual(["ARGUMENTS_INVALID", []]);
});

test("the summary lists the items of an each step where that step stands", async () => {
  const host = await hosts().open({ functions: noted({ "f/read": ["read"] }).functions });
  const { summary } = await host.run({
    plan: { steps: { all: read("", { each: [1, 2] }), last: read("", { needs: ["all"] }) } },
  });
  expect(summary?.match(/^- \S+/gm)).toEqual(["- all[0]", "- all[1]", "- last"]);
});

test("an outcome that was asked before a resend cannot be answered after it", async () => {
  const { calls, functions } = noted({ "f/pay": ["write", never], "f/other": ["write"] });
  const host = await hosts().open({
    functions,
    capabilities: { "f/pay": { idempotencyArg: "key", timeout: "100ms" } },
    limits: { cancelTimeout: "1ms" },
  });
  const first = await host.run({ plan: { steps: { pay: { call: "f/pay", fallback: ["f/other"] } } } });
  const second = await host.resume(first.run);
  expect(second.waiting).toMatchObject([{ kind: "outcome", expires: first.waiting[0]?.expires }]);
  await expect(host.answer(first.run, first.waiting[0].id, "not-done")).rejects.toThrow("changed nothing");
  expect(calls).not.toContain("other");
});

test("a run reads the same from disk as when it ended, in another host too", async () => {
  const { open } = hosts();
  const { functions } = noted({ "f/read": ["read"] });
  const run = await (await open({ functions })).run({ plan: { steps: { a: read("a") } } });
  expect(await (await open({})).show(run.run)).toEqual(run);
});

test("a new host resends a function's keyed write that the last one left in doubt", async () => {
  const [keys, paying] = [[] as string[], latch()];
  const pay = ({ key }) => {
    paying.open();
    return keys.push(key) === 1 ? never() : "ok";
  };
  const { functions } = noted({ "f/pay": ["write", pay] });
  const options = { functions, capabilities: { "f/pay": { idempotencyArg: "key" } } };
  const { open } = hosts();
  const first = await open(options);
  const left = first.run({ plan: { steps: { pay: { call: "f/pay" } } } });
  await paying.opened;
  await first.close();
  const { status } = await (await open(options)).resume((await left).run);
  expect([status, keys]).toEqual(["completed", [keys[0], keys[0]]]);
});
