// Plans that are known to work, shown to the planner as examples for a request like theirs.
import MiniSearch from "minisearch";
import type { Capability } from "../../common/capability.ts";
import { coreLimits, plannerLimits } from "../../limits/core.ts";
import type { Playbook } from "../../plan/types.ts";
import { clip, oneLine } from "../model/text.ts";
import type { Precedent } from "../types.ts";

export const precedentOf = ({ name, plan }: Playbook): Precedent => ({
  request: plan.phrases?.[0] ?? plan.description ?? name,
  plan,
});

function describe({ request, plan }: Precedent): string {
  const steps = Object.entries(plan.steps).map(([id, step]) => {
    const { call, with: args = {}, needs, after, each, if: condition, expect, fallback, optional } = step;
    const controls = JSON.stringify({ needs, after, each, if: condition, expect, fallback, optional });
    return `  ${id}: ${call} ${JSON.stringify(args)}${controls === "{}" ? "" : ` ${controls}`}`;
  });
  return [`- ${clip(oneLine(request), plannerLimits.turnChars)}`, ...steps].join("\n");
}

/** Those that share words with the request and call only what is offered, the nearest first. */
export function nearestPrecedents(
  all: readonly Precedent[],
  request: string,
  offered: readonly Capability[],
): string[] {
  const ids = new Set(offered.map(({ id }) => id));
  const usable = all.filter(({ plan }) =>
    Object.values(plan.steps).every(({ call, fallback = [] }) => [call, ...fallback].every((id) => ids.has(id))),
  );
  const index = new MiniSearch({ fields: ["text"], processTerm: (term) => term.length > 2 && term.toLowerCase() });
  index.addAll(usable.map(({ request, plan }, id) => ({ id, text: `${request} ${plan.description ?? ""}` })));
  const texts = index
    .search(request.slice(0, coreLimits.queryChars))
    .map(({ id }) => describe(usable[id] as Precedent))
    .filter((text) => text.length <= plannerLimits.precedentChars);
  return [...new Set(texts)].slice(0, plannerLimits.precedents);
}
