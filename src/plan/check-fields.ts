import type { CapabilityLookup } from "../common/capability.ts";
import { isObject, type Json, type JsonObject } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import { planLimits, schemaLimits } from "../limits/plan.ts";
import type { Key, Reference } from "./expression/analyze.ts";
import { isTemplate, parseBare, parseTemplate, soleExpression } from "./expression/template.ts";
import type { Plan, PlanStep } from "./types.ts";
import { listOf } from "./wording.ts";

/** Why a field cannot be there. */
export interface Absence {
  clause: string;
  remedy: string;
}

/** One alternative's verdict: nothing if it may have the field, else the fields it does have. */
type Lack = { key: Key; fields: string[] } | undefined;

function resolve(root: JsonObject, reference: string): Json | undefined {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference.split("/").slice(1);
  return keys.reduce<Json | undefined>(
    (value, key) => (value as JsonObject | undefined)?.[key.replaceAll("~1", "/").replaceAll("~0", "~")],
    root,
  );
}

/** The plain schemas that a schema is made of. An entry that is no object stands for one that cannot be followed. */
function flatten(schemas: (Json | undefined)[], root: JsonObject): (Json | undefined)[] {
  const all = new Set(schemas);
  const plain: (Json | undefined)[] = [];
  // The loop also meets what it adds, and a set ends the loops that `$ref` can make.
  for (const schema of all) {
    if (!isObject(schema)) {
      plain.push(schema);
      continue;
    }
    const parts = [schema.allOf, schema.anyOf, schema.oneOf, schema.then, schema.else].flat().filter(Boolean);
    if (typeof schema.$ref === "string") parts.push(resolve(root, schema.$ref));
    for (const part of parts) all.add(part);
    if (parts.length === 0 || schema.properties || schema.items) plain.push(schema);
  }
  return plain;
}

/** The schemas of a field or item. `true` is one that the schema allows without naming it. */
function childrenOf(schema: Json | undefined, key: Key, isStrict: boolean): Json[] {
  if (!isObject(schema)) return isStrict && typeof key === "string" ? [] : [true];
  const { properties, additionalProperties: others, patternProperties } = schema;
  const types = [schema.type ?? ["object", "array"]].flat();
  if (typeof key !== "string") {
    const items = [schema.prefixItems ?? [], schema.items ?? true].flat();
    const values = [...Object.values(isObject(properties) ? properties : {}), others ?? true];
    const isList = types.includes("array") && (schema.type !== undefined || schema.items !== undefined);
    return isList ? items : types.includes("object") ? values : [];
  }
  if (!types.includes("object")) return [];
  if (isObject(properties) && Object.hasOwn(properties, key)) return [properties[key] ?? true];
  if (patternProperties || [schema.required].flat().includes(key)) return [true];
  if (isObject(others) && Object.keys(others).length > 0) return [others];
  return isStrict || others === false ? [] : [true];
}

function lackIn(root: JsonObject, path: Key[], isStrict: boolean): Lack {
  let schemas: (Json | undefined)[] = [root];
  for (const key of path.slice(0, schemaLimits.depth)) {
    const parents = flatten(schemas, root);
    schemas = parents.flatMap((schema) => childrenOf(schema, key, isStrict));
    if (schemas.length > 0 || parents.length === 0) continue;
    const named = parents.flatMap((one) =>
      isObject(one) && isObject(one.properties) ? Object.keys(one.properties) : [],
    );
    return { key, fields: [...new Set(named)] };
  }
  return undefined;
}

function absence(what: string, { key, fields }: NonNullable<Lack>): Absence {
  const clause = `${what} has no ${typeof key === "string" ? `field "${key}"` : "items"} there`;
  if (fields.length === 0)
    return { clause, remedy: "Use that value whole. If it is a list, pick an item with [0] first." };
  return { clause, remedy: `The fields there are: ${listOf(fields)}.${didYouMean(String(key), fields)}` };
}

function hasTemplate(value: Json): boolean {
  return typeof value === "object" && value !== null ? Object.values(value).some(hasTemplate) : isTemplate(value);
}

/** Follows references to the schemas of outputs. A model (`isStrict`) may name only what a schema names. */
export class FieldChecker {
  readonly #plan: Plan;
  readonly #lookup: CapabilityLookup;
  readonly #isStrict: boolean;

  constructor(plan: Plan, lookup: CapabilityLookup, isStrict: boolean) {
    this.#plan = plan;
    this.#lookup = lookup;
    this.#isStrict = isStrict;
  }

  /** `step` is the one that the reference stands in. */
  check({ root, path }: Reference, step: PlanStep | undefined, hops = 0): Absence | undefined {
    if (path.length === 0 || hops > planLimits.schemaHops) return undefined;
    if (root === "output" && step) return this.#inResult(step, path, hops);
    if (root === "item" && step?.each !== undefined) return this.#inItems(step, step.each, path, hops);
    const [id, field, ...rest] = path;
    if (root !== "steps" || typeof id !== "string" || !Object.hasOwn(this.#plan.steps, id)) return undefined;
    const [first, ...below] = rest;
    if (first === undefined || field === null) return undefined;
    if (field !== "output") return { clause: `steps.${id}.${field} is text, with no fields`, remedy: "Use it whole." };
    const source = this.#plan.steps[id] as PlanStep;
    if (source.each === undefined) return this.#inResult(source, rest, hops);
    if (typeof first !== "string") return this.#inResult(source, below, hops);
    return {
      clause: `the output of "${id}" is a list, with one result for each item, and has no field "${first}"`,
      remedy: `Write steps.${id}.output.map(x, x.${first}), or use the list whole.`,
    };
  }

  #inItems(step: PlanStep, each: string | Json[], path: Key[], hops: number): Absence | undefined {
    if (typeof each !== "string") return this.#inWritten(each, [null, ...path], step, hops);
    const alias = aliasOf(() => parseBare(each).alias);
    return alias && this.check({ root: alias.root, path: [...alias.path, null, ...path] }, undefined, hops + 1);
  }

  /** A field is absent only if the call and every fallback lack it. */
  #inResult(step: PlanStep, path: Key[], hops: number): Absence | undefined {
    if (path.length === 0) return undefined;
    const own = this.#inCall(step.call, step, path, hops);
    return own && (step.fallback ?? []).every((id) => this.#inCall(id, step, path, hops)) ? own : undefined;
  }

  #inCall(id: string, step: PlanStep, path: Key[], hops: number): Absence | undefined {
    if (id === "host/value") return this.#inWritten(step.with ?? {}, path, step, hops);
    const capability = this.#lookup(id);
    const given = isObject(step.with) ? step.with.schema : step.with;
    const takesSchema = id === "host/extract" || id === "host/ask";
    if (!capability || (takesSchema && given !== undefined && (!isObject(given) || hasTemplate(given))))
      return undefined;
    const isText = id === "host/generate" || (id === "host/ask" && given === undefined);
    const schema = isText ? { type: "string" } : takesSchema ? given : capability.outputSchema;
    if (isObject(schema)) {
      const lack = lackIn(schema, path, this.#isStrict);
      return lack && absence(`the output of ${id}`, lack);
    }
    const field = path.find((key) => typeof key === "string");
    if (!this.#isStrict || field === undefined) return undefined;
    return {
      clause: `${id} publishes no output schema, so the field "${field}" is a guess`,
      remedy: "Pass the step's whole text, or get the field from that text with a host/extract step.",
    };
  }

  /** A value that the plan itself writes out is its own schema. */
  #inWritten(value: Json, path: Key[], step: PlanStep, hops: number): Absence | undefined {
    const [key, ...rest] = path;
    if (key === undefined) return undefined;
    if (isTemplate(value)) {
      const alias = aliasOf(() => soleExpression(parseTemplate(value))?.alias);
      return alias && this.check({ root: alias.root, path: [...alias.path, ...path] }, step, hops + 1);
    }
    const container = (typeof value === "object" && value !== null ? value : undefined) as JsonObject | undefined;
    const lack = (): Absence => absence("the value", { key, fields: isObject(value) ? Object.keys(value) : [] });
    if (!container || (Array.isArray(value) && typeof key === "string")) return lack();
    if (key !== null)
      return Object.hasOwn(container, key) ? this.#inWritten(container[key] ?? null, rest, step, hops) : lack();
    // Any item may be meant. Few hops are left to each, so that lists which refer to lists cannot multiply the work.
    let found: Absence | undefined;
    for (const item of Object.values(container)) {
      found = this.#inWritten(item, rest, step, Math.max(hops + 1, planLimits.schemaHops - 1));
      if (!found) break;
    }
    return found;
  }
}

/** An expression that does not parse is `buildDag`'s to report. */
function aliasOf(parse: () => Reference | undefined): Reference | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
