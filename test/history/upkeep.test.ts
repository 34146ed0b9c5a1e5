import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { settingsFrom } from "../../src/config/load.ts";
import { CredentialStore } from "../../src/credentials/store.ts";
import { backUp, restoreBackup } from "../../src/host/backup.ts";
import { openHost } from "../../src/host/host.ts";
import { openAsItIs, tablesOf } from "../../src/store/sqlite/backup-file.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import { noted } from "../orchestrator/bench.ts";
import { project } from "../support/cli.ts";
import { upkeepContract } from "./upkeep.ts";

/** In another process: closing a database's file here would drop this one's locks on it. */
const folderHolds = (dir: string, text: string): boolean => {
  const script = `console.log(fs.readdirSync(".").some((name) => fs.readFileSync(name).includes(process.argv[1])))`;
  return execFileSync(process.execPath, ["-e", script, text], { cwd: dir, encoding: "utf8" }).startsWith("true");
};

describe("SQLite", () =>
  upkeepContract(async (dir) => ({
    store: await openStore(join(dir, "store")),
    onDisk: async (text) => folderHolds(join(dir, "store"), text),
    async filled() {
      const database = openAsItIs(join(dir, "store/journal.db"));
      onTestFinished(() => database.close());
      return tablesOf(database)
        .filter((table) => database.prepare(`SELECT 1 FROM ${table}`).get())
        .sort();
    },
  })));

async function site(options = {}) {
  const { dir } = project();
  const { calls, functions } = noted({ "s/pay": ["write"] });
  const settingsOf = (data: string) => settingsFrom({ root: dir, data: join(dir, data), functions, ...options });
  const open = async (data: string) => {
    const host = await openHost(await settingsOf(data));
    onTestFinished(() => host.close());
    return host;
  };
  return { dir, calls, settingsOf, open, file: join(dir, "copy.db") };
}

const paying = (id: number) => ({ plan: { steps: { pay: { call: "s/pay", with: { id } } } } });

test("a restored store asks before what may have been sent after its backup, until it is confirmed", async () => {
  const policy = [
    { call: "s/pay", once: { invoice: "args.id" } },
    { call: "s/pay", approve: { if: "args.id == 2" } },
  ];
  const { calls, settingsOf, open, file } = await site({ policy });
  const live = await open("live");
  const paid = await live.run(paying(1));
  const { run, waiting } = await live.run(paying(2));
  expect(await backUp(live.settings, file)).toMatchObject({ runs: 2 });
  await live.answer(run, waiting[0].id, "yes");
  await live.run(paying(3));

  await restoreBackup(await settingsOf("restored"), file);
  const restored = await open("restored");
  expect((await restored.run(paying(1))).steps.pay.adopted).toBe(paid.run);
  expect((await restored.answer(run, waiting[0].id, "yes")).waiting).toMatchObject([{ basis: "repeat" }]);
  const asked = await restored.run(paying(3));
  expect(asked.waiting).toMatchObject([{ basis: "repeat", skippable: true }]);
  const skipped = await restored.answer(asked.run, "w1", "skip");
  expect([skipped.status, skipped.steps.pay.output]).toEqual(["completed", null]);
  expect(skipped.summary).toContain("local said that this call was made after the backup");
  await restored.store.ledger.confirmRestored();
  expect((await restored.run(paying(3))).steps.pay.adopted).toBe(asked.run);
  await restored.run(paying(4));
  expect(calls).toEqual(["pay 1", "pay 2", "pay 3", "pay 4"]);
});

test("after a restore, a plan's second identical call can be skipped as its first can", async () => {
  const { calls, settingsOf, open, file } = await site();
  const live = await open("live");
  const { pay } = paying(1).plan.steps;
  const event = { call: "host/event", with: { name: "go", key: 1 }, needs: ["pay"] };
  const plan = { steps: { pay, event, second: { ...pay, needs: ["event"] } } };
  const { run } = await live.run({ plan });
  await backUp(live.settings, file);

  await restoreBackup(await settingsOf("restored"), file);
  const restored = await open("restored");
  await restored.cancel(run);
  await restored.signal("go", 1);
  const { status } = await restored.run({ plan, onWait: async () => "skip" });
  expect([status, calls]).toEqual(["completed", ["pay 1"]]);
});

test("with no rule, a restored store asks a new start of what was unfinished in the backup, and no other", async () => {
  const { calls, settingsOf, open, file } = await site();
  const live = await open("live");
  const event = { call: "host/event", with: { name: "go", key: 1 } };
  const plan = { steps: { event, pay: { ...paying(1).plan.steps.pay, needs: ["event"] } } };
  await live.run(paying(2));
  const { run } = await live.run({ plan });
  await backUp(live.settings, file);
  await live.signal("go", 1);

  await restoreBackup(await settingsOf("restored"), file);
  const restored = await open("restored");
  await restored.cancel(run);
  await restored.signal("go", 1);
  expect((await restored.run({ plan })).waiting).toMatchObject([{ basis: "repeat" }]);
  await restored.run(paying(2));
  expect(calls).toEqual(["pay 2", "pay 1", "pay 2"]);
});

test("a backup has the credentials and not their key, and says so under another", async () => {
  vi.stubEnv("HOSTPROOF_KEY", "first-key-".repeat(4));
  onTestFinished(() => void vi.unstubAllEnvs());
  const { dir, settingsOf, open, file } = await site();
  const owner = { user: "local", entity: "bank" };
  await new CredentialStore(join(dir, "live")).write({ ...owner, kind: "header", name: "x" }, "planted-secret");
  await backUp((await open("live")).settings, file);
  const bytes = readFileSync(file);
  expect([bytes.includes("planted-secret"), bytes.includes("first-key"), statSync(file).mode & 0o077]).toEqual([
    false,
    false,
    0,
  ]);
  expect((await restoreBackup(await settingsOf("one"), file)).warnings).toEqual([]);
  expect(new CredentialStore(join(dir, "one")).read(owner)).toMatchObject([{ value: "planted-secret" }]);
  vi.stubEnv("HOSTPROOF_KEY", "other-key-".repeat(4));
  expect((await restoreBackup(await settingsOf("two"), file)).warnings).toEqual([
    expect.stringContaining("HOSTPROOF_KEY"),
  ]);
});

test("neither command replaces what is in use, and a damaged backup makes no store", async () => {
  const { dir, settingsOf, open, file } = await site();
  const live = await open("live");
  await live.run(paying(1));
  writeFileSync(join(dir, "notes.txt"), "mine");
  for (const name of ["notes.txt", "live", "live/journal.db"])
    await expect(backUp(live.settings, join(dir, name))).rejects.toThrow(/left as it is/);
  for (const _ of ["new", "again"]) await backUp(live.settings, file);
  await expect(restoreBackup(live.settings, file)).rejects.toThrow(/holds data or is open/);
  const empty = await open("empty");
  await expect(restoreBackup(empty.settings, file)).rejects.toThrow(/holds data or is open/);
  await empty.close();
  // As another process leaves it: this one's driver keeps the file open until its statements are collected.
  mkdirSync(join(dir, "left"));
  copyFileSync(join(dir, "empty/journal.db"), join(dir, "left/journal.db"));
  expect((await restoreBackup(await settingsOf("left"), file)).runs).toBe(1);

  truncateSync(file, statSync(file).size / 2);
  for (const name of ["copy.db", "notes.txt"])
    await expect(restoreBackup(await settingsOf("new"), join(dir, name))).rejects.toThrow(/no whole backup/);
  expect(existsSync(join(dir, "new")) && readdirSync(join(dir, "new"))).toEqual([]);
});

test("a store of version 1 is backed up as it is, and once restored is searched and pruned", async () => {
  const { dir, settingsOf, open, file } = await site();
  mkdirSync(join(dir, "old"));
  copyFileSync(new URL("../fixtures/formats/store-v1.db", import.meta.url), join(dir, "old/journal.db"));
  await backUp(await settingsOf("old"), file);
  for (const copy of [file, join(dir, "old/journal.db")]) {
    const database = openAsItIs(copy);
    expect(database.prepare("PRAGMA user_version").get()).toEqual({ user_version: 1 });
    database.close();
  }
  await restoreBackup(await settingsOf("new"), file);
  const host = await open("new");
  const [paid, large] = await host.runs({ status: "completed" });
  expect((await host.runs({ find: "june" })).map(({ run }) => run)).toContain(large.run);
  await expect(host.erase([large.run])).rejects.toThrow(/--whole/);
  expect(folderHolds(join(dir, "new"), "é".repeat(100))).toBe(true);
  await host.erase([large.run, paid.run], true);
  expect(folderHolds(join(dir, "new"), "é".repeat(100))).toBe(false);
});
