import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { isObject, type Json } from "../common/json.ts";
import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import { codeOf, makeFolder, shownPath, unwritable, writeWhole } from "../config/files.ts";
import { withFileLock } from "../store/sqlite/file-lock.ts";
import { findKey, type Key, keyFile, makeKey } from "./key.ts";

// Each credential is a file of its own, replaced by a rename. So processes cannot undo each other's writes, and damage
// to one file costs one credential. With an engine, PostgreSQL holds the same text under the file's name. What it has,
// or has removed, wins over the folder.

const version = 1;

/** Longer than a refresh, which is a few requests with a deadline each. */
const lockWaitMs = 120_000;

/** Credentials that lie across a network, by their paths within the folder. */
export interface SharedCredentials {
  /** As of the last fetch. Null: it was removed. */
  texts: ReadonlyMap<string, string | null>;
  /** With `keep`, only if that name was never used. */
  put(name: string, text: string | null, options?: { keep?: boolean }): Promise<void>;
  /** Fetches before `work` begins. */
  exclusively<T>(name: string, waitMs: number, work: () => Promise<T>): Promise<T>;
}

export interface Owner {
  user: string;
  entity: string;
}

export interface Slot extends Owner {
  kind: "header" | "env" | "oauth";
  name: string;
}

interface Sealed extends Slot {
  version: number;
  saved: string;
  keyId: string;
  iv: string;
  tag: string;
  data: string;
}

/** What can be said of a file without showing its secret. A damaged one may have nothing but its problem. */
export type Stored = Partial<Slot> & { file: string; saved?: string; problem?: Problem };

const digest = (...parts: string[]): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);

/** Authenticated with the secret, so that a file cannot be passed off as another user's or entity's. */
const binding = ({ user, entity, kind, name }: Slot): Buffer =>
  Buffer.from(JSON.stringify([version, user, entity, kind, name]));

const refusal = (code: string, file: string, cause: string, remedy: string): ProblemError =>
  new ProblemError({ code, cause, remedy, file: shownPath(file) });

const damaged = (file: string): ProblemError =>
  refusal(
    "CREDENTIALS_DAMAGED",
    file,
    "This stored credential is damaged.",
    'Restore it, or run "hostproof credentials remove" for its entity and set it again.',
  );

function wrongKey(file: string, key: Key | undefined): ProblemError {
  const cause = key
    ? `A stored credential was encrypted with another key than the one in ${key.source}.`
    : `A credential is stored, but HOSTPROOF_KEY is not set and ${keyFile()} does not exist.`;
  const remedy =
    'Put the old key in HOSTPROOF_KEY. If it is lost, run "hostproof credentials remove" for each entity, and set them again.';
  return refusal("CREDENTIALS_KEY", file, cause, remedy);
}

/** What is absent is no error: another process may have just removed it. */
function unlessAbsent<T>(path: string, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw refusal(
      "FILE_UNREADABLE",
      path,
      `Stored credentials cannot be read (${codeOf(error) ?? messageOf(error)}).`,
      "Check the permissions.",
    );
  }
}

const namesIn = (folder: string): string[] => unlessAbsent(folder, () => readdirSync(folder).sort()) ?? [];

const filesIn = (folder: string): string[] =>
  namesIn(folder)
    .filter((name) => /^[0-9a-f]{32}\.json$/.test(name))
    .map((name) => join(folder, name));

const textOf = (file: string): string | undefined => unlessAbsent(file, () => readFileSync(file, "utf8"));

function removeFile(file: string): void {
  try {
    rmSync(file, { force: true });
  } catch (error) {
    throw unwritable(file, error);
  }
}

function parseSealed(file: string, text: string): Sealed {
  let value: unknown;
  try {
    value = JSON.parse(text.trim());
  } catch {
    throw damaged(file);
  }
  if (!isObject(value)) throw damaged(file);
  if (typeof value.version === "number" && value.version > version) {
    const cause = `This credential is stored in version ${value.version} of the format, and this hostproof reads version ${version}.`;
    throw refusal("CREDENTIALS_VERSION", file, cause, "Upgrade hostproof.");
  }
  const fields = ["user", "entity", "kind", "name", "saved", "keyId", "iv", "tag", "data"];
  if (value.version !== version || fields.some((field) => typeof value[field] !== "string")) throw damaged(file);
  return value as unknown as Sealed;
}

function problemOf(error: unknown): Problem | undefined {
  if (error instanceof ProblemError) return error.problems[0];
  throw error;
}

export class CredentialStore {
  readonly #folder: string;
  readonly #shared: SharedCredentials | undefined;

  constructor(dataDir: string, shared?: SharedCredentials) {
    this.#folder = join(dataDir, "credentials");
    this.#shared = shared;
  }

  /** Everything that this user has for this entity, as it is stored now. */
  read(owner: Owner): (Slot & { value: Json })[] {
    const files = this.#files(owner);
    const key = files.length > 0 ? findKey() : undefined;
    return files.flatMap((file) => {
      const sealed = this.#read(file);
      return sealed ? [{ ...owner, kind: sealed.kind, name: sealed.name, value: this.#open(file, sealed, key) }] : [];
    });
  }

  async write(slot: Slot, value: Json): Promise<void> {
    const key = this.#keyToWrite();
    const iv = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", key.bytes, iv).setAAD(binding(slot));
    const data = Buffer.concat([cipher.update(JSON.stringify(value), "utf8"), cipher.final()]);
    const { user, entity, kind, name } = slot;
    const sealed: Sealed = {
      ...{ version, user, entity, kind, name, saved: new Date().toISOString(), keyId: key.id },
      ...{ iv: iv.toString("base64"), tag: cipher.getAuthTag().toString("base64"), data: data.toString("base64") },
    };
    const file = this.#fileOf(slot);
    const text = `${JSON.stringify(sealed, null, 2)}\n`;
    if (this.#shared) return await this.#shared.put(this.#nameOf(file), text);
    makeFolder(dirname(file), 0o700);
    writeWhole(file, text, { mode: 0o600 });
  }

  /** Removes one slot, or all of an owner's, and says how many there were. It needs no key, as that may be lost. */
  async remove(target: Owner | Slot): Promise<number> {
    const files = this.#files(target).filter((file) => !("kind" in target) || file === this.#fileOf(target));
    for (const file of files) removeFile(file);
    for (const file of files) await this.#shared?.put(this.#nameOf(file), null);
    return files.length;
  }

  /** While `work` runs, no other process is in this method for the same owner, and `read` has all that they wrote. */
  exclusively<T>(owner: Owner, work: () => Promise<T>): Promise<T> {
    const folder = this.#folderOf(owner);
    if (this.#shared) return this.#shared.exclusively(this.#nameOf(folder), lockWaitMs, work);
    return withFileLock(join(folder, "lock"), lockWaitMs, work);
  }

  /** Copies to the shared store those of the folder that it has never had, and says how many. It needs no key. */
  async share(): Promise<number> {
    const files = this.#files().filter((file) => !this.#shared?.texts.has(this.#nameOf(file)));
    for (const file of files) await this.#shared?.put(this.#nameOf(file), textOf(file) ?? null, { keep: true });
    return files.length;
  }

  list(): Stored[] {
    return this.#files().flatMap((file) => {
      const stored: Stored = { file };
      try {
        const sealed = this.#read(file);
        if (!sealed) return [];
        const { user, entity, kind, name, saved } = sealed;
        Object.assign(stored, { user, entity, kind, name, saved });
        this.#open(file, sealed, findKey());
      } catch (error) {
        stored.problem = problemOf(error);
      }
      return [stored];
    });
  }

  #nameOf(path: string): string {
    return relative(this.#folder, path).replaceAll(sep, "/");
  }

  /** Of one owner, or of all. A shared credential goes by the file that it would be. */
  #files(owner?: Owner): string[] {
    const folders = owner ? [digest(owner.user, owner.entity)] : namesIn(this.#folder);
    const files = new Set(folders.flatMap((name) => filesIn(join(this.#folder, name))));
    for (const [name, text] of this.#shared?.texts ?? []) {
      if (owner && !name.startsWith(folders[0] as string)) continue;
      if (text === null) files.delete(join(this.#folder, name));
      else files.add(join(this.#folder, name));
    }
    return [...files];
  }

  #read(file: string): Sealed | undefined {
    const text = this.#shared?.texts.get(this.#nameOf(file)) ?? textOf(file);
    return text === undefined ? undefined : parseSealed(file, text);
  }

  #folderOf({ user, entity }: Owner): string {
    return join(this.#folder, digest(user, entity));
  }

  #fileOf(slot: Slot): string {
    // To HTTP, `Authorization` and `authorization` are one header.
    const name = slot.kind === "header" ? slot.name.toLowerCase() : slot.name;
    return join(this.#folderOf(slot), `${digest(slot.kind, name)}.json`);
  }

  #open(file: string, sealed: Sealed, key: Key | undefined): Json {
    if (file !== this.#fileOf(sealed)) throw damaged(file);
    if (key?.id !== sealed.keyId) throw wrongKey(file, key);
    try {
      const decipher = createDecipheriv("aes-256-gcm", key.bytes, Buffer.from(sealed.iv, "base64"), {
        authTagLength: 16,
      });
      decipher.setAAD(binding(sealed)).setAuthTag(Buffer.from(sealed.tag, "base64"));
      return JSON.parse(
        Buffer.concat([decipher.update(Buffer.from(sealed.data, "base64")), decipher.final()]).toString(),
      );
    } catch {
      throw damaged(file);
    }
  }

  /** Writing under a wrong key would split the store between two keys, and under a newer format would replace it. */
  #keyToWrite(): Key {
    const obstacle = this.list().find(({ problem }) => problem && problem.code !== "CREDENTIALS_DAMAGED")?.problem;
    if (obstacle) throw new ProblemError(obstacle);
    return findKey() ?? makeKey();
  }
}
