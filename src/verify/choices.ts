// Everything that the world may say next.
import {
  type ExchangeKind,
  HOST,
  type HostEvent,
  type LedgerAnswer,
  REQUEST,
  type Reply,
  type TaskSpec,
  type Timer,
  type WaitKind,
} from "../kernel/vocabulary.ts";
import type { Amount, Evaluation } from "../plan/types.ts";
import type { Observer } from "./observer.ts";
import type { Shape } from "./shape.ts";
import { isComposite, isFinal, type Placement, type TaskView, targetOf } from "./task-view.ts";
import type { Pending, World } from "./world.ts";

export function choices(world: World, shape: Shape, observer: Observer): HostEvent[] {
  const { faults } = shape;
  if (world.stage === "before") return [{ type: "requestReceived" }];
  const events = hostChoices(world, shape, observer);
  world.tasks.forEach((owed, index) => {
    const [placement, view] = [observer.placements[index] as Placement, observer.views[index] as TaskView];
    taskChoices(events, world, shape, index, placement, view, owed);
    if (!faults.foresee || view.args !== null || !awaitsParents(observer, index)) return;
    for (const evaluation of evaluations(world, shape, placement, view))
      if (evaluation.kind === "ready") events.push({ type: "foreseen", task: index, evaluation });
  });
  const isPlanning = world.job !== null || world.asked > 0;
  if (isPlanning && !faults.planning) return events;
  if (faults.cancel) events.push({ type: "cancelRequested" });
  if (faults.halt) events.push({ type: "halted" });
  if (faults.crash && (world.disruptions > 0 || world.stage === "after"))
    events.push({ type: "recovered", probe: true });
  if (
    faults.crash &&
    world.disruptions > 0 &&
    observer.views.some(({ wait }) => wait === "outcome" || wait === "trust")
  )
    events.push({ type: "recovered", probe: false });
  if (faults.deregister && world.disruptions > 0 && observer.request.open > 0) {
    for (const capability of capabilitiesOf(shape.plans.flat()))
      events.push({ type: "registryChanged", capability, valid: observer.request.invalid.includes(capability) });
  }
  if (faults.trust && world.disruptions > 0 && observer.views.some(({ wait }) => wait === "trust"))
    for (const capability of capabilitiesOf(shape.plans.flat()))
      events.push({ type: "registryChanged", capability, valid: true });
  return events;
}

function awaitsParents({ placements, views }: Observer, index: number): boolean {
  const { spec, first } = placements[index] as Placement;
  const isPending = (position: number): boolean => !isFinal(views[first + position]?.state);
  return views[index]?.state === "AWAITING_DEPENDENCY" && [...spec.needs, ...spec.after].some(isPending);
}

export const capabilitiesOf = (specs: readonly TaskSpec[]): string[] => [
  ...new Set(
    specs.flatMap(({ targets }) =>
      targets.flatMap(({ capability, reconcile, protocol }) =>
        protocol === "host" ? [] : reconcile ? [capability, reconcile] : [capability],
      ),
    ),
  ),
];

function hostChoices({ job, timer, timed, asked, disruptions }: World, shape: Shape, observer: Observer): HostEvent[] {
  const { faults, authored = false, worded = authored, plans } = shape;
  const events: HostEvent[] = [];
  if (job === "resolveIntent") events.push({ type: "intentResolved" });
  else if (job === "plan") events.push({ type: "planProposed", authored, worded });
  else if (job === "word") events.push({ type: "responseWorded" });
  else if (job === "checkPlan") {
    const tasks = (observer.request.planned ? plans.at(-1) : plans[0]) as TaskSpec[];
    events.push({ type: "planChecked", tasks, invalid: [] });
    if (faults.look) events.push({ type: "planChecked", tasks, invalid: [], looks: true });
    if (faults.deregister && disruptions > 0)
      for (const capability of capabilitiesOf(tasks))
        events.push({ type: "planChecked", tasks, invalid: [capability] });
  }
  if (job === "plan" && faults.look) events.push({ type: "coreStopped", status: "done" });
  if (asked) events.push({ type: "answered", task: HOST, wait: "question", number: asked, answer: "yes" });
  if (timed) events.push({ type: "deadlinePassed", task: REQUEST, timer: "request" });
  if (!faults.planning) return events;

  if (timer !== null) events.push({ type: "deadlinePassed", task: HOST, timer });
  if (job === null || job === "word") return events;
  events.push({ type: "questionRaised" });
  if (job === "plan") events.push({ type: "planProposed", authored: !authored, worded: !authored });
  for (const status of ["declined", "failed"] as const) {
    if (job !== "checkPlan") events.push({ type: "coreStopped", status });
    if (job !== "resolveIntent") events.push({ type: "planRejected", status });
  }
  return events;
}

function taskChoices(
  events: HostEvent[],
  world: World,
  shape: Shape,
  task: number,
  placement: Placement,
  view: TaskView,
  { job, flight, timer, wanted, ledger, despite }: Pending,
): void {
  const { faults } = shape;
  if (job === "evaluate")
    for (const evaluation of evaluations(world, shape, placement, view))
      events.push({ type: "evaluated", task, evaluation });
  if (job === "expand") events.push({ type: "expanded", task });
  if (job === "reserve") {
    if (storeHasRoom(world, task, wanted)) events.push({ type: "reserved", task });
    // Other requests draw on the same day.
    if (wanted[0]) events.push({ type: "reserved", task, refused: wanted[0].key });
    if (ledger !== null && faults.ledger)
      for (const answer of ledgerAnswers(world, view, despite)) events.push({ type: "reserved", task, ledger: answer });
  }
  if (flight)
    for (const reply of repliesTo(flight.exchange, shape)) events.push({ type: "returned", task, ...flight, reply });
  if (flight && faults.talk && flight.exchange !== "reconcile")
    events.push({ type: "handled", task, attempt: flight.attempt });
  const { wait, number } = view;
  const isOutcome = wait === "outcome" || wait === "earlier";
  const mayAdopt = view.evaluation !== null;
  if (wait !== null && wait !== "timer" && (wait !== "trust" || world.disruptions > 0)) {
    if (view.asking === "model") events.push({ type: "answered", task, wait, number, answer: "yes", blanket: true });
    events.push({ type: "answered", task, wait, number, answer: "yes" });
    if (view.asking === "repeat" && faults.ledger && mayAdopt)
      events.push({ type: "answered", task, wait, number, answer: "skip" });
    if (isOutcome || (wait === "approval" && faults.refuse))
      events.push({ type: "answered", task, wait, number, answer: "no" });
    if (isOutcome) events.push({ type: "answered", task, wait, number, answer: "unknown" });
  }
  if (timer !== null && (faults.stall || timer === "backoff" || timer === "timer"))
    events.push({ type: "deadlinePassed", task, timer });
  if (faults.cancelStep && !view.canceled) events.push({ type: "cancelRequested", task });
}

/** Whatever makes the call wait draws on the disruptions: other runs cannot keep it at the gate for ever. */
function ledgerAnswers({ disruptions }: World, { earlier }: TaskView, despite: string | null): LedgerAnswer[] {
  const answers: LedgerAnswer[] = [{ is: "adopt" }, { is: "taken" }, { is: "needless" }];
  if (disruptions <= 0) return answers;
  answers.push({ is: "busy" }, { is: "doubt" }, { is: "repeat", earlier: earlier === "one" ? "another" : "one" });
  if (earlier !== null && despite === null) answers.push({ is: "repeat", earlier });
  return answers;
}

function storeHasRoom({ tasks }: World, task: number, wanted: readonly Amount[]): boolean {
  const held = tasks.flatMap(({ holds }, index) => (index === task ? wanted : holds));
  const sumOf = (key: string): number => held.reduce((sum, one) => sum + (one.key === key ? Number(one.amount) : 0), 0);
  return wanted.every(({ key, atMost }) => sumOf(key) <= Number(atMost));
}

function repliesTo(exchange: ExchangeKind, { faults }: Shape): Reply[] {
  const replies: Reply[] = ["ok"];
  if (faults.fail) replies.push("reported");
  if (exchange === "reconcile") return replies;
  if (faults.lose) replies.push("nothing-ran", "unknown", "rejected");
  if (faults.talk) replies.push("question", "sign-in");
  return replies;
}

function evaluations(
  { drifted }: World,
  shape: Shape,
  { spec }: Placement,
  { given, target, state }: TaskView,
): Evaluation[] {
  const { faults, gates, items = 2 } = shape;
  const found: Evaluation[] = [];
  if (spec.each) for (let count = 0; count <= items; count++) found.push({ kind: "items", count });
  else if (isComposite(spec)) found.push({ kind: "items", count: 1 });
  else {
    for (const gate of gates?.[spec.id.replace(/\[\d+\]/g, "")] ?? [{}]) {
      const ready = { kind: "ready" as const, approvals: [], amounts: [], ...gate };
      if (!drifted) found.push({ ...ready, args: `same for ${target}` });
      if (drifted || (faults.drift && given.length > 0)) found.push({ ...ready, args: `changed for ${target}` });
    }
  }
  if (state === "IN_PROGRESS") found.push({ kind: "items", count: 0 });
  else if (faults.ledger && state === "AWAITING_DEPENDENCY")
    found.push({ kind: "adopted", effect: spec.targets[target]?.effect === "read" ? "none" : "done" });
  if (!isComposite(spec) && (faults.trust || (faults.bypass && target + 1 < spec.targets.length)))
    found.push({ kind: "untrusted" });
  if (faults.skip && !spec.certain) found.push({ kind: "skip" });
  if (faults.refuse) found.push({ kind: "refused" }, { kind: "error" });
  return found;
}

const sends = ({ spec }: Placement): boolean => !isComposite(spec) && !spec.targets[0]?.waits;

type Returned = Extract<HostEvent, { type: "returned" }>;

/** Replies that nobody waits for any more: late, doubled, or to an earlier attempt. They can come at any time. */
export function lateReplies({ tasks }: World, { faults }: Shape, { placements, views }: Observer): Returned[] {
  const events: Returned[] = [];
  if (!faults.late) return events;
  views.forEach((view, task) => {
    if (view.attempt === 0 || !sends(placements[task] as Placement)) return;
    const { flight } = tasks[task] as Pending;
    const late = (exchange: ExchangeKind, attempt: number, ...replies: Reply[]): void => {
      if (flight?.exchange === exchange && flight.attempt === attempt) return;
      for (const reply of replies) events.push({ type: "returned", task, attempt, exchange, reply });
    };
    late("call", view.attempt, "ok", "rejected", "reported");
    late("call", view.attempt - 1, "ok", "nothing-ran");
    if (view.copy === "resend") late("resend", view.attempt, "reported");
    if (targetOf(placements[task] as Placement, view).reconcile) late("reconcile", view.attempt, "ok", "reported");
  });
  return events;
}

const waits: readonly WaitKind[] = [
  "approval",
  "question",
  "sign-in",
  "outcome",
  "trust",
  "key",
  "earlier",
  "timer",
  "event",
];
const timers: readonly Timer[] = [...waits, "gate", "backoff", "call", "abort", "model"];

/** Events that nobody waits for now. The kernel must ignore each. */
export function strayEvents(world: World, shape: Shape, observer: Observer): HostEvent[] {
  const { views, placements } = observer;
  const { stage, job } = world;
  const events: HostEvent[] = [];
  const unless = (isAwaited: boolean, ...strays: HostEvent[]): void => {
    if (!isAwaited) events.push(...strays);
  };
  unless(stage === "before", { type: "requestReceived" });
  unless(stage === "during", { type: "cancelRequested" }, { type: "halted" });
  unless(job === "resolveIntent", { type: "intentResolved" });
  unless(job === "resolveIntent" || job === "plan", { type: "coreStopped", status: "failed" });
  unless(job !== null && job !== "word", { type: "questionRaised" });
  unless(job === "plan", { type: "planProposed", authored: true, worded: true });
  unless(job === "plan" || job === "checkPlan", { type: "planRejected", status: "failed" });
  unless(job === "checkPlan", { type: "planChecked", tasks: shape.plans[0] as TaskSpec[], invalid: [] });
  unless(job === "word", { type: "responseWorded" });

  // The host, each sub-task, and one that does not exist.
  for (let task = HOST; task <= views.length; task++) {
    const view = views[task];
    const pending = world.tasks[task];
    const attempt = view?.attempt ?? 0;
    const isCalling = view?.state === "IN_PROGRESS" && sends(placements[task] as Placement);
    const open = task === HOST ? world.asked > 0 && "question" : view?.wait;
    const number = task === HOST ? world.asked : (view?.number ?? world.asked);
    unless(pending?.job === "evaluate", { type: "evaluated", task, evaluation: { kind: "error" } });
    const ready: Evaluation = { kind: "ready", args: "stray", approvals: ["rule"], amounts: [] };
    unless(view?.args === null && awaitsParents(observer, task), { type: "foreseen", task, evaluation: ready });
    events.push({ type: "foreseen", task, evaluation: { kind: "error" } });
    unless(pending?.job === "reserve", { type: "reserved", task });
    unless(pending?.job === "expand", { type: "expanded", task });
    unless(view !== undefined && !view.canceled, { type: "cancelRequested", task });
    unless(
      isCalling,
      { type: "handled", task, attempt },
      { type: "returned", task, attempt, exchange: "call", reply: "ok" },
    );
    events.push({ type: "handled", task, attempt: attempt - 1 });
    for (const timer of timers)
      unless(timer === (task === HOST ? world.timer : pending?.timer), { type: "deadlinePassed", task, timer });
    for (const wait of task === HOST ? (["question"] as const) : waits) {
      const answer = { type: "answered", task, wait, number, answer: wait === "outcome" ? "no" : "yes" } as const;
      const maySkip = task === HOST || (view?.asking === "repeat" && view.evaluation !== null);
      if (wait === open && !maySkip) events.push({ ...answer, answer: "skip" });
      if (wait !== open || wait === "timer") events.push(answer, ...(task === HOST ? [{ ...answer, number: 1 }] : []));
      else
        events.push(
          { ...answer, number: number - 1 },
          ...(view?.asking === "model" ? [] : [{ ...answer, blanket: true }]),
        );
    }
  }
  return events;
}
