import { describe, expect, test } from "vitest";
import { audit } from "./support.ts";

type Event = [state: string, second?: number, rpc?: number];

const timestamp = (second?: number) => (second === undefined ? undefined : `2026-01-01T00:00:0${second}Z`);
const upper = (state: string) => `TASK_STATE_${state.toUpperCase().replace("-", "_")}`;
const update = ([state, second]: Event) => ({
  kind: "status-update",
  taskId: "t1",
  contextId: "c",
  status: { state, timestamp: timestamp(second) },
});
const current = ([state, second]: Event) => ({
  statusUpdate: { taskId: "t1", status: { state: upper(state), timestamp: timestamp(second) } },
});
const lines = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const reply = (event: Event) => ({ jsonrpc: "2.0", id: event[2] ?? 1, result: current(event) });

const shapes: Record<string, (events: Event[]) => string> = {
  "0.3 updates": (events) => lines(events.map(update)),
  "1.0 updates": (events) => lines(events.map(current)),
  "an array of tasks": (events) =>
    JSON.stringify(
      events.map((event) => ({ id: "t1", status: update(event).status })),
      null,
      2,
    ),
  "server-sent events": (events) =>
    events.map((event) => `: ping\n\nevent: message\ndata: ${JSON.stringify(reply(event))}\n\n`).join(""),
  "Python's field names": (events) => lines(events.map((event) => ({ task_id: "t1", status: update(event).status }))),
  "a logger's lines": (events) =>
    `Listening on 4101\n${events.map((event) => `[2026-01-01 00:00:00] INFO ${JSON.stringify({ event: update(event) })}\n`).join("")}`,
};

const stories: [string, Event[], string[]][] = [
  ["a task that completes", [["submitted"], ["working"], ["working"], ["completed"]], []],
  ["an end that is reported twice", [["completed"], ["completed"]], []],
  ["a task that waits for a person", [["working"], ["input-required"]], []],
  [
    "an old reply that is logged late",
    [
      ["completed", 5],
      ["working", 2],
    ],
    [],
  ],
  ["a task that goes silent", [["submitted"], ["working"]], ["TL1 possible"]],
  ["completed, then working", [["working"], ["completed"], ["working"]], ["X6 violated"]],
  [
    "completed, then working, logged out of order",
    [
      ["working", 3],
      ["completed", 2],
    ],
    ["X6 violated"],
  ],
  ["canceled, then completed, then working", [["canceled"], ["completed"], ["working"]], ["TL11 violated"]],
  [
    "failed, then completed",
    [
      ["failed", 1],
      ["completed", 1],
    ],
    ["TL9 violated"],
  ],
];

describe.each(Object.entries(shapes))("%s", (_, write) => {
  test.each(stories)("%s", async (_, events, faults) => {
    const report = await audit(write(events));
    expect([report.faults, report.problems, report.read.tasks]).toEqual([faults, [], 1]);
  });
});

test("a finding names the lines", async () => {
  const { counterexample, place } = (await audit(lines([update(["completed"]), {}, update(["working"])]))).of("X6");
  expect(counterexample.events.map(({ text }) => text)).toEqual([
    "line 1: task t1 is completed",
    "line 3: task t1 is working",
  ]);
  expect(place.line).toBe(3);
});

test("with no times, replies to different requests may have crossed", async () => {
  expect((await audit(lines([reply(["completed", undefined, 1]), reply(["working", undefined, 2])]))).faults).toEqual([
    "X6 possible",
  ]);
});

test("two contexts may each have a task of one id", async () => {
  const other = (state: string) => ({ ...update([state]), contextId: "d" });
  expect((await audit(lines([update(["completed"]), other("working"), other("failed")]))).faults).toEqual([]);
});

test("a request with no reply is possible, in a log that has replies", async () => {
  const ask = (id: number) => ({ jsonrpc: "2.0", id, method: "SendMessage", params: {} });
  const verdict = async (...records: object[]) => (await audit(lines(records))).of("HP13").verdict;
  expect(await verdict(ask(1), ask(2), reply(["completed"]))).toBe("possible");
  expect(await verdict(ask(1), ask(2), reply(["completed"]), { jsonrpc: "2.0", id: 2, error: { code: -32602 } })).toBe(
    "holds",
  );
  expect(await verdict(ask(1), update(["completed"]))).toBe("unobservable");
});
