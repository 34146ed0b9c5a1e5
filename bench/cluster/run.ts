// What a step costs on the Temporal engine, beside plain Temporal. Prints the table of docs/measurements.md. Linux only.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client, Connection } from "@temporalio/client";
import { createHost } from "../../src/index.ts";
import { workflowIdOf } from "../../src/orchestrator/temporal/protocol.ts";
import { newEngine, startCluster } from "../../suites/cluster/cluster.ts";

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

const works = [
  { name: "a chain of 100", runs: 1, count: 100, lanes: 1 },
  { name: "fan-out of 1,000, 16 at a time", runs: 1, count: 1000, lanes: 16 },
  { name: "50 runs of a chain of 10", runs: 50, count: 10, lanes: 1 },
];
type Work = (typeof works)[number];

/** Of a process and its children, living or ended. */
function cpuMsOf(pid: number | undefined): number {
  let ticks = 0;
  for (const name of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const stat = readFileSync(`/proc/${name}/stat`, "utf8");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      if (Number(name) === pid || Number(fields[1]) === pid)
        ticks += fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
    } catch {
      // It has ended.
    }
  }
  return ticks * 10;
}

async function startWorker(args: string[], cwd: string): Promise<ChildProcess> {
  const child = spawn(process.execPath, args, { cwd, stdio: ["ignore", "pipe", "ignore"] });
  process.on("exit", () => child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return child;
}

const cluster = await startCluster();
const folder = mkdtempSync(join(tmpdir(), "hostproof-bench-"));
const engine = await newEngine(cluster.servers);
const tools = { command: process.execPath, args: [here("../serve/tools.mjs")] };
writeFileSync(join(folder, "hostproof.yaml"), JSON.stringify({ engine, mcpServers: { tools } }));
const host = await createHost({ config: join(folder, "hostproof.yaml") });
const client = new Client({ connection: await Connection.connect({ address: engine.temporal }) });

/** Each makes one run, and gives its workflow's id. */
const engines = [
  {
    name: "hostproof, an MCP call a step",
    worker: await startWorker([here("../../dist/src/cli/hostproof.cjs"), "worker"], folder),
    async run({ count, lanes }: Work): Promise<string> {
      const stepOf = (index: number): [string, { call: string; with: { count: number }; needs: string[] }] => [
        `s${index}`,
        { call: "tools/gather", with: { count: 1 }, needs: lanes === 1 && index > 0 ? [`s${index - 1}`] : [] },
      ];
      const steps = Object.fromEntries(Array.from({ length: count }, (_, index) => stepOf(index)));
      const { run, status, summary } = await host.run({ plan: { steps } });
      if (status !== "completed") throw new Error(summary ?? status);
      return workflowIdOf(run);
    },
  },
  {
    name: "Temporal, an empty activity a step",
    worker: await startWorker([here("peer.mjs"), engine.temporal], folder),
    async run({ count, lanes }: Work): Promise<string> {
      const workflowId = randomUUID();
      await client.workflow.execute("steps", { workflowId, taskQueue: "peer", args: [count, lanes] });
      return workflowId;
    },
  },
];

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}. All figures are for one step.\n`);
console.log("| Work | Engine | Wall time | Worker's CPU | Temporal's CPU | PostgreSQL's CPU | History events |");
console.log("|---|---|---|---|---|---|---|");
for (const { run } of engines) await run({ name: "warm-up", runs: 1, count: 30, lanes: 1 });
for (const work of works) {
  for (const { name, worker, run } of engines) {
    const read = (): number[] => [
      performance.now(),
      ...[worker, cluster.temporal, cluster.postgres].map(({ pid }) => cpuMsOf(pid)),
    ];
    const before = read();
    const [id] = await Promise.all(Array.from({ length: work.runs }, () => run(work)));
    const times = read().map((ms, at) => `${((ms - (before[at] as number)) / work.runs / work.count).toFixed(1)} ms`);
    const { historyLength } = await client.workflow.getHandle(id as string).describe();
    console.log(`| ${[work.name, name, ...times, (historyLength / work.count).toFixed(1)].join(" | ")} |`);
  }
}
await host.close();
await cluster.stop();
rmSync(folder, { recursive: true, force: true });
process.exit();
