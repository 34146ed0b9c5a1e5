import { messageOf, type Problem } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { shorten } from "../wording.ts";
import { checkCall } from "./functions.ts";
import { type Expression, ExpressionError } from "./parse.ts";

/** `where` starts the sentence: `In "if" of step "buy"`. */
export function explainError(code: string, where: string, error: unknown, verb = "failed"): Problem {
  const { source, hint } = error instanceof ExpressionError ? error : { source: undefined, hint: undefined };
  const subject = source === undefined ? "an expression" : `\`${shorten(source)}\``;
  const cause = `${where}, ${subject} ${verb}: ${messageOf(error)}.`;
  return { code, cause, remedy: hint ?? "Correct the expression, or guard it with a condition." };
}

const placeOf: Record<string, string> = {
  item: "item exists only in the if, with and expect of a step that has each.",
  index: "index exists only in the if, with and expect of a step that has each.",
  output: "A step's result is steps.ID.output; a bare output exists only in expect.",
};

/** Throws `ExpressionError` if an expression uses a variable or function that it will not have. */
export function checkNames(expression: Expression, variables: readonly string[]): void {
  for (const { root, path } of expression.references) {
    if (!variables.includes(root)) {
      const general = `The variables here are ${variables.join(", ")}, and text needs quotes.`;
      const hint = variables.includes("steps") && Object.hasOwn(placeOf, root) ? placeOf[root] : general;
      throw new ExpressionError(
        `there is no variable "${root}"`,
        hint + didYouMean(root, variables),
        expression.source,
      );
    }
    if (root === "run" && typeof path[0] === "string" && !["id", "started"].includes(path[0])) {
      throw new ExpressionError(
        `run has no field "${path[0]}"`,
        "It has only run.id and run.started.",
        expression.source,
      );
    }
  }
  for (const call of expression.calls) {
    const wrong = checkCall(call);
    if (wrong) throw new ExpressionError(wrong.message, wrong.hint, expression.source);
  }
}
