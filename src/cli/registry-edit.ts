import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { isObject, type JsonObject } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { addEntity, type EntitySection, removeEntity } from "../config/edit.ts";
import { writeWhole } from "../config/files.ts";
import { loadSettings } from "../config/load.ts";
import { configPath, readSource } from "../config/source.ts";
import { withPins } from "../host/wire.ts";
import { LockFile } from "../registry/lock.ts";
import type { PinStore } from "../registry/pin-store.ts";
import type { Flags } from "./flags.ts";

export interface RegistryFlags extends Flags {
  offline?: boolean;
  limit?: number;
  agent?: boolean;
  openapi?: string;
  proto?: string;
  header?: string[];
  env?: string[];
}

export const usage = (cause: string, form: string): ProblemError =>
  new ProblemError({ code: "USAGE", cause, remedy: `Use \`hostproof ${form}\`.` });

const isUrl = (text: string): boolean => /^[a-z][a-z0-9+.-]+:\/\//i.test(text);

/** A header may also be written as curl takes it. A faulty pair is not quoted, as it may hold a secret. */
function pairs(flag: "header" | "env", written: readonly string[] | undefined): JsonObject | undefined {
  const form = flag === "header" ? /^([^\s=:]+)(?:=|:\s*)(.*)$/s : /^([^\s=]+)=(.*)$/s;
  const entries = written?.map((pair) => {
    const [, name, value] = form.exec(pair) ?? [];
    if (!name) throw usage(`A --${flag} lacks its name or value.`, `registry add ... --${flag} NAME=VALUE`);
    return [name, value];
  });
  return entries && Object.fromEntries(entries);
}

/** A path is typed from the current folder, and read from the config's. */
function fromConfig(config: string, path: string): string {
  if (isUrl(path) || isAbsolute(path) || /^[~$]/.test(path)) return path;
  return relative(dirname(config), resolve(path)).split(sep).join("/");
}

function entryOf(config: string, words: string[], flags: RegistryFlags): [EntitySection, JsonObject] {
  const [first, ...rest] = words;
  const { agent, openapi, proto } = flags;
  const kinds = [agent, openapi, proto].filter((given) => given !== undefined).length;
  if (kinds > 1) throw usage("Only one of --agent, --openapi and --proto can be given.", "registry --help");
  if (first !== undefined && !isUrl(first) && kinds === 0) {
    if (flags.header) throw usage("A command takes no --header.", "registry add NAME --env NAME=VALUE -- COMMAND");
    const env = pairs("env", flags.env);
    return ["mcpServers", { command: first, ...(rest.length > 0 && { args: rest }), ...(env && { env }) }];
  }
  if (rest.length > 0 || (first === undefined ? openapi === undefined : !isUrl(first))) {
    throw usage("A remote entity takes one URL, with its scheme.", "registry add NAME URL");
  }
  if (flags.env) throw usage("A remote entity takes no --env.", "registry add NAME URL --header NAME=VALUE");
  const headers = pairs("header", flags.header);
  const remote = { ...(first && { url: first }), ...(headers && { headers }) };
  if (openapi !== undefined) return ["apis", { openapi: fromConfig(config, openapi), ...remote }];
  if (proto !== undefined) return ["apis", { proto: fromConfig(config, proto), ...remote }];
  return [agent ? "agents" : "mcpServers", remote];
}

/** Read before the config is edited, so that a damaged lock stops the command with nothing changed. */
function lockBeside(config: string): LockFile {
  const lock = new LockFile(join(dirname(config), "hostproof.lock"));
  lock.load();
  return lock;
}

/** Returns the new entity's name. If the config cannot be used with it, the entity is taken out again. */
export async function addToConfig([name, ...words]: string[], flags: RegistryFlags): Promise<string> {
  if (!name || (words.length === 0 && flags.openapi === undefined)) {
    throw usage(
      "`registry add` needs a name, and a URL or a command.",
      "registry add NAME URL` or `hostproof registry add NAME -- COMMAND ARGS...",
    );
  }
  const config = configPath(flags.config);
  const [section, entry] = entryOf(config, words, flags);
  lockBeside(config);
  const before = existsSync(config) ? readFileSync(config) : undefined;
  addEntity(config, section, name, entry);
  try {
    await loadSettings({ config, data: flags.data, offline: flags.offline });
  } catch (error) {
    if (before) writeWhole(config, before);
    else rmSync(config, { force: true });
    throw error;
  }
  return name;
}

/** Without reading the rest, since taking an entity out may be what mends the config. */
function namesEngine(config: string): boolean {
  const { value } = existsSync(config) ? readSource(config) : { value: null };
  return isObject(value) && isObject(value.engine);
}

/** Returns the refusal if the config does not define the entity. */
function takeOut(config: string, name: string): ProblemError | undefined {
  try {
    removeEntity(config, name);
    return undefined;
  } catch (error) {
    if (error instanceof ProblemError && error.problems[0]?.code === "CONFIG_ENTITY_UNKNOWN") return error;
    throw error;
  }
}

export async function removeFromConfig(name: string, flags: RegistryFlags): Promise<void> {
  const config = configPath(flags.config);
  const lock = lockBeside(config);
  const undefinedHere = takeOut(config, name);
  const dropPins = async (stores: PinStore[]): Promise<void> => {
    const holding = stores.filter((store) => store.pins(name));
    // An entity that was deleted in an editor leaves only its pins. One that is imported keeps them.
    if (undefinedHere) {
      const settings = holding.length > 0 && (await loadSettings({ config, offline: true }));
      if (!settings || settings.entities.some((entity) => entity.name === name)) throw undefinedHere;
    }
    for (const store of holding) await store.update(name, () => undefined);
  };
  if (!namesEngine(config)) return await dropPins([lock]);
  await withPins(await loadSettings({ config, offline: true }), (shared) => dropPins([lock, shared]));
}
