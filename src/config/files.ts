import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, win32 } from "node:path";
import { messageOf, ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { configLimits } from "../limits/config.ts";

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

export const expandHome = (path: string): string => (/^~([/\\]|$)/.test(path) ? homedir() + path.slice(1) : path);

/** A path from another system's drive stays as written, so that an error about it shows what the user wrote. */
export function resolvePath(root: string, path: string): string {
  return /^[A-Za-z]:/.test(path) && win32.isAbsolute(path) ? path : resolve(root, expandHome(path));
}

/** A path as short as it can be shown: relative if it is under the current folder. */
export function shownPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near === "" || near.startsWith("..") || isAbsolute(near) ? path : near;
}

/** Undefined for whatever cannot be looked at, a path with a NUL included. */
export function statOf(path: string): fs.Stats | undefined {
  try {
    return fs.statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function missingFile(path: string, what: string): ProblemError {
  let neighbours: string[] = [];
  try {
    neighbours = fs.readdirSync(dirname(path));
  } catch {
    // Its folder is missing too, so there is nothing to suggest.
  }
  return new ProblemError({
    code: "FILE_NOT_FOUND",
    cause: `The ${what} ${shownPath(path)} does not exist.`,
    remedy: `Check the path.${didYouMean(basename(path), neighbours)}`,
  });
}

/** Reads in pieces, as a pipe or a device has no size to check beforehand. */
function readUpTo(path: string, bytesMax: number): Buffer | undefined {
  const descriptor = fs.openSync(path, "r");
  try {
    const pieces: Buffer[] = [];
    for (let total = 0; total <= bytesMax; ) {
      const piece = Buffer.allocUnsafe(65_536);
      const length = fs.readSync(descriptor, piece);
      if (length === 0) return Buffer.concat(pieces);
      pieces.push(piece.subarray(0, length));
      total += length;
    }
    return undefined;
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readBytes(path: string, what: string): Buffer {
  let bytes: Buffer | undefined;
  try {
    bytes = readUpTo(path, configLimits.fileBytes);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") throw missingFile(path, what);
    const isFolder = codeOf(error) === "EISDIR";
    throw new ProblemError({
      code: "FILE_UNREADABLE",
      cause: `The ${what} ${shownPath(path)} ${isFolder ? "is a folder" : `cannot be read (${messageOf(error)})`}.`,
      remedy: isFolder ? "Name a file." : "Check the path and its permissions.",
    });
  }
  if (bytes) return bytes;
  throw new ProblemError({
    code: "FILE_TOO_LARGE",
    cause: `The ${what} ${shownPath(path)} is larger than ${configLimits.fileBytes / 2 ** 20} MiB.`,
    remedy: "Check that it is the right file.",
  });
}

/**
 * Writes a whole file or nothing. With `keep`, a file that is there already stays, and the result is false.
 * A link is followed and the file's mode is kept, as an editor would do.
 */
export function writeWhole(
  path: string,
  data: string | Uint8Array,
  options: { mode?: number; keep?: boolean } = {},
): boolean {
  const before = statOf(path);
  const target = before ? fs.realpathSync(path) : path;
  const draft = join(dirname(target), `.${randomUUID()}.tmp`);
  try {
    const mode = options.mode ?? (before ? before.mode & 0o777 : 0o666);
    fs.writeFileSync(draft, data, { mode, flag: "wx", flush: true });
    if (options.keep) return placeIfAbsent(draft, target);
    fs.renameSync(draft, target);
    return true;
  } catch (error) {
    throw unwritable(path, error);
  } finally {
    if (statOf(draft)) fs.rmSync(draft, { force: true });
  }
}

function placeIfAbsent(draft: string, target: string): boolean {
  try {
    fs.linkSync(draft, target);
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    // Some file systems have no hard links.
    fs.copyFileSync(draft, target, fs.constants.COPYFILE_EXCL);
  }
  return true;
}

export function makeFolder(path: string, mode?: number): void {
  try {
    fs.mkdirSync(path, { recursive: true, mode });
  } catch (error) {
    throw unwritable(path, error);
  }
}

export function unwritable(path: string, error: unknown): ProblemError {
  return new ProblemError({
    code: "FILE_UNWRITABLE",
    cause: `${shownPath(path)} cannot be written (${codeOf(error) ?? messageOf(error)}), and is as it was.`,
    remedy: "Check that its folder exists, that you may write there, and that the disk has room.",
  });
}
