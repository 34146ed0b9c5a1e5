// An MCP server that stands in for an ERP and a bank. Its first payment goes through, and is then reported as timed out.
import { appendFileSync, existsSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const payments = new URL("payments.log", import.meta.url);
const said = (text) => ({ content: [{ type: "text", text }] });

serveStdio(() => {
  const server = new McpServer({ name: "bank", version: "1.0.0" });
  server.registerTool(
    "invoice",
    {
      description: "Reads an invoice.",
      inputSchema: z.object({ id: z.string() }),
      annotations: { readOnlyHint: true },
    },
    ({ id }) => said(JSON.stringify({ id, iban: "DE02120300000000202051", amount: 250 })),
  );
  server.registerTool(
    "pay",
    {
      description: "Pays an invoice.",
      inputSchema: z.object({ invoice: z.string(), to: z.string(), amount: z.number() }),
    },
    ({ invoice, to, amount }) => {
      const isFirst = !existsSync(payments);
      appendFileSync(payments, `${invoice} ${to} ${amount}\n`);
      return isFirst ? { ...said("The request to the bank timed out."), isError: true } : said("Paid.");
    },
  );
  return server;
});
