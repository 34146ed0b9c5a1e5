import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isObject, type Json } from "../common/json.ts";
import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import { codeOf, makeFolder, shownPath, unwritable, writeWhole } from "../config/files.ts";
import { findKey, type Key, keyFile, makeKey } from "./key.ts";

// Each credential is a file of its own, replaced by a rename. So processes need no lock and cannot undo each other's
// writes, and damage to one file costs one credential.

const version = 1;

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
    "Restore the file, or delete it and set the credential again.",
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

function readSealed(file: string): Sealed | undefined {
  const text = unlessAbsent(file, () => readFileSync(file, "utf8"));
  if (text === undefined) return undefined;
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

  constructor(dataDir: string) {
    this.#folder = join(dataDir, "credentials");
  }

  /** Everything that this user has for this entity, as it is on disk now. */
  read(owner: Owner): (Slot & { value: Json })[] {
    const files = filesIn(this.#folderOf(owner));
    const key = files.length > 0 ? findKey() : undefined;
    return files.flatMap((file) => {
      const sealed = readSealed(file);
      return sealed ? [{ ...owner, kind: sealed.kind, name: sealed.name, value: this.#open(file, sealed, key) }] : [];
    });
  }

  write(slot: Slot, value: Json): void {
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
    makeFolder(dirname(file), 0o700);
    writeWhole(file, `${JSON.stringify(sealed, null, 2)}\n`, { mode: 0o600 });
  }

  /** Removes one slot, or all of an owner's, and says how many there were. It needs no key, as that may be lost. */
  remove(target: Owner | Slot): number {
    const files = filesIn(this.#folderOf(target)).filter(
      (file) => !("kind" in target) || file === this.#fileOf(target),
    );
    for (const file of files) {
      try {
        rmSync(file, { force: true });
      } catch (error) {
        throw unwritable(file, error);
      }
    }
    return files.length;
  }

  list(): Stored[] {
    return namesIn(this.#folder)
      .flatMap((name) => filesIn(join(this.#folder, name)))
      .flatMap((file) => {
        const stored: Stored = { file };
        try {
          const sealed = readSealed(file);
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
