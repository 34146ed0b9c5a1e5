import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { callKey } from "../../src/orchestrator/ledger/keys.ts";
import { hashOf } from "../../src/policy/match.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { latch } from "../orchestrator/bench.ts";
import { project, until } from "../support/cli.ts";
import { bank, mail, pay, payThenMail, ref } from "./bank.ts";

const plan = payThenMail;
const onlyPay = { steps: { pay: pay() } };

test("a second start after a later step failed says what the first did, and skip takes its result", async () => {
  const { open, faults, calls } = bank();
  const host = await open();
  faults.mail = "refuses";
  const first = await host.run({ plan });
  faults.mail = undefined;
  const again = await host.run({ plan, yes: true });
  const earlier = { run: first.run, step: "pay", effect: "done", result: '{"receipt":"r1"}' };
  expect(again.waiting).toMatchObject([{ kind: "approval", basis: "repeat", skippable: true, earlier }]);
  expect(again.waiting[0]?.prompt).toMatch(new RegExp(`run ${first.run} already made .* on \\d{4}-.*r1`));
  const ended = await host.answer(again.run, "w1", "skip");
  expect(ended.steps.pay).toMatchObject({ state: "COMPLETED", effect: "done", attempts: 0, adopted: first.run });
  expect([ended.status, ...calls]).toEqual(["completed", "pay A", "mail r1", "mail r1"]);
  // The failed run no longer counts, and asking again for what completed is meant.
  expect((await host.run({ plan })).status).toBe("completed");
});

test("yes sends a repeat, no refuses it, and a yes does not cover an effect that came after the question", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  faults.mail = "refuses";
  await host.run({ plan });
  const [second, third, fourth] = [await host.run({ plan }), await host.run({ plan }), await host.run({ plan })];
  expect((await host.answer(fourth.run, "w1", "no")).steps.pay?.code).toBe("APPROVAL_DENIED");
  await host.answer(second.run, "w1", "yes");
  expect((await host.answer(third.run, "w1", "yes")).waiting).toMatchObject([
    { id: "w2", earlier: { run: second.run } },
  ]);
  expect(made("pay")).toHaveLength(2);
});

test("what is the same request: a name and inputs, whatever was mended; and a session", async () => {
  const { open, faults } = bank();
  const host = await open();
  const named = { ...plan, name: "rent", inputs: { month: { type: "integer", default: 1 } } } as const;
  const basis = async (options) => (await host.run(options)).waiting[0]?.basis;
  faults.mail = "refuses";
  await host.run({ plan: named, session: "s" });
  faults.mail = undefined;
  await host.run({ plan: named, dryRun: true });
  expect(await basis({ plan: { ...named, steps: { ...plan.steps, mail: { ...mail, retries: 1 } } } })).toBe("repeat");
  expect(await basis({ plan: named, inputs: { month: "1" } })).toBe("repeat");
  expect(await basis({ plan: onlyPay, session: "s" })).toBe("repeat");
  expect(await basis({ plan: named, inputs: { month: 2 } })).toBeUndefined();
});

test("a call that was cut short in flight is a repeat for any request, until its run knows better", async () => {
  const { open, cutShort, made } = bank();
  const cut = await cutShort({ plan }, "pay A");
  const host = await open();
  expect((await host.run({ plan: onlyPay })).waiting).toMatchObject([{ earlier: { run: cut, effect: "unknown" } }]);
  await host.resume(cut);
  await host.answer(cut, "w1", "not-done");
  expect([(await host.run({ plan: { steps: { other: pay() } } })).status, made("pay").length]).toEqual([
    "completed",
    2,
  ]);
});

test("a run whose owner in another container has fallen silent is taken for cut short", async () => {
  const { open, cutShort, root } = bank();
  await cutShort({ plan }, "pay A");
  const database = openDatabase(join(root, ".hostproof", "journal.db"));
  const owner = JSON.stringify({ machine: "another container", pid: 1 });
  database.prepare("UPDATE runs SET owned_by = ?, lease_until = ?").run(owner, Date.now() + 24_000);
  database.close();
  expect((await (await open()).run({ plan })).waiting).toMatchObject([{ earlier: { effect: "unknown" } }]);
});

test("a run that was cut short before its write asks, if another start has made it meanwhile", async () => {
  const { open, cutShort, made } = bank();
  const later = { steps: { look: { call: "bank/look", with: { id: 1 } }, pay: { ...pay(), needs: ["look"] } } };
  const cut = await cutShort({ plan: later }, "look 1");
  const host = await open();
  const second = await host.run({ plan: later });
  expect((await host.resume(cut)).waiting).toMatchObject([{ basis: "repeat", earlier: { run: second.run } }]);
  expect(made("pay")).toHaveLength(1);
});

test("a call that only lacks a slot in a run that waits is not made by a second start as well", async () => {
  const { open, faults, calls } = bank({ limits: { concurrency: 1 } });
  const host = await open();
  const two = { steps: { a: pay("A"), b: pay("B") } };
  faults["pay A"] = "loses";
  const [first, second] = [await host.run({ plan: two }), await host.run({ plan: two })];
  expect(second.waiting.map(({ kind }) => kind)).toEqual(["approval", "key"]);
  await host.answer(first.run, "w1", "done");
  expect((await host.resume(second.run)).waiting.map(({ basis }) => basis)).toEqual(["repeat", "repeat"]);
  expect(calls).toEqual(["pay A", "pay B"]);
});

test("of two starts that are approved at the same moment, one is sent", async () => {
  const { open, made } = bank({ policy: [{ call: "bank/pay", approve: true }] });
  const [one, other] = [await open(), await open()];
  const runs = [await one.run({ plan: onlyPay }), await other.run({ plan: onlyPay })];
  const ended = await Promise.all(runs.map(({ run }, at) => [one, other][at]?.answer(run, "w1", "yes")));
  expect(ended.map((run) => run?.waiting[0]?.basis ?? run?.status).sort()).toEqual(["completed", "repeat"]);
  expect(made("pay")).toHaveLength(1);
});

test("two starts that are both at work, a plan's own copies and a repeatable call ask nobody", async () => {
  const { open, faults, made } = bank({ capabilities: { "bank/book": { repeatable: true } } });
  const [host, gate] = [await open(), latch()];
  faults.pay = gate.opened;
  const twice = { steps: { one: pay(), two: { ...pay(), needs: ["one"] } } };
  const both = [host.run({ plan: twice }), host.run({ plan: twice })];
  await until(() => made("pay").length === 2);
  gate.open();
  expect((await Promise.all(both)).map(({ status }) => status)).toEqual(["completed", "completed"]);
  faults.mail = "refuses";
  const books = { steps: { pay: { ...pay(), call: "bank/book" }, mail } };
  for (const _ of [1, 2]) expect((await host.run({ plan: books })).status).toBe("failed");
  expect(made("book")).toHaveLength(2);
});

test("what a fallback did is a repeat of the call that it stood in for", async () => {
  const { open, faults, calls } = bank();
  const host = await open();
  const falling = { steps: { pay: { ...pay(), retryOnError: true, fallback: ["bank/wire"] }, mail } };
  Object.assign(faults, { pay: "refuses", mail: "refuses" });
  await host.run({ plan: falling });
  faults.pay = undefined;
  expect([(await host.run({ plan: falling })).waiting[0]?.basis, calls.length]).toEqual(["repeat", 3]);
});

const batch = (ids: string[]) => ({
  name: "payables",
  steps: { pay: { each: ids, ...pay(ref("item")) }, mail: { call: "bank/mail", with: { id: 1 }, needs: ["pay"] } },
});

test("a batch is one question, for a script and for a prompt, and its new items go ahead", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  faults.mail = "refuses";
  await host.run({ plan: batch(["A", "B", "C"]) });
  const { run, waiting } = await host.run({ plan: batch(["A", "B", "C", "D"]) });
  expect(waiting).toMatchObject([{ id: "b3", step: "pay", items: ["A", "B", "C"].map((id) => ({ args: { id } })) }]);
  await host.answer(run, "w1", "yes");
  await host.answer(run, "b3", "skip");
  expect(made("pay")).toEqual(["pay A", "pay B", "pay C", "pay D", "pay A"]);
  await expect(host.answer(run, "b3", "yes")).rejects.toMatchObject({ problems: [{ code: "WAIT_CLOSED" }] });

  const onWait = vi.fn(async () => "skip");
  faults.mail = undefined;
  expect((await host.run({ plan: batch(["A", "B", "C", "D"]), onWait })).status).toBe("completed");
  expect([onWait.mock.calls.length, made("pay").length]).toEqual([1, 5]);
});

test("an answer to a batch does not reach an item that joined it after it was shown", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  const steps = {
    look: { call: "bank/look", with: { id: ref("item") } },
    pay: { ...pay(ref("item")), needs: ["look"] },
  };
  const late = { steps: { all: { each: ["A", "B", "C"], steps }, mail: { ...mail, with: { id: 1 }, needs: ["all"] } } };
  faults.mail = "refuses";
  await host.run({ plan: late });
  const gate = latch();
  faults["look C"] = gate.opened;
  const { run } = await host.run({ plan: late, detached: true });
  const shown = await until(async () => (await host.show(run)).waiting.find(({ items }) => items?.length === 2));
  gate.open();
  await until(async () => (await host.show(run)).waiting[0]?.items?.length === 3);
  expect((await host.answer(run, shown.id, "yes")).waiting).toMatchObject([{ step: "all[2]/pay" }]);
  expect(made("pay")).toHaveLength(5);
});

test("settle says what became of an effect after its run has ended, in a journal that still audits", async () => {
  const { open, faults, root } = bank({ policy: [{ call: "bank/pay", atMost: 3, per: "day" }] });
  const host = await open();
  const refusal = (code: string) => ({ problems: [{ code }] });
  const gaveUp = async (id: string) => {
    faults.pay = "loses";
    const { run } = await host.run({ plan: { steps: { pay: pay(id) } } });
    await expect(host.settle(run, "pay", "done")).rejects.toMatchObject(refusal("RUN_UNFINISHED"));
    faults.pay = undefined;
    return (await host.answer(run, "w1", "unknown")).run;
  };
  const [happened, didNot] = [await gaveUp("A"), await gaveUp("B")];
  await expect(host.settle(happened, "pai", "done")).rejects.toMatchObject(refusal("STEP_UNKNOWN"));
  await expect(host.settle(happened, "pay", "yes" as never)).rejects.toMatchObject(refusal("ANSWER_INVALID"));
  const settled = await host.settle(happened, "pay", "done");
  expect([settled.status, settled.steps.pay?.effect]).toEqual(["failed", "done"]);
  expect(settled.summary).toMatch(/Done:\n- pay .*local said later that it happened/);
  await expect(host.settle(happened, "pay", "not-done")).rejects.toMatchObject(refusal("EFFECT_KNOWN"));
  expect((await host.run({ plan: onlyPay })).waiting).toMatchObject([{ earlier: { effect: "done" } }]);
  await host.run({ plan: { steps: { pay: pay("the third of the day") } } });

  const { cli } = project({ "hostproof.yaml": {} });
  const data = ["--data", join(root, ".hostproof"), "--json"];
  const { code, json } = await cli(["settle", didNot, "pay", "not-done", ...data]);
  expect([code, json.steps.pay.effect]).toEqual([0, "none"]);
  expect((await cli(["audit", didNot, ...data])).json).toMatchObject({ holds: true, replayed: true });
  expect([await host.runs({ unknown: true }), (await host.run({ plan: { steps: { pay: pay("B") } } })).status]).toEqual(
    [[], "completed"],
  );
});

const keyed = { capabilities: { "bank/pay": { idempotencyArg: "key", idempotencyWindow: "1h" } } };

test("a plan's own idempotency key is sent as it is, and refused with other arguments", async () => {
  const { open, args } = bank(keyed);
  const host = await open();
  const run = (id: string, author?) =>
    host.run({ plan: { author, steps: { pay: pay(id, { key: "k1" }) } }, yes: true });
  await run("A");
  expect([(await run("A")).status, (await run("B")).steps.pay?.code]).toEqual(["completed", "KEY_REUSED"]);
  await run("C", "model");
  expect(args.map(({ key }) => key)).toEqual(["k1", "k1", expect.stringMatching(/^[\da-f-]{36}$/)]);
});

test.each([
  [59, "completed", 2],
  [61, "waiting", 1],
])("after %i minutes of a window of 60, a run that was cut short is %s", async (minutes, status, sent) => {
  const { open, cutShort, made } = bank(keyed);
  const cut = await cutShort({ plan: onlyPay }, "pay A");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + minutes * 60_000 });
  const run = await (await open()).resume(cut).finally(() => vi.useRealTimers());
  expect([run.status, made("pay").length]).toEqual([status, sent]);
  if (sent === 1) expect(run.waiting[0]?.prompt).toContain("may have forgotten its idempotency key");
});

test("the ledger holds nothing that a guess at a password can be tested against", async () => {
  vi.stubEnv("HOSTPROOF_KEY", "a key that is long enough for this test");
  const { open, faults, root } = bank();
  const host = await open();
  const steps = { pay: pay(ref("inputs.password")), mail };
  const options = { plan: { inputs: { password: {} }, steps }, inputs: { password: "hunter2!" } };
  faults.mail = "refuses";
  await host.run(options);
  expect((await host.run(options)).waiting[0]?.basis).toBe("repeat");
  await host.close();
  const stored = readFileSync(join(root, ".hostproof", "journal.db"), "latin1");
  expect(stored).toContain(callKey("bank/mail", hashOf({ id: "r1" })));
  for (const guess of ["hunter2!", callKey("bank/pay", hashOf({ id: "hunter2!" }))])
    expect(stored).not.toContain(guess);
  vi.unstubAllEnvs();
});

test("the name that a report gives an item settles that item, also where its label is a number", async () => {
  const { open, faults } = bank();
  const host = await open();
  faults.pay = "loses";
  faults["pay 3"] = "refuses";
  const plan = { steps: { pay: { ...pay(ref("item")), each: [1, 2, 3, "A"], label: "item" } } };
  const { run } = await host.run({ plan, onWait: async () => "unknown" });
  await host.settle(run, "pay[#1]", "done");
  const { summary, steps } = await host.settle(run, "pay[A]", "not-done");
  expect(steps.pay?.items?.map(({ effect }) => effect)).toEqual(["done", "unknown", "none", "none"]);
  expect(summary).toContain("Unknown:\n- pay[#2] ");
});
