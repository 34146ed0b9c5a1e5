// How many faults in the kernel does `hostproof verify` catch, if a tool chooses them?
//   npm run bench:mutants -- [--seed 1] [--size 200] [--quick] [ID...]
// With --quick, a mutant that behaves as the kernel does in every random run is not given to `verify`.
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { sample } from "./sample.mjs";

const options = {
  seed: { type: "string", default: "1" },
  size: { type: "string", default: "200" },
  quick: { type: "boolean" },
};
const { values, positionals: ids } = parseArgs({ options, allowPositionals: true });
const { total, mutants } = await sample(values.seed, Number(values.size));
const reasons = JSON.parse(readFileSync(new URL("survivors.json", import.meta.url), "utf8"));

const folder = mkdtempSync(join(tmpdir(), "hostproof-mutants-"));
/** Counts calls of the kernel. If it stands still for long, one of them is not returning. */
const pulse = new Int32Array(new SharedArrayBuffer(4));
const stillMs = 12_000;
let worker;

async function ask(job, mutant) {
  if (!worker) {
    const resourceLimits = { maxOldGenerationSizeMb: 1000 };
    worker = new Worker(new URL("worker.mjs", import.meta.url), { workerData: { folder, pulse }, resourceLimits });
    await once(worker, "message");
  }
  worker.postMessage({ job, mutant });
  const stop = new AbortController();
  let last = pulse[0];
  const watch = setInterval(() => {
    if (pulse[0] === last) stop.abort();
    last = pulse[0];
  }, stillMs);
  try {
    return (await once(worker, "message", stop))[0];
  } catch (error) {
    if (!stop.signal.aborted && error.code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    await worker.terminate();
    worker = undefined;
    return "it never ends";
  } finally {
    clearInterval(watch);
  }
}

const counts = { caught: 0, missed: 0, alike: 0 };
try {
  for (const mutant of mutants.filter(({ id }) => ids.length === 0 || ids.includes(id))) {
    const { id, file, line, change } = mutant;
    const difference = await ask("compare", mutant);
    const violation = difference || !values.quick ? await ask("verify", mutant) : undefined;
    const verdict = violation ? "caught" : difference ? "missed" : "alike";
    counts[verdict]++;
    const why = violation ?? reasons[id] ?? difference?.slice(0, 500) ?? "not yet explained";
    console.log([verdict, id, `${file}:${line}`, change, why].join("\t"));
  }
} finally {
  await worker?.terminate();
  rmSync(folder, { recursive: true });
}

const { caught, missed, alike } = counts;
const share = caught / (caught + missed);
console.log(
  `\n${caught + missed + alike} of ${total} mutants, seed ${values.seed}. ${alike} behave as the kernel does.`,
);
console.log(`verify catches ${caught} of the other ${caught + missed}: ${(100 * share).toFixed(1)}%.`);
process.exitCode = share < 0.95 ? 1 : 0;
