// What a person is shown of a wait, at a prompt or in a report.

import { isObject, type Json, stringifyJson } from "../../common/json.ts";
import { localUser } from "../../common/user.ts";
import type { Settings } from "../../config/types.ts";
import { isDeclinable } from "../../journal/questions.ts";
import type { Run, Wait } from "../../journal/run.ts";
import { screenLimits } from "../../limits/cli.ts";
import { describeOrigins, isMark } from "../../plan/origins.ts";
import { asksForPassword } from "../../plan/passwords.ts";
import { type Answerer, answererOf, mayAnswer, type Requester } from "../../policy/approvers.ts";
import type { NextCommand } from "../next-command.ts";
import { clean, cleanLine, paint, spellOut, table } from "../output.ts";
import { diffLines, evidenceLines } from "./evidence.ts";
import { roughly } from "./text.ts";

/** As JSON, whole, with every invisible character spelled out: this is what is being approved. */
const exactly = (value: Json): string => clean(stringifyJson(value)).replace(/[\p{Cf}\p{Zs}](?<! )/gu, spellOut);

/** Splits an argument into its fields wherever their origins are known apart. */
function leavesOf(path: string, value: Json, paths: string[]): [string, Json][] {
  const entries = isObject(value) ? Object.entries(value) : [];
  if (entries.length === 0 || !paths.some((known) => known.startsWith(`${path}.`))) return [[path, value]];
  return entries.flatMap(([key, field]) => leavesOf(`${path}.${key}`, field, paths));
}

export function argumentLines({ args = {}, origins = {} }: Pick<Wait, "args" | "origins">): string[] {
  const known = new Map(Object.entries(origins));
  const leaves = Object.entries(args).flatMap(([name, value]) => leavesOf(name, value, [...known.keys()]));
  const rows = leaves.map(([path, value]) => {
    const from = known.get(path) ?? [];
    const source = from.length > 0 ? `  ← from ${cleanLine(describeOrigins(from))}` : "";
    const style = from.some((origin) => origin === "model" || isMark(origin)) ? "yellow" : "dim";
    return [cleanLine(path), `${paint("bold", exactly(value))}${paint(style, source)}`];
  });
  return rows.length > 0 ? table(rows).split("\n") : [];
}

/** The calls of a batch, each with the id that answers it alone. Those whose effect is unknown come first. */
function itemLines({ kind, items = [] }: Wait): string[] {
  if (kind !== "approval" || items.length === 0) return [];
  const isUnknown = ({ earlier }: (typeof items)[number]): number => Number(earlier?.effect === "unknown");
  const listed = items.toSorted((a, b) => isUnknown(b) - isUnknown(a)).slice(0, screenLimits.batchItemsMax);
  const rows = listed.map(({ id, step, label, args = {}, earlier }) => [
    id,
    cleanLine(label ?? step),
    earlier?.effect === "none" ? "refused" : (earlier?.effect ?? ""),
    exactly(args),
  ]);
  const more = items.length - rows.length;
  return [...table(rows).split("\n"), ...(more > 0 ? [`and ${more} more, which "show --json" lists`] : [])];
}

export function waitLines(wait: Wait): string[] {
  const question = wait.signIn ? "Sign-in" : wait.trust ? "Trust" : "Question";
  const kind = {
    approval: wait.basis === "repeat" ? "Repeat" : "Approval",
    question,
    outcome: "Outcome",
    key: "Waiting",
    timer: "Timer",
    event: "Event",
  }[wait.kind];
  const step = cleanLine(wait.label === undefined ? (wait.step ?? "") : `${wait.label}, ${wait.step}`);
  const subject = wait.step ? ` for ${step}${wait.call ? ` (${cleanLine(wait.call)})` : ""}` : "";
  const expiry = Date.parse(wait.expires) - Date.now();
  const [ends, ended] = wait.kind === "timer" ? ["ends", "due"] : ["expires", "expired"];
  const who = [wait.by?.map(cleanLine).join(" or "), wait.notRequester && "not the requester"].filter(Boolean);
  const terms = [who.length > 0 && `by ${who.join(", ")}`, expiry > 0 ? `${ends} in ${roughly(expiry)}` : ended];
  return [
    `${paint("yellow", paint("bold", kind))}${subject} ${paint("dim", `· ${terms.filter(Boolean).join(" · ")}`)}`,
    ...clean(wait.prompt)
      .split("\n")
      .map((line) => `  ${line}`),
    ...(wait.kind === "question" ? [] : argumentLines(wait).map((line) => `    ${line}`)),
    ...itemLines(wait).map((line) => `    ${line}`),
    ...(wait.diff === undefined ? [] : ["  It would change:", ...diffLines(wait.diff).map((line) => `    ${line}`)]),
    ...evidenceLines(wait.evidence ?? []).map((line) => `  ${line}`),
  ];
}

export interface AnswerContext {
  next: NextCommand;
  /** The one that this command acts as. */
  user?: string;
  users: Settings["users"];
}

const commandLine = (command: string): string => `    ${paint("cyan", clean(command))}`;

export const signInLines = (entity: string, next: NextCommand, user?: string): string[] => [
  "  To sign in (to an MCP server with OAuth, write login for set):",
  commandLine(next("credentials", ["set", entity], user)),
];

export const trustLines = (capability: string, next: NextCommand): string[] => [
  "  To see what changed, and to accept it:",
  commandLine(next("registry", ["list"])),
  commandLine(next("registry", ["trust", capability])),
];

function expectedAnswer({ schema }: Wait): string[] {
  const { title: _title, description: _description, ...shape } = schema ?? {};
  const anyText = Object.keys(shape).length === 0 || (Object.keys(shape).length === 1 && shape.type === "string");
  return anyText ? [] : [paint("dim", `  ANSWER must fit ${exactly(shape)}`)];
}

/** The commands that answer a wait, each alone on its line. */
export function answerLines(
  run: Requester & { run: string },
  wait: Wait,
  { next, user, users }: AnswerContext,
): string[] {
  const isAble = (name: string): boolean => mayAnswer(run, wait, answererOf(users, name));
  // With no --user, it is the local user who answers.
  const answerer = isAble(user ?? localUser) ? user : (wait.by?.find(isAble) ?? "NAME");
  const answer = (...words: string[]): string => commandLine(next("answer", [run.run, wait.id, ...words], answerer));
  if (wait.event)
    return [
      "  To deliver it, with its data as JSON if it has any:",
      commandLine(next("signal", [wait.event.name, wait.event.key], user)),
    ];
  if (wait.kind === "timer")
    return [
      `  "hostproof serve" wakes it at ${wait.expires}. With no server or worker, carry on after that with:`,
      commandLine(next("resume", [run.run])),
    ];
  if (wait.signIn) return [...signInLines(wait.signIn, next, user), "  Then, to carry on:", answer("done")];
  if (wait.trust) return [...trustLines(wait.trust, next), "  Then, to carry on:", answer("done")];
  if (wait.kind === "key")
    return [
      "  To see that run, and then to carry on:",
      commandLine(next("show", [wait.earlier?.run ?? ""])),
      commandLine(next("resume", [run.run])),
    ];
  if (wait.skippable)
    return [
      "  To take the earlier result, to send it again, or to refuse:",
      answer("skip"),
      answer("yes"),
      answer("no"),
    ];
  if (wait.kind === "approval") return ["  To approve or refuse:", answer("yes"), answer("no")];
  if (wait.kind === "question") {
    const lines = asksForPassword(wait.schema)
      ? ["  To type the ANSWER unseen, or pipe it in:", answer()]
      : ["  To answer:", answer("ANSWER")];
    return [...lines, ...expectedAnswer(wait), ...(isDeclinable(wait) ? ["  To decline:", answer("--decline")] : [])];
  }
  return [
    "  Find out whether it happened, then say so, or give up:",
    ...["done", "not-done", "unknown"].map((word) => answer(word)),
  ];
}

/** The approvals that one answer may settle for this user. A repeat is always answered by itself. */
export const approvalsTogether = (run: Pick<Run, "user" | "waiting">, answerer: Answerer): Wait[] =>
  run.waiting.filter((wait) => wait.kind === "approval" && wait.basis !== "repeat" && mayAnswer(run, wait, answerer));

/** The commands name the last approval that is shown, so they cannot answer one that is opened later. */
export function answerAllLines(run: Run, { next, user, users }: AnswerContext): string[] {
  const open = approvalsTogether(run, answererOf(users, user ?? localUser));
  if (open.length < 2) return [];
  const last = `w${open.reduce((most, { id }) => Math.max(most, Number(id.slice(1))), 0)}`;
  const answer = (word: string): string => commandLine(next("answer", [run.run, "--all", word, "--up-to", last], user));
  return [`To approve or refuse ${open.length} of these at once:`, answer("yes"), answer("no")];
}
