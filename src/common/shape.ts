import type { z } from "zod";
import { documentLimits } from "../limits/plan.ts";
import type { Locate } from "./document-parts.ts";
import { isObject } from "./json.ts";
import { isJsonNumber } from "./number.ts";
import { type Problem, ProblemError } from "./problem.ts";
import { didYouMean } from "./suggest.ts";

type Path = (string | number)[];
type Issue = z.core.$ZodIssue;
type Finding = { path: Path; kind: "UNKNOWN_KEY" | "MISSING" | "INVALID"; cause: string; remedy: string };

/** The parts of zod's definitions that lead from a schema to those inside it. */
interface Definition {
  shape?: Record<string, z.ZodType>;
  options?: z.ZodType[];
  innerType?: z.ZodType;
  in?: z.ZodType;
  out?: z.ZodType;
  getter?: () => z.ZodType;
  element?: z.ZodType;
  valueType?: z.ZodType;
}

const definitionOf = (schema: z.ZodType): Definition => schema.def as Definition;

/** A schema, and all that it wraps or offers as alternatives. */
function unwrap(schema: z.ZodType): z.ZodType[] {
  const { options = [], innerType, in: input, out, getter } = definitionOf(schema);
  const inner = [...options, innerType, input, out, getter?.()].filter((part) => part !== undefined);
  return [schema, ...inner.flatMap(unwrap)];
}

function schemasAt(root: z.ZodType, path: Path): z.ZodType[] {
  let schemas = unwrap(root);
  for (const key of path) {
    schemas = schemas.flatMap((schema) => {
      const { shape, element, valueType } = definitionOf(schema);
      const child = shape && Object.hasOwn(shape, key) ? shape[key] : (element ?? valueType);
      return child ? unwrap(child) : [];
    });
  }
  return schemas;
}

const typeNames: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

/** Names the kind and not the value, which may be a secret. */
function kindOf(value: unknown): string {
  if (value === null || value === undefined) return "empty";
  if (isJsonNumber(value)) return "a number";
  return typeNames[Array.isArray(value) ? "array" : typeof value] ?? `a ${typeof value}`;
}

const valueAt = (root: unknown, path: Path): unknown =>
  path.reduce((value, key) => (value as Record<string | number, unknown> | undefined)?.[key], root);

const sentence = (text: string): string => (/[.?!]$/.test(text) ? text : `${text}.`);

const isWrongType = (issues: Issue[]): boolean =>
  issues.some(({ code, path }) => path.length === 0 && (code === "invalid_type" || code === "invalid_value"));

function expectation(issue: Issue): string[] {
  if (issue.code === "invalid_type") return [typeNames[issue.expected] ?? issue.expected];
  if (issue.code === "invalid_value") return issue.values.map((value) => JSON.stringify(value) ?? String(value));
  if (issue.code !== "invalid_union") return [];
  return issue.errors.flatMap((issues) => issues.filter(({ path }) => path.length === 0).flatMap(expectation));
}

function bound(issue: z.core.$ZodIssueTooSmall | z.core.$ZodIssueTooBig): string {
  const small = issue.code === "too_small";
  const limit = small ? issue.minimum : issue.maximum;
  const unit = { string: "characters", array: "items" }[issue.origin as string];
  if (unit && small && limit === 1) return "must not be empty";
  const words = issue.inclusive === false ? ["more than", "less than"] : ["at least", "at most"];
  return `must ${unit ? "have" : "be"} ${words[small ? 0 : 1]} ${limit}${unit ? ` ${unit}` : ""}`;
}

class Explainer {
  readonly #schema: z.ZodType;
  readonly #value: unknown;
  readonly #what: string;

  constructor(schema: z.ZodType, value: unknown, what: string) {
    this.#schema = schema;
    this.#value = value;
    this.#what = /^(the|a|an|this) /i.test(what) ? what : `the ${what}`;
  }

  explain(issue: Issue, base: Path): Finding[] {
    const path = [...base, ...(issue.path as Path)];
    if (issue.code === "unrecognized_keys") {
      return issue.keys.slice(0, documentLimits.problems).map((key) => this.#unknownKey(path, key));
    }
    if (issue.code === "invalid_union") {
      // The alternative of the right type with the least wrong is the one that was meant.
      const [meant] = issue.errors.filter((issues) => !isWrongType(issues)).sort((a, b) => a.length - b.length);
      if (meant) return meant.slice(0, documentLimits.problems).flatMap((inner) => this.explain(inner, path));
    }
    return [this.#invalid(issue, path)];
  }

  #name(path: Path): string {
    return path.length === 0 ? this.#what : `"${path.join(".")}"`;
  }

  #unknownKey(path: Path, key: string): Finding {
    const shapes = schemasAt(this.#schema, path).map((schema) => definitionOf(schema).shape ?? {});
    const known = [...new Set(shapes.flatMap(Object.keys))].filter((name) => name !== "$schema");
    const remedy = didYouMean(key, known).trim() || `Remove it. The keys here are: ${known.join(", ")}.`;
    const cause = `${JSON.stringify(key)} is not a key of ${this.#name(path)}.`;
    return { path: [...path, key], kind: "UNKNOWN_KEY", cause, remedy };
  }

  #invalid(issue: Issue, path: Path): Finding {
    const value = valueAt(this.#value, path);
    const name = this.#name(path).replace(/^[a-z]/, (letter) => letter.toUpperCase());
    const about = schemasAt(this.#schema, path).find((schema) => schema.description)?.description;
    const remedy = (action: string): string => (about && path.length > 0 ? `${action} ${sentence(about)}` : action);
    const invalid = (cause: string, action = "Correct it."): Finding => ({
      path,
      kind: "INVALID",
      cause: sentence(cause),
      remedy: remedy(action),
    });
    if (value === undefined && isObject(valueAt(this.#value, path.slice(0, -1))) && issue.code !== "custom") {
      return { path, kind: "MISSING", cause: `${name} is missing.`, remedy: remedy("Add it.") };
    }
    const expected = [...new Set(expectation(issue))];
    if (issue.code === "invalid_value") {
      const options = issue.values.map(String);
      const near = typeof value === "string" ? didYouMean(value, options).trim() : "";
      const action = options.includes(value as string) ? "Remove the quotes." : near;
      return invalid(`${name} must be ${expected.join(" or ")}`, action || undefined);
    }
    if (expected.length > 0) {
      const quotable = expected.includes("text") && (isJsonNumber(value) || typeof value === "boolean");
      // Quotes would not help `timeout: 30`, which lacks its unit.
      const [asText] = (quotable && schemasAt(this.#schema, path)[0]?.safeParse(String(value)).error?.issues) || [];
      if (asText?.code === "invalid_format") return invalid(`${name} is not valid: ${asText.message}`);
      const isQuoted = typeof value === "string" && /^(-?\d+(\.\d+)?|true|false)$/.test(value);
      const unquote = isQuoted && expected.some((kind) => /number|true/.test(kind)) ? "Remove the quotes." : undefined;
      const action = quotable ? "Write it as text, in quotes." : unquote;
      return invalid(`${name} must be ${expected.join(" or ")}, but it is ${kindOf(value)}`, action);
    }
    if (issue.code === "too_small" || issue.code === "too_big") return invalid(`${name} ${bound(issue)}`);
    const message = issue.code === "invalid_key" ? (issue.issues[0]?.message ?? issue.message) : issue.message;
    return invalid(`${name} is not valid: ${message}`);
  }
}

/**
 * Returns `value` as `schema` reads it, or throws `ProblemError`.
 * `what` names the whole ("plan", "the config"), and its last word starts each code: PLAN_UNKNOWN_KEY.
 */
export function checkShape<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  locate: Locate | undefined,
  what: string,
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const explainer = new Explainer(schema, value, what);
  const prefix = (/[A-Za-z]+(?=\W*$)/.exec(what)?.[0] ?? "file").toUpperCase();
  const findings = result.error.issues
    .slice(0, documentLimits.problems)
    .flatMap((issue) => explainer.explain(issue, []));
  const problems = findings
    // A misspelt key is also a missing one, and one message serves for both.
    .filter((finding) => finding.kind !== "MISSING" || !findings.some((other) => isMisspelling(other, finding.path)))
    .slice(0, documentLimits.problems)
    .map(({ path, kind, cause, remedy }): Problem => ({ code: `${prefix}_${kind}`, cause, remedy, ...locate?.(path) }));
  throw new ProblemError(problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

const isMisspelling = ({ kind, path, remedy }: Finding, missing: Path): boolean =>
  kind === "UNKNOWN_KEY" &&
  path.slice(0, -1).join() === missing.slice(0, -1).join() &&
  remedy === `Did you mean "${missing.at(-1)}"?`;
