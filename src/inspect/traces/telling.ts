// How a finding names its spans.
import type { NodeState, PathEvent } from "../report/types.ts";
import type { TracedCall } from "./calls.ts";
import { nodeIdOf, stateIdOf } from "./graph.ts";
import type { Observed } from "./outcome.ts";
import type { Node } from "./shelf.ts";
import type { Sighting } from "./tasks.ts";

/** An event of a counterexample. Ids and times are text, since they may pass 2^53. */
export interface SpanEvent extends PathEvent {
  trace?: string;
  /** All the spans of the call. */
  spans?: string[];
  startNs?: string;
  endNs?: string;
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

const endings: Record<Observed, [words: string, state: NodeState]> = {
  ok: ["completes", "completed"],
  accepted: ["is taken on, and not seen to complete", "running"],
  open: ["never ends", "waiting"],
  unknown: ["ends with its outcome unknown", "failed"],
  failed: ["fails", "failed"],
  reported: ["reports a failure", "failed"],
  "nothing-ran": ["does not reach its server", "failed"],
};

export function spanEvent(node: Node, words: string, state: NodeState): SpanEvent {
  const { id, trace, line, start, end } = node;
  const times = { startNs: start?.toString(), endNs: end?.toString() };
  return { text: `span ${id}: ${words}`, node: nodeIdOf(node), state, place: { line }, trace, spans: [id], ...times };
}

export function nodeEvent(node: Node): SpanEvent {
  const [words, state] = endings[node.meaning.outcome];
  return spanEvent(node, `${node.name} ${words}`, state);
}

export function callEvent({ spans, target, outcome, hasLanded }: TracedCall, remark?: string): SpanEvent {
  const [ending, state] = endings[outcome];
  const error = spans.find((span) => span.error)?.error;
  const landed = hasLanded ? ", though its server completes it" : "";
  const words = `${target.label} ${ending}${landed}${remark ? ` ${remark}` : ""}${error ? ` (${error})` : ""}`;
  return { ...spanEvent(spans[0], words, state), spans: spans.map(({ id }) => id) };
}

const sightingStates: Partial<Record<Sighting["state"], NodeState>> = {
  completed: "completed",
  failed: "failed",
  rejected: "failed",
  canceled: "canceled",
  working: "running",
};

export function sightingEvent(task: string, { state, id, trace, line, from }: Sighting): SpanEvent {
  return {
    text: `${id === undefined ? `line ${line}` : `span ${id}`}: task ${task} is ${state}`,
    node: stateIdOf(state),
    state: sightingStates[state] ?? "waiting",
    place: { line },
    trace,
    spans: id === undefined ? undefined : [id],
    startNs: from?.toString(),
  };
}
