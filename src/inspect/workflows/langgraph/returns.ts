import { workflowLimits } from "../../../limits/workflows.ts";
import { END } from "./graph.ts";

const literal = /^(?:(["'`])([^"'`\\$]*)\1|(?:[\w$]+\.)?END)$/;

function namesIn(expression: string): string[] | undefined {
  const list = /^\[(.*)\]$/s.exec(expression)?.[1];
  const parts = (list?.split(",") ?? [expression])
    .map((part) => part.trim())
    .filter((part) => part || list === undefined);
  const matches = parts.map((part) => literal.exec(part));
  return matches.every(Boolean) ? matches.map((match) => match?.[2] ?? END) : undefined;
}

/**
 * What a router can return, read from its text, if every result is a name, END or a list of those.
 * Whatever else it holds gives undefined, and the caller then assumes less.
 */
export function literalReturns(source: string): string[][] | undefined {
  if (source.length > workflowLimits.scannedChars) return undefined;
  const code = source.replace(/^[ \t]*\/\/.*$/gm, "").replace(/\n[ \t]*(?=[?:])/g, " ");
  const concise = /^(?:async\s*)?(?:\([^()]*\)|[\w$]+)\s*=>\s*([^\s{].*)$/s.exec(code)?.[1];
  const bodies = concise ? [concise] : [...code.matchAll(/\breturn\b([^;}\n]*)/g)].map(([, body = ""]) => body);
  const results = bodies
    .map((body) =>
      body
        .trim()
        .replace(/^\((.*)\)$/s, "$1")
        .replaceAll("?.", ".")
        .replaceAll("??", "||"),
    )
    // Of `test ? a : b`, the parts that follow no test are the results.
    .flatMap((body) => body.split(":").map((part) => part.slice(part.lastIndexOf("?") + 1).trim()))
    .map(namesIn);
  return results.length > 0 && results.every((names) => names !== undefined) ? results : undefined;
}

/** The names that stand in the text as strings. */
export function mentioned(source: string, names: readonly string[]): string[] {
  const text = source.slice(0, workflowLimits.scannedChars).replace(/['`]/g, '"');
  return names.filter((name) => text.includes(`"${name}"`) || (name === END && /\bEND\b/.test(text)));
}
