import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "./clock.ts";
import { Deadlines } from "./deadlines.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function armed(durations, timer = "call") {
  const fired = [];
  const began = performance.now();
  const deadlines = new Deadlines(systemClock, ({ task }, { ms }) => {
    deadlines.disarm(task);
    fired.push([task, performance.now() - began, ms]);
  });
  for (const [task, duration] of durations) deadlines.arm(task, timer, duration, 0);
  deadlines.start();
  return { deadlines, fired };
}

test("each fires at its own time, whatever the order of arming, and one that is disarmed does not", () => {
  const { deadlines, fired } = armed([150_000, 10, 30, 20].map((ms, at) => [at - 2, { ms }]));
  deadlines.disarm(-1);
  vi.advanceTimersByTime(200_000);
  expect(fired).toEqual([
    [1, 20, 20],
    [0, 30, 30],
    [-2, 150_000, 150_000],
  ]);
  expect([deadlines.busy, vi.getTimerCount()]).toEqual([false, 0]);
});

test("a call's time runs from its commit, however long that took", () => {
  const { deadlines, fired } = armed([[0, { ms: 10 }]]);
  deadlines.arm(1, "call", { ms: 5 }, 0);
  vi.advanceTimersByTime(100);
  deadlines.start();
  vi.advanceTimersByTime(100);
  expect(fired).toEqual([
    [0, 10, 10],
    [1, 105, 5],
  ]);
});

test.each([
  ["call", -3_600_000, 90_000],
  ["call", 3_600_000, 90_000],
  ["approval", -3_600_000, 90_000],
  ["approval", 3_600_000, 60_000],
])("the deadline of a %s, with the date moved by %i ms, fires after %i", (timer, shiftMs, afterMs) => {
  const { fired } = armed([[0, { ms: 90_000 }]], timer);
  vi.setSystemTime(shiftMs);
  vi.advanceTimersByTime(200_000);
  expect(fired).toEqual([[0, afterMs, 90_000]]);
});

test("the usual idle time-out begins with the first sign of life, and a step's own at once", () => {
  const idle = (afterFirstSign) => ({ ms: 1000, idle: { ms: 10, afterFirstSign } });
  const { deadlines, fired } = armed([true, true, false].map((afterFirstSign, task) => [task, idle(afterFirstSign)]));
  vi.advanceTimersByTime(50);
  deadlines.signOfLife(0);
  vi.advanceTimersByTime(8);
  deadlines.signOfLife(0);
  vi.advanceTimersByTime(2000);
  expect(fired).toEqual([
    [2, 10, 10],
    [0, 68, 10],
    [1, 1000, 1000],
  ]);
});

test("a stop leaves no timer", () => {
  armed([[0, { ms: 10 }]]).deadlines.stop();
  expect(vi.getTimerCount()).toBe(0);
});
