import { isContainer, isObject, type Json } from "../../common/json.ts";
import { cachedByText, type Expression, ExpressionError, parseExpression } from "./parse.ts";

/** Text with `${{ }}` in it, in order. */
export type Template = (string | Expression)[];

export type Path = (string | number)[];

const opener = "${{";

export const isTemplate = (value: Json | undefined): value is string =>
  typeof value === "string" && value.includes(opener);

/** At any depth. */
export const hasTemplate = (value: Json | undefined): boolean =>
  isContainer(value) ? Object.values(value).some(hasTemplate) : isTemplate(value);

/** The position after the CEL string that starts at `start`. */
function endOfString(text: string, start: number): number {
  const mark = text.charAt(start);
  const quote = text.startsWith(mark.repeat(3), start) ? mark.repeat(3) : mark;
  const isRaw = /[rR]/.test(text.charAt(start - 1));
  for (let at = start + quote.length; at < text.length; at++) {
    if (text.startsWith(quote, at)) return at + quote.length;
    if (text[at] === "\\" && !isRaw) at++;
  }
  return text.length;
}

/** Finds the `}}` that closes an expression, passing over those in its strings and maps. */
function endOfExpression(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"' || char === "'") at = endOfString(text, at) - 1;
    else if (char === "{") depth++;
    else if (char === "}" && depth > 0) depth--;
    else if (char === "}" && text[at + 1] === "}") return at;
  }
  const hint = "Close each quote and brace, then end it with }}. For the characters themselves write ${{ '${{' }}.";
  throw new ExpressionError("its ${{ is never closed", hint, text.slice(start).trim());
}

/** Throws `ExpressionError`. */
export const parseTemplate = cachedByText((text): Template => {
  const parts: Template = [];
  let from = 0;
  for (let open = text.indexOf(opener); open >= 0; open = text.indexOf(opener, from)) {
    if (open > from) parts.push(text.slice(from, open));
    const close = endOfExpression(text, open + opener.length);
    parts.push(parseExpression(text.slice(open + opener.length, close).trim()));
    from = close + 2;
  }
  if (from < text.length) parts.push(text.slice(from));
  return parts;
});

/** The expression that a template consists of, if it holds nothing else. */
export const soleExpression = ([first, second]: Template): Expression | undefined =>
  second === undefined && typeof first === "object" ? first : undefined;

export const expressionsOf = (template: Template): Expression[] => template.filter((part) => typeof part === "object");

/** Parses `if`, `each`, `expect` or a rule, where `${{ }}` is optional. Throws `ExpressionError`. */
export function parseBare(text: string): Expression {
  const source = text.trim();
  return (source.startsWith(opener) && soleExpression(parseTemplate(source))) || parseExpression(source);
}

/** Calls `visit` on each text with `${{` inside a value. `path` is reused, so a visitor that keeps it must copy it. */
export function visitTemplates(value: Json | undefined, path: Path, visit: (text: string, path: Path) => void): void {
  if (isTemplate(value)) visit(value, path);
  else if (Array.isArray(value) || isObject(value)) {
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      path.push(key);
      visitTemplates((value as Record<string | number, Json>)[key], path, visit);
      path.pop();
    }
  }
}
