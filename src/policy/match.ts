import { hash } from "node:crypto";
import { matchesPattern } from "../common/capability.ts";
import { canonical, type Json } from "../common/json.ts";
import { isHostCall } from "../plan/host-steps.ts";
import type { Rule } from "../plan/types.ts";
import { shorten } from "../plan/wording.ts";

export const listed = (patterns: string | readonly string[] | undefined): readonly string[] =>
  typeof patterns === "string" ? [patterns] : (patterns ?? []);

/** `*` means every external call: a rule reaches the host's own steps only by naming `host/`. */
export const covers = (pattern: string, id: string): boolean =>
  (!isHostCall(id) || isHostCall(pattern)) && matchesPattern(pattern, id);

/** Whether a rule's `call` covers any of `ids`: a step's own call, and the fallback that stands in for it. */
export const binds = (rule: Rule, ids: readonly string[]): boolean =>
  listed(rule.call).some((pattern) => ids.some((id) => covers(pattern, id)));

export const hashOf = (value: Json): string => hash("sha256", canonical(value));

export const shortHashOf = (value: Json): string => hashOf(value).slice(0, 16);

const ids = new WeakMap<Rule, string>();

/** By content, so that an id outlives changes to the other rules. */
export function idOf(rule: Rule): string {
  const id = ids.get(rule) ?? `rule-${shortHashOf(rule as Json)}`;
  ids.set(rule, id);
  return id;
}

/** `rule "risk first"`, or `rule 3 of the policy`. */
export const labelOf = (rule: Rule, rules: readonly Rule[]): string =>
  rule.name === undefined ? `rule ${rules.indexOf(rule) + 1} of the policy` : `rule "${shorten(rule.name)}"`;
