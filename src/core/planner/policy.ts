import type { Capability } from "../../common/capability.ts";
import { plannerLimits } from "../../limits/core.ts";
import type { Rule } from "../../plan/types.ts";
import { binds, covers, listed } from "../../policy/match.ts";
import { clip } from "../model/text.ts";

const sources: Record<string, string> = {
  user: "a host/ask step or an input",
  request: "the user's own words",
  model: "you",
};

const sourceOf = (origin: string): string =>
  Object.hasOwn(sources, origin) ? (sources[origin] as string) : `a reference to the output of ${origin}`;

function* demandsOf({ deny, precededBy, origin = {}, steered, require, total, atMost }: Rule): Generator<string> {
  if (deny) yield "is forbidden";
  if (precededBy) yield `must need a step that calls ${listed(precededBy).join(", and one that calls ")}`;
  for (const [path, origins] of Object.entries(origin))
    yield `must get "${path}" from ${origins.map(sourceOf).join(", or ")}`;
  if (steered === "deny") yield "is forbidden after a look, and may not depend on host/extract";
  if (require) yield `must meet \`${require}\``;
  if (total) yield `may add up to ${total.atMost} of \`${total.of}\` a ${total.per ?? "run"}`;
  if (atMost !== undefined) yield `may be called ${atMost} times at most`;
}

/** The capabilities that the rules on `id` want a plan to call as well. */
export const companionsOf = (rules: readonly Rule[], id: string): string[] =>
  rules
    .filter((rule) => binds(rule, [id]))
    .flatMap(({ precededBy, origin = {} }) => [...listed(precededBy), ...Object.values(origin).flat()])
    .filter((name) => name.includes("/") && !name.includes("*"));

/** The rules that bear on these capabilities, to save a repair. Nothing relies on the model's keeping to them. */
export function describePolicy(rules: readonly Rule[], offered: readonly Capability[]): string {
  const isOffered = (pattern: string): boolean => offered.some(({ id }) => covers(pattern, id));
  const lines = rules.flatMap((rule) => {
    const { allow, neverTogether = [], call } = rule;
    if (allow !== undefined) return [`Only these may be called: ${listed(allow).join(", ") || "none"}`];
    if (neverTogether.some(isOffered)) return [`No two of these in one request: ${neverTogether.join(", ")}`];
    const bound = listed(call).filter(isOffered).join(" or ");
    return bound ? [...demandsOf(rule)].map((demand) => `${bound} ${demand}`) : [];
  });
  return lines
    .slice(0, plannerLimits.rules)
    .map((line) => `- ${clip(line, plannerLimits.ruleChars)}.`)
    .join("\n");
}
