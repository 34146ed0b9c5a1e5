// Plans that are known to work, shown to the planner as examples for a request like theirs.

import MiniSearch from "minisearch";
import { stringifyJson } from "../../common/json.ts";
import { termsOf } from "../../common/terms.ts";
import { coreLimits, plannerLimits } from "../../limits/core.ts";
import { clip, oneLine } from "../model/text.ts";
import type { Precedent } from "../types.ts";
import { toDraftSteps } from "./convert.ts";
import { allSteps } from "./draft.ts";

export const describePrecedent = ({ request, plan }: Precedent): string =>
  `- ${clip(oneLine(request), plannerLimits.turnChars)}\n  ${stringifyJson({ steps: toDraftSteps(plan.steps) })}`;

const callsOf = ({ plan }: Precedent): string[] =>
  allSteps(toDraftSteps(plan.steps)).flatMap(({ call = [], fallback = [] }) => [call, fallback].flat() as string[]);

/** Those that share words with the request and make only calls that are usable, the nearest first. */
export function nearestPrecedents(
  all: readonly Precedent[],
  request: string,
  isUsable: (call: string) => boolean,
): Precedent[] {
  const usable = all.filter((one) => callsOf(one).every(isUsable));
  // A call's name says what a precedent is about, in the words that a request may use.
  const index = new MiniSearch({ fields: ["text", "calls"], tokenize: termsOf, processTerm: (term) => term });
  index.addAll(
    usable.map((one, id) => ({
      id,
      text: one.request,
      calls: callsOf(one)
        .map((call) => call.slice(call.indexOf("/") + 1))
        .join(" "),
    })),
  );
  const found = index.search(request.slice(0, coreLimits.queryChars)).map(({ id }) => usable[id] as Precedent);
  return [...new Map(found.map((one) => [describePrecedent(one), one]))]
    .flatMap(([text, one]) => (text.length <= plannerLimits.precedentChars ? [one] : []))
    .slice(0, plannerLimits.precedents);
}
