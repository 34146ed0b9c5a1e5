/** Where in a user's file a problem is. Lines and columns start at 1. */
export interface Place {
  file?: string;
  line?: number;
  column?: number;
}

/** An expected failure. `code` is stable; `cause` and `remedy` are whole sentences for a person. */
export interface Problem extends Place {
  code: string;
  cause: string;
  remedy: string;
  step?: string;
  /** How a plan can come to break a property. */
  trace?: Scene[];
}

/** One line of a counterexample: what happened, and the step that moved with its new state. */
export interface Scene {
  text: string;
  /** The same without the paper's terms, where `text` has any. */
  plain?: string;
  step?: string;
  state?: string;
}

/** Bad usage, config or file: nothing ran. The command line prints the problems and exits 2. */
export class ProblemError extends Error {
  readonly problems: Problem[];

  constructor(problems: Problem | readonly Problem[]) {
    const list = [problems].flat();
    super(list.map(describeProblem).join("\n"));
    this.name = "ProblemError";
    this.problems = list;
  }
}

export function describeProblem({ file, line, column, cause, remedy }: Problem): string {
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return `${place ? `${place}: ` : ""}${cause} ${remedy}`;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Ends a switch over a union, so that a forgotten case fails to compile. */
export function unreachable(value: never): never {
  throw new Error(`Unhandled case: ${JSON.stringify(value)}`);
}

/** Whatever was thrown, as problems. */
export function problemsFrom(error: unknown): Problem[] {
  if (error instanceof ProblemError) return error.problems;
  return [
    { code: "INTERNAL", cause: `hostproof failed: ${messageOf(error)}`, remedy: "This is a bug. Please report it." },
  ];
}

/** Whether what was thrown is first of all the problem with this code. */
export const hasCode = (error: unknown, code: string): boolean =>
  error instanceof ProblemError && error.problems[0]?.code === code;
