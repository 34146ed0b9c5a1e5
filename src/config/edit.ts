import { closeSync, openSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { entityOf } from "../common/capability.ts";
import { decodeText, parseDocument } from "../common/document.ts";
import { canonical, isObject, type Json, type JsonObject } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { Secrets } from "../common/secrets.ts";
import { checkShape } from "../common/shape.ts";
import { didYouMean } from "../common/suggest.ts";
import { configLimits } from "../limits/config.ts";
import type { Rule } from "../plan/types.ts";
import { patternsOf, ruleSchema } from "../policy/rules.ts";
import { readEntities } from "./entities.ts";
import { codeOf, missingFile, readBytes, shownPath, statOf, unwritable, writeWhole } from "./files.ts";
import { Reading } from "./reading.ts";
import { configSchema, type EntitySection, entitySections } from "./schema.ts";
import type { Source } from "./source.ts";
import { withEntry, withoutEntry } from "./splice.ts";
import { expandVariables } from "./variables.ts";

export type { EntitySection };

/** An entry to add, or without a value one to remove. */
type Change = { section: string; name: string; value?: Json };

const sectionOf = (config: Json, section: string): JsonObject =>
  isObject(config) && isObject(config[section]) ? config[section] : {};

const homeOf = (config: Json, name: string): EntitySection | undefined =>
  entitySections.find((section) => Object.hasOwn(sectionOf(config, section), name));

/** Two edits at once would each undo the other. An edit takes milliseconds, so an old lock is a dead process's. */
function withLock(file: string, work: () => void): void {
  const lock = `${file}.editing`;
  for (;;) {
    try {
      closeSync(openSync(lock, "wx"));
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw unwritable(file, error);
      if (Math.abs(Date.now() - (statOf(lock)?.mtimeMs ?? Date.now())) > configLimits.editLockMs)
        rmSync(lock, { force: true });
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
  try {
    work();
  } finally {
    rmSync(lock, { force: true });
  }
}

/** Gives the text the encoding and line ends that the file had. */
function encodeLike(original: Buffer, text: string): Buffer {
  const ended = decodeText(original).includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
  const mark = original.toString("hex", 0, 2);
  if (mark === "fffe") return Buffer.from(`\uFEFF${ended}`, "utf16le");
  if (mark === "feff") return Buffer.from(`\uFEFF${ended}`, "utf16le").swap16();
  return Buffer.from(mark === "efbb" ? `\uFEFF${ended}` : ended);
}

/** Whether the new text says just what the old one did, but for the changes. */
function isFaithful(before: Json, text: string, file: string, changes: Change[]): boolean {
  const holdsEntries = (value: Json | undefined): boolean => value === undefined || value === null || isObject(value);
  if (!holdsEntries(before) || !changes.every(({ section }) => holdsEntries((before as JsonObject)?.[section]))) {
    return false;
  }
  const entries = (config: Json, applied: Change[]): string => {
    const sections = changes.map(({ section }) => {
      const own = applied.filter((change) => change.section === section);
      return [
        section,
        { ...sectionOf(config, section), ...Object.fromEntries(own.map(({ name, value }) => [name, value])) },
      ];
    });
    return canonical({ ...(config as JsonObject), ...Object.fromEntries(sections) });
  };
  try {
    return entries(parseDocument(text, file).value, []) === entries(before, changes);
  } catch {
    return false;
  }
}

function edit(configFile: string, decide: (source: Source) => Change[]): void {
  const file = resolve(configFile);
  withLock(file, () => {
    const bytes = statOf(file) ? readBytes(file, "config") : Buffer.alloc(0);
    const source = parseDocument(bytes, shownPath(file));
    const changes = decide(source);
    let text = decodeText(bytes)
      .replace(/\r\n?/g, "\n")
      .replace(/[^\n]$/, "$&\n");
    for (const { section, name, value } of changes) {
      text = value === undefined ? withoutEntry(text, section, name) : withEntry(text, section, name, value);
    }
    if (!isFaithful(source.value, text, file, changes)) {
      throw new ProblemError({
        code: "CONFIG_EDIT",
        cause: "This change cannot be made without altering the rest of the config, which is as it was.",
        remedy:
          "Make it in an editor. The usual reasons are an anchor that another entry uses, and a section that is no mapping.",
        ...source.locate(changes.slice(0, 1).flatMap(({ section, name }) => [section, name])),
      });
    }
    writeWhole(file, encodeLike(bytes, text));
  });
}

/** Variables need not be set yet: the entity may be meant for another shell or machine. */
function checkEntity(root: string, section: EntitySection, name: string, written: JsonObject): void {
  const reading = new Reading(root, () => ({}), new Secrets());
  const { value, isUnset } = expandVariables({ [section]: { [name]: written } }, reading, () => true);
  readEntities(checkShape(configSchema, value, undefined, "config"), reading, isUnset);
  reading.stopOnProblems();
}

/** Adds an entity to the config, which is made if there is none. Comments and layout stay. */
export function addEntity(configFile: string, section: EntitySection, name: string, value: JsonObject): void {
  const written = JSON.parse(JSON.stringify(value));
  checkEntity(dirname(resolve(configFile)), section, name, written);
  edit(configFile, ({ value: config, locate }) => {
    const home = homeOf(config, name);
    if (!home) return [{ section, name, value: written }];
    throw new ProblemError({
      code: "CONFIG_NAME_DUPLICATE",
      cause: `There is an entity named "${name}" already.`,
      remedy: `Choose another name, or first run: hostproof registry remove ${name}`,
      ...locate([home, name]),
    });
  });
}

/** What still names the entity would break the config once it is gone. Rules are never dropped unasked. */
function checkUnused({ value: config, locate }: Source, name: string): void {
  const policy = isObject(config) && Array.isArray(config.policy) ? config.policy : [];
  const names = (pattern: unknown): boolean => typeof pattern === "string" && entityOf(pattern) === name;
  const paths = [
    ...policy.flatMap((rule, index) =>
      ruleSchema.safeParse(rule).success && patternsOf(rule as Rule).some(names) ? [["policy", index]] : [],
    ),
    ...Object.entries(sectionOf(config, "capabilities"))
      .filter(([pattern, override]) => !names(pattern) && names(sectionOf(override, "reconcile").call))
      .map(([pattern]) => ["capabilities", pattern, "reconcile"]),
  ];
  const cause = `This still names "${name}", so it was not removed.`;
  const remedy = 'Change this first, or set "disabled: true" on the entity.';
  if (paths.length > 0)
    throw new ProblemError(paths.map((path) => ({ code: "CONFIG_ENTITY_IN_USE", cause, remedy, ...locate(path) })));
}

/** Removes an entity that the config itself defines, with its entries under `capabilities`. */
export function removeEntity(configFile: string, name: string): void {
  if (!statOf(configFile)) throw missingFile(resolve(configFile), "config");
  edit(configFile, (source) => {
    const section = homeOf(source.value, name);
    if (!section) {
      const known = entitySections.flatMap((other) => Object.keys(sectionOf(source.value, other)));
      throw new ProblemError({
        code: "CONFIG_ENTITY_UNKNOWN",
        cause: `This config defines no entity "${name}".`,
        remedy: `If it is imported, turn it off with "${name}: { disabled: true }" under mcpServers.${didYouMean(name, known)}`,
        file: source.locate([]).file,
      });
    }
    checkUnused(source, name);
    const patterns = Object.keys(sectionOf(source.value, "capabilities")).filter(
      (pattern) => entityOf(pattern) === name,
    );
    return [{ section, name }, ...patterns.map((pattern) => ({ section: "capabilities", name: pattern }))];
  });
}
