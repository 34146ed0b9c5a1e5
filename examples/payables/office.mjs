// Stand-ins for an ERP (REST), a bank and a chat (both MCP). They forget everything when this process ends.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const { PORT = 4801, BANK_DELAY_MS = 1000 } = process.env;
const pageSize = 3;

const invoices = [
  ["Acme", 240],
  ["Globex", 615.5],
  ["Initech", 4200],
  ["Umbrella", 89.9],
  ["Hooli", 1000],
  ["Vandelay", 310],
  ["Wonka", 57.25],
].map(([vendor, amount], at) => ({ id: `INV-${at + 1}`, vendor, amount, iban: `XX00-${vendor}`, status: "open" }));

/** The fault that the how-to shows: the first try to mark this invoice is refused. */
const locked = new Set(["INV-4"]);

function erp(method, { pathname, searchParams }) {
  const [, , , id, , payment] = pathname.split("/");
  if (id === undefined) {
    const rest = invoices.filter((one) => one.status === "open" && one.id > (searchParams.get("cursor") ?? ""));
    const items = rest.slice(0, pageSize);
    return [200, { items, next: rest.length > pageSize ? items.at(-1).id : null }];
  }
  const invoice = invoices.find((one) => one.id === id);
  if (!invoice) return [404, { error: `There is no invoice ${id}.` }];
  if (method !== "PUT") return [200, invoice];
  if (locked.delete(id)) return [423, { error: `${id} is being edited.` }];
  console.log(`erp:  ${id} is marked paid by ${payment}`);
  return [200, Object.assign(invoice, { status: "paid" })];
}

/** By `requestId`. The bank knows a request that it has seen, and nothing of invoices: it would pay one twice. */
const payments = new Map();

async function transfer({ requestId, invoice, to, amount }) {
  if (!payments.has(requestId)) {
    payments.set(requestId, `PAY-${payments.size + 1}`);
    console.log(`bank: paid ${amount} to ${to} for ${invoice}`);
    // The money has moved, and the reply has yet to leave: the worst time to kill the host.
    await sleep(Number(BANK_DELAY_MS));
  }
  return { payment: payments.get(requestId) };
}

function post({ text }) {
  console.log(`chat: ${text}`);
  return { posted: true };
}

/** An MCP server with one tool. */
const mcp = (name, description, fields, run) =>
  toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name, version: "1.0.0" });
      server.registerTool(name, { description, inputSchema: z.object(fields) }, async (args) => ({
        content: [{ type: "text", text: JSON.stringify(await run(args)) }],
      }));
      return server;
    }),
  );

const payment = { requestId: z.string(), invoice: z.string(), to: z.string(), amount: z.number().positive() };
const bank = mcp("transfer", "Pays an invoice.", payment, transfer);
const chat = mcp("post", "Posts to the finance channel.", { text: z.string() }, post);

const server = createServer((request, response) => {
  if (request.url === "/bank") return bank(request, response);
  if (request.url === "/chat") return chat(request, response);
  const [status, body] = erp(request.method, new URL(request.url, "http://localhost"));
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});
server.listen(Number(PORT), "127.0.0.1", () =>
  console.log(`The office is at http://127.0.0.1:${server.address().port}`),
);
