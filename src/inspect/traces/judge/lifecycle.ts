// TL1, TL9, TL11 and X6 on A2A tasks: a task ends, and its end is final. X2: nothing is sent for a canceled task.
import type { TaskState as SubTaskState } from "../../../kernel/lifecycle.ts";
import { traceLimits } from "../../../limits/traces.ts";
import { inherited, type Request } from "../calls.ts";
import type { TaskState } from "../formats/a2a-log.ts";
import type { Sighting, Task, Tasks } from "../tasks.ts";
import { callEvent, sightingEvent } from "../telling.ts";
import type { Ledger } from "./ledger.ts";
import { replay, watchesOf } from "./monitors.ts";

const subTaskStates: Record<TaskState, SubTaskState> = {
  submitted: "CREATED",
  working: "IN_PROGRESS",
  "input-required": "IN_PROGRESS",
  "auth-required": "IN_PROGRESS",
  completed: "COMPLETED",
  failed: "ERROR",
  rejected: "ERROR",
  canceled: "CANCELED",
};

const finals: Partial<Record<SubTaskState, string>> = { ERROR: "TL9", CANCELED: "TL11", COMPLETED: "X6" };

const finalOf = ({ state }: Sighting): string | undefined => finals[subTaskStates[state]];

const watches = watchesOf<SubTaskState>(
  { state: (state) => state },
  ({ id }) => id === "TL1" || Object.values(finals).includes(id),
);

/** In the order in which the task had them. A reply that was already stale when the task ended is left out. */
function historyOf({ sightings }: Task): Sighting[] {
  const isTimed = sightings.every(({ to }) => to !== undefined);
  const sorted = isTimed ? sightings.toSorted((one, other) => Number((one.to ?? 0n) - (other.to ?? 0n))) : sightings;
  const endAt = sorted.findIndex(finalOf);
  const endTime = sorted[endAt]?.to;
  const isStale = ({ from }: Sighting): boolean => from !== undefined && endTime !== undefined && from < endTime;
  return sorted.filter((sighting, index) => endAt < 0 || index <= endAt || finalOf(sighting) || !isStale(sighting));
}

function reportOverwrite(id: string, task: Task, history: readonly Sighting[], end: Sighting, ledger: Ledger): void {
  const others = history.slice(history.indexOf(end)).filter((sighting) => finalOf(sighting) !== id);
  // Two ends contradict each other in either order. Any other state must be known to come later.
  const certain = others.find(
    (other) =>
      finalOf(other) ||
      other.channel === end.channel ||
      (other.from !== undefined && end.to !== undefined && other.from > end.to),
  );
  const after = certain ?? (others[0] as Sighting);
  const caveat = certain
    ? ""
    : " The two came in replies to different requests, so the second may only be an old one that arrived late.";
  ledger.fault(id, certain !== undefined, () => ({
    subject: task.id,
    explanation: `Task ${task.id} was ${end.state}, and then ${after.state}.${caveat}`,
    remedy:
      "Keep a task's first terminal state: have the task store refuse any later change, and start a new task for more work.",
    events: [sightingEvent(task.id, end), sightingEvent(task.id, after)],
  }));
}

function reportUnfinished(task: Task, history: readonly Sighting[], ledger: Ledger): void {
  const last = history.at(-1) as Sighting;
  if (last.id !== undefined)
    ledger.hidden("TL1", `No span shows how task ${task.id} ended. A log of its events would.`);
  else if (last.state.endsWith("-required"))
    ledger.hidden("TL1", `Task ${task.id} is waiting for a person when the log ends.`);
  else {
    ledger.fault("TL1", false, () => ({
      subject: task.id,
      explanation: `Task ${task.id} is still ${last.state} when the log ends. It is stuck, unless the log ends too early.`,
      remedy: "Give the task a deadline. When it passes, poll the task, cancel it, and end it on the caller's side.",
      events: history.map((sighting) => sightingEvent(task.id, sighting)),
    }));
  }
}

export function judgeTask(task: Task, ledger: Ledger): void {
  const history = historyOf(task);
  const end = history.find(finalOf);
  const states: SubTaskState[] = ["CREATED", ...history.map(({ state }) => subTaskStates[state])];
  for (const { id, start } of watches) {
    // The first end is the task's own. What follows it is judged once, as its overwriting.
    const own = end && id !== finalOf(end) ? states.slice(0, history.indexOf(end) + 2) : states;
    const { verdict } = replay(start(), own);
    if (verdict !== "violated") ledger.note(id, verdict);
    else if (end) reportOverwrite(id, task, history, end, ledger);
    else reportUnfinished(task, history, ledger);
  }
}

export function judgeCancels({ calls }: Request, tasks: Tasks, ledger: Ledger): void {
  if (tasks.all.size === 0) return;
  for (const call of calls) {
    const id = inherited(call.spans[0].above, ({ meaning, side }) => (side === "client" ? undefined : meaning.task));
    const cancel = tasks.all.get(id ?? "")?.canceled;
    if (id === undefined || cancel?.to === undefined || call.start === undefined) continue;
    if (call.start <= cancel.to || call.outcome === "nothing-ran") {
      ledger.note("X2", "holds");
      continue;
    }
    // The cancel's time may be by the caller's clock.
    const isCertain = call.start - cancel.to > traceLimits.skewNs || cancel.service === call.spans[0].service;
    ledger.fault("X2", isCertain, () => ({
      subject: call.target.label,
      explanation: `${call.target.label} was called for task ${id} after that task was canceled.${isCertain ? "" : " The two times are close, and from different clocks."}`,
      remedy: "Check for a cancel before each call, and stop the task's work before confirming the cancel.",
      events: [sightingEvent(id, cancel), callEvent(call)],
    }));
  }
}
