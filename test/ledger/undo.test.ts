import { expect, test } from "vitest";
import { until } from "../support/cli.ts";
import { bank, pay, ref } from "./bank.ts";

const paid = (id: unknown = "A") => ({
  ...pay(id),
  undo: { call: "bank/refund", with: { id: ref("output.receipt") } },
});
const booked = (id: unknown = "A") => ({
  call: "bank/book",
  with: { id },
  undo: { call: "bank/unbook", with: { id: ref("args.id") } },
});
const last = (...needs: string[]) => ({ call: "bank/mail", with: { id: 1 }, needs });
const trip = { steps: { book: booked(), pay: { ...paid(), needs: ["book"] }, mail: last("pay") } };
const once = { call: "bank/pay", once: { invoice: "args.id" } };

test("a plan that fails is undone last first, and neither a retry nor a new start takes what was undone", async () => {
  const { open, faults, calls } = bank({ policy: [once] });
  const host = await open();
  faults.mail = "refuses";
  const failed = await host.run({ plan: trip });
  expect(calls.splice(0)).toEqual(["book A", "pay A", "mail 1", "refund r2", "unbook A"]);
  const undo = await host.show(failed.undoneBy as string);
  expect(undo).toMatchObject({
    status: "completed",
    undoOf: failed.run,
    steps: { undo_pay: { origins: { id: ["bank/pay"] } } },
  });
  expect(undo.properties).toContainEqual({ id: "X11", verdict: "holds" });
  expect((await host.run({ plan: trip })).waiting).toEqual([]);
  calls.length = 0;
  faults.mail = undefined;
  const retried = await host.retry(failed.run);
  expect([retried.status, retried.undoneBy, ...calls]).toEqual(["completed", undefined, "book A", "pay A", "mail 1"]);
});

test("a cancel undoes, unless it says not to; and a retry that fails undoes what it adopted", async () => {
  const { open, faults, calls } = bank({ policy: [{ call: "bank/mail", approve: true }] });
  const host = await open();
  await host.cancel((await host.run({ plan: trip })).run);
  expect(calls.splice(0)).toEqual(["book A", "pay A", "refund r2", "unbook A"]);
  const kept = await host.cancel((await host.run({ plan: trip })).run, undefined, { undo: false });
  expect([kept.status, kept.undoneBy, calls.length]).toEqual(["canceled", undefined, 2]);
  faults.mail = "refuses";
  await host.retry(kept.run, { onWait: async () => "yes" });
  expect(calls).toEqual(["book A", "pay A", "mail 1", "refund r2", "unbook A"]);
});

test("an item that completed stays, and a sub-plan that completed goes with the plan around it", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  faults["look B"] = "refuses";
  const steps = { book: booked(ref("item")), look: { call: "bank/look", with: { id: ref("item") }, needs: ["book"] } };
  const items = { each: ["A", "B", "C"], steps };
  const { run } = await host.run({
    plan: { steps: { inner: { steps: { book: booked("inner") } }, items: { ...items, needs: ["inner"] } } },
  });
  expect(made("unbook")).toEqual(["unbook B", "unbook inner"]);
  faults["look B"] = undefined;
  await host.retry(run);
  expect(made("book").slice(4)).toEqual(["book inner", "book B"]);
  faults["look E"] = "refuses";
  const lenient = await host.run({
    plan: { steps: { book: booked("kept"), items: { each: ["D", "E"], steps, optional: true } } },
  });
  expect([lenient.status, ...made("unbook").slice(2)]).toEqual(["completed", "unbook E"]);
});

test.each([
  ["done", ["unbook A"]],
  ["not-done", []],
  ["unknown", []],
])("an unknown effect goes to a person first, who says %s", async (said, undone) => {
  const { open, faults, made } = bank();
  const host = await open();
  faults.book = "loses";
  const { run } = await host.run({ plan: trip });
  const undo = await host.show((await host.answer(run, "w1", "unknown")).undoneBy as string);
  expect(undo.waiting).toMatchObject([{ kind: "outcome", earlier: { run, step: "book" } }]);
  await expect(host.retry(run)).rejects.toMatchObject({ problems: [{ code: "RETRY_REFUSED" }] });
  const { status } = await host.answer(undo.run, "w1", said);
  expect([status, made("unbook")]).toEqual([said === "unknown" ? "failed" : "completed", undone]);
});

test("what another request did stays, and what another run adopted is undone only with a yes", async () => {
  const { open, faults, made } = bank({ policy: [once, { call: "bank/book", approve: true }] });
  const host = await open();
  const first = await host.run({ plan: { steps: { pay: paid(), book: { ...booked(), needs: ["pay"] } } } });
  faults.mail = "refuses";
  const adopter = await host.run({ plan: { steps: { pay: paid(), mail: last("pay") } } });
  expect([adopter.status, adopter.steps.pay?.adopted, adopter.undoneBy]).toEqual(["failed", first.run, undefined]);
  const undo = await host.show((await host.cancel(first.run, undefined, { yes: true })).undoneBy as string);
  expect([undo.waiting, made("refund")]).toMatchObject([[{ basis: "repeat", earlier: { run: adopter.run } }], []]);
  await expect(host.answer(undo.run, "w1", "skip")).rejects.toMatchObject({ problems: [{ code: "ANSWER_INVALID" }] });
  await host.answer(undo.run, "w1", "yes");
  expect(made("refund")).toEqual(["refund r1"]);
});

test("a result that was undone while a person was asked about it can no longer be taken", async () => {
  const { open, made } = bank({ policy: [{ call: "bank/mail", approve: true }] });
  const host = await open();
  const [first, second] = [await host.run({ plan: trip }), await host.run({ plan: trip })];
  await host.cancel(first.run);
  await expect(host.answer(second.run, "w1", "skip")).rejects.toMatchObject({ problems: [{ code: "ANSWER_INVALID" }] });
  await host.answer(second.run, "w1", "yes");
  expect(made("book")).toHaveLength(2);
});

test("an undo passes the gate: a rule's approval and a model's are asked for, and one that fails stops no other", async () => {
  const { open, faults, calls } = bank({ policy: [{ call: "bank/refund", approve: true, precededBy: "bank/pay" }] });
  const host = await open();
  Object.assign(faults, { mail: "refuses", refund: "refuses" });
  const asked: string[] = [];
  const onWait = async ({ call, basis }) => asked.push(`${call} ${basis}`) && "yes";
  const { undoneBy } = await host.run({ plan: { ...trip, author: "model" }, onWait });
  expect(asked.slice(-2)).toEqual(["bank/refund rule", "bank/unbook model"]);
  faults.refund = undefined;
  expect((await host.retry(undoneBy as string, { onWait })).status).toBe("completed");
  expect(calls.slice(3)).toEqual(["refund r2", "unbook A", "refund r2"]);
});

test("an undo that is cut short is in doubt as any write is, and holds its key meanwhile", async () => {
  const { open, faults, cutShort, made } = bank({ policy: [once] });
  faults.mail = "refuses";
  const run = await cutShort({ plan: trip }, "refund r2");
  const host = await open();
  const undo = await until(async () => (await host.show(run)).undoneBy);
  const other = await host.run({ plan: { steps: { pay: pay() } } });
  expect(other.waiting).toMatchObject([{ kind: "outcome", earlier: { run: undo, step: "undo_pay" } }]);
  expect((await host.answer(other.run, "w1", "done")).steps.pay?.attempts).toBe(1);
  expect([(await host.resume(undo)).status, made("refund"), made("unbook")]).toEqual([
    "completed",
    ["refund r2"],
    ["unbook A"],
  ]);
});

test("an undo never counts the call that undid an earlier write as its own", async () => {
  const { open, faults, calls } = bank({ policy: [once, { call: "bank/refund", once: { refund: "args.id" } }] });
  const host = await open();
  faults.mail = "refuses";
  const steps = { pay: { ...pay(), undo: { call: "bank/refund", with: { id: "A" } } }, mail: last("pay") };
  const second = await host.retry((await host.run({ plan: { steps } })).run);
  expect((await host.show(second.undoneBy as string)).steps.undo_pay).toMatchObject({
    code: "POLICY_ONCE",
    reason: expect.stringContaining("not known to have undone this write"),
  });
  faults.mail = undefined;
  expect((await host.retry(second.run)).status).toBe("completed");
  expect(calls.filter((call) => call !== "mail 1")).toEqual(["pay A", "refund A", "pay A"]);
});

const payEach = (each: object[]) => {
  const look = { call: "bank/look", with: { id: ref("item.n") }, needs: ["pay"] };
  return { steps: { items: { each, concurrency: 1, steps: { pay: paid(ref("item.id")), look } } } };
};

test.each([1, 2])("a payment that two items share stays if one completed, and item %i failed", async (n) => {
  const { open, faults, made } = bank({ policy: [once] });
  faults[`look ${n}`] = "refuses";
  const run = await (await open()).run({ plan: payEach([1, 2].map((n) => ({ id: "A", n }))) });
  expect([run.status, run.undoneBy, made("pay"), made("refund")]).toEqual(["failed", undefined, ["pay A"], []]);
});

test("what a completed item of a failed run paid is undone by a later run only with a yes", async () => {
  const { open, faults, made } = bank({ policy: [once] });
  const host = await open();
  const plan = payEach(["A", "B"].map((id) => ({ id, n: id })));
  faults["look B"] = "refuses";
  const first = await host.run({ plan });
  const refunds = made("refund");
  Object.assign(faults, { "look A": "refuses", "look B": undefined });
  const undo = await host.show((await host.run({ plan })).undoneBy as string);
  expect(undo.waiting).toMatchObject([{ basis: "repeat", earlier: { run: first.run, step: "items[0]/pay" } }]);
  expect(made("refund")).toEqual(refunds);
});

test.each([
  ["done", ["book A", "book A"]],
  ["not-done", ["book A"]],
])("a retry asks what became of an undo in doubt, and is told %s", async (said, books) => {
  const { open, faults, made } = bank();
  const host = await open();
  Object.assign(faults, { mail: "refuses", unbook: "loses" });
  const { run, undoneBy } = await host.run({ plan: { steps: { book: booked(), mail: last("book") } } });
  await host.answer(undoneBy as string, "w1", "unknown");
  faults.mail = undefined;
  const retry = await host.retry(run);
  expect(retry.waiting).toMatchObject([{ kind: "outcome", earlier: { run: undoneBy, step: "undo_book" } }]);
  expect([(await host.answer(retry.run, "w1", said)).status, made("book")]).toEqual(["completed", books]);
});

test("a retry says of a write that it adopts that what it needed has been undone", async () => {
  const { open, faults, made } = bank();
  const host = await open();
  faults.mail = "refuses";
  const look = { call: "bank/look", with: { id: ref("steps.book.output.receipt") } };
  const wire = { call: "bank/wire", with: { id: ref("steps.look.output.receipt") } };
  const first = await host.run({
    plan: { steps: { book: booked(), look, wire, pay: pay(), mail: last("wire", "pay") } },
  });
  const second = await host.retry(first.run);
  faults.mail = undefined;
  for (const { steps } of [second, await host.retry(second.run)]) {
    expect(steps.wire?.reason).toContain("made after book, which has since been undone");
    expect(steps.pay?.reason).toBe(`Adopted from run ${first.run}.`);
  }
  expect(made("wire")).toHaveLength(1);
});

test("a plan's own idempotency key is not sent again once its write was undone, as the peer would do nothing", async () => {
  const { open, faults, calls } = bank({ capabilities: { "bank/pay": { idempotencyArg: "key" } } });
  const host = await open();
  faults.mail = "refuses";
  const plan = { steps: { pay: { ...paid(), with: { id: "A", key: "k1" } }, mail: last("pay") } };
  const { steps } = await host.retry((await host.run({ plan })).run);
  expect(steps.pay).toMatchObject({ code: "KEY_REUSED", reason: expect.stringContaining("that write was undone") });
  expect(calls).toEqual(["pay A", "mail 1", "refund r1"]);
});
