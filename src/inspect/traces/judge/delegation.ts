// X8: no request is delegated to an agent that is already waiting for it.
import { traceLimits } from "../../../limits/traces.ts";
import type { Request } from "../calls.ts";
import { append, folded } from "../nesting.ts";
import type { Node } from "../shelf.ts";
import { spanEvent } from "../telling.ts";
import type { Ledger } from "./ledger.ts";

/** What frameworks call an agent that has no name. */
const generic = /^(agent|assistant|agent_workflow|agentexecutor|langgraph|react_agent|any_agent|unknown_service.*)$/;
const handOver = /^(transfer|handoff)_(back_)?to_/;

function isSame({ meaning: one }: Node, { meaning: other }: Node): boolean {
  if (one.agentId && other.agentId && one.agentId !== other.agentId) return false;
  const name = folded(one.subject ?? "");
  return name !== "" && name === folded(other.subject ?? "") && !generic.test(name);
}

/** The agents from an earlier span of the same agent down to `node`, if another agent stands between them. */
function loopTo(node: Node, outers: Request["outers"]): Node[] | undefined {
  const below: Node[] = [];
  for (let at = node.above, left = traceLimits.delegationDepth; at && left > 0; at = at.above, left--) {
    if (at.meaning.role !== "agent") continue;
    if (!isSame(at, node)) {
      below.push(at);
      continue;
    }
    const loop = [at, ...below.reverse(), node];
    // Spans that only carry on the first call or the last may give the same agent another name.
    const starts = loop.map((one, index) => index > 0 && !outers.has(one));
    const between = loop.slice(starts.indexOf(true), starts.lastIndexOf(true));
    return between.some(({ meaning }) => meaning.subject) ? loop : undefined;
  }
  return undefined;
}

/** The agent that was asked again said no, and did nothing. */
function wasRefused(node: Node, below: ReadonlyMap<Node | undefined, Node[]>, outers: Request["outers"]): boolean {
  const inner = below.get(node) ?? [];
  if (node.own?.kind === "run") return !node.own.marks.some(({ name }) => name === "intent");
  if (inner.length === 0) return node.meaning.outcome === "reported" || node.meaning.outcome === "nothing-ran";
  return inner.every(
    (one) => outers.has(one) && !below.get(one)?.some((next) => outers.has(next)) && wasRefused(one, below, outers),
  );
}

export function judgeDelegation({ nodes, outers }: Request, ledger: Ledger): void {
  const agents = nodes.filter(({ meaning, above }) => meaning.role === "agent" && above);
  if (agents.length === 0) return;
  const below = new Map<Node | undefined, Node[]>();
  for (const node of nodes) append(below, node.above, node);
  // With a hand-over, the first agent has left the conversation, although some frameworks nest the next under it.
  const handsOver = nodes.some(({ meaning }) => meaning.role === "tool" && handOver.test(meaning.subject ?? ""));
  const reported = new Set<string>();
  for (const node of agents) {
    const loop = loopTo(node, outers);
    if (!loop) {
      if (node.side === "client")
        ledger.hidden(
          "X8",
          "No delegation returns to an agent on its own chain. The callers' scopes are not in a trace.",
        );
      continue;
    }
    const isRemote = loop.slice(1).some(({ side, service }) => side !== "internal" || service !== loop[0]?.service);
    const names = loop
      .flatMap(({ meaning }) => meaning.subject ?? [])
      .filter((name, index, all) => folded(name) !== folded(all[index - 1] ?? ""));
    const key = [...new Set(names.map(folded))].sort().join();
    if ((handsOver && !isRemote) || reported.has(key) || wasRefused(node, below, outers)) continue;
    reported.add(key);
    const isNamed = !node.meaning.isGuess && !loop[0]?.meaning.isGuess;
    const caveat = isNamed
      ? ""
      : " The spans give no agent's name, so these may be two agents that share a service or a span name.";
    ledger.fault("X8", isNamed, () => ({
      subject: names[0] as string,
      explanation: `A request came back to an agent that was still waiting for it: ${names.join(" -> ")}.${caveat}`,
      remedy:
        "Pass the chain of callers with each delegation, refuse a request whose chain holds your own name, and cap its depth.",
      events: loop.map((at) =>
        spanEvent(
          at,
          `${at.meaning.subject ?? at.name} is asked${at === node ? " again" : ""}`,
          at === node ? "failed" : "waiting",
        ),
      ),
    }));
  }
}
