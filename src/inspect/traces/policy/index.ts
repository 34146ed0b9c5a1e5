import { isContainer } from "../../../common/json.ts";
import type { Rule } from "../../../plan/types.ts";
import { labelOf } from "../../../policy/match.ts";
import type { Finding } from "../../report/types.ts";
import { inherited, type Request, type TracedCall } from "../calls.ts";
import type { Catalog } from "../catalog.ts";
import type { Evidence } from "../evidence.ts";
import { type Ledger, strongest, type TraceVerdict } from "../judge/ledger.ts";
import { append } from "../nesting.ts";
import type { Node } from "../shelf.ts";
import { judgeAllow, judgeApprove, judgeDeny, judgeOrigin, judgeRequire } from "./calls.ts";
import { compileRule, type FormulaRule, judgeFormula } from "./formula.ts";
import { judgeNeverTogether, judgePrecededBy } from "./ordering.ts";
import type { Scope } from "./scope.ts";
import { Totals } from "./totals.ts";

interface Entry {
  rule: Rule;
  id: string;
  label: string;
  formula?: FormulaRule;
}

/** A rule on one line, much as it is written. */
function textOf({ name: _, ...rule }: Rule): string {
  const shown = (value: unknown): string => {
    if (Array.isArray(value)) return `[${value.map(shown).join(", ")}]`;
    if (!isContainer(value)) return String(value);
    return `{ ${Object.entries(value)
      .map(([key, item]) => `${key}: ${shown(item)}`)
      .join(", ")} }`;
  };
  return rule.formula ?? shown(rule).slice(2, -2);
}

/** Judges a config's policy on the calls of each request. */
export class PolicyAudit {
  readonly #entries: Entry[];
  readonly #totals = new Totals();
  readonly #ledger: Ledger;
  readonly #host: string;

  constructor(rules: readonly Rule[], host: string, ledger: Ledger) {
    this.#entries = rules.map((rule, index) => ({
      rule,
      id: `rule ${index + 1}`,
      label: labelOf(rule, rules),
      formula: rule.formula === undefined ? undefined : compileRule(rule.formula),
    }));
    this.#host = host;
    this.#ledger = ledger;
  }

  hear(request: Request, { cutAt, isDamaged }: Evidence, catalog: Catalog): void {
    if (this.#entries.length === 0) return;
    const mayLack = (time: bigint | undefined): boolean =>
      isDamaged || (cutAt !== undefined && (time === undefined || time > cutAt));
    for (const [run, calls] of this.#callsByRun(request)) {
      const roots = run ? [run] : request.roots;
      const isOver = roots.length > 0 && roots.every(({ end }) => end !== undefined);
      for (const { formula, ...entry } of this.#entries)
        this.#judge(
          { ...entry, calls, catalog, ledger: this.#ledger, mayLack, isOver, hasGaps: request.hasGaps },
          formula,
        );
    }
  }

  /** One trace may hold the runs of several hostproof hosts, and a policy binds only its own host. */
  #callsByRun({ calls }: Request): Map<Node | undefined, TracedCall[]> {
    const byRun = new Map<Node | undefined, TracedCall[]>();
    for (const call of calls.filter(({ outcome }) => outcome !== "nothing-ran")) {
      const run = inherited(call.spans[0].above, (node) => (node.own?.kind === "run" ? node : undefined));
      const isHosts = !run || (call.spans[0].own && (!run.above || run.meaning.subject === this.#host));
      if (isHosts) append(byRun, run, call);
    }
    return byRun;
  }

  #judge(scope: Scope, formula: FormulaRule | undefined): void {
    const { rule, id, ledger } = scope;
    ledger.note(id, "not-exercised");
    if (rule.allow !== undefined) judgeAllow(scope);
    if (rule.deny) judgeDeny(scope);
    if (rule.require !== undefined) judgeRequire(scope, rule.require);
    if (rule.approve) judgeApprove(scope, rule.approve === true ? undefined : rule.approve.if);
    if (rule.origin || (rule.steered ?? "allow") !== "allow") judgeOrigin(scope);
    if (rule.precededBy !== undefined) judgePrecededBy(scope);
    if (rule.neverTogether) judgeNeverTogether(scope, rule.neverTogether);
    if (formula) judgeFormula(scope, formula);
    this.#totals.hear(scope);
  }

  findings(file: string): Finding[] {
    this.#totals.finish();
    return this.#entries.flatMap(({ rule, id }) => {
      const findings = this.#ledger.findingsOf({ id, formula: textOf(rule) }, file);
      return findings.map((finding) => ({ ...finding, id: rule.name ?? id }));
    });
  }

  /** X4 sums up the rules that refuse calls. It is read after `findings`. */
  summary(): Pick<Finding, "verdict" | "explanation"> {
    const refusing = this.#entries.filter(
      ({ rule }) =>
        rule.steered === "deny" ||
        Object.keys(rule).some((key) => !["name", "call", "approve", "steered", "formula"].includes(key)),
    );
    const verdictOf = ({ id }: Entry): TraceVerdict => this.#ledger.verdictOf(id);
    const verdict = strongest(refusing.map(verdictOf)) ?? "unobservable";
    if (verdict !== "violated" && verdict !== "possible")
      return { verdict: verdict === "not-exercised" ? "holds" : verdict };
    const ids = refusing.filter((entry) => verdictOf(entry) === verdict).map(({ label }) => label);
    return { verdict, explanation: `See ${ids.join(", ")}.` };
  }
}
