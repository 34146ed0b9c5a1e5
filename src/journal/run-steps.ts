import type { Run, RunStep } from "./run.ts";

/** A step by its id, or one within it by a name such as `files[2]` or `settle[3]/pay`. */
export function stepNamed(run: Run, name: string): RunStep | undefined {
  let step: RunStep | undefined;
  for (const [depth, part] of name.split("/").entries()) {
    const [id = "", ...indexes] = part.split(/\[(\d+)\]/).filter((piece) => piece !== "");
    const steps: Run["steps"] = (depth === 0 ? run.steps : step?.steps) ?? {};
    step = Object.hasOwn(steps, id) ? steps[id] : undefined;
    for (const index of indexes) step = step?.items?.[Number(index)];
  }
  return step;
}

/** The items or reads of a step, or the steps of its body or sub-plan. */
export const partsOfStep = ({ items, steps }: RunStep): RunStep[] => items ?? Object.values(steps ?? {});
