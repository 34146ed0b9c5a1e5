// Drafts the tightest rules that a session's calls would still have passed. They are for a person to read and loosen.
import type { JsonObject } from "../common/json.ts";
import { addNumbers, compareNumbers, isJsonNumber, type JsonNumber } from "../common/number.ts";
import type { Matches, Rule } from "../plan/types.ts";

/** A call that completed, or may have taken effect. */
export interface SeenCall {
  capability: string;
  isRead: boolean;
  args: JsonObject;
  matches: Matches;
}

export interface Suggestion {
  rule: Rule;
  /** One sentence on what the session did. */
  because: string;
}

const wordsIn = (name: string): string[] => name.split(/[_\d]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
const isNamed = (name: string, words: RegExp): boolean => wordsIn(name).some((word) => words.test(word));
const amountWords = /^(amount|total|price|cost|sum|quantity|qty|cents)$/;
const keyWords = /^(invoice|order|bill|ticket|reference)$/;

const times = (count: number): string => (count === 1 ? "once" : `${count} times`);

/** The reads that held this argument, if one did in every call. Those that always did, if there are any. */
function sourcesOf(name: string, calls: SeenCall[], reads: Set<string>): { sources: string[]; isAlways: boolean } {
  const isOwn = ([place]: Matches[number]): boolean => Array.isArray(place) && place.length === 1 && place[0] === name;
  const each = calls.map(({ matches }) => matches.find(isOwn)?.[1].filter((id) => reads.has(id)) ?? []);
  const all = each.every((list) => list.length > 0) ? [...new Set(each.flat())].sort() : [];
  const always = all.filter((id) => each.every((list) => list.includes(id)));
  return always.length > 0 ? { sources: always, isAlways: true } : { sources: all, isAlways: false };
}

function rulesOfWrite(call: string, calls: SeenCall[], reads: Set<string>): Suggestion[] {
  const suggestions: Suggestion[] = [];
  const preceding = new Set<string>();
  const names = Object.keys(calls[0]?.args ?? {}).filter(
    (name) => /^[A-Za-z]\w*$/.test(name) && calls.every(({ args }) => Object.hasOwn(args, name)),
  );
  for (const name of names) {
    const values = calls.map(({ args }) => args[name]);
    const isTextOrNumber = values.every((value) => (typeof value === "string" && value !== "") || isJsonNumber(value));
    if (!isTextOrNumber) continue;
    const { sources, isAlways } = sourcesOf(name, calls, reads);
    if (sources.length > 0) {
      const because = `"${name}" was always a value that ${sources.join(" or ")} had given.`;
      suggestions.push({ rule: { call, origin: { [name]: sources } }, because });
      if (isAlways && sources.length === 1) preceding.add(sources[0] as string);
    }
    if (isNamed(name, amountWords) && values.every((value) => isJsonNumber(value) && compareNumbers(value, 0) >= 0)) {
      const atMost = (values as JsonNumber[]).reduce((sum, value) => addNumbers(sum, value));
      suggestions.push({
        rule: { call, total: { of: `args.${name}`, atMost } },
        because: `"${name}" added up to this.`,
      });
    } else if (isNamed(name, keyWords) && new Set(values.map(String)).size === values.length)
      suggestions.push({ rule: { call, once: { [name]: `args.${name}` } }, because: `No "${name}" came twice.` });
  }
  if (preceding.size > 0)
    suggestions.unshift({ rule: { call, precededBy: [...preceding] }, because: `${call} always came after these.` });
  return [
    ...suggestions,
    { rule: { call, atMost: calls.length }, because: `${call} was called ${times(calls.length)}.` },
  ];
}

/** `tried` is every capability that was sent a call, whatever came of it. */
export function suggestRules(calls: readonly SeenCall[], tried: readonly string[]): Suggestion[] {
  const reads = new Set(calls.flatMap(({ capability, isRead }) => (isRead ? [capability] : [])));
  const writes = new Map<string, SeenCall[]>();
  for (const call of calls) {
    if (call.isRead) continue;
    if (!writes.has(call.capability)) writes.set(call.capability, []);
    writes.get(call.capability)?.push(call);
  }
  return [
    {
      rule: { allow: tried.toSorted() },
      because: "It called nothing else. Like every rule, this binds your playbooks too.",
    },
    ...[...writes].flatMap(([capability, own]) => rulesOfWrite(capability, own, reads)),
  ];
}
