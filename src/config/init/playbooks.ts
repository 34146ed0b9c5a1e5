// The playbooks of examples/files, for a project that has the server which they call.
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Entity } from "../../registry/types.ts";
import { makeFolder, readBytes, writeWhole } from "../files.ts";

/** Where they go, from the config's folder. */
export const filePlaybooksFolder = "playbooks/files";

export const isFileServer = ({ endpoint, disabled }: Entity): boolean =>
  !disabled &&
  endpoint?.kind === "mcp-stdio" &&
  [endpoint.command, ...endpoint.args].some((word) => /server-filesystem|^mcp\/filesystem/.test(word));

/** The copies call the server by the user's name for it. A file that is there already stays. */
export function copyFilePlaybooks(root: string, server: string): void {
  const installed = dirname(createRequire(import.meta.url).resolve("hostproof/package.json"));
  const [from, to] = [join(installed, "examples/files/playbooks"), join(root, filePlaybooksFolder)];
  makeFolder(to);
  for (const name of readdirSync(from)) {
    const text = readBytes(join(from, name), "playbook").toString();
    const own = text.replace(/(?<=call: )files\/(\w+)/g, (_, tool) => JSON.stringify(`${server}/${tool}`));
    writeWhole(join(to, name), own, { keep: true });
  }
}
