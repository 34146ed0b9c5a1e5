import { isObject, type Json, type JsonObject } from "../../common/json.ts";

/** How the values of one protobuf type look in JSON. */
export interface Form {
  schema: JsonObject;
  /** Completes "must be ...". */
  expects: string;
  /** What protobufjs's `fromObject` takes, or undefined if the value does not fit. */
  write(value: Json): unknown;
  /** From what its `toObject` gives, with longs, enums and bytes as strings. */
  // biome-ignore lint/suspicious/noExplicitAny: each form knows the shape of its own type.
  read(value: any): Json;
}

const same = (value: Json): Json => value;

const plain = (type: "string" | "boolean", expects: string): Form => ({
  schema: { type },
  expects,
  write: (value) => (typeof value === type ? value : undefined),
  read: same,
});

function integer(bits: 32 | 64, signed: boolean): Form {
  const [min, max] = signed ? [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n] : [0n, 2n ** BigInt(bits) - 1n];
  const digits = signed ? /^-?[0-9]{1,20}$/ : /^[0-9]{1,20}$/;
  const wide = bits === 64;
  return {
    schema: wide
      ? { type: ["integer", "string"], pattern: digits.source }
      : { type: "integer", minimum: Number(min), maximum: Number(max) },
    expects: `a whole number from ${min} to ${max}${wide ? ", written as a string if it has over 15 digits" : ""}`,
    write(value) {
      // A number past 2^53 has been rounded already, and would name another account.
      const exact = Number.isSafeInteger(value) || (wide && typeof value === "string" && digits.test(value));
      if (!exact || BigInt(String(value)) < min || BigInt(String(value)) > max) return undefined;
      return wide ? String(value) : value;
    },
    read: (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : String(value)),
  };
}

const real = (max: number): Form => ({
  schema: { type: "number" },
  expects: `a number within ±${max}`,
  write: (value) => (typeof value === "number" && Math.abs(value) <= max ? value : undefined),
  read: (value) => (Number.isFinite(value) ? value : String(value)),
});

const bytes: Form = {
  schema: { type: "string", contentEncoding: "base64" },
  expects: "base64 text",
  write: (value) =>
    typeof value === "string" && /^[\w+/-]*={0,2}$/.test(value) ? Buffer.from(value, "base64") : undefined,
  read: same,
};

export const scalarForms: Record<string, Form> = {
  string: plain("string", "text"),
  bool: plain("boolean", "true or false"),
  bytes,
  float: real(3.4028234663852886e38),
  double: real(Number.MAX_VALUE),
  ...Object.fromEntries(
    ([32, 64] as const).flatMap((bits) =>
      ["int", "sint", "sfixed", "uint", "fixed"].map((name) => [name + bits, integer(bits, !/^[uf]/.test(name))]),
    ),
  ),
};

const nanosOf = (fraction = ""): number => Number(fraction.padEnd(9, "0"));
const fractionOf = (nanos = 0): string => `.${String(Math.abs(nanos)).padStart(9, "0")}`.replace(/\.?(000)*$/, "");

const timestamp: Form = {
  schema: { type: "string", format: "date-time" },
  expects: 'a time such as "2030-01-31T09:00:00Z"',
  write(value) {
    const pattern = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/i;
    const [, day = "", time, fraction, zone] = (typeof value === "string" && pattern.exec(value)) || [];
    const ms = Date.parse(`${day}${time}${zone}`);
    // Date.parse takes 30 February for a day in March.
    if (Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day)) return undefined;
    return { seconds: ms / 1000, nanos: nanosOf(fraction) };
  },
  read: ({ seconds = 0, nanos }) => new Date(Number(seconds) * 1000).toISOString().replace(".000", fractionOf(nanos)),
};

const durationPattern = /^(-?)([0-9]{1,12})(?:\.([0-9]{1,9}))?s$/;

const duration: Form = {
  schema: { type: "string", pattern: durationPattern.source },
  expects: 'seconds such as "1.5s"',
  write(value) {
    const [, sign, seconds, fraction] = (typeof value === "string" && durationPattern.exec(value)) || [];
    return seconds && { seconds: sign + seconds, nanos: (sign ? -1 : 1) * nanosOf(fraction) };
  },
  read: ({ seconds = 0, nanos = 0 }) =>
    `${seconds < 0 || nanos < 0 ? "-" : ""}${Math.abs(seconds)}${fractionOf(nanos)}s`,
};

const mapValues = <T, U>(object: Record<string, T>, map: (value: T) => U): Record<string, U> =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));

const struct: Form = {
  schema: { type: "object" },
  expects: "an object",
  write: (value) => (isObject(value) ? { fields: mapValues(value, anyValue.write) } : undefined),
  read: ({ fields = {} }) => mapValues(fields, anyValue.read),
};

const list: Form = {
  schema: { type: "array" },
  expects: "a list",
  write: (value) => (Array.isArray(value) ? { values: value.map(anyValue.write) } : undefined),
  read: ({ values = [] }) => values.map(anyValue.read),
};

const anyValue: Form = {
  schema: {},
  expects: "any value",
  write(value) {
    if (value === null) return { nullValue: 0 };
    if (Array.isArray(value)) return { listValue: list.write(value) };
    if (isObject(value)) return { structValue: struct.write(value) };
    return { [typeof value === "boolean" ? "boolValue" : `${typeof value}Value`]: value };
  },
  read({ structValue, listValue, numberValue, stringValue, boolValue }) {
    if (structValue) return struct.read(structValue);
    return listValue ? list.read(listValue) : (numberValue ?? stringValue ?? boolValue ?? null);
  },
};

function wrapper(name: string): [string, Form] {
  const inner = scalarForms[name.toLowerCase()] as Form;
  const write: Form["write"] = (given) =>
    inner.write(given) === undefined ? undefined : { value: inner.write(given) };
  return [`${name}Value`, { ...inner, write, read: ({ value }) => inner.read(value) }];
}

const wrapped = ["Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes"].map(wrapper);
const named = { Timestamp: timestamp, Duration: duration, Struct: struct, ListValue: list, Value: anyValue };

/** The messages that JSON writes as something plainer, by their full names. */
export const wellKnownForms = new Map(
  [...Object.entries(named), ...wrapped].map(([name, form]) => [`.google.protobuf.${name}`, form]),
);
