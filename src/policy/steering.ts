// What outside text had a say in: whether a call is steered, whether a read is outward, and what its result carries on.
import { type Capability, entityOf } from "../common/capability.ts";
import { isContainer, isObject, type Json } from "../common/json.ts";
import type { Steering } from "../plan/evaluator-types.ts";
import { isHostCall } from "../plan/host-steps.ts";
import {
  isAuthor,
  isMark,
  isUsers,
  isWorded,
  outsideText,
  sourceOf,
  steeredBy,
  steerersOf,
  unionOf,
  wordedFrom,
} from "../plan/origins.ts";
import type { Traced } from "../plan/render.ts";
import type { Origin } from "../plan/types.ts";
import { isHarmlessProse, linksIn, namesLink, userWrote } from "./addresses.ts";

export interface TracedCall {
  capability: Capability;
  args: Traced;
  /** The request and the user's answers. */
  words: string;
  /** What the plan's author had read. A key has no origins of its own, so it counts as having these. */
  seen?: readonly Origin[];
}

/** The smallest parts of the arguments whose origins are known apart. */
function* partsOf(traced: Traced, path: string[] = []): Generator<Traced & { path: string[] }> {
  if (!traced.parts || (traced.parts.size === 0 && path.length > 0)) yield { ...traced, path };
  else for (const [key, part] of traced.parts) yield* partsOf(part, [...path, key]);
}

export interface Leaf {
  path: string[];
  /** The nearest key above it that is not a position in a list. */
  name: string;
  value: Json;
}

export function* leavesOf(value: Json, path: string[] = []): Generator<Leaf> {
  if (isContainer(value)) for (const [key, item] of Object.entries(value)) yield* leavesOf(item, [...path, key]);
  else yield { path, name: path.findLast((key) => !/^\d+$/.test(key)) ?? "", value };
}

/** Prose is harmless where people read it. An agent acts on it, and an outward read carries it off. */
function mayTakeProse(call: TracedCall): boolean {
  const { protocol, effect } = call.capability;
  return protocol !== "a2a" && (effect !== "read" || outwardBy(call) === undefined);
}

function steeredValues(call: TracedCall): Steering["values"] {
  const { args, words } = call;
  const isProseHarmless = mayTakeProse(call);
  const values: Steering["values"] = [];
  for (const { path, value, origins } of partsOf(args)) {
    const marks = origins.filter(isMark);
    if (marks.length === 0) continue;
    const isProse = isProseHarmless && marks.every(isWorded) && isHarmlessProse(path, value, words);
    if (!isProse) values.push({ path, from: steerersOf(marks) });
  }
  return values;
}

/** The marks that a call passes from its arguments to its result. */
function marksPassed(call: TracedCall, values: Steering["values"], isTrusted: (id: Origin) => boolean): Origin[] {
  const { capability, args } = call;
  if (capability.id === "host/value") return args.origins.filter(isMark);
  if (capability.id === "host/extract") return outsideText(args.origins, isTrusted).map(steeredBy);
  if (capability.id === "host/generate") return outsideText(args.origins, isTrusted).map(wordedFrom);
  // The answer is the user's, but its choices may not be.
  if (capability.id === "host/ask") return steerersOf(args.parts?.get("schema")?.origins ?? []).map(steeredBy);
  // Whoever chose what to look up chose what comes back, even from a trusted source.
  if (capability.effect === "read") return steerersOf(args.origins).map(steeredBy);
  return unionOf(values.map(({ from }) => from)).map(steeredBy);
}

/** For a step that makes no call of its own: it was skipped or stopped, or it is an `each`. */
export function steeringOfFlow(deciders: readonly Origin[]): Steering | undefined {
  const decidedBy = steerersOf(deciders);
  return decidedBy.length > 0 ? { decidedBy, values: [], carries: decidedBy.map(steeredBy) } : undefined;
}

/** Nothing if outside text had no say. `deciders` are the origins of all that decided whether the call is made. */
export function steeringOf(
  call: TracedCall,
  deciders: readonly Origin[],
  isTrusted: (id: Origin) => boolean,
): Steering | undefined {
  const values = call.args.origins.some(isMark) ? steeredValues(call) : [];
  // To leave out every argument is a choice too, which no value shows.
  const unshown = values.length === 0 ? call.args.origins.filter((origin) => !isWorded(origin)) : [];
  const decidedBy = steerersOf([...deciders, ...unshown]);
  const carries = unionOf([marksPassed(call, values, isTrusted), decidedBy.map(steeredBy)]);
  return carries.length > 0 || values.length > 0 ? { decidedBy, values, carries } : undefined;
}

/** The outside text that steers a call. */
export const steerersOfCall = (steering: Steering | undefined): Origin[] =>
  steering ? unionOf([steering.decidedBy, ...steering.values.map(({ from }) => from)]) : [];

function takesLink({ inputSchema: { properties } }: Capability, { path: [argument = ""], name }: Leaf): boolean {
  const declared = isObject(properties) ? properties[argument] : undefined;
  return namesLink(name) || (isObject(declared) && /^(uri|url|iri|hostname)$/.test(String(declared.format)));
}

/** The keys that the plan wrote, but for those that only name an argument. */
function* keysOf({ value, parts }: Traced, isName: (key: string) => boolean): Generator<string> {
  for (const [key, part] of parts ?? []) {
    if (!Array.isArray(value) && !isName(key)) yield key;
    yield* keysOf(part, () => false);
  }
}

/** The parts of the arguments and, once their author has read results, the keys that could say what it read. */
function* givenTo({ capability, args, seen = [] }: TracedCall): Generator<Traced & { path: string[] }> {
  yield* partsOf(args);
  if (seen.length === 0) return;
  const { properties } = capability.inputSchema;
  const isName = (key: string): boolean =>
    isObject(properties) ? Object.hasOwn(properties, key) : /^[A-Za-z_]{1,24}$/.test(key);
  for (const key of keysOf(args, isName)) yield { path: [], value: key, origins: ["model", ...seen] };
}

/** What a read is given that makes it outward, in words. Nothing if it is not outward. */
export function outwardBy(call: TracedCall): string | undefined {
  const { capability, words } = call;
  if (capability.outward === false || isHostCall(capability.id)) return undefined;
  for (const { path, value, origins } of givenTo(call)) {
    if (origins.every(isUsers)) continue;
    const leaves = [...leavesOf(value, path)];
    const hasLink = leaves.some((leaf) => {
      if (typeof leaf.value !== "string" || leaf.value === "") return false;
      const links = takesLink(capability, leaf) ? [leaf.value] : linksIn(leaf.value);
      return links.some((link) => !userWrote(link, words));
    });
    if (hasLink) return "a URL that you did not write";
    // The user's own words and a switch give nothing away, whoever passed them on.
    if (value === null || value === "" || typeof value === "boolean" || userWrote(value, words)) continue;
    const sources = origins.filter((origin) => !isAuthor(origin)).map(sourceOf);
    const foreign = sources.find((source) => entityOf(source) !== capability.entity);
    if (foreign) return `data from ${foreign}`;
    if (capability.outward) return "a value that you did not write";
  }
  return undefined;
}

/** `given` has the origins of each argument, which only the host's own steps pass on. */
export function originsOfResult(call: string, given: Record<string, Origin[]>, steering?: Steering): Origin[] {
  const marks = steering?.carries ?? [];
  if (!isHostCall(call)) return [call, ...marks];
  if (call === "host/ask") return ["user", ...marks];
  const { text = [], instructions = [] } = given;
  // A word of the request in a schema or in the instructions does not make the value the user's.
  const read =
    call === "host/extract"
      ? [...text, ...instructions.filter((origin) => !isAuthor(origin))]
      : Object.values(given).flat();
  const isModels = call === "host/extract" || call === "host/generate";
  return unionOf([read.filter((origin) => !isMark(origin)), isModels ? ["model"] : [], marks]);
}
