import type { Effect } from "../../common/capability.ts";
import type { Catalog, Target } from "./catalog.ts";
import type { Meaning } from "./conventions.ts";
import { byStart, link, outersOf } from "./nesting.ts";
import type { Observed } from "./outcome.ts";
import type { Node, Trace } from "./shelf.ts";

/** One attempt at a tool or a remote agent. */
export interface TracedCall
  extends Pick<Meaning, "protocol" | "callId" | "print" | "keylessPrint" | "isBlurred" | "args"> {
  /** Its spans, from the outermost that is not shared with another attempt. */
  spans: [Node, ...Node[]];
  target: Target;
  effect: Effect | undefined;
  start: bigint | undefined;
  end: bigint | undefined;
  /** As the caller saw it, unless the server's span knows that it failed. */
  outcome: Observed;
  /** The caller had no answer, but the server's span ended well. */
  hasLanded: boolean;
}

/** One trace, which is taken to be one request. */
export interface Request {
  trace: string;
  /** All that means something, in order of start. */
  nodes: Node[];
  /** The outermost spans of agents and workflows. */
  roots: Node[];
  /** For a span that only carries on a call, the span that it continues. */
  outers: Map<Node, Node>;
  calls: TracedCall[];
  /** Some of its spans name parents that the file lacks. */
  hasGaps: boolean;
}

/** The nearest span, from `node` upward, for which `read` gives something. */
export function inherited<T>(node: Node | undefined, read: (node: Node) => T | undefined): T | undefined {
  for (let at = node, left = 1000; at && left > 0; at = at.above, left--) {
    const found = read(at);
    if (found !== undefined) return found;
  }
  return undefined;
}

function outcomeOf(spans: readonly Node[]): Pick<TracedCall, "outcome" | "hasLanded"> {
  const [first, ...inner] = spans as [Node, ...Node[]];
  const served = inner.find(({ side }) => side === "server")?.meaning.outcome;
  const seen = [first, ...inner.filter(({ side }) => side === "client")].map(({ meaning }) => meaning.outcome);
  // The span nearest the wire knows best: a framework above it may hide the error, or give it a vaguer name.
  let outcome = seen.findLast((one, index) => one !== "ok" && one !== "failed" && (one !== "open" || index === 0));
  outcome ??= seen.includes("failed") ? "failed" : "ok";
  const isDoubt = outcome === "unknown" || outcome === "failed";
  return { outcome: isDoubt && served === "reported" ? served : outcome, hasLanded: isDoubt && served === "ok" };
}

/** `chain` runs from the outermost span to the innermost. Its first `shared` spans cover other attempts too. */
function callOf(chain: readonly Node[], shared: number, catalog: Catalog): TracedCall {
  const spans = chain.slice(shared) as TracedCall["spans"];
  const meanings = chain.map(({ meaning }) => meaning);
  const first = <Key extends keyof Meaning>(key: Key): Meaning[Key] | undefined =>
    meanings.find((meaning) => meaning[key] !== undefined)?.[key];
  // A span around several calls need not have the arguments of each.
  const given = [...meanings.slice(shared), ...meanings.slice(0, shared)].find(({ print }) => print !== undefined);
  const target = catalog.targetOf(meanings);
  const { start, end } = spans[0];
  const { print, keylessPrint, isBlurred, args } = given ?? {};
  const [protocol, callId, effect] = [first("protocol"), first("callId"), target.effect ?? first("effect")];
  return {
    spans,
    target,
    effect,
    start,
    end,
    protocol,
    callId,
    print,
    keylessPrint,
    isBlurred,
    args,
    ...outcomeOf(spans),
  };
}

function callsOf(
  nodes: readonly Node[],
  roots: ReadonlySet<Node>,
  outers: Request["outers"],
  catalog: Catalog,
): TracedCall[] {
  const inners = new Map<Node, number>();
  for (const outer of outers.values()) inners.set(outer, (inners.get(outer) ?? 0) + 1);
  const calls: TracedCall[] = [];
  for (const node of nodes) {
    const { role } = node.meaning;
    if ((role !== "tool" && role !== "agent") || inners.has(node)) continue;
    const chain = [node];
    for (let at = outers.get(node); at && chain.length < 100; at = outers.get(at)) chain.unshift(at);
    if (roots.has(chain[0] as Node)) continue;
    const call = callOf(chain, chain.findLastIndex((one) => (inners.get(one) ?? 0) > 1) + 1, catalog);
    // A sub-agent in the same process calls nothing outside, unless the config knows it as an entity.
    const isRemote = call.protocol !== undefined || chain.some(({ side }) => side !== "internal");
    if (role === "tool" || isRemote || catalog.isEntity(call.target.entity)) calls.push(call);
  }
  return calls.sort(byStart);
}

function rootsOf(nodes: readonly Node[], outers: Request["outers"]): Node[] {
  const working = new Set(nodes.flatMap((node) => (outers.has(node) ? [] : (node.above ?? []))));
  return nodes.filter((node) => {
    const { role } = node.meaning;
    if (node.above || (role !== "agent" && role !== "chain")) return false;
    return node.side !== "client" || working.has(node);
  });
}

/** Empties `trace`, whose index is as large as all else in a long one. */
export function requestOf(trace: Trace, catalog: Catalog): Request {
  // One missing parent is the caller's span, in another system, or a root that has not ended.
  const hasGaps = link(trace) > 1;
  const nodes = [...trace.nodes.values()].sort(byStart);
  trace.nodes.clear();
  trace.parents.clear();
  const outers = outersOf(nodes);
  const roots = rootsOf(nodes, outers);
  return { trace: trace.id, nodes, roots, outers, calls: callsOf(nodes, new Set(roots), outers, catalog), hasGaps };
}
