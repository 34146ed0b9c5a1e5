// A run's data on its way to and from the store: secrets are hidden and sealed, and large values leave memory.
import type { Attachment } from "../common/file.ts";
import { type Json, parseJson, stringifyJson } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { Secrets } from "../common/secrets.ts";
import { altered, keep, type Link, linkOf, sealedFileMark, sha256 } from "../journal/chain.ts";
import type { Entry, Facts, Large } from "../journal/entry.ts";
import { hideFacts, hideNotes, hideProblem } from "../journal/hiding.ts";
import type { RunRecord } from "../journal/record.ts";
import type { Fill } from "../journal/results.ts";
import { runtimeLimits } from "../limits/run.ts";
import { passwordsAmong, passwordsIn } from "../plan/passwords.ts";
import type { Append } from "../store/store.ts";
import { loadBlob } from "./reading.ts";
import type { Sealer, Services } from "./services.ts";

export const sealValue = (sealer: Sealer, value: unknown): string =>
  sealer.seal(Buffer.from(stringifyJson(value))).toString("base64");

export const openValue = (sealer: Sealer, sealed: string): Json =>
  parseJson(sealer.open(Buffer.from(sealed, "base64")).toString());

export async function loadFile({ store, sealer }: Services, run: string, hash: string): Promise<Uint8Array> {
  const stored = await store.file(hash);
  if (stored && sha256(stored) === hash) return stored;
  const isSealed = stored && sealedFileMark.equals(stored.subarray(0, sealedFileMark.length));
  const opened = isSealed ? sealer.open(stored.subarray(sealedFileMark.length)) : undefined;
  if (opened && sha256(opened) === hash) return opened;
  throw new ProblemError(altered(run, `lacks the file ${hash}, or that was edited`));
}

/** What one computation has used and missed. */
interface Needs {
  held?: Map<string, object>;
  missing?: Map<string, () => Promise<unknown>>;
}

function hold(needs: Needs, { hash }: Large, value: object): void {
  needs.held ??= new Map();
  needs.held.set(hash, value);
}

export class Values {
  /** The host's secrets, and the passwords that were typed into this run. */
  readonly secrets: Secrets;
  /** The size of what the coming commit must store. */
  unsavedBytes = 0;
  #blobs = new Map<string, string>();
  #files = new Map<string, Uint8Array>();
  readonly #services: Services;
  readonly #run: string;
  /** The oldest first. */
  readonly #cache = new Map<string, { value: object; bytes: number }>();
  #cachedBytes = 0;
  /** What the last computation held, however large: the items of an `each` tend to read the same values. */
  #lastHeld: Needs["held"];
  #needs: Needs | undefined;

  constructor(services: Services, run: string) {
    this.#services = services;
    this.#run = run;
    this.secrets = new Secrets(services.secrets);
  }

  /** Within `compute`, a large value that is not at hand is noted, and the computation is repeated once it is. */
  readonly fill: Fill = (fact) => {
    const { large } = fact;
    if (!large) return fact;
    const needs = this.#needs;
    const value = needs?.held?.get(large.hash) ?? this.#lastHeld?.get(large.hash) ?? this.#cache.get(large.hash)?.value;
    if (needs && value) hold(needs, large, value);
    else if (needs) this.lacks(large.hash, async () => hold(needs, large, await this.load(large)));
    return value ? { ...fact, ...value, large: undefined } : fact;
  };

  /** Within `compute`: the computation lacks something that `fetch` gets, and must be repeated after it. */
  lacks(name: string, fetch: () => Promise<unknown>): void {
    if (!this.#needs) return;
    this.#needs.missing ??= new Map();
    this.#needs.missing.set(name, fetch);
  }

  /** Within `compute`: it has missed a value, so nothing that it has worked out may be kept. */
  get isLacking(): boolean {
    return this.#needs?.missing !== undefined;
  }

  /**
   * Runs a computation that has no side effect, until it has had all the values that it reads.
   * It gives a promise only if it had to wait for the store. `tries` counts from 0.
   */
  compute<T>(work: (tries: number) => T, needs: Needs = {}, tries = 0): T | Promise<T> {
    this.#needs = needs;
    let result: T;
    try {
      result = work(tries);
    } finally {
      this.#needs = undefined;
    }
    if (needs.missing) return this.#fetch(needs).then(() => this.compute(work, needs, tries + 1));
    if (needs.held && needs.held.size > 1) this.#lastHeld = needs.held;
    return result;
  }

  async #fetch(needs: Needs): Promise<void> {
    for (const fetch of needs.missing?.values() ?? []) await fetch();
    needs.missing = undefined;
  }

  /** The true value, secrets and all. */
  readonly load = async (large: Large): Promise<object> => {
    const { store, sealer } = this.#services;
    const cached = this.#cache.get(large.hash);
    if (cached) return cached.value;
    const stored = parseJson(this.#blobs.get(large.hash) ?? (await loadBlob(store, this.#run, large)));
    const value = (large.sealed ? openValue(sealer, stored as string) : stored) as object;
    this.#remember(large, value);
    return value;
  };

  #remember({ hash, bytes }: Large, value: object): void {
    if (this.#cache.has(hash)) return;
    this.#cache.set(hash, { value, bytes });
    this.#cachedBytes += bytes;
    for (const [oldest, entry] of this.#cache) {
      if (this.#cachedBytes <= runtimeLimits.cachedBytes || oldest === hash) break;
      this.#cache.delete(oldest);
      this.#cachedBytes -= entry.bytes;
    }
  }

  takeUnsaved(): Pick<Append, "blobs" | "files"> | undefined {
    this.unsavedBytes = 0;
    if (this.#blobs.size + this.#files.size === 0) return undefined;
    const unsaved = { blobs: this.#blobs, files: this.#files };
    [this.#blobs, this.#files] = [new Map(), new Map()];
    return unsaved;
  }

  /** Call it before the record has a new entry, while the wait that it answers is still open. */
  receive(record: RunRecord, entry: Entry, attachments: readonly Attachment[] = []): void {
    const { facts } = entry;
    this.#learnPasswords(record, entry);
    // Before a summary cuts a problem short, which could leave half of a secret.
    if (facts?.problems) facts.problems = facts.problems.map((problem) => hideProblem(problem, this.secrets));
    for (const { file, bytes } of attachments) {
      const sealed = this.secrets.occurIn(bytes) && Buffer.concat([sealedFileMark, this.#services.sealer.seal(bytes)]);
      this.#files.set(file.hash, sealed || bytes);
    }
  }

  #learnPasswords(record: RunRecord, { event, facts }: Entry): void {
    if (!facts?.start && event.type !== "answered") return;
    const passwords =
      event.type === "answered"
        ? passwordsIn(record.waits.get(event.task)?.schema, facts?.answer?.value)
        : passwordsAmong(facts?.start?.asked.inputs ?? {});
    for (const password of passwords) this.secrets.addPassword(password);
  }

  /**
   * Makes the link of an entry whose facts are true, and gives the entry as stored.
   * Each large fact is emptied in place, so that the record, which holds the same object, keeps only its name.
   */
  store(entry: Entry, previous: string): { link: Link; stored: Entry } {
    const { facts, notes } = entry;
    let safe = entry;
    if (!this.secrets.isEmpty) {
      const { shown, toSeal } = hideFacts(facts ?? {}, this.secrets);
      const seal = (name: keyof Facts): [string, Large] => {
        const text = JSON.stringify(sealValue(this.#services.sealer, facts?.[name]));
        return [name, { ...keep(text, this.#blobs), sealed: true }];
      };
      const sealed = toSeal.length > 0 ? Object.fromEntries(toSeal.map(seal)) : undefined;
      safe = { ...entry, facts: facts && shown, notes: notes && hideNotes(notes, this.secrets), sealed };
    }
    const made = linkOf(safe, previous, this.#blobs);
    this.unsavedBytes += made.stored.bytes ?? 0;
    if (facts && made.stored !== safe) this.#forgetLarge(facts, made.stored);
    return made;
  }

  #forgetLarge(facts: Facts, { facts: stored, sealed }: Entry): void {
    for (const name of ["gate", "result", "items"] as const) {
      const [fact, large] = [facts[name], stored?.[name]?.large];
      if (!fact || !large || fact.large) continue;
      this.#remember(sealed?.[name] ?? large, { ...fact });
      Object.assign(fact, { args: undefined, output: undefined, text: undefined, list: undefined });
      fact.large = sealed?.[name] ?? large;
    }
  }

  /** Adds a stored entry to a record with its true facts, for steps to use. */
  async restore(record: RunRecord, entry: Entry): Promise<void> {
    const restored = await this.unsealed(entry);
    this.#learnPasswords(record, restored);
    record.add(restored);
  }

  async unsealed(entry: Entry): Promise<Entry> {
    if (!entry.sealed) return entry;
    const facts: Facts = { ...entry.facts };
    for (const [name, large] of Object.entries(entry.sealed)) {
      const value = await this.load(large);
      const isEmptied = name === "gate" || name === "result" || name === "items";
      Object.assign(facts, { [name]: isEmptied ? { ...value } : value });
    }
    this.#forgetLarge(facts, entry);
    return { ...entry, facts };
  }
}
