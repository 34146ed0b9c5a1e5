// Invented figures. They are no one's statement and no market's prices.

/** Thirteen month-end prices in dollars, oldest first. */
export const funds = [
  {
    symbol: "VTI",
    name: "US stocks",
    closes: [241.1, 249.8, 257.3, 244.6, 253.9, 262.4, 270.2, 258.7, 266.5, 279.1, 268.4, 281.6, 287.3],
  },
  {
    symbol: "BND",
    name: "US bonds",
    closes: [71.4, 70.6, 71.5, 72.7, 71.8, 72.4, 73.9, 74.6, 73.2, 72.5, 73.8, 73.1, 74.2],
  },
  {
    symbol: "GLD",
    name: "Gold",
    closes: [188.2, 184.9, 197.6, 209.3, 204.1, 196.8, 207.7, 221.5, 226.9, 213.4, 224.8, 217.2, 229.6],
  },
];

export type Transaction = [date: string, category: string, cents: number];

/** Three months of a checking account. Spending is negative. */
export const statement: Transaction[] = [
  ["2026-01-01", "salary", 520_000],
  ["2026-01-02", "rent", -185_000],
  ["2026-01-06", "groceries", -27_418],
  ["2026-01-11", "utilities", -21_260],
  ["2026-01-15", "transport", -14_875],
  ["2026-01-20", "groceries", -30_192],
  ["2026-01-24", "leisure", -33_650],
  ["2026-02-01", "salary", 520_000],
  ["2026-02-02", "rent", -185_000],
  ["2026-02-07", "groceries", -25_733],
  ["2026-02-11", "utilities", -19_845],
  ["2026-02-14", "leisure", -48_120],
  ["2026-02-16", "transport", -16_230],
  ["2026-02-21", "groceries", -28_907],
  ["2026-03-01", "salary", 520_000],
  ["2026-03-02", "rent", -185_000],
  ["2026-03-05", "groceries", -31_064],
  ["2026-03-11", "utilities", -17_590],
  ["2026-03-17", "transport", -22_415],
  ["2026-03-19", "groceries", -26_381],
  ["2026-03-28", "leisure", -27_980],
];
