// One execution of an n8n workflow, move by move.
import type { Json } from "../../../common/json.ts";
import { workflowLimits } from "../../../limits/workflows.ts";
import type { PathEvent } from "../../report/types.ts";
import { mayChange } from "../effects.ts";
import type { Fault, Move, Step } from "../types.ts";
import type { Canvas } from "./canvas.ts";
import { waitsForPerson } from "./effects.ts";
import { type N8nNode, objectAt } from "./export.ts";
import * as faults from "./faults.ts";
import { type Count, countsRounds, mergeModeOf, type NodeResult, passed, routed, runsDry } from "./outcomes.ts";
import { deliver, type Items, type Job, liveNodes, type Queue, takeNext } from "./queue.ts";

export interface State extends Queue {
  phase: "idle" | "running" | "ended";
  /** The trigger whose caller still waits for a Respond to Webhook node, and where the items last ran out. */
  owed: { trigger: string; last: string | null } | null;
  current: (Job & { items: Items; tries: number; toolCalls: number; tool: string | null }) | null;
  /** For each Loop Over Items that has started, the batches that it still holds, or -1 once it is done. */
  batches: [string, number][];
  overtaken: string[];
}

type Running = State & { current: NonNullable<State["current"]> };

export const idle: State = {
  phase: "idle",
  owed: null,
  current: null,
  stack: [],
  waiting: [],
  batches: [],
  overtaken: [],
};

const ended: State = { ...idle, phase: "ended" };

/** A read and then a write is the longest story that matters. */
const toolCallsMax = 2;

const say = (node: string, text: string, state: PathEvent["state"]): PathEvent[] => [
  { text: `${node} ${text}`, node, state },
];

export function next(canvas: Canvas, state: State): Step<State>[] {
  if (state.phase === "ended") return [];
  if (state.phase === "idle") return canvas.triggers.flatMap((trigger) => fire(canvas, trigger));
  if (!state.current) return [begin(canvas, state)];
  const running = state as Running;
  const { tool } = running.current;
  if (tool !== null) {
    const event = { shown: say(tool, "completes", "completed"), completes: [tool] };
    return [{ event, state: { ...state, current: { ...running.current, tool: null } } }];
  }
  const steps = [...succeed(canvas, running), ...callTools(canvas, running)];
  // Which of several ways it goes is up to the data. A failure can always happen.
  if (steps.length > 1) for (const { event } of steps) event.basis ??= "data";
  return [...steps, ...fail(canvas, running)];
}

function fire(canvas: Canvas, trigger: N8nNode): Step<State>[] {
  const { name, parameters } = trigger;
  const owes = (parameters.responseMode ?? objectAt(parameters, "options").responseMode) === "responseNode";
  const refusal = faults.refusal(canvas, trigger);
  const job = { node: name, inputs: [{ count: "one" as const, outside: null, failedAt: null }] };
  // After a refusal the rest is judged as it would run once that is fixed.
  const owed = owes && !refusal ? { trigger: name, last: null } : null;
  const shown = refusal ? say(name, "gets a request, and n8n refuses it", "failed") : [];
  return [{ event: { shown, faults: refusal && [refusal] }, state: { ...idle, phase: "running", owed, stack: [job] } }];
}

function begin(canvas: Canvas, state: State): Step<State> {
  const taken = takeNext(canvas, state);
  if (!taken) return finish(canvas, state);
  const { job, rest } = taken;
  const { node: name, inputs } = job;
  const node = canvas.node(name);
  const arrived = inputs.filter((items) => items !== null);
  const counts = arrived.map(({ count }) => count);
  const appends = arrived.length > 1 && mergeModeOf(node) === "any";
  const most = (["many", "unsure", "one"] as const).find((count) => counts.includes(count)) as Count;
  const items: Items = {
    count: node.executeOnce ? "one" : appends ? "many" : most,
    outside: arrived.find(({ outside }) => outside)?.outside ?? null,
    failedAt: arrived.find(({ failedAt }) => failedAt)?.failedAt ?? null,
  };
  const behind = canvas.joins.behind(name, liveNodes(rest));
  const again = state.overtaken.includes(name);
  const short = inputs.includes(null) && !node.disabled && losesItems(canvas, node);
  const found: Fault[] = [
    ...(again ? [faults.runsTwice(canvas, name)] : short ? [faults.runsShort(canvas, name, inputs)] : []),
    ...(items.failedAt === name ? faults.sentAgain(canvas, name) : []),
    ...(node.disabled ? [] : faults.sharedKey(canvas, name, items.count)),
  ];
  const how = again ? "starts again" : inputs.includes(null) ? "starts with the inputs that came" : "starts";
  return {
    event: { shown: say(name, how, "running"), starts: node.disabled ? [] : [name], faults: found },
    state: {
      ...state,
      ...rest,
      current: { ...job, items, tries: 1, toolCalls: 0, tool: null },
      overtaken: behind.length > 0 ? [...state.overtaken, name] : state.overtaken,
    },
  };
}

/** Keeping matches means to drop the rest, so there only the two sides of one IF are a mistake. */
function losesItems(canvas: Canvas, node: N8nNode): boolean {
  const mode = mergeModeOf(node);
  if (mode !== "matches") return mode === "pairs";
  const fork = canvas.topology.dominatorOf(node.name);
  const wires = fork === undefined ? [] : canvas.from(fork);
  return new Set(wires.map(({ output }) => output)).size === wires.length && wires.length > 1;
}

function finish(canvas: Canvas, { owed, waiting }: State): Step<State> {
  const found = [...faults.starved(canvas, waiting), ...(owed ? [faults.unanswered(owed.trigger, owed.last)] : [])];
  const shown = [
    ...waiting.flatMap(({ node }) => say(node, "still waits", "waiting")),
    { text: owed ? "The run ends with no response" : "The run ends" },
  ];
  return { event: { shown, faults: found }, state: ended };
}

/** Whether to follow several items that leave one node by different outputs. */
const followsSplits = (canvas: Canvas, { stack, current }: Running): boolean =>
  stack.length < workflowLimits.splitStack || canvas.feedsMerge(current.node);

function outcomesOf(canvas: Canvas, node: N8nNode, state: Running): NodeResult[] {
  const {
    inputs,
    items: { count },
  } = state.current;
  const none = (text: string): NodeResult => ({ outputs: [], count, text });
  if (node.disabled) {
    return [inputs[0] ? { outputs: [0], count, text: "is disabled, and passes its input on" } : none("is disabled")];
  }
  const router = canvas.routerOf(node);
  if (router) return routed(router, count, followsSplits(canvas, state));
  const mode = mergeModeOf(node);
  if ((mode === "pairs" || mode === "matches") && (inputs.length < 2 || inputs.includes(null))) {
    return [none("has nothing to combine, and gives no item")];
  }
  if (canvas.isOnBareCycle(node.name)) return [...passed(node, count), ...runsDry(node, count)];
  return [...passed(node, count), ...(mode === "matches" || mode === "sql" ? [none("finds no match")] : [])];
}

function succeed(canvas: Canvas, state: Running): Step<State>[] {
  const node = canvas.node(state.current.node);
  const { name, type, disabled } = node;
  if (type === "stopAndError" && !disabled) return [crash(name, "stops the run with an error")];
  if (type === "splitInBatches" && !disabled) return nextBatch(canvas, state, node);
  const responds = type === "respondToWebhook" && !disabled;
  const person = waitsForPerson(node) && !disabled;
  const { items } = state.current;
  const outside = items.outside ?? (canvas.effectOf(name).outside && !disabled && canvas.hasAgents ? name : null);
  const carried = { ...items, outside, failedAt: person || items.failedAt === name ? null : items.failedAt };
  return outcomesOf(canvas, node, state).map((outcome) => {
    const step = emit(canvas, responds ? { ...state, owed: null } : state, outcome, carried);
    const marks = person ? ["person" as const] : !disabled && countsRounds(node) ? ["counter" as const] : [];
    return { ...step, event: { ...step.event, marks, completes: disabled ? [] : [name] } };
  });
}

/** Undefined if an expression decides. n8n resets only on the value `true`, which no other text gives. */
function resetOf(option: Json | undefined): boolean | undefined {
  if (typeof option !== "string") return option === true;
  const code = /^=\s*\{\{(.*)\}\}\s*$/s.exec(option)?.[1]?.trim() ?? "false";
  return code === "true" || (code === "false" ? false : undefined);
}

/** Two batches stand for any number. The node remembers its items for the whole run, even once it is done. */
function nextBatch(canvas: Canvas, state: Running, { name, version, parameters }: N8nNode): Step<State>[] {
  const { items, inputs } = state.current;
  const [loop, done] = version >= 3 ? [1, [0]] : [0, version >= 2 ? [1] : []];
  const size = parameters.batchSize ?? (version >= 3 ? 1 : 10);
  const step = (left: number, text: string): Step<State> => {
    const batches = [...state.batches.filter(([other]) => other !== name), [name, left] as [string, number]].sort();
    const count = size === 1 && left >= 0 ? "one" : left < 0 ? "many" : items.count;
    const outcome: NodeResult = { outputs: left < 0 ? (done as number[]) : [loop as number], count, text };
    const { event, state: after } = emit(canvas, { ...state, batches }, outcome, { ...items, failedAt: null });
    return { event: { ...event, completes: [name] }, state: after };
  };
  const left = state.batches.find(([other]) => other === name)?.[1];
  const reset = resetOf(objectAt(parameters, "options").reset);
  const fresh = [step(0, "takes its only batch"), ...(items.count === "one" ? [] : [step(1, "takes its first batch")])];
  if (left === undefined || reset === true) return fresh;
  const onward = left > 0 ? step(0, "takes its last batch") : step(-1, "is done");
  if (reset === false) {
    // Where batches can return only by the way in, what arrives before the last has gone out may be one of them.
    const isNew = inputs[0]?.entering && (left < 0 || canvas.into(name).some((wire) => !canvas.entersLoop(wire)));
    const found = [...(isNew ? [faults.notReset(name)] : []), ...(onward.event.faults ?? [])];
    return [{ ...onward, event: { ...onward.event, faults: found } }];
  }
  // An expression decides, most often on coming in from an outer loop.
  return [onward, ...fresh.map((one) => ({ ...one, event: { ...one.event, marks: ["counter" as const] } }))];
}

function emit(canvas: Canvas, state: Running, outcome: NodeResult, items: Items): Step<State> {
  const { name, alwaysOutputData } = canvas.node(state.current.node);
  const filled = alwaysOutputData && !outcome.outputs.includes(0);
  const outputs = filled ? [0, ...outcome.outputs] : outcome.outputs;
  const wires = canvas.from(name).filter(({ output }) => outputs.includes(output));
  const count = filled && outputs.length === 1 ? "one" : outcome.count;
  const queue = deliver(canvas, state, wires, { ...items, count });
  const live = liveNodes(queue);
  const owed = state.owed && (wires.length > 0 ? state.owed : { ...state.owed, last: name });
  const stalls = state.batches.filter(
    ([loop, left]) => wires.length === 0 && loop !== name && canvas.stalls(loop, left, name, live),
  );
  const text = filled ? `${outcome.text}; Always Output Data adds an empty item` : outcome.text;
  return {
    event: {
      shown: say(name, text, "completed"),
      basis: outcome.basis,
      faults: stalls.map(([loop]) => faults.stalled(loop, name)),
    },
    state: { ...state, ...queue, owed, current: null, overtaken: canvas.joins.stillOvertaken(state.overtaken, live) },
  };
}

function callTools(canvas: Canvas, state: Running): Step<State>[] {
  const { node: agent, items, toolCalls } = state.current;
  if (toolCalls >= toolCallsMax || canvas.node(agent).disabled) return [];
  return canvas.toolsOf(agent).map((tool) => {
    const { name, effect, review } = tool;
    const outside = items.outside ?? (effect.outside && canvas.hasAgents ? name : null);
    const exposed = items.outside !== null && mayChange(effect) && !review;
    const text = `${agent} calls ${name}${review ? `, after ${review}` : ""}`;
    const event: Move = {
      shown: [{ text, node: name, state: "running" }],
      starts: [name],
      completes: review ? [review] : [],
      faults: exposed ? [faults.unapproved(agent, items.outside as string, tool)] : [],
    };
    const current = { ...state.current, items: { ...items, outside }, toolCalls: toolCalls + 1, tool: name };
    return { event, state: { ...state, current } };
  });
}

const crash = (node: string, text: string): Step<State> => ({
  event: { shown: say(node, text, "failed"), stops: [node] },
  state: ended,
});

/** Only where the workflow says what happens then. Any other failure just ends the run, with an error. */
function fail(canvas: Canvas, state: Running): Step<State>[] {
  const { current } = state;
  const node = canvas.node(current.node);
  const { name, tries, onError } = node;
  if (node.disabled || (tries === 1 && onError === "stop")) return [];
  // The second try stands for all later ones.
  if (current.tries < Math.min(tries, 2)) {
    const event = { shown: say(name, "fails, and is tried again", "running"), faults: faults.retried(canvas, node) };
    return [{ event, state: { ...state, current: { ...current, tries: 2, toolCalls: toolCallsMax } } }];
  }
  if (onError === "stop") return [crash(name, "fails, and the run stops")];
  const { count } = current.items;
  const error = onError === "errorOutput" ? (canvas.routerOf(node)?.labels.length ?? 1) : 0;
  const text = error > 0 ? "fails, and takes its error output" : "fails, and the run goes on";
  const outcomes: NodeResult[] = [{ outputs: [error], count, text }];
  if (error > 0 && count !== "one" && followsSplits(canvas, state)) {
    const basis = count === "many" ? "data" : "unseen";
    outcomes.push({ outputs: [0, error], count, text: "fails on some of several items", basis });
  }
  const failedAt = mayChange(canvas.effectOf(name)) && error > 0 && canvas.isOnCycle(name) ? name : null;
  return outcomes.map((outcome) => {
    const { event, state: after } = emit(canvas, state, outcome, { ...current.items, failedAt });
    return { event: { ...event, shown: say(name, outcome.text, "failed"), stops: [name] }, state: after };
  });
}
