import { parseJson, stringifyJson } from "../../common/json.ts";
import { ExactNumber, negated, numberOf, plainDigits } from "../../common/number.ts";
import { didYouMean } from "../../common/suggest.ts";
import { rounded } from "../decimal.ts";
import { type Builtin, expecting, list, number, text } from "./builtin.ts";
import { calendarFunctions, clockIn } from "./calendar.ts";
import { listFunctions } from "./lists.ts";
import { exactly, order, toInt } from "./numbers.ts";
import { binary, inLibrary } from "./operators.ts";
import { ExpressionError, library } from "./parse.ts";
import { isTime, parseTimestamp, timestampOfSeconds, timeText } from "./time.ts";
import { isMapping, isNumber, keysOf, type Meter, Optional, sizes, spliced, toJson, type Value } from "./values.ts";

const optional = expecting("an optional, as .? gives", (value) => value instanceof Optional);

const rounding =
  (way: "round" | "floor" | "ceil"): Builtin =>
  ([operand, digits = 0], meter) => {
    const [value, places] = [number(operand), Number(number(digits))];
    if (!Number.isInteger(places) || Math.abs(places) > 15)
      throw new ExpressionError("round() takes -15 to 15 whole digits");
    if (typeof value === "number" && way !== "round") return Math[way](value);
    return exactly([value], meter, () => rounded(value, places, way));
  };

const abs: Builtin = ([operand], meter) => {
  const value = number(operand);
  const plain = typeof value === "bigint" ? numberOf(String(value)) : value;
  return order(plain, 0, meter) < 0 ? negated(plain) : plain;
};

const isUtf8 = (bytes: Uint8Array): boolean => Buffer.from(Buffer.from(bytes).toString()).equals(bytes);

const string: Builtin = ([value], meter) => {
  if (isTime(value)) return timeText(value).replace(".000Z", "Z");
  if (value instanceof Uint8Array && !isUtf8(value)) throw new ExpressionError("string() got bytes that are not UTF-8");
  const hasDigits = isNumber(value) && (typeof value !== "number" || Number.isFinite(value));
  const result = hasDigits ? plainDigits(value) : (inLibrary("string(v0)", [value]) as string);
  meter.allocate(sizes.item + result.length);
  return result;
};

const int: Builtin = ([value], meter) => {
  if (value instanceof Date) return BigInt(Math.floor(value.getTime() / 1000));
  const plain = typeof value === "object" && !isNumber(value) ? value?.valueOf() : value;
  return typeof plain === "bigint" || isNumber(value) ? toInt(number(plain), meter) : inLibrary("int(v0)", [value]);
};

const timestamp: Builtin = ([value], meter) => {
  meter.spend(20);
  if (value instanceof Date) return value;
  if (typeof value === "bigint" || Number.isInteger(value)) return timestampOfSeconds(BigInt(value as number));
  return parseTimestamp(text(value));
};

/** CEL's units end at hours. A day is 24 of them, as in a plan's `timeout`. */
const duration: Builtin = ([value], meter) => {
  if (isTime(value) && !(value instanceof Date)) return value;
  const [, sign = "", days, rest] = (typeof value === "string" && /^(-?)(\d{1,7})d(\d.*)?$/.exec(value)) || [];
  meter.spend(10);
  return inLibrary("duration(v0)", [days ? `${sign}${Number(days) * 24}h${rest ?? ""}` : value]);
};

const matches: Builtin = ([whole, pattern], meter) => {
  const isMatch = meter.matcher.test(text(pattern), text(whole));
  if (isMatch !== undefined) return isMatch;
  throw new ExpressionError("matches() got a pattern that is no regular expression", "Write it in RE2's syntax.");
};

const json: Builtin = ([value], meter) => {
  if (typeof value !== "string") return stringifyJson(toJson(value, meter));
  meter.allocate(value.length * 6);
  try {
    return parseJson(value);
  } catch {
    throw new ExpressionError("json() got text that is not JSON");
  }
};

function size([value]: Value[], meter: Meter): Value {
  if (Array.isArray(value)) return BigInt(value.length);
  if (isMapping(value)) return BigInt(keysOf(value, meter).length);
  if (typeof value === "string") meter.spend(value.length >> 2);
  return inLibrary("size(v0)", [value]);
}

/** Counts before it cuts, so that the limit is met before the memory is taken. */
function countParts(whole: string, separator: string): number {
  if (separator === "") return whole.length;
  let count = 1;
  for (let at = whole.indexOf(separator); at >= 0; at = whole.indexOf(separator, at + separator.length)) count++;
  return count;
}

const split: Builtin = ([operand, by, most = -1], meter) => {
  const [whole, separator, partsMax] = [text(operand), text(by), Number(number(most))];
  meter.allocate(whole.length + countParts(whole, separator) * sizes.item * 2);
  const parts = separator === "" ? [...whole] : whole.split(separator);
  if (partsMax < 0 || parts.length <= partsMax) return parts;
  return partsMax === 0 ? [] : [...parts.slice(0, partsMax - 1), parts.slice(partsMax - 1).join(separator)];
};

const join: Builtin = ([items, by = ""], meter) => {
  const separator = text(by);
  const parts = list(items).map((item) => (typeof item === "string" ? item : spliced(toJson(item, meter))));
  meter.spend(parts.length);
  meter.allocate(parts.reduce((sum, part) => sum + part.length + separator.length, 0));
  return parts.join(separator);
};

const replace: Builtin = ([whole, from, to], meter) => join([split([whole, from], meter), to], meter);

const sum: Builtin = ([items], meter) => {
  meter.spend(list(items).length);
  return list(items).reduce((total, item) => binary("+", total, number(item), meter), 0n);
};

const extreme =
  (operator: "<" | ">"): Builtin =>
  (operands, meter) => {
    const items = (operands.length === 1 ? list(operands[0]) : operands).map(number);
    if (items.length === 0) throw new ExpressionError("an empty list has no least or greatest item");
    meter.spend(items.length);
    return items.reduce((best, item) => (binary(operator, item, best, meter) ? item : best));
  };

/** What CEL lacks, and what must be metered or take any JSON. The library has the rest. */
const builtins = new Map<string, Builtin>(
  Object.entries({
    ...listFunctions,
    ...calendarFunctions,
    "round/1": rounding("round"),
    "round/2": rounding("round"),
    "json/1": json,
    "abs/1": abs,
    "floor/1": rounding("floor"),
    "ceil/1": rounding("ceil"),
    "string/1": string,
    "int/1": int,
    "uint/1": ([value]) => inLibrary("uint(v0)", [value instanceof ExactNumber ? plainDigits(value) : value]),
    "double/1": ([value]) => (isNumber(value) ? Number(value) : inLibrary("double(v0)", [value])),
    "timestamp/1": timestamp,
    "duration/1": duration,
    "matches/2": matches,
    ".matches/1": matches,
    "sum/1": sum,
    ".sum/0": sum,
    "min/1": extreme("<"),
    "min/2": extreme("<"),
    "max/1": extreme(">"),
    "max/2": extreme(">"),
    "size/1": size,
    ".size/0": size,
    "dyn/1": ([value]) => value,
    "type/1": ([value]) =>
      inLibrary("type(v0)", [
        isMapping(value) ? {} : Array.isArray(value) ? [] : value instanceof ExactNumber ? 0 : value,
      ]),
    ".split/1": split,
    ".split/2": split,
    ".join/0": join,
    ".join/1": join,
    ".replace/2": replace,
    ".hasValue/0": ([value]) => optional(value).value !== undefined,
    ".value/0": ([value]) => {
      if (optional(value).value === undefined) throw new ExpressionError("an optional has no value", "Use orValue().");
      return optional(value).value;
    },
  } satisfies Record<string, Builtin>),
);

let known: Set<string> | undefined;

/** Every function, as `Analysis.calls` writes them. */
function knownCalls(): Set<string> {
  known ??= new Set([
    ...builtins.keys(),
    ...library
      .getDefinitions()
      .functions.map(({ receiverType, name, params }) => `${receiverType ? "." : ""}${name}/${params.length}`),
  ]);
  return known;
}

const nameOf = (call: string): string => call.replace(/^\.|\/\d+$/g, "");

/** Explains a call of a function that does not exist, or not in that form. */
export function checkCall(call: string): ExpressionError | undefined {
  if (builtins.has(call) || knownCalls().has(call)) return undefined;
  const name = nameOf(call);
  const forms = [...knownCalls()]
    .filter((other) => nameOf(other) === name)
    .map((other) => `${other[0] === "." ? "x." : ""}${name}(${[..."abc"].slice(0, Number(other.at(-1))).join(", ")})`);
  if (forms.length > 0) return new ExpressionError(`${name} is not called like this`, `Write ${forms.join(" or ")}.`);
  const hint = `Use a function of CEL, such as size, string, split, join, map or filter.`;
  return new ExpressionError(`there is no function ${name}`, hint + didYouMean(name, [...knownCalls()].map(nameOf)));
}

export function callFunction(name: string, isMethod: boolean, operands: Value[], meter: Meter): Value {
  const count = operands.length - (isMethod ? 1 : 0);
  const builtin = builtins.get(`${isMethod ? "." : ""}${name}/${count}`);
  for (const operand of operands) if (typeof operand === "string") meter.scan(operand);
  if (builtin) return builtin(operands, meter);
  // The library builds a formatter for each use of a time zone, and knows no offsets.
  if (isMethod && count === 1 && operands[0] instanceof Date)
    return callFunction(name, true, [clockIn(operands[0], operands[1], meter)], meter);
  meter.spend(10);
  if (operands[0] instanceof Uint8Array) meter.allocate(operands[0].length * 6);
  // A position that comes from JSON is a double, and the library wants an int.
  const given = operands.map((value, at) =>
    isMethod && at > 0 && Number.isInteger(value) ? BigInt(value as number) : value,
  );
  const names = operands.map((_, at) => `v${at}`);
  const result = inLibrary(`${isMethod ? `${names.shift()}.` : ""}${name}(${names.join(",")})`, given);
  if (typeof result === "string" || result instanceof Uint8Array) meter.allocate(sizes.item + result.length);
  return result;
}
