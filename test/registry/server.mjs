// An MCP server on stdio that offers the tools of a JSON file: node server.mjs TOOLS [JOURNAL]
// A call's arguments can ask it to `notify`, `crash`, `fail`, `hang` or `log`. It echoes them otherwise.
import { appendFileSync, readFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [file, journal] = process.argv.slice(2);
const record = (line) => journal && appendFileSync(journal, `${line}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });
const forever = () => new Promise(() => {});

serveStdio(() => {
  const server = new Server({ name: "shelf", version: "1.0.0" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", () => {
    record("list");
    const { tools, silent } = JSON.parse(readFileSync(file, "utf8"));
    return silent ? forever() : { tools };
  });
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {} } }) => {
    record(`call ${name}`);
    if (args.crash) process.exit(1);
    if (args.hang) await forever();
    if (args.log) console.error(args.log);
    if (args.notify) await server.sendToolListChanged();
    if (args.fail) return { ...text(String(args.fail)), isError: true };
    return text(JSON.stringify({ ...args, pid: process.pid, token: process.env.TOKEN }));
  });
  return server;
});
