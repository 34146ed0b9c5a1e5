// Copies each playbook that a plan calls into that plan, so that a run does not depend on later edits.

import { setOwn } from "../common/document-parts.ts";
import type { JsonObject } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { planLimits } from "../limits/plan.ts";
import { groupCall, isGroup } from "./blocks.ts";
import type { Path } from "./expression/template.ts";
import { bindInputs } from "./inputs.ts";
import type { Locate, Origin, Plan, PlanStep, Playbook, WrittenPlan } from "./types.ts";
import { listOf } from "./wording.ts";

/** Steps with their sub-plans in place, how many they then are, and how deep they go. */
interface Inlined {
  steps: Plan["steps"];
  count: number;
  depth: number;
}

const nowhere: Locate = () => ({});

function refuse(code: string, cause: string, remedy: string, place: ReturnType<Locate>): never {
  throw new ProblemError({ code, cause, remedy, ...place });
}

class Inliner {
  readonly #playbooks: readonly Playbook[];
  /** Each playbook is gone through once, so a plan that doubles at every level is refused before it is built. */
  readonly #done = new Map<string, Inlined>();
  /** The playbooks that are being gone through, outermost first. */
  readonly #open: string[] = [];

  constructor(playbooks: readonly Playbook[]) {
    this.#playbooks = playbooks;
  }

  playbook({ name, plan, locate }: Playbook): Inlined {
    this.#open.push(name);
    const inlined = this.#done.get(name) ?? this.steps(plan.steps, [], locate);
    this.#open.pop();
    this.#done.set(name, inlined);
    return inlined;
  }

  steps(written: Plan["steps"], path: Path, locate: Locate): Inlined {
    const all: Inlined = { steps: written, count: 0, depth: 1 };
    for (const id of Object.keys(written)) {
      const step = written[id] as PlanStep;
      all.count += 1;
      if (!isGroup(step)) continue;
      const at = [...path, "steps", id];
      const { inner, copy } = this.#group(step, at, locate);
      if (all.steps === written) all.steps = { ...written };
      setOwn(all.steps, id, copy);
      all.count += inner.count;
      all.depth = Math.max(all.depth, inner.depth + 1);
      checkSize(all, locate(at));
    }
    return all;
  }

  #group(step: PlanStep, path: Path, locate: Locate): { inner: Inlined; copy: PlanStep } {
    if (step.steps) {
      const inner = this.steps(step.steps, path, locate);
      return { inner, copy: { ...step, steps: inner.steps } };
    }
    // A plan that a dry run printed has its copies, and runs as it was shown.
    const called = step.plan ? undefined : this.#find(step.playbook ?? "", locate([...path, "playbook"]));
    const plan = (called?.plan ?? step.plan) as Plan;
    const inner = called ? this.playbook(called) : this.steps(plan.steps, [...path, "plan"], locate);
    return { inner, copy: { ...step, plan: { ...plan, steps: inner.steps } } };
  }

  #find(name: string, place: ReturnType<Locate>): Playbook {
    if (this.#open.includes(name)) {
      const loop = [...this.#open.slice(this.#open.indexOf(name)), name];
      const cause = `The playbook "${name}" calls itself, so it could never end: ${listOf(loop, " -> ")}.`;
      refuse("PLAN_RECURSION", cause, "Take one of these calls out. To repeat steps, use each, pages or until.", place);
    }
    if (this.#open.length > planLimits.nesting) refuseDepth(place);
    const found = this.#playbooks.find((playbook) => playbook.name === name);
    if (found) return found;
    const names = this.#playbooks.map((playbook) => playbook.name);
    const known =
      names.length > 0
        ? `The playbooks are ${listOf(names)}.`
        : "Name a folder of plans under playbooks in the config.";
    return refuse("PLAYBOOK_UNKNOWN", `There is no playbook "${name}".`, known + didYouMean(name, names), place);
  }
}

function refuseDepth(place: ReturnType<Locate>): never {
  const cause = `Steps lie within steps more than ${planLimits.nesting} levels deep here.`;
  return refuse("PLAN_TOO_DEEP", cause, "Move some of the inner steps outward.", place);
}

function checkSize({ count, depth }: Inlined, place: ReturnType<Locate>): void {
  if (depth > planLimits.nesting) refuseDepth(place);
  if (count <= planLimits.steps) return;
  const cause = `With its bodies and sub-plans the plan has more than ${planLimits.steps} steps, which is the limit.`;
  refuse("PLAN_TOO_LARGE", cause, "Split it, or write steps that are alike as one with each.", place);
}

/** Finds a place within a sub-plan in the file of its playbook. */
function locateThrough(plan: Plan, locate: Locate, playbooks: readonly Playbook[]): Locate {
  return (path) => {
    let steps: Plan["steps"] | undefined = plan.steps;
    for (let at = 0; steps && path[at] === "steps"; at += 2) {
      const step: PlanStep | undefined = steps[String(path[at + 1])];
      const called = path[at + 2] === "plan" && !step?.plan && playbooks.find(({ name }) => name === step?.playbook);
      if (called) return locateThrough(called.plan, called.locate, playbooks)(path.slice(at + 3));
      steps = step?.steps;
    }
    return locate(path);
  };
}

/** Throws `ProblemError` for a playbook that is unknown or calls itself, and for a plan that grows too large or deep. */
export function inlinePlaybooks(
  { plan, locate = nowhere }: { plan: Plan; locate?: Locate },
  playbooks: readonly Playbook[],
): { plan: Plan; locate: Locate } {
  const inliner = new Inliner(playbooks);
  const itself = playbooks.find((playbook) => playbook.plan === plan);
  const { steps } = itself ? inliner.playbook(itself) : inliner.steps(plan.steps, [], locate);
  if (steps === plan.steps) return { plan, locate };
  return { plan: { ...plan, steps }, locate: locateThrough(plan, locate, playbooks) };
}

/** A sub-plan's inputs, from its step's arguments. Each keeps the origins that it came with. */
export function inputsOfSubPlan(
  plan: Plan,
  args: JsonObject,
  originsOf: (name: string) => Origin[],
): ReturnType<typeof bindInputs> {
  const bound = bindInputs(plan, args, "user");
  for (const [name, input] of Object.entries(bound.inputs))
    if (Object.hasOwn(args, name)) input.origins = originsOf(name);
  return bound;
}

/** Steps as a person writes them: a sub-plan is only named, and a step that holds others has no `call`. */
export function stepsAsWritten(steps: Plan["steps"]): WrittenPlan["steps"] {
  const asWritten = ({ call, plan: _, steps, ...rest }: PlanStep): WrittenPlan["steps"][string] =>
    call === groupCall ? { ...rest, ...(steps && { steps: stepsAsWritten(steps) }) } : { call, ...rest };
  return Object.fromEntries(Object.entries(steps).map(([id, step]) => [id, asWritten(step)]));
}
