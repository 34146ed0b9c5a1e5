import { expect, test } from "vitest";
import { ExactNumber } from "../common/number.ts";
import { parsedOrText } from "./output.ts";

test.each(["1.10", "5.0", "12345e67", "1e999", "1e-7", "007", " 5", "5\n", "-0", "true ", '"\\u0041"', "{a}", ""])(
  "%j stays text",
  (text) => {
    expect(parsedOrText(text)).toBe(text);
  },
);

test.each([
  ["42", 42],
  ["-0.0000001", -1e-7],
  ["true", true],
  ["null", null],
  ['"a"', "a"],
  ["12345678901234567890", new ExactNumber("12345678901234567890")],
  [' { "id": [9007199254740993] }\n', { id: [new ExactNumber("9007199254740993")] }],
])("%j is parsed", (text, value) => {
  expect(parsedOrText(text)).toStrictEqual(value);
});
