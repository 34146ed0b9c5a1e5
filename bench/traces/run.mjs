// Time and peak memory of `hostproof audit`: on large JSON Lines files, and on each file of a folder of traces.
//   node bench/traces/run.mjs [--mb 200] [FOLDER]
import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readdirSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { config, workloads } from "./workloads.mjs";

const { values, positionals } = parseArgs({
  options: { mb: { type: "string", default: "200" } },
  allowPositionals: true,
});
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "hostproof-bench-"));

function measure(...args) {
  const started = performance.now();
  const usage = new URL("usage.mjs", import.meta.url).href;
  const { stdout, stderr, output } = spawnSync(process.execPath, ["--import", usage, ...args], {
    cwd: scratch,
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  if (!output[3] || stderr) throw new Error(`${args.join(" ")} failed: ${stderr}`);
  return { ...JSON.parse(output[3]), wallS: (performance.now() - started) / 1000, printed: JSON.parse(stdout) };
}

const audit = (file) => measure(here("../../dist/src/cli/hostproof.cjs"), "audit", file, "--json");
const figures = ({ cpuS, peakMb }) => `${cpuS.toFixed(1)} s, ${peakMb.toFixed(0)} MB`;

function large() {
  writeFileSync(join(scratch, "hostproof.yaml"), JSON.stringify(config));
  console.log(
    `| ${values.mb} MB of | Read | audit: CPU, peak memory | JSON.parse of each line, all kept |\n|---|---|---|---|`,
  );
  for (const { name, line, fault, finds } of workloads) {
    const file = join(scratch, "trace.jsonl");
    const descriptor = openSync(file, "w");
    let index = 0;
    for (let bytes = 0; bytes < Number(values.mb) * 1e6; ) bytes += writeSync(descriptor, line(++index));
    writeSync(descriptor, fault(++index));
    closeSync(descriptor);
    const ours = audit(file);
    const { properties, read } = ours.printed;
    const found = properties
      .filter(({ verdict }) => verdict === "violated" || verdict === "possible")
      .map(({ id }) => id);
    if (found.join() !== finds) throw new Error(`${name}: found [${found}], and the last line holds ${finds}.`);
    const size =
      read.spans > 0 ? `${read.spans.toLocaleString("en-US")} spans` : `${read.events.toLocaleString("en-US")} events`;
    console.log(`| ${name} | ${size} | ${figures(ours)} | ${figures(measure(here("parse.mjs"), file))} |`);
  }
}

function folder(path) {
  const runs = readdirSync(path).map((name) => ({ name, ...audit(resolve(path, name)) }));
  const [slowest] = runs.sort((one, other) => other.wallS - one.wallS);
  console.log(
    `Slowest of ${runs.length} files, with start-up: ${slowest.name}, ${slowest.wallS.toFixed(2)} s (${figures(slowest)}).\n`,
  );
}

try {
  for (const path of positionals) folder(path);
  if (Number(values.mb) > 0) large();
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
