// The early refusal. The gate still judges every call, so whatever is unsure here is left to it.
//
// - deny, allow, scopes and precededBy depend on the plan's shape alone. They refuse any step that may run, under an
//   `if` or optional too: were it to run, no data could make it right.
// - require, origin, totals and neverTogether depend on data, or on what else runs. They refuse only a step that is
//   sure to be tried if nothing fails, and that the plan cannot do without.
// - A fallback may never be needed, so it is judged at the gate.

import type { Capability, CapabilityLookup } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import { addNumbers, compareNumbers, type JsonNumber } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import { inOneGo, type Pausable } from "../common/slices.ts";
import { documentLimits, planLimits } from "../limits/plan.ts";
import { nameIn, pathOf } from "../plan/blocks.ts";
import { ExpressionLimitError } from "../plan/expression/interpret.ts";
import type { Expression } from "../plan/expression/parse.ts";
import { Meter } from "../plan/expression/values.ts";
import { fitArguments } from "../plan/fit-arguments.ts";
import { sortTopologically } from "../plan/graph.ts";
import type { Traced } from "../plan/render.ts";
import type { Amount, DagNode, Locate, Ordering, Rule, Scope, TaskDag } from "../plan/types.ts";
import { listOf } from "../plan/wording.ts";
import { checkAccess } from "./access.ts";
import { CallJudge } from "./call.ts";
import { Foresight } from "./foresight.ts";
import { binds } from "./match.ts";
import { orderingOf, readMark } from "./ordering.ts";
import { codeOfLimit, describeLimit } from "./totals.ts";

export interface JudgeOptions {
  lookup: CapabilityLookup;
  /** An input that is absent is taken as not yet known. */
  scope: Omit<Scope, "step" | "earlier">;
  user: string;
  scopes?: readonly string[];
  /** Set by earlier plans of the request. */
  marks: readonly string[];
  locate?: Locate;
}

/** Whether a step is tried in a run in which nothing fails. */
type Reach = "never" | "maybe" | "surely";

/** What the rules say of one capability, whatever the step. */
interface Profile {
  denial: Problem | undefined;
  ordering: Ordering;
  /** The rules that look at its arguments or count it. */
  binding: Rule[];
}

/** What a block of steps is judged in. */
interface Around {
  /** The marks that can have been set by what must complete before it begins. */
  before: ReadonlySet<string>;
  /** What is known for every copy of it. */
  view: Foresight;
  /** One view for each copy that is sure to run, and that the plan cannot do without. */
  sure: Foresight[];
}

const none: ReadonlySet<string> = new Set();

/** Sets are shared until they differ, so a long chain costs no copies. */
function joined(sets: ReadonlySet<string>[]): ReadonlySet<string> {
  let marks = none;
  for (const more of sets) {
    if (marks.size === 0) marks = more;
    else if (more !== marks && more.size > 0) marks = new Set([...marks, ...more]);
  }
  return marks;
}

/** The arguments that are known, as the gate will have them. Each of the others keeps the null that stands for it. */
function asSent(args: JsonObject, open: ReadonlySet<string>, { inputSchema }: Capability): JsonObject {
  const unknown = Object.entries(args).filter(([name]) => open.has(name));
  return { ...fitArguments(args, inputSchema).args, ...Object.fromEntries(unknown) };
}

class Judge {
  readonly problems: Problem[] = [];
  readonly #rules: readonly Rule[];
  readonly #options: JudgeOptions;
  readonly #meter = new Meter();
  readonly foresight: Foresight;
  readonly #profiles = new Map<string, Profile>();
  /** For each mark of `neverTogether`, the first step that is sure to set it. */
  readonly #invoked = new Map<string, DagNode>();
  readonly #totals = new Map<string, { sum: JsonNumber; steps: Set<string>; isReported: boolean }>();
  #isExhausted = false;
  #itemsLeft: number = planLimits.items;

  constructor({ plan }: TaskDag, rules: readonly Rule[], options: JudgeOptions) {
    this.#rules = rules;
    this.#options = options;
    const scope = {
      ...options.scope,
      author: plan.author ?? options.scope.author,
      item: undefined,
      step: () => undefined,
      earlier: () => undefined,
    };
    this.foresight = new Foresight(plan, scope, this.#meter);
  }

  /** Gives the marks that these steps can set by completing, with those from before them. */
  *block(nodes: readonly DagNode[], around: Around): Pausable<ReadonlySet<string>> {
    const reach: Reach[] = [];
    /** For each step, the marks that it and its ancestors over `needs` can set by completing. */
    const completed: ReadonlySet<string>[] = [];
    for (const position of sortTopologically(nodes)) {
      if (this.problems.length >= documentLimits.problems) break;
      const node = nodes[position] as DagNode;
      const { step, needs, body } = node;
      const view = step.each === undefined ? around.view : around.view.withItem(undefined);
      const own = view.condition(step.if);
      const isDead = (own === false && step.each === undefined) || needs.some((parent) => reach[parent] === "never");
      const isSure = needs.every((parent) => reach[parent] === "surely");
      // An `each` completes whatever its `if` says of the items.
      reach[position] = isDead ? "never" : isSure && (own || step.each !== undefined) ? "surely" : "maybe";
      const before = joined([around.before, ...needs.map((parent) => completed[parent] ?? none)]);
      const sure = isSure && !step.optional ? around.sure : [];
      completed[position] = body ? before : this.#provide(node, before);
      if (isDead || own === false) continue;
      if (body) {
        const copies = this.#sureCalls(node, sure).map((copy) => copy.within(node));
        completed[position] = yield* this.block(body, { before, view: view.within(node), sure: copies });
      } else yield this.#checkStep(node, before, sure);
    }
    return joined([around.before, ...completed.filter(Boolean)]);
  }

  #checkStep(node: DagNode, before: ReadonlySet<string>, sure: Foresight[]): void {
    const { denial, ordering, binding } = this.#profile(node.step.call);
    const undoDenial = node.step.undo && this.#profile(node.step.undo.call).denial;
    if (undoDenial) this.#report(node, undoDenial, "undo");
    if (denial) this.#report(node, denial, "call");
    else this.#checkPreceded(node, ordering, before);
    if (denial || binding.length + ordering.whenInvoked.length === 0) return;
    const calls = this.#sureCalls(node, sure);
    if (calls.length > 0) this.#checkTogether(node, ordering);
    if (binding.length > 0) calls.every((foresight) => this.#checkCall(node, binding, foresight));
  }

  #profile(id: string): Profile {
    const profile = this.#profiles.get(id) ?? {
      denial: checkAccess(this.#rules, id, this.#options),
      ordering: orderingOf(this.#rules, id, id),
      binding: this.#rules.filter(
        (rule) => (rule.require ?? rule.origin ?? rule.total ?? rule.atMost) !== undefined && binds(rule, [id]),
      ),
    };
    this.#profiles.set(id, profile);
    return profile;
  }

  #report(node: DagNode, { code, cause, remedy }: Problem, field: string): void {
    const place = this.#options.locate?.(pathOf(node, field));
    const step = nameIn(node);
    this.problems.push({ code, cause: `Step "${step}" is ruled out. ${cause}`, remedy, step, ...place });
  }

  #provide({ step }: DagNode, before: ReadonlySet<string>): ReadonlySet<string> {
    const own = this.#profile(step.call).ordering.whenCompleted;
    const marks = step.fallback
      ? own.concat(step.fallback.flatMap((id) => this.#profile(id).ordering.whenCompleted))
      : own;
    return marks.every((mark) => before.has(mark)) ? before : new Set([...before, ...marks]);
  }

  #checkPreceded(node: DagNode, { requires }: Ordering, before: ReadonlySet<string>): void {
    for (const mark of requires) {
      if (before.has(mark) || this.#options.marks.includes(mark)) continue;
      const { label, pattern } = readMark(this.#rules, mark);
      const how = `"${node.id}" needs no step that makes one, even through other steps, so it could be sent first`;
      const cause = `Under ${label}, a call to ${pattern} must complete before ${node.step.call}, but ${how}.`;
      const remedy = `List a step that calls ${pattern} under needs of "${node.id}". Listing it under after is not enough.`;
      this.#report(node, { code: "POLICY_PRECEDED_BY", cause, remedy }, "needs");
    }
  }

  /** One view of the scope for each call, or copy of its body, that the step is sure to make. */
  #sureCalls({ step }: DagNode, sure: Foresight[]): Foresight[] {
    const { each } = step;
    const viewsOf = (view: Foresight): Foresight[] => {
      if (each === undefined) return [view];
      const items = (this.#itemsLeft > 0 && view.items(each)) || [];
      this.#itemsLeft -= items.length;
      return items.map((item, index) => view.withItem({ ...item, index }));
    };
    return sure.flatMap(viewsOf).filter((view) => view.condition(step.if));
  }

  #checkTogether(node: DagNode, { excludes, whenInvoked }: Ordering): void {
    const mark = excludes.find((excluded) => this.#invoked.has(excluded) || this.#options.marks.includes(excluded));
    for (const set of whenInvoked) if (!this.#invoked.has(set)) this.#invoked.set(set, node);
    if (mark === undefined) return;
    const { label, pattern } = readMark(this.#rules, mark);
    const other = this.#options.marks.includes(mark) ? undefined : this.#invoked.get(mark);
    const rival = other
      ? `${other.step.call}, which step "${nameIn(other)}" calls`
      : `${pattern}, which was already called`;
    const cause = `Under ${label}, ${node.step.call} may not share a request with ${rival}.`;
    this.#report(
      node,
      { code: "POLICY_NEVER_TOGETHER", cause, remedy: "Leave one of the two out of the request." },
      "call",
    );
  }

  /** Returns whether the step's next item is worth a look. */
  #checkCall(node: DagNode, binding: Rule[], foresight: Foresight): boolean {
    if (this.#isExhausted) return false;
    const capability = this.#options.lookup(node.step.call);
    const foreseen = foresight.arguments(node);
    const args: Traced = foreseen?.args ?? { value: {}, origins: [] };
    const open = foreseen?.open;
    if (capability && open) args.value = asSent(args.value as JsonObject, open, capability);
    if (capability?.idempotencyArg !== undefined) {
      open?.add(capability.idempotencyArg);
      args.parts?.set(capability.idempotencyArg, { value: null, origins: [] });
    }
    const canDecide = ({ references }: Expression): boolean =>
      references.every(({ root, path: [name] }) => {
        if (root !== "args") return root !== "run";
        return open !== undefined && (typeof name === "string" ? !open.has(name) : open.size === 0);
      });
    // With no capability, a path under `origin` that meets no value is not taken for a misspelling.
    const call = { id: node.step.call, capability: open?.size === 0 ? capability : undefined, args, canDecide };
    const judge = new CallJudge(this.#rules, { ...call, user: this.#options.user, runId: "" }, this.#meter);
    const refusal = judge.judge(binding);
    this.#isExhausted = judge.error instanceof ExpressionLimitError;
    if (refusal && !this.#isExhausted) this.#report(node, refusal, "with");
    if (!refusal) for (const amount of judge.amounts) this.#add(node, amount);
    return !refusal;
  }

  #add(node: DagNode, amount: Amount): void {
    const total = this.#totals.get(amount.key) ?? { sum: 0, steps: new Set(), isReported: false };
    this.#totals.set(amount.key, total);
    total.sum = addNumbers(total.sum, amount.amount);
    total.steps.add(nameIn(node));
    if (compareNumbers(total.sum, amount.atMost) <= 0 || total.isReported) return;
    total.isReported = true;
    const cause = `${describeLimit(this.#rules, amount)}, and the plan reaches ${total.sum} with ${listOf([...total.steps])}.`;
    this.#report(node, { code: codeOfLimit(amount), cause, remedy: "Ask for less, or have the limit raised." }, "call");
  }
}

/** What the policy and the caller's scopes rule out before anything is sent. The DAG must have no problems of its own. */
export const judgePlan = (dag: TaskDag, rules: readonly Rule[], options: JudgeOptions): Problem[] =>
  inOneGo(judgingPlan(dag, rules, options));

export function* judgingPlan(dag: TaskDag, rules: readonly Rule[], options: JudgeOptions): Pausable<Problem[]> {
  if (rules.length === 0 && !options.scopes) return [];
  const judge = new Judge(dag, rules, options);
  yield* judge.block(dag.nodes, { before: none, view: judge.foresight, sure: [judge.foresight] });
  return judge.problems.slice(0, documentLimits.problems);
}
