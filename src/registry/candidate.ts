import { canonical, isObject, type Json, type JsonObject } from "../common/json.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Offer } from "../communication/types.ts";
import { registryLimits } from "../limits/registry.ts";
import { compileSchema } from "../plan/schema.ts";
import { isOversized, type Pin, reveal, samePin } from "./pin.ts";
import { screenText } from "./screen.ts";

/** Why an offer fails validation. The user can accept a `suspect` one, never a `broken` one. */
export interface Flaw {
  kind: "broken" | "suspect";
  why: string;
}

/** An offer in the form in which it would be pinned. */
export interface Candidate {
  name: string;
  pin: Pin;
  /** It published no input schema. */
  defaulted: boolean;
  /** Compiles and screens on the first call only. */
  flaw(): Flaw | undefined;
  /** Set if it is unfit whatever the lock says. */
  malformed?: Flaw;
}

const anyObject: JsonObject = { type: "object" };

export function schemaFault(schema: JsonObject): string | undefined {
  if (canonical(schema) === canonical(anyObject)) return undefined;
  const compiled = compileSchema(schema);
  return compiled.ok ? undefined : compiled.problem.cause.replace(/\.$/, "");
}

/** Any key or string of a schema may reach a model, not only its descriptions. */
function* textsOf(value: Json | undefined): Generator<string> {
  if (typeof value === "string") yield value;
  else if (Array.isArray(value)) for (const item of value) yield* textsOf(item);
  else if (isObject(value)) for (const entry of Object.entries(value)) yield* textsOf(entry);
}

function inspect(name: string, pin: Pin): Flaw | undefined {
  const schemas = [
    ["input schema", pin.inputSchema],
    ["output schema", pin.outputSchema],
  ] as const;
  for (const [part, schema] of schemas) {
    const fault = schema && schemaFault(schema);
    if (fault) return { kind: "broken", why: `its ${part} does not compile (${reveal(fault)})` };
  }
  for (const [part, value] of [
    ["name", name.replace(/[_-]/g, " ")],
    ["description", pin.description],
    ...schemas,
  ] as const) {
    for (const text of new Set(textsOf(value))) {
      const finding = screenText(text);
      if (finding) return { kind: "suspect", why: `its ${part} ${finding}` };
    }
  }
  return undefined;
}

function malformed(name: string, why: string): Candidate {
  const flaw: Flaw = { kind: "broken", why };
  const pin: Pin = { description: "", effect: "write", inputSchema: anyObject };
  return { name, pin, defaulted: false, flaw: () => flaw, malformed: flaw };
}

function candidateOf(offer: Offer, secrets: Secrets): Candidate {
  const name = reveal(secrets.redactText(String(offer.name)))
    .replaceAll("\n", "\\n")
    .slice(0, registryLimits.nameChars);
  if (name !== offer.name || name.trim() === "") {
    return malformed(name, `its name is empty, unprintable, a secret, or over ${registryLimits.nameChars} characters`);
  }
  const { description, effect, inputSchema: input, outputSchema: output } = offer;
  const defaulted = input === undefined || input === null || (isObject(input) && Object.keys(input).length === 0);
  const inputSchema = defaulted ? anyObject : input;
  if (!isObject(inputSchema)) return malformed(name, "its input schema is not an object");
  if (output !== undefined && output !== null && !isObject(output))
    return malformed(name, "its output schema is not an object");
  const published: Pin = { description, effect, inputSchema, ...(output ? { outputSchema: output } : {}) };
  if (isOversized(published)) {
    return malformed(
      name,
      `it is over ${registryLimits.offerChars} characters or ${registryLimits.offerDepth} levels deep`,
    );
  }
  const pin: Pin = { description: secrets.redactText(description), effect, inputSchema: secrets.redact(inputSchema) };
  if (output) pin.outputSchema = secrets.redact(output);
  let inspected: { flaw: Flaw | undefined } | undefined;
  const flaw = (): Flaw | undefined => {
    inspected ??= { flaw: inspect(name, pin) };
    return inspected.flaw;
  };
  return { name, pin, defaulted, flaw };
}

/** Those that have not changed are taken over from `earlier`, with the work done on them. */
export function candidatesOf(
  offers: readonly Offer[],
  secrets: Secrets,
  earlier: ReadonlyMap<string, Candidate>,
): Map<string, Candidate> {
  const candidates = new Map<string, Candidate>();
  for (const offer of offers) {
    const candidate = candidateOf(offer, secrets);
    const { name } = candidate;
    const twin = candidates.get(name);
    // Of two that differ, either might be the one that a call reaches.
    const clash = twin && (twin.malformed || candidate.malformed || !samePin(twin.pin, candidate.pin));
    candidates.set(name, clash ? malformed(name, "its entity offers that name more than once") : candidate);
  }
  for (const [name, candidate] of candidates) {
    const known = earlier.get(name);
    if (known && known.malformed?.why === candidate.malformed?.why && samePin(known.pin, candidate.pin)) {
      candidates.set(name, known);
    }
  }
  return candidates;
}
