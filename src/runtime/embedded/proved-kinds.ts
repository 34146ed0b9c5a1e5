// Remembers which kinds of sub-task this very code has explored and found sound, so that the next process need not.
// It is a cache: any fault in reading or writing it only means exploring again.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Proved } from "../../verify/plan.ts";

function hashOfCode(): string {
  const hash = createHash("sha256");
  for (const layer of ["kernel", "verify", "logic"]) {
    const folder = new URL(`../../${layer}/`, import.meta.url);
    const files = readdirSync(folder).filter((name) => !name.endsWith(".d.ts"));
    for (const name of files.sort()) hash.update(readFileSync(new URL(name, folder)));
  }
  return hash.digest("hex");
}

export function provedKinds(dataDir: string): Proved {
  const file = join(dataDir, "proved-kinds.json");
  let code: string | undefined;
  let kinds: Set<string> | undefined;
  const load = (): Set<string> => {
    try {
      code = hashOfCode();
      const stored = JSON.parse(readFileSync(file, "utf8"));
      return new Set(stored.code === code ? stored.kinds : []);
    } catch {
      return new Set();
    }
  };
  return {
    has(kind) {
      kinds ??= load();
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
