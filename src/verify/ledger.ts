// What an onlooker knows of the request as a whole, and what that says about one call.
import { matchesPattern } from "../common/capability.ts";
import { addAmounts } from "../kernel/totals.ts";
import type { KernelSettings, Target } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import { nothing } from "./watch.ts";

export interface Ledger {
  /** The user canceled, the request's time ran out, or the monitor halted it. */
  stopped: boolean;
  planned: boolean;
  aggregated: boolean;
  /** Sub-tasks that have not ended. */
  open: number;
  invalid: readonly string[];
  marks: readonly string[];
  /** Writes that may have happened, and those of them that an earlier plan made. */
  written: readonly string[];
  earlier: readonly string[];
  spent: Readonly<Record<string, number>>;
  calls: number;
  /** For the atoms of the user's formulas. */
  counts: readonly number[];
}

export const emptyLedger: Ledger = {
  stopped: false,
  planned: false,
  aggregated: false,
  open: 0,
  invalid: nothing,
  marks: nothing,
  written: nothing,
  earlier: nothing,
  spent: {},
  calls: 0,
  counts: nothing,
};

const spentOn = ({ spent }: Pick<Ledger, "spent">, key: string): number =>
  Object.hasOwn(spent, key) ? (spent[key] as number) : 0;

export function spend(ledger: Ledger, amounts: readonly Amount[], sign: 1 | -1): void {
  for (const { key, amount } of amounts) {
    const { [key]: _, ...others } = ledger.spent;
    const sum = addAmounts(spentOn(ledger, key), sign * amount);
    ledger.spent = sum > 0 ? { ...others, [key]: sum } : others;
  }
}

export const isWithin = (ledger: Ledger, amounts: readonly Amount[]): boolean =>
  amounts.every(({ key, atMost }) => spentOn(ledger, key) <= atMost);

export const isInOrder = ({ marks }: Ledger, { ordering }: Target): boolean =>
  !ordering ||
  (ordering.requires.every((mark) => marks.includes(mark)) && !ordering.excludes.some((mark) => marks.includes(mark)));

export const isInScope = ({ scopes = [] }: KernelSettings, { protocol, capability }: Target): boolean =>
  protocol === "host" || scopes.every((patterns) => patterns.some((pattern) => matchesPattern(pattern, capability)));

export const hasCallsLeft = ({ calls }: Ledger, { callsMax }: KernelSettings): boolean =>
  callsMax === null || calls < callsMax;
