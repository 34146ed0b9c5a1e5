import { ProblemError } from "../../common/problem.ts";
import { workflowLimits } from "../../limits/workflows.ts";

export function requireSize(file: string, counts: { nodes?: number; edges?: number }): void {
  for (const part of ["nodes", "edges"] as const) {
    if ((counts[part] ?? 0) <= workflowLimits[part]) continue;
    const cause = `The workflow has more than ${workflowLimits[part].toLocaleString("en-US")} ${part}, the limit.`;
    throw new ProblemError({ code: "WORKFLOW_TOO_LARGE", file, cause, remedy: "Check it in parts." });
  }
}

/** The subsets with two or more members, or only the whole where those would be too many. */
export function severalOf<T>(items: readonly T[]): T[][] {
  if (items.length > workflowLimits.subsetTargets) return [[...items]];
  const subsets: T[][] = [[]];
  for (const item of items) subsets.push(...subsets.map((set) => [...set, item]));
  return subsets.filter(({ length }) => length > 1);
}
