import fc from "fast-check";
import { expect, test } from "vitest";
import { Slots } from "./slots.ts";

test("it holds what a Map would, after any sets and deletes", () => {
  const key = fc.oneof(fc.integer({ min: -2, max: 6 }), fc.constant(5000));
  const changes = fc.array(fc.tuple(key, fc.option(fc.nat(), { freq: 2 })), { maxLength: 60, size: "max" });
  const agrees = (list) => {
    const [slots, map] = [new Slots(-2), new Map()];
    for (const [key, value] of list) {
      for (const one of [slots, map]) value === null ? one.delete(key) : one.set(key, value);
      for (const [other] of list) expect(slots.get(other)).toBe(map.get(other));
    }
    expect(slots.entries()).toEqual([...map].sort(([a], [b]) => a - b).map(([key, value]) => ({ key, value })));
  };
  fc.assert(fc.property(changes, agrees), { seed: 1, numRuns: 60 });
});
