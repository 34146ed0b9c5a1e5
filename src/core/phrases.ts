import { canonical, type Json } from "../common/json.ts";
import { isWholeNumber } from "../common/number.ts";
import { coreLimits } from "../limits/core.ts";
import { readNumber } from "../plan/amounts.ts";
import { notInCurrency } from "../plan/inputs.ts";
import type { Plan, PlanInput } from "../plan/types.ts";

export interface PhraseMatch {
  phrase: string;
  slots: Map<string, Json>;
  /** Slots that can be read in two ways, each with the reason. */
  unsure: Map<string, string>;
}

/** Text with case and spacing evened out. `offsets` leads each character back to `source`. */
export interface Folded {
  source: string;
  text: string;
  offsets: number[];
}

type Part = { literal: string } | { slot: string; input: PlanInput };
/** What a slot holds, or why that has to be asked. */
type Slot = { value: Json } | { doubt: string };
type Reading = (Slot & { name: string })[];

function fold(raw: string): Folded {
  const source = raw.normalize("NFC").trim();
  const offsets: number[] = [];
  let text = "";
  for (const { 0: piece, index } of source.matchAll(/\s+|./gsu)) {
    const folded = piece.trim() === "" ? " " : piece.toLowerCase().replace("ς", "σ");
    text += folded;
    for (let unit = 0; unit < folded.length; unit++) offsets.push(index);
  }
  return { source, text, offsets: [...offsets, source.length] };
}

/** The dots that end `..` or `a/.` belong to a path. */
const withoutStop = (text: string): string => text.trim().replace(/(?<![./\\])[.。]$/, "");

/** The ways to read a request: without its final stop, and failing that with it ("list ."). */
export function foldRequest(request: string): Folded[] {
  return [...new Set([withoutStop(request), request.trim()])].map(fold);
}

function partsOf(phrase: string, plan: Plan): Part[] {
  const { source, text, offsets } = fold(withoutStop(phrase));
  const inputs = new Map(Object.entries(plan.inputs ?? {}));
  const parts: Part[] = [];
  let from = 0;
  for (const { 0: whole, index } of text.matchAll(/\{ ?[a-z_]\w* ?\}/g)) {
    const slot = source.slice((offsets[index] ?? 0) + 1, offsets[index + whole.length - 1]).trim();
    if (index > from) parts.push({ literal: text.slice(from, index) });
    parts.push({ slot, input: inputs.get(slot) ?? {} });
    from = index + whole.length;
  }
  return from < text.length ? [...parts, { literal: text.slice(from) }] : parts;
}

const isNumeric = ({ type, currency }: PlanInput): boolean =>
  type === "number" || type === "integer" || currency !== undefined;

const isFree = (input: PlanInput): boolean => !input.enum && !isNumeric(input) && input.type !== "boolean";

const booleans = new Map(Object.entries({ yes: true, true: true, no: false, false: false }));

/** Nothing if the text does not fit the slot. */
function readSlot(text: string, name: string, input: PlanInput): Slot | undefined {
  // The phrase itself was sent, as from a list of suggestions.
  if (text.replaceAll(" ", "") === `{${name}}`) return { doubt: `${text} was not filled in.` };
  if (isNumeric(input)) {
    const number = readNumber(text, input.currency);
    if (number === "ambiguous") return { doubt: `"${text}" can be read as two different numbers.` };
    if (number === "foreign") return { doubt: notInCurrency(`"${text}"`, input.currency) };
    return number === undefined || (input.type === "integer" && !isWholeNumber(number)) ? undefined : { value: number };
  }
  if (isFree(input)) return { value: text };
  const word = fold(text).text;
  const value = input.enum ? input.enum.find((choice) => fold(String(choice)).text === word) : booleans.get(word);
  return value === undefined ? undefined : { value };
}

/** Up to two ways in which the parts cover the whole text, found in time linear in its length. */
function readings(parts: Part[], { source, text, offsets }: Folded): Reading[] {
  const known = parts.map(() => new Map<number, Reading[]>());
  // A free slot that fails from one place fails from every later one.
  const hopelessFrom = parts.map(() => text.length);

  function from(index: number, start: number): Reading[] {
    const part = parts[index];
    if (!part) return start === text.length ? [[]] : [];
    if ("literal" in part)
      return text.startsWith(part.literal, start) ? from(index + 1, start + part.literal.length) : [];
    if (start >= (hopelessFrom[index] ?? 0)) return [];
    const found = known[index]?.get(start) ?? fill(part, index, start);
    if (found.length === 0 && isFree(part.input)) hopelessFrom[index] = start;
    known[index]?.set(start, found);
    return found;
  }

  function fill({ slot, input }: Exclude<Part, { literal: string }>, index: number, start: number): Reading[] {
    const last = isFree(input) ? text.length : Math.min(text.length, start + coreLimits.typedSlotChars);
    const found: Reading[] = [];
    for (let end = start + 1; end <= last && found.length < 2; end++) {
      const rests = from(index + 1, end);
      if (rests.length === 0) continue;
      const said = source.slice(offsets[start], offsets[end]).trim();
      const read = said === "" ? undefined : readSlot(said, slot, input);
      if (read) found.push(...rests.map((rest) => [{ name: slot, ...read }, ...rest]));
    }
    return found.slice(0, 2);
  }

  return from(0, 0);
}

function settle(matches: { phrase: string; reading: Reading }[]): PhraseMatch | undefined {
  const [first] = matches;
  if (!first) return undefined;
  const slots = new Map<string, Json>();
  const unsure = new Map<string, string>();
  for (const { name, ...slot } of matches.flatMap(({ reading }) => reading)) {
    if ("doubt" in slot) unsure.set(name, slot.doubt);
    else if (canonical(slots.get(name) ?? slot.value) !== canonical(slot.value))
      unsure.set(name, "The request can be read in two ways.");
    else slots.set(name, slot.value);
  }
  for (const name of unsure.keys()) slots.delete(name);
  return { phrase: first.phrase, slots, unsure };
}

const literalLength = (parts: Part[]): number =>
  parts.reduce((sum, part) => sum + ("literal" in part ? part.literal.length : 0), 0);

/** Matches a whole request against a plan's phrases. Of several that fit, the one with the most fixed text counts. */
export function matchPhrases(plan: Plan, request: Folded[]): PhraseMatch | undefined {
  const phrases = (plan.phrases ?? []).map((phrase) => ({ phrase, parts: partsOf(phrase, plan) }));
  for (const folded of request) {
    const matches = phrases.flatMap(({ phrase, parts }) =>
      readings(parts, folded).map((reading) => ({ phrase, reading, fixed: literalLength(parts) })),
    );
    const most = Math.max(...matches.map(({ fixed }) => fixed));
    if (matches.length > 0) return settle(matches.filter(({ fixed }) => fixed === most));
  }
  return undefined;
}
