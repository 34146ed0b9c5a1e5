// What the work of one run has at hand. Work turns a command into news; it decides nothing.
import { type Capability, entityOf, isKeyed } from "../../common/capability.ts";
import type { Problem } from "../../common/problem.ts";
import type { Core, Situation } from "../../core/types.ts";
import { sha256 } from "../../journal/chain.ts";
import type { PlanRecord, RunRecord, TaskRecord } from "../../journal/record.ts";
import { resultOf, wordsOf } from "../../journal/results.ts";
import type { Target } from "../../kernel/vocabulary.ts";
import type { GateRequest } from "../../plan/evaluator-types.ts";
import { hostCapabilities } from "../../plan/host-steps.ts";
import type { Proposal } from "../../plan/request.ts";
import type { Scope } from "../../plan/types.ts";
import type { Standing } from "../../registry/types.ts";
import { earlierRun } from "../dialogue.ts";
import type { WorkServices } from "../services.ts";

/** The same for every attempt at one target, and shaped as a UUID, which is what most tools expect of a key. */
export function actionIdOf(run: string, task: number, target: number): string {
  const hex = sha256(`${run} ${task} ${target}`);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

export type Control = Pick<AbortController, "signal">;

/** Its signal is read only when wanted, as a written plan's jobs need none and one is costly. A spread would lose it. */
class RunSituation implements Situation {
  readonly runId: string;
  readonly user: string;
  readonly session: Situation["session"];
  readonly clarifications: Situation["clarifications"];
  readonly tokensLeft: number;
  readonly request: Situation["request"];
  readonly playbook: Situation["playbook"];
  readonly plan: Situation["plan"];
  readonly inputs: Situation["inputs"];
  readonly noPlaybooks: Situation["noPlaybooks"];
  readonly #control: Control;

  constructor({ start, clarifications, tokens }: RunRecord, control: Control) {
    this.runId = start.run;
    this.user = start.user;
    this.session = start.session;
    this.clarifications = clarifications;
    this.tokensLeft = start.limits.tokens - tokens;
    this.request = start.asked.request;
    this.playbook = start.asked.playbook;
    this.plan = start.asked.plan;
    this.inputs = start.asked.inputs;
    this.noPlaybooks = start.asked.noPlaybooks;
    this.#control = control;
  }

  get signal(): AbortSignal {
    return this.#control.signal;
  }
}

export class Workshop {
  readonly services: WorkServices;
  readonly record: RunRecord;
  readonly #scopes = new Map<PlanRecord, Scope>();
  readonly #earlier = new Map<string, RunRecord | undefined>();

  constructor(services: WorkServices, record: RunRecord) {
    this.services = services;
    this.record = record;
  }

  get core(): Core {
    return this.services.core(this.record.start.model);
  }

  situation(control: Control): Situation {
    return new RunSituation(this.record, control);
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
      cause: `The effect or the idempotencyArg of ${target.capability} changed after this plan was accepted.`,
      remedy: "Run the request again, so that it is checked against the new settings.",
    };
  }

  /** A stand-in serves for one that is gone, so that a step's `if` can still skip it. */
  capability({ capability: id, protocol, effect }: Target): Capability {
    const known = this.standing(id).capability;
    if (known) return known;
    const entity = entityOf(id);
    return { id, entity, name: id.slice(entity.length + 1), protocol, effect, description: "", inputSchema: {} };
  }

  baseScope({ author, inputs }: Proposal): Omit<Scope, "step" | "earlier"> {
    return { runId: this.record.start.run, author, inputs, words: wordsOf(this.record) };
  }

  scope(plan: PlanRecord): Scope {
    const known = this.#scopes.get(plan);
    if (known) return known;
    const resultIn = (plan: PlanRecord | undefined, id: string): ReturnType<Scope["step"]> => {
      const task = plan?.steps.get(id);
      return task && resultOf(task);
    };
    const scope: Scope = {
      step: (id) => resultIn(plan, id),
      earlier: (name, id) => resultIn(this.#earlierPlan(name, plan), id),
      ...this.baseScope(plan.proposal),
    };
    this.#scopes.set(plan, scope);
    return scope;
  }

  #earlierPlan(name: string, current: PlanRecord): PlanRecord | undefined {
    const { plans } = this.record;
    if (/^p\d+$/.test(name)) return plans.slice(0, plans.indexOf(current))[Number(name.slice(1)) - 1];
    if (!this.#earlier.has(name)) this.#earlier.set(name, earlierRun(this.services.store, this.record, name));
    return this.#earlier.get(name)?.plans.at(-1);
  }

  actionId(task: TaskRecord, target: number): string {
    return actionIdOf(this.record.start.run, task.index, target);
  }

  gateRequest(task: TaskRecord, target: number): GateRequest {
    const { user, scopes } = this.record.start;
    const scope = this.scope(task.plan);
    const capability = this.capability(task.spec.targets[target] as Target);
    return {
      id: task.spec.id,
      step: task.step,
      capability,
      scope: task.item ? { ...scope, item: task.item } : scope,
      actionId: capability.idempotencyArg === undefined ? "" : this.actionId(task, target),
      modelInvolved: task.plan.proposal.modelInvolved,
      user,
      scopes,
    };
  }
}
