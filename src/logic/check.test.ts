import { describe, expect, test } from "vitest";
import { type Kripke, modelOf, randomFormula, randomKripke, seeded } from "../../test/logic/random.ts";
import { breaks, satisfying } from "../../test/logic/reference.ts";
import { replay } from "../../test/logic/replay.ts";
import { problemsOf, said } from "../../test/plan/support.ts";
import { explore } from "./explore.ts";
import { type CheckOptions, check, type Model } from "./index.ts";
import { parseFormula } from "./parse.ts";

const graph = (successors: number[][], labels: string[], fairness: string[] = []) =>
  modelOf({ successors, labels, fairness });

/** One formula's report, whose trace is first replayed on the model. */
function judged<State>(model: Model<State>, formula: string, options?: CheckOptions) {
  const [property] = check(model, [formula], options).properties;
  const trace = property.counterexample ?? property.witness;
  if (trace) replay(model, trace);
  return property;
}

const counter = (last: number, wraps = false): Model<number> => ({
  initial: 0,
  next: (n) => (n < last || wraps ? [{ event: "up", state: n < last ? n + 1 : 0 }] : []),
  atoms: { first: (n) => n === 0, last: (n) => n === last, five: (n) => n === 5, negative: (n) => n < 0 },
});

describe("on seeded random graphs", () => {
  const graphs = (count: number) =>
    Array.from({ length: count }, (_, seed) => {
      const random = seeded(seed);
      return { random, kripke: randomKripke(random, 12) };
    });

  test("CTL agrees with the textbook fixed points, with fairness and without", () => {
    for (const { random, kripke } of graphs(150)) {
      const model = modelOf(kripke);
      const texts = Array.from({ length: 10 }, () => randomFormula(random, "ctl", 3));
      for (const { formula, verdict, counterexample, witness } of check(model, texts).properties) {
        expect(verdict === "holds", formula).toBe(satisfying(kripke, parseFormula(formula))[0]);
        const trace = counterexample ?? witness;
        if (trace) replay(model, trace);
      }
    }
  });

  test("an LTL counterexample is a fair path that breaks the formula, and no short lasso breaks one that holds", () => {
    for (const { random, kripke } of graphs(100)) {
      const model = modelOf(kripke);
      const texts = Array.from({ length: 6 }, () => randomFormula(random, "ltl", 3));
      for (const { formula, counterexample } of check(model, texts).properties) {
        const traces = counterexample ? [counterexample] : lassos(kripke, 4);
        if (counterexample) replay(model, counterexample);
        const isBroken = traces.some((trace) => breaks(kripke, parseFormula(formula), trace));
        expect(isBroken, formula).toBe(counterexample !== undefined);
      }
    }
  });

  test("a broken invariant is shown by a shortest path, in both logics", () => {
    for (const { kripke } of graphs(200)) {
      const isBad = (state: number) => /ab/.test(kripke.labels[state]);
      let [layer, distance] = [[0], 0];
      for (; distance <= 12 && !layer.some(isBad); distance++) {
        layer = [...new Set(layer.flatMap((state) => kripke.successors[state]))];
      }
      for (const formula of ["AG !(a && b)", "G !(a && b)", "!F(a && b)"]) {
        const { counterexample } = judged(modelOf({ ...kripke, fairness: [] }), formula);
        expect(counterexample?.events.length ?? 13, formula).toBe(distance);
      }
    }
  });

  test("with a state limit nothing holds, and what is violated is violated in the whole graph", () => {
    let violated = 0;
    for (const { random, kripke } of graphs(300)) {
      const model = modelOf(kripke);
      const texts = Array.from({ length: 8 }, (_, at) => randomFormula(random, at % 2 ? "ctl" : "ltl", 3));
      const whole = check(model, texts);
      if (whole.states === 1) continue;
      const cut = check(model, texts, { statesMax: 1 + random(whole.states - 1) });
      expect(cut.holds).toBe(false);
      for (const [at, { formula, verdict, counterexample }] of cut.properties.entries()) {
        if (verdict === "inconclusive") continue;
        expect([verdict, whole.properties[at].verdict], formula).toEqual(["violated", "violated"]);
        replay(model, counterexample);
        violated++;
      }
    }
    expect(violated).toBeGreaterThan(50);
  });
});

/** Every path from the start, of at most `length` steps, that ends in a state which it has passed. */
function lassos({ successors }: Kripke, length: number) {
  const found = [];
  let paths = [[0]];
  for (let step = 0; step < length; step++) {
    const after = (state: number) => new Set(successors[state].length > 0 ? successors[state] : [state]);
    paths = paths.flatMap((path) => [...after(path.at(-1))].map((state) => [...path, state]));
    for (const states of paths) {
      const loopStart = states.indexOf(states.at(-1));
      if (loopStart < states.length - 1) found.push({ states, events: states.slice(1), loopStart });
    }
  }
  return found;
}

describe("liveness", () => {
  // It may spin between 1 and 2 forever, or leave for 3.
  const edges = [[1], [2], [1, 3], []];

  test.each(["AF b", "F b", "AG(a -> AF b)", "G(a -> F b)"])("%s fails with a loop, unless it is unfair", (formula) => {
    const labels = ["a", "", "", "bf"];
    expect(judged(graph(edges, labels), formula).counterexample).toMatchObject({ states: [0, 1, 2, 1], loopStart: 1 });
    expect(judged(graph(edges, labels, ["f"]), formula).verdict).toBe("holds");
    expect(judged(graph(edges, labels), formula, { fairness: ["f"] }).verdict).toBe("holds");
  });

  test.each(["AF b", "F b"])("the loop that breaks %s meets every fairness condition", (formula) => {
    const { states, loopStart } = judged(
      graph([[0, 1, 2], [0], [0]], ["", "f", "g"], ["f", "g"]),
      formula,
    ).counterexample;
    expect(states.slice(loopStart)).toEqual(expect.arrayContaining([1, 2]));
  });

  test.each(["AF negative", "F negative"])("a state without successors repeats forever: %s", (formula) => {
    expect(judged(counter(2), formula).counterexample).toEqual({
      events: ["up", "up"],
      states: [0, 1, 2],
      loopStart: 2,
    });
  });

  test("a claim that some path exists gets a witness", () => {
    expect(judged(counter(9), "EF five").witness.states).toEqual([0, 1, 2, 3, 4, 5]);
  });

  test("a fairness condition is about one state", () => {
    expect(said(problemsOf(() => check(counter(1), [], { fairness: ["F last"] })))).toMatch(/^FAIRNESS_TEMPORAL/);
  });
});

describe("vacuity", () => {
  test.each(["AG(negative -> AF last)", "G(negative -> F last)", "AG(five -> AG(first -> last))"])(
    "%s holds only for want of its trigger",
    (formula) => {
      const { verdict, vacuous, explanation } = judged(counter(9), formula);
      expect([verdict, vacuous]).toEqual(["holds", true]);
      expect(explanation).toMatch(/trigger (negative|first) /);
    },
  );

  test.each(["AG(five -> AF last)", "G(five -> F last)", "AG !negative"])("%s is put to the test", (formula) => {
    expect(judged(counter(9), formula)).toEqual({ id: "F1", formula, verdict: "holds" });
  });

  test("with no fair path, everything holds and says why", () => {
    expect(judged(counter(9), "G false", { fairness: ["negative"] })).toMatchObject({
      vacuous: true,
      explanation: expect.stringContaining("No path meets the fairness"),
    });
  });

  test("a value that no state has is pointed out", () => {
    const model = { initial: { phase: "ready" }, next: () => [] };
    expect(judged(model, "AG phase != redy").explanation).toBe(
      'No reachable state has phase = redy. Did you mean "ready"?',
    );
  });
});

describe("limits", () => {
  test("a path of 200,000 steps overflows nothing", () => {
    const last = 200_000;
    const formulas = ["AG !last", "G !last", "AF negative", "F G !first", "AG EF first", "G F last"];
    const { properties } = check(counter(last, true), formulas);
    expect(properties.map(({ verdict, counterexample }) => counterexample?.events.length ?? verdict)).toEqual([
      last,
      last,
      last + 1,
      last + 1,
      "holds",
      "holds",
    ]);
  });

  test("an endless model is inconclusive, but for what its first states refute", () => {
    const report = check(counter(Infinity), ["AG !negative", "F five", "AG !five"], { statesMax: 100 });
    expect(report.properties.map(({ verdict }) => verdict)).toEqual(["inconclusive", "inconclusive", "violated"]);
    expect(report).toMatchObject({ holds: false, states: 100, problems: [{ code: "STATE_LIMIT" }] });
  });

  test("a limit that is met exactly cuts nothing", () => {
    expect(check(counter(9, true), ["AG !negative"], { statesMax: 10 })).toMatchObject({ holds: true, states: 10 });
  });

  test("exploration stops when its memory is full", () => {
    expect(explore(counter(Infinity), { bytesMax: 100_000 }).limit).toBe("memory");
  });

  test("a formula whose automaton is too large is inconclusive", () => {
    const parts = Array.from({ length: 14 }, (_, at) => `(${"X ".repeat(at + 1)}a && ${"X ".repeat(at + 1)}b)`);
    expect(judged(graph([[0]], ["ab"]), parts.join(" || "))).toMatchObject({
      verdict: "inconclusive",
      explanation: expect.stringContaining("Split the formula"),
    });
  });

  test("progress is told on long work", () => {
    const seen = [];
    check(counter(10_000), [], { onProgress: ({ expanded }) => seen.push(expanded) });
    expect(seen).toEqual([4096, 8192]);
  });
});

describe("models", () => {
  test("states with one key count as one, and keep their whole value", () => {
    const model = {
      initial: { on: false, steps: 0 },
      next: ({ on, steps }) => [{ event: "flip", state: { on: !on, steps: steps + 1 } }],
      key: ({ on }) => on,
    };
    const { states, properties } = check(model, ["AG on = false"]);
    expect(states).toBe(2);
    expect(properties[0].counterexample.states.at(-1)).toEqual({ on: true, steps: 1 });
  });

  let calls = 0;
  const to = (state: unknown) => () => [{ event: "go", state }];
  test.each([
    [{ initial: undefined }, /^MODEL_MALFORMED.*no "initial"/],
    [{ next: 1 }, /^MODEL_MALFORMED.*no "next"/],
    [{ atoms: { p: true } }, /^MODEL_MALFORMED.*"p" is not a function/],
    [{ atoms: { p: async () => true } }, /^MODEL_MALFORMED.*promise/],
    [{ atoms: { pp: () => true, q: () => true } }, /^UNKNOWN_ATOM.*no atom "p".*pp, q/],
    [{ fairness: "p" }, /^MODEL_MALFORMED.*"fairness"/],
    [{ next: async () => [] }, /^MODEL_MALFORMED.*a promise/],
    [{ next: () => [1] }, /^MODEL_MALFORMED.*listed 1/],
    [{ next: (state) => state.a.b }, /^MODEL_THREW.*next\(\) threw on the state \{"n":0\}/],
    [{ atoms: { p: (state) => state.a.b } }, /^MODEL_THREW.*atom "p"/],
    [{ next: (state) => [{ event: state.n++, state }] }, /^MODEL_MUTATES.*\{"n":0\} to \{"n":1\}/],
    [{ next: to(new Map()) }, /^MODEL_NOT_JSON.*follows \{"n":0\} holds an instance of Map/],
    [{ next: ({ n }) => (n ? [] : to({ n: ++calls })()) }, /^MODEL_UNSTABLE/],
  ])("a bad one is named: %#", (fault, message) => {
    const model = { initial: { n: 0 }, next: () => [], atoms: { p: ({ n }) => n === 0 }, ...fault };
    expect(said(problemsOf(() => check(model, ["AG p"])))).toMatch(message);
  });
});
