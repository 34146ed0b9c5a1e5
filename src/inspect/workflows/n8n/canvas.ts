// An export, with all that is worked out once before it runs.
import { isObject } from "../../../common/json.ts";
import { declaredEffect, type Effect, mayChange } from "../effects.ts";
import { Joins } from "../joins.ts";
import { spread, Topology } from "../topology.ts";
import type { Declared } from "../types.ts";
import { effectOf, isStore, isTrigger } from "./effects.ts";
import type { N8nExport, N8nNode, Wire } from "./export.ts";
import { type Key, keyOf } from "./keys.ts";
import { routerOf } from "./outcomes.ts";

export interface Tool {
  name: string;
  effect: Effect;
  /** The human review node that stands between it and the agent. */
  review?: string;
}

export class Canvas {
  readonly file: N8nExport;
  readonly topology: Topology;
  readonly triggers: N8nNode[];
  readonly joinNames: string[];
  readonly joins: Joins;
  /** The nodes that are attached to another, and get no items: models, memories and tools. */
  readonly attached: Set<string>;
  /** Whether some agent has a tool that may change something. If none has, what it read does not matter. */
  readonly hasAgents: boolean;
  #mergeFeeders: Set<string> | undefined;
  readonly #declared: Declared;
  readonly #cycles = new Map<string, Set<string>>();
  readonly #out = new Map<string, Wire[]>();
  readonly #in = new Map<string, Wire[]>();
  readonly #effects = new Map<string, Effect>();
  readonly #tools = new Map<string, Tool[]>();
  readonly #keys = new Map<string, Key | undefined>();
  readonly #outsides = new Map<string, Set<string>>();

  constructor(file: N8nExport, declared: Declared) {
    this.file = file;
    this.#declared = declared;
    for (const name of file.nodes.keys()) for (const wires of [this.#out, this.#in]) wires.set(name, []);
    for (const wire of file.wires) {
      this.#out.get(wire.from)?.push(wire);
      this.#in.get(wire.to)?.push(wire);
    }
    this.attached = new Set(file.wires.filter(({ type }) => type !== "main").map(({ from }) => from));
    const own = [...file.nodes.values()].filter(({ name }) => !this.attached.has(name));
    // Copied nodes often come without their trigger.
    const starts = own.some(isTrigger) ? own.filter(isTrigger) : own.filter(({ name }) => !this.into(name).length);
    this.triggers = starts.filter(({ disabled }) => !disabled);
    const roots = this.triggers.map(({ name }) => name);
    this.topology = new Topology(file.wires.filter(isMain), roots);
    this.joinNames = this.#findJoins(own);
    this.joins = new Joins(this.joinNames, this.topology);
    this.hasAgents = own.some(({ name }) => this.toolsOf(name).some(({ effect }) => mayChange(effect)));
  }

  node(name: string): N8nNode {
    return this.file.nodes.get(name) as N8nNode;
  }

  from(name: string): Wire[] {
    return (this.#out.get(name) ?? []).filter(isMain);
  }

  into(name: string): Wire[] {
    return (this.#in.get(name) ?? []).filter(isMain);
  }

  attachedTo(name: string): Wire[] {
    return (this.#in.get(name) ?? []).filter((wire) => !isMain(wire));
  }

  /** n8n counts a node's inputs up to the last one that is connected. */
  inputsOf(name: string): number {
    return Math.max(1, ...this.into(name).map(({ input }) => input + 1));
  }

  routerOf(node: N8nNode): ReturnType<typeof routerOf> {
    return routerOf(node, Math.max(0, ...this.from(node.name).map(({ output }) => output + 1)));
  }

  effectOf(name: string): Effect {
    const effect = this.#effects.get(name) ?? declaredEffect(name, this.#declared) ?? this.#ownEffect(this.node(name));
    this.#effects.set(name, effect);
    return effect;
  }

  keyOf(name: string): Key | undefined {
    if (!this.#keys.has(name)) {
      const isAround = (loop: string): boolean => this.#isLoop(loop) && !this.#outsideOf(loop).has(name);
      const graph = { topology: this.topology, nodes: this.file.nodes };
      this.#keys.set(
        name,
        keyOf(graph, this.node(name), () => [...this.#cycleOf(name)].filter(isAround)),
      );
    }
    return this.#keys.get(name);
  }

  /** Whether the wire leads to a Loop Over Items from a node that runs without any of its batches. */
  entersLoop({ from, to }: Wire): boolean {
    return this.#isLoop(to) && this.#outsideOf(to).has(from);
  }

  /** With those behind a review, and those of an agent that is itself a tool. */
  toolsOf(agent: string): Tool[] {
    const known = this.#tools.get(agent);
    if (known) return known;
    const found = new Map<string, Tool>();
    const gather = (holder: string, review: string | undefined): void => {
      for (const { from: name, type } of this.attachedTo(holder)) {
        const earlier = found.get(name);
        // A tool that is attached twice has no review if one way to it has none.
        if (type !== "ai_tool" || this.node(name).disabled || (earlier && (review || !earlier.review))) continue;
        const reviews = this.node(name).type.endsWith("HitlTool");
        found.set(name, { name, effect: reviews ? { kind: "local" } : this.effectOf(name), review });
        gather(name, reviews ? name : review);
      }
    };
    gather(agent, undefined);
    this.#tools.set(agent, [...found.values()]);
    return [...found.values()];
  }

  /** Whether the node's outputs lead to different inputs of one Merge. */
  feedsMerge(name: string): boolean {
    const sources = (join: string, input: number): Set<string> => {
      const direct = this.into(join).filter((wire) => wire.input === input);
      const region = this.topology.regionOf(join);
      return spread(
        direct.map(({ from }) => from),
        (one) => (region.has(one) ? this.topology.before(one) : []),
      );
    };
    this.#mergeFeeders ??= new Set(
      this.joinNames.flatMap((join) => {
        const sides = Array.from({ length: this.inputsOf(join) }, (_, input) => [...sources(join, input)]).flat();
        return sides.filter((node, at) => sides.indexOf(node) < at);
      }),
    );
    return this.#mergeFeeders.has(name);
  }

  /** On a cycle where no node chooses a way. */
  isOnBareCycle(name: string): boolean {
    const cycle = [...this.#cycleOf(name)].map((one) => this.node(one));
    return (
      cycle.length > 0 &&
      !cycle.some((node) => /^(filter|splitInBatches|merge)$/.test(node.type) || this.routerOf(node))
    );
  }

  isOnCycle(name: string): boolean {
    return this.#cycleOf(name).size > 0;
  }

  /** Whether a Loop Over Items has more to do, and nothing is left to come back to it now that `node` gave nothing. */
  stalls(loop: string, batchesLeft: number, node: string, live: readonly string[]): boolean {
    const cycle = this.#cycleOf(loop);
    const done = this.node(loop).version >= 3 ? 0 : 1;
    const hasMore = batchesLeft > 0 || (batchesLeft === 0 && this.from(loop).some(({ output }) => output === done));
    return hasMore && cycle.has(node) && !live.some((other) => cycle.has(other));
  }

  #isLoop(name: string): boolean {
    return this.node(name).type === "splitInBatches" && !this.node(name).disabled;
  }

  #outsideOf(loop: string): Set<string> {
    const batches = this.node(loop).version >= 3 ? 1 : 0;
    const onward = (name: string): string[] =>
      this.from(name).flatMap(({ output, to }) => (name === loop && output === batches ? [] : to));
    const outside =
      this.#outsides.get(loop) ??
      spread(
        this.triggers.map(({ name }) => name),
        onward,
      );
    this.#outsides.set(loop, outside);
    return outside;
  }

  #cycleOf(name: string): Set<string> {
    const cycle = this.#cycles.get(name) ?? new Set(this.topology.cycleOf(name));
    this.#cycles.set(name, cycle);
    return cycle;
  }

  #ownEffect(node: N8nNode): Effect {
    if (node.type === "toolWorkflow") return this.#workflowEffect(node);
    const effect = effectOf(node);
    const key = effect.kind === "write" || effect.kind === "unknown" ? this.keyOf(node.name) : undefined;
    if (!key) return effect;
    return key.changesOnRetry ? { kind: "write", guessed: true } : { kind: "idempotent", guessed: true };
  }

  #workflowEffect(node: N8nNode): Effect {
    const { workflowId } = node.parameters;
    const id = String(isObject(workflowId) ? workflowId.value : workflowId);
    if (id !== this.file.id && !id.includes("$workflow.id")) return { kind: "unknown" };
    const entries = this.triggers.filter(({ type }) => type === "executeWorkflowTrigger").map(({ name }) => name);
    const steps = [...spread(entries, (name) => this.topology.after(name))]
      .map((name) => this.node(name))
      .filter(({ type, disabled }) => !disabled && type !== "toolWorkflow");
    const outside = steps.some(({ name }) => this.effectOf(name).outside);
    const changing = steps.filter(({ name }) => mayChange(this.effectOf(name)));
    // Rows that a tool's own steps store are mostly progress notes, which the agent does not choose.
    const acts = changing.some((step) => !isStore(step) && this.effectOf(step.name).kind !== "unknown");
    return { kind: acts ? "write" : changing.length > 0 ? "unknown" : "read", guessed: true, outside };
  }

  /** Merges, and the nodes at which copies of the same items meet. Where an IF's branches meet, each has its own. */
  #findJoins(nodes: N8nNode[]): string[] {
    const forks = nodes.flatMap((node) => {
      const wires = this.from(node.name);
      const outputs = [...new Set(wires.map(({ output }) => output))];
      const groups = outputs.map((output) => wires.filter((wire) => wire.output === output));
      return (this.routerOf(node)?.copies ? [wires] : groups).filter(({ length }) => length > 1);
    });
    const meet = (name: string): boolean => {
      const region = this.topology.regionOf(name);
      return forks.some((wires) => wires.filter(({ to }) => region.has(to)).length > 1);
    };
    const isIdle = ({ name, type, disabled }: N8nNode): boolean =>
      (type === "noOp" || disabled) && this.from(name).length === 0;
    return nodes
      .filter((node) => this.into(node.name).length > 1 && !isIdle(node))
      .map(({ name }) => name)
      .filter((name) => this.inputsOf(name) > 1 || meet(name));
  }
}

const isMain = ({ type }: Wire): boolean => type === "main";
