// Cuts a plan down to the steps that a formula names.
import type { Target, TaskSpec } from "../kernel/vocabulary.ts";

/**
 * The nearest kept steps that must have completed (`needs`) or ended (`after`) before this one starts. Only a path of
 * `needs` edges carries that on: a step in between may be canceled early, and what comes `after` it then starts.
 */
function keptParents(
  specs: readonly TaskSpec[],
  position: number,
  kept: ReadonlySet<number>,
): [Set<number>, Set<number>] {
  const [needs, after] = [new Set<number>(), new Set<number>()];
  const passed = new Set([position]);
  for (const one of passed) {
    const spec = specs[one] as TaskSpec;
    for (const parent of spec.needs) (kept.has(parent) ? needs : passed).add(parent);
    for (const parent of spec.after) if (kept.has(parent)) after.add(parent);
  }
  for (const parent of needs) after.delete(parent);
  return [needs, after];
}

/** These steps, and those of their bodies. */
export const stepsWithin = (specs: readonly TaskSpec[]): TaskSpec[] =>
  specs.flatMap((spec) => [spec, ...stepsWithin(spec.body ?? [])]);

/**
 * The steps that are left out can only delay or doom the others, which the world can do to any step.
 * Within the bodies of the steps at `positions`, those stay that `stays`.
 */
export function reduced(
  specs: readonly TaskSpec[],
  positions: readonly number[],
  stays: (spec: TaskSpec) => boolean = () => true,
): TaskSpec[] {
  const chosen = positions.map((position) => specs[position] as TaskSpec);
  const kept = new Set([...chosen, ...stepsWithin(chosen).filter(stays)]);
  const marksOf = (isKept: boolean): Set<string> =>
    new Set(
      stepsWithin(specs).flatMap((spec) =>
        kept.has(spec) === isKept ? spec.targets.flatMap(({ ordering }) => ordering?.whenCompleted ?? []) : [],
      ),
    );
  const [inside, outside] = [marksOf(true), marksOf(false)];
  // A mark that a step left out, or an earlier plan, could set is taken as set.
  const loosened = (target: Target): Target => {
    const { ordering } = target;
    if (!ordering) return target;
    const requires = ordering.requires.filter((mark) => inside.has(mark) && !outside.has(mark));
    return { ...target, ordering: { ...ordering, requires } };
  };
  const among = (steps: readonly TaskSpec[], order: readonly number[]): TaskSpec[] => {
    const renumbered = (parents: Set<number>): number[] => [...parents].map((parent) => order.indexOf(parent));
    return order.map((position) => {
      const spec = steps[position] as TaskSpec;
      const [needs, after] = keptParents(steps, position, new Set(order));
      const { body, targets } = spec;
      const inner = body && {
        body: among(
          body,
          [...body.keys()].filter((one) => kept.has(body[one] as TaskSpec)),
        ),
      };
      return { ...spec, ...inner, targets: targets.map(loosened), needs: renumbered(needs), after: renumbered(after) };
    });
  };
  return among(specs, positions);
}

/** These steps and all that they need, in the plan's order. */
export function withAncestors(specs: readonly TaskSpec[], positions: readonly number[]): number[] {
  const all = new Set(positions);
  for (const position of all) for (const parent of (specs[position] as TaskSpec).needs) all.add(parent);
  return [...all].sort((one, other) => one - other);
}
