// What the commands of one run have at hand. A command gives an event for the kernel, and decides nothing.

import { type Capability, entityOf, isKeyed, mayHarmAgain } from "../common/capability.ts";
import type { Attachment } from "../common/file.ts";
import type { Problem } from "../common/problem.ts";
import type { Core, Situation } from "../core/types.ts";
import type { Entry, Facts, Start } from "../journal/entry.ts";
import { marksAbove } from "../journal/flow.ts";
import { type PlanRecord, RunRecord, type TaskRecord } from "../journal/record.ts";
import { resultOf, resultsOf, wordsOf } from "../journal/results.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { isSeries } from "../kernel/parts.ts";
import type { HostEvent, Target } from "../kernel/vocabulary.ts";
import type { GateRequest } from "../plan/evaluator-types.ts";
import { hostCapabilities } from "../plan/host-steps.ts";
import { carriedAfterLook, unionOf } from "../plan/origins.ts";
import type { Proposal } from "../plan/request.ts";
import { inputsOfSubPlan } from "../plan/sub-plans.ts";
import type { Origin, Scope, StepResult } from "../plan/types.ts";
import type { Standing } from "../registry/types.ts";
import { earlierRun } from "./dialogue.ts";
import type { Hasher } from "./ledger/keys.ts";
import { actionIdOf } from "./ledger/keys.ts";
import { loadEntries } from "./reading.ts";
import { pagedArguments } from "./series.ts";
import type { Services } from "./services.ts";
import type { Values } from "./values.ts";

/** An event on its way to the kernel, with the data that comes with it. */
export interface Input {
  event: HostEvent;
  facts?: Facts;
  /** The bytes of the files that `facts` name. */
  attachments?: Attachment[];
}

/** A record with true facts, from a journal. */
export async function restoreRecord(values: Values, entries: readonly Entry[]): Promise<RunRecord> {
  const first = await values.unsealed(entries[0] as Entry);
  const record = new RunRecord(first.facts?.start as Start, first.at);
  for (const entry of entries) {
    if (entry.sealed || entry.event.type === "answered") await values.restore(record, entry);
    else record.add(entry);
  }
  return record;
}

/** A playbook that a model wrote keeps its need of approvals, whoever calls it. */
const isInSavedPlaybook = ({ owner }: TaskRecord): boolean =>
  owner !== undefined && (owner.step.plan?.author === "model" || isInSavedPlaybook(owner));

export class RunContext {
  readonly services: Services;
  /** Its facts are true, secrets and all. Its notes hold none. */
  readonly record: RunRecord;
  readonly values: Values;
  readonly #scopes = new Map<PlanRecord, Scope>();
  readonly #results = new Map<TaskRecord, StepResult>();
  /** The earlier requests of its dialogue that it has read, by name. */
  readonly #earlier = new Map<string, RunRecord | undefined>();
  /** By hash, whether this user's calls had reached a target when the store was asked. */
  readonly #targets = new Map<string, boolean>();
  /** The computation in hand keeps missing values, so it is given each step that it names whole. */
  #readsWhole = false;
  #hasReadUnfinished = false;

  constructor(services: Services, record: RunRecord, values: Values) {
    this.services = services;
    this.record = record;
    this.values = values;
  }

  get core(): Core {
    return this.services.core(this.record.start.model);
  }

  /** `signal` is asked for only when it is read, as a written plan needs none and one is costly to make. */
  situation(signal: () => AbortSignal): Situation {
    const { start, clarifications, tokens } = this.record;
    return {
      ...start.asked,
      runId: start.run,
      user: start.user,
      session: start.session,
      clarifications,
      tokensLeft: start.limits.tokens - tokens,
      timeoutMs: start.limits.modelTimeoutMs,
      secrets: this.values.secrets,
      scopes: start.scopes,
      get signal() {
        return signal();
      },
    };
  }

  standing(id: string): Standing {
    const capability = hostCapabilities.get(id);
    return capability ? { status: "valid", capability } : this.services.registry.standing(id, this.record.start.user);
  }

  /**
   * Why the Registry does not vouch for a target (VM in the paper). One that is pinned but down has passed validation:
   * a call to it fails as any refused connection does, and it is validated again before it gets one.
   */
  objection(target: Target): Problem | undefined {
    const standing = this.standing(target.capability);
    const { status, capability } = standing;
    if (standing.status !== "valid" && !(capability && (status === "unreachable" || status === "unchecked"))) {
      return standing.problem;
    }
    // The kernel retries by what it was told when the plan was accepted, so that must still be safe.
    const safe = target.effect === "write" || capability?.effect === "read" || capability?.effect === target.effect;
    if (safe && (!target.keyed || isKeyed(capability))) return undefined;
    return {
      code: "CAPABILITY_CHANGED",
      cause: `The effect or the idempotency key of ${target.capability} changed after this plan was accepted.`,
      remedy: "Retry the run, so that what is left is checked against the new settings.",
    };
  }

  /** A stand-in serves for one that is gone, so that a step's `if` can still skip it. */
  capability({ capability: id, protocol, effect }: Target): Capability {
    const known = this.standing(id).capability;
    if (known) return known;
    const entity = entityOf(id);
    return { id, entity, name: id.slice(entity.length + 1), protocol, effect, description: "", inputSchema: {} };
  }

  /** Whether another run's having made the same call is no reason to ask. A notice is delivered at least once. */
  isRepeatable(target: Target): boolean {
    return this.record.start.notice !== undefined || !mayHarmAgain(this.capability(target), target.effect);
  }

  get hasher(): Hasher {
    return { secrets: this.values.secrets, sealer: this.services.sealer };
  }

  /** Whatever evaluates an expression goes through here, and has no side effect: it is repeated if a value was missing. */
  evaluate<T>(work: () => T): T | Promise<T> {
    return this.values.compute((tries) => {
      this.#readsWhole = tries > 2;
      return work();
    });
  }

  /** Only within `evaluate`. Nothing if the work named a step that has not ended. */
  ifKnown<T>(work: () => T): T | undefined {
    this.#hasReadUnfinished = false;
    const result = work();
    return this.#hasReadUnfinished ? undefined : result;
  }

  baseScope({ author, inputs, plan, seen }: Proposal): Omit<Scope, "step" | "earlier"> {
    const { run, firstRun } = this.record.start;
    return {
      // A retry must make the very calls that its first run did, or nobody could tell that they are the same.
      runId: firstRun ?? run,
      runStarted: this.record.startedAt,
      author: plan.author ?? author,
      inputs,
      seen: seen && carriedAfterLook(unionOf(seen.map(({ origins }) => origins)), this.isTrusted),
      words: wordsOf(this.record),
      hasFile: this.hasFile,
    };
  }

  readonly isTrusted = (source: Origin): boolean => this.standing(source).capability?.trusted === true;

  /** The origins of what decided that a sub-task is reached: all that its planner had seen, and the steps above it. */
  deciders(task: TaskRecord): Origin[] {
    const { seen } = this.scope(task.plan);
    return seen ? [...seen, ...marksAbove(task)] : marksAbove(task);
  }

  readonly hasFile = (hash: string): boolean =>
    this.record.files.has(hash) || [...this.#earlier.values()].some((record) => record?.files.has(hash));

  get mayHaveFiles(): boolean {
    return this.record.files.size > 0 || this.#earlier.size > 0;
  }

  scope(plan: PlanRecord): Scope {
    const scope = this.#scopes.get(plan) ?? {
      step: (id: string) => this.#resultOf(plan.steps.get(id)),
      earlier: (name: string, id: string) =>
        this.#resultOf(
          this.#earlierPlans(name, plan)
            .findLast(({ steps }) => steps.has(id))
            ?.steps.get(id),
        ),
      ...this.baseScope(plan.proposal),
    };
    this.#scopes.set(plan, scope);
    return scope;
  }

  /** Only within `evaluate`. What the expressions of a sub-task's step can read. */
  scopeOf({ owner, item, plan }: TaskRecord): Scope {
    if (!owner) return this.scope(plan);
    if (!item) return this.scopeWithin(owner);
    const scope = this.scopeOf(owner);
    if (!owner.spec.each) return scope;
    const sourced = owner.list && this.values.fill(owner.list).list?.[item.index];
    return { ...scope, item: { value: null, origins: [], ...sourced, index: item.index } };
  }

  /** Only within `evaluate`. A body also reads the steps around it, and a sub-plan nothing but its own. */
  scopeWithin(group: TaskRecord): Scope {
    const { steps, step, gate = {} } = group;
    const own = (id: string): StepResult | undefined => this.#resultOf(steps?.get(id));
    if (!step.plan) {
      const outer = this.scopeOf(group);
      return { ...outer, step: (id) => own(id) ?? outer.step(id) };
    }
    const { args = {}, origins = {} } = this.values.fill(gate);
    const { inputs } = inputsOfSubPlan(step.plan, args, (name) => origins[name] ?? []);
    return { ...this.scope(group.plan), author: step.plan.author ?? "user", seen: undefined, inputs, step: own };
  }

  /** Each item of a later `each` may read a whole list, so a finished one is put together once. */
  #resultOf(task: TaskRecord | undefined): StepResult | undefined {
    if (!task) return undefined;
    this.#hasReadUnfinished ||= !isTerminal(task.state);
    if (this.#readsWhole) for (const result of resultsOf(task)) this.values.fill(result);
    const result = this.#results.get(task) ?? resultOf(task, this.values.fill);
    if (task.parts && isTerminal(task.state)) this.#results.set(task, result);
    return result;
  }

  /** One round of this request, or all the rounds of an earlier one. */
  #earlierPlans(name: string, current: PlanRecord): PlanRecord[] {
    const { plans } = this.record;
    if (/^p\d+$/.test(name)) return plans.slice(0, plans.indexOf(current)).filter((_, at) => name === `p${at + 1}`);
    if (!this.#earlier.has(name)) this.values.lacks(name, () => this.#readEarlier(name));
    return this.#earlier.get(name)?.plans ?? [];
  }

  /** Only within `evaluate`. The sub-tasks that came before a plan: this request's, and then its dialogue's. */
  *earlierTasks(plan: PlanRecord): Generator<TaskRecord[]> {
    const [first] = plan.steps.values();
    yield this.record.tasks.slice(0, first?.index);
    const shown = (plan.proposal.seen ?? []).flatMap(({ result }) => /^r\d+/.exec(result) ?? []);
    for (const name of new Set(shown)) this.#earlierPlans(name, plan);
    for (const record of this.#earlier.values()) yield record?.tasks ?? [];
  }

  /** Only within `evaluate`. */
  usedTargets(hashes: readonly string[]): Set<string> {
    const unasked = hashes.filter((hash) => !this.#targets.has(hash));
    const ask = async (): Promise<void> => {
      const known = await this.services.store.targets.known(unasked);
      for (const hash of unasked) this.#targets.set(hash, known.includes(hash));
    };
    if (unasked.length > 0) this.values.lacks(`targets ${unasked}`, ask);
    return new Set(hashes.filter((hash) => this.#targets.get(hash)));
  }

  async #readEarlier(name: string): Promise<void> {
    const { store } = this.services;
    const run = await earlierRun(store, this.record.start, name);
    const record = run === undefined ? undefined : await restoreRecord(this.values, await loadEntries(store, run));
    this.#earlier.set(name, record?.status ? record : undefined);
  }

  actionId(task: TaskRecord, target: number): string {
    return actionIdOf(this.record.start.run, task.index, target);
  }

  /** Only within `evaluate`. */
  gateRequest(task: TaskRecord, target: number): GateRequest {
    const { user, scopes, asked } = this.record.start;
    const { owner, plan, step } = task;
    const capability = this.capability(task.spec.targets[target] as Target);
    const isRead = owner !== undefined && isSeries(owner.spec);
    return {
      id: task.spec.id,
      // The `if` of a series was judged before its first read.
      step: isRead ? { ...step, if: undefined } : step,
      given: asked.matches && { args: asked.inputs, matches: asked.matches },
      paged: isRead ? pagedArguments(this, task) : undefined,
      plan: plan.proposal.plan,
      capability,
      scope: this.scopeOf(task),
      actionId: capability.idempotencyArg === undefined ? "" : this.actionId(task, target),
      modelInvolved: plan.proposal.modelInvolved || isInSavedPlaybook(task),
      deciders: this.deciders(task),
      isTrusted: this.isTrusted,
      user,
      scopes,
    };
  }
}
