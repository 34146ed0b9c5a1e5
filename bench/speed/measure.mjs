// One engine on one workload, in a process of its own. It works only when `compare.mjs` gives it a turn.
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { criticalPathMs, shapes } from "./shapes.mjs";

const { engine, shape, size, runs = 1, ...settings } = JSON.parse(process.argv[2]);
const layers = shapes[shape](size);
const steps = size * runs;
const pathMs = criticalPathMs(layers);
const folder = mkdtempSync(join(tmpdir(), "hostproof-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
process.on("disconnect", () => process.exit());

let performed = 0;
let onLastStep;
function work(ms) {
  if (++performed === steps) onLastStep?.();
  return ms > 0 ? sleep(ms, 1) : 1;
}

const { run, close } = await (await import(`./engines/${engine}.mjs`)).open(folder, layers, work, settings);

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** A phase's CPU runs on between its turns, so that the work of the compiler's and the collector's threads counts. */
const newPhase = () => ({ startMs: cpuMs(), wallsMs: [] });
let phase = newPhase();
let rounds = 0;
let coldCpuUs;

async function round() {
  performed = 0;
  rounds++;
  const [cpu, wall] = [cpuMs(), performance.now()];
  await Promise.all(Array.from({ length: runs }, run));
  if (performed !== steps) throw new Error(`${engine} ran ${performed} steps of ${steps}.`);
  coldCpuUs ??= ((cpuMs() - cpu) * 1000) / steps;
  phase.wallsMs.push(performance.now() - wall);
}

function liveBytes() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

/** What a run holds at its last step. */
async function heapBytes() {
  // What the last round left behind weak references goes only after a turn of the event loop.
  for (let turn = 0; turn < 3; turn++) await sleep(10, liveBytes());
  const before = liveBytes();
  let held;
  onLastStep = () => {
    held = liveBytes() - before;
  };
  await round();
  return held;
}

const requests = {
  /** Runs whole rounds until this phase has used so many seconds of CPU, or of its steps' own waiting. */
  async until(seconds) {
    while (cpuMs() - phase.startMs + phase.wallsMs.length * pathMs < seconds * 1000) await round();
  },
  async begin() {
    phase = newPhase();
  },
  async time() {
    const { startMs, wallsMs } = phase;
    const cpuUs = ((cpuMs() - startMs) * 1000) / wallsMs.length / steps;
    return { cpuUs, coldCpuUs, stretch: Math.min(...wallsMs) / pathMs };
  },
  async space() {
    const held = settings.heap ? await heapBytes() : 0;
    await close();
    const stored = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
    return { heapBytes: held / steps, storeBytes: stored / rounds / steps };
  },
};

process.on("message", async ([name, value]) => process.send((await requests[name](value)) ?? {}));
process.send({});
