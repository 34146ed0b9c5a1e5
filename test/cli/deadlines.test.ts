import { expect, test } from "vitest";
import { runPlan, shop } from "./shop.ts";

test("progress keeps a call alive past its idle time-out, but not past its hard cap", async () => {
  const steps = {
    busy: { call: "shop/slow", with: { ms: 6000 }, idleTimeout: "4s" },
    endless: { call: "shop/slow", timeout: "1s" },
  };
  const { json } = await shop({ steps }, { limits: { cancelTimeout: "100ms" } }).cli([...runPlan, "--json"]);
  expect(json.steps).toMatchObject({ busy: { state: "COMPLETED" }, endless: { state: "ERROR", code: "TIMEOUT" } });
});

test("a server that is down fails only the plans that need it, and is named", async () => {
  const { cli, write, read, logged } = shop({ steps: { buy: { call: "shop/pay" } } });
  const config = JSON.parse(read("hostproof.yaml"));
  config.mcpServers.gone = { command: process.execPath, args: ["-e", "process.exit(1)"] };
  write("hostproof.yaml", config);
  expect((await cli(runPlan)).code).toBe(0);
  write("plan.yaml", { steps: { buy: { call: "shop/pay" }, other: { call: "gone/look" } } });
  const { code, json } = await cli([...runPlan, "--json"]);
  expect([code, json.problems[0].cause, logged("paid").length]).toEqual([1, expect.stringContaining("gone"), 1]);
});
