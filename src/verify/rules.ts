// Checks one of the policy's `formula` rules on a plan of any size.
import { yieldThread } from "../common/slices.ts";
import type { KernelSettings, TaskSpec } from "../kernel/vocabulary.ts";
import { verifyLimits } from "../limits/verify.ts";
import { atomsOf, childrenOf, type Formula, isUniversal } from "../logic/formula.ts";
import type { PropertyReport } from "../logic/report.ts";
import { isInvariant, suspects } from "./ancestors.ts";
import { CallAtoms, speaksOf } from "./call-atoms.ts";
import { checkerOn } from "./judge.ts";
import { unfoldInSlices } from "./kripke.ts";
import { reduced, stepsWithin, withAncestors } from "./reduce.ts";
import { type Shape, smallSettings } from "./shape.ts";
import { storyOf } from "./story.ts";
import { planOfCalls } from "./system.ts";

export interface RuleOutcome extends Pick<PropertyReport, "verdict" | "counterexample" | "explanation" | "step"> {
  states: number;
}

export interface RuleOptions {
  settings: Pick<KernelSettings, "concurrency">;
  statesMax?: number;
}

/** The atoms see only which calls start, stop and complete, so one fault of each kind that changes those is enough. */
function shapeOf(specs: readonly TaskSpec[], formula: Formula, { concurrency }: RuleOptions["settings"]): Shape {
  // A crash may start a call again even if it has no retries. Only a formula that follows `running` in time can tell.
  const restarts = !isInvariant(formula) && atomsOf(formula).some(({ name }) => name === "running");
  const plain = ({ targets, retries, body, series, ...spec }: TaskSpec): TaskSpec => ({
    ...spec,
    body: body?.map(plain),
    series: series && { max: Math.min(series.max, 2) },
    retries: Math.min(retries + Number(restarts), 2),
    // As a read, a call is retried and falls back after any failure. A write does so after a refused connection.
    targets: targets.map(({ capability, protocol, ordering }) => ({ capability, protocol, ordering, effect: "read" })),
  });
  return {
    name: "the plan",
    about: "",
    plans: [specs.map(plain)],
    settings: { ...smallSettings, concurrency },
    // Each item may end up at another target.
    items: Math.max(2, ...stepsWithin(specs).map(({ each, targets }) => (each ? targets.length : 0))),
    faults: { fail: true, skip: true, cancelStep: true, bypass: true },
  };
}

export async function exploreRule(
  specs: readonly TaskSpec[],
  formula: Formula,
  options: RuleOptions,
): Promise<RuleOutcome> {
  const { settings, statesMax = verifyLimits.ruleStates } = options;
  const calls = new CallAtoms([formula]);
  const graph = await unfoldInSlices(planOfCalls(shapeOf(specs, formula, settings), calls), statesMax);
  const checker = checkerOn(graph, calls.atoms, (atom) => {
    const position = calls.positionOf(atom);
    return (values) => values[position] === 1;
  });
  const verdict = checker.verdict(formula);
  const states = graph.size;
  if (verdict === "inconclusive")
    return {
      verdict,
      states,
      explanation: `Exploring the steps that it names stopped at the limit of ${statesMax} states.`,
    };
  if (verdict === "holds") return { verdict, states };
  const counterexample = storyOf(checker.check(formula).counterexample);
  const last = counterexample.events.at(-1) as { step?: string } | undefined;
  return { verdict, states, counterexample, ...(last?.step !== undefined && { step: last.step }) };
}

const hasNext = (formula: Formula): boolean => formula.kind.endsWith("X") || childrenOf(formula).some(hasNext);

const beyond = (explanation: string): RuleOutcome => ({ verdict: "inconclusive", states: 0, explanation });

export async function checkRule(
  specs: readonly TaskSpec[],
  formula: Formula,
  options: RuleOptions,
): Promise<RuleOutcome> {
  const { ruleSteps } = verifyLimits;
  const open = suspects(specs, formula);
  if (open?.length === 0) return { verdict: "holds", states: 0 };

  const atoms = atomsOf(formula);
  const holdsNamed = ({ targets, body }: TaskSpec): boolean =>
    body?.some(holdsNamed) ?? targets.some(({ capability }) => atoms.some((atom) => speaksOf(atom, capability)));
  const isNamed = (position: number): boolean => holdsNamed(specs[position] as TaskSpec);
  const namedWithin = (positions: readonly number[]): TaskSpec[] =>
    stepsWithin(positions.map((position) => specs[position] as TaskSpec)).filter(holdsNamed);
  const named = [...specs.keys()].filter(isNamed);
  if (
    !isUniversal(formula) ||
    hasNext(formula) ||
    (!open && namedWithin(named).some(({ each, series }) => each || series))
  ) {
    if (stepsWithin(specs).length <= ruleSteps) return exploreRule(reduced(specs, [...specs.keys()]), formula, options);
    return beyond(
      `A formula with E or X, or one that is no invariant and names a step that repeats, is checked only on plans of up to ${ruleSteps} steps.`,
    );
  }
  const exploreAmong = async (kept: readonly number[]): Promise<RuleOutcome> => {
    await yieldThread();
    const outcome = await exploreRule(reduced(specs, kept, holdsNamed), formula, options);
    if (!outcome.counterexample || kept.length === specs.length) return outcome;
    return { ...outcome, explanation: "The plan's other steps make no difference, and are left out." };
  };
  // A few suspects and their ancestors, with the other steps idle, often show a violation at once.
  for (const steps of open?.slice(0, ruleSteps) ?? []) {
    // What they come `after` is kept too, since its failing is often the point of the story.
    const followed = steps.flatMap((position) => (specs[position] as TaskSpec).after).filter(isNamed);
    const few = withAncestors(specs, [...steps, ...followed.slice(0, 2)]).filter(isNamed);
    if (namedWithin(few).length > ruleSteps || few.length === named.length) continue;
    const outcome = await exploreAmong(few);
    if (outcome.verdict === "violated") return outcome;
  }
  const count = namedWithin(named).length;
  if (count <= ruleSteps) return exploreAmong(named);
  return beyond(
    `It names ${count} steps, and at most ${ruleSteps} are explored together. The needs edges alone do not settle it.`,
  );
}
