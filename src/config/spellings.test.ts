import { expect, test } from "vitest";
import { problemsOf, said } from "../../test/plan/support.ts";
import { readPlan } from "../plan/format.ts";
import { checkInputSpellings, checkPlanSpellings, parseSpelled } from "./spellings.ts";

const read = (text: string, file = "a.yaml") => parseSpelled(Buffer.from(text), file);

function check(source: string, inputs = "{}", file?: string): string {
  const document = read(source, file);
  const plan = readPlan(document.value);
  return said(
    problemsOf(() => {
      checkPlanSpellings(plan, document);
      checkInputSpellings(plan, read(inputs), []);
    }),
  );
}

const step = (text: string, more = ""): string => `steps:\n  a: { call: x/y, with: { t: "${text}" }, ${more} }\n`;

test.each([
  [step("python:${{ item }}", "each: [3.9, 3.10]"), "{}", "3.10"],
  [step("at ${{ item.sha }}", "each: [{ sha: 12345e6 }]"), "{}", "12345e6"],
  [`inputs: { v: { default: 0x1F } }\n${step("#${{ inputs.v }}")}`, "{}", "0x1F"],
  [`${step("v${{ steps.v.output.n }}")}  v: { call: host/value, with: { n: 1.0 } }`, "{}", "1.0"],
  [`inputs: { v: {} }\n${step("v${{ inputs.v }}")}`, "v: 1.10", "1.10"],
  [`inputs: { v: {} }\n${step("v${{ item.n }}", "each: inputs.v")}`, "v: [n: 1.10]", "1.10"],
])("a number that text would spell otherwise is refused: %s %s", (source, inputs, written) => {
  expect(check(source, inputs)).toContain(`Write "${written}" in quotes`);
});

test("a number that stays one, is declared one, or is written in JSON is taken", () => {
  expect(check(step("${{ item }}", "each: [10.50]"))).toBe("");
  expect(check(step("to ${{ item.to }}", "each: [{ to: 7, amount: 10.50 }]"))).toBe("");
  expect(check(`inputs: { v: { type: number } }\n${step("pay ${{ inputs.v }}")}`, "v: 10.50")).toBe("");
  expect(check('{"steps":{"a":{"call":"x/y","each":[1.10],"with":{"t":"v${{ item }}"}}}}', "{}", "a.json")).toBe("");
});

test("a phone number keeps its plus", () => {
  expect(read("[+4915112345678, +5]").value).toEqual(["+4915112345678", 5]);
});
