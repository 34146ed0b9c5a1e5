// Plans that are known to work, shown to the planner as examples for a request like theirs.

import MiniSearch from "minisearch";
import { stringifyJson } from "../../common/json.ts";
import { termsOf } from "../../common/terms.ts";
import { coreLimits, plannerLimits } from "../../limits/core.ts";
import type { Playbook } from "../../plan/types.ts";
import { clip, oneLine } from "../model/text.ts";
import type { Precedent } from "../types.ts";

export const precedentOf = ({ name, plan }: Playbook): Precedent => ({
  request: plan.phrases?.[0] ?? plan.description ?? name,
  plan,
});

export function describePrecedent({ request, plan }: Precedent): string {
  const steps = Object.entries(plan.steps).map(([id, step]) => {
    const { call, with: args = {}, needs, after, each, if: condition, expect, fallback, optional } = step;
    const controls = stringifyJson({ needs, after, each, if: condition, expect, fallback, optional });
    return `  ${id}: ${call} ${stringifyJson(args)}${controls === "{}" ? "" : ` ${controls}`}`;
  });
  return [`- ${clip(oneLine(request), plannerLimits.turnChars)}`, ...steps].join("\n");
}

/** Those that share words with the request and make only calls that are usable, the nearest first. */
export function nearestPrecedents(
  all: readonly Precedent[],
  request: string,
  isUsable: (call: string) => boolean,
): Precedent[] {
  const usable = all.filter(({ plan }) =>
    Object.values(plan.steps).every(({ call, fallback = [] }) => [call, ...fallback].every(isUsable)),
  );
  // A call's name says what a precedent is about, in the words that a request may use.
  const index = new MiniSearch({ fields: ["text", "calls"], tokenize: termsOf, processTerm: (term) => term });
  index.addAll(
    usable.map(({ request, plan }, id) => ({
      id,
      text: `${request} ${plan.description ?? ""}`,
      calls: Object.values(plan.steps)
        .map(({ call }) => call.slice(call.indexOf("/")))
        .join(" "),
    })),
  );
  const found = index.search(request.slice(0, coreLimits.queryChars)).map(({ id }) => usable[id] as Precedent);
  return [...new Map(found.map((one) => [describePrecedent(one), one]))]
    .flatMap(([text, one]) => (text.length <= plannerLimits.precedentChars ? [one] : []))
    .slice(0, plannerLimits.precedents);
}
