import { hkdfSync, randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import { decodeText } from "../common/document.ts";
import { ProblemError } from "../common/problem.ts";
import { makeFolder, readBytes, statOf, writeWhole } from "../config/files.ts";
import { applicationsFolder } from "../config/import/clients.ts";

export interface Key {
  bytes: Buffer;
  /** Stored with each credential, to tell a wrong key from a damaged file. */
  id: string;
  /** Where it came from, for messages. */
  source: string;
}

/** The key is not stretched, so it must be too long to guess. */
const keyCharsMin = 32;

export const keyFile = (): string => join(process.env.XDG_CONFIG_HOME || applicationsFolder(), "hostproof", "key");

function derive(text: string, source: string): Key {
  if (text.length < keyCharsMin) {
    throw new ProblemError({
      code: "CREDENTIALS_KEY",
      cause: `The key in ${source} has fewer than ${keyCharsMin} characters.`,
      remedy: "Restore it if it was cut short. To make a new one: openssl rand -base64 32",
    });
  }
  const expand = (use: string, length: number): Buffer =>
    Buffer.from(hkdfSync("sha256", text, "hostproof credentials", use, length));
  return { bytes: expand("key", 32), id: expand("id", 8).toString("hex"), source };
}

export function findKey(): Key | undefined {
  const given = process.env.HOSTPROOF_KEY?.trim();
  if (given) return derive(given, "HOSTPROOF_KEY");
  const file = keyFile();
  return statOf(file) ? derive(decodeText(readBytes(file, "key file"), file).trim(), file) : undefined;
}

/** When two processes make the key at once, one file wins and both read that. */
export function makeKey(): Key {
  const file = keyFile();
  makeFolder(dirname(file), 0o700);
  writeWhole(file, `${randomBytes(32).toString("base64")}\n`, { mode: 0o600, keep: true });
  return derive(readBytes(file, "key file").toString().trim(), file);
}
