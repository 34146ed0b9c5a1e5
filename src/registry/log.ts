import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Secrets } from "../common/secrets.ts";
import { registryLimits } from "../limits/registry.ts";
import { reveal } from "./pin.ts";

/** Appends to `ENTITY.log`. A full one becomes `ENTITY.log.1`, in place of the one before. */
export function entityLog(logDir: string, entity: string, secrets: Secrets): (line: string) => void {
  const file = join(logDir, `${entity.replace(/[^\w.-]/g, (char) => `%${char.charCodeAt(0).toString(16)}`)}.log`);
  return (line) => {
    // Redacted before it is cut, or half a secret could remain.
    const text = reveal(secrets.redactLog(line).trimEnd().slice(0, registryLimits.logLineChars));
    const entry = `${new Date().toISOString()} ${text.replaceAll("\n", "\n  ")}\n`;
    try {
      const size = statSync(file, { throwIfNoEntry: false })?.size;
      if (size === undefined) mkdirSync(logDir, { recursive: true, mode: 0o700 });
      else if (size + Buffer.byteLength(entry) > registryLimits.logBytes) renameSync(file, `${file}.1`);
      appendFileSync(file, entry, { mode: 0o600 });
    } catch {
      // A log that cannot be written must not fail a call.
    }
  };
}
