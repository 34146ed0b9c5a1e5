// Whole jobs at scale. Prints the tables of docs/measurements.md. Linux only.
//   npm run bench:jobs -- [scale] [peers] [sleeping] [--small]
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { newEngine, startCluster } from "../../suites/cluster/cluster.ts";
import { installPeers, printTable } from "../speed/peers.mjs";

const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const node = async (script: string, ...args: unknown[]): Promise<string> =>
  (await promisify(execFile)(process.execPath, [beside(script), ...args.map(String)])).stdout;

const words = process.argv.slice(2);
/** `--small` only shows that the benchmark works. */
const sized = (count: number): number => (words.includes("--small") ? count / 20 : count);
const shown = (count: number): string => count.toLocaleString("en-US");

async function settle(name: string, count: number, engine?: object): Promise<string[]> {
  const printed = await node("invoices.mjs", name, count, ...(engine ? [JSON.stringify(engine)] : []));
  const { ms, cpuMs, peakMb } = JSON.parse(printed.trim().split("\n").at(-1) as string);
  return [
    `${(ms / 1000).toFixed(1)} s`,
    ...[ms, cpuMs].map((all) => `${(all / count).toFixed(2)} ms`),
    `${Math.round(peakMb)} MB`,
  ];
}
const columns = ["Time", "For one invoice", "This process's CPU for one", "Peak memory"];

async function scale(): Promise<void> {
  const rows = [];
  for (const count of [1000, 10_000].map(sized)) rows.push([shown(count), ...(await settle("hostproof", count))]);
  printTable("Invoices of 3 steps in one run, 16 at a time, with a `once` rule", ["Invoices", ...columns], rows);
}

async function peers(): Promise<void> {
  installPeers();
  const count = sized(10_000);
  const cluster = await startCluster();
  try {
    const rows = [
      ["hostproof, embedded", ...(await settle("hostproof", count))],
      ["hostproof, Temporal and PostgreSQL", ...(await settle("hostproof", count, await newEngine(cluster.servers)))],
      ["DBOS, PostgreSQL", ...(await settle("dbos", count, await newEngine(cluster.servers)))],
    ];
    printTable(`The same ${shown(count)} invoices on each engine`, ["Engine", ...columns], rows);
  } finally {
    await cluster.stop();
  }
}

/** Of all its threads. The scheduler counts nanoseconds, where `stat` has only hundredths of a second. */
const cpuMsOf = (pid: number): number =>
  readdirSync(`/proc/${pid}/task`)
    .map((thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6)
    .reduce((sum, ms) => sum + ms);

async function idle(folder: string): Promise<string[]> {
  const args = [beside("../../dist/src/cli/hostproof.cjs"), "serve", "--port", "0", "--json"];
  const server = spawn(process.execPath, args, { cwd: folder, stdio: ["ignore", "pipe", "ignore"] });
  const pid = server.pid as number;
  try {
    await once(server.stdout, "data");
    // About half a minute after the start, V8 gives back memory once.
    await sleep(sized(45_000));
    const [before, watchedMs] = [cpuMsOf(pid), sized(20_000)];
    await sleep(watchedMs);
    const share = (100 * (cpuMsOf(pid) - before)) / watchedMs;
    const kilobytes = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
    return [`${share.toFixed(2)}%`, `${Math.round((kilobytes * 1024) / 1e6)} MB`];
  } finally {
    server.kill("SIGKILL");
    await once(server, "exit");
  }
}

async function sleeping(): Promise<void> {
  const folders = [1000, 100_000]
    .map(sized)
    .map((count) => ({ count, path: mkdtempSync(join(tmpdir(), "hostproof-")) }));
  for (const { path, count } of folders) await node("sleepers.mjs", path, count);
  const rows = await Promise.all(folders.map(async ({ path, count }) => [shown(count), ...(await idle(path))]));
  for (const { path } of folders) rmSync(path, { recursive: true });
  printTable("An idle server, once it has started up", ["Sleeping runs", "Share of one core", "Memory"], rows);
}

const parts = Object.entries({ scale, peers, sleeping });
const chosen = parts.filter(([name]) => words.includes(name));
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}.`);
for (const [, part] of chosen.length > 0 ? chosen : parts) await part();
