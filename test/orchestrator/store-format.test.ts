import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../src/orchestrator/clock.ts";
import { sessionsOf } from "../../src/orchestrator/dialogue.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import { hosts } from "./bench.ts";
import { fixtureOptions, fixtureTime, payment } from "./store-fixture.ts";

function version1() {
  const { root, open } = hosts();
  const data = join(root, ".hostproof");
  mkdirSync(data);
  copyFileSync(new URL("../fixtures/formats/store-v1.db", import.meta.url), join(data, "journal.db"));
  const clock = vi.spyOn(systemClock, "now").mockReturnValue(fixtureTime + 1000);
  onTestFinished(() => clock.mockRestore());
  const paid: number[] = [];
  return { data, paid, open: () => open(fixtureOptions(({ amount }) => paid.push(amount))) };
}

test("a version 1 store shows its runs and its dialogue", async () => {
  const { data, open } = version1();
  const runs = (await (await open()).runs()).reverse();
  expect(runs.map(({ status }) => status)).toEqual(["completed", "completed", "waiting", "running"]);
  expect((await (await open()).show(runs[0].run)).output).toEqual(
    ["May", "June"].map((month) => `${month}: ${"é".repeat(5000)}`),
  );
  const store = await openStore(data);
  expect(await sessionsOf(store).turns("local", "books", "", 10)).toMatchObject([
    { name: "r1", steps: [{ id: "months", state: "COMPLETED" }] },
    { name: "r2", steps: [{ id: "pay", effect: "done" }] },
  ]);
  await store.close();
  expect(readFileSync(join(data, ".gitignore"), "utf8")).toBe("*\n");
});

test("its unfinished runs carry on, and its daily total still counts", async () => {
  const { open, paid } = version1();
  const host = await open();
  const [cutShort, waiting] = await host.runs({ unfinished: true });
  expect((await host.resume(cutShort.run)).waiting).toMatchObject([{ kind: "outcome" }]);
  expect((await host.answer(waiting.run, "w1", "yes")).status).toBe("completed");
  expect((await host.run({ plan: payment(11) })).status).toBe("failed");
  expect((await host.run({ plan: payment(10) })).status).toBe("completed");
  expect(paid).toEqual([60, 10]);
});

test("a store from a later release is refused", async () => {
  const { data, open } = version1();
  const database = openDatabase(join(data, "journal.db"));
  database.exec("PRAGMA user_version = 1000");
  database.close();
  await expect(open()).rejects.toMatchObject({ problems: [{ code: "STORE_TOO_NEW" }] });
});
