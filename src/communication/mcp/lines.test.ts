import fc from "fast-check";
import { expect, test } from "vitest";
import { Lines } from "./lines.ts";

function split(text: string, bytesMax: number, chunkBytes: number): [string, boolean][] {
  const seen: [string, boolean][] = [];
  const lines = new Lines(bytesMax, (line, oversized) => seen.push([line, oversized]));
  const bytes = Buffer.from(text);
  for (let from = 0; from < bytes.length; from += chunkBytes) lines.add(bytes.subarray(from, from + chunkBytes));
  return seen;
}

test("a line is whole however its bytes arrive, less a BOM and a carriage return", () => {
  for (const chunkBytes of [1, 2, 100]) {
    expect(split("\uFEFFé🙂\r\n\nb\nunfinished", 100, chunkBytes)).toEqual([
      ["é🙂", false],
      ["b", false],
    ]);
  }
});

test("the outline of an oversized response has its id and isError, whatever its result holds", () => {
  const awkward = fc.string({
    unit: fc.constantFrom('"', "\\", "{", "]", "é", '"id":1', "x".repeat(100)),
    maxLength: 12,
  });
  const property = fc.property(
    fc.jsonValue(),
    awkward,
    fc.nat(),
    fc.integer({ min: 1, max: 300 }),
    (value, text, id, chunk) => {
      const message = {
        result: { content: [{ text, id: -1 }], text, value: [value], isError: true },
        jsonrpc: "2.0",
        id,
      };
      const [big, next] = split(`${JSON.stringify(message)}\nnext\n`, 10, chunk);
      expect(JSON.parse(big?.[0] ?? "")).toMatchObject({ id, result: { content: 0, value: 0, isError: true } });
      expect([big?.[1], next]).toEqual([true, ["next", false]]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("an outline is bounded even when the top level is huge", () => {
  const [[outline = ""] = []] = split(`[${"1,".repeat(100_000)}1]\n`, 10, 65_536);
  expect(outline.length).toBeLessThanOrEqual(16_384);
});
