// Judges one run as it goes, or again from its journal. A move costs the same in a plan of any size.
import type { Problem } from "../common/problem.ts";
import { HOST, type HostEvent, type KernelSettings, type Move } from "../kernel/vocabulary.ts";
import { isUniversal, not } from "../logic/formula.ts";
import { MonitorAutomaton, type MonitorVerdict } from "../logic/monitor-automaton.ts";
import { readRuleFormula } from "../policy/formula.ts";
import { CallAtoms, type RuleFormula } from "./call-atoms.ts";
import { Observer } from "./observer.ts";
import { type Position, type Product, productOf } from "./product.ts";
import { type Property, properties } from "./properties.ts";

export interface RunVerdict {
  id: string;
  verdict: MonitorVerdict;
  /** The sub-task that broke it, or that it waits for. */
  step?: string;
}

interface RuleMonitor extends RuleFormula {
  /** None for a formula that speaks of both all paths and some path: one run cannot judge it. */
  automaton: MonitorAutomaton | undefined;
  positions: number[];
  state: number;
}

const automata = new Map<string, MonitorAutomaton | undefined>();

export function automatonOf(text: string): MonitorAutomaton | undefined {
  if (!automata.has(text)) {
    const formula = readRuleFormula(text);
    automata.set(text, isUniversal(formula) || isUniversal(not(formula)) ? new MonitorAutomaton(formula) : undefined);
  }
  return automata.get(text);
}

const severity: MonitorVerdict[] = ["not-exercised", "holds", "pending", "violated"];

export class RunMonitor {
  readonly #observer: Observer;
  readonly #hostProduct = productOf("host");
  readonly #taskProduct = productOf("task");
  readonly #rules: RuleMonitor[];
  readonly #tasks: Position[] = [];
  #host = this.#hostProduct.start;
  /** Sub-tasks whose one-move atoms were true at the last position. Emptying the list would free its room. */
  readonly #touched: number[] = [];
  #touchedCount = 0;
  #responded = false;
  #problem: Problem | undefined;

  constructor({ settings, formulas }: { settings: KernelSettings; formulas: readonly RuleFormula[] }) {
    const calls = formulas.length > 0 ? new CallAtoms(formulas.map(({ text }) => readRuleFormula(text))) : undefined;
    this.#observer = new Observer({ settings, calls });
    this.#rules = formulas.map((rule) => {
      const automaton = automatonOf(rule.text);
      const positions = automaton?.atoms.map((atom) => (calls as CallAtoms).positionOf(atom)) ?? [];
      return { ...rule, automaton, positions, state: 0 };
    });
    this.#stepRules();
  }

  /** Returns the first property that this event's moves break, if any. */
  observe(event: HostEvent, moves: readonly Move[]): Problem | undefined {
    this.#observer.observe(event, moves, this.#visit);
    // The world's word alone can change a sub-task's atoms.
    const task = "task" in event ? event.task : undefined;
    const isTouched = this.#touchedCount > 0 && this.#touched[this.#touchedCount - 1] === task;
    if (task !== undefined && !isTouched && this.#tasks[task]) this.#touched[this.#touchedCount++] = task;
    this.#settle(HOST);
    this.#stepHost();
    const problem = this.#problem;
    this.#problem = undefined;
    return problem;
  }

  readonly #visit = (move: Move): void => {
    const { mover, joined, views } = this.#observer;
    const responds = move.type === "respond";
    this.#responded ||= responds;
    this.#settle(mover);
    if (mover !== HOST) this.#touch(mover);
    for (let index = responds ? 0 : joined; index < views.length; index++) this.#touch(index);
    this.#stepHost();
  };

  #touch(index: number): void {
    const product = this.#taskProduct;
    this.#place(index, product.step(this.#tasks[index] ?? product.start, this.#observer.taskLetter(index)));
    this.#touched[this.#touchedCount++] = index;
  }

  #settle(except: number): void {
    for (let at = 0; at < this.#touchedCount; at++) {
      const index = this.#touched[at] as number;
      if (index === except) continue;
      this.#place(index, this.#taskProduct.rest(this.#tasks[index] as Position, this.#observer.taskLetter(index)));
    }
    this.#touchedCount = 0;
  }

  #place(index: number, position: Position): void {
    if (position.broken.length > 0) this.#report(this.#tasks[index], position, this.#nameOf(index));
    this.#tasks[index] = position;
  }

  #nameOf(index: number): string | undefined {
    return this.#observer.placements[index]?.spec.id;
  }

  #stepHost(): void {
    const position = this.#hostProduct.step(this.#host, this.#observer.hostLetter());
    if (position.broken.length > 0) this.#report(this.#host, position, undefined);
    this.#host = position;
    this.#stepRules();
  }

  #report(before: Position | undefined, after: Position, step: string | undefined): void {
    const property = after.broken.find((one) => !before?.broken.includes(one));
    if (property) this.#problem ??= brokenProperty(property, step);
  }

  #stepRules(): void {
    const { counts } = this.#observer.request;
    for (const rule of this.#rules) {
      const { automaton, positions, state } = rule;
      if (!automaton || automaton.verdict(state) === "violated") continue;
      const mask = positions.reduce((bits, position, bit) => (counts[position] ? bits | (1 << bit) : bits), 0);
      rule.state = automaton.step(state, mask);
      if (automaton.verdict(rule.state) === "violated")
        this.#problem ??= brokenRule(rule, this.#nameOf(this.#observer.mover));
    }
  }

  /** Once the run has responded, nothing is pending: what has not happened by then never will. */
  verdicts(): RunVerdict[] {
    const found = properties.map(unexercised);
    this.#gather(found, this.#hostProduct, this.#host, undefined);
    const seen = new Set<Position>();
    for (const [index, position] of this.#tasks.entries()) {
      if (position && !seen.has(position)) this.#gather(found, this.#taskProduct, position, this.#nameOf(index));
      seen.add(position);
    }
    for (const { id, automaton, state } of this.#rules)
      found.push({ id, verdict: automaton ? this.#judge(automaton, state) : "not-exercised" });
    return found;
  }

  #judge(automaton: MonitorAutomaton, state: number): MonitorVerdict {
    return this.#responded ? automaton.end(state) : automaton.verdict(state);
  }

  /** Keeps the worse verdict on each property. */
  #gather(found: RunVerdict[], { parts }: Product, { states }: Position, step: string | undefined): void {
    for (let part = 0; part < parts.length; part++) {
      const { rank, automaton } = parts[part] as Product["parts"][number];
      const known = found[rank] as RunVerdict;
      const verdict = this.#judge(automaton, states[part] as number);
      if (severity.indexOf(verdict) <= severity.indexOf(known.verdict)) continue;
      known.verdict = verdict;
      if (step !== undefined && verdict !== "holds") known.step = step;
    }
  }
}

const unexercised = ({ id }: Property): RunVerdict => ({ id, verdict: "not-exercised" });

const stopped = (step: string | undefined): string => (step === undefined ? "" : ` at step "${step}"`);

const brokenProperty = ({ id, meaning }: Property, step: string | undefined): Problem => ({
  code: "PROPERTY_VIOLATED",
  cause: `The monitor stopped the run${stopped(step)}, before it sent anything more, because it broke ${id}: ${meaning}`,
  remedy: "This should not happen. Export the journal with `hostproof audit RUN --export FILE`, and report it.",
  ...(step !== undefined && { step }),
});

const brokenRule = ({ id, text }: RuleFormula, step: string | undefined): Problem => ({
  code: "POLICY_FORMULA",
  cause: `The monitor stopped the run${stopped(step)}, before it sent anything more, because it broke "${id}": ${text}`,
  remedy: "Change the plan so that it keeps the rule.",
  ...(step !== undefined && { step }),
});
