// hostproof's own spans show its phases and each lifecycle state, so the host's formulas run on them as written.
import type { Request } from "../calls.ts";
import { append } from "../nesting.ts";
import type { Mark, Own } from "../own.ts";
import type { Node } from "../shelf.ts";
import { spanEvent } from "../telling.ts";
import type { Ledger } from "./ledger.ts";
import { replay, type Watch, watchesOf } from "./monitors.ts";

type Step = Extract<Own, { kind: "step" }>;

interface HostMoment {
  event: string;
  hasPlan: boolean;
}

interface StepMoment {
  event: string;
  step: Step;
  state?: string;
  previous?: string;
  wasInvoked: boolean;
  isCanceled: boolean;
  needsCompleted: boolean;
  afterEnded: boolean;
}

const terminal = ["COMPLETED", "ERROR", "CANCELED"];
const is = (name: string) => (moment: { event: string }) => moment.event === name;

const hostWatches = watchesOf<HostMoment>(
  {
    Req: is("request"),
    Clarify_Intent: is("clarify"),
    Intent: is("intent"),
    DAG: is("dag"),
    Resp: is("respond"),
    Declined: ({ event, hasPlan }) => event === "respond" && !hasPlan,
  },
  ({ scope }) => scope === "host",
);

const stepWatches = watchesOf<StepMoment>(
  {
    DAG: is("dag"),
    Resp: is("respond"),
    invoke: is("IN_PROGRESS"),
    sent: ({ event, step }) => event === "IN_PROGRESS" && step.isExternal,
    state: ({ state }) => state,
    previous_state: ({ previous }) => previous,
    terminal: ({ state = "" }) => terminal.includes(state),
    WasInvoked: ({ wasInvoked }) => wasInvoked,
    Skipped: ({ state, wasInvoked }) => state === "CANCELED" && !wasInvoked,
    canceled: ({ isCanceled }) => isCanceled,
    has_cause: ({ step }) => step.hasCause,
    external_entity_needed: ({ step }) => step.isExternal,
    parents_Completed: ({ needsCompleted }) => needsCompleted,
    after_ended: ({ afterEnded }) => afterEnded,
  },
  ({ scope }) => scope === "task",
);

/** Judged here, and on no other system's spans or task events. */
const ownOnly = [...hostWatches, ...stepWatches]
  .map(({ id }) => id)
  .filter((id) => !["HP1", "HP15", "TL1", "TL9", "TL11", "X2", "X6"].includes(id));

const byTime = (one: Mark, other: Mark): number => Number(one.time - other.time);

function momentsOf(step: Step, host: readonly Mark[], steps: ReadonlyMap<string, Step>): StepMoment[] {
  const reached = (names: string[], states: string[], time: bigint): boolean =>
    names.every(
      (name) => steps.get(name)?.marks.some((mark) => states.includes(mark.name) && mark.time <= time) ?? true,
    );
  const marks = [...step.marks, ...host.filter(({ name }) => name === "cancel" || name === "respond")].sort(byTime);
  let now: StepMoment = {
    event: "dag",
    step,
    wasInvoked: false,
    isCanceled: false,
    needsCompleted: true,
    afterEnded: true,
  };
  const moments = [now];
  for (const { name, time } of marks) {
    now = { ...now, event: name, isCanceled: now.isCanceled || name === "cancel" };
    if (/^[A-Z_]+$/.test(name) && name !== now.state) Object.assign(now, { state: name, previous: now.state });
    if (name === "IN_PROGRESS") {
      now.wasInvoked = true;
      now.needsCompleted = reached(step.needs, ["COMPLETED"], time);
      now.afterEnded = reached(step.after, terminal, time);
    }
    moments.push(now);
  }
  return moments;
}

function watch<Moment extends { event: string }>(
  watches: Watch<Moment>[],
  moments: Moment[],
  node: Node,
  ledger: Ledger,
): void {
  const subject = node.meaning.subject ?? node.name;
  const resting = [...moments, { ...(moments.at(-1) as Moment), event: "" }];
  for (const { id, start, meaning } of watches) {
    const { verdict, at } = replay(start(), resting);
    if (verdict !== "violated") ledger.note(id, verdict);
    else {
      ledger.fault(id, true, () => ({
        subject,
        explanation: `The events of ${node.name} go against this: ${meaning}`,
        remedy: "Audit the run's journal. If that holds, the spans were changed or lost events on their way here.",
        events: moments.slice(0, at + 1).map(({ event }) => spanEvent(node, `${subject}: ${event}`, "running")),
      }));
    }
  }
}

function judgeRun(run: Node, marks: Mark[], nodes: readonly Node[], ledger: Ledger): void {
  const planAt = marks.findIndex(({ name }) => name === "dag");
  const moments = marks.map(({ name }, index) => ({ event: name, hasPlan: planAt >= 0 && planAt <= index }));
  watch(hostWatches, moments, run, ledger);
  // Every call of the run has a span, so what has none did not happen.
  for (const id of ["HP5", "HP13", "HP14", "X1", ...stepWatches.map(({ id }) => id)]) ledger.note(id, "not-exercised");
  const steps = new Map(nodes.map(({ own }) => [(own as Step).name, own as Step]));
  for (const node of nodes) {
    const step = node.own as Step;
    const lost = [...step.needs, ...step.after].find((name) => !steps.has(name));
    if (lost) ledger.hidden(step.needs.includes(lost) ? "HP10" : "X9", `The span of step ${lost} is missing.`);
    watch(stepWatches, momentsOf(step, marks, steps), node, ledger);
  }
}

export function judgeRuns({ nodes, roots }: Request, ledger: Ledger): void {
  const steps = new Map<Node | undefined, Node[]>();
  for (const node of nodes) if (node.own?.kind === "step") append(steps, node.above, node);
  for (const node of nodes) {
    if (node.own?.kind === "run" && node.own.marks.length > 0)
      judgeRun(node, node.own.marks.toSorted(byTime), steps.get(node) ?? [], ledger);
  }
  if (roots.some(({ own }) => own?.kind !== "run")) for (const id of ownOnly) ledger.hidden(id);
}
