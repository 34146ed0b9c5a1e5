// The gate of a sub-task that calls nothing itself, and adds others: an `each` step, a body, a sub-plan or a series.
import { fileValuesIn } from "../common/file.ts";
import type { Problem } from "../common/problem.ts";
import type { Facts } from "../journal/entry.ts";
import { fellShort } from "../journal/parts.ts";
import type { TaskRecord } from "../journal/record.ts";
import { planLimits } from "../limits/plan.ts";
import type { Evaluation } from "../plan/types.ts";
import { shorten } from "../plan/wording.ts";
import { conditionHolds, groupOutput, type InScope, labelsFor, subPlanArguments } from "../policy/parts.ts";
import type { RunContext } from "./context.ts";
import { judgeRead, refuseSeries } from "./series.ts";

export type Judged = [Evaluation, Facts];

const adds = (count: number, facts: Facts = {}): Judged => [{ kind: "items", count }, facts];
const stops = (problem: Problem): Judged => [{ kind: "error" }, { problems: [problem] }];
const skips = (): Judged => [{ kind: "skip" }, {}];

const tooMany: Problem = {
  code: "LIMIT_STEPS",
  cause: `With its items, the run would have more than ${planLimits.subTasks} steps, which is the limit.`,
  remedy: "Do the work in several runs.",
};

/** Only within `RunContext.evaluate`. */
export function evaluateParts(context: RunContext, task: TaskRecord): Judged {
  const { spec, step, owner } = task;
  if (owner?.outputStep === task) return evaluateOutput(context, owner);
  if (task.state === "IN_PROGRESS") {
    const judged = judgeRead(context, task, context.services.clock.now());
    return !judged.ok ? stops(judged.problem) : judged.value ? adds(0, { result: judged.value }) : adds(1);
  }
  const at = { id: spec.id, step, scope: context.scopeOf(task) };
  const [evaluation, facts] = spec.each ? evaluateList(context, at) : evaluateStart(task, at);
  const deciding = spec.each ? { ...step, if: undefined } : { ...step, each: undefined };
  const steering = context.services.evaluator.flow(deciding, at.scope, context.deciders(task));
  const added = evaluation.kind === "items" ? evaluation.count * (spec.each ? 1 + (spec.body?.length ?? 0) : 1) : 0;
  if (context.record.tasks.length + added > planLimits.subTasks) return stops(tooMany);
  return [evaluation, steering ? { ...facts, gate: { ...facts.gate, steering } } : facts];
}

function evaluateList({ services, values }: RunContext, at: InScope): Judged {
  const list = services.evaluator.items(at.id, at.step, at.scope);
  if (!list.ok) return stops(list.problem);
  // Secrets are hidden first, as a cut could leave half of one.
  const shown = (label: string): string =>
    shorten(values.secrets.redactText(label).replace(/\s+/g, " ").trim(), planLimits.labelChars);
  const labels = at.step.label === undefined ? undefined : labelsFor(at, list.value).map(shown);
  return adds(list.value.length, { items: { list: list.value }, labels });
}

function evaluateStart(task: TaskRecord, at: InScope): Judged {
  const runs = conditionHolds(at, "if");
  if (!runs.ok) return stops(runs.problem);
  if (!runs.value) return skips();
  const refusal = task.spec.series && refuseSeries(task);
  if (refusal) return stops(refusal);
  const given = at.step.plan && subPlanArguments(at, at.step.plan);
  if (given && !given.ok) return stops(given.problem);
  return adds(task.spec.body?.length ?? 1, given && { gate: given.value });
}

/** The `output` of a body or sub-plan is a last step of it, which adds nothing. So a mistake in it fails its group. */
function evaluateOutput(context: RunContext, group: TaskRecord): Judged {
  if (group.parts?.some((part) => fellShort(part) && !part.spec.optional)) return skips();
  const output = groupOutput({ id: group.spec.id, step: group.step, scope: context.scopeWithin(group) });
  if (!output.ok) return stops(output.problem);
  const { value, origins } = output.value;
  const files = context.mayHaveFiles ? fileValuesIn(value).filter(({ hash }) => context.hasFile(hash)) : [];
  return adds(0, { result: { output: value, origins, files: files.length > 0 ? files : undefined } });
}
