// An MCP server on stdio whose tools do nothing, so that all the time measured is the way there and back.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "bank", version: "1" });
  const inputSchema = z.object({ id: z.string() });
  const reply = ({ id }) => ({ content: [{ type: "text", text: JSON.stringify({ id, iban: `DE-${id}` }) }] });
  server.registerTool("read", { description: "Reads.", inputSchema, annotations: { readOnlyHint: true } }, reply);
  server.registerTool("write", { description: "Writes.", inputSchema }, reply);
  return server;
});
