import { deepStrictEqual, ok } from "node:assert";
import { isDeepStrictEqual } from "node:util";
import type { Counterexample, Model } from "../../src/logic/index.ts";

/** Throws unless the trace is a path of the model from its initial state, whose loop closes. */
export function replay<State, Event>(model: Model<State, Event>, trace: Counterexample): void {
  const { events, loopStart } = trace;
  const states = trace.states as State[];
  deepStrictEqual(states.length, events.length + 1);
  deepStrictEqual(states[0], model.initial);
  for (const [index, event] of events.entries()) {
    const step = { event, state: states[index + 1] };
    const offered = model.next(states[index] as State).some((successor) => isDeepStrictEqual(successor, step));
    ok(offered, `Step ${index + 1} is no transition of the model.`);
  }
  if (loopStart === events.length) deepStrictEqual(model.next(states.at(-1) as State), []);
  else if (loopStart !== undefined) deepStrictEqual(states[loopStart], states.at(-1));
}
