import { logicLimits } from "../limits/logic.ts";
import type { Shape, Shapes } from "./shapes.ts";
import { ARRAY, FALSE, LONG_ARRAY, NULL, SHAPE, STRING, TRUE } from "./tags.ts";

/** The tables of the codec. The generated source also calls its methods. */
interface CodecTables {
  readonly strings: readonly string[];
  readonly shapes: Shapes;
}

export interface Specialised {
  write(value: unknown, at: number): number;
  read(): unknown;
}

/**
 * Generates a writer and a reader for each place in the samples, such as "the items of the field `queue`". The engine
 * then sees one type at each line, which is several times faster than one function for all values. Whatever a place does
 * not expect goes to the codec, and the bytes are the same either way. Only keys and strings reach the source, as JSON.
 */
export function specialise(codec: CodecTables, samples: readonly unknown[]): Specialised | undefined {
  const generator = new Generator(codec);
  generator.place(samples, 0);
  const source = `"use strict"; const { bytes, strings } = codec; const { Array, Object } = globalThis;
    ${generator.functions.join("\n")}
    return { write: write0, read: read0 };`;
  try {
    return new Function("codec", source)(codec);
  } catch (error) {
    // Node may be run with code generation switched off.
    if (error instanceof EvalError) return undefined;
    throw error;
  }
}

/** Statements that return if they can handle the value. A writer has `value` and `at`; a reader has consumed `tag`. */
interface Branch {
  write: string;
  read: string;
}

type Fields = Record<string, unknown>;

class Generator {
  readonly functions: string[] = [];
  private readonly codec: CodecTables;
  private places = 0;

  constructor(codec: CodecTables) {
    this.codec = codec;
  }

  /** Gives the place's number. */
  place(values: readonly unknown[], depth: number): number {
    const number = this.places++;
    const branches = this.scalars(values);
    if (this.places < logicLimits.specialisedPlaces) {
      branches.push(...this.arrays(values, depth + 1), ...this.objects(values, depth + 1));
    }
    this.functions.push(`
      function write${number}(value, at) {
        ${branches.map(({ write }) => write).join("\n")}
        return codec.write(value, at, ${depth});
      }
      function read${number}() {
        const tag = codec.source[codec.cursor++];
        ${branches.map(({ read }) => read).join("\n")}
        codec.cursor--;
        return codec.read();
      }`);
    return number;
  }

  private scalars(values: readonly unknown[]): Branch[] {
    const put = (test: string, tag: number | string): string => `if (${test}) { bytes[at] = ${tag}; return at + 1; }`;
    const seen = new Set(values);
    const branches: Branch[] = [];
    if (values.some((value) => typeof value === "number")) {
      const isSmall = `typeof value === "number" && (value & 127) === value && value < ${STRING}`;
      branches.push({ write: put(isSmall, "value"), read: `if (tag < ${STRING}) return tag;` });
    }
    const literal = (value: boolean | null, tag: number): void => {
      branches.push({ write: put(`value === ${value}`, tag), read: `if (tag === ${tag}) return ${value};` });
    };
    if (seen.has(null)) literal(null, NULL);
    if (seen.has(true) || seen.has(false)) {
      literal(false, FALSE);
      literal(true, TRUE);
    }
    const short = this.codec.strings.slice(0, SHAPE - STRING).map((text, code) => ({ text, tag: STRING + code }));
    const met = short.filter(({ text }) => seen.has(text));
    if (met.length > 0) {
      // The samples are early states, so where there are few strings in all, those not yet met here are tried too.
      const tried = [...new Set([...met, ...short])].slice(0, logicLimits.specialisedStrings);
      const tests = tried.map(({ text, tag }) => put(`value === ${JSON.stringify(text)}`, tag));
      branches.push({
        write: `if (typeof value === "string") { ${tests.join("\n")} }`,
        read: `if (tag >= ${STRING} && tag < ${SHAPE}) return strings[tag - ${STRING}];`,
      });
    }
    return branches;
  }

  private arrays(values: readonly unknown[], depth: number): Branch[] {
    const arrays = values.filter((value) => Array.isArray(value));
    if (arrays.length === 0) return [];
    const item = this.place(arrays.flat(), depth);
    const { length } = arrays[0] as unknown[];
    const items = (): string[] => Array(length).fill(`read${item}()`);
    const usual = length < NULL - ARRAY ? `if (tag === ${ARRAY + length}) return [${items()}];` : "";
    const write = `if (Array.isArray(value) && at <= ${logicLimits.stateBytes}) {
      const { length } = value;
      if (length < ${NULL - ARRAY}) bytes[at++] = ${ARRAY} + length;
      else at = codec.writeCode(length, at, ${ARRAY}, ${NULL}, ${LONG_ARRAY});
      for (let index = 0; index < length; index++) at = write${item}(value[index], at);
      return at;
    }`;
    const read = `${usual}
    if (tag === ${LONG_ARRAY} || (tag >= ${ARRAY} && tag < ${NULL})) {
      const items = [];
      for (let left = tag === ${LONG_ARRAY} ? codec.readVarint() : tag - ${ARRAY}; left > 0; left--) items.push(read${item}());
      return items;
    }`;
    return [{ write, read }];
  }

  private objects(values: readonly unknown[], depth: number): Branch[] {
    const groups = new Map<Shape, Fields[]>();
    for (const value of values) {
      if (typeof value !== "object" || value === null || Array.isArray(value)) continue;
      const shape = this.codec.shapes.of(value as Fields);
      // A missing key that every object inherits would not read as undefined.
      if (!shape || shape.code >= ARRAY - SHAPE || shape.keys.some((key) => key in Object.prototype)) continue;
      if (!groups.has(shape)) groups.set(shape, []);
      groups.get(shape)?.push(value as Fields);
    }
    const [commonest] = [...groups].sort((one, other) => other[1].length - one[1].length);
    return commonest ? [this.object(...commonest, depth)] : [];
  }

  /** As many keys as the shape, and each of the shape's present, is that shape in any order. */
  private object({ code, keys }: Shape, objects: Fields[], depth: number): Branch {
    const fields = keys.map((key) => {
      const values = objects.map((object) => object[key]);
      return { key: JSON.stringify(key), place: this.place(values, depth) };
    });
    const write = `if (typeof value === "object" && value !== null && value.constructor === Object) {
      let keys = 0;
      for (const key in value) keys++;
      ${fields.map(({ key, place }) => `const field${place} = value[${key}];`).join("\n")}
      if (keys === ${keys.length} ${fields.map(({ place }) => `&& field${place} !== undefined`).join(" ")}) {
        bytes[at++] = ${SHAPE + code};
        ${fields.map(({ place }) => `at = write${place}(field${place}, at);`).join("\n")}
        return at;
      }
    }`;
    const read = `if (tag === ${SHAPE + code}) return { ${fields.map(({ key, place }) => `${key}: read${place}()`)} };`;
    return { write, read };
  }
}
