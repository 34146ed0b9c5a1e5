import { type Capability, matchesPattern } from "../common/capability.ts";
import { isContainer, isObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { isMark } from "../plan/origins.ts";
import type { Traced } from "../plan/render.ts";
import type { Origin, Rule } from "../plan/types.ts";
import { listOf } from "../plan/wording.ts";
import { listed } from "./match.ts";

/** What is left of a dotted path below `key`, if the path leads through it. A key may itself hold dots. */
function below(path: string, key: string): string | undefined {
  if (path === key) return "";
  return path.startsWith(`${key}.`) ? path.slice(key.length + 1) : undefined;
}

/**
 * The origins of every value at a dotted path. A path goes through each item of a list, and `*` through any key.
 * Of a value that was matched, one origin that `vouches` stands for all.
 */
export function originsAt(
  { value, origins, parts, keys = [], isMatched }: Traced,
  path: string,
  vouches: (origin: Origin) => boolean = () => false,
  found = new Set<Origin>(),
): Set<Origin> {
  if (path === "" && isMatched && parts)
    for (const part of [...parts.values(), ...keys]) originsAt(part, "", vouches, found);
  else if (path === "") {
    const voucher = isMatched ? origins.find(vouches) : undefined;
    for (const origin of voucher ? [voucher] : origins) found.add(origin);
  } else if (isContainer(value)) {
    const passesThrough = Array.isArray(value) && !/^(\d+|\*)(\.|$)/.test(path);
    for (const [key, item] of Object.entries(value)) {
      const rest = passesThrough ? path : (below(path, key) ?? below(path, "*"));
      if (rest !== undefined) originsAt({ origins, ...parts?.get(key), value: item }, rest, vouches, found);
    }
  }
  return found;
}

/** A misspelt path would match nothing and so allow everything. It shows where the rule names just one capability. */
function checkSpelling(rule: Rule, label: string, path: string, capability: Capability): Problem | undefined {
  const { properties } = capability.inputSchema;
  const calls = listed(rule.call);
  if (calls.length !== 1 || calls[0] !== capability.id || !isObject(properties)) return undefined;
  const names = Object.keys(properties);
  if (names.some((name) => (below(path, name) ?? below(path, "*")) !== undefined)) return undefined;
  const near = didYouMean(path.split(".")[0] ?? "", names);
  if (!near && capability.inputSchema.additionalProperties !== false) return undefined;
  return {
    code: "POLICY_ERROR",
    cause: `The origin of "${path}" is limited by ${label}, but ${capability.id} has no such argument.`,
    remedy: `Correct the rule. The arguments are: ${listOf(names) || "none"}.${near}`,
  };
}

export function checkOrigins(
  rule: Rule,
  label: string,
  args: Traced,
  capability: Capability | undefined,
): Problem | undefined {
  for (const [path, allowed] of Object.entries(rule.origin ?? {})) {
    const isAllowed = (origin: Origin): boolean => allowed.some((pattern) => matchesPattern(pattern, origin));
    // A mark says who chose a value, which is for `steered` to judge. This rule is about where the value comes from.
    const origins = [...originsAt(args, path, isAllowed)].filter((origin) => !isMark(origin));
    const misspelt = origins.length === 0 && capability && checkSpelling(rule, label, path, capability);
    if (misspelt) return misspelt;
    const foreign = origins.filter((origin) => !isAllowed(origin));
    if (foreign.length === 0) continue;
    return {
      code: "POLICY_ORIGIN",
      cause: `Under ${label}, "${path}" may come only from ${allowed.join(" or ")}, but it comes from ${listOf(foreign, " and ")}.`,
      remedy: `Take "${path}" from ${allowed.join(" or ")}, and mix nothing else into it.`,
    };
  }
  return undefined;
}
