import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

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
});
