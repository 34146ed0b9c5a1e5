// Measures `hostproof serve` over HTTP, and prints a table for docs/measurements.md. Build first.
//   node bench/serve/measure.mjs concurrent [RUNS]   that many runs in flight at once (1,000)
//   node bench/serve/measure.mjs stored [RUNS]       memory and listing as that many runs pile up (100,000)
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const token = "benchmark-token";

const config = {
  mcpServers: { tools: { command: process.execPath, args: [here("tools.mjs")] } },
  users: { ann: { token, scopes: ["tools/*"] } },
  playbooks: ["order.json"],
};

const order = {
  inputs: { id: { type: "number" }, count: { type: "number" } },
  steps: {
    gather: { call: "tools/gather", with: { count: "${{ inputs.count }}" }, timeout: "10m" },
    pay: { call: "tools/pay", needs: ["gather"], with: { id: "${{ inputs.id }}" } },
  },
};

const servers = {
  hostproof: [here("../../dist/src/cli/hostproof.cjs"), ["serve", "--port", "0", "--rate-limit", "100000000"]],
  "Express and the MCP client alone": [here("bare.mjs"), []],
};

async function withServer([file, args], work) {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-bench-"));
  writeFileSync(join(folder, "hostproof.yaml"), JSON.stringify(config));
  writeFileSync(join(folder, "order.json"), JSON.stringify(order));
  const execArgv = ["--expose-gc", "--import", new URL("probe.mjs", import.meta.url).href];
  const child = fork(file, args, { cwd: folder, execArgv, stdio: ["ignore", "pipe", "ignore", "ipc"] });
  const exited = once(child, "exit");
  try {
    const [line] = await Promise.race([once(child.stdout, "data"), exited]);
    const url = /http:\S+/.exec(line)?.[0];
    if (!url) throw new Error(`${file} did not start. Run npm run build.`);
    const call = async (path, body) => {
      const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
      const response = await fetch(url + path, {
        headers,
        ...(body && { method: "POST", body: JSON.stringify(body) }),
      });
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
      return response.text();
    };
    await work({
      folder,
      call,
      usage: async () => child.send("usage") && (await once(child, "message"))[0],
      /** Starts a run and follows its stream to the end. */
      async run(id, count) {
        const { run } = JSON.parse(await call("/api/runs", { playbook: "order", inputs: { id, count } }));
        if (!(await call(`/api/runs/${run}/events`)).includes('"status":"completed"'))
          throw new Error(`A run did not complete: ${await call(`/api/runs/${run}`)}`);
        return run;
      },
      expectPaidOnce(runs) {
        const paid = readFileSync(join(folder, "paid.log"), "utf8").trim().split("\n");
        const distinct = new Set(paid).size;
        if (paid.length !== runs || distinct !== runs)
          throw new Error(`${runs} runs made ${paid.length} payments, of which ${distinct} differ.`);
      },
    });
  } finally {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }
}

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

function head(...cells) {
  row(...cells);
  row(...cells.map(() => "---"));
}

async function concurrent(runs = 1000) {
  head("Server", "Completed, each paid once", "Memory at rest", "Peak memory", "CPU", "Wall time");
  for (const [name, command] of Object.entries(servers)) {
    await withServer(command, async (server) => {
      await server.run(-1, 1);
      const before = await server.usage();
      const startedMs = performance.now();
      const ended = await Promise.all(Array.from({ length: runs }, (_, id) => server.run(id, runs)));
      const wall = `${((performance.now() - startedMs) / 1000).toFixed(1)} s`;
      const { peakMb, cpuMs } = await server.usage();
      server.expectPaidOnce(runs + 1);
      const memory = [before.rssMb, peakMb].map((mb) => `${mb.toFixed(0)} MB`);
      row(name, `${ended.length} of ${runs}`, ...memory, `${((cpuMs - before.cpuMs) / 1000).toFixed(1)} s`, wall);
    });
  }
}

async function median(work) {
  const times = [];
  for (let round = 0; round < 21; round++) {
    const startedMs = performance.now();
    await work();
    times.push(performance.now() - startedMs);
  }
  return `${times.sort((a, b) => a - b)[10].toFixed(1)} ms`;
}

async function stored(runs = 100_000) {
  head("Runs stored", "Heap", "Resident", "Database", "CPU a run", "Newest 50", "50 summaries", "Oldest 50 summaries");
  await withServer(servers.hostproof, async (server) => {
    let [started, early] = [0, undefined];
    for (const mark of [0.01, 0.1, 0.25, 0.5, 1].map((share) => Math.max(60, Math.round(runs * share)))) {
      const [from, before] = [started, await server.usage()];
      if (mark <= from) continue;
      const client = async () => {
        while (started < mark) {
          const id = started++;
          const run = await server.run(id, 1);
          if (id === 55) early = run;
        }
      };
      await Promise.all(Array.from({ length: 50 }, client));
      const { heapMb, rssMb, cpuMs } = await server.usage();
      const sizes = [heapMb, rssMb, statSync(join(server.folder, ".hostproof", "journal.db")).size / 1e6];
      const lists = [];
      for (const query of ["", "?view=summary", `?view=summary&before=${early}`])
        lists.push(await median(() => server.call(`/api/runs${query}`)));
      const cpu = `${((cpuMs - before.cpuMs) / (mark - from)).toFixed(1)} ms`;
      row(mark.toLocaleString("en"), ...sizes.map((mb) => `${mb.toFixed(0)} MB`), cpu, ...lists);
    }
    server.expectPaidOnce(started);
  });
}

const [name, size] = process.argv.slice(2);
const measure = { concurrent, stored }[name];
if (!measure) {
  console.error("Usage: node bench/serve/measure.mjs concurrent|stored [RUNS]");
  process.exit(2);
}
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
await measure(size && Number(size));
