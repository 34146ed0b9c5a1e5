// What the gateway adds to a call, beside a direct call and a plain proxy, and whether that grows with its session.
//   npm run bench:gateway -- [compare] [grow] [--rounds 500] [--session 10000]
// One client calls one server by each way in turn. Every figure is a median.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { printTable } from "../speed/peers.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "500" }, session: { type: "string", default: "10000" } },
});
const parts = positionals.length > 0 ? positionals : ["compare", "grow"];
const [rounds, sessionCalls] = [Number(values.rounds), Number(values.session)];
const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const [node, server, hostproof] = [process.execPath, near("server.mjs"), near("../../dist/src/cli/hostproof.cjs")];
const proxy = near("node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs");
if (!existsSync(proxy)) spawnSync("npm", ["ci", "--ignore-scripts"], { cwd: near("."), stdio: ["ignore", 2, 2] });

const folder = mkdtempSync(join(tmpdir(), "hostproof-gateway-"));
const token = "made-up-token-0123456789";
const timed = ["--require", near("time-commits.cjs"), hostproof];
const serving = [...timed, "serve", "--log-level", "warn", "--rate-limit", "10000000"];
const cleanUps = [];
const median = (list) => list.toSorted((a, b) => a - b)[list.length >> 1];
const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const commitsOf = (name) => join(folder, `${name}.commits.json`);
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

/** Gives what makes one read and one write, and says when each began and ended. */
async function connect(transport, prefix = "") {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(transport);
  cleanUps.unshift(() => client.close());
  const time = async (tool, id) => {
    const began = nowMs();
    const { isError, content } = await client.callTool({ name: prefix + tool, arguments: { id } });
    if (isError) throw new Error(content[0].text);
    return [began, nowMs()];
  };
  return async (id = `id-${calls++}`) => ({ read: await time("read", id), write: await time("write", id) });
}

const onStdio = (args, env, prefix) =>
  connect(new StdioClientTransport({ command: node, args, env, stderr: "ignore" }), prefix);

/** Starts a server on a free port of loopback. Gives what connects to it. */
async function listening(argsFor, env) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const child = spawn(node, argsFor(String(port)), {
    env: { ...process.env, HOSTPROOF_TOKEN: token, ...env },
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

async function inTurns(ways, count) {
  const spans = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
  for (let turn = 0; turn < count; turn++)
    for (const [name, way] of Object.entries(ways)) spans[name].push(await way());
  return spans;
}

const tools = ["read", "write"];
const lengthOf = ([began, ended]) => ended - began;
const mediansOf = (pairs, timeOf = lengthOf) => tools.map((tool) => median(pairs.map((pair) => timeOf(pair[tool]))));

async function stopAll() {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
}

async function compare() {
  const local = (port) => ["--host", "127.0.0.1", "--port", port];
  const gateways = { "gateway, stdio": [], "gateway, stdio, with rules": rules };
  const ways = { "direct, stdio": await onStdio([server]) };
  for (const [name, policy] of Object.entries(gateways))
    ways[name] = await onStdio([...timed, "mcp", ...configOf(name, policy)], { COMMITS: commitsOf(name) }, "bank__");
  ways["mcp-proxy, HTTP"] = await (await listening((port) => [proxy, ...local(port), "--", node, server]))();
  const http = (port) => [...serving, ...configOf("http", []), ...local(port)];
  ways["gateway, HTTP"] = await (await listening(http, { COMMITS: commitsOf("gateway, HTTP") }))("bank__");
  await inTurns(ways, rounds); // To warm up.
  const spans = await inTurns(ways, rounds);
  await stopAll();

  const direct = mediansOf(spans["direct, stdio"]);
  const rows = Object.entries(spans).flatMap(([name, pairs]) => {
    const commits = name.startsWith("gateway") ? JSON.parse(readFileSync(commitsOf(name), "utf8")) : [];
    const committing = ([from, to]) =>
      commits.reduce((sum, [began, ended]) => sum + Math.max(0, Math.min(to, ended) - Math.max(from, began)), 0);
    const columns = [
      mediansOf(pairs),
      mediansOf(pairs, committing),
      mediansOf(pairs, (span) => lengthOf(span) - committing(span)),
    ];
    return tools.map((tool, at) => {
      const [whole, committed, rest] = columns.map((column) => column[at]);
      return [name, tool, ms(whole), ms(committed), ms(rest - direct[at])];
    });
  });
  printTable(
    `One call, in ms, of ${rounds}`,
    ["way", "call", "takes", "of that, commits", "adds, besides commits"],
    rows,
  );
}

/**
 * Two servers take turns, one around its session's 100th call and the other around the last, so that the machine's drift
 * is the same for both. Another session warms the first up, or its 100th call would be slow for that reason alone.
 */
async function grow() {
  const open = (name) =>
    listening((port) => [...serving, ...configOf(name, rules), "--port", port], { COMMITS: commitsOf(name) });
  const [young, old] = [await open("young"), await open("old")];
  const ways = { early: await young("bank__"), late: await old("bank__") };
  await inTurns({ late: ways.late }, sessionCalls / 2 - 25);
  await inTurns({ other: await young("bank__", "other") }, 2 * rounds);
  await inTurns({ early: ways.early }, 25);
  const [early, late] = Object.values(await inTurns(ways, 50)).map((pairs) => mediansOf(pairs));
  printTable(
    "One session with rules, over HTTP, in ms",
    ["", ...tools],
    [
      ["around call 100", ...early.map(ms)],
      [`around call ${sessionCalls}`, ...late.map(ms)],
      ["ratio", ...late.map((time, at) => ms(time / early[at]))],
    ],
  );
}

try {
  if (parts.includes("compare")) await compare();
  if (parts.includes("grow")) await grow();
} finally {
  await stopAll();
  rmSync(folder, { recursive: true, force: true });
}
