import { expect, test } from "vitest";
import { Refused } from "../../src/index.ts";
import { stubModel } from "../core/stub-model.ts";
import { hosts, never, noted } from "./bench.ts";

test("limits.calls counts retries and items, and what is over it is not sent", async () => {
  const { calls, functions } = noted({ "f/fail": ["read", () => Promise.reject(new Error("No."))] });
  const host = await hosts().open({ functions, limits: { calls: 4, backoff: "1ms" } });
  const run = await host.run({ plan: { steps: { all: { call: "f/fail", each: [1, 2, 3], retries: 9 } } } });
  expect([run.status, calls.length, run.problems[0]?.code]).toEqual(["failed", 4, "LIMIT_CALLS"]);
});

test("limits.tokens stops asking the model", async () => {
  const { model, calls } = await stubModel([(_, say) => say({ text: "Words.", inputTokens: 3000 })]);
  const host = await hosts().open({ model, limits: { tokens: 5000, concurrency: 1 } });
  const write = { call: "host/generate", each: [1, 2, 3, 4], with: { text: "x", instructions: "Say it." } };
  const run = await host.run({ plan: { steps: { write } } });
  expect([run.status, calls.length, run.problems[0]?.code]).toEqual(["failed", 2, "LIMIT_TOKENS"]);
  expect(run.tokens).toBe(6014);
});

test("limits.time ends a call that hangs, and runs nothing after it", async () => {
  const { calls, functions } = noted({ "f/hang": ["read", never], "f/pay": ["write"] });
  const host = await hosts().open({ functions, limits: { time: "300ms", cancelTimeout: "1ms" } });
  const run = await host.run({ plan: { steps: { a: { call: "f/hang" }, b: { call: "f/pay", after: ["a"] } } } });
  expect([run.status, run.problems.at(-1)?.code]).toEqual(["failed", "LIMIT_TIME"]);
  expect(calls).not.toContain("pay");
});

test("an approval that comes after its deadline counts for nothing, though no process saw the deadline pass", async () => {
  const { calls, functions } = noted({ "f/pay": ["write"] });
  const host = await hosts().open({ functions, policy: [{ call: "f/pay", approve: true }], limits: { wait: "50ms" } });
  const { run } = await host.run({ plan: { steps: { pay: { call: "f/pay" } } } });
  await new Promise((resolve) => setTimeout(resolve, 100));
  await expect(host.answer(run, "w1", "yes")).rejects.toThrow("expired");
  expect([(await host.show(run)).steps.pay?.code, calls]).toEqual(["WAIT_EXPIRED", []]);
});

test("a daily total holds across runs and hosts, and a payment that was refused gives its share back", async () => {
  const { open } = hosts();
  const { calls, functions } = noted({
    "f/pay": ["write", ({ id }) => (id === 0 ? Promise.reject(new Refused("No.")) : "ok")],
  });
  const policy = [{ call: "f/pay", total: { of: "args.amount", atMost: 100, per: "day" as const } }];
  const both = [await open({ functions, policy }), await open({ functions, policy })];
  const pay = (id: number) =>
    both[id % 2].run({ plan: { steps: { pay: { call: "f/pay", with: { id, amount: 40 } } } } });
  const day = new Date().getUTCDay();
  await pay(0);
  await Promise.all([1, 2, 3, 4].map(pay));
  // Midnight, should it fall within this test, starts a new total.
  expect(day === new Date().getUTCDay() ? calls.length : 3).toBe(3);
});

test("calls that hang open the circuit, and later ones fail unsent", async () => {
  const { calls, functions } = noted({ "f/hang": ["read", never] });
  const host = await hosts().open({ functions, limits: { cancelTimeout: "1ms", backoff: "0ms" } });
  const run = await host.run({ plan: { steps: { a: { call: "f/hang", timeout: "20ms", retries: 11 } } } });
  expect([run.steps.a?.attempts, run.steps.a?.code, calls.length]).toEqual([12, "CIRCUIT_OPEN", 8]);
});

test("a plan with an idempotent call passes its check under a policy with a total", async () => {
  const { calls, functions } = noted({ "f/set": ["idempotent"] });
  const host = await hosts().open({ functions, policy: [{ call: "f/set", atMost: 1 }] });
  const run = await host.run({ plan: { steps: { set: { call: "f/set" } } } });
  expect([run.status, run.problems, calls]).toEqual(["completed", [], ["set"]]);
});
