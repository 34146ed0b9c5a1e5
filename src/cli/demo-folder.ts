// A data folder that `demo` has used holds a copy of the example's config, and the state of its servers.
// Any command that is pointed at such a folder uses that config, and starts those servers if it needs them.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf, ProblemError } from "../common/problem.ts";
import type { Flags } from "./flags.ts";

const configName = "hostproof.yaml";
const markerVersion = 1;

export const plannerFolder = (data: string): string => join(data, "planner");
export const plannerConfig = (data: string): string => join(plannerFolder(data), configName);
const markerFile = (data: string): string => join(plannerFolder(data), "demo.json");

export const defaultDemoData = ({ config }: Flags): string => resolve(dirname(config ?? "."), ".hostproof", "demo");

/** The demo's data folder, if the flags name it or its config. */
export function namedDemoData({ config, data }: Flags): string | undefined {
  const folder = data ?? (config && dirname(dirname(resolve(config))));
  if (!folder || !existsSync(markerFile(folder))) return undefined;
  return config === undefined || resolve(config) === resolve(plannerConfig(folder)) ? resolve(folder) : undefined;
}

/** The demo's data folder, if nothing else in the current folder could be meant. */
export function impliedDemoData(flags: Flags): string | undefined {
  const data = defaultDemoData(flags);
  if (flags.config || flags.data || existsSync(configName) || !existsSync(markerFile(data))) return undefined;
  return readdirSync(dirname(data)).every((name) => name === basename(data) || name.startsWith(".")) ? data : undefined;
}

function readMarker(data: string): { version?: number; example?: string } {
  try {
    return JSON.parse(readFileSync(markerFile(data), "utf8")) ?? {};
  } catch {
    return {};
  }
}

/** Two demos may start at once, and neither must read half a file. */
function writeWhole(file: string, content: Buffer | string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}.tmp`, content, { mode: 0o600 });
  renameSync(`${file}.${process.pid}.tmp`, file);
}

function copyExample(data: string): void {
  const root = dirname(createRequire(import.meta.url).resolve("hostproof/package.json"));
  const source = join(root, "examples", "financial-planner");
  const names = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((name) => /\.(ts|yaml)$/.test(name));
  const files = names.sort().map((name) => ({ name, content: readFileSync(join(source, name)) }));
  const example = files.reduce((hash, { content }) => hash.update(content), createHash("sha256")).digest("hex");

  const marker = readMarker(data);
  if ((marker.version ?? 0) > markerVersion) {
    throw new ProblemError({
      code: "VERSION_NEWER",
      file: markerFile(data),
      cause: "A newer hostproof made this demo folder.",
      remedy: "Upgrade hostproof, or pass another --data folder.",
    });
  }
  // Edits to the copy last until the example itself changes. Then its old pins would quarantine the new servers.
  if (marker.example === example && existsSync(plannerConfig(data))) return;
  if (marker.example !== undefined) rmSync(join(plannerFolder(data), "hostproof.lock"), { force: true });
  for (const { name, content } of files) {
    if (name.endsWith(".yaml")) writeWhole(join(plannerFolder(data), name), content);
  }
  writeWhole(markerFile(data), `${JSON.stringify({ version: markerVersion, example })}\n`);
}

/** Makes `data` a demo folder, or brings it up to date. */
export function prepareDemo(data: string): void {
  try {
    copyExample(data);
  } catch (error) {
    if (error instanceof ProblemError) throw error;
    throw new ProblemError({
      code: "DEMO_FOLDER",
      cause: `The demo cannot set up its folder: ${messageOf(error)}.`,
      remedy: "Run it where you can write, or pass --data with such a folder.",
    });
  }
}
