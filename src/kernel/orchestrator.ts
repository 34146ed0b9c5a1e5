// The paper's Orchestrator: gives each sub-task its context, and carries each one's news to the others.
import type { Amount } from "../plan/types.ts";
import { advance, type TaskInput } from "./advance.ts";
import { isTerminal } from "./lifecycle.ts";
import { partSpec } from "./parts.ts";
import { hasPlace, nextPlaced, trackPlace } from "./places.ts";
import { edit, join, leave } from "./queue.ts";
import { type DagPlace, type HostState, NO_TASK, type Node, type Step, union } from "./state.ts";
import { type Context, createdTask, hasParts, isInternal, none, type Task } from "./task.ts";
import { gateRefusalOf, tally } from "./totals.ts";
import { at, put } from "./vector.ts";
import type { GateRefusal, Target, TaskSpec } from "./vocabulary.ts";

export type Agenda = [index: number, input: TaskInput][];

const contextChanged: TaskInput = { type: "contextChanged" };
const placeOffered: TaskInput = { type: "placeOffered" };
const slotOffered: TaskInput = { type: "slotOffered" };

/** Runs to completion: the agenda, all that it leads to, and then the queues while slots and places are free. */
export function orchestrate(step: Step, agenda: Agenda): void {
  for (let next = 0; ; next++) {
    if (next === agenda.length) {
      const offer = nextOffer(step.state);
      if (!offer) return;
      agenda.push(offer);
    }
    const [index, input] = agenda[next] as Agenda[number];
    updateTask(step, index, input, agenda);
  }
}

function nextOffer(state: HostState): Agenda[number] | undefined {
  if (state.queueHead !== NO_TASK && state.slotsUsed < state.settings.concurrency) {
    // An offer to one that does not wait would be made again for ever.
    if (at(state.nodes, state.queueHead).task.stage !== "slot") throw new Error("The queue for slots is broken.");
    return [state.queueHead, slotOffered];
  }
  const placed = nextPlaced(state);
  return placed === undefined ? undefined : [placed, placeOffered];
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
  state.first = state.nodes.size;
  addSteps(state, specs, NO_TASK);
}

/** Their edges are positions among themselves. */
function addSteps(state: HostState, specs: readonly TaskSpec[], owner: number): void {
  const first = state.nodes.size;
  const places = specs.map((spec): DagPlace => ({ spec, neededBy: none, followedBy: none, owner }));
  specs.forEach((spec, position) => {
    for (const parent of spec.needs) link(places[parent], "neededBy", first + position);
    for (const parent of spec.after) link(places[parent], "followedBy", first + position);
  });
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

export const isCanceled = (state: HostState, { canceled, place }: Node): boolean =>
  state.ending !== null || canceled || (place.owner !== NO_TASK && isCanceled(state, at(state.nodes, place.owner)));

class NodeContext implements Context {
  readonly settings: Context["settings"];
  readonly parents: Context["parents"];
  readonly canceled: boolean;
  readonly #state: HostState;
  readonly #index: number;

  constructor(state: HostState, index: number, node: Node) {
    // A dead parent dooms a sub-task at once, but a sub-task outlasts all its parts.
    const waiting = node.pending > 0 && (!node.dead || node.task.stage === "items");
    this.settings = state.settings;
    this.parents = waiting ? "pending" : node.dead ? "dead" : "completed";
    this.canceled = isCanceled(state, node);
    this.#state = state;
    this.#index = index;
  }

  isValid(capability: string): boolean {
    return !this.#state.invalid.includes(capability);
  }

  hasPlace(): boolean {
    return this.#state.atWork === null || hasPlace(this.#state, this.#index);
  }

  isRepeat({ effect, repeatable }: Target): boolean {
    return effect !== "read" && !repeatable && this.#state.repeats.length > 0;
  }

  refusal(target: Target, amounts: readonly Amount[]): GateRefusal | undefined {
    return gateRefusalOf(this.#state, target, amounts);
  }
}

function updateTask(step: Step, index: number, input: TaskInput, agenda: Agenda): void {
  const { state } = step;
  const node = at(state.nodes, index);
  const before = node.task;
  const context = new NodeContext(state, index, node);
  const task = advance({ index, spec: node.place.spec, task: before, context }, input, step);
  if (task === before) return;
  edit(state, index).task = task;

  if (before.stage === "slot" && task.stage !== "slot") leave(state, index);
  if (before.stage !== "slot" && task.stage === "slot") join(state, index);
  if (node.place.owner !== NO_TASK) trackPlace(state, index, before.stage, task.stage);
  state.slotsUsed += Number(task.slot) - Number(before.slot);
  if (task.held !== before.held) state.totals = tally(tally(state.totals, before.held, -1), task.held, 1);

  if (task.attempt > before.attempt) noteInvoke(state, node.place.spec, task);
  if (task.items > before.items) {
    for (let part = addParts(state, index, before.items, task.items); part < state.nodes.size; part++)
      agenda.push([part, contextChanged]);
  } else if (task.stage === "items" && before.stage !== "items") agenda.push([index, contextChanged]); // An empty list.
  if (isTerminal(task.state)) noteEnd(state, index, agenda);
}

function noteInvoke(state: HostState, spec: TaskSpec, task: Task): void {
  const target = spec.targets[task.target] as Target;
  if (hasParts(spec)) return;
  if (target.ordering) state.marks = union(state.marks, target.ordering.whenInvoked);
  if (state.settings.callsMax !== null && !isInternal(spec, target)) state.calls += 1;
}

/** Adds a sub-task's parts at these positions, and returns the number of the first. */
export function addParts(state: HostState, owner: number, from: number, to: number): number {
  const { spec } = at(state.nodes, owner).place;
  const first = state.nodes.size;
  edit(state, owner).pending += to - from;
  const specs = Array.from({ length: to - from }, (_, offset) => partSpec(spec, from + offset));
  addSteps(state, specs, owner);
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
  // One that adopted a result was never invoked, but counts as if it had been.
  if (completed && ordering && !hasParts(spec))
    state.marks = union(state.marks, [...ordering.whenInvoked, ...ordering.whenCompleted]);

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
