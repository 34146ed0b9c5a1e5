import type { CapabilityLookup } from "../common/capability.ts";
import { isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import { planLimits, schemaLimits } from "../limits/plan.ts";
import { blockWithin, findStep, loopAround, type Placed } from "./blocks.ts";
import type { Key, Reference } from "./expression/analyze.ts";
import { hasTemplate, isTemplate, parseBare, parseTemplate, soleExpression } from "./expression/template.ts";
import { fileSchema } from "./inputs.ts";
import { flatten } from "./schema/parts.ts";
import { pagingOf } from "./series.ts";
import type { Site } from "./sites.ts";
import { listOf } from "./wording.ts";

/** Why a field cannot be there. */
export interface Absence {
  clause: string;
  remedy: string;
}

/** One alternative's verdict: nothing if it may have the field, else the fields it does have. */
type Lack = { key: Key; fields: string[] } | undefined;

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

const envelopes = {
  files: { type: "array", items: fileSchema },
  http: { type: "object", properties: { status: { type: "integer" }, headers: {} }, additionalProperties: false },
};

/** What comes with a result has one shape, whatever was called. */
function inEnvelope(what: string, field: "files" | "http", path: Key[]): Absence | undefined {
  const [part, name] = path;
  if (part === "headers" && typeof name === "string" && name !== name.toLowerCase())
    return { clause: "the names of headers are in lower case", remedy: `Write "${name.toLowerCase()}".` };
  const lack = lackIn(envelopes[field], path, false);
  return lack && absence(what, lack);
}

/** Where a reference stands. With no step, it is in a block's `output`, or in an `each`, which has no item of its own. */
type Where = Pick<Site, "block" | "id" | "step">;

/** Follows references to the schemas of outputs. A model (`isStrict`) may name only what a schema names. */
export class FieldChecker {
  readonly #lookup: CapabilityLookup;
  readonly #isStrict: boolean;

  constructor(lookup: CapabilityLookup, isStrict: boolean) {
    this.#lookup = lookup;
    this.#isStrict = isStrict;
  }

  check(reference: Reference, site: Site): Absence | undefined {
    return this.#check(reference, site.path[0] === "each" ? { block: site.block } : site, 0);
  }

  #check({ root, path }: Reference, { block, id = "", step }: Where, hops: number): Absence | undefined {
    if (path.length === 0 || hops > planLimits.schemaHops) return undefined;
    if ((root === "files" || root === "http") && step) return inEnvelope(root, root, path);
    if (root === "output" && step) return this.#inReply({ id, step, block }, path, hops);
    if (root === "item")
      return this.#inItems(step?.each === undefined ? loopAround(block) : { id, step, block }, path, hops);
    const [name, field, ...rest] = path;
    const source = root === "steps" && typeof name === "string" ? findStep(block, name) : undefined;
    const [first, ...below] = rest;
    if (!source || first === undefined || field === null) return undefined;
    if (field === "files" || field === "http") return inEnvelope(`steps.${name}.${field}`, field, rest);
    if (field === "items") return this.#inPairs(source, rest, hops);
    if (field !== "output")
      return { clause: `steps.${name}.${field} is text, with no fields`, remedy: "Use it whole." };
    const { each, pages } = source.step;
    if (typeof first !== "string" || (each === undefined && !pages))
      return this.#inResult(source, each === undefined ? rest : below, hops);
    const holds = each === undefined ? "of the items of all its pages" : "with one result for each item";
    return {
      clause: `the output of "${name}" is a list, ${holds}, and has no field "${first}"`,
      remedy: `Write steps.${name}.output.map(x, x.${first}), or use the list whole.`,
    };
  }

  /** In `steps.X.items`, which keeps each result with its item. */
  #inPairs(source: Placed, [position, field, ...rest]: Key[], hops: number): Absence | undefined {
    const what = `steps.${source.id}.items`;
    if (typeof position === "string") return absence(what, { key: position, fields: [] });
    if (field === "item") return rest.length > 0 ? this.#inItems(source, rest, hops) : undefined;
    if (field === "output") return this.#inResult(source, rest, hops);
    if (typeof field !== "string" || field === "state") return undefined;
    return absence(what, { key: field, fields: ["item", "state", "output"] });
  }

  #inItems(loop: Placed | undefined, path: Key[], hops: number): Absence | undefined {
    const each = loop?.step.each;
    if (!loop || each === undefined) return undefined;
    const where = { block: loop.block };
    if (typeof each !== "string") return this.#inWritten(each, [null, ...path], where, hops);
    const alias = aliasOf(() => parseBare(each).alias);
    return alias && this.#check({ root: alias.root, path: [...alias.path, null, ...path] }, where, hops + 1);
  }

  /** In what a step, or one of its items, gives. */
  #inResult(placed: Placed, path: Key[], hops: number): Absence | undefined {
    const inner = blockWithin(placed);
    if (inner)
      return inner.output === undefined ? undefined : this.#inWritten(inner.output, path, { block: inner }, hops);
    if (!placed.step.pages) return this.#inReply(placed, path, hops);
    const alias = aliasOf(() => parseBare(pagingOf(placed.step).items).alias);
    return alias && this.#check({ root: alias.root, path: [...alias.path, ...path] }, placed, hops + 1);
  }

  /** A field is absent only if the call and every fallback lack it. */
  #inReply(placed: Placed, path: Key[], hops: number): Absence | undefined {
    if (path.length === 0) return undefined;
    const own = this.#inCall(placed.step.call, placed, path, hops);
    return own && (placed.step.fallback ?? []).every((id) => this.#inCall(id, placed, path, hops)) ? own : undefined;
  }

  #inCall(id: string, placed: Placed, path: Key[], hops: number): Absence | undefined {
    const { step } = placed;
    if (id === "host/value") return this.#inWritten(step.with ?? {}, path, placed, hops);
    const capability = this.#lookup(id);
    const given = isObject(step.with) ? step.with.schema : step.with;
    const takesSchema = id === "host/extract" || id === "host/ask";
    if (!capability || (takesSchema && given !== undefined && (!isObject(given) || hasTemplate(given))))
      return undefined;
    const isText = id === "host/generate" || (id === "host/ask" && given === undefined);
    const schema = isText ? { type: "string" } : takesSchema ? given : capability.outputSchema;
    // A result that is only a file has that file as its output, whatever its schema says of the bytes.
    if (isObject(schema) && schema.format === "binary") return undefined;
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
  #inWritten(value: Json, path: Key[], where: Where, hops: number): Absence | undefined {
    const [key, ...rest] = path;
    if (key === undefined) return undefined;
    if (isTemplate(value)) {
      const alias = aliasOf(() => soleExpression(parseTemplate(value))?.alias);
      return alias && this.#check({ root: alias.root, path: [...alias.path, ...path] }, where, hops + 1);
    }
    const container = (isContainer(value) ? value : undefined) as JsonObject | undefined;
    const lack = (): Absence => absence("the value", { key, fields: isObject(value) ? Object.keys(value) : [] });
    if (!container || (Array.isArray(value) && typeof key === "string")) return lack();
    if (key !== null)
      return Object.hasOwn(container, key) ? this.#inWritten(container[key] ?? null, rest, where, hops) : lack();
    // Any item may be meant. Few hops are left to each, so that lists which refer to lists cannot multiply the work.
    let found: Absence | undefined;
    for (const item of Object.values(container)) {
      found = this.#inWritten(item, rest, where, Math.max(hops + 1, planLimits.schemaHops - 1));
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
