// One run of a LangGraph graph. It goes in steps: all nodes of a step start together, and their writes land together.
import type { PathEvent } from "../../report/types.ts";
import { mayChange } from "../effects.ts";
import type { Joins } from "../joins.ts";
import type { Topology } from "../topology.ts";
import type { Move, Step } from "../types.ts";
import * as faults from "./faults.ts";
import { type Barrier, type Choice, END, type GraphNode, START, type StateGraph } from "./graph.ts";

export interface Runner {
  graph: StateGraph;
  topology: Topology;
  joins: Joins;
  /** What the graph's edges may mean. A graph object has one reading, and a dump several. */
  readings: Barrier[][];
}

export interface State {
  /** Null before the run, and -1 after it. */
  reading: number | null;
  /** The nodes of this step, those of them whose edges are yet to be followed, and the router that is next. */
  step: string[];
  todo: string[];
  router: number;
  retried: boolean;
  due: string[];
  /** The sources that each barrier has seen. */
  arrived: string[][];
  overtaken: string[];
  /** The first tool that brought in outside content, and whether a person has looked since a tool last ran. */
  outside: string | null;
  approved: boolean;
}

export const idle: State = {
  reading: null,
  step: [],
  todo: [],
  router: 0,
  retried: false,
  due: [],
  arrived: [],
  overtaken: [],
  outside: null,
  approved: false,
};

const union = (...lists: (readonly string[])[]): string[] => [...new Set(lists.flat())].sort();

const nodeOf = ({ graph }: Runner, name: string): GraphNode => graph.nodes.get(name) as GraphNode;

export function next(runner: Runner, state: State): Step<State>[] {
  if (state.reading === -1) return [];
  if (state.reading === null) {
    return runner.readings.map((barriers, reading) => ({
      event: { shown: [], basis: reading > 0 ? "unseen" : runner.readings.length > 1 ? "data" : undefined },
      state: { ...idle, reading, step: [START], todo: [START], arrived: barriers.map(() => []) },
    }));
  }
  const barriers = runner.readings[state.reading] as Barrier[];
  const [name] = state.todo;
  if (name !== undefined) return follow(runner, state, nodeOf(runner, name), barriers);
  if (state.step.length === 0) return [startStep(runner, state, barriers)];
  const completes = state.step.filter((node) => node !== START);
  return [{ event: { shown: [], completes }, state: { ...state, step: [] } }];
}

function startStep(runner: Runner, state: State, barriers: Barrier[]): Step<State> {
  const { graph, joins, topology } = runner;
  const full = barriers.filter(({ sources }, at) => sources.every((source) => state.arrived[at]?.includes(source)));
  const ready = union(
    state.due,
    full.map(({ target }) => target),
  );
  const prompt = ready.filter((name) => !nodeOf(runner, name).deferred);
  const step = prompt.length > 0 ? prompt : ready;
  if (step.length === 0) return finish(graph, state, barriers);

  const earlier = joins.stillOvertaken(state.overtaken, ready);
  const again = step.filter((name) => earlier.includes(name));
  const overtaken = step.filter((name) => joins.behind(name, ready).some((other) => other !== name));
  const shown = step.map((node): PathEvent => {
    return { text: `${node} starts${again.includes(node) ? " again" : ""}`, node, state: "running" };
  });
  const event: Move = {
    shown,
    starts: step,
    faults: again.map((name) => faults.runsTwice(graph, name, topology.before(name))),
    marks: step.some((name) => nodeOf(runner, name).pauses) ? ["person"] : [],
  };
  const arrived = barriers.map((barrier, at) =>
    full.includes(barrier) && step.includes(barrier.target) ? [] : (state.arrived[at] as string[]),
  );
  const due = state.due.filter((name) => !step.includes(name));
  // A join that has just run again is overtaken only if yet another branch is on its way.
  const still = earlier.filter((name) => !step.includes(name));
  return { event, state: { ...state, step, todo: step, due, arrived, overtaken: union(still, overtaken) } };
}

function finish(graph: StateGraph, { arrived }: State, barriers: Barrier[]): Step<State> {
  const open = barriers.flatMap((barrier, at) => (arrived[at]?.length ? [{ barrier, seen: arrived[at] }] : []));
  const waits = open.map(({ barrier: { target: node } }): PathEvent => {
    return { text: `${node} still waits`, node, state: "waiting" };
  });
  const found = open.map(({ barrier, seen }) => faults.starved(graph, barrier, seen));
  return { event: { shown: [...waits, { text: "The run ends" }], faults: found }, state: { ...idle, reading: -1 } };
}

/** The next thing that one node of the step does: fail once, complete, or ask one of its routers. */
function follow(runner: Runner, state: State, node: GraphNode, barriers: Barrier[]): Step<State>[] {
  const { name, routers } = node;
  const advance = (from: State): State =>
    from.router < routers.length
      ? { ...from, router: from.router + 1 }
      : { ...from, router: 0, retried: false, todo: from.todo.slice(1) };
  const router = routers[state.router - 1];
  if (router) {
    return router.choices.map((choice) => ({
      event: { shown: [routing(name, choice)], basis: choice.basis, marks: router.counts ? ["counter"] : [] },
      state: advance({ ...state, due: union(state.due, withoutEnd(choice.targets)) }),
    }));
  }
  const own = barriers.filter(({ sources }) => sources.includes(name));
  const plain = node.next.filter((to) => !runner.graph.isDump || !own.some(({ target }) => target === to));
  const done = advance({
    ...state,
    due: union(state.due, withoutEnd(plain)),
    arrived: barriers.map((barrier, at) => union(state.arrived[at] ?? [], own.includes(barrier) ? [name] : [])),
  });
  const steps = complete(node, done);
  if (!node.retried || state.retried) return steps;
  const shown: PathEvent[] = [{ text: `${name} fails, and is tried again`, node: name, state: "running" }];
  return [...steps, { event: { shown, faults: faults.retried(node) }, state: { ...state, retried: true } }];
}

const withoutEnd = (targets: readonly string[]): string[] => targets.filter((target) => target !== END);

function routing(node: string, { targets }: Choice): PathEvent {
  const to = targets.map((target) => (target === END ? "END" : target)).join(" and ") || "nowhere";
  return { text: `${node === START ? "START" : node} routes to ${to}`, node, state: "completed" };
}

function complete({ name, tools, pauses }: GraphNode, state: State): Step<State>[] {
  const shown = (what: string): PathEvent[] =>
    name === START ? [] : [{ text: `${name} ${what}`, node: name, state: "completed" }];
  if (tools.length === 0) {
    // Until something has been read, an approval is of no account, and would only split states.
    const approved = state.approved || (pauses !== undefined && state.outside !== null);
    return [{ event: { shown: shown("completes") }, state: { ...state, approved } }];
  }
  return tools.map((tool) => {
    const guarded = state.approved || pauses === "before" || tool.asks;
    const exposed = state.outside !== null && mayChange(tool.effect) && !guarded;
    const event: Move = {
      shown: shown(`calls ${tool.name}`),
      basis: tools.length > 1 ? "data" : undefined,
      faults: exposed ? [faults.unapproved(name, state.outside as string, tool)] : [],
    };
    return {
      event,
      state: { ...state, approved: false, outside: state.outside ?? (tool.effect.outside ? tool.name : null) },
    };
  });
}
