import type { Json } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { traceLimits } from "../../limits/traces.ts";
import { scan } from "./scan.ts";
import { textOf } from "./text.ts";

/** What a file holds at its top: JSON objects, alone, in an array, one a line, or as server-sent events. */
export interface RecordSink {
  record(value: Json, line: number): void;
  /** Text that is no JSON. `isCut`: the file ends inside a record. */
  damage(line: number, isCut: boolean): void;
  /** A line that starts no record, such as a banner or a log message. */
  noise(line: number): void;
}

const between = /[ \t\r,\]\uFEFF]+|data:|\[(?=\s*(?:[[\]{/]|$))/y;
const silent = /^(\/\/|#|:|event:|id:|retry:|\[DONE\])/;

class Splitter {
  readonly #file: string;
  readonly #sink: RecordSink;
  #line = 1;
  /** The last record took one line. */
  #isLine = false;
  /** Past damage, only a `{` in the first column is trusted to start a record. */
  #isLost = false;

  constructor(file: string, sink: RecordSink) {
    this.#file = file;
    this.#sink = sink;
  }

  /** Passes on the records in `text`, and returns what must wait for more of the file. */
  split(text: string, isLast: boolean): string {
    let at = 0;
    while (at < text.length) {
      const next = this.#advance(text, at, isLast);
      if (next === undefined) break;
      at = next;
    }
    if (text.length - at > traceLimits.recordChars) {
      const cause = `This record is longer than the limit of ${traceLimits.recordChars / 1024 / 1024} MB.`;
      throw this.#refusal(cause, "Export the trace as JSON Lines, which may have any size.");
    }
    return text.slice(at);
  }

  #advance(text: string, at: number, isLast: boolean): number | undefined {
    if (text[at] === "\n") {
      if (at + 6 > text.length && !isLast) return undefined;
      this.#line++;
      this.#isLost &&= text[at + 1] !== "{" && !text.startsWith("data:", at + 1);
      return at + 1;
    }
    if (!this.#isLost) {
      if (text[at] === "{") return this.#record(text, at, isLast);
      between.lastIndex = at;
      if (between.test(text)) return between.lastIndex;
      if (text.startsWith("/*", at)) {
        const close = text.indexOf("*/", at);
        if (close >= 0) this.#line += text.slice(at, close).split("\n").length - 1;
        if (close >= 0 || !isLast) return close < 0 ? undefined : close + 2;
      }
    }
    const lineEnd = text.indexOf("\n", at);
    if (lineEnd < 0 && !isLast) return undefined;
    const end = lineEnd < 0 ? text.length : lineEnd;
    if (!this.#isLost) this.#prefixed(text.slice(at, end));
    return end;
  }

  /** A logger may put a time and a level before the JSON. */
  #prefixed(line: string): void {
    if (silent.test(line)) return;
    const start = line.indexOf('{"');
    const found = start < 0 ? undefined : scan(line, start);
    if (found?.kind === "whole" && line.slice(found.end).trim() === "") this.#parse(found.json);
    else if (line.includes('":')) this.#sink.damage(this.#line, false);
    else this.#sink.noise(this.#line);
  }

  #record(text: string, at: number, isLast: boolean): number | undefined {
    const found = scan(text, at, this.#isLine);
    if (found.kind === "deep") {
      const cause = `This record nests deeper than the limit of ${traceLimits.depth} levels.`;
      throw this.#refusal(cause, "Give the file as the exporter wrote it.");
    }
    if (found.kind === "unfinished") {
      if (isLast) this.#sink.damage(this.#line, true);
      return isLast ? text.length : undefined;
    }
    if (found.kind === "whole") {
      this.#parse(found.json);
      this.#isLine = found.lines === 0;
    } else {
      const isCut = text.slice(found.end, found.end + 16).trim() === "" && found.end + 16 >= text.length;
      if (isCut && !isLast) return undefined;
      this.#sink.damage(this.#line + found.lines, isCut);
      this.#isLost = true;
    }
    this.#line += found.lines;
    return found.end;
  }

  #parse(json: string): void {
    let value: Json;
    try {
      value = JSON.parse(json) as Json;
    } catch (error) {
      const position = Number(/position (\d+)/.exec(String(error))?.[1] ?? 0);
      this.#sink.damage(this.#line + json.slice(0, position).split("\n").length - 1, false);
      return;
    }
    this.#sink.record(value, this.#line);
  }

  #refusal(cause: string, remedy: string): ProblemError {
    return new ProblemError({ code: "TRACE_TOO_LARGE", cause, remedy, file: this.#file, line: this.#line });
  }
}

/** Reads a file of any size, holding one record at a time. */
export async function readRecords(file: string, sink: RecordSink): Promise<void> {
  const splitter = new Splitter(file, sink);
  let text = "";
  let wanted = 0;
  for await (const piece of textOf(file)) {
    text += piece;
    if (text.length < wanted) continue;
    text = splitter.split(text, false);
    // An unfinished record is scanned again only once its text has doubled.
    wanted = Math.min(text.length * 2, traceLimits.recordChars + 1);
  }
  splitter.split(text, true);
}
