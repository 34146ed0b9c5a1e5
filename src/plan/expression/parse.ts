import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { messageOf } from "../../common/problem.ts";
import { expressionLimits } from "../../limits/plan.ts";
import { type Analysis, analyze } from "./analyze.ts";

export interface Expression extends Analysis {
  source: string;
  ast: ASTNode;
}

/** An expression that cannot be parsed or evaluated. The message is a clause. */
export class ExpressionError extends Error {
  readonly hint: string | undefined;
  /** The expression that failed, once that is known. */
  source: string | undefined;

  constructor(message: string, hint?: string, source?: string) {
    super(message);
    this.hint = hint;
    this.source = source;
  }
}

export const library = new Environment({
  unlistedVariablesAreDyn: true,
  enableOptionalTypes: true,
  limits: { maxAstNodes: expressionLimits.nodes, maxDepth: expressionLimits.depth },
});

/** The library's own message has several lines; its summary has one. */
export const summaryOf = (error: unknown): string => (error as { summary?: string }).summary ?? messageOf(error);

/** Remembers results by their text. It is emptied when full, which costs a long-lived host one more parse of each. */
export function cachedByText<T>(make: (text: string) => T): (text: string) => T {
  const cache = new Map<string, T>();
  let chars = 0;
  return (text) => {
    const known = cache.get(text);
    if (known !== undefined) return known;
    const made = make(text);
    chars += text.length;
    if (cache.size >= expressionLimits.cached || chars > expressionLimits.cachedChars) {
      cache.clear();
      chars = text.length;
    }
    cache.set(text, made);
    return made;
  };
}

function syntaxHint(source: string): string {
  if (source.includes("${{")) return "Put one ${{ }} around the whole expression, or none.";
  if (/\b(and|or|not)\b/.test(source)) return "CEL writes and, or and not as &&, || and !.";
  if (/[^=!<>]=[^=]|===/.test(source)) return "CEL compares with ==, and its lambdas read list.map(x, x.name).";
  if (source.includes("?.") || source.includes("??")) return "For a field that may be absent write a.?b.orValue(c).";
  return "Write it in CEL, with text in quotes.";
}

/** Throws `ExpressionError`. */
export const parseExpression = cachedByText((source): Expression => {
  if (source.length > expressionLimits.chars) {
    const message = `it is longer than the limit of ${expressionLimits.chars} characters`;
    throw new ExpressionError(message, "Split it over host/value steps.", source);
  }
  try {
    const { ast } = library.parse(source);
    return { source, ast, ...analyze(ast) };
  } catch (error) {
    throw new ExpressionError(source === "" ? "it is empty" : summaryOf(error), syntaxHint(source), source);
  }
});
