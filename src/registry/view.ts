import type { Problem } from "../common/problem.ts";
import type { Pins } from "./pin.ts";
import type { Verdict } from "./verdict.ts";

/** Why a whole entity cannot be used. */
export interface Fault {
  status: "unreachable" | "quarantined" | "disabled" | "unchecked";
  problems: [Problem, ...Problem[]];
  /** It let the deadline pass. */
  silent?: boolean;
  /** It did describe itself, so the verdicts are current. */
  described?: boolean;
}

/** What is known of one entity. It is replaced whole, so that no reader sees half a discovery. */
export interface View {
  /** By name. Under a fault they are those of the last description. */
  verdicts: ReadonlyMap<string, Verdict>;
  pins: Pins | undefined;
  warnings: Problem[];
  fault?: Fault;
}

/** The capabilities whose standing differs between two views. */
export function changedNames(before: View | undefined, after: View): string[] {
  const sameStatus = before !== undefined && before.fault?.status === after.fault?.status;
  if (sameStatus && before.verdicts === after.verdicts) return [];
  const names = [...new Set([...(before?.verdicts.keys() ?? []), ...after.verdicts.keys()])];
  return sameStatus ? names.filter((name) => before.verdicts.get(name) !== after.verdicts.get(name)) : names;
}
