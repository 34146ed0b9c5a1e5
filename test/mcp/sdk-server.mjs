// The contract suite's behaviours on the official 2.x SDK. As a program: sdk-server.mjs modern|legacy COUNTS_FILE
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const inputSchema = z.object({ key: z.string(), text: z.string(), size: z.number() });
const reply = (text) => ({ content: [{ type: "text", text: "done" }], structuredContent: { text } });
const colour = () =>
  inputRequired.elicit({ message: "Which colour?", requestedSchema: z.object({ colour: z.string() }) });

/** `world` has `count(what, key)`, `crash()`, `released(key)` and a task `store`. */
export function createServer(world) {
  const tasks = new TasksExtension(world.store, { defaultPollIntervalMs: 20 });
  const server = new McpServer({ name: "contract", version: "1.0.0" }, { extensions: [tasks] });
  const pay = ({ key }, text) => {
    world.count("paid", key);
    return reply(text);
  };
  const asTask = async (args, context, work) => {
    const task = await tasks.create(context);
    const handle = world.store.handle(task.taskId);
    handle.signal.addEventListener("abort", () => world.count("stopped", args.key));
    work(handle)
      .then((text) => handle.signal.aborted || handle.complete(pay(args, text)))
      .catch((error) => handle.fail({ code: -32603, message: error.message }))
      .catch(() => {});
    return task;
  };
  const behaviours = {
    echo: (args) => reply(args.text),
    pay: (args) => pay(args, args.text),
    big: (args) => pay(args, "x".repeat(args.size)),
    meta: (_args, { mcpReq }) => reply(mcpReq._meta["example.org/trace"]),
    fail() {
      throw new Error("out of stock");
    },
    async stall(args, { mcpReq }) {
      if (!mcpReq.signal.aborted) await once(mcpReq.signal, "abort");
      world.count("stopped", args.key);
      throw new Error("stopped");
    },
    crash(args) {
      pay(args, "");
      world.crash();
      return new Promise(() => {});
    },
    async progress(args, { mcpReq }) {
      const params = { progressToken: mcpReq._meta.progressToken, progress: 1, total: 2, message: "halfway" };
      await mcpReq.notify({ method: "notifications/progress", params });
      return reply(args.text);
    },
    ask(args, { mcpReq }) {
      if (!mcpReq.inputResponses) return inputRequired({ inputRequests: { colour: colour() } });
      const answer = acceptedContent(mcpReq.inputResponses, "colour");
      if (!answer) throw new Error("no colour");
      return pay(args, answer.colour);
    },
    task: (args, context) => asTask(args, context, () => world.released(args.key).then(() => args.text)),
    taskAsk: (args, context) =>
      asTask(args, context, async (handle) => {
        const { first, second } = await handle.requireInput({ first: colour(), second: colour() });
        return `${first.content.colour} ${second.content.colour}`;
      }),
    taskFail: (args, context) => asTask(args, context, () => Promise.reject(new Error("out of stock"))),
  };
  for (const [name, behave] of Object.entries(behaviours)) {
    server.registerTool(name, { description: name, inputSchema }, (args, context) => {
      world.count("started", args.key);
      return behave(args, context);
    });
  }
  server.registerTool("badOutput", { inputSchema, outputSchema: z.object({ total: z.number() }) }, (args) =>
    pay(args, ""),
  );
  const routed = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("routed", { inputSchema: routed }, ({ region }) => reply(region));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [era, file] = process.argv.slice(2);
  const world = {
    store: new InMemoryTaskStore(),
    count: (what, key) => appendFileSync(file, `${what} ${key}\n`),
    crash: () => process.exit(1),
    released: async () => {},
  };
  world.count("launched", "server");
  if (era === "modern") serveStdio(() => createServer(world));
  else await createServer(world).connect(new StdioServerTransport());
}
