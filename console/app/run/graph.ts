// From a plan or a run to what is drawn. Steps and items get their words and colours here, and nowhere else.
import type { Run, RunStep, Wait } from "../../../src/journal/run.ts";
import type { Outline, RunSummary } from "../../../src/server/api-types.ts";
import { lookOf } from "../../graph/look.tsx";
import type { GraphEdge, GraphNode } from "../../graph/types.ts";
import { visible } from "../text.ts";

export interface Drawing {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

export const hasEnded = ({ state }: RunStep): boolean => ["COMPLETED", "ERROR", "CANCELED"].includes(state);

export const isOpen = ({ status }: Pick<Run, "status">): boolean => status === "running" || status === "waiting";

/** A dry run that passed did nothing, and must not look as if it had. */
export function standingOf({
  status,
  dryRun,
  canceling,
}: Pick<RunSummary & Run, "status" | "dryRun" | "canceling">): string {
  if (canceling) return "canceling";
  return dryRun && status === "completed" ? "planned only" : status;
}

/** The step of the plan that holds `files[2]` or `settle[3]/pay`. */
export const baseOf = (name: string): string => name.replace(/[[/].*/s, "");

/** What holds it directly. Nothing for a step of the plan. */
export const ownerOf = (name: string): string | undefined => /^(.+)(\[\d+\]|\/[^/[]+)$/s.exec(name)?.[1];

export function graphOf(steps: Outline[]): Drawing {
  return {
    nodes: steps.map(({ id, call }) => ({ id, detail: visible(call) })),
    edges: steps.flatMap(({ id, needs, after }) => [
      ...needs.map((from) => ({ from, to: id })),
      ...after.map((from) => ({ from, to: id, dashed: true })),
    ]),
  };
}

export const outlineOf = ({ steps }: Run): Outline[] => Object.entries(steps).map(([id, step]) => ({ ...step, id }));

/** Of each step that waits, by its name. */
export type WaitKinds = ReadonlyMap<string | undefined, Wait["kind"]>;

export const waitKindsOf = ({ waiting }: Run): WaitKinds => new Map(waiting.map(({ step, kind }) => [step, kind]));

export const partsOf = (name: string, { items = [] }: RunStep, waits: WaitKinds): GraphNode[] =>
  items.map((item, index) => nodeOf(`${name}[${index}]`, item, waits));

/** What most needs a reader comes first. */
const urgency = ["unknown", "failed", "partly done", "waiting", "completed"];

/** How many there are of each state, as it is worded. */
export function countsOf(nodes: readonly GraphNode[]): [state: string, count: number][] {
  const counts = new Map<string, [string, number]>();
  for (const { state = "planned" } of nodes) {
    const { word } = lookOf(state);
    counts.set(word, [state, (counts.get(word)?.[1] ?? 0) + 1]);
  }
  const rank = (word: string): number => (urgency.includes(word) ? urgency.indexOf(word) : urgency.length);
  return [...counts].sort(([a], [b]) => rank(a) - rank(b)).map(([, count]) => count);
}

/** A wait and a doubt are no lifecycle states, but they are what a reader must see first. */
function stateOf(step: RunStep, wait: Wait["kind"] | undefined, parts: readonly GraphNode[]): string {
  const has = (...states: string[]): boolean => parts.some(({ state = "" }) => states.includes(state));
  if (wait === "outcome" || has("unknown") || (step.effect === "unknown" && hasEnded(step))) return "unknown";
  if (wait || has("waiting")) return "waiting";
  if (step.state === "COMPLETED" && has("ERROR", "CANCELED", "partly done")) return "partly done";
  return step.state === "CANCELED" && step.code === "SKIPPED" ? "skipped" : step.state;
}

export function nodeOf(name: string, step: RunStep, waits: WaitKinds): GraphNode {
  const parts = partsOf(name, step, waits);
  return {
    id: name,
    detail: visible(step.call),
    state: stateOf(step, waits.get(name), parts),
    badge: step.attempts > 1 ? `×${step.attempts}` : undefined,
    counts: parts.length > 0 ? countsOf(parts) : undefined,
  };
}

export function graphOfRun(run: Run): Drawing {
  const waits = waitKindsOf(run);
  const nodes = Object.entries(run.steps).map(([name, step]) => nodeOf(name, step, waits));
  return { nodes, edges: graphOf(outlineOf(run)).edges };
}

/** Marks the steps that these problems or verdicts are about. */
export function marked({ nodes, edges }: Drawing, faults: readonly { step?: string }[]): Drawing {
  const names = new Set(faults.map(({ step = "" }) => baseOf(step)));
  return { edges, nodes: nodes.map((node) => (names.has(node.id) ? { ...node, state: "not allowed" } : node)) };
}
