import type { Core } from "../../src/core/types.ts";
import type { Fate } from "./fate.ts";
import type { Request } from "./script.ts";
import type { Caller } from "./world.ts";

/** A Core whose model proposes the request's plans in turn, slowly or not at all. Written plans go to the real one. */
export function modelOf(real: Core, requests: Request[], caller: Caller, fate: Fate): Core {
  const reply = <T>(value: T): Promise<T & { tokens: number }> =>
    new Promise((resolve) => {
      if (fate.strikes("stall", 0.3)) return;
      fate.time.after(fate.delayMs(), () => caller.deliver(() => resolve({ ...value, tokens: 1 })));
    });
  return {
    ...real,
    resolveIntent: ({ clarifications }) =>
      clarifications.length === 0 && fate.random.chance(0.2)
        ? reply({ kind: "question", question: { prompt: "Which?" }, about: null })
        : reply({ kind: "intent", intent: null }),
    plan({ runId }, _catalogue, _intent, { rounds }) {
      if (fate.strikes("garbled")) return reply({ kind: "invalid", problems: [], draft: "" });
      const plan = requests.find(({ run }) => runId.startsWith(run))?.plans[Math.min(rounds.length, 1)];
      const proposal = { plan, inputs: {}, plannedBy: "model", author: "model", modelInvolved: true, credit: "model" };
      return reply({ kind: "plan", proposal });
    },
    word: () => reply({ text: "So it went." }),
  };
}
