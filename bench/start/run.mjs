// The CPU time (user + system) of whole commands, from a cold process to its exit.
//   node bench/start/run.mjs [--rounds N] [CHECKOUT...]
// Each CHECKOUT is another built copy of hostproof, such as the last release, to measure beside this one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { json, text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "15" } },
});

const results = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "shop", version: "1" },
  },
  "tools/list": {
    tools: [{ name: "order", inputSchema: { type: "object", properties: { item: { type: "string" } } } }],
  },
  "tools/call": { content: [{ type: "text", text: "ordered" }] },
};

// In this process, so that the peer's CPU is not counted.
const server = createServer(async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method } = await json(request);
  if (id === undefined) return response.writeHead(202).end();
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Unknown method" } };
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}).listen(0, "127.0.0.1");
await once(server, "listening");

function install(checkout) {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-start-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  writeFileSync(join(folder, "hostproof.yaml"), `mcpServers:\n  shop:\n    url: ${url}\n`);
  writeFileSync(join(folder, "plan.yaml"), "steps:\n  order:\n    call: shop/order\n    with: { item: tea }\n");
  writeFileSync(join(folder, "local.yaml"), "steps:\n  sum:\n    call: host/value\n    with: { value: 1 }\n");
  const { bin } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  return { folder, main: resolve(checkout, bin.hostproof) };
}

async function cpuMs(args, cwd) {
  // Node reads these certificates at every start, which is no cost of the command.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const stdio = ["ignore", "ignore", "pipe", "pipe"];
  const child = spawn(process.execPath, ["--require", here("cpu.cjs"), ...args], { cwd, env, stdio });
  const [errors, used, [code]] = await Promise.all([text(child.stdio[2]), text(child.stdio[3]), once(child, "close")]);
  if (code !== 0) throw new Error(`${args.join(" ")} exited with ${code}:\n${errors}`);
  return Number(used);
}

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const installs = [here("../.."), ...positionals].map(install);
const commands = {
  "bare Node": () => ["--eval", "0"],
  "`--help`": (main) => [main, "--help"],
  "`run`, one step of the host's own": (main) => [main, "run", "--plan", "local.yaml"],
  "`run`, one MCP call over HTTP": (main) => [main, "run", "--plan", "plan.yaml"],
  "`runs`": (main) => [main, "runs", "--limit", "1"],
};

console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0].model}`);
console.log(`CPU in ms, the median of ${values.rounds} rounds, which take turns\n`);
console.log(`| Command | this checkout |${positionals.map((name) => ` ${name} | ratio |`).join("")}`);
console.log(`|---|--:|${"--:|--:|".repeat(positionals.length)}`);
for (const [name, argsOf] of Object.entries(commands)) {
  const times = installs.map(() => []);
  // The first round makes the store and the lock, and is left out.
  for (let round = 0; round <= Number(values.rounds); round++) {
    for (const [index, { folder, main }] of installs.entries()) times[index].push(await cpuMs(argsOf(main), folder));
  }
  const [own, ...others] = times.map((all) => median(all.slice(1)));
  const beside = others.map((other) => ` ${other.toFixed(0)} | ${(own / other).toFixed(2)} |`);
  console.log(`| ${name} | ${own.toFixed(0)} |${beside.join("")}`);
}
server.close();
