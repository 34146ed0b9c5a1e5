import { setOwn } from "../common/document-parts.ts";
import type { Problem } from "../common/problem.ts";
import { inOneGo, inSlices, type Pausable } from "../common/slices.ts";
import { isSeries } from "../kernel/parts.ts";
import { runtimeLimits } from "../limits/run.ts";
import { stepNameOf } from "../plan/blocks.ts";
import { chainProblem } from "../policy/delegation.ts";
import { shownWaits } from "./batches.ts";
import type { Large, OpenWait } from "./entry.ts";
import { afterOf, fellShort, labelOf, needsOf, shortIdOf, toldWithin } from "./parts.ts";
import { problemOf, problemOfEnding } from "./reasons.ts";
import { type RunRecord, type TaskRecord, targetOf, withClaimedKey } from "./record.ts";
import { responseOf } from "./response.ts";
import { effectOf, type Fill, httpOf, outputOf, outputOfRun, outputSteps, resultsOf } from "./results.ts";
import { withRetryRemedies } from "./retry.ts";
import type { PropertyVerdict, Run, RunStep, Wait } from "./run.ts";
import { answersOf } from "./waits.ts";

export const publicWait = ({ task: _, number: __, coverable: ___, ...wait }: OpenWait): Wait => wait;

/** A step's name in a Run: `buy`, `files[2]`, or `p1.buy` once its plan has been replaced. */
export function nameOf(record: RunRecord, task: TaskRecord, id = task.spec.id): string {
  return task.plan === record.plans.at(-1) ? id : `p${record.plans.indexOf(task.plan) + 1}.${id}`;
}

export function reasonOf(task: TaskRecord): string | undefined {
  const cause = problemOf(task)?.cause;
  return (cause && task.remark ? `${cause} ${task.remark}` : cause || task.remark) || undefined;
}

/** Its reason with no mention of which item it is, so that those of items which ended alike are equal. */
export const sharedReasonOf = (task: TaskRecord): string | undefined =>
  reasonOf(task)?.replaceAll(`"${task.spec.id}"`, `"${stepNameOf(task.spec.id)}"`);

/** The key of a step among those that it is written beside. */
const keyOf = (record: RunRecord, task: TaskRecord): string => (task.owner ? shortIdOf(task) : nameOf(record, task));

function stepOf(record: RunRecord, task: TaskRecord, fill: Fill): RunStep {
  const { spec, item } = task;
  const gate = task.gate && fill(task.gate);
  const results = resultsOf(task);
  const reason = reasonOf(task);
  const code = problemOf(task)?.code;
  const step: Omit<RunStep, "output"> & Partial<RunStep> = {
    call: targetOf(task).capability,
    state: task.state,
    history: task.history.slice(),
    attempts: task.attempts,
    effect: effectOf(task),
    needs: needsOf(task).map((parent) => keyOf(record, parent)),
    after: afterOf(task).map((parent) => keyOf(record, parent)),
  };
  if (gate?.args) {
    step.args = withClaimedKey(task, gate.args);
    step.origins = gate.origins;
  }
  const isWhole = results.every((result) => !fill(result).large);
  step.output = isWhole ? outputOf(task, fill) : null;
  if (gate?.large || !isWhole)
    step.omitted = [...(gate?.large ? ["args" as const] : []), ...(isWhole ? [] : ["output" as const])];
  if (results.some(({ files }) => files)) step.files = results.flatMap(({ files }) => files ?? []);
  if (httpOf(task)) step.http = httpOf(task);
  if (item?.of.labels?.[item.index]) step.label = item.of.labels[item.index];
  if (isSeries(spec)) step.series = task.step.pages ? "pages" : "until";
  if (task.step.playbook !== undefined) step.playbook = task.step.playbook;
  if (task.adopted) step.adopted = task.adopted;
  if (reason) step.reason = reason;
  if (code) step.code = code;
  return step as RunStep;
}

function countsOf(items: readonly TaskRecord[], waiting: ReadonlySet<TaskRecord>): RunStep["counts"] {
  const count = (test: (item: TaskRecord) => boolean): number => items.filter(test).length;
  return {
    total: items.length,
    completed: count(({ state }) => state === "COMPLETED"),
    failed: count(fellShort),
    skipped: count(({ cause }) => cause === "condition"),
    waiting: count((item) => waiting.has(item)),
  };
}

function* stepsOf(record: RunRecord, fill: Fill): Pausable<Run["steps"]> {
  const waiting = new Set<TaskRecord>();
  for (const index of record.waits.keys())
    for (let task = record.tasks[index]; task; task = task.owner) waiting.add(task);

  function* withParts(task: TaskRecord): Pausable<RunStep> {
    const step = stepOf(record, task, fill);
    yield;
    if (task.steps) step.steps = yield* byKey(task.steps.values());
    if (!task.items) return step;
    step.items = [];
    for (const item of task.items) step.items.push(yield* withParts(item));
    if (task.spec.each) step.counts = countsOf(task.items, waiting);
    return step;
  }

  function* byKey(tasks: Iterable<TaskRecord>): Pausable<Run["steps"]> {
    const steps: Run["steps"] = {};
    for (const task of tasks) setOwn(steps, keyOf(record, task), yield* withParts(task));
    return steps;
  }

  return yield* byKey(record.plans.flatMap(({ steps }) => [...steps.values()]));
}

/** Why the request has no plan, or was cut short. */
export function problemsOfRequest(record: RunRecord): Problem[] {
  const ending = (record.ending === "circular" && chainProblem(record.start)) || problemOfEnding(record.ending);
  const refusal = record.ending === "declined" || record.ending === "failed" ? record.refusal : [];
  return [...refusal, ...(ending ? [ending] : []), ...record.problems, ...record.outputProblems];
}

/** Of the items of one step that ended alike, the first stands for all. */
function problemsOf(record: RunRecord): Problem[] {
  const problems: Problem[] = [];
  const alike = new Map<string, { at: number; cause: string; others: number }>();
  for (const step of record.plans.at(-1)?.steps.values() ?? []) {
    for (const task of toldWithin(step)) {
      const problem = fellShort(task) ? problemOf(task) : undefined;
      if (!problem?.remedy || problem.code === "CANCELED") continue;
      const key = `${stepNameOf(task.spec.id)} ${sharedReasonOf(task)}`;
      const first = task.effect === "unknown" ? undefined : alike.get(key);
      if (first) first.others += 1;
      else if (problems.length < runtimeLimits.problemsListed) {
        const label = labelOf(task);
        const cause = label === undefined ? problem.cause : `${label}: ${problem.cause}`;
        alike.set(key, { at: problems.push({ ...problem, cause }) - 1, cause, others: 0 });
      }
    }
  }
  for (const { at, cause, others } of alike.values())
    if (others > 0) (problems[at] as Problem).cause = `${cause} The same goes for ${others} more of its items.`;
  return [...problems, ...problemsOfRequest(record)];
}

/** The large values of a run's output. */
export const largeOfOutput = (record: RunRecord): Large[] =>
  record.hasLarge
    ? [record.output, ...outputSteps(record).flatMap(resultsOf)].flatMap((fact) => fact?.large ?? [])
    : [];

/** The large values of these steps' arguments and results. */
export function largeOfSteps(tasks: readonly TaskRecord[]): Large[] {
  const found: Large[] = [];
  for (const { gate, result } of tasks) {
    if (gate?.large) found.push(gate.large);
    if (result?.large) found.push(result.large);
  }
  return found;
}

function endOf(record: RunRecord, fill: Fill): Pick<Run, "response" | "summary" | "output" | "omitted"> {
  const isWhole = largeOfOutput(record).every((large) => !fill({ large }).large);
  const output = isWhole ? outputOfRun(record, fill) : null;
  return {
    response: responseOf(record, output),
    summary: record.summary,
    output,
    ...(!isWhole && { omitted: ["output"] }),
  };
}

/** What a Run shows beside its record. */
export interface RunState {
  /** Nothing is in flight or due: only a person can move it on. */
  resting: boolean;
  head: string;
  /** Why it was set aside. */
  trouble?: Problem[];
  /** The verdicts so far, for a run that has not ended. */
  verdicts(): PropertyVerdict[];
}

export const viewOf = (record: RunRecord, progress: RunState, fill: Fill): Run =>
  viewAround(inOneGo(stepsOf(record, fill)), record, progress, fill);

/** Only the record of a run that has ended stays the same while the thread is shared. */
export const viewOfEnded = async (record: RunRecord, progress: RunState, fill: Fill): Promise<Run> =>
  viewAround(await inSlices(stepsOf(record, fill)), record, progress, fill);

function viewAround(steps: Run["steps"], record: RunRecord, progress: RunState, fill: Fill): Run {
  const { start, status } = record;
  const proposal = record.plans.at(-1)?.proposal ?? record.proposal;
  return {
    run: start.run,
    user: start.user,
    status: status ?? (progress.resting ? "waiting" : "running"),
    started: new Date(record.startedAt).toISOString(),
    ...(start.asked.request !== undefined && { request: start.asked.request }),
    ...(start.trigger !== undefined && { trigger: start.trigger }),
    ...(start.session !== undefined && { session: start.session }),
    ...(start.gateway && { gateway: true }),
    ...(start.retryOf !== undefined && { retryOf: start.retryOf }),
    ...(record.undoneBy !== undefined && { undoneBy: record.undoneBy }),
    ...(start.undo && { undoOf: start.undo.run }),
    ...(start.asked.erased && { erased: true }),
    ...(start.settings.dryRun && { dryRun: true }),
    ...(status && endOf(record, fill)),
    ...(proposal && {
      plan: proposal.plan,
      plannedBy: proposal.plannedBy,
      planner: proposal.credit,
      inputs: Object.fromEntries(Object.entries(proposal.inputs).map(([name, { value }]) => [name, value])),
    }),
    steps,
    waiting: shownWaits(record).map(publicWait),
    answers: answersOf(record),
    ...(record.canceled && !status && { canceling: true }),
    properties: record.verdicts ?? progress.verdicts(),
    problems: [...(progress.trouble ?? []), ...withRetryRemedies(record, problemsOf(record))],
    tokens: record.tokens,
    head: progress.head,
  };
}
