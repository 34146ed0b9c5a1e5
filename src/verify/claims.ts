import type { Formula } from "../logic/formula.ts";
import { parseFormula } from "../logic/parse.ts";
import { type Property, properties } from "./properties.ts";

/** A property in the form that is checked. */
export interface Claim {
  property: Property;
  text: string;
  formula: Formula;
}

const known = new Map<boolean, Claim[]>();

/** `asPrinted` takes the paper's own HP2, HP3, HP4 and HP11. */
export function claims(asPrinted = false): Claim[] {
  const list =
    known.get(asPrinted) ??
    properties.map((property) => {
      const text = (asPrinted && property.printed) || property.formula;
      return { property, text, formula: parseFormula(text, "ctl") };
    });
  known.set(asPrinted, list);
  return list;
}
