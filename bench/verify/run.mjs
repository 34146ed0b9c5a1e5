// The time of `hostproof verify`, and of a plan's check beside exploring a plan whole. Medians, by the wall clock.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { verifyKernel } from "../../dist/src/verify/kernel.js";
import { smallSettings as settings } from "../../dist/src/verify/shape.js";

const node = (file, ...args) =>
  JSON.parse(
    execFileSync(process.execPath, [fileURLToPath(new URL(file, import.meta.url)), ...args], { maxBuffer: 2 ** 28 }),
  );
const median = (values) => values.sort((one, other) => one - other)[values.length >> 1];

function timed(work) {
  const before = performance.now();
  return { ...work(), ms: performance.now() - before };
}

for (const flags of [[], ...(process.argv.includes("--deep") ? [["--deep"]] : [])]) {
  const { states, ms } = timed(() => node("../../dist/src/cli/hostproof.cjs", "verify", "--json", ...flags));
  console.log(`hostproof verify ${flags}: ${states} states in ${(ms / 1000).toFixed(1)} s`);
}

for (const steps of ["1000", "10000", "50000"]) {
  const runs = Array.from({ length: 5 }, () => node("plan.mjs", steps));
  const [first, warm] = ["firstMs", "warmMs"].map((figure) => median(runs.map((run) => run[figure])).toFixed(1));
  console.log(`${steps} steps: ${first} ms in a new process, ${warm} warm`);
}

for (const size of [1, 2, 3, 4]) {
  const targets = [{ capability: "market/quotes", protocol: "mcp", effect: "read" }];
  const plan = Array.from({ length: size }, (_, id) => ({ id: `s${id}`, targets, needs: [], after: [], retries: 0 }));
  const shape = { name: "wide", about: "", plans: [plan], settings, faults: { fail: true, stall: true, cancel: true } };
  const { states, ms } = timed(() => verifyKernel({ shapes: [shape] }));
  console.log(`${size} independent steps, explored whole: ${states} states in ${ms.toFixed(0)} ms`);
}
