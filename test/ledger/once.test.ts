import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { CredentialStore } from "../../src/credentials/store.ts";
import type { Plan } from "../../src/plan/types.ts";
import { onceWarnings } from "../../src/verify/once-warnings.ts";
import { latch } from "../orchestrator/bench.ts";
import { until } from "../support/cli.ts";
import { bank, pay, payThenMail, ref } from "./bank.ts";

const once = { call: ["bank/pay", "bank/wire"], once: { invoice: "args.id" } };
const keyed = { capabilities: { "bank/pay": { idempotencyArg: "key" } } };
const only = (step) => ({ plan: { steps: { pay: step } } });
const wire = (id: unknown = "A") => ({ ...pay(id), call: "bank/wire" });

test("the same call adopts the result and asks nobody; any other with that key is refused", async () => {
  const { open, calls } = bank({
    policy: [once, { call: "bank/pay", approve: true, total: { of: "1", atMost: 1, per: "day" } }],
  });
  const host = await open();
  const first = await host.run({ ...only(pay(17)), onWait: async () => "yes" });
  const again = await host.run({ plan: { steps: { ...payThenMail.steps, pay: pay(17) } } });
  expect(again.steps.pay).toMatchObject({ adopted: first.run, attempts: 0, effect: "done", output: { receipt: "r1" } });
  expect(again.steps.mail?.origins).toEqual({ id: ["bank/pay"] });
  for (const step of [wire("17"), pay(17, { more: 1 })]) {
    const refused = (await host.run(only(step))).steps.pay;
    expect(refused).toMatchObject({ code: "POLICY_ONCE", reason: expect.stringContaining(`run ${first.run}`) });
  }
  expect(calls).toEqual(["pay 17", "mail r1"]);
  expect((await host.runs({ key: "invoice=17" })).map(({ run }) => run)).toEqual([again.run, first.run]);
});

test("a key that cannot be made refuses the call, and a result that the step rejects is not adopted", async () => {
  const { open, calls } = bank({ policy: [once] });
  const host = await open();
  for (const step of [pay(null), pay(""), { call: "bank/pay" }])
    expect((await host.run(only(step))).problems).toMatchObject([{ code: "POLICY_ERROR" }]);
  await host.run(only(pay()));
  const picky = await host.run(only({ ...pay(), expect: "output.receipt == 'other'" }));
  expect([picky.steps.pay?.code, calls]).toEqual(["POLICY_ONCE", ["pay A"]]);
});

test("a call waits for one in flight, in its own run or another, and then adopts", async () => {
  const { open, faults, calls } = bank({ policy: [once] });
  const [one, other, gate] = [await open(), await open(), latch()];
  faults.pay = gate.opened;
  const first = one.run(only({ each: ["A", "A"], ...pay(ref("item")) }));
  await until(() => calls.length);
  const onUpdate = ({ type, run }) =>
    type === "changed" && other.show(run).then(({ waiting }) => waiting[0]?.kind === "key" && gate.open());
  const runs = await Promise.all([first, other.run({ ...only(pay()), onUpdate })]);
  expect([...runs.map(({ status }) => status), ...calls]).toEqual(["completed", "completed", "pay A"]);
});

test("a call rests while a person is asked about the one that holds its key", async () => {
  const { open, faults, calls } = bank({ policy: [once] });
  const host = await open();
  faults.pay = "loses";
  const first = await host.run(only(pay()));
  const second = await host.run(only(wire()));
  expect(second).toMatchObject({ status: "waiting", waiting: [{ kind: "key", earlier: { run: first.run } }] });
  await expect(host.answer(second.run, "w1", "yes")).rejects.toMatchObject({ problems: [{ code: "ANSWER_INVALID" }] });
  await host.answer(first.run, "w1", "not-done");
  expect([(await host.resume(second.run)).status, calls]).toEqual(["completed", ["pay A", "wire A"]]);
});

test.each([
  ["done", ["pay A"], "completed", "POLICY_ONCE"],
  ["not-done", ["pay A", "wire A"], "failed", undefined],
])(
  "a person says that a dead run's call is %s, and that run then sends nothing again",
  async (said, sent, status, code) => {
    const { open, cutShort, calls } = bank({ policy: [once], ...keyed });
    const cut = await cutShort(only(pay()), "pay A");
    const host = await open();
    const { run, waiting } = await host.run(only(wire()));
    expect(waiting).toMatchObject([{ kind: "outcome", earlier: { run: cut, effect: "unknown" } }]);
    expect((await host.answer(run, "w1", said)).steps.pay?.code).toBe(code);
    expect([(await host.resume(cut)).status, calls]).toEqual([status, sent]);
  },
);

test("the answer about an ended run's call settles that run", async () => {
  const { open, faults, calls } = bank({ policy: [once] });
  const host = await open();
  faults.pay = "loses";
  const first = await host.run({ ...only(pay()), onWait: async () => "unknown" });
  const gaveUp = await host.run({ ...only(pay()), onWait: async () => "unknown" });
  expect(gaveUp.steps.pay).toMatchObject({ code: "EARLIER_UNKNOWN", effect: "none" });
  const third = await host.run({ ...only(pay()), onWait: async () => "done" });
  expect(third.steps.pay).toMatchObject({ adopted: first.run, output: null });
  expect([(await host.show(first.run)).steps.pay?.effect, calls]).toEqual(["done", ["pay A"]]);
});

test("what a dead run had claimed and not sent is taken over, and that run then adopts it", async () => {
  const { open, cutShort, calls } = bank({ policy: [once], limits: { concurrency: 1 }, ...keyed });
  const cut = await cutShort(only({ each: ["A", "B"], ...pay(ref("item")) }), "pay A");
  const host = await open();
  const { run } = await host.run(only(pay("B")));
  expect((await host.resume(cut)).steps.pay?.items).toMatchObject([{ effect: "done" }, { adopted: run }]);
  expect(calls).toEqual(["pay A", "pay B", "pay A"]);
});

test("the peer's key is the same from any store, and another after a refusal, which only retry sends unasked", async () => {
  const [here, there] = [bank({ policy: [once], ...keyed }), bank({ policy: [once], ...keyed })];
  const shown = (await (await there.open()).run(only(pay()))).steps.pay?.args?.key;
  const host = await here.open();
  here.faults.pay = "refuses";
  const refused = await host.run(only(pay()));
  here.faults.pay = undefined;
  const { waiting } = await host.run({ plan: { steps: { other: pay() } } });
  expect(waiting).toMatchObject([{ basis: "repeat", earlier: { effect: "none" } }]);
  expect([waiting[0]?.skippable, (await host.retry(refused.run)).status]).toEqual([undefined, "completed"]);
  const [first, second] = here.args.map(({ key }) => key);
  expect([there.args[0]?.key, first]).toEqual([shown, shown]);
  expect(second).not.toBe(first);
});

test("a key is free again after the rule's for, and a write from before the rule is still a repeat", async () => {
  const { open, faults, made } = bank();
  faults.mail = "refuses";
  await (await open()).run({ plan: payThenMail });
  faults.mail = undefined;
  const host = await open({ policy: [{ ...once, for: "30d" }] });
  const { run, waiting } = await host.run({ plan: payThenMail });
  expect([waiting[0]?.basis, (await host.answer(run, "w1", "skip")).status]).toEqual(["repeat", "completed"]);
  expect((await host.run(only(wire()))).steps.pay?.code).toBe("POLICY_ONCE");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 31 * 86_400_000 });
  await host.run(only(wire())).finally(() => vi.useRealTimers());
  expect([made("pay"), made("wire")]).toEqual([["pay A"], ["wire A"]]);
});

test("a key holds across users, but a result got with one's own credentials is not another's to take", async () => {
  vi.stubEnv("HOSTPROOF_KEY", "a key that is long enough for this test");
  const users = Object.fromEntries(["ann", "bob", "cy"].map((name) => [name, { scopes: ["bank/*"] }]));
  const { open, root, calls } = bank({ policy: [once], users });
  const slot = { user: "cy", entity: "bank", kind: "header", name: "Authorization" } as const;
  await new CredentialStore(join(root, ".hostproof")).write(slot, "Bearer of cy alone");
  const host = await open();
  const as = async (user: string, id: string) => (await host.run({ ...only(pay(id)), user })).steps.pay;
  await Promise.all([as("ann", "A"), as("cy", "B")]);
  expect([(await as("bob", "A"))?.output, (await as("bob", "B"))?.code]).toEqual([
    { receipt: expect.any(String) },
    "POLICY_ONCE",
  ]);
  expect(calls).toHaveLength(2);
  vi.unstubAllEnvs();
});

test("verify points out a guarded write with no key, and steps or items that claim one key", () => {
  const warned = (steps: Plan["steps"], ...rules) =>
    onceWarnings({ steps }, rules, (id) => ({ id, effect: "write" }) as never).map(
      ({ step, formula }) => `${step}: ${formula}`,
    );
  const approve = { call: "bank/pay", approve: true };
  const listed = (id: string) => ({ each: "inputs.ids", ...pay(id) });
  expect(warned({ a: pay(), b: pay("B") }, approve)).toEqual(["a: a once rule for bank/pay"]);
  expect(warned({ a: pay(), b: pay("B"), c: listed(ref("item")) }, approve, once)).toEqual([]);
  expect(
    warned({ a: pay(17), b: wire("17"), c: pay(ref("inputs.x")), d: wire("${{inputs.x}}"), e: listed("Z") }, once),
  ).toEqual(["b", "d", "e"].map((step) => `${step}: one step for each invoice`));
});

test("a key of several parts is compared as text in each of them", async () => {
  const { open, calls } = bank({ policy: [{ call: "bank/pay", once: { invoice: "[args.vendor, args.id]" } }] });
  const host = await open();
  const codes: unknown[] = [];
  for (const step of [pay(17, { vendor: 4 }), pay("17", { vendor: "4" }), pay(17, { vendor: 5 })])
    codes.push((await host.run(only(step))).steps.pay?.code);
  expect([codes, calls]).toEqual([
    [undefined, "POLICY_ONCE", undefined],
    ["pay 17", "pay 17"],
  ]);
});
