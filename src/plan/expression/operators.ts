import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { ExactNumber } from "../../common/number.ts";
import { didYouMean } from "../../common/suggest.ts";
import { shorten } from "../wording.ts";
import { arithmetic, order } from "./numbers.ts";
import { cachedByText, ExpressionError, library, summaryOf } from "./parse.ts";
import { addTimes, isTime, nanosOf } from "./time.ts";
import { isMapping, isNumber, keysOf, kindOf, type Meter, Optional, sizes, type Value } from "./values.ts";

const parseInLibrary = cachedByText((source) => library.parse(source));

/** Has the library evaluate `source`, in which `v0`, `v1`... are the operands. */
export function inLibrary(source: string, operands: Value[]): Value {
  try {
    return parseInLibrary(source)(Object.fromEntries(operands.map((value, index) => [`v${index}`, value])));
  } catch (error) {
    throw new ExpressionError(shorten(summaryOf(error)));
  }
}

/** A timestamp, duration, bytes, uint or type. */
const isLibraryValue = (value: Value): boolean =>
  typeof value === "object" &&
  value !== null &&
  !Array.isArray(value) &&
  !isMapping(value) &&
  !(value instanceof ExactNumber) &&
  !(value instanceof Optional);

/** The library knows no exact number, so beside one its uint counts as the int of the same value. */
const besideExact = (value: Value, other: Value): Value =>
  other instanceof ExactNumber && value instanceof UnsignedInt ? value.valueOf() : value;

const areAlikeTimes = (left: Value, right: Value): boolean =>
  isTime(left) && isTime(right) && left instanceof Date === right instanceof Date;

export function equals(left: Value, right: Value, meter: Meter): boolean {
  meter.spend(1);
  if (typeof left === "string") meter.scan(left);
  if (left === right) return true;
  if (isNumber(left) && isNumber(right)) return order(left, right, meter) === 0;
  if (isTime(left) && isTime(right)) return areAlikeTimes(left, right) && nanosOf(left) === nanosOf(right);
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => equals(item, right[index], meter));
  }
  if (isMapping(left) && isMapping(right)) {
    const keys = keysOf(left, meter);
    if (keys.length !== keysOf(right, meter).length) return false;
    return keys.every((key) => Object.hasOwn(right, key) && equals(left[key], right[key], meter));
  }
  if (left instanceof Optional && right instanceof Optional) return equals(left.value, right.value, meter);
  if (left instanceof Optional || right instanceof Optional) {
    // Plain CEL says false, and a rule such as `args.?to != 'x'` would then let everything through.
    throw new ExpressionError(
      "an optional is compared with a plain value",
      "Add .orValue(default) after the .? field.",
    );
  }
  return (isLibraryValue(left) || isLibraryValue(right)) && viaLibrary("==", left, right, meter) === true;
}

function viaLibrary(operator: string, left: Value, right: Value, meter: Meter): Value {
  meter.spend(20);
  if ((isTime(left) && typeof right === "string") || (isTime(right) && typeof left === "string")) {
    const hint = "A time in data is text: read it with timestamp(), date() or duration(). string() writes one as text.";
    throw new ExpressionError(`${operator} does not take ${kindOf(left)} and ${kindOf(right)}`, hint);
  }
  const [a, b] = [besideExact(left, right), besideExact(right, left)];
  if (a !== left || b !== right) return binary(operator, a, b, meter);
  for (const operand of [left, right]) if (operand instanceof Uint8Array) meter.allocate(operand.length);
  return inLibrary(`v0 ${operator} v1`, [left, right]);
}

function contains(collection: Value, value: Value, meter: Meter): boolean {
  if (Array.isArray(collection)) return collection.some((item) => equals(item, value, meter));
  if (isMapping(collection)) return lookUp(collection, value) !== undefined;
  const hint = typeof collection === "string" ? "For text write a.contains(b)." : undefined;
  throw new ExpressionError(`"in" needs a list or a mapping, not ${kindOf(collection)}`, hint);
}

function compare<T>(operator: string, left: T, right: T): boolean {
  if (operator === "<") return left < right;
  if (operator === "<=") return left <= right;
  return operator === ">" ? left > right : left >= right;
}

export function binary(operator: string, left: Value, right: Value, meter: Meter): Value {
  if (operator === "==" || operator === "!=") return equals(left, right, meter) === (operator === "==");
  if (operator === "in") return contains(right, left, meter);
  const orders = operator[0] === "<" || operator[0] === ">";
  if (isNumber(left) && isNumber(right))
    return orders ? compare(operator, order(left, right, meter), 0) : arithmetic(operator, left, right, meter);
  if (isTime(left) && isTime(right)) {
    meter.spend(10);
    if (orders && areAlikeTimes(left, right)) return compare(operator, nanosOf(left), nanosOf(right));
    const time = operator === "+" || operator === "-" ? addTimes(operator, left, right) : undefined;
    if (time) return time;
  }
  if (orders && typeof left === "boolean" && typeof right === "boolean") return compare(operator, left, right);
  if (typeof left === "string" && typeof right === "string" && (orders || operator === "+")) {
    meter.scan(left);
    if (orders) return compare(operator, left, right);
    meter.allocate(sizes.item + left.length + right.length);
    return left + right;
  }
  if (orders && left instanceof Uint8Array && right instanceof Uint8Array) {
    meter.spend(left.length >> 5);
    return compare(operator, Buffer.compare(left, right), 0);
  }
  if (operator === "+" && Array.isArray(left) && Array.isArray(right)) {
    meter.allocate(sizes.container + (left.length + right.length) * sizes.item);
    return left.concat(right);
  }
  if (isLibraryValue(left) || isLibraryValue(right)) return viaLibrary(operator, left, right, meter);
  const hint =
    typeof left === "string" || typeof right === "string" ? "Convert one with string() or double()." : undefined;
  throw new ExpressionError(`${operator} does not take ${kindOf(left)} and ${kindOf(right)}`, hint);
}

export const isKey = (value: Value): boolean =>
  typeof value !== "object" || value instanceof ExactNumber || value instanceof UnsignedInt;

/** A field or item, or undefined where there is none. */
export function lookUp(container: Value, key: Value): Value {
  if (key instanceof UnsignedInt) return lookUp(container, key.valueOf());
  if (Array.isArray(container))
    return typeof key === "number" || typeof key === "bigint" ? container[Number(key)] : undefined;
  if (!isMapping(container) || !isKey(key)) return undefined;
  return Object.hasOwn(container, String(key)) ? container[String(key)] : undefined;
}

export function noSuchKey(container: Value, key: Value, meter: Meter): ExpressionError {
  const name = isKey(key) ? shorten(String(key), 60) : kindOf(key);
  if (Array.isArray(container) && isNumber(key)) {
    return new ExpressionError(`a list of ${container.length} has no item ${name}`, "Test its size() first.");
  }
  if (!isMapping(container)) return new ExpressionError(`${kindOf(container)} has no field "${name}"`);
  const hint = `If it may be absent, use has() or .? with orValue().${didYouMean(name, keysOf(container, meter))}`;
  return new ExpressionError(`there is no field "${name}"`, hint);
}
