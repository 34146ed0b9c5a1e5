// Encrypts what a run needs and must not show, with the credentials' key.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import { ProblemError } from "../common/problem.ts";
import type { Sealer } from "../orchestrator/services.ts";
import { findKey, type Key, keyFile, makeKey } from "./key.ts";

const [ivBytes, tagBytes] = [12, 16];

/** Keeps a sealed value from being passed off as a credential, or the other way round. */
const purpose = Buffer.from("hostproof sealed value 1");

function unopenable(key: Key | undefined): ProblemError {
  const where = key
    ? `the key in ${key.source} does not open it`
    : `HOSTPROOF_KEY is not set and ${keyFile()} does not exist`;
  return new ProblemError({
    code: "CREDENTIALS_KEY",
    cause: `This run keeps a value encrypted because it holds a secret, and ${where}.`,
    remedy:
      "Put the key that the run was started with in HOSTPROOF_KEY. Every machine that shares runs needs the same one.",
  });
}

/** Unless it is given, the key is read, or made, only once there is something to seal or open. */
export function createSealer(given?: Key): Sealer {
  let key = given;
  return {
    seal(bytes) {
      key ??= findKey() ?? makeKey();
      const iv = randomBytes(ivBytes);
      const cipher = createCipheriv("aes-256-gcm", key.bytes, iv).setAAD(purpose);
      const data = Buffer.concat([cipher.update(bytes), cipher.final()]);
      return Buffer.concat([iv, cipher.getAuthTag(), data]);
    },
    keyedHash(text) {
      key ??= findKey() ?? makeKey();
      const own = createHmac("sha256", key.bytes).update("hostproof keyed hash 1").digest();
      return createHmac("sha256", own).update(text).digest("hex");
    },
    open(sealed) {
      key ??= findKey();
      if (!key) throw unopenable(key);
      try {
        const decipher = createDecipheriv("aes-256-gcm", key.bytes, sealed.subarray(0, ivBytes), {
          authTagLength: tagBytes,
        });
        decipher.setAAD(purpose).setAuthTag(sealed.subarray(ivBytes, ivBytes + tagBytes));
        return Buffer.concat([decipher.update(sealed.subarray(ivBytes + tagBytes)), decipher.final()]);
      } catch {
        throw unopenable(key);
      }
    },
  };
}
