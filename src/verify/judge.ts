// Checks the properties on one explored graph.
import { add, type Bits, emptyBits } from "../logic/bits.ts";
import { Checker } from "../logic/checker.ts";
import { type Atom, atomKey, atomsOf, type Formula, mapAtoms } from "../logic/formula.ts";
import type { Counterexample } from "../logic/report.ts";
import { meaningOf } from "./atoms.ts";
import type { Claim } from "./claims.ts";
import type { Edge, Kripke, KripkeNode, Row } from "./kripke.ts";
import { storyOf } from "./story.ts";

export interface Finding {
  claim: Claim;
  verdict: "holds" | "violated" | "inconclusive";
  /** It holds, and its trigger fires somewhere. Worked out when asked. */
  isExercised(): boolean;
  counterexample?: Counterexample;
}

export interface JudgeOptions {
  /** The one sub-task that is checked. Default: all. */
  task?: number;
  /** Only paths that end up in the graph's calm copy count. */
  calms?: boolean;
}

/** A property's atom at one place in a row: 0 is the host, and sub-task `i` is at `i + 1`. */
const atPlace = (formula: Formula, place: number): Formula =>
  mapAtoms(formula, (atom) => ({ kind: "atom", name: atom.name, args: [...atom.args, String(place)] }));

function testOf(atom: Atom): (values: readonly number[]) => boolean {
  const place = Number(atom.args.at(-1));
  const test = meaningOf(place === 0 ? "host" : "task", atom);
  return (values) => test(values[place] ?? 0);
}

/** The nodes of each row. There are far fewer rows than nodes, so atoms are tested on rows. */
function nodesByRow(graph: Kripke): Map<Row, number[]> {
  const groups = new Map<Row, number[]>();
  for (let index = 0; index < graph.size; index++) {
    const { row } = graph.state(index);
    const group = groups.get(row);
    if (group) group.push(index);
    else groups.set(row, [index]);
  }
  return groups;
}

export function checkerOn<State>(
  graph: Kripke<State>,
  atoms: readonly Atom[],
  testFor: (atom: Atom) => (values: readonly number[]) => boolean,
  { calms, groups = nodesByRow(graph) }: { calms?: boolean; groups?: Map<Row, number[]> } = {},
): Checker<KripkeNode<State>, Edge<State>> {
  const labels = new Map<string, Bits>();
  const rows = [...groups];
  for (const atom of atoms) {
    const test = testFor(atom);
    const bits = emptyBits(graph.size);
    for (const [{ values }, nodes] of rows) if (test(values)) for (const node of nodes) add(bits, node);
    labels.set(atomKey(atom), bits);
  }
  const calm = ({ original }: KripkeNode<State>): boolean => original !== undefined;
  const fairness: Formula[] = calms ? [{ kind: "atom", name: "calm", args: [] }] : [];
  return new Checker(graph, { labels, fairness, resolve: (name) => (name === "calm" ? calm : undefined) });
}

/** Each claim's formula for the host or for every sub-task, and a checker that knows their atoms. */
export function instancesOn<State>(
  graph: Kripke<State>,
  claims: readonly Claim[],
  { task, calms }: JudgeOptions = {},
): { instances: Formula[][]; checker: Checker<KripkeNode<State>, Edge<State>> } {
  const groups = nodesByRow(graph);
  let width = 1;
  for (const { values } of groups.keys()) width = Math.max(width, values.length);
  const places = task === undefined ? [...Array(width).keys()].slice(1) : [task + 1];
  const instances = claims.map(({ property, formula }) =>
    (property.scope === "host" ? [0] : places).map((place) => atPlace(formula, place)),
  );
  return { instances, checker: checkerOn(graph, atomsOf(...instances.flat()), testOf, { calms, groups }) };
}

export function judge<State>(graph: Kripke<State>, claims: readonly Claim[], options?: JudgeOptions): Finding[] {
  const { instances, checker } = instancesOn(graph, claims, options);
  return claims.map((claim, position): Finding => {
    const formulas = instances[position] as Formula[];
    const broken = formulas.filter((formula) => checker.verdict(formula) === "violated");
    if (broken.length === 0) {
      let fires: boolean | undefined;
      const isExercised = (): boolean => {
        fires ??= formulas.some((formula) => checker.triggerFires(formula));
        return fires;
      };
      return { claim, verdict: graph.limit ? "inconclusive" : "holds", isExercised };
    }
    const [shortest] = broken
      .map((formula) => storyOf(checker.check(formula).counterexample))
      .sort((one, other) => one.events.length - other.events.length);
    return { claim, verdict: "violated", isExercised: () => true, counterexample: shortest };
  });
}
