// The host's own phases: intent, planning, the check of a plan, aggregation and the response.
import { addPlan, isShortfall, orchestrate, toUnfinished } from "./orchestrator.ts";
import { type HostState, NO_TASK, type Node, type Phase, type Step, union } from "./state.ts";
import { toArray } from "./vector.ts";
import { type Ending, HOST, REQUEST, type Status, type Target, type TaskSpec, type Timer } from "./vocabulary.ts";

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

export function clarify(step: Step): void {
  closeQuestion(step);
  step.moves.push({ type: "clarify" }); // HP12
  begin(step, "intent");
}

export function askUser(step: Step): void {
  const { state } = step;
  // Work has been done by the time of a replan, so the request is past being reinterpreted.
  if (state.nodes.size > 0) conclude(step, "failed");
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

export function admitPlan(step: Step, tasks: readonly TaskSpec[], invalid: readonly string[]): void {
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

/** Every sub-task has ended. */
export function finishPlan(step: Step): void {
  const { state } = step;
  const nodes = toArray(state.nodes, state.first);
  const mayReplan =
    state.authored &&
    state.ending === null &&
    state.replans < state.settings.replansMax &&
    statusOf(state) === "failed" &&
    // A new plan could repeat what is unknown, or get round a person's word.
    nodes.every(
      ({ task }) => task.effect !== "unknown" && !["denied", "expired", "canceled"].includes(task.cause ?? ""),
    );
  if (!mayReplan) {
    conclude(step, state.ending);
    return;
  }
  for (const { place, task } of nodes) {
    const target = place.spec.targets[task.target] as Target;
    const mayHaveRun = task.effect === "done" || (task.committed && target.effect === "write");
    if (mayHaveRun) state.repeats = union(state.repeats, [target.capability]);
  }
  state.replans += 1;
  step.moves.push({ type: "replan" });
  begin(step, "planning");
}

/** The host always aggregates and responds, whatever went wrong (HP1, HP6). */
export function conclude(step: Step, ending: Ending | null): void {
  const { state } = step;
  const ranToEnd = state.phase === "executing" && ending === null;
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
  if (state.nodes.size === 0) {
    if (ending === null) return "completed";
    if (ending === "canceled") return "canceled";
    return ending === "declined" || ending === "unclear" || ending === "circular" ? "declined" : "failed";
  }
  if (ending === "halted") return "failed";
  const short = currentSteps(state).filter(({ task }) => isShortfall(task));
  const required = short.filter(({ place }) => !place.spec.optional);
  // A cancel that came too late to stop anything must not invite a second run.
  const cutShort = required.length > 0 || short.some(({ task }) => task.cause === "canceled");
  if (ending !== null && cutShort) return ending === "canceled" ? "canceled" : "failed";
  if (required.length === 0) return "completed";
  return required.every(({ task }) => task.cause === "canceled") ? "canceled" : "failed";
}
