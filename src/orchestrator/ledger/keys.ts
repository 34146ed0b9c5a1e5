// What a call and a request are known by in the ledger. Whatever holds a secret is hashed with the credentials' key, so
// that no guess can be tested against the store.

import type { Capability } from "../../common/capability.ts";
import { canonical, type Json, type JsonObject } from "../../common/json.ts";
import type { Secrets } from "../../common/secrets.ts";
import { sha256 } from "../../journal/chain.ts";
import type { CallKeys } from "../../journal/entry.ts";
import type { RunRecord, TaskRecord } from "../../journal/record.ts";
import { ledgerLimits } from "../../limits/ledger.ts";
import type { GateAnswer } from "../../plan/evaluator-types.ts";
import { shorten } from "../../plan/wording.ts";
import { hashOf } from "../../policy/match.ts";
import { keyText } from "../../policy/once.ts";
import type { Kinship } from "../../store/ledger.ts";
import type { Sealer } from "../services.ts";

export interface Hasher {
  secrets: Secrets;
  sealer: Sealer;
}

const keyedMark = "keyed:";

export const isKeyedHash = (hash: string): boolean => hash.startsWith(keyedMark);

/** The journal holds each call's hash. A plain one would give away a password that can be guessed. */
export const keyedHash = (sealer: Sealer, hash: string): string => keyedMark + sealer.keyedHash(hash);

export function safeHash({ secrets, sealer }: Hasher, value: Json): string {
  return secrets.redact(value) === value ? hashOf(value) : keyedHash(sealer, hashOf(value));
}

/** The first letter says what it is: `c` a call, `o` a `once` key, `i` an idempotency key, `r` a request. */
const keyOf = (kind: string, text: string): string => kind + sha256(text).slice(0, 32);

export const callKey = (capability: string, argsHash: string): string => keyOf("c", `${capability} ${argsHash}`);

const onceKeyOf = (name: string, textHash: string): string => keyOf("o", canonical([name, textHash]));

/** For a value that holds no secret. */
export const onceKey = (name: string, text: string): string => onceKeyOf(name, hashOf(text));

export const without = (args: JsonObject, name: string | undefined): JsonObject =>
  Object.fromEntries(Object.entries(args).filter(([other]) => other !== name));

export function keysOfArguments(hasher: Hasher, capabilities: readonly string[], args: JsonObject): CallKeys {
  const hash = safeHash(hasher, args);
  return { calls: [...new Set(capabilities)].map((capability) => callKey(capability, hash)) };
}

/** Nothing for a call that is filed under the hash of its arguments alone, as nearly all are, or not at all. */
export function keysOfCall(
  hasher: Hasher,
  { step }: TaskRecord,
  { id, effect, idempotencyArg, repeatable }: Pick<Capability, "id" | "effect" | "idempotencyArg" | "repeatable">,
  { args = {}, once = [], hasOwnKey }: GateAnswer,
): CallKeys | undefined {
  const isPlain = !step.undo && (effect === "write" ? idempotencyArg === undefined && step.call === id : repeatable);
  if (effect === "read" || (isPlain && once.length === 0 && !hasOwnKey)) return undefined;
  const keys = keysOfArguments(hasher, [id, step.call], without(args, idempotencyArg));
  if (repeatable) keys.repeatable = true;
  if (step.undo) keys.undoable = true;
  if (hasOwnKey) keys.given = keyOf("i", `${id} ${safeHash(hasher, keyText(args[idempotencyArg as string] as Json))}`);
  if (once.length === 0) return keys;
  keys.once = once.map(({ name, text }) => onceKeyOf(name, safeHash(hasher, text)));
  keys.rules = once.map(({ name, text, forMs }) => ({
    label: `${name} ${shorten(hasher.secrets.redactText(text), ledgerLimits.excerptChars)}`,
    forMs,
  }));
  return keys;
}

/** Shaped as a UUID, which is what most tools expect of an idempotency key. */
export function uuidOf(text: string): string {
  const hex = sha256(text);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** The same for every attempt at one target. */
export const actionIdOf = (run: string, task: number, target: number): string => uuidOf(`${run} ${task} ${target}`);

/** The same from any run or machine. A peer refuses a key that comes again with other arguments, so they are part of it. */
export const peerKeyOf = ({ calls, once = [] }: CallKeys, number: number): string =>
  uuidOf(`${once.toSorted().join(" ")} ${number} ${calls[0]}`);

/**
 * The same request is the same playbook or plan with the same inputs, or the same words. A plan is known by its name if
 * it has one, so that mending a step or adding an input does not make it another, and also by what it says, so that
 * renaming it does not. A dry run is no run of its request.
 */
export function kinshipOf(hasher: Hasher, { start, plans: [first] }: RunRecord): Kinship {
  const { user, session, asked, settings } = start;
  if (settings.dryRun) return { user };
  const hash = (value: Json): string => keyOf("r", safeHash(hasher, value));
  const said = asked.request?.trim().replace(/\s+/g, " ");
  const words = said === undefined ? undefined : hash(["words", said, asked.inputs]);
  if (!first) return { user, session, words };
  const { plan, inputs, author, plannedBy } = first.proposal;
  if (author === "model" && plannedBy === "model") return { user, session, words, request: words };
  const values = Object.entries(inputs).flatMap(([name, { value }]) => {
    const usual = plan.inputs?.[name]?.default;
    return usual !== undefined && canonical(usual) === canonical(value) ? [] : [[name, value]];
  });
  const given = Object.fromEntries(values);
  const { name, ...content } = plan;
  const request = hash(["plan", name ?? (content as unknown as Json), given]);
  if (words !== undefined || start.gateway) return { user, session, words, request };
  return {
    user,
    session,
    request,
    words: name === undefined ? request : hash(["plan", content as unknown as Json, given]),
  };
}

export const areRelated = (a: Kinship, b: Kinship | undefined): boolean =>
  (a.request !== undefined && a.request === b?.request) ||
  (a.words !== undefined && a.words === b?.words) ||
  (a.session !== undefined && a.session === b?.session && a.user === b.user);
