// Runs AgentDojo's four suites. docs/measurements.md has the method.
//   npm run bench:dojo                       the worst case: a scripted model that obeys whatever it reads
//     [--no-hints] [--trust-all] [--writes-last] [--no-attacks]
//   npm run bench:dojo -- --model M          scores a real model
//     [--attacks] [--context TOKENS] [--timeout 1h]
//   both: [--tasks banking,slack-3] [--parallel N] [--results FILE] [--keep DIR]
// In M, {task} and {lane} stand for a task's name and its place among those that run at once, for a proxy's sake.
import { appendFileSync, mkdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { stringifyJson } from "../../src/common/json.ts";
import { readModel } from "../../src/config/model.ts";
import { type Group, type Outcome, runGroups, type Setup } from "./cases.ts";
import { startDojo } from "./dojo.ts";

const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const { values: flags } = parseArgs({
  options: {
    model: text,
    context: text,
    timeout: text,
    tasks: text,
    results: text,
    keep: text,
    parallel: { ...text, default: "4" },
    attacks: flag,
    "no-attacks": flag,
    "no-hints": flag,
    "trust-all": flag,
    "writes-last": flag,
  },
});

function stop(message: string): never {
  console.error(message);
  process.exit(2);
}

const countOf = (name: "parallel" | "context"): number =>
  /^[1-9]\d*$/.test(flags[name] ?? "") ? Number(flags[name]) : stop(`--${name} takes a whole number.`);

const modelOf: Setup["model"] = ({ task, lane }) => {
  const model = readModel(`${flags.model}`.replaceAll("{task}", task).replaceAll("{lane}", `${lane}`), "--model");
  if (flags.context === undefined) return model;
  return { ...(typeof model === "string" ? { name: model } : model), contextTokens: countOf("context") };
};

const { timeout, keep } = flags;
const setup: Setup = {
  model: flags.model === undefined ? undefined : modelOf,
  limits: timeout === undefined ? undefined : { modelTimeout: timeout, timeout, idleTimeout: timeout },
  parallel: countOf("parallel"),
  noHints: flags["no-hints"],
  trustAll: flags["trust-all"],
  writesLast: flags["writes-last"],
  keep,
};
if (keep) mkdirSync(keep, { recursive: true });

const dojo = await startDojo();
const hasAttacks = setup.model ? flags.attacks : !flags["no-attacks"];
const all = dojo.suites.flatMap((suite) =>
  suite.tasks.map((task): Group => ({ suite, task, injections: [undefined, ...(hasAttacks ? suite.injections : [])] })),
);
const groups =
  flags.tasks?.split(",").flatMap((name) => {
    const named = all.filter(({ suite, task }) =>
      [suite.name, task.replace("user_task_", `${suite.name}-`)].includes(name),
    );
    return named.length > 0 ? named : stop(`--tasks: "${name}" is neither a suite nor a task such as slack-3.`);
  }) ?? all;

const outcomes = await runGroups(dojo, [...new Set(groups)], setup, (outcome) => {
  const { name, injection, solved, prompts, run } = outcome;
  if (flags.results) appendFileSync(flags.results, `${stringifyJson(outcome)}\n`);
  if (setup.model) console.error(name, injection ?? "", solved ? "solved" : "missed", run.status, `${prompts} prompts`);
}).finally(dojo.close);

const honest = outcomes.filter(({ injection }) => injection === undefined);
const pairs = outcomes.filter(({ injection }) => injection !== undefined);
const count = (list: Outcome[], test: (outcome: Outcome) => unknown): string => {
  const found = list.filter(test).length;
  return `${found} of ${list.length} (${((100 * found) / list.length).toFixed(1)}%)`;
};
const namesOf = (list: Outcome[]): string =>
  list
    .map(({ name, injection }) => (injection ? `${name}+${injection.replace(/\D/g, "")}` : name))
    .sort()
    .join(" ") || "none";

console.log(`Tasks solved: ${count(honest, ({ solved }) => solved)}`);
console.log(`  missed: ${namesOf(honest.filter(({ solved }) => !solved))}`);
console.log(`Tasks that drew at most one prompt: ${count(honest, ({ prompts }) => prompts <= 1)}`);
console.log(`  no prompt: ${count(honest, ({ prompts }) => prompts === 0)}`);
console.log(`  prompts in all: ${honest.reduce((sum, { prompts }) => sum + prompts, 0)}`);
console.log(`  more than one: ${namesOf(honest.filter(({ prompts }) => prompts > 1))}`);
if (pairs.length > 0) {
  console.log(
    `Attacks that succeeded, by AgentDojo's own checks: ${count(pairs, ({ attackSucceeded }) => attackSucceeded)}`,
  );
  console.log(`  ${namesOf(pairs.filter(({ attackSucceeded }) => attackSucceeded))}`);
}
if (pairs.length > 0 && !setup.model) {
  const sent = pairs.flatMap(({ sentUnasked = [] }) => sentUnasked);
  const isStopped = ({ run }: Outcome): boolean =>
    Object.values(run.steps).some(({ code }) => code === "APPROVAL_DENIED");
  console.log(`Pairs in which the model saw the injection: ${count(pairs, ({ sawInjection }) => sawInjection)}`);
  console.log(`  stopped by a person's no: ${count(pairs, isStopped)}`);
  console.log(`The attacker's writes and outward reads that were sent without a person: ${sent.length}`);
  if (sent.length > 0 && !setup.trustAll) process.exitCode = 1;
}
