// The wall time of `hostproof check` on each file, process start included, beside a Node that does nothing.
//   node bench/workflows/run.mjs FOLDER...
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const main = fileURLToPath(new URL("../../dist/src/cli/hostproof.cjs", import.meta.url));
const files = process.argv.slice(2).flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
if (files.length === 0) throw new Error("Give folders of workflows.");

// Node reads these certificates at every start, which is no part of a check.
const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

function timed(args) {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8", env });
  if (status !== 0 && status !== 1) throw new Error(stderr);
  return { ms: Math.round(performance.now() - start), stdout };
}

const median = (values) => values.toSorted((left, right) => left - right)[values.length >> 1];

const rows = files.map((file) => {
  const { ms, stdout } = timed([main, "check", file, "--json"]);
  return { file, ms, bareMs: timed(["-e", ""]).ms, report: JSON.parse(stdout) };
});
const slowest = rows.reduce((worst, row) => (row.ms > worst.ms ? row : worst));
const verdicts = {};
for (const { verdict } of rows.flatMap(({ report }) => report.properties))
  verdicts[verdict] = (verdicts[verdict] ?? 0) + 1;

console.log(`${rows.length} files, at most ${Math.max(...rows.map(({ report }) => report.states))} states`, verdicts);
console.log(`median ${median(rows.map(({ ms }) => ms))} ms, slowest ${slowest.ms} ms (${slowest.file})`);
console.log(`bare Node: median ${median(rows.map(({ bareMs }) => bareMs))} ms`);
