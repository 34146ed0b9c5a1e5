// An undo at work. Each of its calls is made from the scope of the write that it takes back, so its values keep their
// origins, and a model's plan keeps its need of approvals. The ledger decides whether there is anything to undo.

import { entityOf } from "../common/capability.ts";
import { fileValuesIn } from "../common/file.ts";
import { textOf } from "../common/json.ts";
import type { CallKeys, Start } from "../journal/entry.ts";
import { marksCarriedBy } from "../journal/flow.ts";
import { type RunRecord, type TaskRecord, targetOf, withClaimedKey } from "../journal/record.ts";
import { effectOfWrite, effectsThatStay } from "../journal/undo.ts";
import { ownKeys } from "../kernel/ledger.ts";
import type { TaskSpec } from "../kernel/vocabulary.ts";
import { blockOf } from "../plan/blocks.ts";
import type { GateRequest } from "../plan/evaluator-types.ts";
import { unionOf } from "../plan/origins.ts";
import type { Origin, Plan, Scope, Undo } from "../plan/types.ts";
import { lookupIn } from "../policy/admission.ts";
import { specsOf } from "../policy/specs.ts";
import type { Store } from "../store/store.ts";
import { RunContext, restoreRecord } from "./context.ts";
import { callKey } from "./ledger/keys.ts";
import type { Judged } from "./parts.ts";
import { loadEntries } from "./reading.ts";

/** The run that is undone, as it stood when the undo had opened this many waits. */
interface UndoneRun {
  undone: RunContext;
  waitsOpened: number;
  staying: Set<string>;
  /** The marks on the steps that failed: whatever made them fail has also decided that there is an undo. */
  causes: Origin[];
}

const undoneRuns = new WeakMap<RunContext, UndoneRun>();

/** Of the effects to undo, those that other runs made and may rely on. A run that cannot be read keeps all of its own. */
async function stayingElsewhere({ services, values, record }: RunContext, undone: RunRecord): Promise<Set<string>> {
  const { store } = services;
  const keptBy = async (run: string): Promise<Set<string> | undefined> => {
    const entries = (await store.row(run)) && (await loadEntries(store, run));
    if (!entries || entries[0]?.facts?.start?.asked.erased) return undefined;
    const maker = await restoreRecord(values, entries);
    return maker.status && effectsThatStay(maker);
  };
  const kept = new Map<string, Set<string> | undefined>();
  const staying = new Set<string>();
  for (const index of Object.values(record.start.undo?.tasks ?? {})) {
    const write = undone.tasks[index];
    if (write?.adopted === undefined || write.adopted === undone.start.run) continue;
    if (!kept.has(write.adopted)) kept.set(write.adopted, await keptBy(write.adopted));
    const effect = effectOfWrite(undone, write);
    if (kept.get(write.adopted)?.has(effect) ?? true) staying.add(effect);
  }
  return staying;
}

export async function loadUndone(context: RunContext): Promise<RunContext> {
  const { services, values, record } = context;
  const { waitsOpened } = record;
  const entries = await loadEntries(services.store, record.start.undo?.run as string);
  const undone = new RunContext(services, await restoreRecord(values, entries), values);
  const causes = unionOf(undone.record.tasks.filter(({ state }) => state === "ERROR").map(marksCarriedBy));
  undoneRuns.set(context, { undone, waitsOpened, causes, staying: await stayingElsewhere(context, undone.record) });
  return undone;
}

/** No step is refused ahead, nor for another's entity being down: what can be undone should be. The gate has every rule. */
export async function specsOfUndo({ services, record }: RunContext, plan: Plan): Promise<TaskSpec[]> {
  const { registry, rules } = services;
  const { user, scopes, limits } = record.start;
  const block = blockOf(plan);
  const nodes = Object.entries(plan.steps).map(([id, step], at) => ({
    id,
    step,
    block,
    needs: [],
    after: at > 0 ? [at - 1] : [],
  }));
  await registry.discover(user, [...new Set(nodes.map(({ step }) => entityOf(step.call)))]);
  return specsOf({ plan, nodes }, rules, lookupIn(registry, { user, scopes }), limits.concurrency);
}

/** What an undo's `with` reads of the write itself. */
function resultOfWrite({ values }: RunContext, write: TaskRecord): NonNullable<Scope["own"]> {
  const { output = null, text, files = [], http = null, origins = [] } = write.result ? values.fill(write.result) : {};
  const { args = {}, origins: given = {} } = values.fill(write.gate ?? {});
  const parts = { output, text: text ?? textOf(output), files, http };
  return (name, field) => {
    if (name !== "args")
      return Object.hasOwn(parts, name) ? { value: parts[name as keyof typeof parts], origins } : undefined;
    const read = Object.entries(given).filter(([argument]) => typeof field !== "string" || argument === field);
    return { value: withClaimedKey(write, args), origins: unionOf(read.map(([, list]) => list)) };
  };
}

function requestOf(
  context: RunContext,
  task: TaskRecord,
  { undone, causes }: UndoneRun,
  write: TaskRecord,
): GateRequest {
  const { scope, modelInvolved, deciders = [] } = undone.gateRequest(write, write.target);
  return {
    ...context.gateRequest(task, 0),
    step: { ...task.step, with: (write.step.undo as Undo).with },
    scope: { ...scope, own: resultOfWrite(undone, write) },
    modelInvolved,
    deciders: unionOf([deciders, causes, write.gate?.steering?.carries ?? []]),
  };
}

/** Only within `RunContext.evaluate`. `judge` is the gate's ordinary judgement of a call. */
export function judgeUndo(context: RunContext, task: TaskRecord, judge: (request: GateRequest) => Judged): Judged {
  const { run, tasks } = context.record.start.undo as NonNullable<Start["undo"]>;
  const loaded = undoneRuns.get(context);
  const write = loaded?.undone.record.tasks[tasks[task.spec.id] as number];
  // A person may have settled it since.
  if (!loaded || !write || (write.effect === "unknown" && loaded.waitsOpened !== context.record.waitsOpened)) {
    context.values.lacks("undone", () => loadUndone(context));
    return [{ kind: "error" }, {}];
  }
  const made = effectOfWrite(loaded.undone.record, write);
  const undoes = {
    effect: made,
    keys: ownKeys(write.keys as CallKeys),
    run,
    stays: loaded.staying.has(made) || undefined,
  };
  const { capability } = targetOf(task);
  if (write.effect !== "done") {
    const keys: CallKeys = { calls: [callKey(capability, undoes.effect)], undoes, onlyAsks: true };
    const gate = { args: context.values.fill(write.gate ?? {}).args };
    return [
      { kind: "ready", args: "", approvals: [], amounts: [], ledger: true, undoes: true },
      { keys, gate },
    ];
  }
  const [evaluation, facts] = judge(requestOf(context, task, loaded, write));
  if (evaluation.kind === "error" && !write.result) {
    const remedy = `The reply to ${write.spec.id} was lost, so it has no result to read. Undo it by hand.`;
    return [evaluation, { ...facts, problems: facts.problems?.map((problem) => ({ ...problem, remedy })) }];
  }
  if (evaluation.kind !== "ready") return [evaluation, facts];
  const repeatable = context.isRepeatable(targetOf(task));
  const {
    once = [],
    rules = [],
    ...keys
  } = facts.keys ?? { calls: [callKey(capability, evaluation.args)], repeatable };
  // One rule may cover a call and its undo alike, and the undo does not need the key that it frees.
  const isOwn = (_: unknown, at: number): boolean => !undoes.keys.includes(once[at] as string);
  const own = once.some(isOwn) && { once: once.filter(isOwn), rules: rules.filter(isOwn) };
  const files = fileValuesIn(facts.gate?.args).filter(({ hash }) => loaded.undone.hasFile(hash));
  return [
    { ...evaluation, ledger: true, undoes: true },
    { ...facts, keys: { ...keys, ...own, undoes }, files: files.length > 0 ? files : undefined },
  ];
}

/** Sets `undone` on the writes of these ended runs that any run has undone, or may have. */
export async function markUndone({ ledger }: Pick<Store, "ledger">, records: readonly RunRecord[]): Promise<void> {
  for (const record of records) {
    const writes = record.tasks.filter(({ keys, effect }) => keys && effect === "done");
    if (writes.length === 0) continue;
    const keys = [...new Set(writes.map(({ keys }) => keys?.calls[0] as string))];
    const { rows } = await ledger.read({ run: record.start.run, keys, whole: true });
    const undos = new Map<string, TaskRecord["undone"]>();
    for (const { undoes, state } of rows.map(({ row }) => row)) {
      if (undoes === undefined || state === "none" || state === "refused" || undos.get(undoes) === "done") continue;
      undos.set(undoes, state === "done" || state === "adopted" ? "done" : "unknown");
    }
    for (const write of writes) write.undone = undos.get(effectOfWrite(record, write));
  }
}
