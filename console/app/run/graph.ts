// From a plan or a run to what is drawn. Steps and items get their words and colours here, and nowhere else.
import type { Run, RunStep, Wait } from "../../../src/journal/run.ts";
import { groupCall } from "../../../src/plan/blocks.ts";
import type { Outline, RunSummary } from "../../../src/server/api-types.ts";
import { lookOf } from "../../graph/look.tsx";
import type { GraphEdge, GraphNode } from "../../graph/types.ts";
import { counted, visible } from "../text.ts";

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

/** What a step does, for under its name. */
function detailOf({ call, playbook, series }: Pick<RunStep, "call" | "playbook" | "series">): string {
  if (call === groupCall) return playbook === undefined ? "several steps" : `playbook ${visible(playbook)}`;
  return visible(series ? `${call}, ${series === "pages" ? "in pages" : "until ready"}` : call);
}

export function graphOf(steps: Outline[]): Drawing {
  return {
    nodes: steps.map((step) => ({ id: step.id, detail: detailOf(step) })),
    edges: steps.flatMap(({ id, needs, after }) => [
      ...needs.map((from) => ({ from, to: id })),
      ...after.map((from) => ({ from, to: id, dashed: true })),
    ]),
  };
}

export const outlineOf = ({ steps }: Run): Outline[] => Object.entries(steps).map(([id, step]) => ({ ...step, id }));

/** Of each step that waits, by its name. */
export type WaitKinds = ReadonlyMap<string | undefined, Wait["kind"]>;

export const waitKindsOf = ({ waiting }: Run): WaitKinds =>
  new Map(
    waiting.flatMap((wait) => {
      // A doubt about another run's call is no doubt about this step, which has sent nothing.
      const kind = wait.kind === "outcome" && wait.earlier ? "question" : wait.kind;
      return (wait.items ?? [wait]).map(({ step }) => [step, kind] as const);
    }),
  );

/** Its items or reads, or the steps of its body or sub-plan, each with its whole name. */
const namedParts = (name: string, { items, steps = {} }: RunStep): [string, RunStep][] =>
  items?.map((item, index) => [`${name}[${index}]`, item]) ??
  Object.entries(steps).map(([id, step]) => [`${name}/${id}`, step]);

export const partsOf = (name: string, step: RunStep, waits: WaitKinds): GraphNode[] =>
  namedParts(name, step).map(([id, part]) => ({
    ...nodeOf(id, part, waits),
    label: visible(part.label ?? (step.items ? id : id.slice(name.length + 1))),
  }));

/** The calls themselves, however deep they lie. */
export const callsIn = (steps: [string, RunStep][]): [string, RunStep][] =>
  steps.flatMap(([name, step]) => (step.items || step.steps ? callsIn(namedParts(name, step)) : [[name, step]]));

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

const waitStates: Record<Wait["kind"], string> = {
  outcome: "unknown",
  approval: "waiting",
  question: "waiting",
  key: "waiting for another run",
  event: "waiting for an event",
  timer: "sleeping",
};

/** A wait and a doubt are no lifecycle states, but they are what a reader must see first. */
function stateOf(step: RunStep, wait: Wait["kind"] | undefined, parts: readonly GraphNode[]): string {
  const within = new Set(parts.map(({ state }) => state));
  if (step.effect === "unknown" && hasEnded(step)) return "unknown";
  const held = wait ? waitStates[wait] : Object.values(waitStates).find((state) => within.has(state));
  if (held) return held;
  if (step.state === "COMPLETED" && ["ERROR", "CANCELED", "partly done"].some((state) => within.has(state)))
    return "partly done";
  if (step.state === "COMPLETED" && step.adopted) return "taken over";
  return step.state === "CANCELED" && step.code === "SKIPPED" ? "skipped" : step.state;
}

export function nodeOf(name: string, step: RunStep, waits: WaitKinds): GraphNode {
  const parts = partsOf(name, step, waits);
  const reads = step.series && counted(parts.length, step.series === "pages" ? "page" : "read");
  return {
    id: name,
    detail: detailOf(step),
    state: stateOf(step, waits.get(name), parts),
    badge: reads ?? (step.attempts > 1 ? `×${step.attempts}` : undefined),
    counts: parts.length > 0 && !reads ? countsOf(parts) : undefined,
  };
}

/** The steps of a round that is over are named `p1.ID`. Each round is drawn after the one before it. */
function inRounds({ nodes, edges }: Drawing): Drawing {
  const earlier = (id: string): number => Number(/^p(\d+)\./.exec(id)?.[1] ?? 0);
  const last = nodes.reduce((most, { id }) => Math.max(most, earlier(id)), 0) + 1;
  if (last === 1) return { nodes, edges };
  const roundOf = (id: string): number => earlier(id) || last;
  const [followed, following] = [new Set(edges.map(({ from }) => from)), new Set(edges.map(({ to }) => to))];
  const ends = new Map(nodes.filter(({ id }) => !followed.has(id)).map(({ id }) => [roundOf(id), id]));
  const links = nodes.flatMap(({ id }) => {
    const from = following.has(id) ? undefined : ends.get(roundOf(id) - 1);
    return from === undefined ? [] : { from, to: id, dashed: true };
  });
  return {
    nodes: nodes.map((node) => ({
      ...node,
      label: node.id.replace(/^p\d+\./, ""),
      badge: `round ${roundOf(node.id)}`,
    })),
    edges: [...edges, ...links],
  };
}

export function graphOfRun(run: Run): Drawing {
  const waits = waitKindsOf(run);
  const nodes = Object.entries(run.steps).map(([name, step]) => nodeOf(name, step, waits));
  return inRounds({ nodes, edges: graphOf(outlineOf(run)).edges });
}

/** Marks the steps that these problems or verdicts are about. */
export function marked({ nodes, edges }: Drawing, faults: readonly { step?: string }[]): Drawing {
  const names = new Set(faults.map(({ step = "" }) => baseOf(step)));
  return { edges, nodes: nodes.map((node) => (names.has(node.id) ? { ...node, state: "not allowed" } : node)) };
}
