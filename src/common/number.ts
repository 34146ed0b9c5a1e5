// Numbers that keep their digits. A double serves wherever it holds the value, and an `ExactNumber` elsewhere.

/** The value `digits` times ten to the `exponent`. `digits` has no zero at either end, and is empty for zero. */
interface Decimal {
  negative: boolean;
  digits: string;
  exponent: number;
}

/** A number's spelling in JSON. */
const spelling = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d+))?$/;

/** Beyond every double. A number further out keeps its exponent, since writing it in full could take any room. */
const zerosMax = 400;

/** A number that a double would change, such as a 64-bit id or a decimal of 20 digits. */
export class ExactNumber {
  /** As JSON spells it. */
  readonly text: string;

  constructor(text: string) {
    if (!spelling.test(text)) throw new TypeError(`${JSON.stringify(text)} is not a number as JSON spells one.`);
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** `JSON.stringify` cannot write these digits as a number, so it gets them as text. `stringifyJson` can. */
  toJSON(): string {
    return ExactNumber.forJson(this.text);
  }

  /** Replaced for the length of one `stringifyJson`. */
  static forJson: (text: string) => string = String;

  /** Text for a whole number, so that `BigInt(id)` and `"/orders/" + id` keep every digit. */
  [Symbol.toPrimitive](hint: string): string | number {
    return hint === "string" || /^-?\d+$/.test(this.text) ? this.text : Number(this.text);
  }
}

export type JsonNumber = number | ExactNumber;

export const isJsonNumber = (value: unknown): value is JsonNumber =>
  typeof value === "number" || value instanceof ExactNumber;

/** Any of these may be a number's text, as JSON spells it. */
type Numeric = JsonNumber | bigint | string;

function decimalOf(value: Numeric): Decimal {
  const [, sign, whole = "", fraction = "", power = "0"] = spelling.exec(String(value)) ?? [];
  if (sign === undefined) throw new RangeError(`${String(value)} is not a finite number.`);
  const all = (whole + fraction).replace(/^0+/, "");
  let end = all.length;
  while (all[end - 1] === "0") end--;
  if (end === 0) return { negative: false, digits: "", exponent: 0 };
  return {
    negative: sign === "-",
    digits: all.slice(0, end),
    exponent: Number(power) - fraction.length + all.length - end,
  };
}

/** Negative if `a` is the less, zero if they are equal, and else positive. Exact, by their decimal digits. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  const [left, right] = [decimalOf(a), decimalOf(b)];
  const signOf = ({ negative, digits }: Decimal): number => (digits === "" ? 0 : negative ? -1 : 1);
  if (signOf(left) !== signOf(right) || left.digits === "") return signOf(left) - signOf(right);
  const wider = left.digits.length + left.exponent - (right.digits.length + right.exponent);
  const larger = wider || (left.digits === right.digits ? 0 : left.digits > right.digits ? 1 : -1);
  return larger === 0 ? 0 : signOf(left) * Math.sign(larger);
}

/** The number that `text` spells in JSON: a double if that holds its value, and else an `ExactNumber`. */
export function numberOf(text: string): JsonNumber {
  const double = Number(text);
  // Between these two a double is printed as a whole number, whose last digits are then made up.
  const isPadded = Math.abs(double) > Number.MAX_SAFE_INTEGER && (Math.abs(double) < 1e21 || !/[eE]/.test(text));
  return Number.isFinite(double) && !isPadded && compareNumbers(double, text) === 0 ? double : new ExactNumber(text);
}

export const isWholeNumber = (value: Numeric): boolean => decimalOf(value).exponent >= 0;

/** With no exponent, for a URL, a form or a sentence: `0.0000001`, and not `1e-7`. */
export function plainDigits(value: Numeric): string {
  const text = String(value);
  if (!/[eE]/.test(text)) return text;
  const { negative, digits, exponent } = decimalOf(value);
  if (Math.abs(exponent) > digits.length + zerosMax) return text;
  const padded = exponent >= 0 ? digits + "0".repeat(exponent) : digits.padStart(1 - exponent, "0");
  const plain = exponent >= 0 ? padded : `${padded.slice(0, exponent)}.${padded.slice(exponent)}`;
  return (negative ? "-" : "") + (plain || "0");
}

/** The exact sum, by their decimal digits: 0.1 and 0.2 give 0.3. Throws `RangeError` if they lie too far apart. */
export function addNumbers(a: Numeric, b: Numeric): JsonNumber {
  const [left, right] = [decimalOf(a), decimalOf(b)];
  const least = Math.min(left.exponent, right.exponent);
  if (Math.abs(left.exponent - right.exponent) > 2 * zerosMax) throw new RangeError("a sum has too many digits");
  const scaled = ({ negative, digits, exponent }: Decimal): bigint =>
    BigInt(`${negative ? "-" : ""}0${digits}`) * 10n ** BigInt(exponent - least);
  return numberOf(plainDigits(`${scaled(left) + scaled(right)}e${least}`));
}

export const negated = (value: JsonNumber): JsonNumber =>
  typeof value === "number" ? 0 - value : numberOf(value.text[0] === "-" ? value.text.slice(1) : `-${value.text}`);
