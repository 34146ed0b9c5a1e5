import { unreachable } from "../common/problem.ts";
import { isTerminal } from "./lifecycle.ts";
import { orchestrate, toUnfinished } from "./orchestrator.ts";
import {
  admitPlan,
  askUser,
  begin,
  conclude,
  finishPlan,
  hearAnswer,
  isWorking,
  receiveRequest,
  rejectPlan,
  respond,
  stop,
} from "./phases.ts";
import { edit } from "./queue.ts";
import { copyState, type HostState, type Step, union } from "./state.ts";
import { at } from "./vector.ts";
import { HOST, type HostEvent, REQUEST, type TaskEvent } from "./vocabulary.ts";

/** Journals record this. It changes whenever the same events would give other moves. */
export const kernelVersion = 3;

/**
 * Every decision of the host. It has no I/O, clock or randomness, and never changes its arguments.
 * An event that is stale, doubled or out of place gives no move and no command.
 */
export function step(state: HostState, event: HostEvent): Step {
  const next: Step = { state: copyState(state), moves: [], commands: [] };
  route(next, event);
  if (next.state.phase === "executing" && next.state.unfinished === 0) finishPlan(next);
  return next;
}

function route(next: Step, event: HostEvent): void {
  const { state } = next;
  const { phase } = state;
  switch (event.type) {
    case "requestReceived":
      if (phase === "idle") receiveRequest(next);
      break;
    case "intentResolved":
      if (phase !== "intent") break;
      next.moves.push({ type: "intent" });
      begin(next, "planning");
      break;
    case "questionRaised":
      if (phase === "intent" || phase === "planning" || phase === "checking") askUser(next);
      break;
    case "coreStopped":
      if (phase === "intent" || phase === "planning") conclude(next, event.status);
      break;
    case "planProposed":
      if (phase !== "planning") break;
      state.authored = event.authored;
      state.worded = event.worded;
      begin(next, "checking");
      break;
    case "planRejected":
      if (phase === "planning" || phase === "checking") rejectPlan(next, event.status);
      break;
    case "planChecked":
      if (phase === "checking") admitPlan(next, event);
      break;
    case "responseWorded":
      if (phase === "responding") respond(next);
      break;
    case "registryChanged":
      if (event.valid) {
        state.invalid = state.invalid.filter((capability) => capability !== event.capability);
        const waiting = toUnfinished(state, { type: "validated", capability: event.capability });
        orchestrate(next, waiting);
      } else state.invalid = union(state.invalid, [event.capability]);
      break;
    case "cancelRequested":
      if (event.task === undefined) stop(next, "canceled");
      else cancelStep(next, event.task);
      break;
    case "halted":
      stop(next, "halted");
      break;
    case "recovered":
      if (isWorking(phase)) begin(next, phase);
      else orchestrate(next, toUnfinished(state, event));
      break;
    case "evaluated":
    case "foreseen":
    case "reserved":
    case "handled":
    case "returned":
    case "answered":
    case "expanded":
    case "deadlinePassed":
      deliver(next, event);
      break;
    default:
      unreachable(event);
  }
}

const isTask = (state: HostState, index: number): boolean => index >= 0 && index < state.nodes.size;

function deliver(next: Step, event: TaskEvent): void {
  const { phase, timer, waits } = next.state;
  if (isTask(next.state, event.task)) orchestrate(next, [[event.task, event]]);
  else if (event.type === "answered") {
    if (event.task === HOST && phase === "asking" && event.number === waits && !event.blanket) hearAnswer(next);
  } else if (event.type !== "deadlinePassed") return;
  else if (event.task === REQUEST) stop(next, "overdue");
  else if (event.task !== HOST || event.timer !== timer) return;
  else if (phase === "responding") respond(next);
  else conclude(next, phase === "asking" ? "unanswered" : "silent");
}

function cancelStep(next: Step, index: number): void {
  const { state } = next;
  if (!isTask(state, index) || state.ending !== null) return;
  const { task, canceled } = at(state.nodes, index);
  if (canceled || isTerminal(task.state)) return;
  edit(state, index).canceled = true;
  next.moves.push({ type: "cancel", task: index });
  const isWithin = (other: number): boolean =>
    other === index || (other > index && isWithin(at(state.nodes, other).place.owner));
  const affected = toUnfinished(state).filter(([other]) => isWithin(other));
  orchestrate(next, affected);
}
