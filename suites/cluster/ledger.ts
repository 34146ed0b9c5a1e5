// A real MCP server over HTTP that outlives any worker, with a ledger that the test reads.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

export interface Bank {
  url: string;
  /** The payees, in order. */
  paid: string[];
  /** Payments with `hold` are made at once, and answered only now. */
  reply(): void;
  close(): void;
}

const result = (output: Record<string, unknown>) => ({ content: [], structuredContent: output });
const read = { readOnlyHint: true };

export async function startBank(): Promise<Bank> {
  const paid: string[] = [];
  const held: (() => void)[] = [];
  const tools = (): McpServer => {
    const server = new McpServer({ name: "bank", version: "1" });
    const payment = z.object({ to: z.string(), amount: z.number(), hold: z.boolean().optional() });
    server.registerTool("pay", { inputSchema: payment }, async ({ to, hold }) => {
      paid.push(to);
      if (hold) await new Promise<void>((resolve) => held.push(resolve));
      return result({ paid: to });
    });
    server.registerTool("find", { inputSchema: z.object({ to: z.string() }), annotations: read }, ({ to }) =>
      result({ found: paid.includes(to) }),
    );
    server.registerTool("statement", { inputSchema: z.object({ lines: z.number() }), annotations: read }, (args) => ({
      content: [{ type: "text", text: "a private line of 25 long".repeat(args.lines) }],
    }));
    return server;
  };
  const http = createServer(toNodeHandler(createMcpHandler(tools))).listen(0, "127.0.0.1");
  await once(http, "listening");
  return {
    url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`,
    paid,
    reply() {
      for (const resolve of held.splice(0)) resolve();
    },
    close() {
      http.close().closeAllConnections();
    },
  };
}
