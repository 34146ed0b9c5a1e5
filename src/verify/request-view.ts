// What the observer knows of the request as a whole, and what that says about one call.
import { matchesPattern } from "../common/capability.ts";
import { addNumbers, compareNumbers, type JsonNumber, negated } from "../common/number.ts";
import type { KernelSettings, Target } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import { nothing } from "./task-view.ts";

export interface RequestView {
  /** The user canceled, the request's time ran out, or the monitor halted it. */
  stopped: boolean;
  planned: boolean;
  aggregated: boolean;
  /** Sub-tasks that have not ended. */
  open: number;
  /** A required step of the current plan has failed. */
  failed: boolean;
  invalid: readonly string[];
  marks: readonly string[];
  /** Writes that may have happened, and those of them that came before a plan failed. */
  written: readonly string[];
  earlier: readonly string[];
  /** By each total's key. It is changed in place, so that a call costs the same however many keys there are. */
  spent: Map<string, JsonNumber>;
  calls: number;
  /** For the atoms of the user's formulas. */
  counts: readonly number[];
}

export const newRequest: RequestView = {
  stopped: false,
  planned: false,
  aggregated: false,
  open: 0,
  failed: false,
  invalid: nothing,
  marks: nothing,
  written: nothing,
  earlier: nothing,
  spent: new Map(),
  calls: 0,
  counts: nothing,
};

export function spend({ spent }: RequestView, amounts: readonly Amount[], sign: 1 | -1): void {
  for (const { key, amount } of amounts) {
    const sum = addNumbers(spent.get(key) ?? 0, sign > 0 ? amount : negated(amount));
    if (sum === 0) spent.delete(key);
    else spent.set(key, sum);
  }
}

export const isWithin = ({ spent }: RequestView, amounts: readonly Amount[]): boolean =>
  amounts.every(({ key, atMost }) => compareNumbers(spent.get(key) ?? 0, atMost) <= 0);

export const isInOrder = ({ marks }: RequestView, { ordering }: Target): boolean =>
  !ordering ||
  (ordering.requires.every((mark) => marks.includes(mark)) && !ordering.excludes.some((mark) => marks.includes(mark)));

export const isInScope = ({ scopes = [] }: KernelSettings, { protocol, capability }: Target): boolean =>
  protocol === "host" || scopes.every((patterns) => patterns.some((pattern) => matchesPattern(pattern, capability)));

export const hasCallsLeft = ({ calls }: RequestView, { callsMax }: KernelSettings): boolean =>
  callsMax === null || calls < callsMax;
