// hostproof beside its peers, in one run. Prints the tables of docs/speed.md.
//   npm run bench -- [--seconds 3] [--node22 PATH] [steps] [uneven] [growth] [start] [faults]
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { here, installPeers, printTable, quiet } from "./peers.mjs";

const options = { seconds: { type: "string", default: "3" }, node22: { type: "string" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [major, minor] = process.versions.node.split(".").map(Number);
const mastraNode = values.node22 ?? (major * 100 + minor >= 2213 ? process.execPath : undefined);
const limitMs = 300_000;

const whole = (value) => (Number.isFinite(value) ? Math.round(value).toLocaleString("en-US") : "over 5 minutes a test");
const times = (value) => (Number.isFinite(value) ? value.toFixed(2) : "");

function measure(engine, workload, node = engine === "mastra" ? mastraNode : process.execPath) {
  const task = JSON.stringify({ engine, ...workload, seconds: Number(values.seconds) });
  const ran = spawnSync(node, ["--expose-gc", here("measure.mjs"), task], {
    encoding: "utf8",
    env: quiet,
    timeout: limitMs,
  });
  if (ran.error?.code === "ETIMEDOUT") return {};
  if (ran.status !== 0) throw new Error(`${task} failed: ${ran.error ?? ran.stderr}`);
  return JSON.parse(ran.stdout.trim().split("\n").at(-1));
}

function steps() {
  const workloads = [
    ["a chain of 100", { shape: "chain", size: 100 }],
    ["a fan-out of 1,000", { shape: "fan", size: 1000 }],
    ["1,000 in 20 layers", { shape: "layers", size: 1000 }],
    ["200 runs of 10 at once", { shape: "chain", size: 10, runs: 200 }],
  ];
  const rows = workloads.map(([name, workload]) => {
    const [floor, ours, theirs] = ["floor", "hostproof", "langgraph"].map((engine) => measure(engine, workload));
    const both = ({ cpuUs, coldCpuUs }) => `${whole(cpuUs)} (${whole(coldCpuUs)})`;
    return [name, whole(floor.cpuUs), both(ours), both(theirs), times(ours.cpuUs / theirs.cpuUs)];
  });
  printTable(
    "CPU a step in µs, warm (and in a process's first round)",
    ["Work", "Floor", "hostproof", "LangGraph", "hostproof / LangGraph"],
    rows,
  );
  if (!mastraNode) return console.log("\nMastra needs Node 22.13 or later, and is left out. Give one with --node22.");
  const beside = workloads.map(([name, workload]) => {
    const [ours, theirs] = ["hostproof", "mastra"].map((engine) => measure(engine, workload, mastraNode).cpuUs);
    return [name, whole(ours), whole(theirs), Number.isFinite(theirs) ? (ours / theirs).toPrecision(2) : ""];
  });
  const version = spawnSync(mastraNode, ["--version"], { encoding: "utf8" }).stdout.trim();
  printTable(
    `CPU a step in µs, warm, on Node ${version}`,
    ["Work", "hostproof", "Mastra", "hostproof / Mastra"],
    beside,
  );
}

function uneven() {
  const engines = ["floor", "hostproof", "langgraph", "langgraph-functional", ...(mastraNode ? ["mastra"] : [])];
  const stretches = engines.map((engine) => times(measure(engine, { shape: "uneven", size: 32 }).stretch));
  printTable("Wall time over the critical path, with uneven steps", engines, [stretches]);
}

function growth() {
  const rows = [
    ["hostproof", 1000, 10_000],
    ["langgraph", 100, 400],
  ].flatMap(([engine, ...sizes]) => {
    const [small, large] = sizes.map((size) => measure(engine, { shape: "chain", size }));
    const keys = ["cpuUs", "heapBytes", "storeBytes"];
    const ratios = keys.map((key) => `${whole(large[key])} (× ${times(large[key] / small[key])})`);
    return [
      [engine, whole(sizes[0]), ...keys.map((key) => whole(small[key]))],
      [engine, whole(sizes[1]), ...ratios],
    ];
  });
  printTable("Growth on a chain, a step", ["Engine", "Steps", "CPU, µs", "Live heap, bytes", "Store, bytes"], rows);
}

function start() {
  const load = (module) => ["--input-type=module", "--eval", `import ${JSON.stringify(module)}`];
  const programs = [
    ["bare Node", ["--eval", "0"]],
    ["`hostproof --help`", [here("../../dist/src/cli/main.js"), "--help"]],
    ["importing hostproof", load("../../dist/src/index.js")],
    ["importing LangGraph", load("@langchain/langgraph")],
  ];
  const best = programs.map(() => Number.POSITIVE_INFINITY);
  for (let round = 0; round < 15; round++) {
    for (const [index, [name, args]] of programs.entries()) {
      const started = performance.now();
      if (spawnSync(process.execPath, args, { cwd: here(), env: quiet }).status !== 0)
        throw new Error(`${name} failed.`);
      best[index] = Math.min(best[index], performance.now() - started);
    }
  }
  const rows = programs.map(([name], index) => [name, whole(best[index]), times(best[index] / best[0])]);
  printTable("Start-up, the best of 15", ["Program", "Wall time, ms", "Times bare Node"], rows);
}

const faults = async () => (await import("./faults/table.mjs")).printFaults();

const parts = { steps, uneven, growth, start, faults };
const unknown = positionals.find((name) => !Object.hasOwn(parts, name));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${Object.keys(parts).join(", ")}.`);
installPeers();
console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(parts)) await parts[name]();
