// The atoms of the properties. All that is true of the host, or of one sub-task, at one position is one number: a letter.
import type { TaskState } from "../kernel/lifecycle.ts";
import type { Atom } from "../logic/formula.ts";

export type Letter = number;

export const hostAtoms = {
  Req: 1 << 0,
  Clarify_Intent: 1 << 1,
  Intent: 1 << 2,
  DAG: 1 << 3,
  is_valid_discover: 1 << 4,
  all_HasResult: 1 << 5,
  aggregate: 1 << 6,
  Resp: 1 << 7,
  Declined: 1 << 8,
} as const;

export const taskAtoms = {
  // True for one move.
  DAG: 1 << 0,
  invoke: 1 << 1,
  probe: 1 << 2,
  sent: 1 << 3,
  return_result: 1 << 4,
  A2A_Call: 1 << 5,
  A2A_Response: 1 << 6,
  MCP_Call: 1 << 7,
  MCP_Response: 1 << 8,
  dependencies_satisfied: 1 << 9,
  retry_policy_permits: 1 << 9,
  Resp: 1 << 10,

  // Worked out only at the move that sends.
  in_DAG: 1 << 11,
  VM: 1 << 12,
  parents_Completed: 1 << 13,
  after_ended: 1 << 14,
  needs_approval: 1 << 15,
  approved: 1 << 16,
  permitted: 1 << 17,
  within_totals: 1 << 18,
  in_scope: 1 << 19,
  circular: 1 << 20,

  // True for as long as they last.
  WasInvoked: 1 << 21,
  Skipped: 1 << 22,
  terminal: 1 << 23,
  external_entity_needed: 1 << 24,
  has_fallbacks: 1 << 25,
  wrote: 1 << 26,
  took_effect_twice: 1 << 27,
  canceled: 1 << 28,
  has_cause: 1 << 29,
} as const;

/** Worked out only as a call is sent. Bitwise operators see 32 bits, so these lie apart from the others. */
export const invokeAtoms = {
  in_ledger: 1 << 0,
  key_free: 1 << 1,
  repeats: 1 << 2,
  repeat_approved: 1 << 3,
  undoes: 1 << 4,
  known_done: 1 << 5,
  steered: 1 << 6,
  person_approved: 1 << 7,
} as const;

const bitsSpan = 2 ** 30;
const states: readonly (string | null)[] = [
  null,
  "CREATED",
  "AWAITING_DEPENDENCY",
  "READY",
  "DISPATCHING",
  "IN_PROGRESS",
  "FAILED",
  "RETRY_SCHEDULED",
  "FALLBACK_SELECTED",
  "COMPLETED",
  "CANCELED",
  "ERROR",
] satisfies (TaskState | null)[];
const numberOf = new Map(states.map((state, index) => [state, index]));

const statesSpan = bitsSpan * states.length ** 2;

export const taskLetter = (
  bits: number,
  state: TaskState | null,
  previous: TaskState | null,
  atInvoke: number,
): Letter =>
  bits +
  bitsSpan * ((numberOf.get(state) as number) * states.length + (numberOf.get(previous) as number)) +
  statesSpan * atInvoke;

export const bitOf = (bit: number, truth: boolean): number => (truth ? bit : 0);

/** The test of an atom of the properties. They are our own text, so an unknown one is a bug. */
export function meaningOf(scope: "host" | "task", { name, args }: Atom): (letter: Letter) => boolean {
  const wanted = numberOf.get(args[0] ?? "");
  if (name === "state" && wanted)
    return (letter) => Math.floor(letter / bitsSpan / states.length) % states.length === wanted;
  if (name === "previous_state" && wanted) return (letter) => Math.floor(letter / bitsSpan) % states.length === wanted;
  const atInvoke = invokeAtoms[name as "steered"];
  if (atInvoke !== undefined) return (letter) => (Math.floor(letter / statesSpan) & atInvoke) !== 0;
  const bit = (scope === "host" ? hostAtoms : (taskAtoms as Record<string, number>))[name as "DAG"];
  if (bit === undefined) throw new Error(`There is no ${scope} atom ${name}.`);
  return (letter) => ((letter % bitsSpan) & bit) !== 0;
}
