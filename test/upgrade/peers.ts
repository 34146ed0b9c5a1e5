// The bank and the agent that the fixtures' runs were talking to. The fixtures pin what they say of themselves.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { listen } from "../http/servers.ts";

export interface Heard {
  tool: string;
  to: string;
  amount?: number;
  key?: string;
}

const inputSchema = z.object({
  to: z.string(),
  amount: z.number().optional(),
  key: z.string().optional(),
  slow: z.boolean().optional(),
});

/** With `stalling`, as when the fixtures were made, a `slow` call gets no reply and a task does not end. */
export async function startPeers({ stalling = false } = {}) {
  const heard: Heard[] = [];
  const mcp = createMcpHandler(() => {
    const server = new McpServer({ name: "bank", version: "1" });
    for (const tool of ["pay", "transfer", "spend", "draw", "look", "statement"]) {
      const annotations = { readOnlyHint: tool === "look" || tool === "statement" };
      server.registerTool(tool, { inputSchema, annotations }, async ({ slow, ...args }) => {
        heard.push({ tool, ...args });
        if (slow && stalling) await new Promise(() => {});
        const text = tool === "statement" ? "é".repeat(20_000) : JSON.stringify({ amount: args.amount });
        return { content: [{ type: "text", text }] };
      });
    }
    return server;
  });

  const task = (id: string, state: string, more = {}) => ({
    id,
    contextId: id,
    status: { state: `TASK_STATE_${state}`, ...more },
    artifacts: state === "COMPLETED" ? [{ artifactId: "result", parts: [{ data: { shipped: id } }] }] : [],
  });
  const question = { message: { messageId: "q", role: "ROLE_AGENT", parts: [{ text: "Which address?" }] } };
  function agent({ method, params }) {
    const isAnswered = heard.some(({ tool }) => tool === "reply");
    if (params.id === "peerQuestion" && !isAnswered) return task(params.id, "INPUT_REQUIRED", question);
    if (method !== "SendMessage") return task(params.id, stalling ? "WORKING" : "COMPLETED");
    const { taskId, parts } = params.message;
    const to = taskId ?? parts.find((part) => part.data).data.to;
    heard.push({ tool: taskId ? "reply" : "ship", to });
    if (taskId) return { task: task(to, "COMPLETED") };
    return { task: to === "peerQuestion" ? task(to, "INPUT_REQUIRED", question) : task(to, "WORKING") };
  }

  const bank = toNodeHandler(mcp);
  const server = await listen(
    createServer(async (request, response) => {
      if (request.url === "/mcp") return void bank(request, response);
      const rpc = request.method === "POST" ? await json(request) : undefined;
      const card = {
        name: "Shipper",
        capabilities: { streaming: false },
        skills: [{ id: "ship", name: "ship", description: "Ships a parcel." }],
        supportedInterfaces: [{ url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
      };
      const body = rpc ? { jsonrpc: "2.0", id: rpc.id, result: agent(rpc) } : card;
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
    }),
  );
  const url: string = `http://127.0.0.1:${server.port}`;
  const config = {
    mcpServers: { bank: { url: `${url}/mcp` } },
    agents: { shipper: { url } },
    capabilities: { "bank/transfer": { idempotencyArg: "key" } },
    policy: [
      { call: "bank/pay", approve: { if: "args.amount > 100" } },
      { call: "bank/spend", total: { of: "args.amount", atMost: 100, per: "run" } },
      { call: "bank/draw", total: { of: "args.amount", atMost: 100, per: "day" } },
    ],
  };
  return { heard, config, stop: () => Promise.all([server.stop(), mcp.close()]) };
}
