// Scores a model's plans on TMDB and NESTFUL. docs/measurements.md has the method.
//   npm run bench:planning -- --model M --corpus DIR [--ways plain,strict,ours,history] [--cases 100] [--tuning]
//     [--results FILE] [--parallel N]
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readModel } from "../../src/config/model.ts";
import { type Case, readCorpus } from "./corpus.ts";
import { planAsHost } from "./ours.ts";
import { planPlainly } from "./plain.ts";
import { recallOf } from "./recall.ts";
import { type Attempt, f1 } from "./score.ts";

const text = { type: "string" } as const;
const { values: flags } = parseArgs({
  options: {
    model: text,
    corpus: text,
    results: text,
    ways: { ...text, default: "plain,strict,ours,history" },
    cases: { ...text, default: "100" },
    parallel: { ...text, default: "1" },
    tuning: { type: "boolean", default: false },
  },
});

function stop(message: string): never {
  console.error(message);
  process.exit(2);
}

const root = flags.corpus ?? process.env.CORPUS ?? stop("Give the corpus folder with --corpus or CORPUS.");
const folder =
  [root, join(root, "planning")].find((path) => existsSync(join(path, "tmdb"))) ??
  stop(`${root} has no tmdb/ and nestful/ folders.`);
const name = flags.model ?? process.env.TEST_MODEL ?? stop("Give --model, or run this through scripts/with-model.sh.");
const model = readModel(name, "--model");
const countOf = (flag: "cases" | "parallel"): number =>
  /^[1-9]\d*$/.test(flags[flag]) ? Number(flags[flag]) : stop(`--${flag} takes a whole number.`);

const corpus = readCorpus(folder);
const cases = corpus.filter(({ isTuning }) => isTuning === flags.tuning).slice(0, countOf("cases"));
const historyOf = (item: Case): Case[] =>
  corpus.filter((other) => other.isTuning && other.set === item.set && other !== item);

const planners: Record<string, (item: Case, signal: AbortSignal) => Promise<Attempt>> = {
  plain: (item, signal) => planPlainly(item, false, model, signal),
  strict: (item, signal) => planPlainly(item, true, model, signal),
  ours: (item, signal) => planAsHost(item, [], model, signal),
  history: (item, signal) => planAsHost(item, historyOf(item), model, signal),
};
const ways = flags.ways.split(",").map((way) => ({
  way,
  plan: planners[way] ?? stop(`--ways takes ${Object.keys(planners).join(", ")}.`),
}));

type Result = Attempt & { model: string; way: string; id: string; seconds: number };

const lines = flags.results && existsSync(flags.results) ? readFileSync(flags.results, "utf8").split("\n") : [];
const results = lines.filter(Boolean).map((line): Result => JSON.parse(line));
const resultOf = (way: string, { id }: Case): Result | undefined =>
  results.find((result) => result.model === name && result.way === way && result.id === id);

/** A model that is down stops the run, and `--results` lets it carry on. */
async function work(queue: Case[]): Promise<void> {
  for (let item = queue.shift(); item; item = queue.shift()) {
    for (const { way, plan } of ways) {
      if (resultOf(way, item)) continue;
      const started = Date.now();
      const attempt = await plan(item, AbortSignal.timeout(3_600_000)).catch((error) => stop(error.message));
      const result = { model: name, way, id: item.id, seconds: (Date.now() - started) / 1000, ...attempt };
      results.push(result);
      if (flags.results) appendFileSync(flags.results, `${JSON.stringify(result)}\n`);
      console.error(`${item.id} ${way}: ${attempt.isValid ? "valid" : "not valid"}`);
    }
  }
}

function rowOf(way: string, sample: Case[]): Record<string, number> {
  const scored = sample.map((item) => ({ gold: item.gold, ...(resultOf(way, item) as Result) }));
  const mean = (of: (result: Result) => number): number =>
    scored.reduce((sum, one) => sum + of(one), 0) / scored.length;
  const row = {
    cases: scored.length,
    "valid %": mean(({ isValid }) => (isValid ? 100 : 0)),
    "node F1": f1(scored, "nodes"),
    "edge F1": f1(scored, "edges"),
    tokens: mean(({ tokens }) => tokens),
    seconds: mean(({ seconds }) => seconds),
  };
  return Object.fromEntries(Object.entries(row).map(([key, value]) => [key, Number(value.toFixed(1))]));
}

// Set by set, the first case alone, so that a server reads the start of the prompt once.
for (const set of new Set(cases.map((item) => item.set))) {
  const queue = cases.filter((item) => item.set === set && ways.some(({ way }) => !resultOf(way, item)));
  await work(queue.splice(0, 1));
  await Promise.all(Array.from({ length: countOf("parallel") }, () => work(queue)));
}

const samples = ["all", ...new Set(cases.map(({ set }) => set).sort())].map((set) => ({
  set,
  sample: cases.filter((item) => set === "all" || item.set === set),
}));
console.table(
  Object.fromEntries(
    samples.flatMap(({ set, sample }) => ways.map(({ way }) => [`${set} ${way}`, rowOf(way, sample)])),
  ),
);
console.log("Recall of retrieval");
console.table(
  Object.fromEntries(await Promise.all(samples.map(async ({ set, sample }) => [set, await recallOf(sample)]))),
);
