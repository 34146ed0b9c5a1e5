// The Core inside the real host: every loop ends, and ends in a response.
import { expect, test } from "vitest";
import { draft, step } from "./harness.ts";
import { hostWith } from "./real-host.ts";

const pay = (args = {}, more = {}) => step("pay", "bank/transfer", { to: "bob", amount: 5, ...args }, more);

test("nonsense is sent back twice, and then the run fails", async () => {
  const { host, calls } = await hostWith(["Sure!"]);
  const run = await host.run({ request: "pay bob 5" });
  expect(run).toMatchObject({ status: "failed", response: expect.stringContaining("not JSON") });
  expect(calls).toHaveLength(3);
});

test("a model that never stops asking gets three answers", async () => {
  const { host, calls } = await hostWith([{ question: "Whom?" }]);
  expect(await host.run({ request: "pay", onWait: async () => "bob" })).toMatchObject({ status: "declined" });
  expect(calls).toHaveLength(4);
});

test("a silent model fails the run at its time-out", async () => {
  const { host } = await hostWith([() => {}], [], { modelTimeout: "1s" });
  expect(await host.run({ request: "pay bob 5" })).toMatchObject({
    status: "failed",
    response: expect.stringContaining("limits.modelTimeout"),
  });
});

test("the policy's refusal reaches the model, and the repaired plan runs", async () => {
  const script = [draft(pay()), draft(step("r", "bank/risk"), pay({}, { needs: ["r"] })), "Paid."];
  const rule = { name: "risk first", call: "bank/transfer", precededBy: "bank/risk" };
  const { host, calls, ledger } = await hostWith(script, [rule]);
  const run = await host.run({ request: "pay bob 5", yes: true });
  expect(calls[1]?.body.messages.at(-1).content).toContain("risk first");
  expect(run).toMatchObject({ status: "completed", response: expect.stringContaining("> Paid.") });
  expect(ledger).toHaveLength(1);
});

test("a later request uses an earlier result, which keeps its origin", async () => {
  const script = [draft(step("r", "bank/risk")), "Low.", draft(pay({ memo: "${{ earlier.r1.r.text }}" }))];
  const { host } = await hostWith(script);
  await host.run({ request: "how risky?", session: "s" });
  const { waiting } = await host.run({ request: "pay bob 5 with that as the memo", session: "s" });
  expect(waiting).toMatchObject([{ args: { memo: "low" }, origins: { memo: ["bank/risk"] } }]);
});
