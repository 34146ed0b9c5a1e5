// A person's answer or cancel, checked and turned into news.
import type { Json } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { didYouMean } from "../../common/suggest.ts";
import { localUser } from "../../common/user.ts";
import type { News, OpenWait } from "../../journal/entry.ts";
import type { RunRecord } from "../../journal/record.ts";
import type { WaitKind } from "../../kernel/vocabulary.ts";
import { readAnswer } from "../../plan/inputs.ts";
import type { Message } from "../../store/store.ts";

type Said = "yes" | "no" | "unknown";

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

export function readMessage(record: RunRecord, message: Message): News | Problem {
  if (message.type === "cancel") return readCancel(record, message.step);
  const wait = [...record.waits.values()].find(({ id }) => id === message.wait);
  return wait ? answerTo(record, wait, message.value, message.user, message.key) : notOpen(record, message.wait);
}

export function answerTo(record: RunRecord, wait: OpenWait, value: Json, user: string, key?: string): News | Problem {
  const refusal = refuseAnswerer(record, wait, user);
  if (refusal) return refusal;
  const news = (kind: WaitKind, answer: Said, value: Json): News => ({
    event: { type: "answered", task: wait.task, wait: kind, answer },
    facts: { answer: { wait: wait.id, value, by: user, key } },
  });
  if (wait.kind === "question") {
    // A sign-in within a remote task is a question to the kernel: the task is resumed, and no call is repeated.
    const repeats = wait.signIn !== undefined && record.tasks[wait.task]?.resume === undefined;
    // What is typed at a sign-in may well be the secret itself, so it is never kept.
    if (wait.signIn !== undefined) return news(repeats ? "sign-in" : "question", "yes", "done");
    const read = readAnswer(wait.schema, value);
    return read.ok ? news("question", "yes", read.value) : read.problem;
  }
  const word = String(value).trim().toLowerCase();
  const said = typeof value === "object" ? undefined : words[wait.kind].get(word);
  if (said) return news(wait.kind, said, word);
  return {
    code: "ANSWER_INVALID",
    cause: `${JSON.stringify(value)} does not answer the ${wait.kind} ${wait.id}.`,
    remedy: wait.kind === "approval" ? "Answer yes or no." : "Answer done or not-done, or unknown to give up.",
  };
}

export function refuseAnswerer({ start }: RunRecord, wait: OpenWait, user: string): Problem | undefined {
  const refuse = (who: string): Problem => ({
    code: "ANSWER_FORBIDDEN",
    cause: `Wait ${wait.id} can be answered only by ${who}, and not by ${user}.`,
    remedy: "Have that user answer it. On the command line, --user names who answers.",
  });
  // The token of a calling host opens the HTTP API too, and must not approve there what it may not as a caller.
  const isCallingHost = (start.delegation?.chain.length ?? 0) > 0 && user === start.user && user !== localUser;
  if (isCallingHost && wait.basis === "rule") return refuse("someone other than the host that passed the request on");
  if (wait.notRequester && user === start.user) return refuse("someone other than the requester");
  if (wait.by) return wait.by.includes(user) ? undefined : refuse(wait.by.join(" or "));
  return wait.notRequester || user === start.user || user === localUser ? undefined : refuse(start.user);
}

export function notOpen(record: RunRecord, id: string): Problem {
  const open = [...record.waits.values()].map((wait) => wait.id);
  const by = record.answeredBy.get(id);
  const ended = /^w\d+$/.test(id) && Number(id.slice(1)) <= record.waitsOpened;
  const story = by
    ? `was already answered by ${by}`
    : ended
      ? "has ended: it expired or was withdrawn"
      : "does not exist";
  return {
    code: by || ended ? "WAIT_CLOSED" : "WAIT_UNKNOWN",
    cause: `Wait ${id} of run ${record.start.run} ${story}. This answer changed nothing.`,
    remedy:
      open.length > 0
        ? `Its open waits are ${open.slice(0, 10).join(", ")}.`
        : `See "hostproof show ${record.start.run}".`,
  };
}

function readCancel(record: RunRecord, step: string | undefined): News | Problem {
  if (step === undefined) return { event: { type: "cancelRequested" } };
  const plan = record.plans.at(-1);
  const task = record.tasks.find((task) => task.plan === plan && task.spec.id === step);
  if (task) return { event: { type: "cancelRequested", task: task.index } };
  return {
    code: "STEP_UNKNOWN",
    cause: `Run ${record.start.run} has no step "${step}".`,
    remedy: `Name one of its steps, or none to cancel the whole run.${didYouMean(step, plan?.steps.keys() ?? [])}`,
  };
}
