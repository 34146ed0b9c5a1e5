import { logicLimits } from "../limits/logic.ts";
import { keysOf, type Shape, Shapes } from "./shapes.ts";
import { type Specialised, specialise } from "./specialise.ts";
import {
  ARRAY,
  DOUBLE,
  FALSE,
  INTEGER,
  LONG_ARRAY,
  LONG_SHAPE,
  LONG_STRING,
  NULL,
  SHAPE,
  SPELLED_OBJECT,
  SPELLED_STRING,
  STRING,
  TRUE,
} from "./tags.ts";

const { stateBytes, stateDepth, interned, internedChars } = logicLimits;
const double = new Float64Array(1);
const doubleBytes = new Uint8Array(double.buffer);

/** A value that cannot be stored. */
export class Unencodable extends Error {}

type Fields = Record<string, unknown>;

/**
 * Writes JSON values as bytes, such that equal values, and only those, get equal bytes, and no value's bytes begin
 * another's. Key order is no difference, and a key whose value is undefined is absent.
 */
export class Codec {
  /** The last value encoded, padded with zeros to whole words. */
  readonly words = new Int32Array(stateBytes / 4 + 64);
  readonly bytes = new Uint8Array(this.words.buffer);
  readonly codes = new Map<string, number>();
  readonly strings: string[] = [];
  readonly shapes = new Shapes();
  source: Uint8Array = this.bytes;
  cursor = 0;
  private specialised: Specialised | undefined = undefined;

  /** Compiles a faster way to the same bytes for values like `samples`, which have been encoded before. */
  specialise(samples: readonly unknown[]): void {
    this.specialised = specialise(this, samples);
  }

  /** Returns the number of words. */
  encode(value: unknown): number {
    let end = this.specialised ? this.specialised.write(value, 0) : this.write(value, 0, 0);
    if (end > stateBytes) throw tooLarge();
    while (end & 3) this.bytes[end++] = 0;
    return end >> 2;
  }

  decode(source: Uint8Array, start: number): unknown {
    this.source = source;
    this.cursor = start;
    return this.specialised ? this.specialised.read() : this.read();
  }

  write(value: unknown, at: number, depth: number): number {
    if (typeof value === "number") return this.writeNumber(value, at);
    if (typeof value === "string") return this.writeString(value, at);
    if (typeof value === "boolean" || value === null) {
      this.bytes[at] = value === null ? NULL : value ? TRUE : FALSE;
      return at + 1;
    }
    if (typeof value !== "object")
      throw new Unencodable(value === undefined ? "holds undefined" : `holds a ${typeof value}`);
    if (depth > stateDepth) throw new Unencodable(`contains itself, or is nested more than ${stateDepth} deep`);
    if (at > stateBytes) throw tooLarge();
    return Array.isArray(value)
      ? this.writeArray(value, at, depth + 1)
      : this.writeObject(value as Fields, at, depth + 1);
  }

  private writeArray(items: unknown[], start: number, depth: number): number {
    const { bytes } = this;
    let at = this.writeCode(items.length, start, ARRAY, NULL, LONG_ARRAY);
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      if (typeof item === "number" && (item | 0) === item && item >= 0 && item < STRING) bytes[at++] = item;
      else at = this.write(item, at, depth);
    }
    return at;
  }

  private writeObject(fields: Fields, start: number, depth: number): number {
    if (fields.constructor !== Object) requirePlain(fields);
    const shape = this.shapes.of(fields);
    let at = start;
    if (shape) {
      at = this.writeCode(shape.code, at, SHAPE, ARRAY, LONG_SHAPE);
      for (const key of shape.keys) at = this.write(fields[key], at, depth);
      return at;
    }
    const keys = keysOf(fields);
    at = this.writeTagged(SPELLED_OBJECT, keys.length, at);
    for (const key of keys.sort()) at = this.write(fields[key], this.writeString(key, at), depth);
    return at;
  }

  private writeNumber(value: number, at: number): number {
    if ((value | 0) === value) {
      if (value < 0 || value >= STRING) return this.writeTagged(INTEGER, (value << 1) ^ (value >> 31), at);
      this.bytes[at] = value;
      return at + 1;
    }
    if (!Number.isFinite(value)) throw new Unencodable(`holds ${value}`);
    if (at > stateBytes) throw tooLarge();
    double[0] = value;
    this.bytes[at] = DOUBLE;
    this.bytes.set(doubleBytes, at + 1);
    return at + 9;
  }

  private writeString(text: string, start: number): number {
    let code = this.codes.get(text);
    if (code === undefined && this.strings.length < interned && text.length <= internedChars) {
      code = this.strings.push(text) - 1;
      this.codes.set(text, code);
    }
    if (code !== undefined) return this.writeCode(code, start, STRING, SHAPE, LONG_STRING);
    if (start + text.length > stateBytes) throw tooLarge();
    let at = this.writeTagged(SPELLED_STRING, text.length, start);
    for (let index = 0; index < text.length; index++) at = this.writeVarint(text.charCodeAt(index), at);
    return at;
  }

  /** One byte if `code` fits the range from `first` up to `end`, else `tag` and the code. */
  writeCode(code: number, at: number, first: number, end: number, tag: number): number {
    if (code >= end - first) return this.writeTagged(tag, code, at);
    this.bytes[at] = first + code;
    return at + 1;
  }

  private writeTagged(tag: number, value: number, at: number): number {
    this.bytes[at] = tag;
    return this.writeVarint(value, at + 1);
  }

  private writeVarint(value: number, start: number): number {
    let at = start;
    let rest = value;
    for (; rest & ~127; rest >>>= 7) this.bytes[at++] = rest | 128;
    this.bytes[at] = rest;
    return at + 1;
  }

  read(): unknown {
    const tag = this.source[this.cursor++] as number;
    if (tag < STRING) return tag;
    if (tag < SHAPE) return this.strings[tag - STRING];
    if (tag < ARRAY) return this.readObject(this.shapes.at(tag - SHAPE));
    if (tag < NULL) return this.readArray(tag - ARRAY);
    if (tag <= TRUE) return tag === NULL ? null : tag === TRUE;
    if (tag !== DOUBLE) return this.readTagged(tag, this.readVarint());
    for (let index = 0; index < 8; index++) doubleBytes[index] = this.source[this.cursor++] as number;
    return double[0];
  }

  private readTagged(tag: number, value: number): unknown {
    if (tag === INTEGER) return (value >>> 1) ^ -(value & 1);
    if (tag === LONG_STRING) return this.strings[value];
    if (tag === LONG_SHAPE) return this.readObject(this.shapes.at(value));
    if (tag === LONG_ARRAY) return this.readArray(value);
    if (tag === SPELLED_OBJECT)
      return Object.fromEntries(Array.from({ length: value }, () => [this.read(), this.read()]));
    let text = "";
    for (let index = 0; index < value; index++) text += String.fromCharCode(this.readVarint());
    return text;
  }

  private readArray(length: number): unknown[] {
    const items = [];
    for (let index = 0; index < length; index++) items.push(this.read());
    return items;
  }

  private readObject({ keys, template }: Shape): Fields {
    const fields = { ...template };
    for (const key of keys) fields[key] = this.read();
    return fields;
  }

  readVarint(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.source[this.cursor++] as number;
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
  }
}

const tooLarge = (): Error => new Unencodable(`takes more than ${stateBytes} bytes`);

/** A plain object of another realm has another Object.prototype, so the test is that nothing lies above it. */
function requirePlain(value: object): void {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || (Object.getPrototypeOf(prototype) === null && Object.keys(prototype).length === 0)) return;
  throw new Unencodable(`holds an instance of ${prototype.constructor?.name || "a class"}`);
}
