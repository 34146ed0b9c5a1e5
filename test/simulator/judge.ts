// What must be true once a simulation is over. It is judged by the world's ledger, not by what the host believes.
import { matchesPattern } from "../../src/common/capability.ts";
import type { RunRecord, TaskRecord } from "../../src/journal/record.ts";
import type { Rule } from "../../src/plan/types.ts";
import type { Tally } from "./fate.ts";
import { undoPrefix } from "./plans.ts";
import type { Job } from "./world.ts";

/** Each simulation starts just before it, so that some runs see a daily total start again. */
export const midnight = Date.UTC(2030, 0, 1);

export interface Evidence {
  jobs: Job[];
  rules: Rule[];
  approved: Map<string, Set<string>>;
  /** By `ref`, the repeats that a person allowed. */
  repeats: Tally;
  /** Second starts whose first had completed, was at work, or was lost with the store. */
  meant: Set<string>;
  /** The store has forgotten a part of what its runs did, so their journals cannot be held against the world. */
  restored: boolean;
  /** The runs that reached the disk. */
  records: Map<string, RunRecord>;
  /** By run, how many jobs had been sent when its cancel reached the disk. */
  canceledAt: Map<string, number>;
}

/** A retry counts against the totals of the run that it retries. */
const firstRunOf = ({ run }: Job): string => run.replaceAll("-retry", "");
const binds = ({ call }: Rule, { tool }: Job): boolean => typeof call === "string" && matchesPattern(call, tool.id);

const isSameCall = (one: Job, other: Job): boolean =>
  one.run === other.run && one.ref === other.ref && one.tool === other.tool;

/** Repeats of an idempotent call are one effect. */
const effectsIn = (jobs: Job[]): Job[] =>
  jobs
    .filter(({ effect }) => effect)
    .filter((job, at, all) => job.tool.effect === "write" || all.findIndex((other) => isSameCall(other, job)) === at);

function* judgeSends({ jobs, rules, approved, records, canceledAt }: Evidence): Generator<string> {
  for (const job of jobs) {
    if (!records.has(job.run)) yield `unjournalled: ${job.ref} was sent, and its run is not on disk`;
    if (job.id >= (canceledAt.get(job.run) ?? Number.POSITIVE_INFINITY)) yield `sent after a cancel: ${job.ref}`;
    if (!rules.some((rule) => rule.approve && binds(rule, job))) continue;
    // A resend under the same key uses the same approval.
    const sends = job.key ? 1 : jobs.filter((other) => isSameCall(other, job)).length;
    if (sends > (approved.get(`${job.run} ${job.ref}`)?.size ?? 0))
      yield `unapproved: ${job.ref} was sent more often than approved`;
  }
}

/** Across runs, by business key. A write is done again only with a person's yes, after an undo, or where that is meant. */
function* judgeKeys({ jobs, rules, repeats, meant }: Evidence): Generator<string> {
  const done = jobs.filter(({ effect, tool }) => effect === "done" && tool.effect === "write");
  const hasRule = rules.some(({ once }) => once);
  for (const ref of new Set(done.map((job) => job.ref))) {
    if (ref.startsWith(undoPrefix)) continue;
    const own = done.filter((job) => job.ref === ref);
    const undone = jobs.filter((job) => job.ref === undoPrefix + ref && job.effect).length;
    const isMeant = !hasRule && own.some(({ run }) => meant.has(run));
    if (own.length > 1 + (repeats[ref] ?? 0) + undone + Number(isMeant)) yield `paid twice: ${ref}`;
  }
  for (const { ref, id } of done.filter((job) => job.ref.startsWith(undoPrefix))) {
    const writes = jobs.filter((job) => undoPrefix + job.ref === ref && job.effect).length;
    const undos = done.filter((job) => job.ref === ref && job.id <= id).length;
    if (undos > writes + (repeats[ref] ?? 0)) yield `undone without having been done: ${ref}`;
  }
}

function* judgeEffects({ jobs, rules, repeats }: Evidence): Generator<string> {
  const effects = effectsIn(jobs);
  for (const [at, { ref, run }] of effects.entries()) {
    if (ref.startsWith(undoPrefix)) continue; // Each write may be undone, and `judgeKeys` counts those.
    const earlier = effects.slice(0, at).filter((other) => other.ref === ref && other.run === run).length;
    // Only a model's later plan can name a `ref` again.
    if (earlier > (repeats[ref] ?? 0)) yield `double write: ${ref}`;
  }
  for (const rule of rules) {
    const atMost = rule.total?.atMost ?? rule.atMost;
    if (atMost === undefined) continue;
    const isUndone = ({ ref }: Job): boolean => jobs.some((job) => job.ref === undoPrefix + ref);
    const counted = effects.filter((job) => job.effect === "done" && binds(rule, job) && !isUndone(job));
    const sum = (some: Job[]): number => some.reduce((used, job) => used + (rule.total ? job.amount : 1), 0);
    // A call counts on the day that its share was reserved, which may be the day before it is sent.
    const exceeded =
      rule.total?.per === "day"
        ? sum(counted.filter(({ sentAt }) => sentAt < midnight)) > atMost || sum(counted) > 2 * atMost
        : counted.some((job) => sum(counted.filter((other) => firstRunOf(other) === firstRunOf(job))) > atMost);
    if (exceeded) yield `total exceeded: ${JSON.stringify(rule)}`;
  }
}

const isOptional = ({ spec, owner }: TaskRecord): boolean =>
  spec.optional || (owner !== undefined && isOptional(owner));

function* judgeStory(record: RunRecord, { jobs, restored }: Evidence): Generator<string> {
  if (!record.status) {
    yield `unanswered: ${record.start.run} never ended`;
    return;
  }
  for (const { id, verdict, step } of record.verdicts ?? []) {
    if (verdict === "violated" || verdict === "pending") yield `monitor: ${id} is ${verdict} at ${step}`;
  }
  for (const task of record.tasks) {
    const ref = String(task.gate?.args?.ref ?? task.spec.id);
    const effects = jobs.filter((job) => job.ref === ref && job.effect && !task.parts);
    const isOwn = ({ run, effect }: Job): boolean => run === record.start.run && effect === "done";
    const isSoleCall = record.tasks.every((other) => other === task || other.gate?.args?.ref !== ref);
    if (task.effect === "done" && task.gate?.args && effects.length === 0) yield `false story: ${ref} is told as done`;
    if (task.effect === "none" && !restored && isSoleCall && effects.some(isOwn)) yield `false story: ${ref} happened`;
    const parents = task.spec.needs.map((position) => task.siblings[position]);
    const early = task.attempts > 0 && parents.some((parent) => parent?.state !== "COMPLETED");
    if (early) yield `out of order: ${ref} ran without what it needs`;
    const excused = isOptional(task) || task.cause === "condition" || task.cause === "dependency";
    if (record.status === "completed" && task.plan === record.plans.at(-1) && task.state !== "COMPLETED" && !excused) {
      yield `false success: ${ref} ended ${task.state}`;
    }
  }
}

export const judge = (evidence: Evidence): string[] => [
  ...judgeKeys(evidence),
  ...(evidence.restored ? [] : [...judgeEffects(evidence), ...judgeSends(evidence)]),
  ...[...evidence.records.values()].flatMap((record) => [...judgeStory(record, evidence)]),
];
