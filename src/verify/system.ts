// The real `step`, with the world around it and an observer beside it, as a system that can be explored.
import { type HostState, initialState, type Step } from "../kernel/state.ts";
import { step as kernelStep } from "../kernel/step.ts";
import type { HostEvent, Move } from "../kernel/vocabulary.ts";
import type { CallAtoms } from "./call-atoms.ts";
import { choices, lateReplies } from "./choices.ts";
import { Keys } from "./keys.ts";
import type { Macrostep, MoveSystem } from "./kripke.ts";
import { Observer } from "./observer.ts";
import type { Shape } from "./shape.ts";
import { announced, mayStall, newWorld, react, type World } from "./world.ts";

/** Tests pass a broken one, to see the properties fail. */
export type StepFunction = (state: HostState, event: HostEvent) => Step;

export interface Situation<Kernel = HostState> {
  kernel: Kernel;
  world: World;
  observer: Observer;
}

/** Gives the world's event and the kernel's answer to the observer, and then to the world. */
export function macrostepOf<Kernel>(
  { world, observer: before }: Situation<Kernel>,
  event: HostEvent,
  answer: Omit<Step, "state"> & { state: Kernel },
  read: (observer: Observer) => number[],
): Macrostep<Situation<Kernel>> {
  const observer = before.copy();
  const moves: Move[] = announced(answer.moves, answer.commands);
  const rows: number[][] = [];
  observer.observe(event, moves, () => rows.push(read(observer)));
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

/** With `calls`, a position is labelled with their atoms, and not with those of the properties. */
export function wholePlan(
  shape: Shape,
  { step = kernelStep, calls }: { step?: StepFunction; calls?: CallAtoms } = {},
): MoveSystem<Situation> {
  const keys = new Keys();
  const { settings } = shape;
  const read = calls ? ({ request }: Observer): number[] => request.counts.map((count) => Math.min(count, 1)) : letters;
  return {
    initial: {
      kernel: initialState(settings),
      world: newWorld(shape),
      observer: new Observer({ settings, calls, oneDay: true }),
    },
    key: ({ kernel, world, observer }) => keys.kernel(kernel) + keys.outside(world, observer),
    row: ({ observer }) => read(observer),
    mayStall: ({ world }) => mayStall(world),
    macrosteps(situation) {
      const { kernel, world, observer } = situation;
      const macrosteps = choices(world, shape, observer).map((event) =>
        macrostepOf(situation, event, step(kernel, event), read),
      );
      for (const event of lateReplies(world, shape, observer)) {
        const answer = step(kernel, event);
        if (isHeard(answer) || keys.kernel(answer.state) !== keys.kernel(kernel))
          macrosteps.push(macrostepOf(situation, event, answer, read));
      }
      return macrosteps;
    },
  };
}
