// What is said of each fault in a LangGraph graph, and how to fix it there.
import { resendFault } from "../effects.ts";
import { deadStretches, type Topology } from "../topology.ts";
import type { Fault } from "../types.ts";
import { listOf } from "../wording.ts";
import { type Barrier, type GraphNode, START, type StateGraph } from "./graph.ts";

const edgeCall = (sources: readonly string[], target: string): string =>
  `addEdge(${JSON.stringify(sources).replaceAll('","', '", "')}, ${JSON.stringify(target)})`;

export function runsTwice({ isDump }: StateGraph, node: string, sources: readonly string[]): Fault {
  const what = `runs when the first of ${listOf(sources)} completes, and again for a later one. So does everything after it.`;
  const barrier = sources.includes(START)
    ? ""
    : `Join them in one edge, ${edgeCall(sources, node)}, if all always run. Or `;
  const remedy = `${barrier}${barrier ? "a" : "A"}dd "${node}" with defer set to true, so that it waits for every branch.`;
  if (!isDump) return { property: "HP10", node, explanation: `"${node}" ${what}`, remedy };
  const explanation = `A dump draws a join and separate edges alike. If these are separate, "${node}" ${what}`;
  return { property: "HP10", node, explanation, remedy, atMost: "possible" };
}

export function starved({ isDump }: StateGraph, { sources, target }: Barrier, seen: readonly string[]): Fault {
  const absent = listOf(sources.filter((source) => !seen.includes(source)));
  const what = `"${target}" waits for ${absent}, and the run ends without it, with no error.`;
  return {
    property: "TL5",
    node: target,
    explanation: isDump ? `With the edges into it written as ${edgeCall(sources, target)}, ${what}` : what,
    remedy: `Give each source an edge of its own, and add "${target}" with defer set to true if several can run.`,
  };
}

export const retried = ({ name, effect }: GraphNode): Fault[] =>
  resendFault(
    name,
    effect,
    "its retryPolicy runs it again after an error",
    'Remove the policy, or send an idempotency key and say so with metadata: { effect: "idempotent" }.',
  );

export function unapproved(node: string, source: string, { name, effect }: GraphNode["tools"][number]): Fault {
  const what = `The agent has read what "${source}" brought in from outside, and can call "${name}" with no approval.`;
  if (effect.kind === "unknown") {
    const explanation = `${what} The graph does not show what that changes.`;
    const remedy = "Say what the tool does with --reads or --writes.";
    return { property: "W3", node, explanation, remedy, atMost: "unobservable" };
  }
  return {
    property: "W3",
    node,
    explanation: `${what} Instructions planted in that content can steer the call.`,
    remedy: `Compile with interruptBefore: ["${node}"], or call interrupt() in a node before it.`,
    atMost: "possible",
  };
}

export function endless({ isDump }: StateGraph, topology: Topology, head: string): Fault {
  const explanation = `Only the recursion limit bounds how often the run comes back to "${head}", and there it fails with no result.`;
  const remedy = "Count the rounds in the state, and route to END when they reach a limit.";
  const fault: Fault = { property: "W1", node: head, explanation, remedy };
  if (!isDump) return fault;
  const person = topology.cycleOf(head).find((name) => /human|user|approv/i.test(name));
  if (person === undefined) return { ...fault, atMost: "possible" };
  const unless = `A dump does not show whether "${person}" waits for a person. If it does not:`;
  return { ...fault, explanation: `${unless} ${explanation}`, atMost: "unobservable" };
}

export function unreached(graph: StateGraph, topology: Topology, started: ReadonlySet<string>): Fault[] {
  const dead = [...graph.nodes.keys()].filter((name) => name !== START && !started.has(name));
  return deadStretches(dead, topology).map(({ first, rest }) => {
    const waits = graph.barriers.find(({ target }) => target === first);
    const why = waits ? `no run completes all of ${listOf(waits.sources)}` : "no path from START leads to it";
    const hidden = graph.isDump ? "A Command or Send that declares no destination" : "An error handler";
    const unsure = graph.isDump || graph.hasErrorHandlers;
    return {
      property: "W2",
      node: first,
      explanation: [
        `"${first}" never runs: ${why}.`,
        ...(rest.length > 0 ? [`Nor do the nodes after it: ${listOf(rest)}.`] : []),
        ...(unsure ? [`${hidden} could still lead there.`] : []),
      ].join(" "),
      remedy: waits ? "Give each source an edge of its own." : "Add an edge to it, or remove it.",
      ...(unsure && { atMost: graph.isDump ? "possible" : "unobservable" }),
    };
  });
}
