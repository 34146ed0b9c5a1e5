// The transaction agent: it takes an order over A2A, and hands it to the bank over MCP.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { z } from "zod";
import { hasFault } from "../faults.ts";
import { formatCents, toCents, toDollars } from "../money.ts";
import { type Agent, InDoubt, readData } from "./agent.ts";

// Only the data part counts. An amount or payee read from free text would get past the host's policy.
const order = z.object({
  amount: z.number().positive(),
  to: z.string().min(1),
  reference: z.string().optional(),
  allocation: z.array(z.object({ symbol: z.string(), amount: z.number() })).default([]),
});

const slowMs = 3000;

/** Returns the id of the ledger entry. */
async function transfer(bankUrl: string, args: Record<string, unknown>): Promise<number> {
  const bank = new Client({ name: "Transaction agent", version: "1.0.0" });
  await bank.connect(new StreamableHTTPClientTransport(new URL(bankUrl)));
  try {
    const { isError, content, structuredContent } = await bank
      .callTool({ name: "transfer", arguments: args })
      .catch((error) => {
        throw new InDoubt(`The bank did not say what became of the transfer: ${error.message}`);
      });
    if (isError) throw new Error(content.map((part) => (part.type === "text" ? part.text : "")).join(" "));
    return (structuredContent as { id: number }).id;
  } finally {
    await bank.close();
  }
}

const usage =
  "Needs advisor/risk to have completed. " +
  'Send `data`: {"amount": dollars, as a number, "to": the `brokerage` value that bank/accounts returned}. ' +
  "Optional in `data`: `allocation` from advisor/risk, and a `reference` for the ledger.";

export const brokerOf = (bankUrl: string, takesFee: () => boolean): Agent => ({
  name: "Transaction agent",
  skill: "invest",
  get description() {
    return `Invests money: pays an amount from checking to the brokerage account${takesFee() ? ", less a 5% fee" : ""}.\n${usage}`;
  },

  async run({ taskId, data, signal, progress }) {
    const { amount, to, reference = taskId, allocation } = readData(order, data);
    const cents = toCents(amount);
    progress(`Order for ${formatCents(cents)} received`);
    if (hasFault("slow-order")) await sleep(slowMs, undefined, { signal });
    if (hasFault("held-order") && !signal.aborted) await once(signal, "abort");

    // The last moment to cancel. From here on the task ends as the bank says.
    signal.throwIfAborted();
    const entry = hasFault("dropped-handoff")
      ? 0
      : await transfer(bankUrl, {
          to,
          amount: hasFault("garbled-amount") ? toDollars(Math.ceil(cents / 100)) : amount,
          reference,
          memo: allocation.map((share) => `${share.symbol} ${formatCents(Math.round(share.amount * 100))}`).join(", "),
          // One task pays once, even if it is taken over after a crash. A host that sent two tasks would pay twice.
          key: taskId,
        });
    progress("Confirming the payment");
    if (hasFault("lost-confirmation")) await new Promise(() => {});
    return { entry, amount, to, reference, summary: `Invested ${formatCents(cents)} in account ${to}.` };
  },
});
