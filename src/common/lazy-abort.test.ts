import { expect, test, vi } from "vitest";
import { LazyAbort } from "./lazy-abort.ts";

test("its signal has the first reason, whether it was read before the abort or after", () => {
  const [early, late] = [new LazyAbort(), new LazyAbort()];
  const { signal } = early;
  expect(signal.aborted).toBe(false);
  for (const reason of ["first", "second"]) for (const one of [early, late]) one.abort(reason);
  expect([signal.reason, late.signal.reason]).toEqual(["first", "first"]);
  expect(early.signal).toBe(signal);
});

test("each listener that is left hears once", () => {
  const lazy = new LazyAbort();
  const [kept, removed] = [vi.fn(), vi.fn()];
  for (const listener of [removed, kept]) lazy.addEventListener("abort", listener);
  lazy.removeEventListener("abort", removed);
  lazy.abort();
  lazy.abort();
  expect([lazy.aborted, kept.mock.calls.length, removed.mock.calls.length]).toEqual([true, 1, 0]);
});
