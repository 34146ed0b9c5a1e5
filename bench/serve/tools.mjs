// An MCP server on stdio. `gather` answers nobody until `count` calls are in flight, which proves that they are.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const done = { content: [{ type: "text", text: "done" }] };
const gathered = [];

function gather({ count }) {
  return new Promise((resolve) => {
    if (gathered.push(resolve) >= count) for (const release of gathered.splice(0)) release(done);
  });
}

function pay({ id }) {
  appendFileSync("paid.log", `${id}\n`);
  return done;
}

process.stdin.on("end", () => process.exit(0));
process.stdout.setMaxListeners(0);
serveStdio(() => {
  const server = new McpServer({ name: "tools", version: "1" });
  const read = { readOnlyHint: true };
  server.registerTool("gather", { inputSchema: z.object({ count: z.number() }), annotations: read }, gather);
  server.registerTool("pay", { inputSchema: z.object({ id: z.number() }) }, pay);
  return server;
});
