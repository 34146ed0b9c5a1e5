// What one user's run costs the others: peak memory, and the slowest /healthz. Each beside the same with no load.
//   npm run bench:load -- [memory] [stalls]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { openDatabase } from "../../dist/src/store/sqlite/database.js";
import { printTable } from "../speed/peers.mjs";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const main = beside(`../../${JSON.parse(readFileSync(beside("../../package.json"), "utf8")).bin.hostproof}`);
const token = "a-token-for-the-benchmark-only";
const range = (length) => Array.from({ length }, (_, at) => at);
const ref = (expression) => `\${{ ${expression} }}`;

async function inProject(work) {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-load-"));
  const tools = { command: process.execPath, args: [beside("tools.mjs")] };
  writeFileSync(join(folder, "hostproof.yaml"), JSON.stringify({ mcpServers: { tools } }));
  const options = {
    cwd: folder,
    env: { ...process.env, HOSTPROOF_TOKEN: token },
    stdio: ["ignore", "pipe", "ignore", "pipe"],
  };
  const start = (...args) => spawn(process.execPath, ["--require", beside("peak.cjs"), main, ...args], options);
  try {
    return await work(folder, start);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const fetching = (count) => ({
  steps: { all: { call: "tools/megabyte", each: range(count), with: { n: ref("item") } } },
  output: "done",
});

async function peakMb(child) {
  child.stdout.resume();
  const [peak, [code]] = await Promise.all([text(child.stdio[3]), once(child, "exit")]);
  if (code !== 0) throw new Error(`The command exited with ${code}.`);
  return Math.round(Number(peak));
}

async function memory() {
  const rows = [];
  for (const count of [1, 200, 400]) {
    const peaks = await inProject(async (folder, start) => {
      writeFileSync(join(folder, "plan.json"), JSON.stringify(fetching(count)));
      return [await peakMb(start("run", "--plan", "plan.json")), await peakMb(start("runs"))];
    });
    rows.push([count, ...peaks]);
  }
  printTable("Peak memory, in MB", ["Results of 1 MB", "`run`", "`runs` afterwards"], rows);
}

const value = (more) => ({ call: "host/value", ...more });
const withList = (steps, all) => ({ plan: { inputs: { all: {} }, steps, output: "done" }, inputs: { all } });
const many = (length, step) => ({
  plan: { steps: Object.fromEntries(range(length).map((at) => [`s${at}`, step(at)])), output: "done" },
});
const hundredThousand = withList({ all: value({ each: "inputs.all", with: { n: ref("item") } }) }, range(100_000));

/** Each has a request, and may do something once it is under way. */
const loads = {
  "no load": { request: many(1, () => value()) },
  "200 results of 1 MB": { request: { plan: fetching(200) } },
  "an `each` of 100,000": { request: hundredThousand },
  "the same, canceled after 2 s": {
    request: hundredThousand,
    meanwhile: (_, api, run) => sleep(2000).then(() => api(`runs/${run}/cancel`, {})),
  },
  "a chain of 50,000 steps": { request: many(50_000, (at) => value({ needs: at > 0 ? [`s${at - 1}`] : [] })) },
  "50,000 steps side by side": { request: many(50_000, (at) => value({ with: { n: ref(`${at} + 1`) } })) },
  "a regular expression that backtracks": {
    request: withList(
      { all: value({ each: "inputs.all", with: { ok: ref(`'${"a".repeat(40)}!'.matches('^(a+)+$')`) } }) },
      range(50),
    ),
  },
  "expressions at their limit of work": {
    request: withList(
      {
        all: value({
          each: range(20),
          optional: true,
          with: { n: ref("inputs.all.map(a, inputs.all.map(b, a * b)).size()") },
        }),
      },
      range(5000),
    ),
  },
  "the store locked for 5 s": {
    request: withList({ all: value({ each: "inputs.all", with: { n: ref("item") } }) }, range(20_000)),
    async meanwhile(folder) {
      const database = await openDatabase(join(folder, ".hostproof", "journal.db"));
      database.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
      await sleep(5000);
      database.exec("ROLLBACK");
      database.close();
    },
  },
};

async function slowestHealthz({ request, meanwhile }, folder, start) {
  const server = start("serve", "--port", "0", "--json");
  const url = JSON.parse(await once(server.stdout, "data")).url.replace(/\/$/, "");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const send = (path, body) => fetch(`${url}/api/${path}`, { method: body ? "POST" : "GET", headers, body });
  const api = async (path, body) => (await send(path, JSON.stringify(body))).arrayBuffer();
  const body = JSON.stringify(request);
  await fetch(`${url}/healthz`);
  let [slowestMs, status] = [0, "running"];
  const probing = (async () => {
    for (; status === "running"; await sleep(10)) {
      const began = performance.now();
      await (await fetch(`${url}/healthz`)).arrayBuffer();
      slowestMs = Math.max(slowestMs, performance.now() - began);
    }
  })();
  const newest = async () => (await (await send("runs?limit=1&view=summary")).json()).runs[0];
  const began = performance.now();
  try {
    const reply = await send("runs", body);
    if (!reply.ok) throw new Error(await reply.text());
    await reply.arrayBuffer();
    await meanwhile?.(folder, api, (await newest()).run);
    let now;
    do now = (await sleep(1000).then(newest)).status;
    while (now === "running");
    status = now;
    await probing;
  } finally {
    server.kill("SIGTERM");
  }
  return [Math.round(slowestMs), ((performance.now() - began) / 1000).toFixed(1), status, await peakMb(server)];
}

async function stalls() {
  const rows = [];
  for (const [name, load] of Object.entries(loads))
    if (name.includes(process.env.ONLY ?? ""))
      rows.push([name, ...(await inProject((...project) => slowestHealthz(load, ...project)))]);
  printTable(
    "`serve` under one user's run",
    ["Load", "Slowest /healthz, ms", "Run, s", "Ended", "Peak memory, MB"],
    rows,
  );
}

const parts = { memory, stalls };
const chosen = process.argv.slice(2);
for (const name of chosen.length > 0 ? chosen : Object.keys(parts)) await parts[name]();
