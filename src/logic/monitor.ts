import { type Predicate, unknownAtom } from "./labels.ts";
import type { Model } from "./model.ts";
import { resolverOf } from "./model-atoms.ts";
import { MonitorAutomaton, type MonitorVerdict } from "./monitor-automaton.ts";
import { parseFormula } from "./parse.ts";

/** Judges one trace, a state at a time. */
export interface Monitor<State> {
  readonly verdict: MonitorVerdict;
  /** The position, from 0, at which the violation became certain. */
  readonly violatedAt: number | undefined;
  step(state: State): MonitorVerdict;
  /** Finishes the trace: its last state repeats forever, so nothing stays pending. */
  end(): MonitorVerdict;
}

/** Compiles a formula once. Each call of the result starts a monitor of a new trace. */
export function compileMonitor<State>(text: string, atoms: NonNullable<Model<State>["atoms"]>): () => Monitor<State> {
  const automaton = new MonitorAutomaton(parseFormula(text));
  const resolve = resolverOf<State>({ initial: undefined as State, next: () => [], atoms });
  const tests = automaton.atoms.map((atom) => {
    const test = resolve(atom.name, atom.args, atom);
    if (!test) throw unknownAtom(atom, Object.keys(atoms));
    return test;
  });
  return () => new TraceMonitor(automaton, tests);
}

class TraceMonitor<State> implements Monitor<State> {
  verdict: MonitorVerdict;
  violatedAt: number | undefined = undefined;
  private readonly automaton: MonitorAutomaton;
  private readonly tests: readonly Predicate<State>[];
  private state: number;
  private position = -1;
  private ended = false;

  constructor(automaton: MonitorAutomaton, tests: readonly Predicate<State>[]) {
    this.automaton = automaton;
    this.tests = tests;
    this.state = automaton.start;
    this.verdict = automaton.verdict(this.state);
  }

  step(state: State): MonitorVerdict {
    if (this.ended) throw new Error("This trace has ended. Start another monitor.");
    const mask = this.tests.reduce((bits, test, index) => (test(state) ? bits | (1 << index) : bits), 0);
    this.state = this.automaton.step(this.state, mask);
    this.position++;
    return this.settle(this.automaton.verdict(this.state));
  }

  end(): MonitorVerdict {
    this.ended = true;
    return this.settle(this.automaton.end(this.state));
  }

  private settle(verdict: MonitorVerdict): MonitorVerdict {
    if (verdict === "violated") this.violatedAt ??= this.position;
    this.verdict = verdict;
    return verdict;
  }
}
