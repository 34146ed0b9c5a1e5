import { expect, test } from "vitest";
import { atomNames, randomFormula, randomLabel, seeded } from "../../test/logic/random.ts";
import { holdsOnLasso } from "../../test/logic/reference.ts";
import { problemsOf, said } from "../../test/plan/support.ts";
import { compileMonitor } from "./index.ts";
import { parseFormula } from "./parse.ts";

const atoms = Object.fromEntries(atomNames.map((name) => [name, (label: string) => label.includes(name)]));

/** The verdict after each position, and at the end. */
function watch(formula: string, trace: string[]) {
  const monitor = compileMonitor(formula, atoms)();
  return [...trace.map((label) => monitor.step(label)), monitor.end()].join(" ");
}

test.each([
  ["G(a -> F b)", ["", "a", "b"], "not-exercised pending holds holds"],
  ["G(a -> F b)", ["a", ""], "pending pending violated"],
  ["G(a -> F b)", ["b"], "not-exercised not-exercised"],
  ["AG(a -> AF b)", ["a", "b"], "pending holds holds"],
  ["G(a -> X b)", ["a", "", "ab"], "pending violated violated violated"],
  ["!b W a", ["", "a", "b"], "holds holds holds holds"],
  ["!b W a", ["", "b", "a"], "holds violated violated violated"],
  ["EF a", ["", "a", ""], "pending holds holds holds"],
  ["EF a", [""], "pending not-exercised"],
  ["G a", [], "not-exercised"],
])("%s on %j: %s", (formula, trace, expected) => {
  expect(watch(formula, trace)).toBe(expected);
});

test("the last verdict is LTL's on the trace whose last position repeats, and a violation is final", () => {
  const random = seeded(1);
  for (let round = 0; round < 400; round++) {
    const text = randomFormula(random, "ltl", 3);
    const start = compileMonitor(text, atoms);
    for (let traces = 0; traces < 5; traces++) {
      const trace = Array.from({ length: 1 + random(6) }, () => randomLabel(random));
      const monitor = start();
      const brokenEarly = trace.map((label) => monitor.step(label)).includes("violated");
      const holds = holdsOnLasso(parseFormula(text), trace, trace.length - 1);
      expect([monitor.end() !== "violated", brokenEarly && holds], `${text} on ${trace}`).toEqual([holds, false]);
    }
  }
});

test("monitors of one formula are apart, and say where it broke", () => {
  const start = compileMonitor("G !a", atoms);
  const [one, other] = [start(), start()];
  for (const label of ["", "", "a", ""]) one.step(label);
  other.step("");
  expect([one.violatedAt, other.violatedAt, other.end()]).toEqual([2, undefined, "holds"]);
  expect(() => other.step("")).toThrow("has ended");
});

const bits = { bit: (state: number, at: string) => (state >> Number(at)) & 1 };
const anyBit = (count: number) => Array.from({ length: count }, (_, at) => `bit(${at})`).join(" || ");

test("thirty atoms, and a long trace", () => {
  const monitor = compileMonitor(`G(${anyBit(30)})`, bits)();
  for (let step = 0; step < 100_000; step++) monitor.step(1 << (step % 30));
  expect([monitor.verdict, monitor.step(0), monitor.violatedAt]).toEqual(["holds", "violated", 100_000]);
});

test.each([
  ["AG EF bit(0)", "FORMULA_NOT_LINEAR"],
  [`G(${anyBit(31)})`, "FORMULA_TOO_LARGE"],
  ["G bits", "UNKNOWN_ATOM"],
])("what a monitor cannot judge is refused: %#", (formula, code) => {
  expect(said(problemsOf(() => compileMonitor(formula, bits)))).toContain(code);
});
