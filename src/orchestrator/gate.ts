// The gate's questions to the evaluator and the store.

import { fileValuesIn } from "../common/file.ts";
import { type JsonObject, stringifyJson } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { hidden } from "../common/secrets.ts";
import type { Facts } from "../journal/entry.ts";
import type { RunRecord, TaskRecord } from "../journal/record.ts";
import { isSeries } from "../kernel/parts.ts";
import { hasParts } from "../kernel/task.ts";
import type { Target } from "../kernel/vocabulary.ts";
import type { GateRequest } from "../plan/evaluator-types.ts";
import type { Amount } from "../plan/types.ts";
import { hashOf } from "../policy/match.ts";
import { explainSessionTotal, isClaim, sharesInSession } from "../policy/session.ts";
import type { Input, RunContext } from "./context.ts";
import { refuseWaiter } from "./events.ts";
import { isKeyedHash, keyedHash, keysOfCall } from "./ledger/keys.ts";
import { evaluateParts, type Judged } from "./parts.ts";
import { judgeAsRetry } from "./retry.ts";
import { judgeUndo } from "./undo.ts";

/** A series comes to the gate again after each read. */
export const isAtGate = ({ state, spec }: TaskRecord): boolean =>
  (state === "IN_PROGRESS" && isSeries(spec)) ||
  state === "AWAITING_DEPENDENCY" ||
  state === "RETRY_SCHEDULED" ||
  state === "FALLBACK_SELECTED";

/** Why a run may start no more calls. It is judged before a call, so that a write that happened keeps its result. */
export function overLimit({ bytes, start: { limits } }: RunRecord): Problem | undefined {
  if (bytes <= limits.resultBytes) return undefined;
  return {
    code: "LIMIT_RESULTS",
    cause: `It was not sent: the run's arguments and results already take more than ${limits.resultBytes} bytes.`,
    remedy: "Do the work in several runs, or raise limits.resultBytes.",
  };
}

/** Whether these are the arguments that passed the gate with this hash, and are the true ones. */
export function areApproved(context: RunContext, args: JsonObject, hash: string): boolean {
  // Version 1 of the journal kept no true form of what it hid.
  if (context.record.start.journal === 1 && stringifyJson(args).includes(hidden)) return false;
  return hash === (isKeyedHash(hash) ? keyedHash(context.services.sealer, hashOf(args)) : hashOf(args));
}

/** Only within `RunContext.evaluate`. */
export function evaluateGate(context: RunContext, task: TaskRecord, position: number): Input {
  const judgeCall = (request: GateRequest): Judged => evaluateCall(context, task, position, request);
  const afresh = (): Judged => {
    if (context.record.start.undo) return judgeUndo(context, task, judgeCall);
    return hasParts(task.spec) ? evaluateParts(context, task) : judgeCall(context.gateRequest(task, position));
  };
  const judge = (): Judged => (context.record.start.retryOf ? judgeAsRetry(context, task, position, afresh) : afresh());
  const full = overLimit(context.record);
  const [evaluation, facts]: Judged = full ? [{ kind: "error" }, { problems: [full] }] : judge();
  return { event: { type: "evaluated", task: task.index, evaluation }, facts };
}

function evaluateCall(context: RunContext, task: TaskRecord, position: number, request: GateRequest): Judged {
  const { evaluator } = context.services;
  const target = task.spec.targets[position] as Target;
  const answer = evaluator.gate(request);
  const { evaluation, problem: fault, args, origins, approvals, steering } = answer;
  if (evaluation.kind === "ready" && context.values.secrets.redact(args) !== args)
    evaluation.args = keyedHash(context.services.sealer, evaluation.args);
  const objection = context.objection(target);
  const facts: Facts = { gate: { args, origins, approvals: approvals?.length ? approvals : undefined, steering } };
  if (evaluation.kind === "ready" && target.effect !== "read") {
    const { id, idempotencyArg } = request.capability;
    const repeatable = context.isRepeatable(target);
    facts.keys = keysOfCall(context.hasher, task, { id, idempotencyArg, effect: target.effect, repeatable }, answer);
    if (!repeatable || facts.keys?.once || facts.keys?.given) evaluation.ledger = true;
  }
  const { gateway } = context.record.start;
  if (gateway && evaluation.kind === "ready") {
    const shares = sharesInSession(context.services.rules, gateway, target, evaluation.amounts);
    if (!Array.isArray(shares)) return [{ kind: "refused" }, { ...facts, problems: [shares] }];
    evaluation.amounts = shares;
  }
  const isWaiter = target.waits === "event" && evaluation.kind === "ready";
  const refusal = isWaiter ? refuseWaiter(context.record, task, String(args?.name)) : undefined;
  if (refusal) return [{ kind: "refused" }, { ...facts, problems: [refusal] }];
  const problem = objection ?? fault;
  if (problem) facts.problems = [problem];
  // A file of an earlier run becomes this run's too, so that it can be sent after a restart.
  const files = context.mayHaveFiles ? fileValuesIn(args) : [];
  const borrowed = files.filter(({ hash }) => context.hasFile(hash) && !context.record.files.has(hash));
  if (borrowed.length > 0) facts.files = borrowed;
  const standing = objection && context.standing(target.capability);
  const awaitsTrust = standing !== undefined && standing.status !== "valid" && standing.awaitsTrust;
  return [awaitsTrust && evaluation.kind !== "skip" ? { kind: "untrusted" } : evaluation, facts];
}

export const holderOf = ({ start }: RunRecord, task: number): string => `${start.run} ${task}`;

/** Nothing if another process has taken the run over. */
export async function reserve(
  { services, record }: RunContext,
  task: number,
  amounts: readonly Amount[],
): Promise<Input | undefined> {
  const day = new Date(services.clock.now()).toISOString().slice(0, 10);
  const { refused, lost } = await services.store.reserve(record.start.run, holderOf(record, task), day, amounts);
  if (lost) return undefined;
  const event = { type: "reserved", task, ...(refused !== undefined && { refused }) } as const;
  const amount = amounts.find(({ key }) => key === refused);
  if (!amount?.session || isClaim(amount)) return { event };
  const used = await services.store.sessions.used(amount.session, amount.key);
  return { event, facts: { problems: [explainSessionTotal(services.rules, amount, used)] } };
}
