import { expect, test } from "vitest";
import { Said } from "./grounding.ts";

test.each<[string, number[], number[]]>([
  ["invest $1,000", [1000, -1000], [1, 0, 100]],
  ["pay 80.50, then 3.", [80.5, 3], [80, 50]],
  ["invest 1.000", [], [1, 1000]],
  ["put in 2.5k or 3 million", [2500, 3e6], [2.5, 3]],
  ["15% of it, or .5", [15, 0.15, 0.5], [5]],
  ["two hundred and fifty dollars", [250], [2, 50, 200]],
  ["a thousand, or twenty-five", [1000, 25], [20, 5, 1]],
  ["half of it", [2, 0.5], [50]],
  ["I want to invest", [], [0, 1, 50]],
])("%j gives %j and not %j", (text, given, not) => {
  const said = new Said([text]);
  expect([...given, ...not].filter((value) => said.hasNumber(value))).toEqual(given);
});

test("a name is the user's when all its parts are", () => {
  const said = new Said(["Move Café.txt into old", "把文件发给小王"]);
  expect(["old/cafe.txt", "new/cafe.txt", "ol", "小王"].map((name) => said.hasWords(name))).toEqual([
    true,
    false,
    false,
    true,
  ]);
});
