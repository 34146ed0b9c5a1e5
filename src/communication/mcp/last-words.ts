import { mcpLimits } from "../../limits/mcp.ts";

/** A line of a stack trace, as Node, Java and Python print one. */
const frame = /^\s+(?:at \S|File ")/;
const thrown = /^[\w.]*(?:Error|Exception)(?: \[\w+\])?: /;

/** What a server printed last, to explain its death. Stack frames are left to the log. */
export class LastWords {
  readonly #tail: string[] = [];
  #error?: string;

  add(line: string): void {
    if (frame.test(line)) return;
    if (thrown.test(line)) this.#error = line;
    // Node heads the report of a crash with the place and a caret, so an earlier error is not its cause.
    else if (/^\s*\^+$/.test(line)) this.#error = undefined;
    this.#tail.push(line);
    while (this.#tail.length > 1 && this.#tail.join("\n").length > mcpLimits.quoteChars) this.#tail.shift();
  }

  /** A sentence that starts with a space, or nothing. */
  get quote(): string {
    if (this.#tail.length === 0) return "";
    // Node prints the line that threw before its error, and the error's fields and its own version after it.
    const isNodeCrash = /^Node\.js v\d/.test(this.#tail.at(-1) ?? "");
    return ` Its last words:\n${(isNodeCrash && this.#error) || this.#tail.join("\n")}\n`;
  }
}
