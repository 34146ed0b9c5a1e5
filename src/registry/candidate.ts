import { isContainer, isObject, type Json, type JsonObject } from "../common/json.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Offer } from "../communication/types.ts";
import { registryLimits } from "../limits/registry.ts";
import { compileSchema } from "../plan/schema.ts";
import { isOversized, type Pin, partsOf, remembering, reveal, samePin, sameValue, schemasOf } from "./pin.ts";
import { screenText } from "./screen.ts";

/** Why an offer fails validation. The user can accept a `suspect` one, never a `broken` one. */
export interface Flaw {
  kind: "broken" | "suspect";
  why: string;
}

/** An offer, made ready to be compared with its pin. */
export interface Candidate {
  name: string;
  /** With its true text, which may spell a secret. Conceal it on its way to the lock or a diff. */
  pin: Pin;
  /** It published no input schema. */
  defaulted: boolean;
  shown?: JsonObject;
  primitive?: true;
  /** The work is done on the first call only. */
  flaw(): Flaw | undefined;
  /** Set if it is unfit whatever the lock says. */
  malformed?: Flaw;
}

const anyObject: JsonObject = { type: "object" };

export function schemaFault(schema: JsonObject): string | undefined {
  if (sameValue(schema, anyObject)) return undefined;
  const compiled = compileSchema(schema);
  return compiled.ok ? undefined : compiled.problem.cause.replace(/\.$/, "");
}

/** Any key or string of a schema may reach a model, not only its descriptions. */
export function findingIn(value: Json | undefined, screen: (text: string) => string | undefined): string | undefined {
  if (!isContainer(value)) return typeof value === "string" ? screen(value) : undefined;
  for (const [key, item] of Object.entries(value)) {
    const finding = screen(key) ?? findingIn(item, screen);
    if (finding) return finding;
  }
  return undefined;
}

/** Finds flaws in the offers of one description. They repeat their texts and definitions, which are screened once. */
function inspector(compiles: boolean): (name: string, pin: Pin) => Flaw | undefined {
  const screened = new Map<string, string | undefined>();
  const screen = (text: string): string | undefined => {
    if (!screened.has(text)) screened.set(text, screenText(text));
    return screened.get(text);
  };
  const inDefinition = remembering((definition: Json) => findingIn(definition, screen));
  const inDefinitions = remembering((definitions: JsonObject) =>
    Object.entries(definitions)
      .map(([name, definition]) => screen(name) ?? inDefinition(definition))
      .find(Boolean),
  );
  return (name, pin) => {
    const schemas = schemasOf(pin).map((schema, at) => [at === 0 ? "input schema" : "output schema", schema] as const);
    for (const [part, schema] of compiles ? schemas : []) {
      const fault = schemaFault(schema);
      if (fault) return { kind: "broken", why: `its ${part} does not compile (${reveal(fault)})` };
    }
    const findings = [
      ["name", screen(name.replace(/[_-]/g, " "))],
      ["description", screen(pin.description)],
      ...schemas.map(([part, schema]) => {
        const [own, definitions] = partsOf(schema);
        return [part, findingIn(own, screen) ?? (definitions && inDefinitions(definitions))];
      }),
    ];
    const found = findings.find(([, finding]) => finding);
    return found && { kind: "suspect", why: `its ${found.join(" ")}` };
  };
}

function malformed(name: string, why: string): Candidate {
  const flaw: Flaw = { kind: "broken", why };
  const pin: Pin = { description: "", effect: "write", inputSchema: anyObject };
  return { name, pin, defaulted: false, flaw: () => flaw, malformed: flaw };
}

/** A weak password, such as "postgres", is also an honest part of names. */
function leaksSecret(name: string, secrets: Secrets): boolean {
  const rest = secrets.redactText(name).replaceAll("[secret]", "");
  return name.length - rest.length >= registryLimits.secretInNameChars && /\d/.test(name);
}

function candidateOf(offer: Offer, secrets: Secrets, inspect: ReturnType<typeof inspector>): Candidate {
  const given = String(offer.name);
  const name = reveal(leaksSecret(given, secrets) ? secrets.redactText(given) : given)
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
  const pin: Pin = { description, effect, inputSchema, ...(output ? { outputSchema: output } : {}) };
  if (offer.closed) pin.closed = true;
  if (isOversized(pin)) {
    return malformed(
      name,
      `it is over ${registryLimits.offerChars} characters or ${registryLimits.offerDepth} levels deep`,
    );
  }
  let inspected: { flaw: Flaw | undefined } | undefined;
  const flaw = (): Flaw | undefined => {
    inspected ??= { flaw: inspect(name, pin) };
    return inspected.flaw;
  };
  const shown = offer.shown && !findingIn(offer.shown, screenText) ? secrets.redact(offer.shown) : undefined;
  return { name, pin, defaulted, shown, primitive: offer.primitive, flaw };
}

/**
 * Those that have not changed are taken over from `earlier`, with the work done on them. Without `compiles`, schemas
 * are left to be compiled at their first use.
 */
export function candidatesOf(
  offers: readonly Offer[],
  secrets: Secrets,
  earlier: ReadonlyMap<string, Candidate>,
  compiles = true,
): Map<string, Candidate> {
  const candidates = new Map<string, Candidate>();
  const inspect = inspector(compiles);
  for (const offer of offers) {
    const candidate = candidateOf(offer, secrets, inspect);
    const { name } = candidate;
    const twin = candidates.get(name);
    // Of two that differ, either might be the one that a call reaches.
    const clash = twin && (twin.malformed || candidate.malformed || !samePin(twin.pin, candidate.pin));
    candidates.set(name, clash ? malformed(name, "its entity offers that name more than once") : candidate);
  }
  for (const [name, candidate] of candidates) {
    const known = earlier.get(name);
    const isAlike = known?.malformed?.why === candidate.malformed?.why && known?.primitive === candidate.primitive;
    if (known && isAlike && samePin(known.pin, candidate.pin) && sameValue(known.shown, candidate.shown))
      candidates.set(name, known);
  }
  return candidates;
}
