// Remembers which kinds of sub-task this very code has explored and found sound, so that the next process need not.
// It is a cache: any fault in reading or writing it only means exploring again.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Proved } from "../verify/plan.ts";

function hashOfCode(): string {
  const hash = createHash("sha256");
  for (const layer of ["kernel", "verify", "logic"]) {
    const folder = new URL(`../${layer}/`, import.meta.url);
    const files = readdirSync(folder).filter((name) => !name.endsWith(".d.ts"));
    for (const name of files.sort()) hash.update(readFileSync(new URL(name, folder)));
  }
  return hash.digest("hex");
}

/** Where the build leaves the kinds that it has explored. */
export const builtFolder = fileURLToPath(new URL(".", import.meta.url));

const fileIn = (folder: string): string => join(folder, "proved-kinds.json");

export function provedKinds(dataDir: string, built = builtFolder): Proved {
  const file = fileIn(dataDir);
  let code: string | undefined;
  let kinds: Set<string> | undefined;
  const load = (folder: string): string[] => {
    try {
      code ??= hashOfCode();
      const stored = JSON.parse(readFileSync(fileIn(folder), "utf8"));
      return stored.code === code ? [...stored.kinds] : [];
    } catch {
      return [];
    }
  };
  return {
    has(kind) {
      kinds ??= new Set([built, dataDir].flatMap(load));
      return kinds.has(kind);
    },
    add(kind) {
      kinds?.add(kind);
      if (code === undefined) return;
      try {
        writeFileSync(`${file}.${process.pid}`, JSON.stringify({ code, kinds: [...(kinds ?? [])] }));
        renameSync(`${file}.${process.pid}`, file);
      } catch {
        // The run's own commit reports a full disk.
      }
    },
  };
}
