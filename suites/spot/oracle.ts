import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Bits, has } from "../../src/logic/bits.ts";
import { type Digraph, successorsOf } from "../../src/logic/digraph.ts";
import { type Atom, atomKey, atomsOf, type Formula, logicOf, not } from "../../src/logic/formula.ts";

/** A whole graph whose initial state is 0, and the states of each atom. A Checker is one. */
export interface Labelled {
  graph: Digraph;
  satisfying(atom: Atom): Bits;
}

/**
 * Spot's verdict on each formula: whether it holds on the fair paths of the graph. A CTL formula gets one if LTL can say
 * the same or the opposite; otherwise its answer is undefined. Each fairness condition is about one state.
 */
export function askSpot(
  model: Labelled,
  formulas: readonly Formula[],
  fairness: readonly Formula[] = [],
): (boolean | undefined)[] {
  const atoms = atomsOf(...formulas, ...fairness);
  const names = new Map(atoms.map((atom, index) => [atomKey(atom), `p${index}`]));
  const claims = formulas.map((formula) => [formula, not(formula)].find(isLinear));
  const lines = claims.map((claim) => (claim ? `!(${spotText(claim, names)})` : "0"));
  const automata = spot("ltl2tgba", ["--low", "--any", "--name=%L", "-F", "-"], lines.join("\n"));
  const labels = atoms.map((atom) => model.satisfying(atom));
  const numbers = new Map(atoms.map((atom, index) => [atomKey(atom), labels[index] as Bits]));
  const conditions = fairness.map(
    (condition) => (state: number) => isTrue(condition, (atom) => has(numbers.get(atomKey(atom)) as Bits, state)),
  );
  const tests = labels.map((bits) => (state: number) => has(bits, state));
  const broken = intersecting(automata, hoa(model.graph, tests, conditions, 0, "graph"));
  return claims.map((claim, index) => claim && broken.has(String(index + 1)) !== (claim === formulas[index]));
}

/** The names of those `automata` that share a word with `other`. */
export function intersecting(automata: string, other: string): Set<string> {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-spot-"));
  try {
    const file = join(folder, "other.hoa");
    writeFileSync(file, other);
    return new Set(spot("autfilt", [`--intersect=${file}`, "--stats=%M"], automata).split("\n"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function spot(tool: string, args: string[], input = ""): string {
  const { status, stdout, stderr, error } = spawnSync(tool, args, { input, encoding: "utf8", maxBuffer: 2 ** 30 });
  if (error) throw new Error(`Spot's ${tool} did not run (${error.message}). .ci/suites/spot.sh installs it.`);
  // Spot exits with 1 when nothing matches.
  if (status !== 0 && status !== 1) throw new Error(`Spot's ${tool} failed: ${stderr}`);
  return stdout;
}

type Test = (state: number) => boolean;

/** The graph as a generalized Büchi automaton over p0, p1 and so on. */
export function hoa(graph: Digraph, atoms: Test[], fairness: Test[], start: number, name: string): string {
  const lines = [
    "HOA: v1",
    `name: "${name}"`,
    `States: ${graph.size}`,
    `Start: ${start}`,
    `AP: ${atoms.length} ${atoms.map((_, index) => `"p${index}"`).join(" ")}`,
    `Acceptance: ${fairness.length} ${fairness.map((_, index) => `Inf(${index})`).join("&") || "t"}`,
    "--BODY--",
  ];
  for (let state = 0; state < graph.size; state++) {
    const label = atoms.map((test, index) => (test(state) ? index : `!${index}`)).join("&") || "t";
    const marks = fairness.flatMap((test, index) => (test(state) ? [index] : []));
    lines.push(`State: [${label}] ${state} {${marks.join(" ")}}`, successorsOf(graph, state).join(" "));
  }
  return `${lines.join("\n")}\n--END--\n`;
}

/** LTL, or CTL that means the same without its quantifiers: no choice in it depends on the future. */
function isLinear(formula: Formula): boolean {
  if (logicOf(formula) !== "ctl") return true;
  switch (formula.kind) {
    case "AX":
    case "AG":
      return isLinear(formula.of);
    case "AF":
      return !logicOf(formula.of);
    case "AU":
      return !logicOf(formula.left) && !logicOf(formula.right);
    case "and":
      return formula.parts.every(isLinear);
    case "or":
      return formula.parts.filter(logicOf).length === 1 && formula.parts.every(isLinear);
    case "implies":
      return !logicOf(formula.left) && isLinear(formula.right);
    case "not": {
      const { of } = formula;
      if (of.kind === "EG") return !logicOf(of.of);
      if (of.kind === "EU") return !logicOf(of.left) && isLinear(not(of.right));
      return (of.kind === "EF" || of.kind === "EX") && isLinear(not(of.of));
    }
    default:
      return false;
  }
}

const signs: Record<string, string> = { not: "!", and: "&", or: "|", implies: "->", iff: "<->" };

function spotText(formula: Formula, names: Map<string, string>): string {
  if (formula.kind === "atom") return names.get(atomKey(formula)) as string;
  if (formula.kind === "constant") return formula.value ? "1" : "0";
  const sign = signs[formula.kind] ?? formula.kind.slice(-1);
  const text = (part: Formula): string => `(${spotText(part, names)})`;
  if ("of" in formula) return `${sign}${text(formula.of)}`;
  const parts = "parts" in formula ? formula.parts : [formula.left, formula.right];
  return parts.map(text).join(` ${sign} `) || (formula.kind === "and" ? "1" : "0");
}

function isTrue(formula: Formula, truthOf: (atom: Atom) => boolean): boolean {
  const test = (part: Formula): boolean => isTrue(part, truthOf);
  if (formula.kind === "atom") return truthOf(formula);
  if (formula.kind === "constant") return formula.value;
  if ("of" in formula) return !test(formula.of);
  if ("parts" in formula) return formula.kind === "and" ? formula.parts.every(test) : formula.parts.some(test);
  return formula.kind === "iff"
    ? test(formula.left) === test(formula.right)
    : !test(formula.left) || test(formula.right);
}
