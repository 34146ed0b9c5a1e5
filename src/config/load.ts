import { basename, dirname, join } from "node:path";
import { approximate, isObject, type Json } from "../common/json.ts";
import type { Place } from "../common/problem.ts";
import { Secrets } from "../common/secrets.ts";
import { checkShape } from "../common/shape.ts";
import { configLimits } from "../limits/config.ts";
import type { ModelSetting } from "../plan/request.ts";
import type { Rule } from "../plan/types.ts";
import { checkRules } from "../policy/rules.ts";
import type { Entity } from "../registry/types.ts";
import { readOidc } from "./auth.ts";
import { readEngine } from "./engine.ts";
import { readEntities } from "./entities.ts";
import { resolvePath, statOf } from "./files.ts";
import { lazyGuard } from "./guard.ts";
import { readImports } from "./import/index.ts";
import { readLimits } from "./limits.ts";
import { readModel } from "./model.ts";
import { readNotify } from "./notify.ts";
import { asJson, badOption, groupFunctions, type HostOptions, layOver } from "./options.ts";
import { readOverrides } from "./overrides.ts";
import { readPlaybooks } from "./plans.ts";
import { defined, type Path, Reading } from "./reading.ts";
import { type Config, configSchema, entitySections } from "./schema.ts";
import { noteEnvironment, noteUrl, noteValue } from "./secrecy.ts";
import { configPath, readSource, type Source } from "./source.ts";
import { readTriggers } from "./triggers.ts";
import type { Settings } from "./types.ts";
import { checkApprovers, readUsers, withApproversListed } from "./users.ts";
import { expandVariables } from "./variables.ts";

export type { HostOptions } from "./options.ts";

interface Given {
  root: string;
  /** Wins over the config's model. */
  model?: ModelSetting;
  offline?: boolean;
  noEngine?: boolean;
  serving?: boolean;
  file?: string;
  /** Those of an earlier reading, to add to. */
  secrets?: Secrets;
  functions?: Entity[];
  guardInCode?: boolean;
}

const noSource: Source = { value: {}, locate: () => ({}) };

/** Whether an unset variable here does no harm, because nothing will use the value. */
function isExcused(config: Json, given: Given, [section = "", name = "", field]: Path): boolean {
  if (section === "model") return Boolean(given.offline) || given.model !== undefined;
  if (section === "engine") return Boolean(given.noEngine || (given.offline && name !== "postgres"));
  if (section === "auth") return !given.serving;
  if (section === "triggers") return !given.serving && (field === "webhook" || field === "inputs");
  if (section === "notify") return Boolean(given.offline) && field !== "call" && field !== "name";
  if (section === "users") return Boolean(given.offline) && field === "token";
  if (!entitySections.some((known) => known === section) || field === "connectTimeout") return false;
  const entities = isObject(config) ? config[section] : undefined;
  const entity = isObject(entities) ? entities[name] : undefined;
  return Boolean(given.offline) || (isObject(entity) && entity.disabled === true);
}

/** zod passes over an entry named `__proto__`, so it is checked again under a stand-in name. */
function checkProtoEntries(config: Json, reading: Reading): void {
  for (const [section, entries] of Object.entries(isObject(config) ? config : {})) {
    const entry = Object.getOwnPropertyDescriptor(isObject(entries) ? entries : {}, "__proto__");
    const locate = (path: Path): Place => reading.locate(path.map((key, depth) => (depth === 1 ? "__proto__" : key)));
    if (entry)
      reading.attempt([], () => checkShape(configSchema, { [section]: { proto: entry.value } }, locate, "config"));
  }
}

function checkConfig(value: Json, reading: Reading): Config {
  if (isObject(value) && typeof value.version === "number" && value.version > 1) {
    const cause = `This config is of version ${value.version}, and this hostproof reads version 1.`;
    reading.report(["version"], "CONFIG_VERSION", cause, "Upgrade hostproof.");
  } else {
    reading.attempt([], () => checkShape(configSchema, approximate(value), reading.locate, "config"));
    checkProtoEntries(value, reading);
  }
  reading.stopOnProblems();
  // The schema changes nothing, and zod's own copy would lose a key named `__proto__`.
  return value as Config;
}

function modelOf(
  config: Config,
  given: Given,
  reading: Reading,
  isUnset: (path: Path) => boolean,
): ModelSetting | undefined {
  const written = [["model"], ["model", "url"], ["model", "name"]].some(isUnset) ? undefined : config.model;
  const model = given.model ?? (written ? reading.attempt(["model"], () => readModel(written, '"model"')) : undefined);
  if (typeof model === "object") {
    if (model.url) noteUrl(reading.secrets, model.url);
    for (const [name, value] of Object.entries(model.headers ?? {})) noteValue(reading.secrets, value, [name], true);
    // Local servers want any word as a key, and "ollama" must not vanish from outputs.
    if (model.apiKey && !/^(ollama|lm-?studio|not-needed|unused)$/i.test(model.apiKey))
      reading.secrets.add(model.apiKey);
  }
  return model;
}

function engineOf(
  { engine }: Config,
  given: Given,
  reading: Reading,
  isUnset: (path: Path) => boolean,
): Settings["engine"] {
  if (!engine || given.noEngine) return undefined;
  const read = readEngine(engine, reading, { offline: given.offline, isUnset });
  if (!given.functions?.length && !given.guardInCode) return read;
  // `hostproof worker` has the config but none of this program's code, so it must not be offered this program's runs.
  return { ...read, taskQueue: `${read.taskQueue}-functions`, hasCode: true };
}

function gatherEntities(
  config: Config,
  given: Given,
  reading: Reading,
  isUnset: (path: Path) => boolean,
): Pick<Settings, "entities" | "overrides"> {
  const own = readEntities(config, reading, isUnset);
  const declared = entitySections.flatMap((section) => Object.keys(config[section] ?? {}));
  for (const entity of given.functions ?? []) {
    if (declared.includes(entity.name)) {
      const cause = `"${entity.name}" is the name of both an entity and a group of functions.`;
      reading.problems.push({ code: "CONFIG_NAME_DUPLICATE", cause, remedy: "Rename one of them." });
    }
    own.push(entity);
  }
  const imported = readImports(config, reading, new Set(own.map(({ name }) => name)));
  const entities = [...own, ...imported.entities];
  if (entities.length > configLimits.entities) {
    reading.report(
      [],
      "CONFIG_TOO_LARGE",
      `There are more than ${configLimits.entities} entities.`,
      "Keep only those that this host needs.",
    );
  }
  const names = [...new Set([...declared, ...entities.map(({ name }) => name)])];
  return { entities, overrides: [...imported.overrides, ...readOverrides(config.capabilities ?? {}, reading, names)] };
}

function readSettings(source: Source, given: Given): Omit<Settings, "dataDir" | "lockFile"> {
  const { root } = given;
  const { locate } = source;
  const reading = new Reading(root, locate, given.secrets ?? new Secrets());
  noteEnvironment(reading.secrets);
  const { value, isUnset } = expandVariables(source.value, reading, (path) => isExcused(source.value, given, path));
  reading.stopOnProblems();
  const config = checkConfig(value, reading);

  const { guard } = config;
  const policy = ((config.policy ?? []) as Rule[]).map(withApproversListed);
  const settings = defined({
    name: config.name ?? (basename(root) || "hostproof"),
    root,
    sources: [given.file ?? [], config.import ?? [], config.playbooks ?? []]
      .flat()
      .map((path) => resolvePath(root, path)),
    model: modelOf(config, given, reading, isUnset),
    guard: guard ? reading.attempt(["guard"], () => lazyGuard(resolvePath(root, guard))) : undefined,
    engine: engineOf(config, given, reading, isUnset),
    ...gatherEntities(config, given, reading, isUnset),
    playbooks: readPlaybooks(config.playbooks ?? [], reading),
    users: readUsers(config, reading, isUnset),
    policy,
    gateway: config.gateway ?? [],
    limits: readLimits(config, reading),
    retentionMs: reading.durationMs(["retention"], config.retention, 1, Number.MAX_SAFE_INTEGER),
    secrets: reading.secrets,
    locate,
  });
  reading.problems.push(...checkRules(policy, (path) => locate(["policy", ...path])));
  const oidc = readOidc(config, reading, isUnset, settings);
  checkApprovers(policy, settings.users, reading, oidc !== undefined);
  reading.stopOnProblems();

  // These name playbooks, users and entities, so a mistake in one of those would be reported twice.
  const around = { reading, isUnset, users: settings.users, playbooks: settings.playbooks };
  const triggers = readTriggers(config, around);
  const written = isObject(source.value) ? source.value.notify : undefined;
  const notify = readNotify(config, { ...around, entities: settings.entities.map(({ name }) => name), written });
  reading.stopOnProblems();
  return defined({ ...settings, oidc, triggers, notify });
}

function modelFromEnvironment(): ModelSetting | undefined {
  const written = process.env.HOSTPROOF_MODEL?.trim();
  return written ? readModel(written, "HOSTPROOF_MODEL") : undefined;
}

/**
 * The settings of a command. With no `config` named and none in the current folder, they are empty.
 * `noEngine` is for a command that touches no run and no shared pin. Only one that is `serving` needs the secrets
 * of webhooks and of sign-in.
 */
export async function loadSettings(
  flags: {
    config?: string;
    data?: string;
    model?: string;
    offline?: boolean;
    noEngine?: boolean;
    serving?: boolean;
    secrets?: Secrets;
  } = {},
): Promise<Settings> {
  const path = configPath(flags.config);
  const file = flags.config !== undefined || statOf(path) ? path : undefined;
  const root = dirname(path);
  const source = file === undefined ? noSource : readSource(file);
  const model = flags.model === undefined ? modelFromEnvironment() : readModel(flags.model, "--model");
  return defined({
    ...readSettings(source, {
      root,
      model,
      offline: flags.offline,
      noEngine: flags.noEngine,
      serving: flags.serving,
      file,
      secrets: flags.secrets,
    }),
    file,
    dataDir: flags.data === undefined ? join(root, ".hostproof") : resolvePath(process.cwd(), flags.data),
    lockFile: join(root, "hostproof.lock"),
  });
}

/** The settings of `createHost`. No file is read unless `config` names one. */
export async function settingsFrom<Schemas>(
  options: HostOptions<Schemas> = {},
  unused: Pick<Given, "offline" | "noEngine"> = {},
): Promise<Settings> {
  if (!isObject(options as unknown))
    throw badOption("The options are not an object.", "Give an object with the keys of hostproof.yaml.");
  const { config, root: folder = ".", data, functions = {}, guard, worker: _, ...keys } = options;
  for (const [key, path] of Object.entries({ config, root: folder, data })) {
    if (path !== undefined && typeof path !== "string")
      throw badOption(`The option "${key}" is not a path.`, "Give a string.");
  }
  const start = resolvePath(process.cwd(), folder);
  const file = config === undefined ? undefined : resolvePath(start, config);
  const root = file === undefined ? start : dirname(file);
  const written = asJson({ ...keys, guard: typeof guard === "function" ? null : guard });
  const source = layOver(file === undefined ? noSource : readSource(file), written);
  // A model named in code is as deliberate as --model.
  const model = options.model === undefined ? modelFromEnvironment() : undefined;
  const guardInCode = typeof guard === "function";
  const settings = readSettings(source, {
    ...unused,
    root,
    model,
    functions: groupFunctions(functions ?? {}),
    guardInCode,
  });
  const dataDir = data === undefined ? join(root, ".hostproof") : resolvePath(start, data);
  return defined({
    ...settings,
    guard: typeof guard === "function" ? guard : settings.guard,
    file,
    dataDir,
    lockFile: join(file === undefined ? dataDir : root, "hostproof.lock"),
  });
}
