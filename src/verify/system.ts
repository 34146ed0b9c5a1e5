// The real `step`, with the world around it and an observer beside it, as a system that can be explored.
import type { HostState, Step } from "../kernel/state.ts";
import type { HostEvent, Move } from "../kernel/vocabulary.ts";
import type { CallAtoms } from "./call-atoms.ts";
import { choices, lateReplies, strayEvents } from "./choices.ts";
import type { Breach, Clause } from "./contract/clauses.ts";
import { type History, newHistory, RequestCheck } from "./contract/request.ts";
import { loadingFault, nothingStored, type Stored, store } from "./contract/storage.ts";
import { settles, type TaskHistory } from "./contract/task.ts";
import { type Kernel, realKernel } from "./kernel-api.ts";
import { Keys } from "./keys.ts";
import type { Macrostep, MoveSystem } from "./kripke.ts";
import { Observer } from "./observer.ts";
import type { Shape } from "./shape.ts";
import { announced, mayStall, newWorld, react, type World } from "./world.ts";

export interface Situation<State = HostState> {
  kernel: State;
  world: World;
  observer: Observer;
}

type Answer<State> = Omit<Step, "state"> & { state: State };

/** Gives the world's event and the kernel's answer to the observer, and then to the world. */
export function macrostepOf<State>(
  { world, observer: before }: Situation<State>,
  event: HostEvent,
  answer: Answer<State>,
  read: (observer: Observer) => number[],
  observer = before.copy(),
  preview?: (move: Move) => void,
): Macrostep<Situation<State>> {
  const moves = announced(answer.moves, answer.commands, before);
  const rows: number[][] = [];
  observer.observe(event, moves, () => rows.push(read(observer)), preview);
  const next = react(world, event, { moves, commands: answer.commands }, observer);
  return { event, moves, rows, next: { kernel: answer.state, world: next, observer } };
}

export const isHeard = ({ moves, commands }: Omit<Step, "state">): boolean => moves.length + commands.length > 0;

/** The host's letter, and then each sub-task's. */
export function letters(observer: Observer): number[] {
  const row = [observer.hostLetter()];
  for (let index = 0; index < observer.views.length; index++) row.push(observer.taskLetter(index));
  return row;
}

/** A plan whose positions are labelled with the atoms of users' formulas. */
export function planOfCalls(shape: Shape, calls: CallAtoms): MoveSystem<Situation> {
  const keys = new Keys();
  const { settings } = shape;
  const read = ({ request }: Observer): number[] => request.counts.map((count) => Math.min(count, 1));
  return {
    initial: {
      kernel: realKernel.initialState(settings),
      world: newWorld(shape),
      observer: new Observer({ settings, calls }),
    },
    key: ({ kernel, world, observer }) => keys.kernel(kernel) + keys.outside(world, observer),
    row: ({ observer }) => read(observer),
    mayStall: ({ world }) => mayStall(world),
    macrosteps: (from) =>
      choices(from.world, shape, from.observer).map((event) =>
        macrostepOf(from, event, realKernel.step(from.kernel, event), read),
      ),
  };
}

export interface CheckedSituation extends Situation {
  kernelKey: string;
  history: History;
  /** The last event of the path by which this state was found. */
  path: Path | undefined;
}

export interface Path {
  before: Path | undefined;
  event: HostEvent;
  moves: readonly Move[];
  /** The journal so far. It is worked out when it is first needed. */
  stored(): Stored;
}

export interface WholePlanOptions {
  kernel?: Kernel;
  /** Told each time that the kernel breaks its contract, with the path that ends in that event. */
  onBreach?(breach: Breach, path: Path): void;
}

/** A plan under all the properties and the contract. */
export function wholePlan(
  shape: Shape,
  { kernel = realKernel, onBreach }: WholePlanOptions = {},
): MoveSystem<CheckedSituation> {
  const keys = new Keys();
  const { settings } = shape;
  // Many situations share one state of the kernel, which needs these checks only once.
  const loaded = new Set<string>();
  const disturbed = new Map<string, CheckedSituation>();

  function pathOf(from: CheckedSituation, event: HostEvent, answer: Step): Path {
    const { path: before, kernel: state } = from;
    let stored: Stored | undefined;
    const storeOnce = (): Stored => {
      stored ??= store(kernel, before?.stored() ?? nothingStored, state, event, answer);
      return stored;
    };
    return { before, event, moves: answer.moves, stored: storeOnce };
  }

  function attempt<T>(from: CheckedSituation, event: HostEvent, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!onBreach) throw error;
      const path = pathOf(from, event, { state: from.kernel, moves: [], commands: [] });
      onBreach({ clause: "C10", text: `nothing is thrown, but there was ${String(error)}` }, path);
      return undefined;
    }
  }

  function answerTo({ kernel: state, path }: CheckedSituation, event: HostEvent): Step {
    if (event.type !== "recovered") return kernel.step(state, event);
    // A crash loses all that was not saved.
    const { growth, records } = path?.stored() ?? nothingStored;
    return kernel.step(kernel.restore(settings, growth, records), event);
  }

  function checked(from: CheckedSituation, event: HostEvent, answer: Step): Macrostep<CheckedSituation> {
    const path = pathOf(from, event, answer);
    const observer = from.observer.copy();
    const require = (clause: Clause, holds: boolean, text: string): void => {
      if (!holds) onBreach?.({ clause, text }, path);
    };
    const { commands, state } = answer;
    const check = new RequestCheck({ settings, event, commands, observer, before: from.world, require }, from.history);
    const { moves, rows, next } = macrostepOf(from, event, answer, letters, observer, check.move);
    const { world } = next;
    require("C1", moves === answer.moves, "every send has its move");
    const history = check.atRest(world);
    const kernelKey = keys.kernel(state);
    const change = from.kernelKey + kernelKey;
    if (onBreach && !loaded.has(change)) {
      loaded.add(change);
      const fault = attempt(from, event, () => loadingFault(kernel, path.stored(), state, world));
      if (fault) require("C9", false, fault);
    }
    return { event, moves, rows, next: { kernel: state, kernelKey, world, observer, history, path } };
  }

  /** The kernel's answer to an event that it should ignore, if it does not. */
  function wrongAnswer(from: CheckedSituation, event: HostEvent): Step | undefined {
    const answer = kernel.step(from.kernel, event);
    if (!isHeard(answer) && kernel.save(from.kernel, answer) === undefined) return undefined;
    onBreach?.({ clause: "C2", text: `${JSON.stringify(event)} changes nothing` }, pathOf(from, event, answer));
    return answer;
  }

  function macrosteps(from: CheckedSituation): Macrostep<CheckedSituation>[] {
    const { world, observer, history } = from;
    const found: Macrostep<CheckedSituation>[] = [];
    const follow = (event: HostEvent, answerOf: typeof wrongAnswer): void => {
      attempt(from, event, () => {
        const answer = answerOf(from, event);
        if (answer) found.push(checked(from, event, answer));
      });
    };
    for (const event of choices(world, shape, observer)) follow(event, answerTo);
    for (const event of lateReplies(world, shape, observer)) {
      const { state, attempt } = observer.views[event.task] ?? {};
      const isOpen = state === "IN_PROGRESS" && attempt === event.attempt;
      follow(
        event,
        isOpen && settles(history.tasks[event.task] as TaskHistory, event.exchange, event.reply)
          ? answerTo
          : wrongAnswer,
      );
    }
    if (!shape.faults.stray || (disturbed.get(from.kernelKey) ?? from) !== from) return found;
    disturbed.set(from.kernelKey, from);
    for (const event of strayEvents(world, shape, observer)) {
      // What comes of a stale or blanket answer is followed, so that the properties show its harm.
      if (event.type === "answered") follow(event, wrongAnswer);
      else attempt(from, event, () => wrongAnswer(from, event));
    }
    return found;
  }

  return {
    initial: {
      kernel: kernel.initialState(settings),
      kernelKey: "",
      world: newWorld(shape),
      observer: new Observer({ settings, oneDay: true }),
      history: newHistory,
      path: undefined,
    },
    key: ({ kernelKey, world, observer, history }) => kernelKey + keys.outside(world, observer) + keys.history(history),
    row: ({ observer }) => letters(observer),
    mayStall: ({ world }) => mayStall(world),
    macrosteps,
  };
}
