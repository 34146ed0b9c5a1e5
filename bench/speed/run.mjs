// hostproof beside its peers, in one run. Prints the tables of docs/measurements.md.
//   npm run bench -- [--warm 10] [--seconds 20] [--node22 PATH] [steps] [mastra] [uneven] [growth] [start] [faults]
import { spawnSync } from "node:child_process";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { compare } from "./compare.mjs";
import { here, installPeers, printTable, quiet } from "./peers.mjs";

const options = {
  warm: { type: "string", default: "10" },
  // A round of LangGraph's can take four seconds, and turns even out a machine's drift only if there are several.
  seconds: { type: "string", default: "20" },
  node22: { type: "string" },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const budget = { warm: Number(values.warm), seconds: Number(values.seconds) };
if (!(budget.warm > 0 && budget.seconds > 0)) throw new Error("--warm and --seconds take seconds of CPU, above 0.");
const [major, minor] = process.versions.node.split(".").map(Number);
const mastraNode = values.node22 ?? (major * 100 + minor >= 2213 ? process.execPath : undefined);

const whole = (value) => Math.round(value).toLocaleString("en-US");
const times = (value) => value.toFixed(2);
const ratio = (ours, theirs) => (ours.cpuUs / theirs.cpuUs).toPrecision(2);

const workloads = [
  ["a chain of 100", { shape: "chain", size: 100 }],
  ["a fan-out of 1,000", { shape: "fan", size: 1000 }],
  ["1,000 in 20 layers", { shape: "layers", size: 1000 }],
  ["200 runs of 10 at once", { shape: "chain", size: 10, runs: 200 }],
];

function on(workload, engines, time = budget) {
  const tasks = engines.map((engine) => ({ ...engine, ...workload }));
  return compare(tasks, time);
}

async function steps() {
  const [warm, cold] = [[], []];
  for (const [name, workload] of workloads) {
    const [floor, ours, theirs, durable] = await on(workload, [
      { engine: "floor", share: 0.2 }, // It has little code to warm.
      { engine: "hostproof" },
      { engine: "langgraph" },
      { engine: "langgraph", durable: true },
    ]);
    const figures = [floor, ours, theirs, durable].map(({ cpuUs }) => whole(cpuUs));
    warm.push([name, ...figures, ratio(ours, theirs), ratio(ours, durable)]);
    cold.push([name, whole(ours.coldCpuUs), whole(theirs.coldCpuUs)]);
  }
  const head = ["Work", "Floor", "hostproof", "LangGraph", "LangGraph, durable", "Ratio", "Ratio, durable"];
  printTable("CPU a step in µs, warm", head, warm);
  printTable("CPU a step in µs, in a process's first round", ["Work", "hostproof", "LangGraph"], cold);
}

async function mastra() {
  if (!mastraNode) return console.log("\nMastra needs Node 22.13 or later, and is left out. Give one with --node22.");
  const rows = [];
  for (const [name, workload] of workloads) {
    const [ours, theirs] = await on({ ...workload, node: mastraNode }, [{ engine: "hostproof" }, { engine: "mastra" }]);
    rows.push([name, whole(ours.cpuUs), whole(theirs.cpuUs), ratio(ours, theirs)]);
  }
  const version = spawnSync(mastraNode, ["--version"], { encoding: "utf8" }).stdout.trim();
  printTable(`CPU a step in µs, warm, on Node ${version}`, ["Work", "hostproof", "Mastra", "Ratio"], rows);
}

async function uneven() {
  const engines = ["floor", "hostproof", "langgraph", "langgraph-functional"].map((engine) => ({ engine }));
  if (mastraNode) engines.push({ engine: "mastra", node: mastraNode });
  // A round waits for over two seconds: one round to warm up, and five to measure.
  const figures = await on({ shape: "uneven", size: 32 }, engines, { warm: 1, seconds: 11 });
  printTable(
    "Wall time over the critical path, with uneven steps, in the best round",
    engines.map(({ engine }) => engine),
    [figures.map(({ stretch }) => stretch.toFixed(3))],
  );
}

async function growth() {
  const rows = [];
  for (const [engine, ...sizes] of [
    ["hostproof", 1000, 10_000],
    ["langgraph", 100, 400],
  ]) {
    const [small, large] = await on(
      { engine, shape: "chain", heap: true },
      sizes.map((size) => ({ size })),
    );
    const keys = ["cpuUs", "heapBytes", "storeBytes"];
    rows.push(
      [engine, whole(sizes[0]), ...keys.map((key) => whole(small[key]))],
      [engine, whole(sizes[1]), ...keys.map((key) => `${whole(large[key])} (× ${times(large[key] / small[key])})`)],
    );
  }
  printTable("Growth on a chain, a step", ["Engine", "Steps", "CPU, µs", "Live heap, bytes", "Store, bytes"], rows);
}

function start() {
  const load = (module) => ["--input-type=module", "--eval", `import ${JSON.stringify(module)}`];
  const programs = [
    ["bare Node", ["--eval", "0"]],
    ["`hostproof --help`", [here("../../dist/src/cli/hostproof.cjs"), "--help"]],
    ["importing hostproof", load("../../dist/bundle/index.js")],
    ["importing LangGraph", load("@langchain/langgraph")],
  ];
  // Node reads these certificates at every start, which would slow bare Node and so flatter each ratio.
  const env = { ...quiet, NODE_EXTRA_CA_CERTS: undefined };
  const best = programs.map(() => Number.POSITIVE_INFINITY);
  for (let round = 0; round < 15; round++) {
    for (const [index, [name, args]] of programs.entries()) {
      const started = performance.now();
      if (spawnSync(process.execPath, args, { cwd: here(), env }).status !== 0) throw new Error(`${name} failed.`);
      best[index] = Math.min(best[index], performance.now() - started);
    }
  }
  const rows = programs.map(([name], index) => [name, whole(best[index]), times(best[index] / best[0])]);
  printTable("Start-up, the best of 15", ["Program", "Wall time, ms", "Times bare Node"], rows);
}

const faults = async () => (await import("./faults/table.mjs")).printFaults();

const parts = { steps, mastra, uneven, growth, start, faults };
const unknown = positionals.find((name) => !Object.hasOwn(parts, name));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${Object.keys(parts).join(", ")}.`);
installPeers();
console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0].model}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(parts)) await parts[name]();
