// Reads a graph object of @langchain/langgraph. It calls no node and no router: of a function it reads only the text.
import { requireSize } from "../bounds.ts";
import { declaredEffect, type Effect, effectOfName, seemsToCount } from "../effects.ts";
import type { Declared } from "../types.ts";
import { anyOf, type Choice, END, type GraphNode, type Router, START, type StateGraph } from "./graph.ts";
import { literalReturns, mentioned } from "./returns.ts";

interface Runnable {
  name?: string;
  func?: unknown;
  tools?: Runnable[];
}

interface NodeSpec {
  runnable?: Runnable;
  retryPolicy?: { maxAttempts?: number };
  ends?: string[];
  defer?: boolean;
  isErrorHandler?: boolean;
  metadata?: { effect?: unknown };
}

interface Builder {
  nodes: Record<string, NodeSpec>;
  edges: Set<[string, string]>;
  waitingEdges?: Set<[string[], string]>;
  branches: Record<string, Record<string, { path?: Runnable; ends?: Record<string, string> }>>;
}

interface Compiled {
  builder?: Builder;
  /** An agent of `langchain` holds its compiled graph here. */
  graph?: Compiled;
  name?: string;
  nodes?: Record<string, NodeSpec>;
  retryPolicy?: NodeSpec["retryPolicy"];
  interruptBefore?: string[] | "*";
  interruptAfter?: string[] | "*";
}

const isBuilder = (value: unknown): value is Builder =>
  (value as Builder | undefined)?.edges instanceof Set && typeof (value as Builder).branches === "object";

const compiledOf = (value: unknown): Compiled | undefined =>
  isBuilder(value)
    ? { builder: value }
    : [value as Compiled | undefined, (value as Compiled | undefined)?.graph].find((one) => isBuilder(one?.builder));

export const isGraphObject = (value: unknown): boolean => compiledOf(value) !== undefined;

const sourceOf = (runnable: Runnable | undefined): string =>
  typeof runnable?.func === "function" ? Function.prototype.toString.call(runnable.func) : "";

const interrupts = (source: string): boolean => /\binterrupt\)?\s*\(|\bNodeInterrupt\b/.test(source);

export function readGraphObject(value: unknown, file: string, declared: Declared): StateGraph {
  const compiled = compiledOf(value) as Compiled;
  const builder = compiled.builder as Builder;
  const specs = Object.entries(builder.nodes).filter(([, spec]) => !spec.isErrorHandler);
  requireSize(file, { nodes: specs.length, edges: builder.edges.size });
  const names = [...specs.map(([name]) => name), END];
  const listed = (list: Compiled["interruptBefore"], name: string): boolean =>
    name !== START && (list === "*" || list?.includes(name) === true);

  const nodeOf = (name: string, spec: NodeSpec): GraphNode => {
    const source = sourceOf(spec.runnable);
    const next = [...builder.edges].filter(([from]) => from === name).map(([, to]) => to);
    const branches = Object.values(Object.hasOwn(builder.branches, name) ? (builder.branches[name] ?? {}) : {});
    const routers = branches.map(({ path, ends }) => routerOf(sourceOf(path), ends, names));
    const policy = compiled.nodes?.[name]?.retryPolicy ?? spec.retryPolicy ?? compiled.retryPolicy;
    const tools = (spec.runnable?.tools ?? []).map((tool) => ({
      name: String(tool.name),
      effect: declaredEffect(String(tool.name), declared) ?? effectOfName(String(tool.name)),
      asks: interrupts(sourceOf(tool)),
    }));
    const before = listed(compiled.interruptBefore, name) || interrupts(source);
    const isToolNode = tools.length > 0;
    return {
      name,
      next,
      routers: [...routers, ...commandOf(isToolNode ? "" : source, spec.ends, names, next.length + routers.length > 0)],
      deferred: spec.defer === true,
      pauses: before ? "before" : listed(compiled.interruptAfter, name) ? "after" : undefined,
      retried: name !== START && policy !== undefined && (policy.maxAttempts ?? 3) > 1,
      effect: declaredEffect(name, declared) ?? ownEffect(name, spec, tools),
      tools,
    };
  };
  return {
    name: compiled.name === "LangGraph" ? undefined : compiled.name,
    nodes: new Map([[START, {}] as const, ...specs].map(([name, spec]) => [name, nodeOf(name, spec)])),
    barriers: [...(builder.waitingEdges ?? [])].map(([sources, target]) => ({ sources, target })),
    isDump: false,
    hasErrorHandlers: Object.keys(compiled.nodes ?? builder.nodes).some((name) => name.includes("error_handler__")),
  };
}

function ownEffect(name: string, { metadata }: NodeSpec, tools: GraphNode["tools"]): Effect {
  const kind = metadata?.effect;
  if (kind === "read" || kind === "idempotent" || kind === "write") return { kind };
  if (tools.length === 0) return effectOfName(name);
  const worst = (["write", "unknown"] as const).find((one) => tools.some(({ effect }) => effect.kind === one));
  return { kind: worst ?? "read", guessed: true };
}

function routerOf(source: string, ends: Record<string, string> | undefined, names: readonly string[]): Router {
  const counts = seemsToCount(source);
  const known = literalReturns(source)?.map((keys) => keys.map((key) => (ends ? ends[key] : key) as string));
  if (known?.every((targets) => targets.every((target) => names.includes(target)))) {
    const distinct = [...new Map(known.map((targets) => [JSON.stringify(targets), targets])).values()];
    return {
      counts,
      choices: distinct.map((targets) => ({ targets, basis: distinct.length > 1 ? "data" : undefined })),
    };
  }
  return { counts, choices: ends ? anyOf([...new Set(Object.values(ends))]) : anywhere(source, names) };
}

/** With no list of targets, those that the code names are likely, and no other can be ruled out. */
function anywhere(source: string, names: readonly string[]): Choice[] {
  const likely = mentioned(source, names);
  const others = names.filter((name) => !likely.includes(name));
  return [
    ...anyOf(likely).map((choice): Choice => ({ ...choice, basis: choice.basis ?? "data" })),
    ...others.map((name): Choice => ({ targets: [name], basis: "unseen" })),
  ];
}

function commandOf(source: string, ends: string[] | undefined, names: readonly string[], hasEdges: boolean): Router[] {
  if (!ends?.length && !/\bgoto\b/.test(source)) return [];
  const choices = ends?.length ? anyOf(ends) : anywhere(source, names);
  const all: Choice[] = hasEdges ? [...choices, { targets: [] }] : choices;
  const open = all.map(
    (choice): Choice => ({ ...choice, basis: choice.basis ?? (all.length > 1 ? "data" : undefined) }),
  );
  return [{ counts: seemsToCount(source), choices: open }];
}
