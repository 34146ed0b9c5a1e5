import { mcpLimits } from "../../limits/mcp.ts";

const [newline, quote, backslash, zero] = [0x0a, 0x22, 0x5c, 0x30];
const opens = (byte: number): boolean => byte === 0x7b || byte === 0x5b;
const closes = (byte: number): boolean => byte === 0x7d || byte === 0x5d;

function nextSpecial(chunk: Uint8Array, from: number): number {
  let index = from;
  while (index < chunk.length && chunk[index] !== quote && chunk[index] !== backslash) index++;
  return index;
}

/**
 * The top two levels of a JSON text that is too large to keep, with long strings emptied and deeper values as `0`.
 * That is enough to tell which call a message answers, and whether it failed.
 */
export class Outline {
  readonly #kept: number[] = [];
  #depth = 0;
  #escaped = false;
  /** Where the open string begins in `#kept`, and its length so far. */
  #string: { start: number; bytes: number } | undefined;

  add(chunk: Uint8Array): void {
    for (let index = 0; index < chunk.length; index++) {
      // Nearly all of such a message is the inside of long strings.
      if (this.#string && this.#string.bytes > mcpLimits.outlineStringBytes && !this.#escaped) {
        index = nextSpecial(chunk, index);
      }
      if (index < chunk.length) this.#step(chunk[index] as number);
    }
  }

  text(): string {
    return Buffer.from(this.#kept).toString();
  }

  #step(byte: number): void {
    const string = this.#string;
    if (string) {
      const ends = byte === quote && !this.#escaped;
      this.#escaped = byte === backslash && !this.#escaped;
      if (ends) this.#string = undefined;
      if (ends || ++string.bytes <= mcpLimits.outlineStringBytes) this.#keep(byte);
      else if (this.#kept.length > string.start) this.#kept.length = string.start;
    } else if (opens(byte)) {
      this.#keep(this.#depth === 2 ? zero : byte);
      this.#depth++;
    } else {
      this.#keep(byte);
      if (closes(byte)) this.#depth--;
      if (byte === quote) this.#string = { start: this.#kept.length, bytes: 0 };
    }
  }

  #keep(byte: number): void {
    if (this.#depth <= 2 && this.#kept.length < mcpLimits.outlineBytes) this.#kept.push(byte);
  }
}

/** Splits a stream into lines in bounded memory. A line over `bytesMax` is passed on as its outline. */
export class Lines {
  readonly #bytesMax: number;
  readonly #onLine: (line: string, oversized: boolean) => void;
  #parts: Buffer[] = [];
  #bytes = 0;
  #outline: Outline | undefined;

  constructor(bytesMax: number, onLine: (line: string, oversized: boolean) => void) {
    this.#bytesMax = bytesMax;
    this.#onLine = onLine;
  }

  add(chunk: Buffer): void {
    let from = 0;
    for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, from)) {
      this.#hold(chunk.subarray(from, end));
      this.flush();
      from = end + 1;
    }
    if (from < chunk.length) this.#hold(chunk.subarray(from));
  }

  /** Ends the current line. */
  flush(): void {
    const oversized = this.#outline !== undefined;
    const line = (this.#outline?.text() ?? Buffer.concat(this.#parts).toString()).trim();
    this.#parts = [];
    this.#bytes = 0;
    this.#outline = undefined;
    if (line) this.#onLine(line, oversized);
  }

  #hold(part: Buffer): void {
    this.#bytes += part.length;
    this.#parts.push(part);
    if (this.#bytes <= this.#bytesMax) return;
    this.#outline ??= new Outline();
    for (const held of this.#parts.splice(0)) this.#outline.add(held);
  }
}
