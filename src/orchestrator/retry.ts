// A retry at work. It goes through the plans of the run that it retries, and at the gate each sub-task adopts what its
// counterpart there completed. A write that may have happened is left to the ledger, which asks a person.

import { canonical, type JsonObject } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { sha256 } from "../journal/chain.ts";
import type { CallKeys, Items, Result } from "../journal/entry.ts";
import { afterOf, allWithin, needsOf, shortIdOf } from "../journal/parts.ts";
import { problemOf } from "../journal/reasons.ts";
import { type PlanRecord, type RunRecord, type TaskRecord, targetOf } from "../journal/record.ts";
import { effectOf } from "../journal/results.ts";
import { isPlannedOnly, isWrite, type Lineage, sharedPlans } from "../journal/retry.ts";
import { effectId, type Row } from "../kernel/ledger.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { isSeries } from "../kernel/parts.ts";
import { hasParts } from "../kernel/task.ts";
import type { Target } from "../kernel/vocabulary.ts";
import type { Proposal } from "../plan/request.ts";
import type { Store } from "../store/store.ts";
import { type RunContext, restoreRecord } from "./context.ts";
import { keysOfArguments, without } from "./ledger/keys.ts";
import type { Judged } from "./parts.ts";
import { loadEntries } from "./reading.ts";
import { markUndone } from "./undo.ts";
import type { Values } from "./values.ts";

/** A write whose unknown effect was taken as done, and is now known not to have happened, stands no more than one that was undone. */
async function markDisproved(journals: Store, values: Values, lineage: readonly RunRecord[]): Promise<void> {
  const makers = new Map<string, RunRecord | undefined>(lineage.map((record) => [record.start.run, record]));
  for (const task of lineage.flatMap(({ tasks }) => tasks)) {
    const [run, index] = task.ledger?.effect?.split("/") ?? [];
    if (run === undefined || task.adopted === undefined || task.result?.output !== null) continue;
    if (!makers.has(run))
      makers.set(run, (await journals.row(run)) && (await restoreRecord(values, await loadEntries(journals, run))));
    const made = makers.get(run)?.tasks[Number(index)];
    if (made?.effect === "none" && isTerminal(made.state)) task.undone = "done";
  }
}

/** With true facts. `values` learns the passwords that were typed into them. */
export async function loadLineage(journals: Store, values: Values, run: string): Promise<Lineage> {
  const lineage: RunRecord[] = [];
  for (let next: string | undefined = run; next !== undefined; next = lineage.at(-1)?.start.retryOf) {
    const entries = (await journals.row(next)) && (await loadEntries(journals, next));
    if (!entries || entries[0]?.facts?.start?.asked.erased) {
      throw new ProblemError({
        code: "RETRY_REFUSED",
        cause: `The data of run ${next} is no longer stored, so there is no telling what is left to do.`,
        remedy: "Check with the other systems what was done, and ask for the rest alone.",
      });
    }
    lineage.push(await restoreRecord(values, entries));
  }
  await markUndone(journals, lineage);
  await markDisproved(journals, values, lineage);
  return lineage as unknown as Lineage;
}

/** The same step or item in an earlier run. `age` is 1 in the run that is retried, 2 in the one before it, and so on. */
interface Counterpart {
  task: TaskRecord;
  run: string;
  age: number;
}

/** The run that made its result. */
const makerOf = ({ task, run }: Counterpart): string => task.adopted ?? run;

/** It completed, or a person said afterwards that it had happened, and it has not been undone. */
const isDone = ({ state, effect, cause, undone }: TaskRecord): boolean =>
  !undone && (state === "COMPLETED" || (effect === "done" && cause !== "rejected"));

const unconfirmed = ({ task, run }: Counterpart): Problem => ({
  code: "RETRY_UNCONFIRMED",
  cause: `It was not sent: run ${run} has sent it, and ${task.effect === "done" ? "that took effect, although its result was rejected" : "nobody knows whether that took effect"}.`,
  remedy:
    task.effect === "done"
      ? "Check what that call did, and ask for the steps after it alone."
      : `Find out, say so with "hostproof settle ${run} ${task.spec.id} done" or "not-done", and then retry this run.`,
});

export class Retry {
  /** The newest run that had a plan. Its intent and its answers stand. */
  readonly planned: RunRecord | undefined;
  readonly #context: RunContext;
  readonly #lineage: Lineage;
  readonly #plans: PlanRecord[][];
  /** By `each` step: what tells its items apart, and the position of each. */
  readonly #identities = new WeakMap<Items, { names: string[]; positions: Map<string, number> }>();
  readonly #ages = new Map<TaskRecord, number>();
  readonly #undone = new Map<TaskRecord, TaskRecord | undefined>();

  constructor(context: RunContext, lineage: Lineage) {
    this.#context = context;
    this.#lineage = lineage;
    this.#plans = sharedPlans(lineage, this.#count);
    this.planned = lineage.find((_, at) => this.#plans[at]?.length) ?? lineage.find(isPlannedOnly);
  }

  get #count(): number {
    return this.#context.record.start.retryPlans ?? 0;
  }

  #planAt(position: number): PlanRecord | undefined {
    return this.#plans.find((plans) => plans[position])?.[position];
  }

  /** The plan that comes next. After the last of them, the planner takes over. */
  get proposal(): Proposal | undefined {
    const { length } = this.#context.record.plans;
    return this.#planAt(length)?.proposal ?? (length === 0 ? this.planned?.proposal : undefined);
  }

  /** The plan that comes next is gone through only for its results, and another follows it. */
  get continues(): boolean {
    return this.#context.record.plans.length + 1 < this.#count;
  }

  /** A step of the plan that comes next, whose entity need not be in reach. */
  hasCompleted(step: string): boolean {
    return this.continues || this.#planAt(this.#context.record.plans.length)?.steps.get(step)?.state === "COMPLETED";
  }

  /** Whether this is the row of a write that a step of the plan in hand adopts. */
  adopts({ run, task }: Pick<Row, "run" | "task">): boolean {
    const at = this.#lineage.findIndex(({ start }) => start.run === run);
    const earlier = this.#lineage[at]?.tasks[task];
    const plan = this.#plans[at]?.[this.#context.record.plans.length - 1];
    return earlier !== undefined && earlier.plan === plan && isDone(earlier);
  }

  /** Items are the same if their values are, wherever they stand. Nothing while the list is not at hand. */
  #identitiesOf(items: Items | undefined): { names: string[]; positions: Map<string, number> } | undefined {
    if (!items || this.#identities.has(items)) return items && this.#identities.get(items);
    const counts = new Map<string, number>();
    const names = this.#context.values.fill(items).list?.map(({ value }) => {
      const hash = sha256(canonical(value));
      counts.set(hash, (counts.get(hash) ?? 0) + 1);
      return `${hash} ${counts.get(hash)}`;
    });
    if (names) this.#identities.set(items, { names, positions: new Map(names.map((name, at) => [name, at])) });
    return this.#identities.get(items);
  }

  /** Newest first. The reads of a series that did not complete have none: it starts afresh. */
  #counterparts(task: TaskRecord): Counterpart[] {
    const { owner, item } = task;
    if (!owner) {
      const position = this.#context.record.plans.indexOf(task.plan);
      return this.#lineage.flatMap(({ start: { run } }, at) => {
        const earlier = this.#plans[at]?.[position]?.steps.get(task.spec.id);
        return earlier ? [{ task: earlier, run, age: at + 1 }] : [];
      });
    }
    if (isSeries(owner.spec)) return [];
    const name = item && this.#identitiesOf(owner.list)?.names[item.index];
    return this.#counterparts(owner).flatMap((outer) => {
      const { items, list, steps } = outer.task;
      const earlier = item
        ? items?.[this.#identitiesOf(list)?.positions.get(name ?? "") ?? -1]
        : steps?.get(shortIdOf(task));
      return earlier ? [{ ...outer, task: earlier }] : [];
    });
  }

  /** The age of the run in which this result first stood. */
  #ageOf(task: TaskRecord, maker: string): number {
    return this.#counterparts(task).findLast((one) => isDone(one.task) && makerOf(one) === maker)?.age ?? 0;
  }

  /** The age of the newest result within a step that has ended. It is 0 if this run made a call for it. */
  #newestWithin(step: TaskRecord): number {
    let age = this.#ages.get(step) ?? Number.POSITIVE_INFINITY;
    if (this.#ages.has(step)) return age;
    for (const task of allWithin(step)) {
      if (task.adopted !== undefined) age = Math.min(age, this.#ageOf(task, task.adopted));
      else if (task.attempts > 0 && !hasParts(task.spec)) age = 0;
    }
    if (!this.#context.values.isLacking) this.#ages.set(step, age);
    return age;
  }

  /** A read may have been made from results that have since been replaced. */
  #isStale(task: TaskRecord, earlier: Counterpart): boolean {
    if (isWrite(earlier.task) || targetOf(earlier.task).waits) return false;
    const age = this.#ageOf(task, makerOf(earlier));
    for (let within: TaskRecord | undefined = task; within; within = within.owner)
      if ([...needsOf(within), ...afterOf(within)].some((parent) => this.#newestWithin(parent) < age)) return true;
    return false;
  }

  /** A write that was undone, among all that this step of an earlier run needed, however indirectly. */
  #undoneBefore(task: TaskRecord): TaskRecord | undefined {
    // No recursion, as a chain of steps may be thousands long.
    const parentsOf = (one: TaskRecord): TaskRecord[] => (one.owner ? [...needsOf(one), one.owner] : needsOf(one));
    for (const stack = [task]; stack.length > 0; ) {
      const top = stack.at(-1) as TaskRecord;
      const unseen = parentsOf(top).find((parent) => !this.#undone.has(parent));
      if (unseen) stack.push(unseen);
      else {
        const direct = needsOf(top).flatMap((need) => [...allWithin(need)].filter(({ undone }) => undone === "done"));
        this.#undone.set(
          top,
          direct[0] ??
            parentsOf(top)
              .map((parent) => this.#undone.get(parent))
              .find(Boolean),
        );
        stack.pop();
      }
    }
    return this.#undone.get(task);
  }

  /** A plain write's keys are not journalled. Its adoption is filed too, so that another start of the job finds it. */
  #keysOf(task: TaskRecord, args: JsonObject | undefined): CallKeys | undefined {
    const target = targetOf(task);
    if (!isWrite(task) || !args || this.#context.isRepeatable(target)) return undefined;
    const { idempotencyArg } = this.#context.capability(target);
    return keysOfArguments(this.#context.hasher, [target.capability], without(args, idempotencyArg));
  }

  #adopt(earlier: Counterpart, counterparts: readonly Counterpart[]): Judged {
    const { fill } = this.#context.values;
    const { task } = earlier;
    const { args, origins, steering } = fill(task.gate ?? {});
    const result: Result = task.result ? { ...fill(task.result) } : { output: null, origins: [] };
    const effect = task.effect === "done" ? "done" : "none";
    const { keys = this.#keysOf(task, args), claim } = task;
    const ledger = keys && (task.adopted ? task.ledger : { effect: effectId({ run: earlier.run, task: task.index }) });
    const made = counterparts.find(({ run }) => run === makerOf(earlier)) ?? earlier;
    const outlived = isWrite(task) ? this.#undoneBefore(made.task)?.spec.id : undefined;
    return [
      { kind: "adopted", effect },
      { adopted: makerOf(earlier), outlived, gate: { args, origins, steering }, result, keys, claim, ledger },
    ];
  }

  /** Only within `RunContext.evaluate`. `afresh` is what the gate would say in a run of its own. */
  judge(task: TaskRecord, position: number, afresh: () => Judged): Judged {
    if (task.state === "IN_PROGRESS" || task.owner?.outputStep === task) return afresh();
    const counterparts = this.#counterparts(task);
    const isOver = this.#context.record.plans.indexOf(task.plan) + 1 < this.#count;
    if (hasParts(task.spec) && !isSeries(task.spec)) {
      const wasBegun = counterparts.some((earlier) => earlier.task.attempts > 0);
      return isOver && !wasBegun ? asItEnded(counterparts) : this.#keepItems(counterparts, afresh());
    }
    const earlier = counterparts.find(
      (one) => isDone(one.task) || (one.task.effect !== "none" && one.task.undone !== "done"),
    );
    if (earlier && isDone(earlier.task) && (isOver || !this.#isStale(task, earlier)))
      return this.#adopt(earlier, counterparts);
    if (isOver) return asItEnded(counterparts);
    const judged = afresh();
    if (!earlier || judged[0].kind !== "ready" || this.#isSafe(task, position, earlier.task, judged)) return judged;
    return [{ kind: "error" }, { ...judged[1], problems: [unconfirmed(earlier)] }];
  }

  /** The ledger knows a call that may have happened only by its arguments, and a `repeatable` one not at all. */
  #isSafe(task: TaskRecord, position: number, earlier: TaskRecord, [evaluation, { gate }]: Judged): boolean {
    const target = task.spec.targets[position] as Target;
    if (target.effect === "read") return true;
    if (target.effect === "write" && !("ledger" in evaluation && evaluation.ledger)) return false;
    const { idempotencyArg = "" } = this.#context.capability(target);
    const formOf = (args: JsonObject = {}): string => canonical({ ...args, [idempotencyArg]: null });
    const isSameCall = target.capability === targetOf(earlier).capability || position === 0;
    return isSameCall && formOf(gate?.args) === formOf(this.#context.values.fill(earlier.gate ?? {}).args);
  }

  /** If a new list lacks an item that had an effect, that item may stand in it under another guise: keep the old list. */
  #keepItems(counterparts: readonly Counterpart[], judged: Judged): Judged {
    const listed = counterparts.map(({ task }) => task).filter(({ list, items }) => list && items);
    const now = listed.length > 0 ? this.#identitiesOf(judged[1].items) : undefined;
    const losesEffect = ({ list, items = [] }: TaskRecord): boolean => {
      const names = this.#identitiesOf(list)?.names ?? [];
      return items.some((item, at) => effectOf(item) !== "none" && !now?.positions.has(names[at] ?? ""));
    };
    const [newest] = listed;
    if (!newest || !listed.some(losesEffect)) return judged;
    const { list = [] } = this.#context.values.fill(newest.list as Items);
    return [
      { kind: "items", count: list.length },
      { items: { list }, labels: newest.labels, gate: newest.gate },
    ];
  }
}

/** A step of a round that is over is not tried again: later rounds were planned around it. */
function asItEnded([earlier]: readonly Counterpart[]): Judged {
  const problem = earlier?.task.cause === "condition" ? undefined : earlier && problemOf(earlier.task);
  return problem ? [{ kind: "error" }, { problems: [problem] }] : [{ kind: "skip" }, {}];
}

const retries = new WeakMap<RunContext, Retry>();

/** Nothing for a run that is no retry. */
export async function loadRetry(context: RunContext): Promise<Retry | undefined> {
  const { retryOf } = context.record.start;
  if (retryOf !== undefined && !retries.has(context))
    retries.set(context, new Retry(context, await loadLineage(context.services.store, context.values, retryOf)));
  return retries.get(context);
}

/** False also while the earlier runs are not at hand. */
export const isAdoptedByRetry = (context: RunContext, row: Row): boolean => retries.get(context)?.adopts(row) === true;

/** Only within `RunContext.evaluate`. */
export function judgeAsRetry(context: RunContext, task: TaskRecord, position: number, afresh: () => Judged): Judged {
  const retry = retries.get(context);
  if (retry) return retry.judge(task, position, afresh);
  context.values.lacks("lineage", () => loadRetry(context));
  return [{ kind: "error" }, {}];
}
