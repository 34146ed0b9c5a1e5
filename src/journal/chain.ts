import { hash as digest } from "node:crypto";
import type { Problem } from "../common/problem.ts";
import { runtimeLimits } from "../limits/run.ts";
import { encode } from "./encode.ts";
import { type Entry, journalVersion } from "./entry.ts";

/** An entry as stored. `hash` covers `body` and the hash before it; `body` names its large values by their hashes. */
export interface Link {
  body: string;
  hash: string;
  /** From version 2: the entry's facts and notes, which `body` names by their hash. */
  payload?: string;
}

export interface Chain {
  run: string;
  links: Link[];
  blobs: Map<string, string>;
  /** What the store, or an export's header, says the chain ends with. */
  head: string;
  length: number;
  /** For a part of a chain: the number of its first entry, and the hash before that. */
  from?: { seq: number; previous: string };
}

type Stored = Entry & { blobs?: Record<string, string> };

export const sha256 = (text: string): string => digest("sha256", text);

/** Starting from the run's id keeps one run's entries from passing as another's. */
export const firstHash = (run: string): string => sha256(`hostproof ${run}`);

/** Not a literal, which V8 would come to allocate among its old objects, where a dead one keeps its text alive. */
class Sealed implements Link {
  readonly body: string;
  readonly hash: string;

  constructor(body: string, previous: string) {
    // Hashing lays the text out in one piece, and a slice of that spares the store from doing so again.
    const text = previous + body;
    this.hash = sha256(text);
    this.body = text.slice(previous.length);
  }
}

/** Adds the entry's large facts to `into.blobs`, so that a value used many times is stored once. */
export function seal(entry: Entry, previous: string, into: { blobs?: Map<string, string> }): Link {
  let body = encode(entry);
  if (body.length > runtimeLimits.inlineBytes && entry.facts) {
    const stored = { ...entry, facts: {} as Record<string, unknown>, blobs: {} as Record<string, string> };
    for (const [name, value] of Object.entries(entry.facts)) {
      const text = JSON.stringify(value) ?? "";
      if (name === "start" || text.length <= runtimeLimits.inlineBytes) stored.facts[name] = value;
      else {
        const hash = sha256(text);
        stored.blobs[name] = hash;
        into.blobs ??= new Map();
        into.blobs.set(hash, text);
      }
    }
    body = JSON.stringify(stored);
  }
  return new Sealed(body, previous);
}

/** The hashes of the large values that a stored entry names. */
export function blobsOf(body: string): string[] {
  if (!body.includes('"blobs":{')) return [];
  try {
    return Object.values((JSON.parse(body) as Stored).blobs ?? {});
  } catch {
    return []; // `unseal` reports the damage, with its place.
  }
}

/** The entries up to the first fault, and that fault. */
export function unseal(chain: Chain): { entries: Entry[]; problem?: Problem } {
  const entries: Entry[] = [];
  const broken = (cause: string, code = "JOURNAL_ALTERED"): { entries: Entry[]; problem: Problem } => ({
    entries,
    problem: {
      code,
      cause: `The journal of run ${chain.run} ${cause}.`,
      remedy: "Do not rely on this copy. Restore it from a backup, or export it again from the host that ran it.",
    },
  });
  let previous = chain.from?.previous ?? firstHash(chain.run);
  for (const [offset, { body, hash }] of chain.links.entries()) {
    const seq = (chain.from?.seq ?? 0) + offset;
    const stored = parse(body);
    if (stored && stored.seq !== seq)
      return broken(`has entry ${stored.seq} where entry ${seq} belongs: entries were reordered or removed`);
    if (!stored || sha256(previous + body) !== hash)
      return broken(`was edited at entry ${seq}: its hash does not match`);
    if ((stored.facts?.start?.journal ?? 0) > journalVersion) return { entries, problem: tooNew(chain.run) };
    const { blobs, ...entry } = stored;
    for (const [name, blob] of Object.entries(blobs ?? {})) {
      const text = chain.blobs.get(blob);
      if (text === undefined || sha256(text) !== blob)
        return broken(`lacks the ${name} of entry ${seq}, or that was edited`);
      entry.facts = { ...entry.facts, [name]: JSON.parse(text) };
    }
    entries.push(entry);
    previous = hash;
  }
  if (entries.length < chain.length || entries.length === 0) {
    return broken(`was cut short: it has ${entries.length} of ${chain.length} entries`, "JOURNAL_CUT");
  }
  return previous === chain.head ? { entries } : broken("does not end with the hash recorded for it");
}

function parse(body: string): Stored | undefined {
  try {
    const stored = JSON.parse(body) as Stored;
    return typeof stored.event.type === "string" && Array.isArray(stored.moves) ? stored : undefined;
  } catch {
    return undefined;
  }
}

export const tooNew = (run: string): Problem => ({
  code: "JOURNAL_TOO_NEW",
  cause: `Run ${run} was journalled by a later release of hostproof.`,
  remedy: "Upgrade hostproof to open it. Nothing was changed.",
});
