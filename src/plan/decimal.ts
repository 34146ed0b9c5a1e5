// Arithmetic by decimal digits, for numbers that a double would change. Each throws `RangeError` rather than round.
import { type Json, mapLeaves } from "../common/json.ts";
import { compareNumbers, ExactNumber, type JsonNumber, numberOf, plainDigits } from "../common/number.ts";
import { expressionLimits } from "../limits/plan.ts";

export type Numeric = JsonNumber | bigint;

/** `units` times ten to the minus `places`. */
type Scaled = { units: bigint; places: number };

const tooLong = (): RangeError => new RangeError(`a number has more than ${expressionLimits.digits} digits`);

function scaled(value: Numeric): Scaled {
  const text = plainDigits(value);
  if (text.length > expressionLimits.digits || /e/i.test(text)) throw tooLong();
  if (!/\d/.test(text)) throw new RangeError("a number is not finite");
  const [whole = "", fraction = ""] = text.split(".");
  return { units: BigInt(whole + fraction), places: fraction.length };
}

const power = (places: number): bigint => 10n ** BigInt(places);

const unscaled = (units: bigint, places: number): JsonNumber => numberOf(plainDigits(`${units}e${-places}`));

/** `operator` is one of `+ - * / %`. The divisor is not zero. */
export function calculate(operator: string, left: Numeric, right: Numeric): JsonNumber {
  const [x, y] = [scaled(left), scaled(right)];
  if (operator === "*") return unscaled(x.units * y.units, x.places + y.places);
  const places = Math.max(x.places, y.places);
  const [a, b] = [x.units * power(places - x.places), y.units * power(places - y.places)];
  if (operator !== "/") return unscaled(operator === "+" ? a + b : operator === "-" ? a - b : a % b, places);
  // A quotient that ends does so within as many places as the divisor has bits.
  const more = b.toString(2).length;
  if ((a * power(more)) % b !== 0n) throw new RangeError("the quotient has no last digit, so digits would be lost");
  return unscaled((a * power(more)) / b, more);
}

/** `round` takes halves away from zero, by the decimal digits: 1.005 gives 1.01, though its double is a little less. */
export function rounded(value: Numeric, kept: number, way: "round" | "floor" | "ceil" | "trunc"): JsonNumber {
  const { units, places } = scaled(value);
  if (places <= kept) return typeof value === "bigint" ? unscaled(units, 0) : value;
  const step = power(places - kept);
  const rest = units % step;
  const sign = rest < 0n ? -1n : 1n;
  const goesAway = { round: 2n * sign * rest >= step, floor: rest < 0n, ceil: rest > 0n, trunc: false }[way];
  return unscaled(units / step + (goesAway ? sign : 0n), kept);
}

/** One spelling for each number, so that equal values are written and hashed alike. */
export const normalized = (value: Json): Json =>
  mapLeaves(value, (leaf) => {
    if (!(leaf instanceof ExactNumber)) return leaf;
    const double = Number(leaf.text);
    if (Number.isFinite(double) && compareNumbers(double, leaf) === 0) return double;
    return new ExactNumber(plainDigits(/e/i.test(leaf.text) ? leaf.text : `${leaf.text}e0`));
  });
