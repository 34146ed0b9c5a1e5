// Reads an entry of version 1, which has its facts and notes in its body, and moves each large fact whole into a blob.
import { type Json, parseJson } from "../common/json.ts";
import { defaultRunLimits, runtimeLimits } from "../limits/run.ts";
import type { Sourced } from "../plan/types.ts";
import type { Entry, Facts, Notes, OpenWait } from "./entry.ts";

interface Version1 extends Pick<Entry, "seq" | "at" | "event" | "moves"> {
  facts?: Omit<Facts, "items"> & { items?: Sourced[] };
  notes?: Omit<Notes, "output" | "waits"> & { output?: Json; waits?: (OpenWait & { approval?: string })[] };
  /** By the name of a fact. */
  blobs?: Record<string, string>;
}

/** These have the form that a large value has today, so they too can be left in the store until they are needed. */
const isLeftInStore = (name: string): boolean => name === "result" || name === "gate";

export function blobsOfVersion1(body: object): { blobs: string[]; needed: string[] } {
  const named = Object.entries((body as Version1).blobs ?? {});
  return {
    blobs: named.map(([, hash]) => hash),
    needed: named.flatMap(([name, hash]) => (isLeftInStore(name) ? [] : [hash])),
  };
}

export function fromVersion1(body: object, texts: ReadonlyMap<string, string>): Entry {
  const { blobs = {}, facts: inline, notes: old, ...entry } = body as Version1;
  const named = Object.entries(blobs).map(([name, hash]) => {
    // Its size was not recorded, but for being over this.
    const large = { hash, bytes: runtimeLimits.inlineBytes };
    if (!isLeftInStore(name)) return [name, parseJson(texts.get(hash) as string)];
    return [name, name === "result" ? { origins: [], large } : { large }];
  });
  const { items, start, ...rest }: NonNullable<Version1["facts"]> = { ...inline, ...Object.fromEntries(named) };
  const facts: Facts = rest;
  if (items) facts.items = { list: items };
  if (start) facts.start = { ...start, limits: { ...defaultRunLimits, ...start.limits } };

  const { output, waits, ...others } = old ?? {};
  const notes: Notes = others;
  if (output !== undefined) notes.output = { value: output };
  if (waits)
    notes.waits = waits.map(({ approval, ...wait }) => (approval === "model" ? { ...wait, coverable: true } : wait));
  return { ...entry, facts: inline || named.length > 0 ? facts : undefined, notes: old && notes };
}
