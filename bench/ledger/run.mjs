// What the ledger of effects costs a step: beside a built tree that has none, and with 1,000,000 keys beside 1,000.
//   npm run bench:ledger -- BASELINE_TREE [--rounds 9] [--keys 1000000] [--steps read,write,once] [--cpu]
// The hosts take turns in one process, and each figure is the median of its rounds.
import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { everyRun } from "../../dist/src/store/ledger.js";
import { closeDatabase, openDatabase, transact } from "../../dist/src/store/sqlite/database.js";
import { printTable } from "../speed/peers.mjs";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "9" },
    keys: { type: "string", default: "1000000" },
    steps: { type: "string", default: "read,write,once" },
    cpu: { type: "boolean" },
  },
});
if (positionals.length !== 1) throw new Error("Name a built tree to compare with: npm run bench:ledger -- ../before");
const [rounds, manyKeys] = [Number(options.rounds), Number(options.keys)];
const ownTree = fileURLToPath(new URL("../..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "hostproof-ledger-"));
const range = (length) => Array.from({ length }, (_, at) => at);
const median = (list) => list.toSorted((a, b) => a - b)[list.length >> 1];

/** Rows as done payments leave them, half under a call's hash and half under a `once` key. */
function fill(data, count) {
  const database = openDatabase(join(data, "journal.db"));
  database.exec("PRAGMA cache_size = -400000");
  const insert = database.prepare("INSERT INTO effects VALUES (?, ?, ?, ?, 'done', ?)");
  const keys = range(count).map((at) => "co"[at % 2] + createHash("sha256").update(`${at}`).digest("hex").slice(0, 32));
  transact(database, () => {
    for (const [at, key] of keys.sort().entries()) {
      const run = `earlier${at >> 10}`;
      const detail = { call: key, number: 1, user: "local", step: "pay", at: Date.now(), result: { run, seq: at } };
      insert.run(key, key[0] === "o" ? everyRun : 0, run, at, JSON.stringify(detail));
    }
  });
  closeDatabase(database);
}

async function open(name, tree, keys) {
  const { createHost } = await import(pathToFileURL(resolve(tree, "dist/bundle/index.js")));
  const data = join(folder, name);
  if (keys) fill(data, keys);
  const step = (effect) => ({ effect, run: ({ id }) => ({ id }) });
  return createHost({
    root: folder,
    data,
    functions: { "bench/read": step("read"), "bench/write": step("write"), "bench/once": step("write") },
    policy: keys ? [{ call: "bench/once", once: { id: "args.id" } }] : [],
  });
}

let calls = 0;

/** No two calls have the same arguments, so each write is a new key. */
function planOf(call, size, chained) {
  const step = (at) => ({ call, with: { id: `id-${calls++}` }, needs: chained && at > 0 ? [`s${at - 1}`] : [] });
  return { steps: Object.fromEntries(range(size).map((at) => [`s${at}`, step(at)])) };
}

const shapes = {
  "chain of 200": (call) => [planOf(call, 200, true)],
  "500 side by side": (call) => [planOf(call, 500, false)],
  "50 runs of 4, at once": (call) => range(50).map(() => planOf(call, 4, true)),
};

/** With --cpu, the waits for the disk are left out, and so are other programs' turns. */
const nowMs = () => (options.cpu ? (process.cpuUsage().user + process.cpuUsage().system) / 1000 : performance.now());

async function stepMicroseconds(host, plans) {
  const began = nowMs();
  const runs = await Promise.all(plans.map((plan) => host.run({ plan })));
  const elapsedMs = nowMs() - began;
  const failed = runs.find(({ status }) => status !== "completed");
  if (failed) throw new Error(`A run is ${failed.status}: ${JSON.stringify(failed.problems)}`);
  return (1000 * elapsedMs) / plans.reduce((sum, { steps }) => sum + Object.keys(steps).length, 0);
}

const hosts = [
  await open("baseline", positionals[0]),
  await open("few", ownTree, 1000),
  await open("many", ownTree, manyKeys),
];
const rows = [];
try {
  for (const kind of options.steps.split(",")) {
    for (const [shape, plansOf] of Object.entries(shapes)) {
      const times = hosts.map(() => []);
      for (let round = -2; round < rounds; round++) {
        for (const turn of hosts.keys()) {
          const at = (turn + round + 3) % hosts.length;
          const time = await stepMicroseconds(hosts[at], plansOf(`bench/${kind}`));
          if (round >= 0) times[at].push(time);
        }
      }
      const [baseline, few, many] = times.map(median);
      const ratio = (a, b) => (a / b).toFixed(2);
      rows.push([
        kind,
        shape,
        ...[baseline, few, many].map((time) => time.toFixed(0)),
        ratio(few, baseline),
        ratio(many, few),
      ]);
    }
  }
} finally {
  await Promise.all(hosts.map((host) => host.close()));
  rmSync(folder, { recursive: true, force: true });
}
const many = `${manyKeys.toLocaleString("en")} keys`;
const head = ["Step", "Plan", "Baseline", "1,000 keys", many, "÷ baseline", "÷ 1,000 keys"];
printTable(`Microseconds a step${options.cpu ? ", of CPU" : ""}`, head, rows);
console.log("\nThe baseline has no once rule, so its figures for once are those of a plain write.");
