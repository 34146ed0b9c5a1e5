// What the HTML report shows. The page's script only draws it.
import { reportLimits } from "../../limits/workflows.ts";
import { preview } from "../../logic/model.ts";
import type { Counterexample } from "../../logic/report.ts";
import { type Finding, type Inspection, isPathEvent, type PlainGraph, type Subject } from "./types.ts";

export interface Played {
  kind: "Counterexample" | "Witness";
  scenes: { text: string; step?: string; state?: string }[];
  loopStart?: number;
  /** The states along the path, where the subject has no graph. */
  graph?: PlainGraph;
}

export interface Entry extends Omit<Finding, "counterexample" | "witness"> {
  played?: Played;
}

export interface Page extends Omit<Inspection, "properties"> {
  file: string;
  entries: Entry[];
  graph?: PlainGraph;
  /** Nodes that are not drawn. */
  leftOut: number;
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : preview(value));

function playedOf({ events, states, loopStart }: Counterexample, kind: Played["kind"]): Played {
  const skipped = Math.max(0, events.length - reportLimits.pathEvents);
  const kept = events.slice(skipped);
  const loop = loopStart === undefined || loopStart < skipped ? undefined : loopStart - skipped;
  const opening = skipped > 0 ? `${skipped.toLocaleString("en-US")} earlier steps are left out` : "The start";
  if (!states) {
    const scenes = kept.map((event) =>
      isPathEvent(event) ? { text: event.text, step: event.node, state: event.state } : { text: textOf(event) },
    );
    if (skipped === 0) return { kind, scenes, loopStart: loop };
    return { kind, scenes: [{ text: opening }, ...scenes], loopStart: loop === undefined ? loop : loop + 1 };
  }
  const keys = states.slice(skipped).map((state) => JSON.stringify(state));
  const ids = keys.map((key) => String(keys.indexOf(key)));
  const texts = kept.map((event) => (isPathEvent(event) ? event.text : textOf(event)));
  const shown = (at: number): string => textOf(states[skipped + at]);
  const graph = {
    nodes: [...new Set(ids)].map((id) => ({ id, label: `State ${id}`, detail: shown(Number(id)) })),
    edges: texts.map((label, at) => ({ from: ids[at] as string, to: ids[at + 1] as string, label })),
  };
  const scenes = [opening, ...texts].map((text, at) => ({ text: `${text}: ${shown(at)}`, step: ids[at] }));
  const drawn = graph.nodes.length <= reportLimits.drawnNodes;
  return { kind, scenes, loopStart: loop === undefined ? loop : loop + 1, ...(drawn && { graph }) };
}

/** Of a large graph, the nodes that findings and their paths name. */
function drawnOf(graph: PlainGraph, entries: readonly Entry[]): PlainGraph {
  if (graph.nodes.length <= reportLimits.drawnNodes) return graph;
  const named = entries.flatMap(({ step, played }) => [step, ...(played?.scenes ?? []).map((scene) => scene.step)]);
  const wanted = new Set([...new Set(named)].slice(0, reportLimits.drawnNodes));
  const found = graph.nodes.filter(({ id }) => wanted.has(id));
  const nodes = found.length > 0 ? found : graph.nodes.slice(0, reportLimits.drawnNodes);
  const ids = new Set(nodes.map(({ id }) => id));
  return { nodes, edges: graph.edges.filter(({ from, to }) => ids.has(from) && ids.has(to)) };
}

export function pageOf({ properties, ...report }: Inspection, { file, graph }: Subject): Page {
  const entries = properties.map(({ counterexample, witness, ...finding }): Entry => {
    const path = counterexample ?? witness;
    return { ...finding, played: path && playedOf(path, counterexample ? "Counterexample" : "Witness") };
  });
  const drawn = graph && drawnOf(graph, entries);
  return { ...report, file, entries, graph: drawn, leftOut: (graph?.nodes.length ?? 0) - (drawn?.nodes.length ?? 0) };
}
