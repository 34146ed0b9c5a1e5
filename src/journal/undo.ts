// What is to be undone when a run has ended, and the linked run that does it.
import { effectId } from "../kernel/ledger.ts";
import { hasParts } from "../kernel/task.ts";
import type { Plan, PlanStep, Undo } from "../plan/types.ts";
import { sha256 } from "./chain.ts";
import { journalVersion, type Start } from "./entry.ts";
import { labelledIdOf } from "./parts.ts";
import type { RunRecord, TaskRecord } from "./record.ts";
import { marksOf } from "./retry.ts";

/** An undo is stored under this idempotency key. */
export const undoKeyOf = (run: string): string => `undo:${run}`;

/** The effect that a write made, or the one that it adopted. */
export const effectOfWrite = ({ start }: RunRecord, { adopted, ledger, index }: TaskRecord): string =>
  (adopted && ledger?.effect) ?? effectId({ run: start.run, task: index });

/** The nearest item of a body decides. Outside any item, every sub-plan around the write must have completed, and the run. */
function isAbandoned({ status, plans }: RunRecord, task: TaskRecord): boolean {
  // A later round went on from what an earlier one left.
  if (status === "completed" && task.plan !== plans.at(-1)) return false;
  for (let group = task.owner; group; group = group.owner) {
    if (!group.steps) continue;
    if (group.state !== "COMPLETED") return true;
    if (group.item) return false;
  }
  return status !== "completed";
}

/** The effects that the run's completed parts made or adopted. */
export function effectsThatStay(record: RunRecord): Set<string> {
  const kept = record.tasks.filter((task) => task.effect === "done" && !isAbandoned(record, task));
  return new Set(kept.map((task) => effectOfWrite(record, task)));
}

/** Last first. One whose effect is unknown is among them: the undo asks a person about it. */
export function writesToUndo(record: RunRecord): TaskRecord[] {
  if (record.keepsEffects || record.ending === "halted") return [];
  const mayBeOwn = ({ step, spec, effect, keys, ledger }: TaskRecord): boolean =>
    step.undo !== undefined && !hasParts(spec) && effect !== "none" && keys !== undefined && !ledger?.foreign;
  const writes = record.tasks.filter((task) => mayBeOwn(task) && isAbandoned(record, task));
  if (writes.length === 0) return writes;
  // Under a `once` rule two items may share one effect, and only one of them fail.
  const staying = effectsThatStay(record);
  return writes.filter((task) => !staying.has(effectOfWrite(record, task))).sort((a, b) => b.endOrder - a.endOrder);
}

/** Its steps have no arguments of their own: those are made at the gate, from the run that is undone. */
function planOf(run: string, writes: readonly TaskRecord[]): { plan: Plan; tasks: Record<string, number> } {
  const steps: [string, PlanStep][] = [];
  const tasks = new Map<string, number>();
  for (const task of writes) {
    const name = `undo_${task.spec.id.replace(/[[\]/]+/g, "_").replace(/_$/, "")}`;
    const id = tasks.has(name) ? `${name}_${task.index}` : name;
    const { call, timeout, retries } = task.step.undo as Undo;
    const description = `Undoes ${labelledIdOf(task)} of run ${run}`;
    steps.push([id, { call, description, timeout, retries, after: steps.slice(-1).map(([before]) => before) }]);
    tasks.set(id, task.index);
  }
  return { plan: { name: `undo of ${run}`, steps: Object.fromEntries(steps) }, tasks: Object.fromEntries(tasks) };
}

/** For a run that has ended. Its id follows from that run's, so a commit that is made again names the same one. */
export function undoStartOf(record: RunRecord, kernel: number, yes: boolean): Start | undefined {
  const writes = writesToUndo(record);
  if (writes.length === 0) return undefined;
  const { run, user, scopes, host, delegation, trace, trigger, hops, taskQueue, formulas, settings, limits } =
    record.start;
  const { plan, tasks } = planOf(run, writes);
  return {
    journal: journalVersion,
    kernel,
    run: sha256(undoKeyOf(run)).slice(0, 12),
    user,
    scopes,
    host,
    trace,
    trigger,
    hops,
    taskQueue,
    formulas,
    asked: { plan, inputs: {} },
    key: { id: undoKeyOf(run), asked: "" },
    undo: { run, tasks },
    yes: yes || undefined,
    // The time limit, and the deadline of the hosts that passed the request on, may be why it is undone.
    delegation: delegation && { ...delegation, deadline: undefined },
    limits: { ...limits, timeMs: undefined },
    settings: { ...settings, timed: false, carried: { marks: marksOf(record), amounts: [] } },
  };
}
