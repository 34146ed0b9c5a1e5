import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/index.ts";
import { runtimeLimits } from "../../src/limits/run.ts";
import { project } from "../support/cli.ts";

test("items that only wait their turn in a busy host do not time out", async () => {
  const { gateMs } = runtimeLimits;
  onTestFinished(() => void Object.assign(runtimeLimits, { gateMs }));
  // From the first call on, any wait at the gate is too long.
  const hurry = { effect: "read", run: () => Object.assign(runtimeLimits, { gateMs: 0 }).gateMs } as const;
  const host = await createHost({ data: project().dir, functions: { "test/hurry": hurry } });
  onTestFinished(() => host.close());
  const each = Array.from({ length: 2000 }, (_, at) => at);
  const all = { call: "host/value", needs: ["hurry"], each, with: { n: "${{ item }}" } };
  const { status, problems } = await host.run({ plan: { steps: { hurry: { call: "test/hurry" }, all } } });
  expect([status, problems]).toEqual(["completed", []]);
});
