// The host's own phases: intent, planning, the check of a plan, aggregation and the response.
import { finalRefusals } from "./gate.ts";
import { addPlan, isShortfall, orchestrate, toUnfinished } from "./orchestrator.ts";
import { type HostState, NO_TASK, type Node, type Phase, type Step, union } from "./state.ts";
import { toArray } from "./vector.ts";
import {
  type Ending,
  HOST,
  type HostEvent,
  REQUEST,
  type Status,
  type Target,
  type TaskSpec,
  type Timer,
} from "./vocabulary.ts";

const work = { intent: "resolveIntent", planning: "plan", checking: "checkPlan", responding: "word" } as const;

type WorkPhase = keyof typeof work;

export const isWorking = (phase: string): phase is WorkPhase => Object.hasOwn(work, phase);

/** The deadline under which the host itself stands in each phase. */
export function timerOf(phase: Phase): Timer | null {
  if (phase === "checking") return "gate";
  if (phase === "asking") return "question";
  return isWorking(phase) ? "model" : null;
}

function arm({ state, commands }: Step, timer: Timer | null): void {
  if (timer !== null) commands.push({ type: "arm", task: HOST, timer });
  else if (state.timer !== null) commands.push({ type: "disarm", task: HOST });
  state.timer = timer;
}

export function begin(step: Step, phase: WorkPhase): void {
  step.state.phase = phase;
  step.commands.push({ type: work[phase] });
  arm(step, timerOf(phase));
}

export function receiveRequest(step: Step): void {
  step.moves.push({ type: "request" });
  if (step.state.settings.timed) step.commands.push({ type: "arm", task: REQUEST, timer: "request" });
  if (step.state.settings.circular) {
    step.moves.push({ type: "clarify" }); // HP12
    conclude(step, "circular"); // X8
  } else clarify(step);
}

export function hearAnswer(step: Step): void {
  closeQuestion(step);
  // Between rounds the intent stands, and it is the planner that asked.
  if (step.state.looks) begin(step, "planning");
  else clarify(step);
}

function clarify(step: Step): void {
  step.moves.push({ type: "clarify" }); // HP12
  begin(step, "intent");
}

export function askUser(step: Step): void {
  const { state } = step;
  // Work has been done by the time of a replan, so the request is past being reinterpreted.
  if (state.nodes.size > 0 && !state.looks) conclude(step, "failed");
  else if (state.questions >= state.settings.questionsMax) conclude(step, "unclear");
  else {
    state.questions += 1;
    state.phase = "asking";
    state.waits += 1;
    step.moves.push({ type: "ask", task: HOST, wait: "question", number: state.waits });
    arm(step, "question");
  }
}

function closeQuestion({ state, moves }: Step): void {
  if (state.phase === "asking") moves.push({ type: "close", task: HOST });
}

export function rejectPlan(step: Step, status: "declined" | "failed"): void {
  const { state } = step;
  const repairable = state.phase === "planning" || state.authored;
  if (repairable && state.repairs < state.settings.repairsMax) {
    state.repairs += 1;
    begin(step, "planning");
  } else conclude(step, status);
}

export function admitPlan(step: Step, { tasks, invalid, looks }: Extract<HostEvent, { type: "planChecked" }>): void {
  const { state, moves } = step;
  state.invalid = union([], invalid);
  moves.push({ type: "discover" });
  const isValid = ({ capability }: Target): boolean => !state.invalid.includes(capability);
  if (!tasks.every((task) => task.optional || task.targets.some(isValid)))
    rejectPlan(step, "failed"); // HP7
  else if (state.settings.dryRun) conclude(step, null);
  else {
    state.phase = "executing";
    state.repairs = state.questions = 0;
    state.looks = looks === true;
    arm(step, null);
    moves.push({ type: "dag", first: state.nodes.size, count: tasks.length });
    addPlan(state, tasks);
    orchestrate(step, toUnfinished(state));
  }
}

/** A cancel, the request's deadline or the monitor. Nothing new is sent after it (X2). */
export function stop(step: Step, ending: "canceled" | "overdue" | "halted"): void {
  const { state } = step;
  if (state.phase === "idle" || state.phase === "responded") return;
  if (state.phase === "responding") {
    respond(step); // Only the wording is left, and the plain summary will do.
    return;
  }
  if (state.ending !== null) return;
  step.moves.push({ type: "cancel" });
  state.ending = ending;
  if (state.phase === "executing") orchestrate(step, toUnfinished(state));
  else conclude(step, ending);
}

const currentSteps = (state: HostState): Node[] =>
  toArray(state.nodes, state.first).filter(({ place }) => place.owner === NO_TASK);

/** Every sub-task has ended. The planner has its look, or plans again after a failure, or the host responds. */
export function finishPlan(step: Step): void {
  const { state } = step;
  const { replansMax, roundsMax = 1 } = state.settings;
  const failed = statusOfPlan(state) === "failed";
  const wantsPlan = state.looks || (failed && state.authored && state.replans < replansMax);
  if (state.ending !== null || !wantsPlan || toArray(state.nodes, state.first).some(forbidsNewPlan)) {
    conclude(step, state.ending);
    return;
  }
  if (state.looks && state.rounds + 1 >= roundsMax) {
    conclude(step, "rounds");
    return;
  }
  if (failed) state.repeats = union(state.repeats, toArray(state.nodes).flatMap(possibleWrite));
  if (state.looks) state.rounds += 1;
  else state.replans += 1;
  step.moves.push(state.looks ? { type: "replan", round: true } : { type: "replan" });
  begin(step, "planning");
}

/** A new plan could repeat what is unknown, or get round a person's word. */
const forbidsNewPlan = ({ task: { effect, cause } }: Node): boolean =>
  effect === "unknown" || cause === "canceled" || finalRefusals.includes(cause);

function possibleWrite({ place, task }: Node): string[] {
  const { capability, effect } = place.spec.targets[task.target] as Target;
  return task.effect === "done" || (task.committed && effect === "write") ? [capability] : [];
}

/** The host always aggregates and responds, whatever went wrong (HP1, HP6). */
export function conclude(step: Step, ending: Ending | null): void {
  const { state } = step;
  const ranToEnd = (state.phase === "executing" && ending === null) || ending === "done";
  closeQuestion(step);
  state.ending = ending;
  step.moves.push({ type: "aggregate", ...(ending && { ending }) });
  if (ranToEnd && state.worded) begin(step, "responding");
  else respond(step);
}

export function respond(step: Step): void {
  const { state } = step;
  arm(step, null);
  if (state.settings.timed) step.commands.push({ type: "disarm", task: REQUEST });
  state.phase = "responded"; // X7
  step.moves.push({ type: "respond", status: statusOf(state) });
}

function statusOf(state: HostState): Status {
  const { ending } = state;
  const stopped = ending === "canceled" ? "canceled" : "failed";
  if (state.nodes.size === 0) {
    if (ending === null || ending === "done") return "completed";
    return ending === "declined" || ending === "unclear" || ending === "circular" ? "declined" : stopped;
  }
  if (ending === "halted") return "failed";
  if (!state.looks) return statusOfPlan(state);
  if (ending !== "done") return stopped;
  // The planner has seen how its reads went, and a failed one may be the very answer. Not so a write.
  return currentSteps(state).some(({ place: { spec }, task }) => isShortfall(task) && !spec.optional && mayWrite(spec))
    ? "failed"
    : "completed";
}

const mayWrite = ({ targets, body }: TaskSpec): boolean =>
  body ? body.some(mayWrite) : targets.some(({ effect }) => effect !== "read");

function statusOfPlan(state: HostState): Status {
  const { ending } = state;
  const short = currentSteps(state).filter(({ task }) => isShortfall(task));
  const required = short.filter(({ place }) => !place.spec.optional);
  // A cancel that came too late to stop anything must not invite a second run.
  const cutShort = required.length > 0 || short.some(({ task }) => task.cause === "canceled");
  if (ending !== null && cutShort) return ending === "canceled" ? "canceled" : "failed";
  if (required.length === 0) return "completed";
  return required.every(({ task }) => task.cause === "canceled") ? "canceled" : "failed";
}
