// What a caller says stands, and no caller is held up by another.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Slice } from "../../src/orchestrator/committer.ts";
import { openDatabase } from "../../src/store/sqlite/database.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { httpPeer } from "../mcp/peers.ts";
import { hosts, latch, never, noted } from "./bench.ts";

const policy = [{ call: "bank/pay", approve: true }];
const pay = (more = {}) => ({ plan: { steps: { pay: { call: "bank/pay", ...more } } } });
const lose = (): never => {
  throw new Error("The line went dead.");
};

/** Starts a run whose caller is asked and never answers. Resolves once they have been asked. */
function prompted(host, request): Promise<{ run: string; running: Promise<unknown> }> {
  return new Promise((asked) => {
    const onWait = async () => {
      asked({ run: (await host.runs())[0].run, running });
      return never();
    };
    const running = host.run({ ...request, onWait });
  });
}

test("a signal that aborts while an answer is being heard cancels the run", async () => {
  const { calls, functions } = noted({ "bank/pay": ["write"] });
  const host = await hosts().open({ functions, policy });
  const { run } = await host.run(pay());
  const controller = new AbortController();
  const ended = await host.answer(run, "w1", "yes", { signal: controller.signal, onUpdate: () => controller.abort() });
  expect([ended.status, calls]).toEqual(["canceled", []]);
});

test("a signal's cancel is kept for any process to find while the store is locked", async () => {
  const { root, open } = hosts();
  const looking = latch();
  const look = (): Promise<never> => {
    looking.open();
    return never();
  };
  const { functions } = noted({ "bank/pay": ["read", look] });
  const host = await open({ functions, limits: { cancelTimeout: "1ms" } });
  const controller = new AbortController();
  const running = host.run({ ...pay(), signal: controller.signal });
  await looking.opened;
  const locker = openDatabase(join(root, ".hostproof", "journal.db"));
  onTestFinished(() => void locker.close());
  locker.exec("BEGIN IMMEDIATE");
  controller.abort();
  const spool = join(root, ".hostproof", "journal.db-cancels");
  await vi.waitFor(() => expect(readdirSync(spool)).toHaveLength(1), 5000).finally(() => locker.exec("ROLLBACK"));
  expect((await running).status).toBe("canceled");
});

test("a signal ends the prompt for an outcome, which outlives the cancel", async () => {
  const host = await hosts().open({ functions: noted({ "bank/pay": ["write", lose] }).functions });
  const controller = new AbortController();
  const { running } = await prompted(host, { ...pay(), signal: controller.signal });
  controller.abort();
  expect(await running).toMatchObject({ status: "waiting", waiting: [{ kind: "outcome" }] });
});

test("an answer, a refused one and a cancel all return while another caller is being asked", async () => {
  const { functions } = noted({ "bank/pay": ["write", lose] });
  const host = await hosts().open({ functions, policy });
  const { run } = await prompted(host, pay({ each: [1, 2] }));
  await vi.waitFor(async () => expect((await host.show(run)).waiting).toHaveLength(2), 10_000);
  const answers = await Promise.allSettled([host.answer(run, "w2", "yes"), host.answer(run, "w2", "yes")]);
  expect(answers).toMatchObject([{ value: { status: "waiting" } }, { status: "rejected" }]);
  expect(await host.cancel(run)).toMatchObject({ status: "waiting", waiting: [{ kind: "outcome" }] });
});

/** A run with a live question open for each of two calls. */
async function askedLive() {
  const peer = await httpPeer("legacy");
  onTestFinished(peer.stop);
  const host = await hosts().open({ mcpServers: { s: { url: peer.url } } });
  const ask = { call: "s/ask", each: ["a", "b"], with: { key: "${{ item }}", text: "", size: 0 } };
  const { run } = await host.run({ plan: { steps: { ask } }, detached: true });
  await vi.waitFor(async () => expect((await host.show(run)).waiting).toHaveLength(2), 10_000);
  return { host, run };
}

test("live questions can be answered one after the other", async () => {
  const { host, run } = await askedLive();
  expect((await host.answer(run, "w1", { colour: "red" })).status).toBe("waiting");
  expect((await host.answer(run, "w2", { colour: "blue" })).status).toBe("completed");
});

test("an answer that has not left when a cancel is heard is not given to the peer", async () => {
  const { host, run } = await askedLive();
  const [, canceled] = await Promise.all([host.answer(run, "w1", { colour: "crimson" }), host.cancel(run)]);
  expect(JSON.stringify(canceled.steps)).not.toContain("crimson");
});

test("a call does not wait behind another step's reservation", async () => {
  const { calls, functions } = noted({ "bank/pay": ["write"], "bank/note": ["write"] });
  const total = { of: "1", atMost: 5, per: "day" };
  const host = await hosts().open({ functions, policy: [{ call: "bank/pay", total }] });
  const { reserve } = SqliteStore.prototype;
  const spy = vi.spyOn(SqliteStore.prototype, "reserve").mockImplementation(function (this: SqliteStore, ...args) {
    calls.push("reserve");
    return reserve.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  // On a busy machine the loop's slice could end, and the reservation be made, before the other step is even evaluated.
  const slice = vi.spyOn(Slice.prototype, "isOver").mockReturnValue(false);
  onTestFinished(() => slice.mockRestore());
  await host.run({ plan: { steps: { pay: { call: "bank/pay" }, note: { call: "bank/note" } } } });
  expect(calls).toEqual(["note", "reserve", "pay"]);
});

test("yes still covers an approval that was open when its process died", async () => {
  const { root, open } = hosts();
  const dist = (path: string): string => JSON.stringify(new URL(`../../dist/src/${path}`, import.meta.url).href);
  const script = `
    const { runtimeLimits } = await import(${dist("limits/run.js")});
    Object.assign(runtimeLimits, { sliceMs: -1, sliceMinMs: -1 }); // A commit after each event.
    const { createHost } = await import(${dist("index.js")});
    const host = await createHost({ root: ${JSON.stringify(root)}, functions: { "bank/pay": { run() {} } } });
    const onUpdate = ({ current }) => current?.().waiting.length && process.kill(process.pid, "SIGKILL");
    await host.run({ plan: ${JSON.stringify({ ...pay().plan, author: "model" })}, yes: true, onUpdate });`;
  expect(spawnSync(process.execPath, ["--input-type=module", "--eval", script]).signal).toBe("SIGKILL");
  const { calls, functions } = noted({ "bank/pay": ["write"] });
  const host = await open({ functions });
  expect([(await host.resume((await host.runs())[0].run)).status, calls]).toEqual(["completed", ["pay"]]);
});
