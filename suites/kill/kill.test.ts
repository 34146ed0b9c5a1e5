// Real kill -9s at random moments of the demo and of its resumes. KILLS sets how many, and SEED the moments.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Random } from "../../test/simulator/random.ts";
import { isAlive, type Project, project, until } from "../../test/support/cli.ts";
import { payments } from "../../test/support/demo.ts";

const kills = Number(process.env.KILLS ?? 200);
const lanes = 2;
const where = ["--data", "data"];

/** Lines of a demo's progress. Counting lines, not milliseconds, spreads the kills alike on any machine. */
const linesMax = 23;

function serverPids({ dir, read }: Project): number[] {
  const log = "data/planner/servers.log";
  if (!existsSync(join(dir, log))) return [];
  return [...read(log).matchAll(/process (\d+) started/g)].map(([, pid]) => Number(pid));
}

/** Starts a command and kills it, with its servers one time in three. Returns what it said, and whether it was killed. */
async function killOne(folder: Project, args: string[], random: Random): Promise<{ killed: boolean; said: string }> {
  const known = serverPids(folder).length;
  const { child, done } = folder.start([...args, ...where]);
  const withServers = random.chance(1 / 3);
  const kill = (): void => {
    if (child.exitCode !== null || !child.kill("SIGKILL") || !withServers) return;
    for (const pid of serverPids(folder).slice(known).filter(isAlive)) process.kill(pid, "SIGKILL");
  };
  // One in ten falls in the start-up, and four in ten around the payment.
  const aim = random.fraction();
  const [lines, jitterMs] = [random.between(1, args[0] === "demo" ? linesMax : 6), random.between(0, 40)];
  let timer = aim < 0.1 ? setTimeout(kill, random.between(0, 1000)) : undefined;
  let said = "";
  child.stderr?.on("data", (text) => {
    said += text;
    const due = aim < 0.5 && args[0] === "demo" ? /^invest .* started/m.test(said) : said.split("\n").length > lines;
    if (due) timer ??= setTimeout(kill, aim < 0.5 ? jitterMs * 3 : jitterMs);
  });
  await done;
  clearTimeout(timer);
  return { killed: child.signalCode === "SIGKILL", said };
}

/** Resumes every run, and answers what stays in doubt as a person would: by the bank's ledger. */
async function settle(folder: Project, recent: number[]): Promise<void> {
  await until(() => !recent.some(isAlive));
  const { json, stderr } = await folder.cli(["resume", "--json", ...where]);
  expect(json.problems, stderr).toEqual([]);
  for (const { run, waiting } of json.runs.filter(({ status }) => status === "waiting")) {
    expect(waiting).toMatchObject([{ kind: "outcome", step: "invest" }]);
    const paid = payments(folder.dir, "data").some(({ reference }) => reference === run);
    await folder.cli(["answer", run, waiting[0].id, paid ? "done" : "not-done", ...where]);
  }
}

async function lane(seed: number, quota: number): Promise<string[]> {
  const [folder, random] = [project(), new Random(seed)];
  const announced = new Set<string>();
  for (let killed = 0, started = 0; killed < quota; started++) {
    expect(started, "commands that ended before their kill").toBeLessThan(quota * 3 + 10);
    const result = await killOne(
      folder,
      started > 0 && random.chance(0.3) ? ["resume"] : ["demo", "invest $10"],
      random,
    );
    for (const [, run] of result.said.matchAll(/^run (\S+)\n/gm)) announced.add(run);
    expect(result.said).not.toMatch(/\[(INTERNAL|STORE_|JOURNAL_|LOCK_|DEMO_)/);
    killed += Number(result.killed);
  }
  await settle(folder, serverPids(folder).slice(-3));

  const { runs } = (await folder.cli(["runs", "--limit", "100000", "--json", ...where])).json;
  const paid = payments(folder.dir, "data").map(({ reference }) => reference);
  const ids = runs.map(({ run }) => run);
  expect(paid, "no double payment").toEqual([...new Set(paid)]);
  expect(ids, "no lost run").toEqual(expect.arrayContaining([...announced, ...paid]));
  for (const { run, status, steps, properties } of runs) {
    expect(["completed", "failed"], run).toContain(status);
    expect(steps.invest?.effect, run).toBe(paid.includes(run) ? "done" : "none");
    expect(
      properties.filter(({ verdict }) => verdict === "violated"),
      run,
    ).toEqual([]);
  }
  return runs.map(({ status, steps }) => `${status}: ${steps.invest.reason ?? "paid with no doubt"}`);
}

test(`${kills} kill -9s: no double payment, and no lost run`, { timeout: 3_600_000 }, async () => {
  const seed = Number(process.env.SEED ?? 1) * lanes;
  const ends = await Promise.all(Array.from({ length: lanes }, (_, at) => lane(seed + at, Math.ceil(kills / lanes))));
  const counts: Record<string, number> = {};
  for (const end of ends.flat()) counts[end] = (counts[end] ?? 0) + 1;
  console.log(counts);
  // Otherwise no kill fell where it matters.
  if (kills >= 60) expect(Object.keys(counts).join()).toMatch(/reattaching|reconcile/);
});
