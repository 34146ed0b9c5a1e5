import type { Rule } from "../../../plan/types.ts";
import { listed } from "../../../policy/match.ts";
import type { TracedCall } from "../calls.ts";
import type { Catalog, Match } from "../catalog.ts";
import type { Ledger } from "../judge/ledger.ts";

/** One rule, about to be judged on the calls of one request. */
export interface Scope {
  rule: Rule;
  id: string;
  /** As messages name the rule. */
  label: string;
  /** In order of start, less those that never left. */
  calls: readonly TracedCall[];
  catalog: Catalog;
  ledger: Ledger;
  /** Whether a call that ended before this time could be in a part of the file that was not read. */
  mayLack(time: bigint | undefined): boolean;
  hasGaps: boolean;
  /** The request has ended. */
  isOver: boolean;
}

const matches: readonly Match[] = ["yes", "maybe", "unknown", "no"];

export function matchOf({ catalog }: Scope, patterns: Rule["call"], { target }: TracedCall): Match {
  const found = listed(patterns).map((pattern) => catalog.match(pattern, target));
  return matches.find((match) => found.includes(match)) ?? "no";
}

export function noteUnplaced({ id, ledger }: Scope, { target }: TracedCall): void {
  const help = "Name it as a capability in the config, or run `hostproof registry lock`.";
  ledger.hidden(id, `The trace does not say which entity ${target.label} belongs to. ${help}`);
}

export const unsure = ({ target }: TracedCall): string =>
  ` The trace does not show whether ${target.label} is the capability that the rule means.`;

/** The calls that `patterns` cover, each with whether that is sure. */
export function covered(scope: Scope, patterns: Rule["call"]): [call: TracedCall, isSure: boolean][] {
  return scope.calls.flatMap((call): [TracedCall, boolean][] => {
    const match = matchOf(scope, patterns, call);
    if (match === "unknown") noteUnplaced(scope, call);
    return match === "yes" || match === "maybe" ? [[call, match === "yes"]] : [];
  });
}
