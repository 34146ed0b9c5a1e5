import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Attendance, Run, RunUpdate, Wait } from "../journal/run.ts";
import { approvalLimits } from "../limits/approvals.ts";
import { screenLimits } from "../limits/cli.ts";
import { type Answerer, answererOf, mayAnswer } from "../policy/approvers.ts";
import { hasUnknownEffect } from "./exit-code.ts";
import type { RunFlags } from "./flags.ts";
import type { Interrupts } from "./interrupts.ts";
import { clean, note, paint, printJson } from "./output.ts";
import { LiveDisplay } from "./screen/live.ts";
import { plainDisplay } from "./screen/plain.ts";
import {
  type AnswerContext,
  answerLines,
  approvalsTogether,
  signInLines,
  trustLines,
  waitLines,
} from "./screen/waits.ts";

/** A pipe on stdout means a script or a pager, except that a dry run's plan is meant to be redirected. */
export const onTerminal = ({ dryRun }: RunFlags = {}): boolean =>
  process.stderr.isTTY && (process.stdout.isTTY || dryRun === true) && process.env.TERM !== "dumb";

/** Follows one run for the person or script that started it: shows it, asks its waits, and passes on Ctrl-C. */
export async function attend(
  start: (attendance: Attendance) => Promise<Run>,
  { flags, interrupts, answering }: { flags: RunFlags; interrupts: Interrupts; answering: AnswerContext },
): Promise<Run> {
  const { next, users } = answering;
  const display = onTerminal(flags) ? new LiveDisplay() : plainDisplay();
  const interactive = onTerminal(flags) && process.stdin.isTTY;
  const { signal } = interrupts;
  let current: (() => Run) | undefined;
  let prompting: Promise<unknown> = Promise.resolve();
  const ended = new AbortController();

  /** The process stays for a live wait, so no report will come to say how to answer it. */
  function announce(wait: Wait): void {
    const run = wait.live && current?.();
    if (run) display.say([...waitLines(wait), ...answerLines(run, wait, answering)].join("\n"));
  }

  function onUpdate(update: RunUpdate): void {
    if ("current" in update) current = update.current;
    display.update(update);
    if (update.type === "wait" && !interactive) announce(update.wait);
  }

  /** What was said to approvals that were shown together. The host then asks for each in turn. */
  const said = new Map<string, Json | undefined>();

  /** Calls in flight may be about to bring more approvals, which belong in the same prompt. */
  async function gather(wait: Wait, answerer: Answerer, over: AbortSignal): Promise<Wait[]> {
    if (wait.kind !== "approval" || said.has(wait.id) || !current) return [wait];
    const deadline = performance.now() + approvalLimits.gatherMs;
    while (current().status === "running" && performance.now() < deadline && !over.aborted)
      await sleep(screenLimits.frameMs);
    const isCovered = ({ basis }: Wait): boolean => flags.yes === true && basis === "model";
    const open = approvalsTogether(current(), answerer).filter((one) => !said.has(one.id) && !isCovered(one));
    return open.some(({ id }) => id === wait.id) ? open : [wait];
  }

  async function ask(wait: Wait, context: { signal: AbortSignal; problem?: Problem }): Promise<Json | undefined> {
    const { problem } = context;
    const requester = current?.().user ?? "";
    const answerer = answererOf(users, flags.user ?? requester);
    if (signal.aborted || !mayAnswer({ user: requester }, wait, answerer)) return undefined;
    const over = AbortSignal.any([signal, context.signal, ended.signal]);
    const [{ prompt }, waits] = await Promise.all([import("./screen/prompts.ts"), gather(wait, answerer, over)]);
    if (over.aborted) return undefined;
    display.pause();
    const shown = waits.map((one) => waitLines(one).join("\n")).join("\n\n");
    note(problem ? paint("red", clean(`${problem.cause} ${problem.remedy}`)) : shown);
    if (wait.signIn) note(signInLines(wait.signIn, next, flags.user).join("\n"));
    if (wait.trust) note(trustLines(wait.trust, next).join("\n"));
    const answer = await prompt(waits, over, () => interrupts.interrupt());
    note();
    display.resume();
    if (waits.length > 1 && !over.aborted) for (const { id } of waits) said.set(id, answer);
    if (waits.length > 1 && answer === "each") return ask(wait, context);
    if (answer === undefined && !over.aborted) announce(wait);
    return answer;
  }

  const onWait: Attendance["onWait"] = (wait, context) => {
    if (said.has(wait.id) && said.get(wait.id) !== "each" && !context.problem)
      return Promise.resolve(said.get(wait.id));
    const answer = ask(wait, context);
    prompting = answer.catch(() => {});
    return answer;
  };

  interrupts.onLeave = () => {
    display.stop();
    const run = current?.();
    if (flags.json) printJson(run ?? { problems: [] });
    if (run) note(`Left before run ${run.run} had ended. To settle it:\n  ${next("resume", [run.run])}`);
    return run && hasUnknownEffect(run) ? 4 : 1;
  };
  signal.addEventListener("abort", () => display.canceling(), { signal: ended.signal });
  try {
    // No screen shows a step's arguments or result, and a wait's own arguments are always whole.
    return await start({
      yes: flags.yes,
      valueBytesMax: 0,
      signal,
      onUpdate,
      onWait: interactive ? onWait : undefined,
    });
  } finally {
    ended.abort();
    await prompting;
    display.stop();
    interrupts.onLeave = () => 1;
  }
}
