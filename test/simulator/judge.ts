// What must be true once a simulation is over. It is judged by the world's ledger, not by what the host believes.
import { matchesPattern } from "../../src/common/capability.ts";
import type { RunRecord, TaskRecord } from "../../src/journal/record.ts";
import type { Rule } from "../../src/plan/types.ts";
import type { Job } from "./world.ts";

/** Each simulation starts just before it, so that some runs see a daily total start again. */
export const midnight = Date.UTC(2030, 0, 1);

export interface Evidence {
  jobs: Job[];
  rules: Rule[];
  approved: Map<string, Set<string>>;
  /** The runs that reached the disk. */
  records: Map<string, RunRecord>;
  /** By run, how many jobs had been sent when its cancel reached the disk. */
  canceledAt: Map<string, number>;
}

const runOf = ({ ref }: Job): string => ref.split(" ")[0] as string;
const binds = ({ call }: Rule, { tool }: Job): boolean => typeof call === "string" && matchesPattern(call, tool.id);

function refOf({ spec, plan }: TaskRecord, { start, plans }: RunRecord): string {
  return `${start.run} ${plans.indexOf(plan)} ${spec.id}`;
}

/** Repeats of an idempotent call are one effect. */
const effectsIn = (jobs: Job[]): Job[] =>
  jobs
    .filter(({ effect }) => effect)
    .filter(
      (job, at, all) =>
        job.tool.effect === "write" || all.findIndex(({ ref, tool }) => ref === job.ref && tool === job.tool) === at,
    );

function* judgeSends({ jobs, rules, approved, records, canceledAt }: Evidence): Generator<string> {
  for (const job of jobs) {
    if (!records.has(runOf(job))) yield `unjournalled: ${job.ref} was sent, and its run is not on disk`;
    if (job.id >= (canceledAt.get(runOf(job)) ?? Number.POSITIVE_INFINITY)) yield `sent after a cancel: ${job.ref}`;
    if (!rules.some((rule) => rule.approve && binds(rule, job))) continue;
    // A resend under the same key uses the same approval.
    const sends = job.key ? 1 : jobs.filter(({ ref, tool }) => ref === job.ref && tool === job.tool).length;
    if (sends > (approved.get(job.ref)?.size ?? 0)) yield `unapproved: ${job.ref} was sent more often than approved`;
  }
}

function* judgeEffects({ jobs, rules }: Evidence): Generator<string> {
  const effects = effectsIn(jobs);
  for (const [at, { ref }] of effects.entries()) {
    if (effects.findIndex((other) => other.ref === ref) !== at) yield `double write: ${ref}`;
  }
  for (const rule of rules) {
    const atMost = rule.total?.atMost ?? rule.atMost;
    if (atMost === undefined) continue;
    const counted = effects.filter((job) => job.effect === "done" && binds(rule, job));
    const sum = (some: Job[]): number => some.reduce((used, job) => used + (rule.total ? job.amount : 1), 0);
    // A call counts on the day that its share was reserved, which may be the day before it is sent.
    const exceeded =
      rule.total?.per === "day"
        ? sum(counted.filter(({ sentAt }) => sentAt < midnight)) > atMost || sum(counted) > 2 * atMost
        : counted.some((job) => sum(counted.filter((other) => runOf(other) === runOf(job))) > atMost);
    if (exceeded) yield `total exceeded: ${JSON.stringify(rule)}`;
  }
}

function* judgeStory(record: RunRecord, jobs: Job[]): Generator<string> {
  if (!record.status) {
    yield `unanswered: ${record.start.run} never ended`;
    return;
  }
  for (const { id, verdict, step } of record.verdicts ?? []) {
    if (verdict === "violated" || verdict === "pending") yield `monitor: ${id} is ${verdict} at ${step}`;
  }
  for (const task of record.tasks) {
    const ref = refOf(task, record);
    const own = jobs.filter((job) => job.ref === ref);
    if (task.effect === "done" && !own.some(({ effect }) => effect)) yield `false story: ${ref} is told as done`;
    if (task.effect === "none" && own.some(({ effect }) => effect === "done")) yield `false story: ${ref} happened`;
    const parents = task.spec.needs.map((position) => task.plan.steps.get(`s${position}`));
    const early = task.attempts > 0 && parents.some((parent) => parent?.state !== "COMPLETED");
    if (early) yield `out of order: ${ref} ran without what it needs`;
    const excused = task.step.optional || task.cause === "condition" || task.cause === "dependency";
    if (record.status === "completed" && task.plan === record.plans.at(-1) && task.state !== "COMPLETED" && !excused) {
      yield `false success: ${ref} ended ${task.state}`;
    }
  }
}

export const judge = (evidence: Evidence): string[] => [
  ...judgeEffects(evidence),
  ...judgeSends(evidence),
  ...[...evidence.records.values()].flatMap((record) => [...judgeStory(record, evidence.jobs)]),
];
