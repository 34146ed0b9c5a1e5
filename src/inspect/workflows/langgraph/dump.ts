// Reads what `get_graph().to_json()` gives in Python, and `toJSON()` in JavaScript.
import type { Locate } from "../../../common/document.ts";
import { isObject, type Json, type JsonObject } from "../../../common/json.ts";
import { ProblemError } from "../../../common/problem.ts";
import { requireSize } from "../bounds.ts";
import { anyOf, END, type GraphNode, START, type StateGraph } from "./graph.ts";

type Dump = JsonObject & { nodes: Json[]; edges: Json[] };

export const isGraphDump = (value: unknown): value is Dump =>
  isObject(value) &&
  Array.isArray(value.edges) &&
  Array.isArray(value.nodes) &&
  value.nodes.some((node) => isObject(node) && node.id === START);

export function readGraphDump(dump: Dump, locate: Locate, file: string): StateGraph {
  requireSize(file, { nodes: dump.nodes.length, edges: dump.edges.length });
  const malformed = (path: (string | number)[], cause: string): ProblemError =>
    new ProblemError({ code: "WORKFLOW_MALFORMED", cause, remedy: "Dump the graph again.", ...locate(path) });
  const idOf = (id: Json | undefined): string | undefined =>
    typeof id === "string" || typeof id === "number" ? String(id) : undefined;

  const nodes = new Map<string, GraphNode>();
  for (const [index, node] of dump.nodes.entries()) {
    const name = isObject(node) ? idOf(node.id) : undefined;
    if (!isObject(node) || name === undefined) throw malformed(["nodes", index], 'This node has no "id".');
    if (nodes.has(name)) throw malformed(["nodes", index], `Two nodes have the id "${name}".`);
    if (name === END) continue;
    const { defer, __interrupt: pause } = isObject(node.metadata) ? node.metadata : ({} as JsonObject);
    nodes.set(name, {
      name,
      next: [],
      routers: [],
      deferred: defer === true,
      pauses: typeof pause !== "string" ? undefined : pause.includes("before") ? "before" : "after",
      retried: false,
      effect: { kind: "unknown" },
      tools: [],
      place: locate(["nodes", index, "id"]),
    });
  }

  const conditional = new Map<GraphNode, Set<string>>();
  for (const [index, edge] of dump.edges.entries()) {
    const [source, target] = isObject(edge) ? [idOf(edge.source), idOf(edge.target)] : [];
    const from = source === undefined ? undefined : nodes.get(source);
    if (!isObject(edge) || !from || target === undefined || (target !== END && !nodes.has(target))) {
      throw malformed(["edges", index], "This edge does not lead from one of the graph's nodes to another.");
    }
    if (edge.conditional === true) conditional.set(from, (conditional.get(from) ?? new Set()).add(target));
    else from.next.push(target);
  }
  for (const [node, targets] of conditional) node.routers.push({ choices: anyOf([...targets]), counts: true });
  return { nodes, barriers: [], isDump: true };
}
