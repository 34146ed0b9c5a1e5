// Regular expressions from plans and from peers' schemas. RE2 runs them in linear time. What it lacks (lookaround and
// backreferences) is left to JavaScript's engine, which can take for ever, and so only ever runs under a time limit.
import type * as Re2 from "re2js";
import { lazyPackage } from "../common/lazy-package.ts";
import { patternLimits } from "../limits/plan.ts";
import { LimitError, tookTooLong, withTimeLimit } from "./time-limit.ts";

export interface Pattern {
  test(text: string): boolean;
  /** The most steps that a character of text can take. Infinite for an engine that backtracks. */
  size: number;
}

const re2 = lazyPackage<typeof Re2>("re2js");

/** Python's and Go's spellings of what JavaScript has too. */
const respelled = (source: string): string =>
  source.replace(/\\.|\(\?P<|\(\?P=(\w+)\)/gs, (form, name: string | undefined) => {
    if (name !== undefined) return `\\k<${name}>`;
    return { "\\A": "^", "\\Z": "$", "\\z": "$", "(?P<": "(?<" }[form] ?? form;
  });

function linear(source: string): Pattern {
  const compiled = re2().RE2JS.compile(source);
  return { test: (text) => compiled.test(text), size: compiled.programSize() };
}

function backtracking(source: string, unicode: "u" | ""): Pattern {
  const [inline = "", flags = ""] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  const compiled = new RegExp(respelled(source.slice(inline.length)), flags + unicode);
  return { test: (text) => compiled.test(text), size: Infinity };
}

/** The two differ in details, such as what `\s` takes. CEL's dialect is RE2's, and JSON Schema's is JavaScript's. */
type Dialect = "re2" | "javascript";

function compile(source: string, dialect: Dialect): Pattern | undefined {
  const asRe2 = (): Pattern => linear(source);
  const asJavaScript = (): Pattern => linear(re2().RE2JS.translateRegExp(respelled(source)));
  const isRe2 = dialect === "re2" || /\[:\^?[a-z]+:\]|\\Q|\\p[A-Z]|\\x\{/.test(source);
  const readings = isRe2 ? [asRe2, asJavaScript] : [asJavaScript, asRe2];
  // The `u` flag forbids escapes, such as `\-`, that other languages allow.
  for (const read of [...readings, () => backtracking(source, "u"), () => backtracking(source, "")]) {
    try {
      return read();
    } catch {
      // The next reading may fit.
    }
  }
  return undefined;
}

const compiled = new Map<string, Pattern | undefined>();

/** Nothing if no engine can read it. Throws `LimitError` for one that is too large to compile in time. */
export function patternOf(source: string, dialect: Dialect): Pattern | undefined {
  const key = `${dialect} ${source}`;
  if (compiled.has(key)) return compiled.get(key);
  re2();
  // Only length and counted repetition make a pattern costly to compile.
  const isSmall = source.length < 200 && !/\d{2}[,}]/.test(source);
  const pattern = isSmall
    ? compile(source, dialect)
    : withTimeLimit(patternLimits.timeMs, () => compile(source, dialect));
  if (compiled.size >= patternLimits.cached) compiled.clear();
  compiled.set(key, pattern);
  return pattern;
}

/** Runs the regular expressions of one call's CEL, and bounds the time that they take together. */
export class Matcher {
  #steps = 0;
  #spentMs = 0;

  /** Nothing if `source` is no regular expression. Throws `LimitError`. */
  test(source: string, text: string): boolean | undefined {
    const began = performance.now();
    const isNew = !compiled.has(`re2 ${source}`);
    const pattern = patternOf(source, "re2");
    if (!pattern) return undefined;
    const steps = pattern.size * (text.length + 1);
    // A few quick matches are never timed, so that a pause of the machine cannot fail them.
    const isTimed = this.#steps > patternLimits.untimedSteps;
    this.#steps += Math.min(steps, patternLimits.untimedSteps) + (isNew ? patternLimits.untimedSteps / 10 : 0);
    try {
      if (this.#spentMs > patternLimits.timeMs * 2) throw tookTooLong(patternLimits.timeMs * 2);
      if (steps <= patternLimits.untimedSteps) return pattern.test(text);
      return withTimeLimit(patternLimits.timeMs, () => pattern.test(text));
    } catch (error) {
      if (error instanceof LimitError) forgetPatterns();
      throw error;
    } finally {
      if (isTimed) this.#spentMs += performance.now() - began;
    }
  }
}

/** For whoever interrupted a match: the engine may have left its tables half written. */
export const forgetPatterns = (): void => compiled.clear();
