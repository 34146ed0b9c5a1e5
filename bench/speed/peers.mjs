// Installs the peers beside this file, once, and runs scripts with them.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const here = (path = "") => join(dirname(fileURLToPath(import.meta.url)), path);

function npm(args, env = {}) {
  const options = {
    cwd: here(),
    env: { ...process.env, ...env },
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  };
  if (spawnSync("npm", args, options).status !== 0) throw new Error(`"npm ${args.join(" ")}" failed in ${here()}.`);
}

export function installPeers() {
  if (!existsSync(here("node_modules"))) npm(["ci", "--ignore-scripts"]);
  if (existsSync(here("node_modules/better-sqlite3/build/Release/better_sqlite3.node"))) return;
  // LangGraph's saver needs a native module. Where this Node has its headers, nothing more is downloaded to build it.
  const prefix = dirname(dirname(process.execPath));
  const hasHeaders = existsSync(join(prefix, "include/node/node.h"));
  npm(
    ["rebuild", "better-sqlite3"],
    hasHeaders ? { npm_config_build_from_source: "true", npm_config_nodedir: prefix } : {},
  );
}

/** No peer reports its use to its makers. */
export const quiet = {
  ...process.env,
  LANGSMITH_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
};

export function printTable(title, head, rows) {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n${title}\n\n${lines.join("\n")}`);
}
