// What the gateway adds to a call, beside a direct call and a plain proxy, and whether that grows with its session.
//   npm run bench:gateway -- [--rounds 500] [--session 10000]
// One client calls one server by each way in turn. Every figure is a median.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, fsyncSync, mkdtempSync, openSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { printTable } from "../speed/peers.mjs";

const { values } = parseArgs({
  options: { rounds: { type: "string", default: "500" }, session: { type: "string", default: "10000" } },
});
const [rounds, sessionCalls] = [Number(values.rounds), Number(values.session)];
const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const [node, server, hostproof] = [process.execPath, near("server.mjs"), near("../../dist/src/cli/hostproof.cjs")];
const proxy = near("node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs");
if (!existsSync(proxy)) spawnSync("npm", ["ci", "--ignore-scripts"], { cwd: near("."), stdio: ["ignore", 2, 2] });

const folder = mkdtempSync(join(tmpdir(), "hostproof-gateway-"));
const token = "made-up-token-0123456789";
const serving = [hostproof, "serve", "--log-level", "warn", "--rate-limit", "10000000"];
const cleanUps = [];
const median = (list) => list.toSorted((a, b) => a - b)[list.length >> 1];
const ms = (time) => time.toFixed(2);

/** Every kind of rule that spans a session. */
const rules = [
  { call: "bank/write", precededBy: "bank/read" },
  { call: "bank/write", origin: { id: ["bank/read"] }, atMost: 1e9 },
  { formula: 'AG !(running("bank/read") && running("bank/write"))' },
];

function configOf(name, policy) {
  const config = { mcpServers: { bank: { command: node, args: [server] } }, gateway: ["bank/*"], policy };
  writeFileSync(join(folder, `${name}.yaml`), JSON.stringify(config));
  return ["--config", join(folder, `${name}.yaml`), "--data", join(folder, name)];
}

let calls = 0;

/** Gives what times one read and one write. */
async function connect(transport, prefix = "") {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  cleanUps.unshift(() => client.close());
  const time = async (tool, id) => {
    const began = performance.now();
    const { isError, content } = await client.callTool({ name: prefix + tool, arguments: { id } });
    if (isError) throw new Error(content[0].text);
    return performance.now() - began;
  };
  return async (id = `id-${calls++}`) => ({ read: await time("read", id), write: await time("write", id) });
}

const onStdio = (args, prefix) => connect(new StdioClientTransport({ command: node, args, stderr: "ignore" }), prefix);

/** Starts a server on a free port of loopback. Gives what connects to it. */
async function listening(argsFor) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const child = spawn(node, argsFor(String(port)), {
    env: { ...process.env, HOSTPROOF_TOKEN: token },
    stdio: "ignore",
  });
  cleanUps.push(() => child.kill() && once(child, "exit"));
  const url = new URL(`http://127.0.0.1:${port}/mcp`);
  while (!(await fetch(url, { method: "HEAD" }).catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error(`${argsFor(port).join(" ")} did not start.`);
    await sleep(100);
  }
  return (prefix, session = "bench") => {
    const requestInit = { headers: { authorization: `Bearer ${token}`, "Hostproof-Session": session } };
    return connect(new StreamableHTTPClientTransport(url, { requestInit }), prefix);
  };
}

function timeSync(file) {
  const began = performance.now();
  writeSync(file, Buffer.alloc(4096), 0, 4096, 0);
  fsyncSync(file);
  return performance.now() - began;
}

async function inTurns(ways, count) {
  const times = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
  for (let turn = 0; turn < count; turn++)
    for (const [name, way] of Object.entries(ways)) times[name].push(await way());
  const mediansOf = (list) => ["read", "write"].map((tool) => median(list.map((pair) => pair[tool])));
  return Object.entries(times).map(([name, list]) => [name, ...mediansOf(list)]);
}

async function compare() {
  const local = (port) => ["--host", "127.0.0.1", "--port", port];
  const file = openSync(join(folder, "synced"), "w");
  const ways = {
    "direct, stdio": await onStdio([server]),
    "gateway, stdio": await onStdio([hostproof, "mcp", ...configOf("stdio", [])], "bank__"),
    "gateway, stdio, with rules": await onStdio([hostproof, "mcp", ...configOf("ruled", rules)], "bank__"),
    "mcp-proxy, HTTP": await (await listening((port) => [proxy, ...local(port), "--", node, server]))(),
    "gateway, HTTP": await (await listening((port) => [...serving, ...configOf("http", []), ...local(port)]))("bank__"),
    "one synced write to this disk": () => ({ read: timeSync(file), write: timeSync(file) }),
  };
  await inTurns(ways, rounds); // To warm up.
  const rows = (await inTurns(ways, rounds)).map(([name, ...times]) => [name, ...times.map(ms)]);
  closeSync(file);
  printTable(`One call, in ms, of ${rounds}`, ["way", "read", "write"], rows);
}

/** Another session first warms the process up, or the 100th call would be slow for that reason alone. */
async function grow() {
  const open = await listening((port) => [...serving, ...configOf("long", rules), "--port", port]);
  await inTurns({ other: await open("bank__", "other") }, rounds);
  const long = await open("bank__", "long");
  await inTurns({ long }, 25);
  const [early] = await inTurns({ "around call 100": long }, 50);
  await inTurns({ long }, (sessionCalls - 200) / 2);
  const [late] = await inTurns({ [`around call ${sessionCalls}`]: long }, 50);
  const rows = [early, late].map(([name, ...times]) => [name, ...times.map(ms)]);
  rows.push(["ratio", ms(late[1] / early[1]), ms(late[2] / early[2])]);
  printTable("One session with rules, over HTTP, in ms", ["", "read", "write"], rows);
}

try {
  await compare();
  await grow();
} finally {
  for (const cleanUp of cleanUps) await cleanUp();
  rmSync(folder, { recursive: true, force: true });
}
