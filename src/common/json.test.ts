import fc from "fast-check";
import { expect, test } from "vitest";
import { canonical, jsonOf, mask, maskText, parseJson, stringifyJson, unmask, unmaskText } from "./json.ts";
import { addNumbers, compareNumbers, ExactNumber, plainDigits } from "./number.ts";

test.each([
  "1234567890123456789",
  "-9007199254740993",
  "1000000000000000000000",
  "1234567890123456789.0",
  "1.234567890123456789e18",
  "0.1000000000000000055511151231257827",
  "1e400",
  "1E-400",
  "12e17",
])("%s keeps its spelling, also beside text that looks like it", (number) => {
  const text = `{"__proto__":${number},"say":"a \\" ${number} \\\\","all":[${number},1.5]}`;
  expect(stringifyJson(parseJson(text))).toBe(text);
  expect(unmaskText(JSON.stringify(mask(unmask(JSON.parse(maskText(text))))))).toBe(text);
  expect(canonical(parseJson(number))).toBe(number);
});

test("a number that a double holds is a plain number", () => {
  expect(parseJson("[10.50, 1e2, 9007199254740991, 0.30000000000000004, 1e300, 1.0000000000000000]")).toEqual([
    10.5, 100, 9007199254740991, 0.30000000000000004, 1e300, 1,
  ]);
});

test("any number comes back with its value", () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][-+]?\d{1,3})?$/);
  const property = fc.property(number, (text) => {
    expect(compareNumbers(stringifyJson(parseJson(text)), text)).toBe(0);
    expect(compareNumbers(plainDigits(text), text)).toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("long numbers are found on any line, and never within text", () => {
  const digits = fc.bigInt(10n ** 17n, 10n ** 22n).map((whole) => `${whole}1`);
  const leaf = fc.oneof(
    digits.map((text) => new ExactNumber(text)),
    digits.map((text) => `a "\n ${text}, b`),
    fc.integer(),
  );
  const value = fc.array(fc.oneof(leaf, fc.array(leaf), fc.dictionary(fc.constantFrom("a", "b"), leaf)));
  const property = fc.property(value, fc.constantFrom(0, 2), (given, indent) => {
    expect(stringifyJson(parseJson(stringifyJson(given, indent)))).toBe(stringifyJson(given));
  });
  fc.assert(property, { seed: 1 });
});

test("sums and comparisons agree with whole-number arithmetic", () => {
  const cents = fc.bigInt(-(10n ** 25n), 10n ** 25n);
  const property = fc.property(cents, cents, (a, b) => {
    expect(compareNumbers(addNumbers(`${a}e-2`, `${b}e-2`), `${a + b}e-2`)).toBe(0);
    expect(Math.sign(compareNumbers(`${a}e-2`, `${b}e-2`))).toBe(Math.sign(Number(a - b)));
  });
  fc.assert(property, { seed: 1 });
  expect([addNumbers(0.1, 0.2), addNumbers(1e15, 4), plainDigits(1e-7)]).toEqual([0.3, 1000000000000004, "0.0000001"]);
});

test("what is not JSON is refused, although a mask would make it so", () => {
  expect(() => parseJson("{ 12345678901234567890: 1 }")).toThrow(SyntaxError);
});

test("a program's values keep their meaning, or are refused", () => {
  const id = new ExactNumber("1234567890123456789");
  const given = { id: BigInt(id), small: 7n, set: new Set([1]), map: new Map([["a", id]]), bytes: Buffer.from("hi") };
  expect(jsonOf(given, (bytes) => bytes.length)).toEqual({ id, small: 7, set: [1], map: { a: id }, bytes: 2 });
  expect(() => jsonOf({ a: Number.NaN })).toThrow("it holds NaN");
  expect(JSON.stringify(id)).toBe('"1234567890123456789"');
});
