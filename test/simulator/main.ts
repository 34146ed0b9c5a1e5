// npm run simulate -- --seeds 1000000 [--from N] [--state FILE]     many seeds; FILE lets a stopped run carry on
// npm run simulate -- --replay SEED [--crash-at N]                  one seed, with all that happens in it
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import type { Tally } from "./fate.ts";
import { simulate } from "./simulate.ts";

const chunk = 1000;
const text = { type: "string" } as const;
const { values } = parseArgs({ options: { seeds: text, from: text, state: text, replay: text, "crash-at": text } });

function whole(name: keyof typeof values, fallback?: number): number | undefined {
  const number = values[name] === undefined ? fallback : Number(values[name].replace(/[_,]/g, ""));
  if (number === undefined || (Number.isSafeInteger(number) && number >= 0)) return number;
  console.error(`--${name} takes a whole number.`);
  process.exit(2);
}

async function replay(seed: number): Promise<boolean> {
  const { failures } = await simulate(seed, { log: console.log, crashAt: whole("crash-at") });
  console.log(failures.join("\n") || "All held.");
  return failures.length === 0;
}

async function sweep(from: number, end: number, file: string | undefined): Promise<boolean> {
  const fresh = { from, next: from, cpuMs: 0, failed: [] as number[], tally: {} as Tally };
  const state: typeof fresh = file && existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : fresh;
  while (state.next < end) {
    const [before, first] = [process.cpuUsage(), state.next];
    for (const last = Math.min(end, state.next + chunk); state.next < last; state.next++) {
      const { failures } = await simulate(state.next, { tally: state.tally });
      if (failures.length === 0) continue;
      state.failed.push(state.next);
      console.log(`seed ${state.next}: ${failures.join("; ")}`);
    }
    const { user, system } = process.cpuUsage(before);
    const cpuMs = (user + system) / 1000;
    state.cpuMs += cpuMs;
    const pace = (cpuMs / (state.next - first)).toFixed(2);
    console.log(
      `${state.next - state.from} seeds, ${state.failed.length} failed; the last ones took ${pace} ms of CPU each`,
    );
    if (file) {
      writeFileSync(`${file}.new`, JSON.stringify(state));
      renameSync(`${file}.new`, file);
    }
  }
  console.log(Object.fromEntries(Object.entries(state.tally).sort()));
  if (state.failed.length > 0) console.log(`To see one: npm run simulate -- --replay ${state.failed[0]}`);
  return state.failed.length === 0;
}

const [seed, from] = [whole("replay"), whole("from", 0) as number];
const held = seed === undefined ? sweep(from, from + (whole("seeds", 10_000) as number), values.state) : replay(seed);
process.exitCode = (await held) ? 0 : 1;
