import type { Capability } from "../common/capability.ts";
import { compareNumbers, isJsonNumber } from "../common/number.ts";
import type { Problem } from "../common/problem.ts";
import type { ApprovalNeed, OnceKey } from "../plan/evaluator-types.ts";
import { explainError } from "../plan/expression/explain.ts";
import { evaluate, evaluateCondition } from "../plan/expression/interpret.ts";
import { type Expression, ExpressionError } from "../plan/expression/parse.ts";
import { parseBare } from "../plan/expression/template.ts";
import { kindOf, type Mapping, type Meter } from "../plan/expression/values.ts";
import { runVariable, type Traced } from "../plan/render.ts";
import type { Amount, Rule } from "../plan/types.ts";
import { shorten } from "../plan/wording.ts";
import { conditionInWords } from "./condition-words.ts";
import { idOf, labelOf } from "./match.ts";
import { addOnceKey } from "./once.ts";
import { checkOrigins } from "./origins.ts";
import { addAmount, type Counter, countersOf, isSummable, keyOf } from "./totals.ts";

export interface JudgedCall {
  id: string;
  capability: Capability | undefined;
  args: Traced;
  user: string;
  runId: string;
  runStarted?: number;
  /** Before the run, only some arguments are known. An expression for which this is false is passed over. */
  canDecide?(expression: Expression): boolean;
}

/** Applies the rules that depend on a call's arguments, and gathers what they ask for. */
export class CallJudge {
  readonly approvals: ApprovalNeed[] = [];
  readonly amounts: Amount[] = [];
  readonly once: OnceKey[] = [];
  /** What made a rule's expression fail. */
  error: unknown;
  readonly #rules: readonly Rule[];
  readonly #call: JudgedCall;
  readonly #meter: Meter;
  readonly #variables: Mapping;

  constructor(rules: readonly Rule[], call: JudgedCall, meter: Meter) {
    this.#rules = rules;
    this.#call = call;
    this.#meter = meter;
    this.#variables = { args: call.args.value, call: call.id, user: call.user, run: runVariable(call) };
  }

  /** Returns the first refusal by any of `binding`, the rules that bind the call. */
  judge(binding: readonly Rule[]): Problem | undefined {
    for (const rule of binding) {
      const label = labelOf(rule, this.#rules);
      try {
        const refusal = this.#apply(rule, label);
        if (refusal) return refusal;
      } catch (error) {
        this.error = error;
        return explainError("POLICY_ERROR", `The call is refused, since in ${label}`, error);
      }
    }
    return undefined;
  }

  #decidable(source: string): Expression | undefined {
    const expression = parseBare(source);
    return (this.#call.canDecide?.(expression) ?? true) ? expression : undefined;
  }

  #holds(source: string): boolean | undefined {
    const expression = this.#decidable(source);
    return expression && evaluateCondition(expression, this.#variables, this.#meter);
  }

  #apply(rule: Rule, label: string): Problem | undefined {
    if (rule.require !== undefined && this.#holds(rule.require) === false) {
      const words = conditionInWords(parseBare(rule.require).ast);
      const demand = words ? `is allowed only if ${shorten(words, 300)}` : `must meet \`${shorten(rule.require)}\``;
      return {
        code: "POLICY_REQUIRE",
        cause: `Under ${label}, a call to ${this.#call.id} ${demand}, and this one breaks that.`,
        remedy: "Change the arguments, or have the rule changed.",
      };
    }
    const refusal = rule.origin && checkOrigins(rule, label, this.#call.args, this.#call.capability);
    if (refusal) return refusal;
    for (const counter of countersOf(rule)) this.#count(counter);
    if (rule.once && this.#call.capability?.effect !== "read") this.#claim(rule);
    if (rule.approve) this.#approve(rule, label, rule.approve === true ? {} : rule.approve);
    return undefined;
  }

  #claim(rule: Rule): void {
    for (const [name, source] of Object.entries(rule.once ?? {})) {
      const key = this.#decidable(source);
      if (key) addOnceKey(this.once, rule, name, key.source, evaluate(key, this.#variables, this.#meter));
    }
  }

  #count(counter: Counter): void {
    const of = this.#decidable(counter.of ?? "1");
    const by = this.#decidable(counter.by ?? "null");
    if (!of || !by) return;
    const amount = evaluate(of, this.#variables, this.#meter);
    if (!isJsonNumber(amount) || compareNumbers(amount, 0) < 0) {
      const message = `it gives ${isJsonNumber(amount) ? "a negative amount" : `${kindOf(amount)}, not a number`}`;
      throw new ExpressionError(message, "A total counts only numbers from 0 up.", of.source);
    }
    if (!isSummable(amount))
      throw new ExpressionError(
        "it gives an amount with too many digits to add up",
        "Give a smaller or rounder amount.",
        of.source,
      );
    const key = keyOf(counter, evaluate(by, this.#variables, this.#meter));
    addAmount(this.amounts, { key, amount, atMost: counter.atMost, per: counter.per });
  }

  #approve(
    rule: Rule,
    label: string,
    { if: condition, by, notRequester }: Exclude<Rule["approve"], boolean | undefined>,
  ): void {
    const id = idOf(rule);
    if ((condition !== undefined && !this.#holds(condition)) || this.approvals.some((need) => need.id === id)) return;
    const words = condition === undefined ? undefined : conditionInWords(parseBare(condition).ast);
    const when = condition === undefined ? "" : words ? ` when ${shorten(words, 300)}` : " with these arguments";
    const why = `Under ${label}, ${this.#call.id} needs approval${when}.`;
    this.approvals.push({ id, why, ...(by && { by }), ...(notRequester && { notRequester }) });
  }
}
