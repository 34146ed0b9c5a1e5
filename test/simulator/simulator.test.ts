import { afterEach, expect, test, vi } from "vitest";
import { Committer } from "../../src/orchestrator/committer.ts";
import { RunContext } from "../../src/orchestrator/context.ts";
import { Deadlines } from "../../src/orchestrator/deadlines.ts";
import { Lookups } from "../../src/orchestrator/ledger/lookups.ts";
import { RunLedger } from "../../src/orchestrator/ledger/run-ledger.ts";
import { Pending } from "../../src/orchestrator/pending.ts";
import { SqliteLedger } from "../../src/store/sqlite/ledger.ts";
import { SqliteStore } from "../../src/store/sqlite/sqlite-store.ts";
import { faultNames } from "./script.ts";
import { simulate } from "./simulate.ts";
import { World } from "./world.ts";

afterEach(() => vi.restoreAllMocks());

test("every fault strikes, every way out of a doubt is taken, and all holds", async () => {
  const tally = {};
  for (let seed = 0; seed < 400; seed++) expect((await simulate(seed, { tally })).failures, `seed ${seed}`).toEqual([]);
  const expected = [
    ...faultNames.map((name) => `fault ${name}`),
    ...["call", "answer", "repeat", "reattach", "resend", "reconcile"].map((name) => `ok by ${name}`),
    ...["approval", "question", "sign-in", "outcome"].map((name) => `wait ${name}`),
    ...["repeat", "key", "earlier", "event", "timer"].map((name) => `wait ${name}`),
    ...["started again", "retried", "restored", "settled done", "settled not-done", "batch answered", "skipped"],
    ...["adopt", "undone", "window passed", "cause items", "cause max"],
    ...["total", "calls", "order", "not-done", "unsettled", "expired", "invalid"].map((name) => `cause ${name}`),
    ...["fenced", "recovered", "replan", "expand", "RETRY_SCHEDULED", "FALLBACK_SELECTED"],
  ];
  expect(expected.filter((name) => !tally[name])).toEqual([]);
});

test.each([
  [5331, "a run that died before its plan was stored goes on beside a new start"],
  [45916, "a restored run with no plan runs out of time, and is started again"],
  [105737, "a restored run completes beside a new start, without a write that it made after the backup"],
  [133825, "an answer reaches a process that was replaced while it stood still"],
  [151580, "a full disk keeps a process from letting go of a run that it also follows"],
  [46545, "a restored run with no plan is canceled, and is started again"],
  [668594, "a call that was in flight in a backup failed after it, and its fallback paid"],
  [840501, "a sign-in, a change of the tool and a cancel share one commit"],
])("seed %i: %s", async (seed) => expect((await simulate(seed)).failures).toEqual([]));

test("a step that only holds steps is not taken for a capability that is gone", async () => {
  const lines: string[] = [];
  for (let seed = 0; seed < 30; seed++) await simulate(seed, { log: (line) => lines.push(line) });
  expect(lines.some((line) => line.includes('"host/steps"'))).toBe(true);
  expect(lines.filter((line) => line.includes("registryChanged host/steps"))).toEqual([]);
});

test("a crash before and after each write to the store, one at a time", async () => {
  for (let seed = 0; seed < 12; seed++) {
    const { crashPoints } = await simulate(seed);
    for (let crashAt = 0; crashAt < crashPoints; crashAt++) {
      expect((await simulate(seed, { crashAt })).failures, `--replay ${seed} --crash-at ${crashAt}`).toEqual([]);
    }
  }
});

test("a seed replays to the same journals, whatever ran before it", async () => {
  const heads = async (seeds: number[]): Promise<string[]> => {
    const found: string[] = [];
    for (const seed of seeds) found.push(...(await simulate(seed)).heads);
    return found.sort();
  };
  const seeds = Array.from({ length: 30 }, (_, seed) => seed);
  expect(await heads(seeds.toReversed())).toEqual(await heads(seeds));
});

/** Replaces a method by one that is given the original. */
function patch(owner: object, method: string, change: (original, ...args) => unknown): void {
  const original = owner[method];
  vi.spyOn(owner, method).mockImplementation(function (this: object, ...args) {
    return change(original.bind(this), ...args);
  });
}

const mishear = (when: object, as: object) => () =>
  patch(Pending.prototype, "take", (take) => {
    const input = take();
    const fits = input?.event && Object.entries(when).every(([key, value]) => input.event[key] === value);
    return fits ? { ...input, event: { ...input.event, ...as } } : input;
  });

const sabotages: [what: string, caughtAs: string, sabotage: () => void][] = [
  ["takes a lost reply for a refusal", "double write", mishear({ reply: "unknown" }, { reply: "nothing-ran" })],
  ["takes a failure for a success", "false story", mishear({ reply: "reported" }, { reply: "ok" })],
  ["takes a no for a yes", "unapproved", mishear({ wait: "approval" }, { answer: "yes" })],
  [
    "sends before the journal is written",
    "double write",
    () =>
      patch(Committer.prototype, "commit", async (commit, append) => {
        const committed = commit(append);
        committed.catch(() => {});
        return append.create || append.leave || append.receipts.length > 0 ? committed : [];
      }),
  ],
  [
    "sends an empty idempotency key",
    "double write",
    () => patch(RunContext.prototype, "gateRequest", (request, ...args) => ({ ...request(...args), actionId: "" })),
  ],
  ["ignores daily totals", "total exceeded", () => patch(SqliteStore.prototype, "reserve", async () => ({}))],
  [
    "finds every key free in the ledger",
    "paid twice",
    () => patch(Lookups.prototype, "reading", (judge, reading) => judge({ ...reading, rows: [] })),
  ],
  ["ignores idempotency windows", "double write", () => patch(RunLedger.prototype, "withholds", () => undefined)],
  ["trusts a restored backup", "paid twice", () => patch(SqliteLedger.prototype, "markRestored", async () => {})],
  [
    "sends each undo twice",
    "undone without having been done",
    () =>
      patch(World.prototype, "invoke", (invoke, caller, tool, ...rest) => {
        if (tool.name === "reverse") invoke(caller, tool, ...rest);
        return invoke(caller, tool, ...rest);
      }),
  ],
  ["sets no timers", "hang", () => patch(Deadlines.prototype, "start", () => {})],
  [
    "drops an entry from the journal",
    "audit",
    () => patch(SqliteStore.prototype, "links", async (links, ...range) => (await links(...range)).toSpliced(2, 1)),
  ],
];

test.each(sabotages)("a loop that %s is caught: %s", async (_, caughtAs, sabotage) => {
  sabotage();
  let caught = false;
  for (let seed = 0; seed < 3000 && !caught; seed++) {
    caught = (await simulate(seed)).failures.some((failure) => failure.startsWith(caughtAs));
  }
  expect(caught).toBe(true);
});
