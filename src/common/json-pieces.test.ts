import fc from "fast-check";
import { expect, test } from "vitest";
import { stringifyJson } from "./json.ts";
import { jsonPieces } from "./json-pieces.ts";
import { ExactNumber } from "./number.ts";

test("the pieces of a document of any size join to its JSON", () => {
  const long = "x\n".repeat(40_000);
  fc.assert(
    fc.property(fc.jsonValue(), fc.constantFrom(0, 2), (small, indent) => {
      const id = new ExactNumber("12345678901234567891");
      const value = { gone: undefined, list: [small, { long, id }, [], undefined, [long]], small, none: {} };
      const pieces = [...jsonPieces(value, indent)];
      expect(pieces.length).toBeGreaterThan(2);
      expect(pieces.join("")).toBe(stringifyJson(value, indent));
    }),
    { seed: 13, numRuns: 30 },
  );
});
