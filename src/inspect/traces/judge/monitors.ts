import { atomsOf } from "../../../logic/formula.ts";
import type { Model } from "../../../logic/model.ts";
import { compileMonitor, type Monitor } from "../../../logic/monitor.ts";
import { parseFormula } from "../../../logic/parse.ts";
import { type Property, properties } from "../../../verify/properties.ts";

export interface Watch<Moment> extends Property {
  start(): Monitor<Moment>;
}

/** Monitors for those of the host's properties that are written in these atoms alone. */
export function watchesOf<Moment>(
  atoms: Record<string, (moment: Moment) => unknown>,
  isWanted: (property: Property) => boolean,
): Watch<Moment>[] {
  return properties
    .filter(
      (property) => isWanted(property) && atomsOf(parseFormula(property.formula)).every(({ name }) => name in atoms),
    )
    .map((property) => ({
      ...property,
      start: compileMonitor(property.formula, atoms as NonNullable<Model<Moment>["atoms"]>),
    }));
}

/** Runs a monitor over a whole history. `at` is the moment at which it broke, or the last. */
export function replay<Moment>(
  monitor: Monitor<Moment>,
  moments: readonly Moment[],
): { verdict: "holds" | "violated" | "not-exercised"; at: number; isAtEnd: boolean } {
  for (const [at, moment] of moments.entries()) {
    if (monitor.step(moment) === "violated") return { verdict: "violated", at, isAtEnd: false };
  }
  const verdict = monitor.end();
  return { verdict: verdict === "pending" ? "violated" : verdict, at: moments.length - 1, isAtEnd: true };
}
