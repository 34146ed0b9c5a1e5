// The idempotency key of an HTTP request, and what its value depends on. A key protects a write only if it is the
// same each time one item is sent, and different for any two items.
import { isContainer, isObject, type Json, type JsonObject } from "../../../common/json.ts";
import { workflowLimits } from "../../../limits/workflows.ts";
import { spread, type Topology } from "../topology.ts";
import { serviceOf } from "./effects.ts";
import { type N8nNode, textOf } from "./export.ts";
import { codeOf, fansOut } from "./outcomes.ts";

/**
 * When a value is new: at each evaluation (`try`), each run of its node (`round`), each execution, each position among
 * a call's items, with each item's data, or with the data of a call as a whole.
 */
type Change = "try" | "round" | "execution" | "position" | "item" | "call";

/** One part of a key's value, and the node that computes it. */
interface Source {
  change: Change;
  node: string;
}

export interface Key {
  /** n8n evaluates a node's expressions anew for each try. */
  changesOnRetry: boolean;
  /** When the node's failure leads back to it. */
  changesOnReturn: boolean;
  /** The widest group of different items that get one key. `call`: those that reach the node together. */
  sharedBy: "executions" | "batches" | "call" | undefined;
}

interface Graph {
  topology: Topology;
  nodes: ReadonlyMap<string, N8nNode>;
}

const keyName = /idempoten/i;
/** In JSON, an object literal or a query string: the text from after the name to the next name. */
const keyInText = /idempoten[\w-]{0,40}\\?["']?\s{0,9}[:=]([\s\S]*?)(?=,\s*["']?[\w-]+["']?\s*:|&[\w-]+=|$)/gi;

const clockOrChance =
  /\$now\b|\bDate(?:Time)?\.(?:now|local|utc)\(\s*\)|\bnew Date\b(?!\s*\(\s*[^\s)])|\bperformance\.now\b|(?:random\w{0,20}|uuid\w{0,3}|nanoid)\s*\(|\$fromAI\b/i;

const patterns: [Change, RegExp][] = [
  ["try", clockOrChance],
  ["round", /\$(?:this)?RunIndex\b|currentRunIndex/i],
  ["execution", /\$(?:execution|executionId|resumeWebhookUrl|today)\b/],
  ["position", /\$(?:itemIndex|position|thisItemIndex)\b/],
];

/** `$json.id`, `$input.first().json["id"]`, `$("Order").item.json.id`, `$node["Order"].json.id` and their like. */
const reference =
  /\$(?:json|binary|data|thisItem|input|(?:items|node)?[([]\s*["'`](?<node>[^"'`]*)["'`]\s*[)\]]|node\.\w+|items?\b)(?<fixed>\.(?:first|last)\(\)|(?:\.all\(\))?\[\d+\])?(?:\.item\b)?(?:\.json\b)?(?:\??\.(?<field>\w+)|\[["'](?<quoted>[^"']*)["']\])?/g;

/** Nodes whose items keep the fields that they came with. */
const passesOn = /^(set|crypto|dateTime|if|switch|filter|noOp|wait|splitInBatches|merge|sort|limit)$/;

/** From version 3, an export keeps the fields of a part that is switched off, and of the form that is not chosen. */
function sentParts(node: N8nNode): Json[] {
  const { parameters } = node;
  if (serviceOf(node) !== "httpRequest" || node.version < 3) return [parameters];
  const part = (name: string, pairs: string): Json | undefined => {
    const form = parameters[`specify${name}`];
    const isRaw = name === "Body" && (form === "string" || parameters.contentType === "raw");
    return parameters[`send${name}`] ? parameters[isRaw ? "body" : form === "json" ? `json${name}` : pairs] : undefined;
  };
  const parts = [part("Headers", "headerParameters"), part("Query", "queryParameters"), part("Body", "bodyParameters")];
  return [parameters.url, ...parts].map((one) => one ?? null);
}

/** Each object and text within a value. */
const within = (value: Json): Json[] =>
  isContainer(value) ? [value, ...Object.values(value).flatMap(within)] : [value];

/** The code of a parameter: n8n evaluates only text that starts with `=`, and of that only what is between braces. */
function codeIn(value: Json | undefined): string {
  const text = textOf(value)?.slice(0, workflowLimits.scannedChars);
  if (!text?.startsWith("=")) return "";
  const [, ...expressions] = text.split("{{");
  return expressions.map((one) => one.slice(0, one.includes("}}") ? one.lastIndexOf("}}") : undefined)).join(" ");
}

/** The code of each key that the node sends. That of a fixed key is empty. */
function keyCodes(node: N8nNode): string[] {
  return sentParts(node)
    .flatMap(within)
    .flatMap((part) => {
      if (isObject(part)) return keyName.test(textOf(part.name) ?? "") && part.value ? [codeIn(part.value)] : [];
      const text = textOf(part)?.slice(0, workflowLimits.scannedChars) ?? "";
      return [...text.matchAll(keyInText)].map(({ 1: value = "", index }) => {
        if (!text.startsWith("=")) return "";
        const isInCode = text.lastIndexOf("{{", index) > text.lastIndexOf("}}", index);
        return isInCode ? value : codeIn(`=${value}`);
      });
    });
}

/** The code by which a node sets a field, if the file shows that it does. */
function definitionOf(node: N8nNode, field: string): string | undefined {
  const { type, parameters } = node;
  if (type === "crypto" && (parameters.dataPropertyName ?? "data") === field) {
    return parameters.action === "generate" ? "random()" : codeIn(parameters.value);
  }
  if (type === "set") {
    const named = within(parameters).find((part): part is JsonObject => isObject(part) && part.name === field);
    return named && codeIn(named.value ?? named.stringValue ?? named.numberValue);
  }
  // Of a Code node only this much is read: whether the statement that sets the field asks the clock or chance.
  const [, ...after] = codeOf(node).slice(0, workflowLimits.scannedChars).split(field);
  const set = after.map((text) => /^["']?\]?\s*[:=](?!=)([^;,\n]*)/.exec(text)?.[1] ?? "");
  return set.some((text) => clockOrChance.test(text)) ? "random()" : undefined;
}

/** Follows the fields that `code` reads back to the nodes that set them. */
function sourcesOf(graph: Graph, name: string, code: string, followed: Set<string>): Source[] {
  const own = patterns.filter(([, pattern]) => pattern.test(code)).map(([change]) => ({ change, node: name }));
  const read = [...code.matchAll(reference)].flatMap(({ groups = {} }) => {
    const field = groups.field ?? groups.quoted ?? "";
    const from =
      groups.node !== undefined && graph.nodes.has(groups.node) ? [groups.node] : graph.topology.before(name);
    const sources =
      from.length > 0 ? fieldSources(graph, from, field, followed) : [{ change: "item" as const, node: name }];
    if (!groups.fixed || sources.length === 0) return sources;
    // One chosen item's value is the same for all the items of a call.
    const chosen = from.map((node): Source => ({ change: "call", node: groups.node === undefined ? name : node }));
    return [
      ...chosen,
      ...sources.filter(({ change }) => change === "try").map(({ node }): Source => ({ change: "round", node })),
    ];
  });
  return [...own, ...read];
}

function fieldSources(graph: Graph, from: readonly string[], field: string, followed: Set<string>): Source[] {
  const nodeOf = (name: string): N8nNode => graph.nodes.get(name) as N8nNode;
  const codeAt = (name: string): string | undefined =>
    field && !nodeOf(name).disabled ? definitionOf(nodeOf(name), field) : undefined;
  const passes = (name: string): boolean =>
    codeAt(name) === undefined && (nodeOf(name).disabled || passesOn.test(nodeOf(name).type));
  // What comes back round a loop was read on the way in.
  const feeders = (name: string): string[] =>
    graph.topology.before(name).filter((from) => !graph.topology.returns({ from, to: name }));
  const makers = [...spread(from, (name) => (passes(name) ? feeders(name) : []))].filter(
    (name) => !passes(name) || feeders(name).length === 0,
  );
  return makers.flatMap((node): Source[] => {
    const code = codeAt(node);
    if (code === undefined || followed.size >= workflowLimits.keyFields) return [{ change: "item", node }];
    const place = JSON.stringify([node, field]);
    return followed.has(place) ? [] : sourcesOf(graph, node, code, followed.add(place));
  });
}

/** `loopsAround` gives the Loop Over Items nodes that the node runs within. */
export function keyOf(graph: Graph, node: N8nNode, loopsAround: () => string[]): Key | undefined {
  const codes = /^(httpRequest|toolHttpRequest)$/.test(serviceOf(node)) ? keyCodes(node) : [];
  if (codes.length === 0) return undefined;
  const { name } = node;
  const loops = loopsAround();
  const { topology, nodes } = graph;
  const sources = sourcesOf(graph, name, codes.join(" "), new Set());
  const has = (changes: Change[], where: (maker: string) => boolean = () => true): boolean =>
    sources.some(({ change, node }) => changes.includes(change) && where(node));

  const isLoop = (one: string): boolean => loops.includes(one);
  const onward = (one: string): readonly string[] => (isLoop(one) ? [] : topology.after(one));
  const after = spread(topology.after(name), onward);
  const repeats = (maker: string): boolean => after.has(maker) && spread([maker], onward).has(name);

  // Items that one item was split into all inherit its values.
  const earlier = spread([name], (to) => topology.before(to).filter((from) => !topology.returns({ from, to })));
  const isUnsplit = (maker: string): boolean =>
    maker === name ||
    ![...spread([maker], (from) => topology.after(from).filter((to) => !topology.returns({ from, to })))].some(
      (one) => one !== maker && one !== name && earlier.has(one) && fansOut(nodes.get(one) as N8nNode),
    );
  const isInLoops = (maker: string): boolean =>
    loops.every((loop) => topology.descendants(loop).has(maker) && topology.ancestors(loop).has(maker));
  const isOwn = has(["try", "item"], isUnsplit);
  const groups = {
    executions: !has(["try", "item", "call", "execution"]),
    batches:
      loops.length > 0 &&
      !isOwn &&
      !has(["try", "item", "call", "round"], isInLoops) &&
      !has(["position"], (one) => !isInLoops(one)),
    call: !isOwn && !has(["position"], isUnsplit),
  };
  return {
    changesOnRetry: has(["try"], (maker) => maker === name),
    changesOnReturn: has(["try", "round"], (maker) => maker === name || repeats(maker)),
    sharedBy: (["executions", "batches", "call"] as const).find((group) => groups[group]),
  };
}
