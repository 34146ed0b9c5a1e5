// What a person needs beside a wait's question: what its call is for, and what their answer will lead to.
import { type TaskRecord, targetOf } from "../journal/record.ts";
import type { Wait } from "../journal/run.ts";
import type { HostState } from "../kernel/state.ts";
import { step } from "../kernel/step.ts";
import type { Move } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";
import { shorten } from "../plan/wording.ts";
import type { RunContext } from "./context.ts";

type Ask = Extract<Move, { type: "ask" }>;

/** Never a model's words, which could talk an approver round, nor the request, which is not theirs to read. */
function purposeOf({ record, services }: RunContext, task: TaskRecord): string | undefined {
  const { plan, author } = task.plan.proposal;
  const isWritten = author === "user" && plan.author !== "model";
  const written = isWritten ? (task.step.description ?? plan.description) : undefined;
  const text =
    written ?? services.registry.standing(targetOf(task).capability, record.start.user).capability?.description;
  return shorten(text?.trim().split("\n")[0] ?? "", runtimeLimits.purposeChars) || undefined;
}

/** The kernel is asked, so that a button promises just what it would do. */
function ifNotDone(state: HostState, { task, number }: Ask): Wait["ifNotDone"] {
  const { moves } = step(state, { type: "answered", task, wait: "outcome", number, answer: "no" });
  const entered = moves.flatMap((move) => (move.type === "enter" && move.task === task ? move.state : []));
  return entered.includes("RETRY_SCHEDULED") ? "resend" : entered.includes("FALLBACK_SELECTED") ? "fallback" : "fail";
}

/** `state` is the one in which the wait is open. */
export function circumstancesOf(
  context: RunContext,
  state: HostState,
  ask: Ask,
): Pick<Wait, "purpose" | "sent" | "ifNotDone"> {
  const task = context.record.tasks[ask.task];
  if (!task || (ask.wait !== "approval" && ask.wait !== "outcome")) return {};
  const purpose = purposeOf(context, task);
  if (ask.wait === "approval" || task.sentAt === undefined) return { purpose };
  return { purpose, sent: new Date(task.sentAt).toISOString(), ifNotDone: ifNotDone(state, ask) };
}
