// What a model is told of the plans that have run, and whose text it has then read.

import { isObject, type Json, textOf } from "../common/json.ts";
import { callOf } from "../core/planner/convert.ts";
import { marksCarriedBy, sourcesOfStep } from "../journal/flow.ts";
import { allWithin } from "../journal/parts.ts";
import { problemOf } from "../journal/reasons.ts";
import type { PlanRecord, TaskRecord } from "../journal/record.ts";
import { effectOf, type Fill, outputOf, resultOf } from "../journal/results.ts";
import { plannerLimits } from "../limits/core.ts";
import { allSteps } from "../plan/blocks.ts";
import type { Round, StepReport } from "../plan/request.ts";
import { seenIn } from "../plan/seen.ts";
import { visitStep } from "../plan/sites.ts";
import type { Origin } from "../plan/types.ts";
import type { RunContext } from "./context.ts";

const withParts = (task: TaskRecord): TaskRecord[] => [...allWithin(task)];

function errorOf(step: TaskRecord): string | undefined {
  const failed = withParts(step).filter(({ state }) => state === "ERROR");
  const lines = failed.slice(0, plannerLimits.problems).map((task) => {
    const { cause, remedy } = problemOf(task) ?? {};
    return `${task === step ? "" : `${task.spec.id}: `}${cause} ${remedy}`.trim();
  });
  return lines.join("\n") || undefined;
}

/** The field that gives a result most plainly, and what it holds. Items that completed count even if others failed. */
function contentOf(task: TaskRecord, fill: Fill): [field: string, content: Json] | undefined {
  const list = task.list && fill(task.list).list;
  if (list && task.items) {
    const items = task.items.map((one, at) => ({ item: list[at]?.value ?? null, output: outputOf(one, fill) }));
    return ["items", items];
  }
  if (task.state !== "COMPLETED") return undefined;
  const result = resultOf(task, fill);
  const { output } = result;
  if (output === null) return ["text", result.text ?? ""];
  const [only, ...more] = isObject(output) ? Object.entries(output) : [];
  const isOneText = only && more.length === 0 && typeof only[1] === "string" && /^[A-Za-z_]\w*$/.test(only[0]);
  return isOneText ? [`output.${only[0]}`, only[1]] : ["output", output];
}

/** More is kept than any prompt shows, so that a secret at the end of what is shown is still whole, and is found. */
const startOf = (text: string): string => text.slice(0, 2 * plannerLimits.resultChars);

function resultShown(task: TaskRecord, fill: Fill): StepReport["result"] {
  const [field, content = null] = contentOf(task, fill) ?? [];
  const text = textOf(content);
  return field ? { field, text: startOf(text), chars: text.length, isText: typeof content === "string" } : undefined;
}

function sentBy(step: TaskRecord, fill: Fill): string | undefined {
  const writes = withParts(step).filter(({ effect, gate }) => effect !== "none" && gate);
  const sent = writes.slice(0, plannerLimits.steps).map(({ gate = {} }) => textOf(fill(gate).args ?? {}));
  return startOf(sent.join("\n")) || undefined;
}

/** A call that the Registry held back was never sent, but its reason may quote what the entity said of itself. */
const entitiesQuotedBy = ({ cause, spec }: TaskRecord): Origin[] =>
  cause === "invalid" ? spec.targets.map(({ capability }) => capability) : [];

/** An error or an argument may quote anything that the plan could read: its own results, and those that it names. */
function originsInReach(context: RunContext, plan: PlanRecord): Origin[] {
  const steps = [...plan.steps.values()];
  const origins = [...steps.flatMap(sourcesOfStep), ...steps.flatMap(withParts).flatMap(entitiesQuotedBy)];
  for (const placed of allSteps(plan.proposal.plan)) {
    visitStep(placed, ({ references }) => {
      for (const { root, path } of references) {
        const result = root === "earlier" ? context.scope(plan).earlier(`${path[0]}`, `${path[1]}`) : undefined;
        origins.push(...(result?.origins ?? []), ...((path[2] === "items" && result?.itemOrigins) || []));
      }
    });
  }
  return [...new Set(origins)];
}

function roundOf(context: RunContext, plan: PlanRecord, name: string, showsAll: boolean): Round {
  const { fill } = context.values;
  const { look } = plan.proposal;
  let inReach: Origin[] | undefined;
  const shown = [...plan.steps].map(([id, task]) => {
    const step: StepReport = {
      id,
      call: callOf(task.step),
      state: task.state,
      effect: effectOf(task),
      code: problemOf(task)?.code,
      error: errorOf(task),
      result: showsAll || look?.includes(id) ? resultShown(task, fill) : undefined,
      sent: showsAll ? sentBy(task, fill) : undefined,
    };
    const quotesOthers = step.error || step.sent || (step.result && task.parts);
    if (quotesOthers) inReach ??= originsInReach(context, plan);
    const origins = quotesOthers ? (inReach ?? []) : step.result ? sourcesOfStep(task) : [];
    // Even its state tells what a model decided above it.
    return { step, seen: [{ result: `${name}.${id}`, origins: [...origins, ...marksCarriedBy(task)] }] };
  });
  // Its plan is shown too, and may quote what its own planner had read.
  return {
    name,
    plan: plan.proposal.plan,
    look,
    steps: shown.map(({ step }) => step),
    seen: seenIn([plan.proposal, ...shown]),
  };
}

/** The planner is shown errors and the results that it asked for. With `showsAll`, every result and what each write sent. */
export const roundsOf = (context: RunContext, showsAll = false): Round[] | Promise<Round[]> =>
  context.evaluate(() => context.record.plans.map((plan, at) => roundOf(context, plan, `p${at + 1}`, showsAll)));
