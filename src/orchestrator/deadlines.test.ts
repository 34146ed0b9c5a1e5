import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "./clock.ts";
import { Deadlines } from "./deadlines.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function armed(spans) {
  const fired = [];
  const deadlines = new Deadlines({ ...systemClock, now: () => Date.now() }, (task) => fired.push([task, Date.now()]));
  for (const [task, span] of spans) deadlines.arm(task, "call", span, 0);
  deadlines.start();
  return { deadlines, fired };
}

test("each fires at its own time, whatever the order of arming, and one that is disarmed does not", () => {
  const { deadlines, fired } = armed([150_000, 10, 30, 20].map((dueAt, at) => [at - 2, { dueAt }]));
  deadlines.disarm(-1);
  vi.advanceTimersByTime(200_000);
  expect(fired).toEqual([
    [1, 20],
    [0, 30],
    [-2, 150_000],
  ]);
  expect([deadlines.busy, vi.getTimerCount()]).toEqual([false, 0]);
});

test("one that is not yet started, or is held, is not fired by another's timer", () => {
  const { deadlines, fired } = armed([0, 1].map((task) => [task, { dueAt: 10 }]));
  deadlines.hold(1);
  deadlines.arm(2, "call", { dueAt: 5 }, 0);
  vi.advanceTimersByTime(100);
  expect(fired).toEqual([[0, 10]]);
  deadlines.unhold(1);
  deadlines.start();
  vi.advanceTimersByTime(100);
  expect(fired.slice(1)).toEqual([
    [2, 100],
    [1, 110],
  ]);
});

test("a sign of life puts off an idle time-out, and a stop leaves no timer", () => {
  const { deadlines, fired } = armed([10, 500].map((idleMs, task) => [task, { dueAt: 1000, idleMs }]));
  vi.advanceTimersByTime(8);
  deadlines.hear(0);
  vi.advanceTimersByTime(20);
  deadlines.stop();
  expect([fired, vi.getTimerCount()]).toEqual([[[0, 18]], 0]);
});
