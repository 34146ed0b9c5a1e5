// The peer: Express and the official MCP client make the same two calls, with no plan, checks or journal.
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import express from "express";

const client = new Client({ name: "bare", version: "1" });
const tools = fileURLToPath(new URL("tools.mjs", import.meta.url));
await client.connect(new StdioClientTransport({ command: process.execPath, args: [tools] }));

const call = (name, args) => client.callTool({ name, arguments: args }, { timeout: 600_000 });
const runs = [];
const app = express().use(express.json());

app.post("/api/runs", ({ body: { inputs } }, response) => {
  const work = call("gather", { count: inputs.count }).then(() => call("pay", { id: inputs.id }));
  response.status(202).json({ run: runs.push(work) - 1 });
});

app.get("/api/runs/:id/events", async ({ params }, response) => {
  response.type("text/event-stream").flushHeaders();
  await runs[params.id];
  response.end('data: {"status":"completed"}\n\n');
});

const server = app.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () =>
  console.log(`serving at http://127.0.0.1:${server.address().port}`),
);
