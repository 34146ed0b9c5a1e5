// What the built-in functions share: their form, and the checks of their operands.
import { ExpressionError } from "./parse.ts";
import { isNumber, kindOf, type Meter, type Value } from "./values.ts";

/** A method's receiver is its first operand. */
export type Builtin = (operands: Value[], meter: Meter) => Value;

export function expecting<T>(kind: string, fits: (value: Value) => value is T, hint?: string): (value: Value) => T {
  return (value) => {
    if (fits(value)) return value;
    throw new ExpressionError(`a function got ${kindOf(value)} where it needs ${kind}`, hint);
  };
}

export const text = expecting("text", (value) => typeof value === "string");
export const number = expecting("a number", isNumber);
export const list = expecting("a list", (value): value is Value[] => Array.isArray(value));

/** A count or position. One that comes from JSON is a double. */
export function whole(value: Value): number {
  const count = Number(number(value));
  if (Number.isInteger(count)) return count;
  throw new ExpressionError("a function got a fraction where it needs a whole number");
}
