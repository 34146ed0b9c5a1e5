import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workbench } from "../../test/registry/workbench.ts";
import { Secrets } from "../common/secrets.ts";
import { registryLimits } from "../limits/registry.ts";
import { entityLog } from "./log.ts";

test("a log is made on first use, stays within its cap, and holds no escape code", () => {
  const dir = join(workbench().dir, "logs");
  const log = entityLog(dir, "bank", new Secrets());
  expect(existsSync(dir)).toBe(false);
  for (let line = 0; line < 400; line++) log("x".repeat(20_000));
  log("\u001b[2Jlast");
  expect(readdirSync(dir).sort()).toEqual(["bank.log", "bank.log.1"]);
  for (const name of readdirSync(dir))
    expect(statSync(join(dir, name)).size).toBeLessThanOrEqual(registryLimits.logBytes);
  expect(readFileSync(join(dir, "bank.log"), "utf8")).toMatch(/ \\u001b\[2Jlast\n$/);
});
