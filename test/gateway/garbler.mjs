// An MCP server on stdio whose one write succeeds with the result that it is given, well formed or not.
import { createInterface } from "node:readline";

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "g", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "pay", inputSchema: { type: "object" } }] }),
  "tools/call": (params) => params.arguments,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: "No." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
