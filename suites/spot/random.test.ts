import { expect, test } from "vitest";
import { bitsWhere } from "../../src/logic/bits.ts";
import type { Digraph } from "../../src/logic/digraph.ts";
import { childrenOf, type Formula, logicOfKind, mapChildren } from "../../src/logic/formula.ts";
import { check } from "../../src/logic/index.ts";
import { parseFormula } from "../../src/logic/parse.ts";
import {
  type Kripke,
  modelOf,
  pick,
  type Random,
  randomFormula,
  randomKripke,
  seeded,
} from "../../test/logic/random.ts";
import { breaks, satisfying } from "../../test/logic/reference.ts";
import { replay } from "../../test/logic/replay.ts";
import { askSpot, hoa, intersecting, spot } from "./oracle.ts";

/** Built from the lists, so that Spot does not depend on our explorer. */
function digraphOf({ successors }: Kripke): Digraph {
  const rows = successors.map((targets, state) => (targets.length > 0 ? targets : [state]));
  const starts = [0];
  for (const row of rows) starts.push((starts.at(-1) as number) + row.length);
  return { size: rows.length, starts: Int32Array.from(starts), targets: Int32Array.from(rows.flat()) };
}

const labelled = (kripke: Kripke, name: string) => (state: number) => kripke.labels[state]?.includes(name) ?? false;

function spotVerdicts(kripke: Kripke, texts: string[]): (boolean | undefined)[] {
  const graph = digraphOf(kripke);
  const parse = (text: string): Formula => parseFormula(text);
  const model = { graph, satisfying: ({ name }: { name: string }) => bitsWhere(graph.size, labelled(kripke, name)) };
  return askSpot(model, texts.map(parse), kripke.fairness.map(parse));
}

/** Compares verdicts on `graphs` seeded graphs, and gives the share of formulas that held. */
function compare(graphs: number, sizeMax: number, draw: (random: Random) => string[], judge = spotVerdicts): number {
  const verdicts: boolean[] = [];
  for (let seed = 0; seed < graphs; seed++) {
    const random = seeded(seed);
    const kripke = randomKripke(random, seed % 2 === 0 ? Math.min(6, sizeMax) : sizeMax);
    const texts = draw(random);
    const model = modelOf(kripke);
    const expected = judge(kripke, texts);
    for (const [index, { formula, verdict, counterexample, witness }] of check(model, texts).properties.entries()) {
      const context = `seed ${seed}: ${formula}`;
      expect(expected[index], context).toBeDefined();
      expect(verdict, context).toBe(expected[index] ? "holds" : "violated");
      verdicts.push(verdict === "holds");
      if (witness) replay(model, witness);
      if (!counterexample) continue;
      replay(model, counterexample);
      if (!/[AE]/.test(formula)) expect(breaks(kripke, parseFormula(formula), counterexample), context).toBe(true);
    }
  }
  return verdicts.filter(Boolean).length / verdicts.length;
}

const times = (count: number, make: () => string): string[] => Array.from({ length: count }, make);

function expectMixed(share: number): void {
  expect(share).toBeGreaterThan(0.2);
  expect(share).toBeLessThan(0.8);
}

test("LTL: 10,000 formulas on 200 graphs", () => {
  expectMixed(compare(200, 40, (random) => times(50, () => randomFormula(random, "ltl", 2 + random(3)))));
});

test("CTL that LTL can express: 3,000 formulas on 100 graphs", () => {
  const shapes = [
    ...["AG _", "AF _", "AX _", "A[_ U _]", "EF _", "EG _", "EX _", "E[_ U _]"],
    ...[
      "AG(_ -> AF _)",
      "AG(_ -> AX _)",
      "AG(_ -> AX AG _)",
      "AG(_ -> A[_ U _])",
      "AG AF _",
      "AG(_ -> (AF _ && AX _))",
    ],
  ];
  const claims = ["a", "b", "c", "!a", "(a || b)", "(b && c)", "(a -> c)"];
  const draw = (random: Random): string => pick(random, shapes).replaceAll("_", () => pick(random, claims));
  expectMixed(compare(100, 40, (random) => times(30, () => draw(random))));
});

const pathFormulas: Record<string, string> = { X: "X p0", F: "F p0", G: "G p0", U: "p0 U p1" };
const automata = new Map<string, string>();

/** Any CTL formula, bottom up: for each operator Spot is asked from every state whether a fair path of that kind starts. */
function spotStates(kripke: Kripke, formula: Formula): boolean[] {
  const parts = childrenOf(formula).map((part) => spotStates(kripke, part));
  if (parts.length === 0) return satisfying(kripke, formula);
  if (!logicOfKind(formula.kind)) {
    const labels = kripke.labels.map((_, state) => parts.map((part, index) => (part[state] ? index : "")).join(""));
    const connective = mapChildren(formula, (_, index) => ({ kind: "atom", name: String(index), args: [] }));
    return satisfying({ ...kripke, labels }, connective);
  }
  const universal = formula.kind.startsWith("A");
  const text = `${universal ? "!" : ""}(${pathFormulas[formula.kind.slice(1)]})`;
  const automaton = automata.get(text) ?? spot("ltl2tgba", ["-f", text]);
  automata.set(text, automaton);
  const atoms = parts.map((part) => (state: number) => part[state] as boolean);
  const fairness = kripke.fairness.map((name) => labelled(kripke, name));
  const copies = kripke.labels.map((_, start) => hoa(digraphOf(kripke), atoms, fairness, start, String(start)));
  const found = intersecting(copies.join(""), automaton);
  return kripke.labels.map((_, state) => found.has(String(state)) !== universal);
}

test("nested CTL, an operator at a time: 300 formulas on 60 graphs", () => {
  const judge = (kripke: Kripke, texts: string[]): (boolean | undefined)[] =>
    texts.map((text) => spotStates(kripke, parseFormula(text))[0]);
  expectMixed(compare(60, 12, (random) => times(5, () => randomFormula(random, "ctl", 3)), judge));
});

test("the oracle declines CTL that LTL cannot express", () => {
  const kripke = { successors: [[0]], labels: ["a"], fairness: [] };
  expect(spotVerdicts(kripke, ["AG EF a", "AF AG a", "AG a", "EF b"])).toEqual([undefined, undefined, true, false]);
});
