import { execFile } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { refusalOf, workbench } from "../../test/registry/workbench.ts";
import { LockFile } from "./lock.ts";
import { formatLock, parseLock } from "./lock-format.ts";

const version1 = readFileSync(new URL("../../test/fixtures/formats/hostproof-1.lock", import.meta.url), "utf8");
const windows = `\ufeff${version1.replaceAll("\n", "\r\n")}`;

test.each([
  ["clean", Buffer.from(version1)],
  ["with a BOM and CRLF", Buffer.from(windows)],
  ["in UTF-16LE", Buffer.from(windows, "utf16le")],
  ["in UTF-16BE", Buffer.from(windows, "utf16le").swap16()],
  ["with a comment", Buffer.from(`// Reviewed.\n${version1}`)],
])("version 1, %s, reads and is written back the same", (_, bytes) => {
  const lock = parseLock(bytes, "hostproof.lock");
  expect(lock.get("bank")?.get("balance")?.effect).toBe("read");
  expect(formatLock(lock)).toBe(version1);
});

test.each([
  ["empty", "", "LOCK_DAMAGED"],
  ["cut short", version1.slice(0, 200), "LOCK_DAMAGED"],
  ["in a merge conflict", `<<<<<<< ours\n${version1}`, "LOCK_DAMAGED"],
  ["with a bad effect", version1.replace('"read"', '"safe"'), "LOCK_DAMAGED"],
  ["with a stray field", version1.replace('"effect"', '"id": "x", "effect"'), "LOCK_DAMAGED"],
  ["too deep", version1.replace('"number"', `${"[".repeat(50_000)}${"]".repeat(50_000)}`), "LOCK_DAMAGED"],
  ["from a newer release", '{ "version": 3 }', "LOCK_TOO_NEW"],
])("a lock that is %s is refused and left as it is", async (_, text, code) => {
  const bench = workbench();
  const { entity } = bench.shelf("bank", []);
  writeFileSync(bench.lockFile, text);
  expect(await refusalOf(() => bench.open([entity]))).toMatchObject({ code, file: bench.lockFile });
  expect((await refusalOf(() => new LockFile(bench.lockFile).update("x", () => new Map())))?.code).toBe(code);
  expect(readFileSync(bench.lockFile, "utf8")).toBe(text);
  expect(readdirSync(bench.dir).sort()).toEqual(["bank.json", "hostproof.lock"]);
});

test("processes that write at once lose none of each other's pins", async () => {
  const { dir, lockFile } = workbench();
  const script = `
    const { LockFile } = await import(${JSON.stringify(new URL("lock.ts", import.meta.url).href)});
    const [file, writer] = process.argv.slice(1);
    const lock = new LockFile(file);
    await lock.update(writer, () => new Map());
    for (; !["a", "b", "c"].every((name) => lock.pins(name)); lock.load()) await new Promise((go) => setTimeout(go, 2));
    for (let n = 0; n < 30; n++) await lock.update(writer + n, () => new Map());`;
  const args = ["--import", "tsx", "--input-type=module", "-e", script, lockFile];
  await Promise.all(
    ["a", "b", "c"].map((writer) => promisify(execFile)(process.execPath, [...args, writer], { timeout: 100_000 })),
  );
  expect(parseLock(readFileSync(lockFile), lockFile).size).toBe(93);
  expect(readdirSync(dir)).toEqual(["hostproof.lock"]);
});

test("a writer that died does not block the next, and a symbolic link stays one", async () => {
  const { dir, lockFile } = workbench();
  const real = join(dir, "shared.lock");
  writeFileSync(real, version1);
  symlinkSync(real, lockFile);
  writeFileSync(`${real}.writing`, "dead");
  utimesSync(`${real}.writing`, 0, 0);
  await new LockFile(lockFile).update("bank", () => undefined);
  expect([lstatSync(lockFile).isSymbolicLink(), parseLock(readFileSync(real), real).size]).toEqual([true, 0]);
});
