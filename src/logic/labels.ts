import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { add, type Bits, emptyBits, grown } from "./bits.ts";
import { type Atom, atomKey } from "./formula.ts";
import { modelThrew } from "./model.ts";

export type Predicate<State> = (state: State) => boolean;

/** The meaning of an atom, or none if it is unknown. `state = READY` arrives as ("state", ["READY"]). */
export type Resolve<State> = (name: string, args: readonly string[], atom: Atom) => Predicate<State> | undefined;

export function unknownAtom({ name, place }: Atom, known: readonly string[]): ProblemError {
  const listed = `${known.slice(0, 20).join(", ")}${known.length > 20 ? ", …" : ""}`;
  const remedy =
    didYouMean(name, known).trim() ||
    (known.length > 0 ? `The known atoms are ${listed}.` : "Define it in the model's atoms.");
  return new ProblemError({ code: "UNKNOWN_ATOM", cause: `There is no atom "${name}".`, remedy, ...place });
}

interface Column<State> {
  atom: Atom;
  test: Predicate<State>;
  bits: Bits;
}

/** Evaluates many atoms in one pass over the states, which it must be shown in order. */
export class Labeller<State> {
  private readonly columns: Column<State>[];

  constructor(atoms: readonly Atom[], resolve: Resolve<State>, known: readonly string[]) {
    this.columns = atoms.map((atom) => {
      const test = resolve(atom.name, atom.args, atom);
      if (!test) throw unknownAtom(atom, known);
      return { atom, test, bits: emptyBits(1024) };
    });
  }

  see(state: State, index: number): void {
    for (const column of this.columns) {
      if ((index & 31) === 0) column.bits = grown(column.bits, (index >>> 5) + 1);
      try {
        if (column.test(state)) add(column.bits, index);
      } catch (error) {
        throw modelThrew(`atom "${column.atom.name}"`, state, error);
      }
    }
  }

  /** The states of each atom, by its key. */
  labels(size: number): Map<string, Bits> {
    return new Map(this.columns.map(({ atom, bits }) => [atomKey(atom), bits.slice(0, (size + 31) >>> 5)]));
  }
}
