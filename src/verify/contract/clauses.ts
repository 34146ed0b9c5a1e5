// What the kernel owes its driver and its user, beyond the temporal properties. A kernel that gave up at once, or that
// told a false story, would keep all of those. Each clause is checked on every event of every whole plan.
// Like the observer, these checks take no code from the kernel, and never read its state.
import type { Command, HostEvent, KernelSettings } from "../../kernel/vocabulary.ts";
import type { Observer } from "../observer.ts";
import type { World } from "../world.ts";

export const clauses = {
  C1: "Moves and commands agree, and a send names the target, attempt and arguments that passed the gate.",
  C2: "An event that is stale, doubled or out of place changes nothing. Any other is acted on.",
  C3: "Whatever is awaited has a deadline of its own kind, and nothing puts off that of a wait at the gate.",
  C4: "Calls get slots in the order in which they asked, and wait only while every slot is taken. So do items for the places of their step.",
  C5: "A call holds its share of a total and its claim in the ledger from before it is sent, and gives them back if it had no effect.",
  C6: "Every cause, effect and status that is reported is true.",
  C7: "Retries, fallbacks, probes, questions, repairs, replans, rounds and the reads of a series are used up to their limits, and no further.",
  C8: "A person is asked only what is needed, under a number that no stale answer has. --yes covers only a model's plan.",
  C9: "The stored records load as the state that was saved, with its deadlines and its work in hand.",
  C10: "No event makes the kernel throw.",
} as const;

export type Clause = keyof typeof clauses;

export interface Breach {
  clause: Clause;
  /** What was expected. */
  text: string;
}

/** One event, as the checks see it. `observer` moves on with each move. */
export interface Occasion {
  settings: KernelSettings;
  event: HostEvent;
  commands: readonly Command[];
  observer: Observer;
  /** The world before the event. */
  before: World;
  require(clause: Clause, holds: boolean, text: string): void;
}

/** Plain data, compared by value. */
export function isSame(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (typeof one !== "object" || typeof other !== "object" || one === null || other === null) return false;
  const [left, right] = [one, other] as [Record<string, unknown>, Record<string, unknown>];
  let fields = 0;
  for (const field in left) {
    if (!isSame(left[field], right[field])) return false;
    fields++;
  }
  return fields === Object.keys(right).length;
}
