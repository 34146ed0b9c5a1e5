// What the `needs` edges alone say about an invariant over invoked, running and completed. It takes one pass over the plan.
import type { TaskSpec } from "../kernel/vocabulary.ts";
import { verifyLimits } from "../limits/verify.ts";
import { atomKey, atomsOf, type Formula, isTrue, logicOf } from "../logic/formula.ts";
import { speaksOf } from "./call-atoms.ts";

export const isInvariant = (formula: Formula): formula is Formula & { of: Formula } =>
  (formula.kind === "AG" || formula.kind === "G") && !logicOf(formula.of);

/** Parents first and, unlike `sortTopologically`, the shallowest first: a suspect then has few ancestors to explore. */
function inOrder(specs: readonly TaskSpec[]): number[] {
  const waiting = specs.map(({ needs, after }) => needs.length + after.length);
  const children = specs.map((): number[] => []);
  specs.forEach(({ needs, after }, child) => {
    for (const parent of [...needs, ...after]) children[parent]?.push(child);
  });
  const order = [...specs.keys()].filter((position) => waiting[position] === 0);
  for (const position of order) {
    for (const child of children[position] as number[]) {
      waiting[child] = (waiting[child] as number) - 1;
      if (waiting[child] === 0) order.push(child);
    }
  }
  return order;
}

/**
 * An atom is true only through some step, and that step's ancestors have then completed, which makes other atoms true.
 * Gives, for each way of breaking the invariant that this leaves open, steps through which it might happen: with none,
 * it holds. Gives undefined for a formula that is no invariant.
 */
export function suspects(specs: readonly TaskSpec[], formula: Formula): number[][] | undefined {
  if (!isInvariant(formula)) return undefined;
  const atoms = atomsOf(formula);
  if (atoms.length > verifyLimits.ruleAtoms) return undefined;
  const maskOf = (test: (atom: (typeof atoms)[number]) => boolean): number =>
    atoms.reduce((mask, atom, bit) => (test(atom) ? mask | (1 << bit) : mask), 0);
  const [invoked, running, completed] = ["invoked", "running", "completed"].map((name) =>
    maskOf((atom) => atom.name === name),
  ) as [number, number, number];
  const named = new Map<string, number>();

  /** For each atom: the atoms that come with it, and the first step through which they do. */
  const ways = atoms.map(() => new Map<number, number>());
  /** Notes the ways of a call that is made after the atoms `before`, and gives the atoms that its completing makes sure. */
  function noteCall({ targets }: TaskSpec, before: number, position: number): number {
    // Any one of the targets may be the one that completes.
    let certain = invoked | completed;
    for (const { capability } of targets) {
      const own = named.get(capability) ?? maskOf((atom) => speaksOf(atom, capability));
      named.set(capability, own);
      certain &= own;
      ways.forEach((known, bit) => {
        if (!(own & (1 << bit))) return;
        const alike = running & (1 << bit) ? running : completed & (1 << bit) ? completed : 0;
        const mask = before | (own & (invoked | alike));
        if (!known.has(mask)) known.set(mask, position);
      });
    }
    return certain;
  }

  /** The same for a plan or a body. What happens within a body is put down to the plan's step that holds it. */
  function noteSteps(steps: readonly TaskSpec[], outside: number, holder?: number): number {
    const onceCompleted: number[] = [];
    let certain = 0;
    for (const position of inOrder(steps)) {
      const spec = steps[position] as TaskSpec;
      const before = spec.needs.reduce((mask, parent) => mask | (onceCompleted[parent] as number), outside);
      const own = spec.body
        ? noteSteps(spec.body, before, holder ?? position)
        : noteCall(spec, before, holder ?? position);
      // An `each` may complete with no items.
      onceCompleted[position] = before | (spec.each ? 0 : own);
      if (spec.certain) certain |= onceCompleted[position];
    }
    return certain;
  }
  noteSteps(specs, 0);

  const bits = new Map(atoms.map((atom, bit) => [atomKey(atom), 1 << bit]));
  const found = new Map<string, number[]>();
  for (let truths = 0; truths < 1 << atoms.length; truths++) {
    if (isTrue(formula.of, (atom) => (truths & (bits.get(atomKey(atom)) as number)) !== 0)) continue;
    const steps = ways.flatMap((known, bit) =>
      truths & (1 << bit) ? [[...known].find(([mask]) => (mask & ~truths) === 0)?.[1]] : [],
    );
    if (!steps.includes(undefined)) found.set(steps.join(), [...new Set(steps as number[])]);
  }
  return [...found.values()];
}
