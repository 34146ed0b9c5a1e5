// What people need to know of an event's moves: the waits it opened, why the gate refused, and the response.
import type { Json } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import type { Notes, OpenWait } from "../../journal/entry.ts";
import { type PlanRecord, type TaskRecord, targetOf } from "../../journal/record.ts";
import { resultOf } from "../../journal/results.ts";
import type { Move, TaskMove } from "../../kernel/vocabulary.ts";
import type { ApprovalNeed } from "../../plan/evaluator-types.ts";
import { explainMark, explainTotal } from "../../policy/ordering.ts";
import type { Deadlines } from "../deadlines.ts";
import type { Workshop } from "./workshop.ts";

export function notesOn(shop: Workshop, moves: readonly Move[], deadlines: Deadlines): Notes | undefined {
  let notes: Notes | undefined;
  for (const move of moves) {
    if (move.type === "ask") {
      notes ??= {};
      notes.waits ??= [];
      const id = shop.record.tasks[move.task]?.doubt?.id;
      const fresh = `w${shop.record.waitsOpened + notes.waits.length + 1}`;
      const expires = new Date(deadlines.dueAt(move.task)).toISOString();
      notes.waits.push({
        id: (move.wait === "outcome" && id) || fresh,
        task: move.task,
        expires,
        ...describeWait(shop, move),
      });
    } else if (move.type === "enter" && move.detail !== undefined) {
      notes ??= {};
      notes.reasons ??= [];
      notes.reasons.push({
        task: move.task,
        problem: explainBar(shop, move.task, move.cause === "order", move.detail),
      });
    } else if (move.type === "aggregate") notes = Object.assign(notes ?? {}, aggregate(shop));
  }
  return notes;
}

function explainBar({ services, record }: Workshop, task: number, order: boolean, detail: string): Problem {
  if (order) return explainMark(services.rules, detail);
  const amount = record.tasks[task]?.amounts?.find(({ key }) => key === detail);
  return explainTotal(services.rules, amount ?? { key: detail, amount: 0, atMost: 0, per: "run" });
}

const repeat: ApprovalNeed = {
  id: "repeat",
  why: "An earlier plan of this request already called it, so this could do the same thing twice.",
};

function describeWait(
  { record }: Workshop,
  move: Extract<TaskMove, { type: "ask" }>,
): Omit<OpenWait, "id" | "task" | "expires"> {
  const task = record.tasks[move.task];
  const about = task && { step: task.spec.id, call: targetOf(task).capability };
  if (task && move.wait === "approval") {
    const { id, why, ...who } = task.gate?.approvals?.find(({ id }) => id === move.approval) ?? repeat;
    const { args, origins } = task.gate ?? {};
    const basis = id === "model" || id === "repeat" ? id : "rule";
    const prompt = `Call ${about?.call}? ${why}`;
    return { kind: "approval", ...about, prompt, args, origins, basis, ...who, approval: id };
  }
  if (task && move.wait === "outcome") {
    const prompt = `The reply of ${about?.call} was lost, so it may or may not have happened. Check, then say which.`;
    return { kind: "outcome", ...about, prompt, args: task.gate?.args };
  }
  const { prompt = "", schema, live, signIn, entity } = (task ?? record).question ?? {};
  return { kind: "question", ...about, prompt, schema, live, signIn: signIn ? entity : undefined };
}

/** O.aggregate: the plan's `output`, or else the outputs of the steps that nothing follows. */
function aggregate(shop: Workshop): Notes {
  const plan = shop.record.plans.at(-1);
  if (!plan) return {};
  const template = plan.proposal.plan.output;
  if (template === undefined) return { output: lastOutputs(plan) };
  const output = shop.services.evaluator.output(template, shop.scope(plan));
  if (output.ok) return { output: output.value };
  // After a step that did not complete, a missing value is to be expected and says nothing new.
  const whole = [...plan.steps.values()].every(({ state }) => state === "COMPLETED");
  return whole ? { problems: [output.problem] } : {};
}

function lastOutputs({ specs, steps }: PlanRecord): Json {
  const completed = (position: number): boolean => steps.get(specs[position]?.id ?? "")?.state === "COMPLETED";
  const followed = new Set<number>();
  specs.forEach(({ needs }, position) => {
    if (completed(position)) for (const parent of needs) followed.add(parent);
  });
  const last = specs.filter((_, position) => completed(position) && !followed.has(position));
  const outputs = last.map(({ id }): [string, Json] => [id, resultOf(steps.get(id) as TaskRecord).output]);
  if (outputs.length > 1) return Object.fromEntries(outputs);
  return outputs[0]?.[1] ?? null;
}
