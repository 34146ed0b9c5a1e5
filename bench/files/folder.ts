import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { HostOptions } from "../../src/config/load.ts";
import type { Files } from "./case.ts";

export interface Folder {
  /** For a host whose one entity, `files`, is the reference filesystem server on this folder, with the playbooks that `init` offers. */
  options: HostOptions;
  read(): Files;
  remove(): void;
}

const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

const playbooks = fileURLToPath(new URL("../../examples/files/playbooks", import.meta.url));

export function makeFolder(files: Files): Folder {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "hostproof-files-")));
  const folder = join(root, "files");
  mkdirSync(folder);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(join(folder, path.endsWith("/") ? path : dirname(path)), { recursive: true });
    if (!path.endsWith("/")) writeFileSync(join(folder, path), text);
  }
  const entry = (path: string): [string, string] => {
    const name = path.replaceAll(sep, "/");
    return statSync(join(folder, path)).isDirectory()
      ? [`${name}/`, ""]
      : [name, readFileSync(join(folder, path), "utf8")];
  };
  return {
    options: {
      root,
      playbooks: [playbooks],
      mcpServers: { files: { command: process.execPath, args: [server, folder], cwd: folder } },
    },
    read: () => Object.fromEntries(readdirSync(folder, { recursive: true, encoding: "utf8" }).map(entry)),
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
}
