import { expect, test } from "vitest";
import { pick, randomFormula, seeded } from "../../test/logic/random.ts";
import { problemsOf } from "../../test/plan/support.ts";
import type { Logic } from "./formula.ts";
import { parseFormula } from "./parse.ts";
import { printFormula } from "./print.ts";

const reprinted = (text: string) => printFormula(parseFormula(text));

test.each([
  ["a || b && c", "a || (b && c)"],
  ["a -> b -> c", "a -> (b -> c)"],
  ["a -> b <-> c", "(a -> b) <-> c"],
  ["a U b && c", "(a U b) && c"],
  ["!a U b R c", "!a U (b R c)"],
  ["G a -> F b", "G(a) -> F(b)"],
  ["GF a", "G(F(a))"],
  ["AGEF a", "AG(EF(a))"],
  ["A(a U b || c)", "A[a U (b || c)]"],
  ["E[a U A[b U c]]", "E[a U A[b U c]]"],
  ["¬a ∧ b → c ∨ d", "(!a && b) -> (c || d)"],
  ["a & b => c | TRUE", "(a && b) -> (c || true)"],
  [`invoked("bank/transfer") && to('a b', 2)`, 'invoked("bank/transfer") && to("a b", "2")'],
  ["task.state == READY", "task.state = READY"],
  ["n ≠ -1", 'n != "-1"'],
  ["state in {A, B}", "state = A || state = B"],
  ["G(F = 1)", "G(F = 1)"],
  ["Failed && Größe && A", "Failed && Größe && A"],
  ["\uFEFFAG(a\r\n\u00a0-> b)", "AG(a -> b)"],
])("%s reads as %s", (text, expected) => {
  expect(reprinted(text)).toBe(expected);
});

test.each<[string, string, RegExp, Logic?]>([
  ["", "1:1", /Expected a formula, but the formula ends/],
  ["AG(a ->", "1:8", /Expected a formula/],
  ["AG(a b)", "1:6", /Expected "\)", but found "b"/],
  ["AG(a)\n  && )", "2:6", /found "\)"/],
  ["a)", "1:2", /an operator or the end/],
  ["A[a && b]", "1:9", /Expected "U".*A\[p U q\]/],
  ["AG(F a)", "1:4", /"F" is an operator of LTL, and this formula is CTL/],
  ["AG(a U b)", "1:6", /"U" is an operator of LTL/],
  ["G a", "1:1", /give it as LTL/, "ctl"],
  ["a && EF b", "1:6", /give it as CTL/, "ltl"],
  ["AG(n < 3)", "1:6", /no arithmetic/],
  ['p("a)', "1:3", /never closed/],
  ['p("\\q")', "1:3", /bad escape/],
  ["p(bank/transfer)", "1:7", /in quotes/],
  ["state in A", "1:10", /Expected "\{"/],
  ["state =", "1:8", /Expected a value/],
])("%j is refused at %s", (text, place, message, logic) => {
  const [problem] = problemsOf(() => parseFormula(text, logic));
  expect(`${problem.code} ${problem.line}:${problem.column}`).toBe(`FORMULA_SYNTAX ${place}`);
  expect(`${problem.cause} ${problem.remedy}`).toMatch(message);
});

test.each(["(", "!", "G ", "G", "a -> ", "a <-> ", "a U ", "A[", "a && "])("%j many times over is refused", (piece) => {
  const [problem] = problemsOf(() => parseFormula(`${piece.repeat(piece === "a && " ? 30_000 : 10_000)} a`));
  expect(problem.code).toBe("FORMULA_TOO_LARGE");
});

test("a printed formula reads back the same", () => {
  const random = seeded(1);
  const shape = (text: string) => JSON.stringify(parseFormula(text), (key, value) => (key === "place" ? 0 : value));
  for (let round = 0; round < 500; round++) {
    const text = randomFormula(random, pick(random, ["ctl", "ltl"]), 4);
    expect(shape(reprinted(text))).toBe(shape(text));
  }
});

test("fuzz: any text is a formula, or a problem with a place inside it", () => {
  const random = seeded(2);
  const pieces = [...`()[]{}!&|=,"'\\\n <->.\0\ud800∈AEXFGURW`, "in", "a", "->", "true", "AG", "-1", "p(", " U "];
  let accepted = 0;
  for (let round = 0; round < 10_000; round++) {
    let text = randomFormula(random, pick(random, ["ctl", "ltl"]), 3);
    for (let edits = 1 + random(3); edits > 0; edits--) {
      const at = random(text.length + 1);
      text = text.slice(0, at) + pick(random, pieces) + text.slice(at + random(3));
    }
    const [problem] = problemsOf(() => parseFormula(text));
    if (!problem) {
      accepted++;
      expect(reprinted(reprinted(text)), text).toBe(reprinted(text));
    } else expect(problem.column, text).toBeLessThanOrEqual(text.split("\n")[problem.line - 1].length + 1);
  }
  expect(accepted).toBeGreaterThan(100);
});
