// A person's answer or cancel: checked before it is posted, and again by the run's owner, who makes an event of it.

import { type Json, type JsonObject, mapLeaves, stringifyJson } from "../common/json.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import { hidden, Secrets } from "../common/secrets.ts";
import { didYouMean } from "../common/suggest.ts";
import { lastIdOf, shownWaits, waitsNamed } from "../journal/batches.ts";
import type { Entry, OpenWait } from "../journal/entry.ts";
import { taskNamed } from "../journal/parts.ts";
import type { RunRecord } from "../journal/record.ts";
import type { WaitKind } from "../kernel/vocabulary.ts";
import { runtimeLimits } from "../limits/run.ts";
import type { Evaluated } from "../plan/evaluator-types.ts";
import { readAnswer } from "../plan/inputs.ts";
import { passwordsIn } from "../plan/passwords.ts";
import { refuseAnswerer } from "../policy/approvers.ts";
import type { Answered } from "../store/answers.ts";
import type { Message } from "../store/store.ts";
import type { Input } from "./context.ts";
import type { Services } from "./services.ts";
import { openValue, sealValue } from "./values.ts";

type Answer = Extract<Message, { type: "answer" }>;
type Said = "yes" | "no" | "unknown" | "skip";

const words = {
  approval: new Map<string, Said>([
    ["yes", "yes"],
    ["y", "yes"],
    ["true", "yes"],
    ["no", "no"],
    ["n", "no"],
    ["false", "no"],
  ]),
  outcome: new Map<string, Said>([
    ["done", "yes"],
    ["not-done", "no"],
    ["unknown", "unknown"],
  ]),
};

/** For a batch, its last item's. */
export const openWait = (record: RunRecord, id: string): OpenWait | undefined => waitsNamed(record, id).at(-1);

function readReason(secrets: Secrets, reason: unknown): string | undefined {
  if (reason === undefined) return undefined;
  if (typeof reason === "string" && reason.length <= runtimeLimits.answerReasonChars)
    return secrets.redactText(reason.trim()) || undefined;
  const cause = `A reason is text of at most ${runtimeLimits.answerReasonChars} characters.`;
  throw new ProblemError({ code: "ANSWER_INVALID", cause, remedy: "Shorten it, and answer again." });
}

/** The message as it may be stored. Throws if it can be refused already, so that a mistyped answer starts nothing. */
export function prepareMessage({ secrets, sealer }: Services, record: RunRecord, given: Message): Message {
  const message = given.type === "answer" ? { ...given, reason: readReason(secrets, given.reason) } : given;
  if (message.type !== "answer" && message.type !== "cancel") return message;
  const read = message.type === "answer" ? readAnswerTo(record, message, readAsShown) : readCancel(record, message);
  // Only the run's owner can tell whether it is one of the options that are hidden.
  if (message.type === "answer" && "code" in read && read.code === "ANSWER_INVALID")
    if (hidesSecret(openWait(record, message.wait)?.schema))
      return { ...message, value: null, sealed: sealValue(sealer, message.value) };
  if (!("event" in read)) throw new ProblemError(read);
  if (message.type === "cancel") return message;
  const value = read.facts?.answer?.value ?? null;
  const known = new Secrets(secrets);
  for (const password of passwordsIn(openWait(record, message.wait)?.schema, value)) known.addPassword(password);
  const shown = known.redact(value);
  return { ...message, value: shown, sealed: shown === value ? undefined : sealValue(sealer, value) };
}

/** The event that a stored answer or cancel stands for, or why it is refused. */
export function readMessage(
  { sealer }: Services,
  record: RunRecord,
  message: Extract<Message, { type: "answer" | "cancel" }>,
): Input | Problem {
  if (message.type === "cancel") return readCancel(record, message);
  try {
    const opened = message.sealed ? { ...message, value: openValue(sealer, message.sealed) } : message;
    return readAnswerTo(record, opened, (wait, value) => readAsAsked(record, wait, value));
  } catch (error) {
    if (error instanceof ProblemError) return error.problems[0] as Problem;
    throw error;
  }
}

/** What `--yes` says to a wait. The kernel decides whether that counts. */
export const blanketYes = ({ start }: RunRecord, { task, number = 0, id }: OpenWait): Input => ({
  event: { type: "answered", task, wait: "approval", number, answer: "yes", blanket: true },
  facts: { answer: { wait: id, value: "yes", by: start.user } },
});

/** For the store's index, if this entry took a person's answer. */
export function answeredIn({ start, waitsEver }: RunRecord, { facts, at }: Entry): Answered | undefined {
  const wait = facts?.answer?.wait;
  const answer = wait === undefined ? undefined : waitsEver.get(wait)?.answer;
  if (wait === undefined || !answer || answer.blanket) return undefined;
  return { run: start.run, wait, answerer: answer.by, requester: start.user, at };
}

const hidesSecret = (schema: JsonObject | undefined): boolean => stringifyJson(schema ?? null).includes(hidden);

const readAsShown = ({ schema }: OpenWait, value: Json): Evaluated<Json> => readAnswer(schema, value);

function leavesOf(value: Json): Json[] {
  const leaves: Json[] = [];
  mapLeaves(value, (leaf) => leaves.push(leaf));
  return leaves;
}

/** Needs true facts. An option that was shown with a secret hidden stands for the true one, unless several look alike. */
function readAsAsked(record: RunRecord, wait: OpenWait, value: Json): Evaluated<Json> {
  const asked = (record.tasks[wait.task] ?? record).question?.schema;
  if (!asked || !hidesSecret(wait.schema)) return readAsShown(wait, value);
  const [shown, truths] = [leavesOf(wait.schema ?? null), leavesOf(asked)];
  const meant = (leaf: Json): Json => {
    const [only = leaf, ...others] = new Set(truths.filter((_, at) => shown[at] === leaf));
    return others.length > 0 ? leaf : only;
  };
  return readAnswer(asked, mapLeaves(value, meant));
}

function readAnswerTo(record: RunRecord, message: Answer, readValue: typeof readAsShown): Input | Problem {
  const { value, user, key, reason } = message;
  const wait = openWait(record, message.wait);
  if (!wait) return notOpen(record, message.wait);
  if (wait.kind === "timer" || wait.kind === "event") return takesNoAnswer(wait);
  const refusal = refuseAnswerer(record.start, wait, message);
  if (refusal) return refusal;
  const input = (kind: WaitKind, answer: Said, value: Json): Input => ({
    event: { type: "answered", task: wait.task, wait: kind, number: wait.number ?? 0, answer },
    facts: { answer: { wait: wait.id, value, by: user, key, reason } },
  });
  if (wait.kind === "key") {
    const remedy = `It goes on by itself when that call has ended. See "hostproof show ${wait.earlier?.run}".`;
    return { code: "ANSWER_INVALID", cause: `Wait ${message.wait} is for another call, and takes no answer.`, remedy };
  }
  if (wait.kind === "question") {
    const resume = record.tasks[wait.task]?.resume;
    if (wait.trust !== undefined) return input("trust", "yes", "done");
    // What is typed at a sign-in may well be the secret itself, so it is never kept.
    // One within a remote task is a question to the kernel: the task is resumed, and no call is repeated.
    if (wait.signIn !== undefined) return input(resume === undefined ? "sign-in" : "question", "yes", "done");
    const isPeersForm = wait.schema !== undefined && wait.call !== undefined && !wait.call.startsWith("host/");
    if (isPeersForm && (value === null || value === "decline")) return input("question", "yes", null);
    const read = readValue(wait, value);
    return read.ok ? input("question", "yes", read.value) : read.problem;
  }
  const word = typeof value === "object" ? "" : String(value).trim().toLowerCase();
  const said = wait.skippable && word === "skip" ? word : words[wait.kind].get(word);
  if (said)
    return input(
      wait.kind === "outcome" && wait.earlier ? "earlier" : wait.kind,
      said,
      wait.kind === "approval" ? said : word,
    );
  return {
    code: "ANSWER_INVALID",
    cause: `${stringifyJson(value)} does not answer the ${wait.kind} ${message.wait}.`,
    remedy: wait.skippable
      ? "Answer yes, no or skip."
      : wait.kind === "approval"
        ? "Answer yes or no."
        : "Answer done or not-done, or unknown to give up.",
  };
}

const takesNoAnswer = ({ id, event, expires }: OpenWait): Problem => ({
  code: "ANSWER_INVALID",
  cause: `Wait ${id} takes no answer: it ends ${event ? `with the event "${event.name}"` : `by itself, at ${expires}`}.`,
  remedy: event ? 'Deliver that with "hostproof signal".' : "To end it sooner, cancel its step or its run.",
});

export function notOpen(record: RunRecord, given: string): Problem {
  const id = lastIdOf(given);
  const open = shownWaits(record).map((wait) => wait.id);
  const asked = record.waitsEver.get(id);
  const { by, at, value } = asked?.answer ?? {};
  const said = asked?.wait.kind === "question" ? "" : `, with ${value}`;
  const ended = /^w\d+$/.test(id) && Number(id.slice(1)) <= record.waitsOpened;
  const story = by
    ? `was already answered by ${by}${said}, at ${at}`
    : ended
      ? "has ended: it expired or was withdrawn"
      : "does not exist";
  return {
    code: by || ended ? "WAIT_CLOSED" : "WAIT_UNKNOWN",
    cause: `Wait ${given} of run ${record.start.run} ${story}. This answer changed nothing.`,
    remedy:
      open.length > 0
        ? `Its open waits are ${open.slice(0, 10).join(", ")}.`
        : `See "hostproof show ${record.start.run}".`,
  };
}

function readCancel(record: RunRecord, { step, keepsEffects }: Extract<Message, { type: "cancel" }>): Input | Problem {
  const facts = keepsEffects && { keepsEffects };
  if (step === undefined) return { event: { type: "cancelRequested" }, facts };
  const plan = record.plans.at(-1);
  const task = taskNamed(
    record.tasks.filter((task) => task.plan === plan),
    step,
  );
  if (task) return { event: { type: "cancelRequested", task: task.index }, facts };
  return {
    code: "STEP_UNKNOWN",
    cause: `Run ${record.start.run} has no step "${step}".`,
    remedy: `Name one of its steps, or none to cancel the whole run.${didYouMean(step, plan?.steps.keys() ?? [])}`,
  };
}
