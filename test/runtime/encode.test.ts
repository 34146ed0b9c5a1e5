import { expect, test, vi } from "vitest";
import { encode } from "../../src/journal/encode.ts";
import { simulate } from "../simulator/simulate.ts";
import { hosts, noted } from "./bench.ts";

const seen = vi.hoisted(() => ({ count: 0, differing: [] as string[][] }));

// Entries change after they are written, so each is compared there and then.
vi.mock("../../src/journal/encode.ts", async (original) => {
  const real = await original();
  return {
    encode(entry) {
      const [text, expected] = [real.encode(entry), JSON.stringify(entry)];
      seen.count += 1;
      if (text !== expected) seen.differing.push([text, expected]);
      return text;
    },
  };
});

test("every entry of faulty runs is written as JSON.stringify would", async () => {
  for (let seed = 0; seed < 200; seed++) await simulate(seed);
  expect(seen.count).toBeGreaterThan(2000);
  expect(seen.differing.slice(0, 1)).toEqual([]);
});

test("so are a real host's, whatever a caller does to the verdicts of an earlier run", async () => {
  const { functions } = noted({ "a/read": ["read"], "a/write": ["write", () => "\ud800\n"] });
  const host = await hosts().open({ functions, policy: [{ name: 'a "rule"', formula: "AG true" }] });
  const steps = {
    first: { call: "a/read", retries: 2 },
    second: { call: "a/write", needs: ["first"], fallback: ["a/read"] },
    third: { call: "a/read", each: [1, 2], after: ["first", "second"], optional: true },
    fourth: { call: "host/value", if: false },
  };
  const before = seen.count;
  const run = await host.run({ plan: { steps } });
  const verdicts = structuredClone(run.properties);
  for (const property of run.properties) property.verdict = "violated";
  const again = await host.run({ plan: { steps } });
  expect((await host.show(again.run)).properties).toEqual(verdicts);
  expect(seen.count - before).toBeGreaterThan(20);
  expect(seen.differing.slice(0, 1)).toEqual([]);
});

test("verdicts that differ from the last run's in one step are not taken for them", () => {
  const entry = (step) => ({
    seq: 0,
    at: 0,
    event: { type: "halted" },
    moves: [],
    notes: { verdicts: [{ id: "X1", verdict: "violated", step }] },
  });
  for (const step of ["a", "b", undefined, "b"]) expect(encode(entry(step))).toBe(JSON.stringify(entry(step)));
});
