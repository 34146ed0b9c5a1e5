import type { AnyStateNode } from "xstate";
import type { Locate } from "../../../common/document.ts";
import { not, or } from "../../../logic/formula.ts";
import type { PlainGraph } from "../../report/types.ts";
import { atom, unary } from "../certainty.ts";
import { mayChange, requireDeclaredExist } from "../effects.ts";
import { deadStretches, Topology } from "../topology.ts";
import type { Claim, Declared, Fault, Move, Workflow } from "../types.ts";
import { listOf } from "../wording.ts";
import { ALWAYS, refused, type Source } from "./machine.ts";
import { idle, nameOf, Runner, type State } from "./run.ts";

const childrenOf = (node: AnyStateNode): AnyStateNode[] => Object.values(node.states);

const withDescendants = (node: AnyStateNode): AnyStateNode[] => [node, ...childrenOf(node).flatMap(withDescendants)];

const ROOT = "(machine)";

const idOf = (node: AnyStateNode): string => nameOf(node) || ROOT;

function edgesOf(node: AnyStateNode, runner: Runner): PlainGraph["edges"] {
  const events = runner.states.get(nameOf(node))?.events ?? [];
  const labelOf = (type: string): string => {
    const own = events.find((event) => event.type === type && event.kind !== "outside");
    return type === ALWAYS ? "always" : type.startsWith("xstate.done.") ? "done" : (own?.text ?? type);
  };
  const first = node.type === "parallel" ? childrenOf(node) : node.type === "compound" ? node.initial.target : [];
  const transitions = [...node.transitions].flatMap(([type, list]) =>
    list.flatMap(({ target = [] }) => target.map((to) => ({ from: idOf(node), to: idOf(to), label: labelOf(type) }))),
  );
  return [...first.map((child) => ({ from: idOf(node), to: idOf(child), dashed: true })), ...transitions];
}

const lastEntered = (path: readonly Move[]): string => path.flatMap(({ starts = [] }) => starts).at(-1) ?? ROOT;

/** The order of events is up to the world, so what can be asked is that a way out always remains. */
const finishable: Claim = {
  formula: unary("AG", unary("EF", atom("marked", "finish"))),
  describe: (path) => ({
    property: "HP1",
    node: lastEntered(path),
    explanation: `Once the machine is in "${lastEntered(path)}", no events lead to a final state, so it never gives its output.`,
    remedy: "Add a transition that leads on from there, or make that state final.",
  }),
};

const leavable = (name: string): Claim => ({
  formula: unary("AG", unary("EF", or(not(atom("inside", name)), atom("marked", "finish")))),
  describe: (path) => ({
    property: "TL5",
    node: name,
    explanation: `"${name}" is done when all its regions are. After "${lastEntered(path)}" one of them can never reach a final state, and nothing else leads out.`,
    remedy: `Give each region a way to a final state from everywhere, or give "${name}" a time-out.`,
  }),
});

export function xstateWorkflow(source: Source, file: string, declared: Declared, locate?: Locate): Workflow<State> {
  try {
    return workflowOf(source, file, declared, locate);
  } catch (error) {
    // XState checks some of a config only when that part is first read.
    throw refused(error, file);
  }
}

function workflowOf(source: Source, file: string, declared: Declared, locate?: Locate): Workflow<State> {
  const runner = new Runner(source, file, declared);
  const { root } = runner.machine;
  const all = withDescendants(root);
  const real = all.filter((node) => node !== root && node.type !== "history");
  const nodes = real.map(nameOf);
  requireDeclaredExist(declared, [...nodes, ...[...runner.states.values()].flatMap(({ actors }) => actors)]);
  const edges = all.flatMap((node) => edgesOf(node, runner));
  const topology = new Topology(edges, [ROOT]);
  const joins = real.filter((node) => node.type === "parallel" && node.config.onDone).map(nameOf);
  const ends = (node: AnyStateNode): boolean =>
    node.type === "parallel" ? childrenOf(node).every(ends) : childrenOf(node).some(({ type }) => type === "final");
  const tried = (exercised: boolean): "holds" | "not-exercised" => (exercised ? "holds" : "not-exercised");
  // A state leaves by its parents' transitions too, so any target of the machine's own events may be on a cycle.
  const own = all.flatMap((node) =>
    [...node.transitions]
      .filter(([type]) => /^(hostproof:|xstate\.done\.)/.test(type))
      .flatMap(([, list]) => list.flatMap(({ target = [] }) => target.map(idOf))),
  );
  return {
    source: `XState machine${source.config.id ? ` "${source.config.id}"` : ""}`,
    graph: {
      nodes: all.map((node) => ({ id: idOf(node), detail: node.type === "atomic" ? undefined : node.type })),
      edges,
    },
    nodes,
    placeOf: (name) => locate?.(runner.states.get(name)?.path ?? []) ?? { file },
    initial: idle,
    next: (state) => runner.next(state),
    loops: [...new Set(own)].map(endless),
    claims: [...(ends(root) ? [finishable] : []), ...joins.map(leavable)],
    unreached: (started) =>
      deadStretches(
        nodes.filter((name) => !started.has(name)),
        topology,
      ).map(({ first, rest }) => ({
        property: "W2",
        node: first,
        explanation: `No events lead to "${first}"${rest.length > 0 ? `, nor to the states after it: ${listOf(rest)}` : ""}.`,
        remedy: "Add a transition to it, or remove it.",
      })),
    otherwise: {
      HP1: tried(ends(root)),
      TL5: tried(joins.length > 0),
      X1: tried(nodes.some((name) => mayChange(runner.effectOf(name)))),
      W1: tried(own.length > 0),
      W2: tried(nodes.length > 0),
    },
    assumptions: [
      "Any event can arrive at any time, and each guard can go either way. No context is kept.",
      "An actor fails only where onError says what happens then.",
    ],
  };
}

const endless = (node: string): Fault => ({
  property: "W1",
  node,
  explanation: `Nothing limits how often the machine comes back to "${node}" with no event from outside.`,
  remedy: "Count the rounds in the context, and guard the way back.",
  // A poller or a traffic light is meant to go round.
  atMost: "possible",
});
