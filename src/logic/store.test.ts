import fc from "fast-check";
import { expect, test } from "vitest";
import { canonical, type Json } from "../common/json.ts";
import { logicLimits } from "../limits/logic.ts";
import { Codec, Unencodable } from "./codec.ts";
import { ValueStore } from "./store.ts";

const awkward = ["", "a", "b", "__proto__", "constructor", "toString", "0", '"`${x}\\', "\u2028", "\ud800", "é😀"];
const text = fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: "binary" }));
const { value: json } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false, 0, 95, 96, -1, 2 ** 31 - 1, -(2 ** 31), 2 ** 31, 0.5, 1e300),
    fc.integer(),
    text,
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.nat(3), { minLength: 30, maxLength: 34 }),
    fc.array(fc.tuple(text, tie("value")), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));
const textOf = (value: unknown) => canonical(value as Json);
const bytesOf = (codec: Codec, value: unknown) => codec.bytes.slice(0, codec.encode(value) * 4);

function intern(store: ValueStore, value: unknown): number {
  store.stage(value);
  return store.take(true);
}

test("two values get one number exactly when they are equal, and each reads back", () => {
  const store = new ValueStore();
  const numbers = new Map<string, number>();
  // Enough to pass the point at which the encoder is compiled, and to fill the one-byte codes.
  const values = fc.sample(json, { seed: 1, numRuns: logicLimits.specialiseAtStates * 2 });
  for (const value of [...values, ...values]) {
    if (!numbers.has(textOf(value))) numbers.set(textOf(value), numbers.size);
    if (intern(store, value) !== numbers.get(textOf(value))) throw new Error(`Misnumbered: ${textOf(value)}`);
  }
  expect(store.size).toBeGreaterThan(logicLimits.specialiseAtStates);
  expect(Array.from({ length: store.size }, (_, index) => textOf(store.get(index)))).toEqual([...numbers.keys()]);
});

test("the compiled encoder writes the general one's bytes, for values like its samples and unlike them", () => {
  const state = fc.record({ phase: text, tasks: fc.array(fc.record({ n: json, on: fc.boolean() })), rest: json });
  const values = fc.array(fc.oneof(state, json), { minLength: 1, maxLength: 8 });
  const property = fc.property(values, values, (samples, others) => {
    const [general, compiled] = [new Codec(), new Codec()];
    for (const sample of samples) for (const codec of [general, compiled]) codec.encode(sample);
    compiled.specialise(samples);
    for (const value of [...samples, ...others]) {
      const bytes = bytesOf(compiled, value);
      expect(bytes.join()).toBe(bytesOf(general, value).join());
      expect(textOf(compiled.decode(bytes, 0))).toBe(textOf(value));
    }
  });
  fc.assert(property, { seed: 2, numRuns: 150 });
});

test("key order, undefined fields and the sign of zero make no difference", () => {
  const store = new ValueStore();
  const inherits = Object.assign(Object.create({ a: 0 }), { b: 2 });
  const bare = Object.assign(Object.create(null), { a: 0, b: 2 });
  const alike = [inherits, { a: 0, b: 2 }, { b: 2, a: 0 }, { a: -0, c: undefined, b: 2 }, bare];
  expect(alike.map((value) => intern(store, value))).toEqual([0, 0, 0, 0, 0]);
});

test("strings and keys past the limits of the tables are spelled out", () => {
  const store = new ValueStore();
  const long = "x".repeat(logicLimits.internedChars + 1);
  const count = logicLimits.interned + 10;
  for (let index = 0; index < count; index++) intern(store, { [`k${index}`]: `v${index}` });
  expect(store.get(count - 1)).toEqual({ [`k${count - 1}`]: `v${count - 1}` });
  expect(intern(store, { b: long, [long]: 1 })).toBe(count);
  expect(intern(store, { [long]: 1, b: long })).toBe(count);
  expect(store.get(count)).toEqual({ b: long, [long]: 1 });
});

const cyclic: unknown[] = [];
cyclic.push(cyclic);

test.each([
  ["holds undefined", [undefined]],
  ["holds NaN", { a: Number.NaN }],
  ["holds a function", { a() {} }],
  ["holds a bigint", 1n],
  ["holds an instance of Set", { a: new Set() }],
  ["contains itself", cyclic],
  ["takes more than", "x".repeat(logicLimits.stateBytes + 1)],
  ["takes more than", Array(logicLimits.stateBytes + 1000).fill(1)],
])("a value that %s is refused, compiled or not", (message, value) => {
  const codec = new Codec();
  expect(() => codec.encode(value)).toThrow(Unencodable);
  const samples = [[1], { a: { b: 1 } }, [[[]]]];
  for (const sample of samples) codec.encode(sample);
  codec.specialise(samples);
  expect(() => codec.encode(value)).toThrow(message);
});
