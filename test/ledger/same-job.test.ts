// Ways to start one job twice that differ from the first start in name, key or timing.
import { expect, test } from "vitest";
import { latch } from "../orchestrator/bench.ts";
import { until } from "../support/cli.ts";
import { bank, mail, pay, payThenMail, ref } from "./bank.ts";

const lookThenPay = {
  steps: { look: { call: "bank/look", with: { id: 1 } }, pay: { ...pay(), needs: ["look"] }, mail },
};

test.each([
  ["a function", { effect: "idempotent" }, "repeat"],
  ["a keyed tool", { effect: "idempotent", idempotencyArg: "key" }, "repeat"],
  ["a repeatable function", { effect: "idempotent", repeatable: true }, undefined],
])("an idempotent call of %s, started again under another key", async (_, settings, basis) => {
  const { open, faults } = bank({ capabilities: { "bank/pay": settings } });
  const host = await open();
  faults.mail = "refuses";
  await host.run({ plan: payThenMail });
  expect((await host.run({ plan: payThenMail })).waiting[0]?.basis).toBe(basis);
});

test("a retry asks before an idempotent call whose key it cannot send again", async () => {
  const { open, faults, made } = bank({ capabilities: { "bank/pay": { effect: "idempotent" } } });
  const host = await open();
  faults.pay = "loses";
  const { run } = await host.run({ plan: { steps: { pay: { ...pay(), retries: 0 } } }, onWait: async () => "unknown" });
  expect((await host.retry(run)).waiting).toMatchObject([{ basis: "repeat", earlier: { effect: "unknown" } }]);
  expect(made("pay")).toHaveLength(1);
});

test("a retry of a second start asks, though the first has completed since", async () => {
  const { open, faults, made } = bank();
  const [host, gate] = [await open(), latch()];
  faults.mail = gate.opened;
  const first = host.run({ plan: lookThenPay });
  await until(() => made("mail").length === 1);
  faults.look = "refuses";
  const second = await host.run({ plan: lookThenPay });
  faults.look = undefined;
  gate.open();
  const { run } = await first;
  const retry = await host.retry(second.run);
  expect(retry.waiting).toMatchObject([{ basis: "repeat", earlier: { run } }]);
  await host.answer(retry.run, "w1", "no");
  expect((await host.retry(retry.run)).waiting).toMatchObject([{ basis: "repeat", earlier: { run } }]);
  expect(made("pay")).toHaveLength(1);
});

test("a new start asks, though a retry finishes the job before it comes to the write", async () => {
  const { open, faults, made } = bank();
  const [host, gate] = [await open(), latch()];
  faults.mail = "refuses";
  const first = await host.run({ plan: lookThenPay });
  Object.assign(faults, { mail: undefined, look: gate.opened });
  const again = host.run({ plan: lookThenPay });
  await until(() => made("look").length === 2);
  expect((await host.retry(first.run)).status).toBe("completed");
  gate.open();
  expect((await again).waiting).toMatchObject([{ basis: "repeat", earlier: { result: '{"receipt":"r2"}' } }]);
  expect(made("pay")).toHaveLength(1);
});

test.each(["skip", "yes"])(
  "a doubt outlasts a run that completed without the call, until a person says %s",
  async (answer) => {
    const { open, faults } = bank();
    const host = await open();
    const paying = (id: string) => ({ plan: { name: "due", steps: { pay: pay(id) } } });
    faults.pay = "loses";
    const { run } = await host.run({ ...paying("A"), onWait: async () => "unknown" });
    faults.pay = undefined;
    expect((await host.run(paying("B"))).status).toBe("completed");
    const asked = await host.run(paying("A"));
    expect(asked.waiting[0]?.prompt).toContain(`hostproof settle ${run}`);
    await host.answer(asked.run, "w1", answer);
    expect((await host.run(paying("A"))).status).toBe("completed");
  },
);

test("of a plan's identical calls, each takes the result of just one earlier call", async () => {
  const { open, faults, made } = bank({ limits: { concurrency: 1 } });
  const host = await open();
  const instalments = (count: number) => ({
    name: "instalments",
    steps: {
      pay: { each: Array(count).fill("A"), ...pay(ref("item")) },
      mail: { ...mail, with: { id: 1 }, needs: ["pay"] },
    },
  });
  faults.mail = "refuses";
  await host.run({ plan: instalments(4) });
  faults.mail = undefined;
  const { run, waiting } = await host.run({ plan: instalments(5) });
  expect(waiting.map(({ id, skippable }) => [id, skippable])).toEqual([
    ["b4", true],
    ["w5", undefined],
  ]);
  await host.answer(run, "b4", "skip");
  await expect(host.answer(run, "w5", "skip")).rejects.toMatchObject({ problems: [{ code: "ANSWER_INVALID" }] });
  const { status, steps } = await host.answer(run, "w5", "yes");
  expect([status, made("pay").length]).toEqual(["completed", 5]);
  expect(steps.pay?.output).toEqual([1, 2, 3, 4, 6].map((number) => ({ receipt: `r${number}` })));
});

test.each([
  ["another name", { ...payThenMail, name: "rent-2" }],
  ["no name", payThenMail],
  ["a new input that has a default", { ...payThenMail, name: "rent", inputs: { note: { default: "" } } }],
])("a plan with %s is the same request", async (_, plan) => {
  const { open, faults } = bank();
  const host = await open();
  faults.mail = "refuses";
  const first = await host.run({ plan: { ...payThenMail, name: "rent" } });
  faults.mail = undefined;
  const { run, waiting } = await host.run({ plan });
  expect(waiting[0]?.basis).toBe("repeat");
  await host.answer(run, "w1", "skip");
  await expect(host.retry(first.run)).rejects.toMatchObject({ problems: [{ code: "RETRY_REFUSED" }] });
});

test("run.id in a retry is that of the first run, so a write that may have happened is known again", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  faults.pay = "loses";
  const { run } = await host.run({ plan: { steps: { pay: pay(ref("run.id")) } }, onWait: async () => "unknown" });
  expect((await host.retry(run)).waiting).toMatchObject([{ basis: "repeat", args: { id: run } }]);
  expect(made("pay")).toHaveLength(1);
});

test("a retry makes the rest of a plan's identical calls unasked", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  const look = { call: "bank/look", with: { id: 1 }, needs: ["one"] };
  faults.look = "refuses";
  const { run } = await host.run({ plan: { steps: { one: pay(), look, two: { ...pay(), needs: ["look"] } } } });
  faults.look = undefined;
  expect([(await host.retry(run)).status, made("pay").length]).toEqual(["completed", 2]);
});

test.each(["retry", "new start"])("what was skipped in doubt, and did not happen, is made by a %s", async (way) => {
  const { open, faults, made } = bank();
  const host = await open();
  const plan = { steps: { pay: pay(), mail: { ...mail, with: { id: 1 }, needs: ["pay"] } } };
  Object.assign(faults, { pay: "loses", mail: "refuses" });
  const first = await host.run({ plan, onWait: async () => "unknown" });
  const second = await host.run({ plan, onWait: async () => "skip" });
  const { waiting } = await host.run({ plan });
  expect(waiting).toMatchObject([{ earlier: { run: first.run, effect: "unknown" } }]);
  expect(waiting[0]?.prompt).not.toContain("more like it");
  await host.settle(first.run, "pay", "not-done");
  Object.assign(faults, { pay: undefined, mail: undefined });
  const { status, steps } = await (way === "retry" ? host.retry(second.run) : host.run({ plan }));
  expect([status, steps.pay?.attempts, made("pay").length]).toEqual(["completed", 1, 2]);
});
