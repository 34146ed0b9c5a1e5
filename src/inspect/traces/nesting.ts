// Which spans are one call. A framework, an MCP client and an MCP server may each write a span for it.
import { traceLimits } from "../../limits/traces.ts";
import type { Node, Trace } from "./shelf.ts";

export const byStart = (one: { start: bigint | undefined }, other: { start: bigint | undefined }): number =>
  Number((one.start ?? 0n) - (other.start ?? 0n));

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

const foldings = new Map<string, string>();

/** `helm-agent` and `Helm Agent` are `helm_agent`. */
export function folded(name: string): string {
  if (foldings.size >= traceLimits.foldedNames) foldings.clear();
  if (!foldings.has(name)) foldings.set(name, name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_"));
  return foldings.get(name) as string;
}

/** Sets each node's `above`, and counts the parents that the file lacks. Parents that form a loop are cut. */
export function link({ nodes, parents }: Trace): number {
  const missing = new Set<string>();
  /** For each span that was passed, the nearest node at or above it. */
  const nearest = new Map<string, Node | undefined>();
  for (const first of parents.keys()) {
    const path = new Set<string>();
    let id: string | undefined = first;
    for (; id !== undefined && !nearest.has(id) && !path.has(id); id = parents.get(id)) {
      if (parents.has(id)) path.add(id);
      else missing.add(id);
    }
    let above = id === undefined ? undefined : nearest.get(id);
    for (const passed of [...path].reverse()) {
      const node = nodes.get(passed);
      if (node) node.above = above;
      above = node ?? above;
      nearest.set(passed, above);
    }
  }
  return missing.size;
}

/** A client often adds its server's name: `mcp__bank__transfer` is `transfer`. */
function isSameTool(outer: Node, inner: Node): boolean {
  const [one, other] = [outer.meaning, inner.meaning];
  if (one.callId && other.callId && one.callId !== other.callId && !other.method) return false;
  const [long, short] = [folded(one.subject ?? ""), folded(other.subject ?? "")];
  if (long === short) return true;
  const isWire = other.method !== undefined && one.method === undefined;
  return (
    (isWire && long.endsWith(`_${short}`)) || (outer.side === "client" && inner.side === "server" && !!other.method)
  );
}

function isSameAgent(outer: Node, inner: Node): boolean {
  const [one, other] = [outer.meaning, inner.meaning];
  if (one.subject && other.subject && folded(one.subject) === folded(other.subject))
    return inner.side !== "client" || outer.side === "client" || !other.protocol;
  if (outer.side === "client") return inner.side === "server" || !other.subject || outer.service !== inner.service;
  return outer.side === "server" && inner.side !== "client" && (!one.subject || one.isGuess === true);
}

/** The framework's span, then the client's, then the server's. */
const layerOf = ({ meaning, side }: Node): number => (!meaning.method ? 0 : side === "server" ? 2 : 1);

/** Two layers that pass no context to each other write unrelated spans, one inside the other in time. */
function isUnlinkedPart(outer: Node, inner: Node): boolean {
  const [one, other] = [outer.meaning, inner.meaning];
  if (outer.end === undefined || inner.start === undefined || inner.start >= outer.end) return false;
  if (!isSameTool(outer, inner) || (one.print && other.print && one.print !== other.print)) return false;
  if (one.callId !== undefined && one.callId === other.callId) return true;
  return layerOf(outer) < layerOf(inner) && folded(one.subject ?? "").endsWith(folded(other.subject ?? ""));
}

/** For each tool or agent span that only carries on a call, the span that it continues. `nodes` are in order of start. */
export function outersOf(nodes: readonly Node[]): Map<Node, Node> {
  const outers = new Map<Node, Node>();
  const enclosing = new Map<Node, Node | undefined>();
  for (const node of nodes) {
    let outer = node.above;
    if (outer?.meaning.role === "chain" && !outer.own) outer = enclosing.get(outer);
    const { role } = node.meaning;
    if (role === "chain") enclosing.set(node, outer);
    if (outer?.meaning.role !== role) continue;
    if (role === "tool" ? isSameTool(outer, node) : role === "agent" && isSameAgent(outer, node))
      outers.set(node, outer);
  }
  const continued = new Set(outers.values());
  let recent: Node[] = [];
  for (const node of nodes.filter(({ meaning, own }) => meaning.role === "tool" && !own)) {
    const outer = outers.has(node)
      ? undefined
      : recent.find((other) => !continued.has(other) && isUnlinkedPart(other, node));
    if (outer) {
      outers.set(node, outer);
      continued.add(outer);
    }
    if (!continued.has(node)) recent = [...recent.slice(1 - traceLimits.neighbours), node];
  }
  return outers;
}
