import type { Logic, Model } from "../../src/logic/index.ts";

/** A whole number below `bound`. */
export type Random = (bound: number) => number;

export function seeded(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (bound) => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) % bound;
  };
}

export const pick = <T>(random: Random, items: readonly T[]): T => items[random(items.length)] as T;

export const atomNames = ["a", "b", "c", "f", "g"];

/** State 0 is the initial one. A state's label is the names of its true atoms, run together. */
export interface Kripke {
  successors: number[][];
  labels: string[];
  fairness: string[];
}

export const randomLabel = (random: Random): string => atomNames.filter(() => random(2) === 0).join("");

/** With states that have no successor, parallel edges and unreachable states. Half have fairness conditions. */
export function randomKripke(random: Random, sizeMax: number): Kripke {
  const size = 1 + random(sizeMax);
  const degree = (): number => pick(random, [0, 1, 1, 1, 2, 2, 2, 2, 3, 3]);
  return {
    successors: Array.from({ length: size }, () => Array.from({ length: degree() }, () => random(size))),
    labels: Array.from({ length: size }, () => randomLabel(random)),
    fairness: pick(random, [[], [], ["f"], ["f", "g"]]),
  };
}

export function modelOf({ successors, labels, fairness }: Kripke): Model<number, string> {
  return {
    initial: 0,
    next: (state) => (successors[state] ?? []).map((target) => ({ event: `to ${target}`, state: target })),
    atoms: Object.fromEntries(atomNames.map((name) => [name, (state: number) => labels[state]?.includes(name)])),
    fairness,
  };
}

const temporal = {
  ltl: ["X(_)", "F(_)", "G(_)", "F(_)", "G(_)", "(_ U _)", "(_ R _)", "(_ W _)"],
  ctl: ["AX(_)", "EX(_)", "AF(_)", "EF(_)", "AG(_)", "EG(_)", "A[_ U _]", "E[_ U _]"],
};
const connectives = ["!_", "(_ && _)", "(_ || _)", "(_ -> _)", "(_ <-> _)"];

/** A formula with at least one temporal operator. */
export function randomFormula(random: Random, logic: Logic, depth: number): string {
  const part = (left: number): string => {
    if (left === 0 || random(8) === 0)
      return random(16) === 0 ? pick(random, ["true", "false"]) : pick(random, [..."abc"]);
    return pick(random, [...temporal[logic], ...connectives]).replaceAll("_", () => part(left - 1));
  };
  for (;;) {
    const text = part(depth);
    if (/[A-Z]/.test(text)) return text;
  }
}
