import { isContainer, type Json } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { plannerLimits } from "../../limits/core.ts";
import type { Round } from "../../plan/request.ts";
import { allSteps, type DraftStep } from "./draft.ts";

const textsIn = (value: Json | undefined): string[] =>
  typeof value === "string" ? [value] : isContainer(value) ? Object.values(value).flatMap(textsIn) : [];

/**
 * A model that types out a long result may alter it, and loses whatever it was not shown. So a step may not hold the
 * start or the end of what was shown of one.
 */
export function retypedIn(steps: readonly DraftStep[], rounds: readonly Round[], shownChars: number): Problem[] {
  const { retypedChars } = plannerLimits;
  const written = allSteps(steps).flatMap(({ id, with: args }) => textsIn(args).map((text) => ({ id, text })));
  return rounds.flatMap(({ name, steps: reports }) =>
    reports.flatMap(({ id: source, result }) => {
      const { field, text: whole = "" } = result ?? {};
      if (whole.length <= Math.min(shownChars, plannerLimits.retypableChars)) return [];
      const shown = whole.slice(0, shownChars);
      const ends = [shown.slice(0, retypedChars), shown.slice(-retypedChars)];
      const copy = written.find(({ text }) => text.length > shown.length / 2 && ends.some((end) => text.includes(end)));
      if (!copy) return [];
      return {
        code: "PLAN_RETYPED",
        cause: `Step "${copy.id}" types out a long result, which could alter it or lose a part.`,
        remedy: `Pass it on as \${{ earlier.${name}.${source}.${field} }}. To change it, use .replace(OLD, NEW) there, or a call that edits.`,
      };
    }),
  );
}
