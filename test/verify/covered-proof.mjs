// Runs the built `verify` under V8's block coverage. Prints the proof, and each block of the kernel that never ran.
import { readdirSync, readFileSync } from "node:fs";
import { Session } from "node:inspector/promises";

const session = new Session();
session.connect();
await session.post("Profiler.enable");
await session.post("Profiler.startPreciseCoverage", { callCount: false, detailed: true });
const proof = (await import("../../dist/src/verify/kernel.js")).verifyKernel();
const { result } = await session.post("Profiler.takePreciseCoverage");

const folder = new URL("../../dist/src/kernel/", import.meta.url);
const sources = readdirSync(new URL("../../src/kernel/", import.meta.url)).filter((file) => !file.includes(".test."));
const untaken = sources.flatMap((source) => {
  const url = new URL(source.replace(/ts$/, "js"), folder);
  const script = result.find((one) => one.url === url.href);
  if (!script) return [`${source}: never loaded`];
  const text = readFileSync(url, "utf8");
  return script.functions
    .flatMap(({ ranges }) => ranges.filter(({ count }) => count === 0))
    .map(
      ({ startOffset, endOffset }) => `${source}: ${text.slice(startOffset, endOffset).replace(/\s+/g, " ").trim()}`,
    );
});
console.log(JSON.stringify({ proof, untaken }));
