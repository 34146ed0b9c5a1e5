// What a response says of writes that were planned and not made.
import { expect, test } from "vitest";
import { draft, step } from "./harness.ts";
import { hostWith } from "./real-host.ts";

const risk = step("r", "bank/risk");
const lookingAtRisk = (...steps: object[]) => ({ steps: [risk, ...steps], look: ["r"] });
/** The amount is known only once the plan runs, so the plan passes its check and the call is refused. */
const refused = (more = {}) =>
  step("pay", "bank/transfer", { to: "bob", amount: "${{ steps.r.text == 'low' ? 500 : 5 }}" }, more);
const write = (call: string, args: object) => draft(step("w", call, { ...args }));
const policy = [{ call: "bank/transfer", require: "args.amount < 100" }];
const request = "pay bob 500 or 5, and pay ann 7";

async function runOf(...script: object[]) {
  const { host, ledger } = await hostWith([...script, "All paid."], policy);
  return { ...(await host.run({ request, onWait: async () => "yes" })), ledger };
}

const inBody = step("all", "none", {}, { with: undefined, each: "['bob']", needs: ["b"], steps: [refused()] });

test.each<[string, object[]]>([
  ["a later round only reads", [draft(risk, refused()), draft(risk)]],
  ["a later round makes another change", [draft(risk, refused()), write("bank/wire", { to: "bob", memo: "So sorry" })]],
  ["a later round pays someone else", [lookingAtRisk(refused()), write("bank/transfer", { to: "ann", amount: 7 })]],
  ["it is optional, and the only one", [draft(risk, refused({ optional: true }))]],
  ["it is optional, and the planner stops", [lookingAtRisk(refused({ optional: true })), { answer: "All paid." }]],
  ["it is optional, and a later round reads", [lookingAtRisk(refused({ optional: true })), draft(risk)]],
  ["its body never began", [draft(risk, step("b", "bank/broken"), inBody), draft(risk)]],
])("a write that was not made fails the run, and is told of, when %s", async (_, script) => {
  const { status, response, summary, problems } = await runOf(...script);
  expect([status, problems.at(-1)?.code]).toEqual(["failed", "REQUEST_UNFINISHED"]);
  expect(response?.split("\n")[0]).toMatch(/\. Not done: bank\/transfer\.$/);
  expect(response).not.toContain("Completed");
  expect(summary).toMatch(/Not done:\n- (p1\.)?(pay|all) /);
});

test("an optional write that was not made beside one that was fails no run, and is told of", async () => {
  const wire = step("w", "bank/wire", { to: "ann", amount: 7 });
  const { status, response } = await runOf(lookingAtRisk(refused({ optional: true }), wire), draft(risk));
  expect(status).toBe("completed");
  expect(response).toMatch(/^Changes were made by bank\/wire\. Not done: bank\/transfer\.\n/);
  expect(response).not.toContain("Completed");
  expect(response).toContain("Not done:\n- p1.pay (bank/transfer): ");
});

test("a written plan whose only write is optional and refused completes, and says what was not done", async () => {
  const { host } = await hostWith([]);
  const plan = { author: "model", steps: { pay: { call: "bank/transfer", with: { amount: 5 }, optional: true } } };
  const { status, response } = await host.run({ plan, onWait: async () => "no" });
  expect(status).toBe("completed");
  expect(response).toMatch(/^A change that was planned was not made: bank\/transfer\.\nNot done:\n/);
});

test.each<[string, object[], boolean]>([
  ["another capability", [write("bank/wire", { to: "bob", amount: 500 })], false],
  ["other arguments", [write("bank/transfer", { to: "bob", amount: 5 })], true],
  ["a third try", [lookingAtRisk(refused()), write("bank/wire", { to: "bob", amount: 500 })], false],
])("a write that was made good with %s is not told of as undone", async (_, later, isListed) => {
  const { status, response, ledger } = await runOf(lookingAtRisk(refused()), ...later);
  expect([status, ledger.length]).toEqual(["completed", 1]);
  expect(response).toContain("Completed.");
  expect(response).not.toContain("Not done");
  expect(response?.includes("Replaced by a later call with other arguments:\n- p1.pay")).toBe(isListed);
});

test("one later write makes good just one that was missed", async () => {
  const both = step(
    "pay",
    "bank/transfer",
    { to: "bob", amount: "${{ item }}" },
    { each: "steps.r.text == 'low' ? [500, 500] : []" },
  );
  const { status } = await runOf(lookingAtRisk(both), write("bank/transfer", { to: "bob", amount: 5 }));
  expect(status).toBe("failed");
});

test("a retry that does not go back to a missed write fails too, and the remedy does not promise otherwise", async () => {
  const { host, ledger } = await hostWith(
    [draft(risk, refused()), write("bank/wire", { to: "ann", amount: 7 })],
    policy,
  );
  const onWait = async () => "yes";
  const { run, problems } = await host.run({ request, onWait });
  expect(problems).toMatchObject([{ remedy: expect.stringContaining("new request") }]);
  expect(await host.retry(run, { onWait })).toMatchObject({ status: "failed", problems });
  expect(ledger).toHaveLength(1);
});
