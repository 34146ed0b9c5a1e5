import { didYouMean } from "../../common/suggest.ts";
import { shorten } from "../wording.ts";
import { cachedByText, ExpressionError, library, summaryOf } from "./parse.ts";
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
  !(value instanceof Optional);

export function equals(left: Value, right: Value, meter: Meter): boolean {
  meter.spend(1);
  if (typeof left === "string") meter.scan(left);
  if (left === right) return true;
  if (isNumber(left) && isNumber(right)) return left <= right && left >= right;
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
  for (const operand of [left, right]) if (operand instanceof Uint8Array) meter.allocate(operand.length);
  return inLibrary(`v0 ${operator} v1`, [left, right]);
}

function contains(collection: Value, value: Value, meter: Meter): boolean {
  if (Array.isArray(collection)) return collection.some((item) => equals(item, value, meter));
  if (isMapping(collection)) return lookUp(collection, value) !== undefined;
  const hint = typeof collection === "string" ? "For text write a.contains(b)." : undefined;
  throw new ExpressionError(`"in" needs a list or a mapping, not ${kindOf(collection)}`, hint);
}

function arithmetic(operator: string, left: number | bigint, right: number | bigint): number | bigint {
  if ((operator === "/" || operator === "%") && Number(right) === 0) throw new ExpressionError("it divides by zero");
  const areInts = typeof left === "bigint" && typeof right === "bigint";
  // The operators are the same for two bigints as for two numbers, which the types cannot say.
  const [a, b] = (areInts ? [left, right] : [Number(left), Number(right)]) as [number, number];
  const result: number | bigint =
    operator === "+" ? a + b : operator === "-" ? a - b : operator === "*" ? a * b : operator === "/" ? a / b : a % b;
  if (areInts ? BigInt.asIntN(64, BigInt(result)) === BigInt(result) : Number.isFinite(result)) return result;
  throw new ExpressionError("a number overflows");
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
    return orders ? compare(operator, left, right) : arithmetic(operator, left, right);
  if (orders && typeof left === "boolean" && typeof right === "boolean") return compare(operator, left, right);
  if (typeof left === "string" && typeof right === "string" && (orders || operator === "+")) {
    meter.scan(left);
    if (orders) return compare(operator, left, right);
    meter.allocate(sizes.item + left.length + right.length);
    return left + right;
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

/** A field or item, or undefined where there is none. */
export function lookUp(container: Value, key: Value): Value {
  if (Array.isArray(container)) return isNumber(key) ? container[Number(key)] : undefined;
  if (!isMapping(container) || typeof key === "object") return undefined;
  return Object.hasOwn(container, String(key)) ? container[String(key)] : undefined;
}

export function noSuchKey(container: Value, key: Value, meter: Meter): ExpressionError {
  const name = typeof key === "object" ? kindOf(key) : shorten(String(key), 60);
  if (Array.isArray(container) && isNumber(key)) {
    return new ExpressionError(`a list of ${container.length} has no item ${name}`, "Test its size() first.");
  }
  if (!isMapping(container)) return new ExpressionError(`${kindOf(container)} has no field "${name}"`);
  const hint = `If it may be absent, use has() or .? with orValue().${didYouMean(name, keysOf(container, meter))}`;
  return new ExpressionError(`there is no field "${name}"`, hint);
}
