import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { mainFile, project } from "../support/cli.ts";
import { root } from "./pages.ts";

/** Lays this build out as `npm install -g` would, in a home with no key. suites/install tests the real install. */
export function installed(): Record<string, string> {
  const { dir } = project();
  mkdirSync(join(dir, "lib/node_modules"), { recursive: true });
  symlinkSync(fileURLToPath(root), join(dir, "lib/node_modules/hostproof"));
  mkdirSync(join(dir, "bin"));
  const command = `#!/usr/bin/env node\nrequire(${JSON.stringify(mainFile)});\n`;
  writeFileSync(join(dir, "bin/hostproof"), command, { mode: 0o755 });
  return {
    PATH: `${join(dir, "bin")}${delimiter}${process.env.PATH}`,
    HOME: dir,
    XDG_CONFIG_HOME: dir,
    npm_config_prefix: dir,
    npm_config_update_notifier: "false",
  };
}
