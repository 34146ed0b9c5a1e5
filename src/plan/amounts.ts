// Numbers as people write them, with the currency that may stand beside one.
import { jsonSpelling } from "../common/document-parts.ts";
import { type JsonNumber, numberOf } from "../common/number.ts";

/** Signs and words, each with the currencies that it may mean. */
const marks: ReadonlyMap<string, string[]> = new Map(
  Object.entries({
    "dollar dollars": "USD CAD AUD NZD SGD HKD TWD",
    "€ euro euros": "EUR",
    "£ pound pounds": "GBP EGP",
    "¥ ￥": "JPY CNY",
    "円 yen": "JPY",
    "元 yuan rmb": "CNY",
    "₹ rupee rupees": "INR PKR LKR NPR",
    "₩": "KRW",
    "₽ ruble rubles rouble roubles": "RUB",
    "franc francs": "CHF",
    "peso pesos": "MXN ARS CLP COP PHP",
    "kr krona kronor krone kroner": "SEK NOK DKK ISK",
    "zł zloty": "PLN",
    us$: "USD",
    "c$ ca$": "CAD",
    "a$ au$": "AUD",
    "r$ reais": "BRL",
  }).flatMap(([names, codes]) => names.split(" ").map((name): [string, string[]] => [name, codes.split(" ")])),
);
const commonCodes = new Set([...marks.values()].flat());

let isoCodes: Set<string> | undefined;

/** In lower case only the common codes count, as "all", "top" and "try" are codes too. */
function isCode(text: string): boolean {
  if (!/^[A-Z]{3}$/.test(text)) return commonCodes.has(text.toUpperCase());
  isoCodes ??= new Set(Intl.supportedValuesOf("currency"));
  return isoCodes.has(text);
}

export const isCurrencyMark = (text: string): boolean =>
  /^[A-Za-z]{0,3}\p{Sc}$/u.test(text) || marks.has(text.toLowerCase()) || isCode(text);

function signsOf(currency: string): string[] {
  return (["symbol", "narrowSymbol"] as const).flatMap((currencyDisplay) =>
    new Intl.NumberFormat("en", { style: "currency", currency, currencyDisplay })
      .formatToParts(0)
      .flatMap(({ type, value }) => (type === "currency" ? [value] : [])),
  );
}

/** Whether an amount with this mark is in `currency`. With no currency, only `$` is taken. */
export function fitsCurrency(mark: string, currency: string | undefined): boolean {
  if (currency === undefined || !/^[A-Z]{3}$/.test(currency)) return mark === "$";
  const word = mark.toLowerCase();
  return word === currency.toLowerCase() || marks.get(word)?.includes(currency) || signsOf(currency).includes(mark);
}

/** Whether a text names the currency of this mark, by a sign, a code or a word. */
export function namesCurrency(text: string, mark: string): boolean {
  const codes = marks.get(mark.toLowerCase()) ?? [mark.toUpperCase()];
  const words = text.replace(/([a-z])([A-Z])/g, "$1 $2").match(/\p{Sc}|\p{L}+/gu) ?? [];
  return words.some((word) =>
    (marks.get(word.toLowerCase()) ?? [word.toUpperCase()]).some((code) => codes.includes(code)),
  );
}

export interface WrittenAmount {
  /** "ambiguous" where the writer's country decides the value: `1.000`, `80,50`, `1.000,50`. */
  value: JsonNumber | "ambiguous";
  /** The signs, codes or words of currencies that stand beside it. */
  marks: string[];
}

const amount = /^([-+]?)(?:([\p{L}\p{Sc}]+)\s?)?([-+]?)([\d.,]+)(?:\s?([\p{L}\p{Sc}]+))?$/u;

/** Reads `1000`, `$1,000`, `80.50 EUR` or `-3`, with every digit. */
export function readAmount(text: string): WrittenAmount | undefined {
  const [, outer, before, inner, digits, after] = amount.exec(text.trim()) ?? [];
  const marks = [before, after].filter((mark) => mark !== undefined);
  if (digits === undefined || (outer && inner) || !marks.every(isCurrencyMark)) return undefined;
  if (/^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/.test(digits)) return { value: "ambiguous", marks };
  if (!/^(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d+)?$/.test(digits))
    return /^\d+,\d+$/.test(digits) ? { value: "ambiguous", marks } : undefined;
  const value = numberOf(jsonSpelling(`${outer}${inner}${digits}`.replaceAll(",", "")));
  return { value: value === 0 ? 0 : value, marks };
}

/** As `readAmount`, for a place that takes one currency. An amount in any other is "foreign". */
export function readNumber(text: string, currency?: string): JsonNumber | "ambiguous" | "foreign" | undefined {
  const read = readAmount(text);
  return read?.marks.some((mark) => !fitsCurrency(mark, currency)) ? "foreign" : read?.value;
}
