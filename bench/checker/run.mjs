// States a second and bytes a state, beside Spin, on models written for both. `--small` only shows that it works.
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const isSmall = process.argv.includes("--small");
// Spin is given a stack that holds its search, and a hash table of 2^slots that suits the states.
const models = [
  { name: "philosophers", size: isSmall ? 8 : 13, depth: isSmall ? 100_000 : 7_000_000, slots: isSmall ? 16 : 24 },
  { name: "filter", size: isSmall ? 3 : 4, depth: 100_000, slots: isSmall ? 16 : 22 },
];

const folder = mkdtempSync(join(tmpdir(), "hostproof-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

function run(command, args, env = {}) {
  const options = { cwd: folder, encoding: "utf8", env: { ...process.env, ...env } };
  const { status, stdout, stderr, error } = spawnSync(command, args, options);
  if (error) throw new Error(`${command} did not run. On Debian: apt-get install spin gcc time`);
  if (status !== 0) throw new Error(`${command} failed:\n${stdout}${stderr}`);
  return stdout;
}

/** The whole process: CPU time of all its threads, and peak resident memory. */
function timed(command, args, env) {
  const stdout = run("time", ["-f", "%U %S %M", "-o", "usage", command, ...args], env);
  const [user, system, kibibytes] = readFileSync(join(folder, "usage"), "utf8").split(" ").map(Number);
  return { stdout, seconds: Math.max(user + system, 0.01), bytes: kibibytes * 1024 };
}

function ours({ name, size }) {
  const measured = timed(process.execPath, [here("measure.mjs"), here(`${name}.mjs`), "AG safe"], { N: size });
  const { states, transitions, verdict } = JSON.parse(measured.stdout);
  if (verdict !== "holds") throw new Error(`${name}: ${verdict}`);
  return { ...measured, checker: "hostproof", states, transitions };
}

/** With every reduction off, so that both walk the same graph. The time to compile the verifier is not counted. */
function spin({ name, size, depth, slots }, isBreadthFirst) {
  copyFileSync(here(`${name}.pml`), join(folder, "model.pml"));
  run("spin", [`-DN=${size}`, "-o1", "-o2", "-o3", "-a", "model.pml"]);
  run("gcc", ["-O2", "-w", "-DSAFETY", "-DNOREDUCE", ...(isBreadthFirst ? ["-DBFS"] : []), "-o", "pan", "pan.c"]);
  const measured = timed("./pan", ["-E", `-w${slots}`, ...(isBreadthFirst ? [] : [`-m${depth}`])]);
  if (!/errors: 0\n/.test(measured.stdout) || /depth too small/.test(measured.stdout)) throw new Error(measured.stdout);
  const count = (label) => Number(new RegExp(`(\\S+) ${label}`).exec(measured.stdout)?.[1]);
  const checker = `Spin, ${isBreadthFirst ? "breadth" : "depth"} first`;
  // Spin counts the initial state as a transition.
  return { ...measured, checker, states: count("states, stored"), transitions: count("transitions") - 1 };
}

const whole = (number) => Math.round(number).toLocaleString("en-US");

console.log(`${cpus()[0]?.model}, Node ${process.versions.node}, ${run("spin", ["-V"]).trim()}\n`);
console.log(
  "| Model | Checker | States | CPU s | States a second | Peak MB | Bytes a state | Share of Spin's best rate |",
);
console.log("|---|---|--:|--:|--:|--:|--:|--:|");
for (const model of models) {
  const [own, ...peers] = [ours(model), spin(model, false), spin(model, true)];
  if (peers.some(({ states, transitions }) => states !== own.states || transitions !== own.transitions)) {
    throw new Error(`${model.name}: the checkers disagree on the size of the graph.\n${own.stdout}${peers[0].stdout}`);
  }
  const best = Math.min(...peers.map(({ seconds }) => seconds));
  for (const { checker, states, seconds, bytes } of [own, ...peers]) {
    const figures = [whole(states), seconds.toFixed(1), ...[states / seconds, bytes / 1e6, bytes / states].map(whole)];
    console.log(
      `| ${model.name} (${model.size}) | ${checker} | ${figures.join(" | ")} | ${(best / seconds).toFixed(2)} |`,
    );
  }
}
