// Turns a JSON Schema into a function, with Ajv, which is loaded only for a schema that needs it.
import type { Ajv, ErrorObject, FuncKeywordDefinition, Options, ValidateFunction } from "ajv";
import type { DataValidateFunction, DataValidationCxt } from "ajv/dist/types/index.js";
import { copyOf, isContainer, isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import { lazyPackage } from "../../common/lazy-package.ts";
import { schemaLimits } from "../../limits/plan.ts";
import { forgetPatterns, patternOf } from "../pattern.ts";
import { LimitError, withTimeLimit } from "../time-limit.ts";
import { exactKeywords, withStandIns } from "./exact.ts";
import { modernize } from "./modernize.ts";
import { hasType, resolve, typeNames } from "./parts.ts";

export interface Manner {
  allErrors: boolean;
  /** Whether `format` is a check, or only a note. */
  formats: boolean;
}

/** Returns Ajv's errors. Throws `LimitError` when it runs out of time. */
export type FindErrors = (value: Json) => ErrorObject[];

type Dialect = () => { default: new (options: Options) => Ajv };
const draft7: Dialect = lazyPackage("ajv");
const draft2019: Dialect = lazyPackage("ajv/dist/2019.js");
const draft2020: Dialect = lazyPackage("ajv/dist/2020.js");
const knownFormats = lazyPackage<typeof import("ajv-formats/dist/formats.js")>("ajv-formats/dist/formats.js");

function dialectsOf(declared: Json | undefined): Dialect[] {
  const name = typeof declared === "string" ? declared : "";
  if (name.includes("2020-12")) return [draft2020];
  if (name.includes("2019-09")) return [draft2019];
  // MCP's default is 2020-12, but many servers that name no dialect write draft-07.
  return /draft-0\d/.test(name) ? [draft7] : [draft2020, draft7];
}

/** Ajv tells its patterns apart by their text. */
const regExp = (source: string) => ({
  test: (text: string): boolean => patternOf(source, "javascript")?.test(text) ?? true,
  toString: (): string => source,
});

function optionsFor({ allErrors, formats }: Manner, text: string): Options {
  // `url` is in no standard, and its expression is slow and refuses local addresses.
  const { url: _url, ...checked } = formats && text.includes('"format":') ? knownFormats().fullFormats : { url: true };
  return {
    strict: false,
    logger: false,
    validateSchema: false,
    ownProperties: true,
    inlineRefs: false,
    allErrors,
    formats: checked,
    meta: /"\$ref":"https?:\/\/json-schema\.org/.test(text),
    code: { optimize: false, regExp: Object.assign(regExp, { code: "regExp" }) },
  };
}

function compileWithAjv(
  written: Json,
  manner: Manner,
  dialects: Dialect[],
  refer?: FuncKeywordDefinition,
): ValidateFunction {
  const text = stringifyJson(written);
  if (text.length > schemaLimits.chars)
    throw new Error(`it is longer than the limit of ${schemaLimits.chars} characters`);
  const schema = copyOf(written) as JsonObject;
  modernize(schema, refer?.keyword as string | undefined);
  let failure: unknown;
  for (const load of dialects) {
    // An instance of its own, so that no other schema's `$id` can clash with it or answer its `$ref`.
    const ajv = new (load().default)(optionsFor(manner, text));
    for (const own of exactKeywords) ajv.removeKeyword(own.keyword as string).addKeyword(own);
    if (refer) ajv.addKeyword(refer);
    try {
      return withTimeLimit(schemaLimits.compileMs, () => ajv.compile(schema));
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

/** Ends a check that reached a definition which is not compiled yet. Compiling is not done on the check's time. */
class Uncompiled {
  readonly compile: () => void;

  constructor(compile: () => void) {
    this.compile = compile;
  }
}

/** The keyword that stands for `$ref` where each definition is compiled by itself, when a value first reaches it. */
function lazyReferences(root: JsonObject, manner: Manner, dialects: Dialect[]): FuncKeywordDefinition {
  const compiled = new Map<string, ValidateFunction>();
  const refer: FuncKeywordDefinition = {
    keyword: "hostproof:ref",
    compile(reference: string) {
      const target = resolve(root, reference);
      if (target === undefined) throw new Error(`can't resolve reference ${reference}`);
      const validate: DataValidateFunction = (data, context) => {
        const inner = compiled.get(reference);
        if (!inner)
          throw new Uncompiled(() => compiled.set(reference, compileWithAjv(target, manner, dialects, refer)));
        const fits = inner(data, context);
        validate.errors = inner.errors ?? undefined;
        return fits;
      };
      return validate;
    },
  };
  return refer;
}

/** What needs to see through a `$ref`, or to resolve one against more than the list of definitions. */
const needsWhole =
  /"(unevaluated\w+|\$id|\$anchor|\$dynamic\w+|\$recursive\w+)":|"\$ref":"(?!#\/(\$defs|definitions)\/[^"%]*")/;

function partsIn(value: Json): number {
  if (typeof value === "string") return 1 + (value.length >> 5);
  let count = 1;
  if (isContainer(value)) for (const item of Object.values(value)) count += partsIn(item);
  return count;
}

function finder(validate: ValidateFunction, canBeSlow: boolean): FindErrors {
  return (value) => {
    // In a list, so that a number at the root has a parent too.
    const parentData = withStandIns([value]) as Json[];
    const context = { instancePath: "", parentData, parentDataProperty: 0, rootData: parentData, dynamicAnchors: {} };
    const find = (): ErrorObject[] =>
      validate(parentData[0], context as DataValidationCxt) ? [] : (validate.errors ?? []);
    if (!canBeSlow) return find();
    const { checkMs, checkMsPerPart, checkMaxMs } = schemaLimits;
    const timeMs = Math.min(checkMaxMs, checkMs + partsIn(value) * checkMsPerPart);
    for (;;) {
      try {
        return withTimeLimit(timeMs, find);
      } catch (error) {
        if (error instanceof LimitError) forgetPatterns();
        if (!(error instanceof Uncompiled)) throw error;
        error.compile();
      }
    }
  };
}

const slowKeywords = /"(pattern|patternProperties|format|\$ref|\$dynamicRef|\$recursiveRef)":/;
const notes = new Set(["type", "title", "description", "default", "$schema", "x-currency"]);

/** A schema that names at most a type, as most inputs and many tools do, needs no compiler. */
function checkOfType({ type, ...rest }: JsonObject): FindErrors | undefined {
  if (!Object.keys(rest).every((keyword) => notes.has(keyword))) return undefined;
  if (type === undefined) return () => [];
  if (!typeNames.has(type)) return undefined;
  const error = {
    keyword: "type",
    instancePath: "",
    schemaPath: "#/type",
    params: { type },
    message: `must be ${type}`,
  };
  return (value) => (hasType(value, type as string) ? [] : [error]);
}

/** Compiles schemas in one manner, each once. It throws what is wrong with a schema. */
export function compilerFor(manner: Manner): (schema: JsonObject) => FindErrors {
  const byText = new Map<string, FindErrors>();
  /** An API's operations may share one mapping of definitions, and then share what is compiled of it. */
  const byDefinitions = new WeakMap<JsonObject, FuncKeywordDefinition | undefined>();

  function inParts(schema: JsonObject): FindErrors | undefined {
    const section = isObject(schema.$defs) ? "$defs" : "definitions";
    const { [section]: definitions, ...own } = schema;
    if (!isObject(definitions) || own.definitions !== undefined) return undefined;
    const dialects = dialectsOf(schema.$schema);
    if (!byDefinitions.has(definitions)) {
      const isLazy =
        Object.keys(definitions).length > schemaLimits.eagerDefinitions && !needsWhole.test(stringifyJson(definitions));
      byDefinitions.set(definitions, isLazy ? lazyReferences({ [section]: definitions }, manner, dialects) : undefined);
    }
    const refer = byDefinitions.get(definitions);
    if (!refer || needsWhole.test(stringifyJson(own))) return undefined;
    return finder(compileWithAjv(own, manner, dialects, refer), true);
  }

  function whole(schema: JsonObject): FindErrors {
    const text = stringifyJson(schema);
    const find =
      byText.get(text) ?? finder(compileWithAjv(schema, manner, dialectsOf(schema.$schema)), slowKeywords.test(text));
    if (byText.size >= schemaLimits.cached) byText.clear();
    byText.set(text, find);
    return find;
  }

  return (schema) => checkOfType(schema) ?? inParts(schema) ?? whole(schema);
}
