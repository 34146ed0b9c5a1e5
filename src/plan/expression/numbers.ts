// CEL's numbers: an int is a bigint, and a number from data is a double or, where that would change it, exact.
import { compareNumbers, ExactNumber, numberOf, plainDigits } from "../../common/number.ts";
import { calculate, type Numeric, rounded } from "../decimal.ts";
import { ExpressionError } from "./parse.ts";
import type { Meter } from "./values.ts";

/** An operation on exact numbers takes as long as this many others, and more with its digits. */
const exactWork = 20;

export function exactly<T>(operands: Numeric[], meter: Meter, work: () => T): T {
  meter.spend(exactWork + ((operands.join("").length * exactWork) >> 3));
  try {
    return work();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new ExpressionError(error.message, "If an approximate result will do, wrap the long number in double().");
  }
}

/** Negative, zero or positive, and NaN if either is. */
export function order(left: Numeric, right: Numeric, meter: Meter): number {
  if (!(left instanceof ExactNumber) && !(right instanceof ExactNumber))
    return left < right ? -1 : left > right ? 1 : left <= right ? 0 : Number.NaN;
  if (typeof left === "number" && !Number.isFinite(left)) return left;
  if (typeof right === "number" && !Number.isFinite(right)) return -right;
  return exactly([left, right], meter, () => compareNumbers(left, right));
}

/** Whether a double would drop digits of it. `1.5e16` has none to drop. */
function isLong(value: Numeric): boolean {
  if (typeof value === "number") return false;
  const double = Number(value);
  if (typeof value === "bigint") return !Number.isSafeInteger(double);
  return !/e/i.test(value.text) || !Number.isFinite(double) || compareNumbers(double, value) !== 0;
}

function apply<T extends number | bigint>(operator: string, left: T, right: T): T {
  // The operators are the same for two bigints as for two numbers, which the types cannot say.
  const [a, b] = [left, right] as [number, number];
  return (
    operator === "+" ? a + b : operator === "-" ? a - b : operator === "*" ? a * b : operator === "/" ? a / b : a % b
  ) as T;
}

export function checkedInt(value: bigint): bigint {
  if (BigInt.asIntN(64, value) === value) return value;
  throw new ExpressionError("a number overflows the 64 bits of an int");
}

/** From here on a double is written with an exponent, and nobody takes it for a count or an id. */
const wholeMax = 1e21;

export function arithmetic(operator: string, left: Numeric, right: Numeric, meter: Meter): Numeric {
  if ((operator === "/" || operator === "%") && order(right, 0, meter) === 0)
    throw new ExpressionError("it divides by zero");
  if (typeof left === "bigint" && typeof right === "bigint") return checkedInt(apply(operator, left, right));
  if (isLong(left) || isLong(right)) return exactly([left, right], meter, () => calculate(operator, left, right));
  const [a, b] = [Number(left), Number(right)];
  const result = apply(operator, a, b);
  if (!Number.isFinite(result)) throw new ExpressionError("a number overflows");
  if (Math.abs(result) <= Number.MAX_SAFE_INTEGER || operator === "/") return result;
  if (![a, b].every((operand) => Number.isInteger(operand) && Math.abs(operand) < wholeMax)) return result;
  // Whole numbers stay exact when they outgrow a double.
  const exact = exactly([a, b], meter, () => calculate(operator, a, b));
  return compareNumbers(exact, result) === 0 ? result : exact;
}

/** Toward zero. */
export function toInt(value: Numeric, meter: Meter): bigint {
  if (typeof value === "bigint") return checkedInt(value);
  if (typeof value === "number" && Number.isFinite(value)) return checkedInt(BigInt(Math.trunc(value)));
  const whole = exactly([value], meter, () => rounded(value, 0, "trunc"));
  return checkedInt(BigInt(plainDigits(whole)));
}

/** A literal with a point or an exponent, which the parser has read as `double`. */
export function decimalLiteral(double: number, spelled: string): Numeric {
  return compareNumbers(double, spelled) === 0 ? double : numberOf(spelled);
}
