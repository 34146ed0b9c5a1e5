// A server of the older era, written by hand so that it can misbehave. Its arguments name its faults.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const has = (fault) => process.argv.includes(fault);
const record = (line) => process.env.RECORD && appendFileSync(process.env.RECORD, `${line}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const waiting = new Map();
const waitFor = (key) => new Promise((resolve) => waiting.set(key, resolve));
let asked = 0;
const request = (method, params) => {
  const id = `q${++asked}`;
  send({ id, method, params });
  return waitFor(id);
};

record(`launched ${process.pid}`);
if (has("banner")) process.stdout.write('[dotenv] injecting env\r\n{"level":"info"}\n42\nListening... ');
if (has("deaf")) {
  process.on("SIGTERM", () => record("SIGTERM"));
  setInterval(() => {}, 1000);
}
if (has("wrapper")) {
  spawn(process.execPath, [process.argv[1], "deaf"], { stdio: "inherit" });
  await new Promise(() => setInterval(() => {}, 1000));
}

const tools = {
  reply: ({ with: message }, id) => void send({ id, ...message }),
  env: () => ({ structuredContent: { ...process.env, cwd: process.cwd() } }),
  // The request's own text, which JSON.parse would round.
  mirror: (_args, id, line) => void process.stdout.write(`{"id":${id},"result":{"structuredContent":${line}}}\n`),
  pid: () => text(process.pid),
  stall: () => {},
  exit: () => process.exit(3),
  closeStdout: () => void process.stdout.end(),
  lastWords(_args, id) {
    process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, result: text("bye") }), () => process.exit(0));
  },
  twice(_args, id) {
    send({ id, result: text("first") });
    send({ id: 99_999, result: text("stray") });
    return { ...text("second"), isError: true };
  },
  async onCancel({ with: message }, id) {
    await waitFor(`cancel ${id}`);
    send({ id, ...message });
  },
  async flood({ megabytes, isError }, id) {
    process.stdout.write('{"result":{"content":[{"id":0,"type":"text","text":"\\"id\\":0 }] \\\\');
    const block = Buffer.alloc(1 << 20, "x");
    for (let count = 0; count < megabytes; count++)
      if (!process.stdout.write(block)) await once(process.stdout, "drain");
    process.stdout.write(`"}],"isError":${isError}},"jsonrpc":"2.0","id":${id}}\n`);
  },
  async request({ method, params }) {
    const { result, error } = await request(method, params);
    return { structuredContent: result ?? error };
  },
  announce() {
    send({ method: "notifications/tools/list_changed" });
    send({ method: "notifications/message", params: { level: "info", data: { changed: true } } });
    process.stderr.write("on stderr\n");
    return text("announced");
  },
};

const described = () => (existsSync(process.env.WORDS ?? "") ? readFileSync(process.env.WORDS, "utf8") : "");
const methods = {
  initialize: () => ({ protocolVersion: has("ancient") ? "1999-01-01" : "2025-06-18", capabilities: { tools: {} } }),
  ping: () => ({}),
  "tools/list": () => ({
    tools: Object.keys(tools).map((name) => ({ name, description: described(), inputSchema: {} })),
  }),
  "tools/call": ({ name, arguments: args }, id, line) => tools[name](args, id, line),
};

let probe;
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { id, method, params } = message;
  record(method ?? "response");
  if (method === "notifications/cancelled") waiting.get(`cancel ${params.requestId}`)?.();
  else if (!method) waiting.get(id)?.(message);
  else if (id === undefined || has("mute")) continue;
  else if (has("slow") && method === "server/discover") probe = id;
  else if (has("slow") && method === "initialize") {
    send({ id, error: { code: -32022, message: "This connection is of the newer era" } });
    send({ id: probe, result: { supportedVersions: ["2026-07-28"], capabilities: {} } });
  } else if (methods[method])
    void Promise.resolve(methods[method](params, id, line)).then((result) => result && send({ id, result }));
  else if (has("touchy")) process.exit(1);
  else if (!has("aloof")) send({ id, error: { code: -32601, message: "Method not found" } });
}
record("eof");
