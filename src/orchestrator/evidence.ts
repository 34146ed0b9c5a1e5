// What lets a person judge an approval: where each steered value stands in the text that a model read, whether its
// target is new, and what an edit would change. No model has a part in it.
import { entityOf } from "../common/capability.ts";
import { type Json, type JsonObject, stringifyJson, valueAt } from "../common/json.ts";
import type { Gate } from "../journal/entry.ts";
import { parentsOf } from "../journal/flow.ts";
import { problemOf } from "../journal/reasons.ts";
import { type TaskRecord, targetOf } from "../journal/record.ts";
import { resultOf } from "../journal/results.ts";
import type { Evidence, Wait } from "../journal/run.ts";
import { approvalLimits } from "../limits/approvals.ts";
import { diffOfEdit } from "../plan/edit-diff.ts";
import type { Steering } from "../plan/evaluator-types.ts";
import { beginningOf, excerptAround } from "../plan/excerpt.ts";
import { isAuthor, sourceOf } from "../plan/origins.ts";
import type { Origin } from "../plan/types.ts";
import { isTarget, namesTarget, userWrote } from "../policy/addresses.ts";
import { type Leaf, leavesOf } from "../policy/steering.ts";
import type { RunContext } from "./context.ts";
import { hashOfTarget } from "./targets.ts";

/** The calls whose results may lie behind a sub-task: its ancestors, nearest first, and then those of earlier plans. */
function* callsBehind(context: RunContext, task: TaskRecord): Generator<TaskRecord> {
  const { sourceSteps } = approvalLimits;
  const found = new Set(parentsOf(task));
  const owners = new Set<TaskRecord>();
  for (let owner = task.owner; owner; owner = owner.owner) owners.add(owner);
  const item = [task, ...owners].find((one) => one.item)?.item;
  for (const above of found) {
    if (!above.parts) yield above;
    // Lists that are gone through side by side pair their items.
    const twin = item && !owners.has(above) && above.items?.[item.index];
    if (twin) yield twin;
    if (found.size >= sourceSteps) continue;
    const parts = owners.has(above) ? [] : (above.parts?.slice(0, sourceSteps) ?? []);
    for (const next of [...parentsOf(above), ...parts]) found.add(next);
  }
  for (const tasks of context.earlierTasks(task.plan))
    yield* tasks
      .slice(-sourceSteps)
      .filter(({ parts }) => !parts)
      .reverse();
}

/** The texts behind one sub-task. Each is read only when the nearer ones did not have what is looked for. */
class Sources {
  readonly #context: RunContext;
  readonly #calls: TaskRecord[] = [];
  readonly #texts = new Map<TaskRecord, string>();

  constructor(context: RunContext, task: TaskRecord, isWanted: (call: TaskRecord) => boolean) {
    this.#context = context;
    let bytes = 0;
    for (const call of callsBehind(context, task)) {
      if (!isWanted(call) || !(call.result || call.state === "ERROR")) continue;
      if (this.#calls.length === approvalLimits.sourceResults || bytes > approvalLimits.sourceBytes) break;
      this.#calls.push(call);
      bytes += call.result?.large?.bytes ?? 0;
    }
  }

  *texts(from?: readonly Origin[]): Generator<{ from: Origin; text: string }> {
    const { values } = this.#context;
    for (const call of this.#calls) {
      const source = targetOf(call).capability;
      if (from && !from.includes(source)) continue;
      // Secrets go before the text is cut, which could leave half of one.
      const text =
        this.#texts.get(call) ??
        values.secrets.redactText(resultOf(call, values.fill).text ?? problemOf(call)?.cause ?? "");
      this.#texts.set(call, text);
      yield { from: source, text };
    }
  }

  beginning(from: readonly Origin[]): Evidence {
    const [first] = this.texts(from);
    return { from: first?.from ?? from[0] ?? "model", excerpt: beginningOf(first?.text ?? ""), found: false };
  }

  find(value: Json, from: readonly Origin[]): Evidence {
    for (const source of this.texts(from)) {
      const excerpt = excerptAround(value, source.text);
      if (excerpt !== undefined) return { from: source.from, excerpt, found: true };
    }
    return this.beginning(from);
  }
}

/** The values that a model gave. Of a call that it decided on, also the targets that it took from a result. */
function leavesToShow(
  { args = {}, origins = {} }: Gate,
  { values, decidedBy }: Steering,
): (Leaf & { from: Origin[] })[] {
  const leaves = values.flatMap(({ path, from }) => {
    const value = valueAt(args, path);
    return value === undefined ? [] : [...leavesOf(value, path)].map((leaf) => ({ ...leaf, from }));
  });
  const given = new Set(leaves.map(({ path }) => path.join(".")));
  for (const leaf of decidedBy.length > 0 ? leavesOf(args) : []) {
    if (given.has(leaf.path.join(".")) || !isTarget(leaf.name, leaf.value)) continue;
    const from = (origins[leaf.path[0] ?? ""] ?? []).filter((origin) => !isAuthor(origin)).map(sourceOf);
    if (from.length > 0) leaves.push({ ...leaf, from });
  }
  return leaves
    .filter(({ value }) => value !== null)
    .sort((a, b) => Number(namesTarget(b.name)) - Number(namesTarget(a.name)))
    .slice(0, approvalLimits.evidenceValues);
}

function evidenceOf(context: RunContext, task: TaskRecord, gate: Gate, steering: Steering): Evidence[] {
  const { secrets } = context.values;
  const words = secrets.redactText(context.scope(task.plan).words);
  const leaves = leavesToShow(gate, steering);
  const named = new Set([...steering.decidedBy, ...leaves.flatMap(({ from }) => from)]);
  const sources = new Sources(context, task, (call) => named.has(targetOf(call).capability));
  const hashes = leaves.map((leaf) => hashOfTarget(leaf, context.record.start.user, secrets));
  const used = context.usedTargets(hashes.filter((hash) => hash !== undefined));
  const evidence = leaves.map(({ path, value: given, from }, at): Evidence => {
    const value = secrets.redact(given);
    const own = userWrote(value, words) ? excerptAround(value, words) : undefined;
    const place = own === undefined ? sources.find(value, from) : { from: "request", excerpt: own, found: true };
    const hash = hashes[at];
    return { argument: path.join("."), ...place, ...(hash !== undefined && { usedBefore: used.has(hash) }) };
  });
  const isQuoted = evidence.some(({ from }) => steering.decidedBy.includes(from));
  return steering.decidedBy.length === 0 || isQuoted ? evidence : [...evidence, sources.beginning(steering.decidedBy)];
}

/** What the run last read, through the same entity, from the place that these arguments name. */
function lastRead(context: RunContext, task: TaskRecord, place: JsonObject): string | undefined {
  const entity = entityOf(targetOf(task).capability);
  const isReadOfPlace = (call: TaskRecord): boolean => {
    const { capability, effect } = targetOf(call);
    if (effect !== "read" || call.state !== "COMPLETED" || entityOf(capability) !== entity) return false;
    // A read with any other argument may have given only a part.
    const given = Object.entries(call.gate?.args ?? {});
    return (
      given.length > 0 && given.every(([name, value]) => stringifyJson(value) === stringifyJson(place[name] ?? null))
    );
  };
  const [read] = new Sources(context, task, isReadOfPlace).texts();
  return read?.text;
}

/** Only within `RunContext.evaluate`. It quotes the run's results, so it is for waits that the requester answers. */
export function groundsOf(
  context: RunContext,
  task: TaskRecord,
  isForOthers: boolean,
): Pick<Wait, "evidence" | "diff"> {
  const gate = context.values.fill(task.gate ?? {});
  const { args = {}, steering } = gate;
  const evidence = steering && !isForOthers ? evidenceOf(context, task, gate, steering) : [];
  const current = (place: JsonObject): string | undefined => (isForOthers ? undefined : lastRead(context, task, place));
  const diff = targetOf(task).effect === "read" ? undefined : diffOfEdit(context.values.secrets.redact(args), current);
  return { ...(evidence.length > 0 && { evidence }), ...(diff !== undefined && { diff }) };
}
