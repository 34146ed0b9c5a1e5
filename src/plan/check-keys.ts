// Which of a step's keys go together. The schema alone would take any mixture.
import { formatDuration, parseDurationMs } from "../common/duration.ts";
import type { Problem } from "../common/problem.ts";
import { planLimits } from "../limits/plan.ts";
import { groupCall, isGroup, isSeries } from "./blocks.ts";
import { isHostCall, isHostWait } from "./host-steps.ts";
import { pollingOf } from "./series.ts";
import type { PlanStep } from "./types.ts";

type Key = keyof PlanStep;

/** `clause` follows the step's name. */
export type KeyFault = Pick<Problem, "code" | "remedy"> & { key: Key; clause: string };

const fault = (key: Key, clause: string, remedy: string): KeyFault => ({ code: "PLAN_INVALID", key, clause, remedy });

const ofSending: Key[] = ["idleTimeout", "retries", "retryOnError", "fallback"];
const ofCalls: Key[] = [...ofSending, "expect", "timeout", "pages", "until", "undo"];

/** A key, and the one without which it means nothing. */
const companions: [Key, Key][] = [
  ["label", "each"],
  ["concurrency", "each"],
  ["every", "until"],
  ["output", "steps"],
  ["plan", "playbook"],
];

const firstOf = (step: PlanStep, keys: Key[]): Key | undefined => keys.find((key) => step[key] !== undefined);

function inGroup(step: PlanStep): KeyFault | undefined {
  const key = firstOf(step, ofCalls);
  if (key) return fault(key, `has ${key}, which only a step with call can have`, "Move it to the step that calls.");
  if (!step.steps) return undefined;
  if (step.with !== undefined) return fault("with", "has both steps and with", "Give each of its steps its own with.");
  return Object.keys(step.steps).length > 0 ? undefined : fault("steps", "has no steps in it", "Add one.");
}

function inHostStep(step: PlanStep, call: string): KeyFault | undefined {
  if (call === "host/sleep" && step.until !== undefined)
    return fault("until", "has until beside its call", "Give the time as an argument: with: { until: ... }.");
  if (isHostWait(call) && step.expect !== undefined)
    return fault("expect", `has expect, which ${call} does not take`, "Put it on a host/value step after this one.");
  const ofWaits: Key[] = call === "host/sleep" ? [...ofSending, "timeout"] : call === "host/event" ? ofSending : [];
  const key = firstOf(step, ["pages", "until", "undo", ...ofWaits]);
  return key && fault(key, `has ${key}, which ${call} does not take`, "Remove it.");
}

function inSeries(step: PlanStep): KeyFault | undefined {
  const own = step.pages === undefined ? "until" : "pages";
  const key = firstOf(step, own === "pages" ? ["until", "undo", "fallback"] : ["undo"]);
  if (key) return fault(key, `has both ${own} and ${key}`, "Keep one of them.");
  if (own === "pages" || pollingOf(step).readsMax <= planLimits.reads) return undefined;
  const clause = `could read more than ${planLimits.reads} times, which is the limit`;
  return fault(step.every ? "every" : "timeout", clause, "Give it a longer every, or a shorter timeout.");
}

function inCall(step: PlanStep, call: string): KeyFault | undefined {
  const isWait = call === "host/event" || step.until !== undefined;
  if (step.timeout !== undefined && !isWait && (parseDurationMs(step.timeout) ?? 0) > planLimits.timeoutMs)
    return fault(
      "timeout",
      `has too long a timeout: it must be at most ${formatDuration(planLimits.timeoutMs)}`,
      "Shorten it.",
    );
  if (isHostCall(call)) return inHostStep(step, call);
  return isSeries(step) ? inSeries(step) : undefined;
}

export function checkKeys(step: PlanStep): KeyFault | undefined {
  const [kind, rival] = (["call", "steps", "playbook"] as const).filter(
    (key) => step[key] !== undefined && step[key] !== groupCall,
  );
  if (kind === undefined) {
    const remedy =
      "Add the capability to call, such as bank/transfer. A step may instead have steps of its own, or a playbook.";
    return { code: "PLAN_MISSING", key: "call", clause: 'has no "call"', remedy };
  }
  if (rival) return fault(rival, `has both ${kind} and ${rival}`, "Keep one of call, steps and playbook.");
  const alone = companions.find(([key, other]) => step[key] !== undefined && step[other] === undefined);
  if (alone) return fault(alone[0], `has ${alone[0]} but no ${alone[1]}`, `Remove it, or add ${alone[1]}.`);
  return isGroup(step) ? inGroup(step) : inCall(step, step.call);
}
