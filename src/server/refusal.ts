import { ProblemError } from "../common/problem.ts";

export const refusal = (code: string, cause: string, remedy: string): ProblemError =>
  new ProblemError({ code, cause, remedy });
