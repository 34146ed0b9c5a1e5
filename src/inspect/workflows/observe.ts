import { matchesPattern } from "../../common/capability.ts";
import { Checker } from "../../logic/checker.ts";
import { explore } from "../../logic/explore.ts";
import type { Formula } from "../../logic/formula.ts";
import type { Resolve } from "../../logic/labels.ts";
import type { Fault, Move, Step, Workflow } from "./types.ts";

/** A workflow's state with what the atoms read. Only nodes that a formula names have a history, so that states merge. */
export interface Observed {
  inner: unknown;
  sure: boolean;
  /** What the last move was marked with, and the keys of its faults. */
  marks: string[];
  invoked: string[];
  running: string[];
  completed: string[];
}

export const faultKey = ({ property, node, atMost }: Fault): string => JSON.stringify([property, node, atMost]);

export const roundKey = (node: string): string => `round ${node}`;

const resolve: Resolve<Observed> = (name, [argument = ""]) => {
  if (name === "sure") return (state) => state.sure;
  if (name === "marked") return (state) => state.marks.includes(argument);
  if (name === "inside") return (state) => state.running.includes(argument);
  const list = name as "invoked" | "running" | "completed";
  return (state) => state[list].some((node) => matchesPattern(argument, node));
};

export interface Exploration {
  checker: Checker<Observed, Move>;
  faults: Map<string, Fault>;
  started: Set<string>;
  hasUnseen: boolean;
}

export interface ObserveOptions {
  /** The nodes whose history is kept, and those of which it is only kept whether they are running. */
  remembered: ReadonlySet<string>;
  watched: ReadonlySet<string>;
  /** Leaves out the moves that rest on what the file does not show. */
  seenOnly?: boolean;
  fairness?: readonly Formula[];
  statesMax: number;
}

export function observe(workflow: Workflow, options: ObserveOptions): Exploration {
  const { remembered, watched, seenOnly, fairness, statesMax } = options;
  const heads = new Set(workflow.loops.map(({ node }) => node));
  const [faults, started] = [new Map<string, Fault>(), new Set<string>()];
  let hasUnseen = false;

  const added = (list: string[], nodes: string[], kept: ReadonlySet<string>): string[] =>
    nodes.some((node) => kept.has(node)) ? [...new Set([...list, ...nodes.filter((n) => kept.has(n))])].sort() : list;

  function after(state: Observed, { event, state: inner }: Step<unknown>): Observed {
    const { starts = [], completes = [], stops = [], passes = [], marks = [], basis } = event;
    for (const node of starts) started.add(node);
    const keys = (event.faults ?? []).map((fault) => {
      const key = faultKey(fault);
      if (!faults.has(key)) faults.set(key, fault);
      return key;
    });
    const running = state.running.filter((node) => !completes.includes(node) && !stops.includes(node));
    return {
      inner,
      sure: !basis,
      marks: [...marks, ...keys, ...starts.filter((node) => heads.has(node)).map(roundKey)],
      invoked: added(state.invoked, starts, remembered),
      running: added(running, starts, watched).filter((node) => !passes.includes(node)),
      completed: added(state.completed, completes, remembered),
    };
  }

  function next(state: Observed): Step<Observed>[] {
    const all = workflow.next(state.inner);
    const seen = all.filter(({ event }) => event.basis !== "unseen");
    hasUnseen ||= seen.length < all.length;
    const steps = seenOnly ? seen : all;
    if (steps.length > 0) return steps.map((step) => ({ event: step.event, state: after(state, step) }));
    // A last state repeats forever, and the move into it must not seem to repeat with it.
    const marks = state.marks.filter((mark) => mark === "finish");
    if (state.sure && marks.length === state.marks.length) return [];
    return [{ event: { shown: [] }, state: { ...state, sure: true, marks } }];
  }

  const initial = { inner: workflow.initial, sure: true, marks: [], invoked: [], running: [], completed: [] };
  const graph = explore<Observed, Move>({ initial, next }, { statesMax });
  return { checker: new Checker(graph, { resolve, fairness }), faults, started, hasUnseen };
}
