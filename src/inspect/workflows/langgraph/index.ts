import type { PlainGraph } from "../../report/types.ts";
import { mayChange, requireDeclaredExist } from "../effects.ts";
import { Joins } from "../joins.ts";
import { Topology } from "../topology.ts";
import type { Declared, Workflow } from "../types.ts";
import { listOf } from "../wording.ts";
import { endless, unreached } from "./faults.ts";
import { type Barrier, END, type GraphNode, START, type StateGraph } from "./graph.ts";
import { idle, next, type State } from "./run.ts";

type Edge = PlainGraph["edges"][number] & { unseen?: boolean };

function edgesOf({ nodes, barriers }: StateGraph): Edge[] {
  const own = [...nodes.values()].flatMap(({ name: from, next: targets, routers }): Edge[] => {
    const choices = routers.flatMap((router) => router.choices);
    const likely = new Set(choices.flatMap((choice) => (choice.basis === "unseen" ? [] : choice.targets)));
    const routed = [...new Set(choices.flatMap((choice) => choice.targets))];
    return [
      ...targets.map((to) => ({ from, to })),
      ...routed.map((to) => ({ from, to, dashed: true, unseen: !likely.has(to) })),
    ];
  });
  return [
    ...own,
    ...barriers.flatMap(({ sources, target: to }) => sources.map((from) => ({ from, to, label: "join" }))),
  ];
}

/** Plain edges first; then each set of edges into one node as a barrier, and all of them together. */
function readingsOf(graph: StateGraph, topology: Topology): Barrier[][] {
  if (!graph.isDump) return [graph.barriers];
  const barriers = [...graph.nodes.keys()].flatMap((target) => {
    const isPlain = (from: string): boolean => graph.nodes.get(from)?.next.includes(target) === true;
    const sources = topology
      .before(target)
      .filter((from) => from !== START && isPlain(from) && !topology.returns({ from, to: target }));
    return sources.length > 1 ? [{ sources, target }] : [];
  });
  return [[], ...barriers.map((barrier) => [barrier]), ...(barriers.length > 1 ? [barriers] : [])];
}

export function langGraphWorkflow(graph: StateGraph, file: string, declared: Declared): Workflow<State> {
  const all = [...graph.nodes.values()].filter(({ name }) => name !== START);
  const nodes = all.map(({ name }) => name);
  requireDeclaredExist(declared, [...nodes, ...all.flatMap(({ tools }) => tools.map(({ name }) => name))]);
  const edges = edgesOf(graph);
  const topology = new Topology(edges, [START]);
  const joined = nodes.filter((name) => topology.before(name).length > 1);
  const readings = readingsOf(graph, topology);
  const runner = { graph, topology, joins: new Joins(joined, topology), readings };
  const tried = (exercised: boolean): "holds" | "not-exercised" => (exercised ? "holds" : "not-exercised");
  const writes = all.some(({ effect, retried }) => retried || effect.kind === "write");
  return {
    source: `LangGraph ${graph.isDump ? "dump" : "graph"}${graph.name ? ` "${graph.name}"` : ""}`,
    graph: {
      nodes: [START, ...nodes, END].map((id) => ({ id, ...describe(id, graph.nodes.get(id)) })),
      edges: edges.filter(({ unseen }) => !unseen).map(({ unseen: _, ...edge }) => edge),
    },
    nodes,
    placeOf: (name) => graph.nodes.get(name)?.place ?? { file },
    initial: idle,
    next: (state) => next(runner, state),
    loops: [...topology.loopHeads].map((head) => endless(graph, topology, head)),
    unreached: (started) => unreached(graph, topology, started),
    otherwise: {
      HP10: tried(joined.length > 0),
      TL5: tried(readings.some(({ length }) => length > 0)),
      X1: graph.isDump ? { unobservable: "A dump does not show retry policies." } : tried(writes),
      W1: tried(topology.loopHeads.size > 0),
      W2: "holds",
      W3: exposure(graph, all),
    },
    assumptions: [
      "Each router can pick any of its targets, whatever the others did.",
      "A subgraph, and all the Sends to one node in a step, count as one node. A node fails only to be retried.",
      ...(graph.isDump ? [] : ["A node or tool does what the verb in its name says, unless you say otherwise."]),
    ],
  };
}

function describe(id: string, node: GraphNode | undefined): { label?: string; detail?: string } {
  if (!node || id === START) return { label: id === START ? "START" : "END" };
  const notes = [node.deferred && "deferred", node.retried && "retried", node.pauses && "interrupts"];
  return { detail: [...notes, ...node.tools.map(({ name }) => name)].filter(Boolean).join(", ") || undefined };
}

function exposure({ isDump }: StateGraph, nodes: GraphNode[]): Workflow["otherwise"]["W3"] {
  if (isDump) return { unobservable: "A dump does not show tools." };
  const holders = nodes.filter(({ tools }) => tools.length > 0);
  if (holders.length === 0)
    return { unobservable: "The graph has no ToolNode, and tools that code calls are not seen." };
  const open = holders.some(
    ({ tools, pauses }) => pauses !== "before" && tools.some(({ effect }) => mayChange(effect)),
  );
  const tools = holders.flatMap((holder) => holder.tools);
  // A name can show that a tool reads from outside, but not that it does not.
  const unsure = tools.filter(({ effect }) => effect.kind === "unknown" || (effect.kind === "read" && !effect.outside));
  if (!open || unsure.length === 0) return "holds";
  const names = listOf(unsure.map(({ name }) => name));
  return {
    unobservable: `The graph does not show what is read by ${names}. Name those that read outside content with --reads.`,
  };
}
