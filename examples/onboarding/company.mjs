// Stand-ins for an HR system and an IT system: MCP servers on stdio, which write what they do to company.log.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const system = process.argv[2];
const server = new McpServer({ name: system, version: "1.0.0" });

/** Each argument is text. A tool whose name starts with "get" is a read. */
function tool(name, description, fields, run = () => ({ done: true })) {
  const inputSchema = z.object(Object.fromEntries(fields.map((field) => [field, z.string()])));
  const readOnlyHint = name.startsWith("get");
  server.registerTool(name, { description, inputSchema, annotations: { readOnlyHint } }, (args) => {
    if (!readOnlyHint) appendFileSync("company.log", `${system}/${name} ${Object.values(args).join(" ")}\n`);
    return { content: [{ type: "text", text: JSON.stringify(run(args)) }] };
  });
}

if (system === "hr") {
  const idOf = (name) => name.toLowerCase().replaceAll(" ", ".");
  tool("createEmployee", "Makes an employee's record.", ["name"], ({ name }) => ({ id: idOf(name) }));
  tool("deleteEmployee", "Removes an employee's record.", ["id"]);
  tool("sendContract", "Sends a contract to be signed.", ["id", "email"]);
  tool("sendWelcome", "Sends the welcome for the first day.", ["id"]);
} else {
  let looks = 0;
  tool("createMailbox", "Orders a mailbox.", ["employee"], ({ employee }) => ({ email: `${employee}@example.com` }));
  tool("getMailbox", "Says whether a mailbox is ready.", ["email"], ({ email }) => ({
    email,
    status: ++looks < 2 ? "pending" : "ready",
  }));
  tool("deleteMailbox", "Removes a mailbox.", ["email"]);
}

await server.connect(new StdioServerTransport());
