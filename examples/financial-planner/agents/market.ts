import { z } from "zod";
import { formatCents, toCents } from "../money.ts";
import { funds } from "../sample-data.ts";
import { type Agent, readData } from "./agent.ts";

const query = z.object({ symbols: z.array(z.string()).optional() });
const known = funds.map(({ symbol }) => symbol);

export const market: Agent = {
  name: "Market-data agent",
  skill: "prices",
  description:
    `Gives the latest price and a year of monthly prices for the funds ${funds.map((fund) => `${fund.symbol} (${fund.name})`).join(", ")}. ` +
    "Name the symbols in `text`; if none is named, it gives them all.",

  async run({ text, data, progress }) {
    const named = readData(query, data).symbols ?? known.filter((symbol) => text.toUpperCase().includes(symbol));
    const unknown = named.filter((symbol) => !known.includes(symbol));
    if (unknown.length > 0) throw new Error(`No prices for ${unknown.join(", ")}; only for ${known.join(", ")}.`);
    const chosen = funds
      .filter(({ symbol }) => named.length === 0 || named.includes(symbol))
      .map((fund) => ({ ...fund, price: fund.closes.at(-1) ?? 0 }));
    progress(`Reading the prices of ${chosen.length} funds`);
    const quotes = chosen.map(({ symbol, price }) => `${symbol} ${formatCents(toCents(price))}`);
    return { funds: chosen, summary: `${quotes.join(", ")}.` };
  },
};
