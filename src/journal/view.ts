import { setOwn } from "../common/document-parts.ts";
import type { Problem } from "../common/problem.ts";
import { inOneGo, inSlices, type Pausable } from "../common/slices.ts";
import { runtimeLimits } from "../limits/run.ts";
import { chainProblem } from "../policy/delegation.ts";
import type { Large, OpenWait } from "./entry.ts";
import { problemOf, problemOfEnding } from "./reasons.ts";
import { type PlanRecord, type RunRecord, type TaskRecord, targetOf } from "./record.ts";
import { responseOf } from "./response.ts";
import { effectOf, type Fill, outputOf, outputOfRun, outputSteps, resultsOf } from "./results.ts";
import type { PropertyVerdict, Run, RunStep, Wait } from "./run.ts";
import { answersOf } from "./waits.ts";

export const publicWait = ({ task: _, number: __, coverable: ___, ...wait }: OpenWait): Wait => wait;

/** A step's name in a Run: `buy`, `files[2]`, or `p1.buy` once its plan has been replaced. */
export function nameOf(record: RunRecord, task: TaskRecord): string {
  return task.plan === record.plans.at(-1) ? task.spec.id : `p${record.plans.indexOf(task.plan) + 1}.${task.spec.id}`;
}

export function reasonOf(task: TaskRecord): string | undefined {
  const cause = problemOf(task)?.cause;
  return (cause && task.remark ? `${cause} ${task.remark}` : cause || task.remark) || undefined;
}

function namesOf(record: RunRecord, { steps, specs }: PlanRecord, positions: number[]): string[] {
  return positions.map((position) => nameOf(record, steps.get(specs[position]?.id ?? "") as TaskRecord));
}

function stepOf(record: RunRecord, task: TaskRecord, fill: Fill): RunStep {
  const { plan, spec } = task;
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
    needs: namesOf(record, plan, spec.needs),
    after: namesOf(record, plan, spec.after),
  };
  if (gate?.args) {
    step.args = gate.args;
    step.origins = gate.origins;
  }
  const isWhole = results.every((result) => !fill(result).large);
  step.output = isWhole ? outputOf(task, fill) : null;
  if (gate?.large || !isWhole)
    step.omitted = [...(gate?.large ? ["args" as const] : []), ...(isWhole ? [] : ["output" as const])];
  if (results.some(({ files }) => files)) step.files = results.flatMap(({ files }) => files ?? []);
  if (!task.items && results[0]?.http) step.http = results[0].http;
  if (reason) step.reason = reason;
  if (code) step.code = code;
  return step as RunStep;
}

function* stepsOf(record: RunRecord, fill: Fill): Pausable<Run["steps"]> {
  const steps: Run["steps"] = {};
  for (const plan of record.plans)
    for (const task of plan.steps.values()) {
      const step = stepOf(record, task, fill);
      setOwn(steps, nameOf(record, task), step);
      yield;
      if (!task.items) continue;
      step.items = [];
      for (const item of task.items) {
        step.items.push(stepOf(record, item, fill));
        yield;
      }
    }
  return steps;
}

/** Why the request has no plan, or was cut short. */
export function problemsOfRequest(record: RunRecord): Problem[] {
  const ending = (record.ending === "circular" && chainProblem(record.start)) || problemOfEnding(record.ending);
  const refusal = record.ending === "declined" || record.ending === "failed" ? record.refusal : [];
  return [...refusal, ...(ending ? [ending] : []), ...record.problems, ...record.outputProblems];
}

function problemsOf(record: RunRecord): Problem[] {
  const problems: Problem[] = [];
  for (const task of record.tasks) {
    if (problems.length === runtimeLimits.problemsListed) break;
    if (task.plan !== record.plans.at(-1) || (task.state !== "ERROR" && task.state !== "CANCELED")) continue;
    const problem = problemOf(task);
    if (problem?.remedy && problem.code !== "CANCELED") problems.push(problem);
  }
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
    ...(start.session !== undefined && { session: start.session }),
    ...(start.settings.dryRun && { dryRun: true }),
    ...(status && endOf(record, fill)),
    ...(proposal && {
      plan: proposal.plan,
      plannedBy: proposal.plannedBy,
      planner: proposal.credit,
      inputs: Object.fromEntries(Object.entries(proposal.inputs).map(([name, { value }]) => [name, value])),
    }),
    steps,
    waiting: [...record.waits.values()].map(publicWait),
    answers: answersOf(record),
    ...(record.canceled && !status && { canceling: true }),
    properties: record.verdicts ?? progress.verdicts(),
    problems: [...(progress.trouble ?? []), ...problemsOf(record)],
    tokens: record.tokens,
    head: progress.head,
  };
}
