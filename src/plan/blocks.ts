// A plan is a tree: a step may hold a body of steps, or another plan. Whatever reads a whole plan walks it from here.
import type { Path } from "./expression/template.ts";
import type { Block, DagNode, Plan, PlanStep } from "./types.ts";

/** Stands where a capability would, for a step that holds other steps. Nothing can call it. */
export const groupCall = "host/steps";

/** The id of the step that computes the `output` of a body or sub-plan. No written step can have it. */
export const outputStepId = "(output)";

/** It has a body or a sub-plan, and calls nothing itself. */
export const isGroup = (step: PlanStep): boolean => step.call === groupCall;

/** The step reads again and again: it has `pages` or `until`. */
export const isSeries = (step: PlanStep): boolean => step.pages !== undefined || step.until !== undefined;

/** A step where it stands. */
export interface Placed {
  id: string;
  step: PlanStep;
  block: Block;
}

export const blockOf = (plan: Plan): Block => ({ plan, steps: plan.steps, output: plan.output, path: [], prefix: "" });

/** `pay`, or `settle/pay` within a body or a sub-plan. */
export const nameIn = ({ id, block }: Placed): string => block.prefix + id;

/** The name of a sub-task's step: `settle/pay` for `settle[3]/pay`. */
export const stepNameOf = (subTask: string): string => subTask.replace(/\[\d+\]/g, "");

export const pathOf = ({ id, block }: Placed, ...rest: Path): Path => [...block.path, "steps", id, ...rest];

/** The steps within a step: its body, or its sub-plan. */
export function blockWithin(owner: Placed): Block | undefined {
  const { step, block } = owner;
  if (!step.steps && !step.plan) return undefined;
  const prefix = `${nameIn(owner)}/`;
  if (step.plan) return { ...blockOf(step.plan), path: pathOf(owner, "plan"), prefix };
  return { plan: block.plan, steps: step.steps ?? {}, output: step.output, path: pathOf(owner), prefix, owner };
}

/** What `steps.ID` means in a block: its own step, or else the nearest one outside it. */
export function findStep(block: Block, id: string): Placed | undefined {
  if (Object.hasOwn(block.steps, id)) return { id, step: block.steps[id] as PlanStep, block };
  return block.owner && findStep(block.owner.block, id);
}

/** The step whose `each` gives `item` its meaning within a block. */
export function loopAround({ owner }: Block): Placed | undefined {
  return owner && (owner.step.each === undefined ? loopAround(owner.block) : owner);
}

function* stepsIn(block: Block): Generator<Placed> {
  for (const id of Object.keys(block.steps)) {
    const placed = { id, step: block.steps[id] as PlanStep, block };
    yield placed;
    const inner = blockWithin(placed);
    if (inner) yield* stepsIn(inner);
  }
}

/** Every step at any depth, each before those within it. */
export const allSteps = (plan: Plan): Generator<Placed> => stepsIn(blockOf(plan));

export function* allNodes(nodes: readonly DagNode[]): Generator<DagNode> {
  for (const node of nodes) {
    yield node;
    if (node.body) yield* allNodes(node.body);
  }
}

/** The capabilities that one step names: its call, its fallbacks and its undo. */
export const callsOfStep = ({ call, fallback = [], undo }: PlanStep): string[] =>
  call === groupCall ? [] : [call, ...fallback, ...(undo ? [undo.call] : [])];

/** Every capability that a plan names, at any depth, once. */
export function callsOfPlan(plan: Plan): string[] {
  const calls = new Set<string>();
  for (const { step } of allSteps(plan)) for (const call of callsOfStep(step)) calls.add(call);
  return [...calls];
}
