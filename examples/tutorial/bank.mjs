// The toy bank of docs/tutorial.md: an MCP server on stdio, which keeps its payments in ledger.txt.
// It uses no package, so that it runs from any folder. Build a real server on an MCP SDK.
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const tools = [
  {
    name: "balance",
    description: "How many dollars are left.",
    inputSchema: { type: "object" },
    annotations: { readOnlyHint: true },
  },
  {
    name: "pay",
    description: "Pays an amount of dollars to someone.",
    inputSchema: {
      type: "object",
      properties: { to: { type: "string" }, amount: { type: "number" } },
      required: ["to", "amount"],
    },
  },
];

function balance() {
  const payments = readFileSync("ledger.txt", { encoding: "utf8", flag: "a+" }).split("\n").filter(Boolean);
  return { dollars: payments.reduce((left, line) => left - Number.parseFloat(line), 5000) };
}

function pay({ to, amount }) {
  appendFileSync("ledger.txt", `${amount} to ${to}\n`);
  // The fault that the tutorial shows: the money has moved, and the reply never comes.
  if (to === "Initech") process.exit(1);
  return { paid: amount };
}

const methods = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "Toy bank", version: "1.0.0" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools }),
  "tools/call": ({ name, arguments: args }) => ({
    content: [{ type: "text", text: JSON.stringify({ balance, pay }[name](args)) }],
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const reply = Object.hasOwn(methods, method)
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
