import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { runPlan, shop } from "../cli/shop.ts";

test("each limit is refused, and named, in a heap of 200 MB", async () => {
  const script = fileURLToPath(new URL("past-limits.ts", import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--max-old-space-size=200",
    "--import",
    "tsx",
    script,
  ]);
  const answers = JSON.parse(stdout) as Record<string, string>;
  expect(Object.keys(answers)).toHaveLength(26);
  expect(Object.entries(answers).filter(([, answer]) => !/the limit|Exceeded maxDepth/.test(answer))).toEqual([]);
}, 600_000);

test("a result larger than the heap is refused, and the run still responds", async () => {
  const { cli } = shop({ steps: { a: { call: "shop/big", with: { bytes: 120_000_000 } } } });
  const { code, json } = await cli([...runPlan, "--json"], { env: { NODE_OPTIONS: "--max-old-space-size=100" } });
  expect([code, json.steps.a.code]).toEqual([1, "OUTPUT_TOO_LARGE"]);
});
