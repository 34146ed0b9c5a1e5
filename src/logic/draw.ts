import { logicLimits } from "../limits/logic.ts";
import { successorsOf } from "./digraph.ts";
import { explore, type Graph } from "./explore.ts";
import { type Model, preview } from "./model.ts";
import { requireModel } from "./model-atoms.ts";
import type { Counterexample } from "./report.ts";

export type DiagramFormat = "mermaid" | "dot";

export interface DrawOptions<State = unknown, Event = unknown> {
  /** By default a string stands as it is, and anything else as JSON. */
  stateLabel?(state: State): string;
  eventLabel?(event: Event): string;
  /** The states nearest the initial one that are drawn. */
  statesMax?: number;
}

/** Nodes are numbered by their place in `nodes`. The first is the initial one. */
export interface Diagram {
  nodes: string[];
  edges: { from: number; to: number; label: string }[];
}

const labelOf = (value: unknown): string => (typeof value === "string" ? value : value == null ? "" : preview(value));

export function drawModel<State, Event>(
  model: Model<State, Event>,
  format: DiagramFormat,
  options: DrawOptions<State, Event> = {},
): string {
  requireModel(model);
  return drawGraph(explore(model, { statesMax: options.statesMax ?? logicLimits.drawnStates }), format, options);
}

/** Edges to states that are left out lead to one node that says so. */
export function drawGraph<State, Event>(
  graph: Graph<State, Event>,
  format: DiagramFormat,
  { stateLabel = labelOf, eventLabel = labelOf, statesMax = logicLimits.drawnStates }: DrawOptions<State, Event> = {},
): string {
  const drawn = Math.min(graph.size, statesMax);
  const nodes = Array.from({ length: drawn }, (_, index) => stateLabel(graph.state(index)));
  const edges = nodes.flatMap((_, from) => {
    if (from >= graph.expanded) return [{ from, to: drawn, label: "" }];
    const targets = successorsOf(graph, from);
    return graph
      .events(from)
      .map((event, choice) => ({ from, to: Math.min(targets[choice] as number, drawn), label: eventLabel(event) }));
  });
  if (edges.some(({ to }) => to === drawn)) nodes.push("more states, not drawn");
  return drawDiagram({ nodes, edges }, format);
}

/** A counterexample or witness. Its loop is an edge back. */
export function drawTrace(
  { events, states, loopStart }: Counterexample,
  format: DiagramFormat,
  { stateLabel = labelOf, eventLabel = labelOf }: Omit<DrawOptions, "statesMax"> = {},
): string {
  const stays = loopStart === events.length;
  const length = loopStart === undefined || stays ? events.length + 1 : events.length;
  const nodes = Array.from({ length }, (_, index) => (states ? stateLabel(states[index]) : String(index)));
  const edges = events.map((event, from) => {
    return { from, to: from + 1 < length ? from + 1 : (loopStart as number), label: eventLabel(event) };
  });
  if (stays) edges.push({ from: loopStart, to: loopStart, label: "stays forever" });
  return drawDiagram({ nodes, edges }, format);
}

export const drawDiagram = (diagram: Diagram, format: DiagramFormat): string =>
  `${(format === "dot" ? dotLines(diagram) : mermaidLines(diagram)).join("\n")}\n`;

function mermaidLines({ nodes, edges }: Diagram): string[] {
  // Mermaid reads HTML, Markdown, directives and icons inside quotes, so all but plain characters become codes.
  const quoted = (label: string): string => {
    const coded = (line: string): string =>
      line.replace(/[^\p{L}\p{N} .,=/?!'+-]/gu, (sign) => `#${sign.codePointAt(0)};`);
    return `"${linesOf(label).map(coded).join("<br>") || " "}"`;
  };
  return [
    "flowchart TD",
    ...nodes.map((label, index) => (index === 0 ? `  s0([${quoted(label)}])` : `  s${index}[${quoted(label)}]`)),
    ...edges.map(({ from, to, label }) => `  s${from} -->${label ? `|${quoted(label)}|` : ""} s${to}`),
  ];
}

function dotLines({ nodes, edges }: Diagram): string[] {
  const escaped = (line: string): string => line.replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;");
  const quoted = (label: string): string => `"${linesOf(label).map(escaped).join("\\n")}"`;
  return [
    "digraph {",
    "  node [shape=box];",
    ...nodes.map((label, index) => `  s${index} [label=${quoted(label)}${index === 0 ? ", style=rounded" : ""}];`),
    ...edges.map(({ from, to, label }) => `  s${from} -> s${to} [label=${quoted(label)}];`),
    "}",
  ];
}

const linesOf = (label: string): string[] =>
  label.split(/\r?\n/).map((line) => line.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, " "));
