import { chmodSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, test } from "vitest";
import { runtimeLimits } from "../../src/limits/run.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { appendOf, storeContract } from "./contract.ts";

const root = mkdtempSync(join(tmpdir(), "hostproof-store-"));
const folder = () => mkdtempSync(join(root, "data-"));
afterAll(() => rmSync(root, { recursive: true }));

describe("SQLite", () =>
  storeContract(async () => {
    const file = join(folder(), "journal.db");
    let silentMs = 0;
    const open = (self) =>
      new SqliteStore(openDatabase(file), file, { self, isAlive: () => undefined }, () => Date.now() + silentMs);
    return [open("one"), open("other"), async () => (silentMs += runtimeLimits.leaseMs + 1)];
  }));

test("while another process holds the lock, reads and timers go on, and writes land afterwards in order", async () => {
  const dir = folder();
  const store = await openStore(dir);
  const locker = openDatabase(join(dir, "journal.db"));
  locker.exec("BEGIN IMMEDIATE");
  const commits = [0, 1, 2].map((seq) => store.commit([appendOf("a", seq, 1)]));
  await sleep(50);
  expect(await store.row("a")).toBeUndefined();
  locker.exec("COMMIT");
  commits.push(store.commit([appendOf("a", 3, 1)]));
  await store.close();
  expect((await Promise.all(commits)).flatMap(({ refused }) => refused)).toEqual([]);
  expect(locker.prepare("SELECT length FROM runs").get()).toEqual({ length: 4 });
  expect(locker.prepare("PRAGMA fullfsync").get()).toEqual({ fullfsync: 1 });
  locker.close();
});

test("a cancel that meets a suspended writer's lock stands, and the run's next commit hears of it once", async () => {
  const dir = folder();
  const owner = await openStore(dir);
  await owner.commit([appendOf("a", 0, 1)]);
  const locker = openDatabase(join(dir, "journal.db"));
  locker.exec("BEGIN IMMEDIATE");
  const other = await openStore(dir);
  const id = await other.post("a", { type: "cancel" });
  expect([await other.list({ limit: 1 }), await owner.unread(["a"])]).toMatchObject([[{ run: "a" }], []]);
  locker.close();
  expect((await owner.commit([appendOf("a", 1, 1)])).unread).toEqual([{ id, run: "a", message: { type: "cancel" } }]);
  await owner.commit([appendOf("a", 2, 1, { receipts: [{ id }] })]);
  expect([await other.receipt(id), await other.unread(["a"])]).toEqual([{}, []]);
  await Promise.all([owner.close(), other.close()]);
});

test.skipIf(process.platform === "win32")(
  "its files are private, also in an open folder or an older store",
  async () => {
    const dir = folder();
    chmodSync(dir, 0o755);
    const modes = () => readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777);
    const first = await openStore(dir);
    expect(modes()).toEqual([0o600, 0o600, 0o600]);
    for (const name of readdirSync(dir)) chmodSync(join(dir, name), 0o644);
    const second = await openStore(dir);
    expect(modes()).toEqual([0o600, 0o600, 0o600]);
    await Promise.all([first.close(), second.close()]);
  },
);
