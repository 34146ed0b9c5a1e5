import { entityOf } from "../common/capability.ts";
import { isObject, type Json, type JsonObject, jsonOf } from "../common/json.ts";
import { messageOf, ProblemError } from "../common/problem.ts";
import { offerOf } from "../communication/functions.ts";
import type { HostFunction } from "../communication/types.ts";
import type { Guard } from "../core/types.ts";
import type { Locate } from "../plan/types.ts";
import type { Entity } from "../registry/types.ts";
import { nameProblem } from "./names.ts";
import type { Config } from "./schema.ts";
import type { Source } from "./source.ts";

/** The keys of hostproof.yaml, and a few that only code can give. `Schemas` holds the type of each `inputSchema`. */
export interface HostOptions<Schemas = Record<string, unknown>> extends Omit<Config, "guard"> {
  /** A config file to start from. The other options add to its lists and sections, and replace its single values. */
  config?: string;
  /** Where relative paths start. Default: the current folder. With `config`, the config's keys start at its folder. */
  root?: string;
  /** The data folder. Default: `.hostproof` beside the config, or else in `root`. */
  data?: string;
  /** Your own capabilities, by `entity/name`. */
  functions?: { [Id in keyof Schemas]: HostFunction<Schemas[Id]> };
  /** With `engine`: whether this process drives runs too. Default: if it has functions, or a guard that is one. */
  worker?: boolean;
  /** A function, or the path of a module whose default export is one. */
  guard?: Guard | string;
}

export const badOption = (cause: string, remedy: string): ProblemError =>
  new ProblemError({ code: "CONFIG_OPTION", cause, remedy });

/** A copy, so that the caller's later changes have no effect, and without the fields that are undefined. */
export function asJson(options: object): JsonObject {
  try {
    return jsonOf(options) as JsonObject;
  } catch (error) {
    throw badOption(
      `The options are not plain data (${messageOf(error).split("\n", 1)[0]}).`,
      "Give only what JSON can hold.",
    );
  }
}

/** Lays the options over a file's settings. Only what came from the file has a line. */
export function layOver(base: Source, options: JsonObject): Source {
  const file = base.value;
  if (!isObject(file)) return base;
  const merge = (key: string, over: Json): Json => {
    const under = file[key];
    if (Array.isArray(under) && Array.isArray(over)) return [...under, ...over];
    return key !== "model" && isObject(under) && isObject(over) ? { ...under, ...over } : over;
  };
  const locate: Locate = (path) => {
    const [key = "", item] = path;
    if (!Object.hasOwn(options, key)) return base.locate(path);
    const [under, over] = [file[key], options[key]];
    const isKept = Array.isArray(under)
      ? Array.isArray(over) && Number(item) < under.length
      : key !== "model" && isObject(over) && item !== undefined && !Object.hasOwn(over, item);
    return isKept ? base.locate(path) : {};
  };
  const merged = Object.entries(options).map(([key, over]) => [key, merge(key, over)]);
  return { value: { ...file, ...Object.fromEntries(merged) }, locate };
}

function checkFunction(id: string, given: HostFunction): void {
  if (!/^[^/]+\/[^*\s]+$/.test(id))
    throw badOption(`The function "${id}" has no usable id.`, 'Name it "entity/name", as in "math/add".');
  const problem = nameProblem(entityOf(id));
  if (problem) throw new ProblemError(problem);
  if (typeof given?.run !== "function") {
    throw badOption(`The function "${id}" has no "run".`, "Give { effect, run(args, { signal }) { ... } }.");
  }
  try {
    offerOf([id, given]);
  } catch (error) {
    const cause = `A schema of the function "${id}" cannot be written as JSON Schema (${messageOf(error).split("\n", 1)[0]}).`;
    throw badOption(cause, "Simplify that part of it, or give a JSON Schema.");
  }
  if (given.effect !== undefined && !["read", "idempotent", "write"].includes(given.effect)) {
    throw badOption(`The function "${id}" has the effect "${given.effect}".`, "Give read, idempotent or write.");
  }
}

export function groupFunctions(functions: Record<string, HostFunction>): Entity[] {
  const groups = new Map<string, Record<string, HostFunction>>();
  for (const [id, given] of Object.entries(functions)) {
    checkFunction(id, given);
    const entity = entityOf(id);
    const group = groups.get(entity) ?? Object.create(null);
    group[id.slice(entity.length + 1)] = given;
    groups.set(entity, group);
  }
  return [...groups].map(([name, group]) => ({ name, endpoint: { kind: "functions", functions: group } }));
}
