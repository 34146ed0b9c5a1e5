import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Project, project } from "../support/cli.ts";

const serverFile = fileURLToPath(new URL("fixtures/shop.mjs", import.meta.url));

export interface Shop extends Project {
  /** What follows `word` on each such line of the server's log. */
  logged(word: "pid" | "paid" | "slow"): string[];
}

/** A project whose config has the shop server, with `plan` as plan.yaml. */
export function shop(plan: object, config: object = {}, serverArgs: string[] = []): Shop {
  const mcpServers = { shop: { command: process.execPath, args: [serverFile, ...serverArgs] } };
  const made = project({ "hostproof.yaml": { mcpServers, ...config }, "plan.yaml": plan });
  const lines = (): string[] => (existsSync(join(made.dir, "shop.log")) ? made.read("shop.log").split("\n") : []);
  return {
    ...made,
    logged: (word) => lines().flatMap((line) => (line.startsWith(word) ? [line.slice(word.length + 1)] : [])),
  };
}

export const runPlan = ["run", "--plan", "plan.yaml"];
