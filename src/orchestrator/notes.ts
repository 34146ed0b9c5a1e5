// What people need to know of an event's moves: the waits it opened, why the gate refused, and the run's output.

import type { Problem } from "../common/problem.ts";
import type { Notes, OpenWait } from "../journal/entry.ts";
import { labelOf } from "../journal/parts.ts";
import { doubtOf } from "../journal/reasons.ts";
import { type TaskRecord, targetOf } from "../journal/record.ts";
import { leftUnfinished, whyRepeat } from "../journal/response.ts";
import type { HostState } from "../kernel/state.ts";
import type { Move } from "../kernel/vocabulary.ts";
import type { ApprovalNeed } from "../plan/evaluator-types.ts";
import { isMark } from "../plan/origins.ts";
import { explainMark, explainTotal } from "../policy/ordering.ts";
import { explainInSession, isClaim } from "../policy/session.ts";
import { circumstancesOf } from "./circumstances.ts";
import type { RunContext } from "./context.ts";
import type { Deadlines } from "./deadlines.ts";
import { groundsOf } from "./evidence.ts";
import { describeHostWait } from "./waits.ts";

type Ask = Extract<Move, { type: "ask" }>;

export const needsNotes = (move: Move): boolean =>
  move.type === "ask" || move.type === "aggregate" || (move.type === "enter" && move.detail !== undefined);

/** Only within `RunContext.evaluate`. */
export function notesOn(
  context: RunContext,
  { state, moves }: { state: HostState; moves: readonly Move[] },
  deadlines: Deadlines,
): Notes {
  const { record } = context;
  const notes: Notes = {};
  for (const move of moves) {
    if (move.type === "ask") {
      notes.waits ??= [];
      // Whoever looked before a resend saw another world. The kernel then gives a new number, and so a new id.
      const doubt = move.wait === "outcome" ? record.tasks[move.task]?.doubt : undefined;
      const isAskedAgain = doubt && (doubt.number ?? 0) === move.number;
      notes.waits.push({
        id: isAskedAgain ? doubt.id : `w${record.waitsOpened + notes.waits.length + 1}`,
        task: move.task,
        number: move.number,
        coverable: move.coverable,
        expires: new Date(deadlines.dueAt(move.task)).toISOString(),
        ...describeWait(context, move),
        ...circumstancesOf(context, state, move),
      });
    } else if (move.type === "enter" && move.detail !== undefined) {
      notes.reasons ??= [];
      notes.reasons.push({
        task: move.task,
        problem: explainBar(context, move.task, move.cause === "order", move.detail),
      });
    } else if (move.type === "aggregate") {
      const unfinished = leftUnfinished(record);
      Object.assign(notes, aggregate(context), unfinished && { unfinished: true, problems: [unfinished] });
    }
  }
  return notes;
}

function explainBar({ services, record }: RunContext, task: number, order: boolean, detail: string): Problem {
  if (record.start.gateway && isClaim({ key: detail })) return explainInSession(services.rules, detail);
  if (order) return explainMark(services.rules, detail);
  const amount = record.tasks[task]?.amounts?.find(({ key }) => key === detail);
  // Only the store knew how much of it was left.
  const told = amount?.session && record.tasks[task]?.problem;
  if (told) return told;
  return explainTotal(services.rules, amount ?? { key: detail, amount: 0, atMost: 0, per: "run" });
}

/** A yes to a repeat also allows the call as a steered one, so its words must say both. */
const withSteering = (why = "", approvals: readonly ApprovalNeed[] = []): string =>
  [why, ...approvals.filter(({ id }) => id === "steered").map((steered) => steered.why)].join(" ");

/** Outside text may have put it in a model's mouth, so it must not pass for the host's. */
const isSteeredQuestion = ({ values }: RunContext, { plan, gate = {} }: TaskRecord): boolean =>
  plan.proposal.modelInvolved && (values.fill(gate).origins?.prompt ?? []).some(isMark);

function describeWait(context: RunContext, move: Ask): Omit<OpenWait, "id" | "task" | "expires"> {
  const { record, values } = context;
  const task = record.tasks[move.task];
  const call = task && targetOf(task).capability;
  const about = task && { step: task.spec.id, call, label: labelOf(task) };
  if (task && (move.wait === "timer" || move.wait === "event"))
    return { ...about, ...describeHostWait(task, move.wait) };
  if (task && (move.wait === "key" || move.wait === "earlier")) {
    const { why: prompt = "", earlier } = task.ledger ?? {};
    const kind = move.wait === "key" ? "key" : "outcome";
    return { kind, ...about, prompt, args: values.fill(task.gate ?? {}).args, earlier };
  }
  if (task && move.approval === "repeat" && task.ledger) {
    const { args, origins, approvals } = values.fill(task.gate ?? {});
    const { why, earlier, skippable } = task.ledger;
    const repeated = { basis: "repeat", earlier, skippable, ...groundsOf(context, task, false) } as const;
    return {
      kind: "approval",
      ...about,
      prompt: `Call ${call}${skippable ? " again" : ""}? ${withSteering(why, approvals)}`,
      args,
      origins,
      ...repeated,
    };
  }
  if (task && (move.wait === "approval" || move.wait === "outcome")) {
    const { args, origins, approvals } = values.fill(task.gate ?? {});
    if (move.wait === "outcome") {
      const prompt = `${call} may or may not have happened. ${doubtOf(task)} Check, then say which.`;
      return { kind: "outcome", ...about, prompt, args };
    }
    const repeat = (): ApprovalNeed => ({ id: "repeat", why: withSteering(whyRepeat(record), approvals) });
    const { id, why, ...who } = approvals?.find(({ id }) => id === move.approval) ?? repeat();
    const basis = id === "model" || id === "steered" || id === "repeat" ? id : "rule";
    const grounds = groundsOf(context, task, who.by !== undefined || who.notRequester === true);
    return { kind: "approval", ...about, prompt: `Call ${call}? ${why}`, args, origins, basis, ...grounds, ...who };
  }
  if (move.wait === "trust") {
    const prompt = `${call} has changed since it was pinned. Read the change and accept it with "hostproof registry trust ${call}", then answer to go on.`;
    return { kind: "question", ...about, prompt, trust: call };
  }
  const { prompt = "", schema, live, signIn, entity } = (task ?? record).question ?? {};
  const lead = task && call === "host/ask" && isSteeredQuestion(context, task) ? "The model asks: " : "";
  return { kind: "question", ...about, prompt: lead + prompt, schema, live, signIn: signIn ? entity : undefined };
}

function aggregate(context: RunContext): Notes {
  const plan = context.record.plans.at(-1);
  const template = plan?.proposal.plan.output;
  if (!plan || template === undefined) return {};
  const output = context.services.evaluator.output(template, context.scope(plan));
  if (output.ok) return { output: { value: output.value } };
  // After a required step that failed, a missing value is to be expected and says nothing new.
  const ranWell = [...plan.steps.values()].every(
    ({ state, cause, spec }) =>
      state === "COMPLETED" || spec.optional || cause === "condition" || cause === "dependency",
  );
  const remedy = `${output.problem.remedy} The steps that are listed as done did happen.`;
  return { outputFailed: true, problems: ranWell ? [{ ...output.problem, remedy }] : undefined };
}
