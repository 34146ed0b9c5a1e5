// Measures one engine on one workload, in a process of its own, and prints the figures as JSON.
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { criticalPathMs, shapes } from "./shapes.mjs";

const { engine, shape, size, runs = 1, seconds } = JSON.parse(process.argv[2]);
const layers = shapes[shape](size);
const folder = mkdtempSync(join(tmpdir(), "hostproof-bench-"));
const median = (values) => values.toSorted((one, other) => one - other)[values.length >> 1];

let performed = 0;
let onLastStep;
function work(ms) {
  if (++performed === size * runs) onLastStep?.();
  return ms > 0 ? sleep(ms, 1) : 1;
}

const { run, close } = await (await import(`./engines/${engine}.mjs`)).open(folder, layers, work);
let rounds = 0;

async function round() {
  performed = 0;
  rounds++;
  const [cpu, wall] = [process.cpuUsage(), performance.now()];
  await Promise.all(Array.from({ length: runs }, run));
  const { user, system } = process.cpuUsage(cpu);
  if (performed !== size * runs) throw new Error(`${engine} ran ${performed} steps of ${size * runs}.`);
  return { cpuUs: user + system, wallMs: performance.now() - wall };
}

/** At least one round, and more until they have used `seconds` of CPU or of waiting. */
async function repeat() {
  const samples = [];
  for (let spentMs = 0; samples.length === 0 || spentMs < seconds * 1000; ) {
    samples.push(await round());
    spentMs += samples.at(-1).cpuUs / 1000 + criticalPathMs(layers);
  }
  return samples;
}

function liveBytes() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

const [first] = await repeat(); // The rest of these warm the JIT.
const samples = await repeat();
const before = liveBytes();
let heapBytes;
onLastStep = () => {
  heapBytes = liveBytes() - before;
};
if (shape === "chain" && runs === 1) await round();
await close();

const steps = size * runs;
const storeBytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
rmSync(folder, { recursive: true });
const figures = {
  // The mean, so that the collection of garbage is counted.
  cpuUs: samples.reduce((sum, { cpuUs }) => sum + cpuUs, 0) / samples.length / steps,
  coldCpuUs: first.cpuUs / steps,
  stretch: median(samples.map(({ wallMs }) => wallMs)) / criticalPathMs(layers),
  heapBytes: heapBytes / steps,
  storeBytes: storeBytes / rounds / steps,
};
process.stdout.write(`${JSON.stringify(figures)}\n`, () => process.exit());
