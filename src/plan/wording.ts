import type { Problem } from "../common/problem.ts";
import { planLimits } from "../limits/plan.ts";
import type { Evaluated } from "./evaluator-types.ts";

export const ok = <T>(value: T): Evaluated<T> => ({ ok: true, value });

export const failed = (problem: Problem): Evaluated<never> => ({ ok: false, problem });

/** Keeps a message readable whatever it quotes. */
export const shorten = (text: string, charsMax = 160): string =>
  text.length > charsMax ? `${text.slice(0, charsMax)}...` : text;

export function listOf(names: readonly string[], separator = ", "): string {
  const more = names.length - planLimits.stepsNamed;
  const shown = names.slice(0, planLimits.stepsNamed).join(separator);
  return more > 0 ? `${shown} and ${more} more` : shown;
}
