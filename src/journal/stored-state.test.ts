// The fixtures hold journals that stop part-way, each with the state that the kernel which wrote it had there.
// Version 1 is from 0fe2a7e. Never write them anew: users' stores hold the like.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { lookUp } from "../kernel/sorted-map.ts";
import { step } from "../kernel/step.ts";
import { save } from "../kernel/stored.ts";
import { toArray } from "../kernel/vector.ts";
import { RunMonitor } from "../verify/monitor.ts";
import { armedTimers, isAtWork, loadState } from "./stored-state.ts";

const runsOf = (version) =>
  readFileSync(new URL(`../../test/verify/fixtures/states-v${version}.jsonl`, import.meta.url), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

function append(entries, event) {
  const before = loadState(entries);
  const next = step(before, event);
  entries.push(JSON.parse(JSON.stringify({ v: 2, event, moves: next.moves, saved: save(before, next) })));
  expect(loadState(entries)).toEqual(next.state);
  return next;
}

describe.each([1, 2])("a journal of version %i", (version) => {
  test.each(runsOf(version))("at $name loads as it was, and its run ends", ({ entries, host, totals, tasks }) => {
    const state = loadState(entries);
    expect(state).toMatchObject(host);
    expect(toArray(state.nodes).map(({ task }) => task)).toMatchObject(tasks);
    for (const [key, sum] of totals) expect(lookUp(state.totals, key)).toBe(sum);

    if (isAtWork(state)) append(entries, { type: "recovered", probe: false });
    for (let armed = armedTimers(state); armed.length > 0; armed = armedTimers(loadState(entries)))
      append(entries, { type: "deadlinePassed", task: armed.at(-1)[0], timer: armed.at(-1)[1] });
    expect(loadState(entries).phase).toBe("responded");
    const monitor = new RunMonitor({ settings: state.settings, formulas: [] });
    expect(entries.flatMap(({ event, moves }) => monitor.observe(event, moves) ?? [])).toEqual([]);
  });
});

test("a wait that version 1 left open is answered as number 0, and its call is sent with the approved arguments", () => {
  const { entries } = runsOf(1).find(({ name }) => name === "a repeat");
  const { task, evaluation } = entries.at(-1).event;
  const answer = { type: "answered", task, wait: "approval", answer: "yes" };
  expect(append(entries, { ...answer, number: 1 }).moves).toEqual([]);
  expect(append(entries, { ...answer, number: 0, blanket: true }).moves).toEqual([]);
  append(entries, { ...answer, number: 0 });
  const { commands } = append(entries, { type: "evaluated", task, evaluation });
  expect(commands).toContainEqual(expect.objectContaining({ type: "send", args: evaluation.args }));
});

test("records of a later version are refused", () => {
  const [{ entries }] = runsOf(2);
  expect(() => loadState(entries.with(1, { ...entries[1], saved: { v: 2 } }))).toThrow(/version 2/);
});
