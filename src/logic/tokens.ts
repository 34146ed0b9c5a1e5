import { ProblemError } from "../common/problem.ts";

export interface Token {
  type: "word" | "string" | "symbol" | "end";
  text: string;
  line: number;
  column: number;
}

const spellings = new Map([
  ["&", "&&"],
  ["∧", "&&"],
  ["|", "||"],
  ["∨", "||"],
  ["¬", "!"],
  ["=>", "->"],
  ["→", "->"],
  ["<=>", "<->"],
  ["↔", "<->"],
  ["==", "="],
  ["≠", "!="],
  ["∈", "in"],
]);

const space = /\s+/y;
const word = /-?\d[\p{L}\p{N}_.]*|[\p{L}_][\p{L}\p{N}_.]*/uy;
const symbol = /<->|<=>|->|=>|&&|\|\||==|!=|[!&|=()[\]{},∧∨¬→↔≠∈]/y;
const quoted = /"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/y;

export function syntaxError({ line, column }: Pick<Token, "line" | "column">, cause: string, remedy: string): Error {
  return new ProblemError({ code: "FORMULA_SYNTAX", cause, remedy, line, column });
}

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  let offset = 0;
  let line = 1;
  let lineStart = 0;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = offset;
    const found = pattern.exec(text)?.[0];
    offset += found?.length ?? 0;
    return found;
  };
  for (;;) {
    const gap = take(space) ?? "";
    if (gap.includes("\n")) {
      line += gap.split("\n").length - 1;
      lineStart = offset - gap.length + gap.lastIndexOf("\n") + 1;
    }
    const place = { line, column: offset - lineStart + 1 };
    if (offset === text.length) return [...tokens, { type: "end", text: "", ...place }];
    const name = take(word);
    const sign = name === undefined ? take(symbol) : undefined;
    if (name !== undefined) tokens.push({ type: "word", text: name, ...place });
    else if (sign !== undefined) tokens.push({ type: "symbol", text: spellings.get(sign) ?? sign, ...place });
    else {
      const literal = take(quoted);
      if (literal === undefined) throw strayCharacter(String.fromCodePoint(text.codePointAt(offset) ?? 0), place);
      tokens.push({ type: "string", text: unquote(literal, place), ...place });
    }
  }
}

function unquote(literal: string, place: Pick<Token, "line" | "column">): string {
  if (literal.startsWith("'")) return literal.slice(1, -1);
  try {
    return JSON.parse(literal);
  } catch {
    throw syntaxError(place, "This string has a bad escape or a control character.", "Write it as JSON does.");
  }
}

function strayCharacter(character: string, place: Pick<Token, "line" | "column">): Error {
  if (`"'`.includes(character)) return syntaxError(place, "This string is never closed.", `End it with ${character}.`);
  const remedy = "<>+*".includes(character)
    ? "Formulas have no arithmetic: compute it in an atom of the model."
    : "The connectives are ! && || -> <->; put other text in quotes.";
  return syntaxError(place, `${JSON.stringify(character)} cannot stand in a formula.`, remedy);
}
