// The paper's Orchestrator: gives each sub-task its context, and carries each one's news to the others.
import type { Amount } from "../plan/types.ts";
import { advance, type TaskInput } from "./advance.ts";
import { isTerminal } from "./lifecycle.ts";
import { edit, join, leave } from "./queue.ts";
import { type DagPlace, type HostState, NO_TASK, type Node, type Step, union } from "./state.ts";
import { type Context, createdTask, isInternal, none, type Task } from "./task.ts";
import { gateRefusalOf, tally } from "./totals.ts";
import { at, put } from "./vector.ts";
import type { GateRefusal, Target, TaskSpec } from "./vocabulary.ts";

export type Agenda = [index: number, input: TaskInput][];

const contextChanged: TaskInput = { type: "contextChanged" };
const slotOffered: TaskInput = { type: "slotOffered" };

/** Runs to completion: the agenda, all that it leads to, and then the queue while slots are free. */
export function orchestrate(step: Step, agenda: Agenda): void {
  const { state } = step;
  for (let next = 0; ; next++) {
    if (next === agenda.length) {
      if (state.queueHead === NO_TASK || state.slotsUsed >= state.settings.concurrency) return;
      // An offer to one that does not wait would be made again for ever.
      if (at(state.nodes, state.queueHead).task.stage !== "slot") throw new Error("The queue for slots is broken.");
      agenda.push([state.queueHead, slotOffered]);
    }
    const [index, input] = agenda[next] as Agenda[number];
    updateTask(step, index, input, agenda);
  }
}

/** The given input for each sub-task of the current plan that has not ended. */
export function toUnfinished(state: HostState, input: TaskInput = contextChanged): Agenda {
  const agenda: Agenda = [];
  for (let index = state.first; index < state.nodes.size; index++) {
    if (!isTerminal(at(state.nodes, index).task.state)) agenda.push([index, input]);
  }
  return agenda;
}

export function addPlan(state: HostState, specs: readonly TaskSpec[]): void {
  const first = state.nodes.size;
  const places = specs.map((spec): DagPlace => ({ spec, neededBy: none, followedBy: none, owner: NO_TASK }));
  specs.forEach((spec, position) => {
    for (const parent of spec.needs) link(places[parent], "neededBy", first + position);
    for (const parent of spec.after) link(places[parent], "followedBy", first + position);
  });
  state.first = first;
  for (const place of places) addNode(state, place);
}

/** A list that starts empty takes room for 17, and most have one child or none. */
function link(place: DagPlace | undefined, edge: "neededBy" | "followedBy", child: number): void {
  if (place?.[edge] === none) place[edge] = [child];
  else (place?.[edge] as number[] | undefined)?.push(child);
}

function addNode(state: HostState, place: DagPlace): void {
  const pending = place.spec.needs.length + place.spec.after.length;
  const node = { place, task: createdTask, pending, dead: false, canceled: false, ahead: NO_TASK, behind: NO_TASK };
  state.nodes = put(state.nodes, state.nodes.size, node);
  state.unfinished += 1;
}

/** The spec of one item of an `each` step. */
export function itemSpec({ each: _, ...spec }: TaskSpec, position: number): TaskSpec {
  return { ...spec, id: `${spec.id}[${position}]`, needs: [], after: [] };
}

export const isCanceled = (state: HostState, { canceled, place }: Node): boolean =>
  state.ending !== null || canceled || (place.owner !== NO_TASK && at(state.nodes, place.owner).canceled);

class NodeContext implements Context {
  readonly settings: Context["settings"];
  readonly parents: Context["parents"];
  readonly canceled: boolean;
  readonly #state: HostState;

  constructor(state: HostState, node: Node) {
    // A dead parent dooms a sub-task at once, but an `each` step outlasts all its items.
    const waiting = node.pending > 0 && (!node.dead || node.task.stage === "items");
    this.settings = state.settings;
    this.parents = waiting ? "pending" : node.dead ? "dead" : "completed";
    this.canceled = isCanceled(state, node);
    this.#state = state;
  }

  isValid(capability: string): boolean {
    return !this.#state.invalid.includes(capability);
  }

  isRepeat(capability: string): boolean {
    return this.#state.repeats.includes(capability);
  }

  refusal(target: Target, amounts: readonly Amount[]): GateRefusal | undefined {
    return gateRefusalOf(this.#state, target, amounts);
  }
}

function updateTask(step: Step, index: number, input: TaskInput, agenda: Agenda): void {
  const { state } = step;
  const node = at(state.nodes, index);
  const before = node.task;
  const context = new NodeContext(state, node);
  const task = advance({ index, spec: node.place.spec, task: before, context }, input, step);
  if (task === before) return;
  edit(state, index).task = task;

  if (before.stage === "slot" && task.stage !== "slot") leave(state, index);
  if (before.stage !== "slot" && task.stage === "slot") join(state, index);
  state.slotsUsed += Number(task.slot) - Number(before.slot);
  if (task.held !== before.held) state.totals = tally(tally(state.totals, before.held, -1), task.held, 1);

  if (task.attempt > before.attempt) noteInvoke(state, node.place.spec, task);
  if (task.items > before.items) {
    for (let item = addItems(state, index, before.items, task.items); item < state.nodes.size; item++)
      agenda.push([item, contextChanged]);
  } else if (task.stage === "items" && before.stage !== "items") agenda.push([index, contextChanged]); // An empty list.
  if (isTerminal(task.state)) noteEnd(state, index, agenda);
}

function noteInvoke(state: HostState, spec: TaskSpec, task: Task): void {
  const target = spec.targets[task.target] as Target;
  if (spec.each) return;
  if (target.ordering) state.marks = union(state.marks, target.ordering.whenInvoked);
  if (state.settings.callsMax !== null && !isInternal(spec, target)) state.calls += 1;
}

/** Adds the items of an `each` step at these positions of its list, and returns the number of the first. */
export function addItems(state: HostState, owner: number, from: number, to: number): number {
  const { spec } = at(state.nodes, owner).place;
  const first = state.nodes.size;
  edit(state, owner).pending += to - from;
  for (let position = from; position < to; position++) {
    addNode(state, { spec: itemSpec(spec, position), neededBy: none, followedBy: none, owner });
  }
  return first;
}

/** It did not complete, and not merely because of its `if` or another step. */
export const isShortfall = ({ state, cause }: Task): boolean =>
  state !== "COMPLETED" && cause !== "condition" && cause !== "dependency";

function noteEnd(state: HostState, index: number, agenda: Agenda): void {
  const { place, task, pending, dead, canceled } = at(state.nodes, index);
  const { spec, owner } = place;
  const completed = task.state === "COMPLETED";
  const ordering = spec.targets[task.target]?.ordering;
  state.unfinished -= 1;
  if (completed && ordering && !spec.each) state.marks = union(state.marks, ordering.whenCompleted);

  const tell = (other: number, dooms: boolean): void => {
    if (isTerminal(at(state.nodes, other).task.state)) return;
    const node = edit(state, other);
    node.pending -= 1;
    node.dead ||= dooms;
    if (node.pending === 0 || dooms) agenda.push([other, contextChanged]);
  };
  for (const child of place.neededBy) tell(child, !completed);
  for (const child of place.followedBy) tell(child, false);
  if (owner !== NO_TASK)
    tell(owner, isShortfall(task) && (!spec.optional || isCanceled(state, at(state.nodes, owner))));
  if (pending === 0 && !dead && !canceled) return;
  const node = edit(state, index);
  node.pending = 0;
  node.dead = node.canceled = false;
}
