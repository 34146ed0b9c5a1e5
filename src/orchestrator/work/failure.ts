import { messageOf, type Problem, ProblemError } from "../../common/problem.ts";

/** Whatever was thrown, as problems. */
export function problemsFrom(error: unknown): Problem[] {
  if (error instanceof ProblemError) return error.problems;
  return [
    { code: "INTERNAL", cause: `hostproof failed: ${messageOf(error)}`, remedy: "This is a bug. Please report it." },
  ];
}
