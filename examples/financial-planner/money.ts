// Callers speak dollars. Everything that is stored or added up is whole cents.

export function toCents(dollars: number): number {
  const cents = Math.round(dollars * 100);
  if (!Number.isSafeInteger(cents) || cents / 100 !== dollars) {
    throw new Error(`${dollars} is not a whole number of cents.`);
  }
  return cents;
}

export const toDollars = (cents: number): number => cents / 100;

export function formatCents(cents: number): string {
  const [whole = "", fraction] = toDollars(Math.abs(cents)).toFixed(2).split(".");
  return `${cents < 0 ? "-" : ""}$${whole.replace(/\B(?=(\d{3})+$)/g, ",")}.${fraction}`;
}

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Shares out an amount by weights that add up to 1. Rounding the running total loses no cent and invents none. */
export function split(cents: number, weights: number[]): number[] {
  const upTo = (count: number): number =>
    count === weights.length ? cents : Math.round(cents * sum(weights.slice(0, count)));
  return weights.map((_, index) => upTo(index + 1) - upTo(index));
}
