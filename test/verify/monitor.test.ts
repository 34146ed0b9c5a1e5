// The monitor inside a real run, with the plan's own check out of the way.
import { expect, onTestFinished, test, vi } from "vitest";
import { createHost } from "../../src/index.ts";
import { project } from "../support/cli.ts";

vi.mock("../../src/verify/plan.ts", async (original) => ({ ...(await original()), checkFormulas: async () => [] }));

test("it stops a call that would break a rule, and the run fails", async () => {
  const called = [];
  const tool = (name, effect) => ({ effect, run: async () => called.push(name) });
  const host = await createHost({
    data: project().dir,
    functions: {
      "bank/quote": tool("quote", "read"),
      "bank/pay": tool("pay", "write"),
      "bank/risk": tool("risk", "read"),
    },
    policy: [{ name: "risk first", formula: 'AG(invoked("bank/pay") -> completed("bank/risk"))' }],
  });
  onTestFinished(() => host.close());
  const steps = {
    quote: { call: "bank/quote" },
    pay: { call: "bank/pay", needs: ["quote"] },
    risk: { call: "bank/risk", needs: ["pay"] },
  };
  const run = await host.run({ plan: { steps } });

  expect(called).toEqual(["quote"]);
  expect(run).toMatchObject({ status: "failed", steps: { pay: { effect: "none" }, risk: { attempts: 0 } } });
  expect(run.problems).toContainEqual(expect.objectContaining({ code: "POLICY_FORMULA", step: "pay" }));
  expect(run.properties.filter(({ verdict }) => verdict === "violated")).toEqual([
    { id: "risk first", verdict: "violated" },
  ]);
});
