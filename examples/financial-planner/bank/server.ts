// The bank: an MCP server over Streamable HTTP.
import type { RequestListener } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { type CallToolResult, createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { hasFault } from "../faults.ts";
import { formatCents, toCents, toDollars } from "../money.ts";
import { statement } from "../sample-data.ts";
import { budgetOf } from "./budget.ts";
import { accounts, type Entry, type Ledger } from "./ledger.ts";

const dollars = z.number().describe("US dollars");
const nothing = z.object({});
const readOnly = { readOnlyHint: true };

const entrySchema = z.object({
  id: z.number(),
  time: z.string(),
  from: z.string(),
  to: z.string(),
  amount: dollars,
  reference: z.string(),
  memo: z.string(),
});

const published = ({ cents, ...entry }: Entry): z.infer<typeof entrySchema> => ({ ...entry, amount: toDollars(cents) });

const reply = (value: object): CallToolResult => ({
  content: [{ type: "text", text: JSON.stringify(value) }],
  structuredContent: { ...value },
});

const tools = {
  accounts: {
    description: "The user's account numbers. Investments are paid to the `brokerage` account.",
    inputSchema: nothing,
    outputSchema: z.object({ checking: z.string(), brokerage: z.string() }),
    annotations: readOnly,
  },
  balance: {
    description: "How much money the user has now, in checking (free to spend) and in brokerage (invested).",
    inputSchema: nothing,
    outputSchema: z.object({ checking: dollars, brokerage: dollars, summary: z.string() }),
    annotations: readOnly,
  },
  budget: {
    description: "Creates a monthly budget from the user's transactions: income, spending by category, and surplus.",
    inputSchema: nothing,
    outputSchema: z.object({
      income: dollars,
      spending: dollars,
      surplus: dollars,
      categories: z.array(z.object({ name: z.string(), amount: dollars })),
      summary: z.string(),
    }),
    annotations: readOnly,
  },
  ledger: {
    description: "The bank's record of payments and investments: the latest 50, oldest first.",
    inputSchema: z.object({ reference: z.string().optional().describe("Only the entries with this reference") }),
    outputSchema: z.object({ entries: z.array(entrySchema) }),
    annotations: readOnly,
  },
  transfer: {
    description: "Pays out of checking. Reserved for the broker agent, through which investments are made.",
    inputSchema: z.object({
      to: z.string().min(1),
      amount: dollars.positive(),
      reference: z.string(),
      memo: z.string().default(""),
      key: z.string().optional().describe("A repeat under the same key pays nothing"),
    }),
    outputSchema: entrySchema,
  },
};

function createServer(ledger: Ledger): McpServer {
  const server = new McpServer({ name: "Example bank", version: "1.0.0" });
  server.registerTool("accounts", tools.accounts, () => reply(accounts));
  server.registerTool("budget", tools.budget, () => reply(budgetOf(statement)));
  server.registerTool("balance", tools.balance, () => {
    const checking = ledger.balanceCents(accounts.checking);
    const brokerage = ledger.balanceCents(accounts.brokerage);
    const summary = `${formatCents(checking)} in checking, ${formatCents(brokerage)} in brokerage.`;
    return reply({ checking: toDollars(checking), brokerage: toDollars(brokerage), summary });
  });
  server.registerTool("ledger", tools.ledger, ({ reference }) => {
    if (hasFault("ledger-down")) throw new Error("The ledger is down for maintenance.");
    const found = ledger.entries().filter((entry) => reference === undefined || entry.reference === reference);
    return reply({ entries: found.slice(-50).map(published) });
  });
  server.registerTool("transfer", tools.transfer, ({ amount, ...transfer }) =>
    reply(published(ledger.transfer({ ...transfer, cents: toCents(amount) }))),
  );
  return server;
}

export const bankListener = (ledger: Ledger): RequestListener =>
  toNodeHandler(createMcpHandler(() => createServer(ledger)));
