// The atoms of a user's formula: invoked("bank/*"), running(...) and completed(...).
import { type Atom, atomKey, atomsOf, type Formula } from "../logic/formula.ts";
import { covers } from "../policy/match.ts";

/** One of the policy's `formula` rules. */
export interface RuleFormula {
  id: string;
  text: string;
}

export const speaksOf = ({ args }: Atom, capability: string): boolean => covers(args[0] as string, capability);

export type CallChange = "invoked" | "stopped" | "completed";

/** Keeps count of the calls that some atoms name. `invoked` and `completed` stay true for the rest of the request. */
export class CallAtoms {
  readonly atoms: readonly Atom[];
  readonly none: readonly number[];
  readonly #positions: Map<string, number>;

  constructor(formulas: readonly Formula[]) {
    this.atoms = atomsOf(...formulas);
    this.none = this.atoms.map(() => 0);
    this.#positions = new Map(this.atoms.map((atom, position) => [atomKey(atom), position]));
  }

  positionOf(atom: Atom): number {
    return this.#positions.get(atomKey(atom)) as number;
  }

  count(counts: readonly number[], capability: string, change: CallChange): readonly number[] {
    return this.atoms.map((atom, position) => {
      const count = counts[position] as number;
      if (!speaksOf(atom, capability)) return count;
      if (atom.name === "running") return count + (change === "invoked" ? 1 : -1);
      return atom.name === change ? 1 : count;
    });
  }
}
