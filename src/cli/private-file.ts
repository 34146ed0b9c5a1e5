import { closeSync, fchmodSync, fstatSync, openSync, writeFileSync } from "node:fs";

/** Writes a file that holds a run's data, so that only its owner can read it, even if it was there before. */
export function writePrivately(file: string, pieces: Iterable<string | Uint8Array>, flag: "w" | "wx" = "w"): void {
  const descriptor = openSync(file, flag, 0o600);
  try {
    const stats = fstatSync(descriptor);
    if (stats.isFile() && stats.mode & 0o077) fchmodSync(descriptor, 0o600);
    for (const piece of pieces) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
}
