import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/index.ts";
import { project } from "../support/cli.ts";

test("host/value is held to limits.outputBytes, as any result is", async () => {
  const host = await createHost({ data: project().dir, limits: { outputBytes: 100 } });
  onTestFinished(() => host.close());
  const value = (length) => ({ call: "host/value", with: { text: "x".repeat(length) } });
  const { steps } = await host.run({ plan: { steps: { small: value(50), large: value(100) } } });
  expect(steps).toMatchObject({ small: { state: "COMPLETED" }, large: { state: "ERROR", code: "OUTPUT_TOO_LARGE" } });
});
