// Entries as they are stored: a chain of hashes over the decisions, which name their data by its hash.
import { hash as digest } from "node:crypto";
import { parseJson, stringifyJson, textOf } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import type { HostEvent, Target, TaskSpec } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";
import { type Entry, type Facts, journalVersion, type Large, type Start } from "./entry.ts";
import { blobsOfVersion1, fromVersion1 } from "./version-1.ts";

/** An entry as stored. `hash` covers `body` and the hash before it. */
export interface Link {
  body: string;
  hash: string;
  /** From version 2: the entry's facts and notes, which `body` names by their hash. */
  payload?: string;
}

export interface Chain {
  run: string;
  links: Link[];
  /** At least the large values that `attachedTo` calls `needed`. An audit wants them all, and the files. */
  blobs: Map<string, string>;
  files?: Map<string, Uint8Array>;
  /** What the store, or an export's header, says the chain ends with. */
  head: string;
  length: number;
  /** For a part of a chain: the number of its first entry, and the hash before that. */
  from?: { seq: number; previous: string };
}

/** The specs of a plan, less what repeats: `targets` is a position in a table, and defaults are left out. */
type PackedPlan = { type: "planChecked"; targets: Target[][]; tasks: PackedSpec[]; invalid: string[]; looks?: true };
type PackedSpec = Omit<Partial<TaskSpec>, "targets"> & { targets?: number };

/** What the properties are judged on. It holds no argument, result or request. */
interface Body extends Pick<Entry, "v" | "seq" | "at" | "moves" | "saved"> {
  event: HostEvent | PackedPlan;
  start?: Omit<Start, "asked">;
  payload?: string;
  blobs?: string[];
  files?: string[];
}

interface Payload extends Pick<Entry, "notes" | "sealed"> {
  facts?: Omit<Facts, "start"> & { asked?: Start["asked"] };
}

export const sha256 = (data: string | Uint8Array): string => digest("sha256", data);

/** Starting from the run's id keeps one run's entries from passing as another's. */
export const firstHash = (run: string): string => sha256(`hostproof ${run}`);

function packPlan({ tasks, invalid, looks }: Extract<HostEvent, { type: "planChecked" }>): PackedPlan {
  const table = new Map<Target[], number>();
  const pack = (spec: TaskSpec): PackedSpec => {
    if (!table.has(spec.targets)) table.set(spec.targets, table.size);
    return {
      ...spec,
      targets: table.get(spec.targets) || undefined,
      needs: spec.needs.length > 0 ? spec.needs : undefined,
      after: spec.after.length > 0 ? spec.after : undefined,
      retries: spec.retries || undefined,
    };
  };
  return { type: "planChecked", tasks: tasks.map(pack), targets: [...table.keys()], invalid, ...(looks && { looks }) };
}

function unpackEvent(event: Body["event"]): HostEvent {
  if (!("targets" in event)) return event;
  const unpack = (spec: PackedSpec): TaskSpec =>
    ({ needs: [], after: [], retries: 0, ...spec, targets: event.targets[spec.targets ?? 0] }) as TaskSpec;
  return {
    type: "planChecked",
    tasks: event.tasks.map(unpack),
    invalid: event.invalid,
    ...(event.looks && { looks: true }),
  };
}

/** Stores a text once, by its hash. */
export function keep(text: string, blobs: Map<string, string>): Large {
  const hash = sha256(text);
  blobs.set(hash, text);
  return { hash, bytes: Buffer.byteLength(text) };
}

/** Moves each large value of an entry into `blobs`, and leaves its name in its place. */
function withoutLargeValues({ facts, notes }: Entry, blobs: Map<string, string>): Pick<Entry, "facts" | "notes"> {
  const shrink = <T extends object>(whole: T, part: object, rest: object): T => {
    const text = stringifyJson(part);
    return text.length <= runtimeLimits.inlineBytes ? whole : ({ ...rest, large: keep(text, blobs) } as T);
  };
  const small = { ...facts };
  if (small.gate) {
    const { args, ...rest } = small.gate;
    small.gate = shrink(small.gate, { args }, rest);
  }
  if (small.result) {
    const { output = null, text, ...rest } = small.result;
    small.result = shrink(small.result, { output, text: text === textOf(output) ? undefined : text }, rest);
  }
  if (small.items) small.items = shrink(small.items, small.items, {});
  return { facts: small, notes: notes?.output ? { ...notes, output: shrink(notes.output, notes.output, {}) } : notes };
}

function largeValuesOf({ facts, notes }: Entry): Large[] {
  const named = [facts?.gate?.large, facts?.result?.large, facts?.items?.large, notes?.output?.large];
  return named.filter((large) => large !== undefined);
}

const hashesOf = (...lists: ({ hash: string }[] | undefined)[]): string[] | undefined =>
  lists.some((list) => list?.length) ? lists.flatMap((list) => list ?? []).map(({ hash }) => hash) : undefined;

function payloadOf({ facts, notes, sealed }: Pick<Entry, "facts" | "notes" | "sealed">): string | undefined {
  if (!facts && !notes) return undefined;
  const own = facts?.start ? { ...facts, start: undefined, asked: facts.start.asked } : facts;
  return stringifyJson({ facts: own, notes, sealed });
}

function bytesOf({ facts }: Entry, large: Large[], payload = ""): number {
  let sum = payload.length;
  for (const { bytes } of large) sum += bytes;
  for (const { size } of facts?.result?.files ?? []) sum += size;
  return sum;
}

/** Adds the entry's large values to `blobs`. `stored` is the entry as it will be read back, without them. */
export function linkOf(entry: Entry, previous: string, blobs: Map<string, string>): { link: Link; stored: Entry } {
  let stored = entry;
  let payload = payloadOf(entry);
  if (payload !== undefined && payload.length > runtimeLimits.inlineBytes) {
    stored = { ...entry, ...withoutLargeValues(entry, blobs) };
    if (largeValuesOf(stored).length > 0) payload = payloadOf(stored);
  }
  const { seq, at, event, moves, saved, facts, sealed } = stored;
  const large = largeValuesOf(stored);
  const body = stringifyJson({
    v: journalVersion,
    seq,
    at,
    event: event.type === "planChecked" ? packPlan(event) : event,
    moves,
    saved,
    start: facts?.start && ({ ...facts.start, asked: undefined } as Body["start"]),
    payload: payload === undefined ? undefined : sha256(payload),
    blobs: hashesOf(large, sealed && Object.values(sealed)),
    files: hashesOf(facts?.files, facts?.result?.files),
  } satisfies Body);
  stored.bytes = bytesOf(stored, large, payload);
  return { link: { body, hash: sha256(previous + body), payload }, stored };
}

function parseBody(text: string): Body | undefined {
  try {
    const body = parseJson(text) as unknown as Body;
    return typeof body.event.type === "string" && Array.isArray(body.moves) ? body : undefined;
  } catch {
    return undefined;
  }
}

/** Its data was erased. It then names no value or file, and its body's hash of the data is all that is left of that. */
export const isErased = ({ payload }: Link): boolean => payload?.startsWith('{"erased":true,') === true;

/** The hashes of what a stored entry names. Without those that are `needed`, it cannot be read at all. */
export function attachedTo(link: Link): { blobs: string[]; needed: string[]; files: string[] } {
  const text = isErased(link) ? "" : link.body;
  // A body that cannot be parsed names nothing: `readChain` reports the damage, with its place.
  const body = /"(?:blobs|files)":/.test(text) ? parseBody(text) : undefined;
  if (body && body.v === undefined) return { ...blobsOfVersion1(body), files: [] };
  return { blobs: body?.blobs ?? [], needed: [], files: body?.files ?? [] };
}

export const altered = (run: string, cause: string, code = "JOURNAL_ALTERED"): Problem => ({
  code,
  cause: `The journal of run ${run} ${cause}.`,
  remedy: "Do not rely on this copy. Restore it from a backup, or export it again from the host that ran it.",
});

export const tooNew = (run: string): Problem => ({
  code: "JOURNAL_TOO_NEW",
  cause: `Run ${run} was journalled by a later release of hostproof.`,
  remedy: "Upgrade hostproof to open it. Nothing was changed.",
});

function readBody(link: Link, seq: number, previous: string, run: string): Body | Problem {
  const body = parseBody(link.body);
  if (body && body.seq !== seq)
    return altered(run, `has entry ${body.seq} where entry ${seq} belongs: entries were reordered or removed`);
  if (!body || sha256(previous + link.body) !== link.hash)
    return altered(run, `was edited at entry ${seq}: its hash does not match`);
  if ((body.v ?? 1) > journalVersion) return tooNew(run);
  if (isErased(link) && body.payload !== undefined) return body;
  if (body.payload !== (link.payload === undefined ? undefined : sha256(link.payload)))
    return altered(run, `was edited at entry ${seq}: the hash of its data does not match`);
  return body;
}

/** What is wrong with a stored entry that should be number `seq` and follow the hash `previous`. */
export function verifyLink(link: Link, seq: number, previous: string, run: string): Problem | undefined {
  const body = readBody(link, seq, previous, run);
  return "code" in body ? body : undefined;
}

function entryOf({ v, seq, at, event, moves, saved, start }: Body, payload: string | undefined): Entry {
  const { facts, notes, sealed } = (payload === undefined ? {} : parseJson(payload)) as Payload;
  const entry: Entry = { v, seq, at, event: unpackEvent(event), moves, saved, facts, notes, sealed };
  if (start) {
    const { asked, ...rest } = facts ?? {};
    entry.facts = { ...rest, start: { ...start, asked: asked as Start["asked"] } };
  }
  entry.bytes = bytesOf(entry, largeValuesOf(entry), payload);
  return entry;
}

/** The entries up to the first fault, and that fault. A chain that has its `files` must have all that it names. */
export function readChain(chain: Chain): { entries: Entry[]; problem?: Problem } {
  const { run, blobs, files } = chain;
  const entries: Entry[] = [];
  let previous = chain.from?.previous ?? firstHash(run);
  for (const link of chain.links) {
    const seq = (chain.from?.seq ?? 0) + entries.length;
    const body = readBody(link, seq, previous, run);
    if ("code" in body) return { entries, problem: body };
    const attached = files || body.v === undefined ? attachedTo(link) : undefined;
    const lacksValue = (files ? attached?.blobs : attached?.needed)?.some(
      (hash) => sha256(blobs.get(hash) ?? "") !== hash,
    );
    if (lacksValue || attached?.files.some((hash) => !isIntactFile(files?.get(hash), hash)))
      return { entries, problem: altered(run, `lacks a large value or a file of entry ${seq}, or that was edited`) };
    entries.push(body.v === undefined ? fromVersion1(body, blobs) : entryOf(body, link.payload));
    previous = link.hash;
  }
  if (entries.length < chain.length || entries.length === 0)
    return {
      entries,
      problem: altered(run, `was cut short: it has ${entries.length} of ${chain.length} entries`, "JOURNAL_CUT"),
    };
  return previous === chain.head
    ? { entries }
    : { entries, problem: altered(run, "does not end with the hash recorded for it") };
}

/** What a file that holds a secret starts with in the store. The rest is sealed, so only the key can check its hash. */
export const sealedFileMark: Buffer = Buffer.from("hostproof sealed file\n");

function isIntactFile(bytes: Uint8Array | undefined, hash: string): boolean {
  return (
    bytes !== undefined && (sha256(bytes) === hash || sealedFileMark.equals(bytes.subarray(0, sealedFileMark.length)))
  );
}

/** Throws at the first fault. */
export function entriesOf(chain: Chain): Entry[] {
  const { entries, problem } = readChain(chain);
  if (problem) throw new ProblemError(problem);
  return entries;
}
