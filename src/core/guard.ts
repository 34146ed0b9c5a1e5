import { isObject } from "../common/json.ts";
import { messageOf } from "../common/problem.ts";
import { coreLimits } from "../limits/core.ts";
import { ask, decline, type Stop } from "./dialogue.ts";
import type { Guard, Situation } from "./types.ts";

async function verdictOf(guard: Guard, situation: Situation): Promise<unknown> {
  const stop = new AbortController();
  const abort = (): void => stop.abort(situation.signal.reason);
  const timer = setTimeout(() => stop.abort(new Error("It gave no verdict in time.")), coreLimits.guardMs);
  situation.signal.addEventListener("abort", abort);
  try {
    situation.signal.throwIfAborted();
    const stopped = new Promise((_, reject) => stop.signal.addEventListener("abort", () => reject(stop.signal.reason)));
    const { request = "", user, clarifications } = situation;
    const answers = clarifications.map(({ answer }) => answer);
    return await Promise.race([guard({ request, user, answers, signal: stop.signal }), stopped]);
  } finally {
    clearTimeout(timer);
    situation.signal.removeEventListener("abort", abort);
  }
}

const guardFailed = (why: string): Stop =>
  decline({
    code: "GUARD_FAILED",
    cause: `The guard failed, so the request was not planned. ${why}`,
    remedy: "Make the guard return nothing, { clarify: TEXT } or { decline: TEXT }.",
  });

/** Only a guard that returns nothing lets the request through: `false` or a misspelt key must not. */
export async function consultGuard(guard: Guard, situation: Situation): Promise<Stop | undefined> {
  let verdict: unknown;
  try {
    verdict = await verdictOf(guard, situation);
  } catch (error) {
    return guardFailed(messageOf(error));
  }
  if (verdict === undefined || verdict === null) return undefined;
  if (isObject(verdict) && typeof verdict.decline === "string") {
    const cause = verdict.decline || "The guard declined the request.";
    return decline({ code: "GUARD_DECLINED", cause, remedy: "Change the request, or ask whoever runs this host." });
  }
  if (isObject(verdict) && typeof verdict.clarify === "string") return ask(verdict.clarify, { kind: "guard" });
  return guardFailed("It returned something that is not a verdict.");
}
