import type { Effect } from "../common/capability.ts";
import {
  canonical,
  isContainer,
  isObject,
  type Json,
  type JsonObject,
  parseJson,
  stringifyJson,
} from "../common/json.ts";
import { compareNumbers, ExactNumber, isJsonNumber } from "../common/number.ts";
import { credentialMark } from "../communication/credential-arguments.ts";
import { registryLimits } from "../limits/registry.ts";

/**
 * What a peer published for one capability. It is in the lock only once it passed validation or the user accepted it.
 * The schemas of one API share their `$defs` by identity, and may each reach hundreds. So whatever walks pins must
 * remember its work on each definition.
 */
export type Pin = {
  description: string;
  effect: Effect;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** It says that what it is given goes nowhere else. That counts only if it is both pinned and still said. */
  closed?: true;
};

export const withoutClosed = ({ closed: _, ...pin }: Pin): Pin => pin;

/** One entity's pins, by capability name. */
export type Pins = ReadonlyMap<string, Pin>;

/** The lock lists these beside the pins, where a host that does not know of them passes over them. */
export const closedIn = (pins: Pins): string[] =>
  [...pins].flatMap(([name, { closed }]) => (closed ? name : [])).sort();

export const schemasOf = ({ inputSchema, outputSchema }: Pin): JsonObject[] =>
  outputSchema ? [inputSchema, outputSchema] : [inputSchema];

/** A schema's own part, and its definitions. */
export function partsOf(schema: JsonObject): [own: JsonObject, definitions?: JsonObject] {
  const { $defs, ...own } = schema;
  return isObject($defs) ? [own, $defs] : [schema];
}

/** Does the work once for each list or mapping. */
export function remembering<In extends Json, Out>(work: (value: In) => Out): (value: In) => Out {
  const known = new WeakMap<object, Out>();
  return (value) => {
    if (!isContainer(value)) return work(value);
    if (!known.has(value)) known.set(value, work(value));
    return known.get(value) as Out;
  };
}

type Maybe = Json | undefined;

function equality(sameLeaf: (a: Maybe, b: Maybe) => boolean, ignored?: string): (a: Maybe, b: Maybe) => boolean {
  const last = new WeakMap<object, { other: Json; same: boolean }>();
  /** What lies within `shared` levels is remembered. */
  function same(a: Maybe, b: Maybe, shared: number): boolean {
    if (a === b) return true;
    if (!isContainer(a) || !isContainer(b)) return sameLeaf(a, b);
    const known = shared > 0 ? last.get(a) : undefined;
    if (known?.other === b) return known.same;
    const result = Array.isArray(a)
      ? Array.isArray(b) && a.length === b.length && a.every((item, at) => same(item, b[at], 0))
      : !Array.isArray(b) && sameFields(a, b, shared);
    if (shared > 0) last.set(a, { other: b, same: result });
    return result;
  }
  function sameFields(a: JsonObject, b: JsonObject, shared: number): boolean {
    let unmatched = Object.keys(b).length - (ignored && b[ignored] === true ? 1 : 0);
    for (const key in a) {
      if (key === ignored && a[key] === true) continue;
      if (!Object.hasOwn(b, key) || !same(a[key], b[key], key === "$defs" ? 2 : shared - 1)) return false;
      unmatched -= 1;
    }
    return unmatched === 0;
  }
  return (a, b) => same(a, b, 2);
}

/** A double past 2^53 is read back from the lock as an `ExactNumber`. */
function sameNumber(a: Maybe, b: Maybe): boolean {
  if (a instanceof ExactNumber && b instanceof ExactNumber) return compareNumbers(a, b) === 0;
  return isJsonNumber(b) && a !== undefined && canonical(a) === canonical(b);
}

export const sameValue = equality(sameNumber);

export const samePin = (a: Pin | undefined, b: Pin | undefined): boolean => sameValue(a, b);

/** A lock of version 1 may hold a long number as the nearest double, or as text. */
function spellsNumber(pinned: Maybe, offered: Maybe): boolean {
  if (!(offered instanceof ExactNumber)) return sameNumber(pinned, offered);
  const wasRounded = (pinned === null || isJsonNumber(pinned)) && canonical(pinned) === canonical(Number(offered.text));
  return wasRounded || pinned === offered.text || sameNumber(pinned, offered);
}

/** Whether what was pinned is what is offered. Which arguments are credentials is our own note, and no change. */
export const vouches: (pinned: Maybe, offered: Maybe) => boolean = equality(spellsNumber, credentialMark);

const unseen = /(?!\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Writes characters that a reader would not see as JSON escapes. */
export const reveal = (text: string): string =>
  text.replace(unseen, (found) =>
    found
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );

/** Indented JSON with sorted keys and nothing hidden. */
export const readable = (value: Json): string => `${reveal(stringifyJson(parseJson(canonical(value)), 2))}\n`;

/** Infinite for a value that nests too deep, so that any value is safe to measure. */
function charsOf(value: Maybe, depth = 0): number {
  if (!isContainer(value)) return typeof value === "string" ? value.length : 1;
  if (depth > registryLimits.offerDepth) return Infinity;
  let chars = 1;
  for (const key in value) chars += key.length + charsOf((value as JsonObject)[key], depth + 1);
  return chars;
}

const charsOfDefinition = remembering((definition: Json) => charsOf(definition));
const charsOfEach = remembering((definitions: JsonObject) => {
  const sizes = Object.values(definitions).map(charsOfDefinition);
  return { sum: sizes.reduce((a, b) => a + b, 0), most: sizes.reduce((a, b) => Math.max(a, b), 0) };
});
const sizeOfSchema = remembering((schema: JsonObject) => {
  const [own, definitions] = partsOf(schema);
  return { own: charsOf(own), ...(definitions ? charsOfEach(definitions) : { sum: 0, most: 0 }) };
});

/** Roughly its characters, written out in full. */
export const sizeOf = (pin: Pin): number =>
  schemasOf(pin)
    .map(sizeOfSchema)
    .reduce((chars, { own, sum }) => chars + own + sum, pin.description.length);

/** Whether it is too large or too deep to handle. Each definition is measured by itself, as it may be shared. */
export function isOversized(pin: Pin): boolean {
  const sizes = schemasOf(pin).map(sizeOfSchema);
  const own = sizes.reduce((chars, size) => chars + size.own, pin.description.length);
  return Math.max(own, ...sizes.map(({ most }) => most)) > registryLimits.offerChars;
}
