// An MCP server on stdio, whose one tool gives a megabyte of text.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

process.stdin.on("end", () => process.exit(0));
process.stdout.setMaxListeners(0);
serveStdio(() => {
  const server = new McpServer({ name: "tools", version: "1" });
  const about = { inputSchema: z.object({ n: z.number() }), annotations: { readOnlyHint: true } };
  server.registerTool("megabyte", about, ({ n }) => ({ content: [{ type: "text", text: `${n}`.padEnd(1e6, "x") }] }));
  return server;
});
