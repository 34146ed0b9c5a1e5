import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { startHost, tokens } from "../peers/hosts.ts";
import { project } from "../support/cli.ts";

/** The config's entry for office.mjs, and what that has been called with. */
export function office(dir: string) {
  const log = join(dir, "calls.jsonl");
  const lines = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  return {
    log,
    server: { command: process.execPath, args: [fileURLToPath(new URL("office.mjs", import.meta.url)), log] },
    calls: (tool) =>
      lines()
        .map((line) => JSON.parse(line))
        .flatMap(({ name, args }) => (name === tool ? [args] : [])),
  };
}

/** Hosts that are given one `dir` share a store. */
export async function startGateway({ dir = project().dir, ...config } = {}, finished = onTestFinished) {
  const { server, ...seen } = office(dir);
  const own = { plans: {}, dir, mcpServers: { office: server }, gateway: ["*"], policy: [] };
  return { ...(await startHost({ ...own, ...config }, finished)), ...seen };
}

export async function connectTo(transport, { name = "agent", modern = true, form } = {}) {
  const heard = { forms: [], changes: 0 };
  const client = new Client(
    { name, version: "1" },
    {
      capabilities: form ? { elicitation: { form: {} } } : {},
      listChanged: { tools: { debounceMs: 0, onChanged: () => heard.changes++ } },
      ...(modern && { versionNegotiation: { mode: "auto" } }),
    },
  );
  if (form) client.setRequestHandler("elicitation/create", ({ params }) => heard.forms.push(params) && form);
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const call = (tool, args = {}, options) =>
    client.callTool({ name: tool.includes("__") ? tool : `office__${tool}`, arguments: args }, options);
  return { client, tools, heard, call };
}

export function connect(url, { user = "ann", token = tokens[user], session, ...options } = {}) {
  const requestInit = {
    headers: { authorization: `Bearer ${token}`, ...(session && { "Hostproof-Session": session }) },
  };
  const transport = new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit });
  return connectTo(transport, options);
}

export const words = ({ content }) => content.map(({ text }) => text).join("\n");

/** The code of a refusal, or "ok". */
export const verdict = (result) =>
  result.isError ? (/\b[A-Z]+_[A-Z_]+\b/.exec(words(result))?.[0] ?? words(result)) : "ok";
