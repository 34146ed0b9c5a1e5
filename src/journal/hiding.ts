// Hides secrets in what is journalled or shown. Only people's and peers' data is redacted, never the format around it.
import { setOwn } from "../common/document-parts.ts";
import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import type { Pausable } from "../common/slices.ts";
import type { Facts, Notes, OpenWait } from "./entry.ts";
import type { Evidence, Run, RunStep } from "./run.ts";

type Hide<T> = (value: T, secrets: Secrets) => T;

const whole = <T>(value: T, secrets: Secrets): T => secrets.redact(value);

/** Hides in the named fields. An object in which nothing changes is returned itself. */
const fields =
  <T extends object>(hiders: NoInfer<{ [Name in keyof T]?: Hide<NonNullable<T[Name]>> }>): Hide<T> =>
  (value, secrets) => {
    let result = value;
    for (const name in hiders) {
      const field = value[name];
      const shown = field === undefined || field === null ? field : hiders[name]?.(field, secrets);
      if (shown !== field) result = { ...result, [name]: shown };
    }
    return result;
  };

const listOf =
  <T>(hide: Hide<T>): Hide<T[]> =>
  (list, secrets) => {
    const shown = list.map((item) => hide(item, secrets));
    return shown.every((item, at) => item === list[at]) ? list : shown;
  };

const mappingOf =
  <T>(hide: Hide<T>): Hide<Record<string, T>> =>
  (mapping, secrets) => {
    const names = Object.keys(mapping);
    const shown = names.map((name) => hide(mapping[name] as T, secrets));
    if (names.every((name, at) => shown[at] === mapping[name])) return mapping;
    return Object.fromEntries(names.map((name, at) => [name, shown[at] as T]));
  };

type Fact<Name extends keyof Facts> = NonNullable<Facts[Name]>;
type Plan = NonNullable<Run["plan"]>;

const problem = fields<Problem>({ cause: whole, remedy: whole, trace: whole });
const files = listOf(fields<Fact<"files">[number]>({ name: whole }));
const sourced = fields<Fact<"proposal">["inputs"][string]>({ value: whole });
const plan = fields<Plan>({
  name: whole,
  description: whole,
  phrases: whole,
  inputs: whole,
  output: whole,
  steps: mappingOf(whole),
});

const facts = fields<Facts>({
  start: fields({ asked: fields({ request: whole, plan, inputs: whole, matches: whole }), model: whole }),
  problems: listOf(problem),
  intent: whole,
  clarifications: listOf(fields({ prompt: whole, about: whole, answer: whole })),
  question: fields({ prompt: whole, schema: whole, about: whole }),
  proposal: fields({ plan, inputs: mappingOf(sourced), credit: whole }),
  draft: whole,
  gate: fields({ args: whole }),
  items: fields({ list: listOf(sourced) }),
  labels: whole,
  handle: whole,
  resume: whole,
  result: fields({ output: whole, text: whole, files, http: fields({ headers: whole }) }),
  reply: whole,
  files,
  answer: fields({ value: whole, reason: whole }),
  wording: whole,
});

/** Facts that only people and models read. No step needs their true form, so it is not kept. */
const onlyShown: readonly (keyof Facts)[] = ["problems", "labels", "draft", "wording", "files", "reply"];

/** The facts as they may be journalled, and the names of those whose true form must be kept sealed. */
export function hideFacts(given: Facts, secrets: Secrets): { shown: Facts; toSeal: (keyof Facts)[] } {
  const shown = secrets.isEmpty ? given : facts(given, secrets);
  const names = shown === given ? [] : (Object.keys(given) as (keyof Facts)[]);
  return { shown, toSeal: names.filter((name) => shown[name] !== given[name] && !onlyShown.includes(name)) };
}

export const hideProblem: Hide<Problem> = problem;

const evidence = listOf(fields<Evidence>({ argument: whole, excerpt: whole }));

export const hideNotes: Hide<Notes> = fields<Notes>({
  waits: listOf(
    fields<OpenWait>({
      earlier: fields({ result: whole }),
      prompt: whole,
      event: whole,
      purpose: whole,
      args: whole,
      schema: whole,
      diff: whole,
      evidence,
    }),
  ),
  reasons: listOf(fields({ problem })),
  output: fields({ value: whole }),
  problems: listOf(problem),
  summary: whole,
});

const stepAlone = fields<RunStep>({
  args: whole,
  output: whole,
  files,
  http: fields({ headers: whole }),
  reason: whole,
});

const runAlone = fields<Run>({
  request: whole,
  response: whole,
  output: whole,
  plan,
  planner: whole,
  inputs: whole,
  answers: listOf(fields({ value: whole, reason: whole })),
  problems: listOf(problem),
});

function* hideStep(step: RunStep, secrets: Secrets): Pausable<RunStep> {
  const shown = { ...stepAlone(step, secrets) };
  yield;
  if (step.steps) shown.steps = yield* hideSteps(step.steps, secrets);
  if (!step.items) return shown;
  shown.items = [];
  for (const item of step.items) shown.items.push(yield* hideStep(item, secrets));
  return shown;
}

function* hideSteps(steps: Run["steps"], secrets: Secrets): Pausable<Run["steps"]> {
  const shown: Run["steps"] = {};
  for (const name of Object.keys(steps)) setOwn(shown, name, yield* hideStep(steps[name] as RunStep, secrets));
  return shown;
}

/** For a Run that was made from true facts, by the process that drives it. */
export function* hideRun(run: Run, secrets: Secrets): Pausable<Run> {
  return secrets.isEmpty ? run : { ...runAlone(run, secrets), steps: yield* hideSteps(run.steps, secrets) };
}
