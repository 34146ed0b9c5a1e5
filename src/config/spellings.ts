// YAML takes `3.10` and `+4915112345678` for numbers, where their writer may have meant text.

import { parseDocument } from "../common/document.ts";
import { numberOrDigits, type ParsedDocument } from "../common/document-parts.ts";
import { isContainer, type Json } from "../common/json.ts";
import { isJsonNumber, plainDigits } from "../common/number.ts";
import { ProblemError } from "../common/problem.ts";
import { allSteps, blockOf, blockWithin, findStep, loopAround, type Placed, pathOf } from "../plan/blocks.ts";
import { type Path, parseTemplate, soleExpression, visitTemplates } from "../plan/expression/template.ts";
import type { Block, Plan } from "../plan/types.ts";

/** A number that would be written otherwise in text. */
export interface Respelled {
  path: Path;
  written: string;
  digits: string;
}

export interface SpelledDocument extends ParsedDocument {
  /** The respelled numbers at or below a path, in which null stands for every key. */
  respelledAt(path: (string | number | null)[]): Respelled[];
}

const isPhoneNumber = (written: string): boolean => /^\+\d{8,15}$/.test(written);

/** Reads a plan or its inputs. In JSON a number cannot have been meant as text, so none counts as respelled. */
export function parseSpelled(bytes: Uint8Array, file: string): SpelledDocument {
  const read = (value: number | boolean, written: string): Json =>
    isPhoneNumber(written) ? written : numberOrDigits(value, written);
  let hasRespelled = false;
  const document = parseDocument(bytes, file, (scalar, written) => {
    const value = read(scalar, written);
    hasRespelled ||=
      isJsonNumber(value) && (typeof value !== "number" || Number.isFinite(value)) && plainDigits(value) !== written;
    return value;
  });
  if (!hasRespelled || /\.jsonc?$/i.test(file)) return { ...document, respelledAt: () => [] };
  const asWritten = parseDocument(bytes, file, (_, written) => written).value;

  function find(value: Json, text: Json, path: Path, wanted: (string | number | null)[]): Respelled[] {
    if (isJsonNumber(value)) {
      const digits = plainDigits(value);
      return digits === text || wanted.length > 0 ? [] : [{ path, written: String(text), digits }];
    }
    if (!isContainer(value)) return [];
    const [key = null, ...rest] = wanted;
    const keys = key === null ? Object.keys(value) : Object.hasOwn(value, key) ? [String(key)] : [];
    const part = (parent: Json, name: string): Json => (parent as Record<string, Json>)[name] as Json;
    return keys.flatMap((name) => find(part(value, name), part(text, name), [...path, name], rest));
  }
  return { ...document, respelledAt: (path) => find(document.value, asWritten, [], path) };
}

type Wanted = Parameters<SpelledDocument["respelledAt"]>[0];

/** Each reference that a plan puts into text as it is, such as `v${{ item.version }}`, with where it does. */
function splicedIn(plan: Plan): { block: Block; loop?: Placed; root: string; path: Wanted }[] {
  const found: ReturnType<typeof splicedIn> = [];
  const visit = (value: Json | undefined, block: Block, loop = loopAround(block)): void =>
    visitTemplates(value, [], (text) => {
      try {
        const template = parseTemplate(text);
        for (const part of soleExpression(template) ? [] : template)
          if (typeof part !== "string" && part.alias)
            found.push({ block, loop, root: part.alias.root, path: part.alias.path });
      } catch {
        // An expression that does not parse is `buildDag`'s to report.
      }
    });
  for (const placed of allSteps(plan)) {
    const { step, block } = placed;
    if (block.plan !== plan) continue;
    visit([step.with ?? null, step.undo?.with ?? null], block, step.each === undefined ? undefined : placed);
    if (step.steps) visit(step.output, blockWithin(placed) as Block);
  }
  visit(plan.output, blockOf(plan));
  return found;
}

/** Whether the plan leaves it open that this input is a number. */
const mayBeText = ({ inputs = {} }: Plan, name: unknown): boolean =>
  !["number", "integer"].includes(inputs[String(name)]?.type ?? "");

function refuseFirst(places: Wanted[], document: SpelledDocument): void {
  for (const place of new Map(places.map((place) => [place.join("\n"), place])).values()) {
    for (const { path, written, digits } of document.respelledAt(place)) {
      throw new ProblemError({
        code: "FILE_NUMBER",
        cause: `YAML reads ${written} as a number, so the text that the plan puts it into would have ${digits}.`,
        remedy: `Write "${written}" in quotes to keep it as it is, or write ${digits}.`,
        ...document.locate(path),
      });
    }
  }
}

/** Refuses a plan that puts one of its own respelled numbers into text: a default, an item or a `host/value`. */
export function checkPlanSpellings(plan: Plan, document: SpelledDocument): void {
  if (document.respelledAt([]).length === 0) return;
  const places = splicedIn(plan).flatMap(({ block, loop, root, path }): Wanted[] => {
    const [name = null, field, ...rest] = path;
    if (root === "item") return loop ? [[...pathOf(loop, "each"), null, ...path]] : [];
    if (root === "inputs") return mayBeText(plan, name) ? [["inputs", name, "default", ...path.slice(1)]] : [];
    const source = root === "steps" && field === "output" ? findStep(block, String(name)) : undefined;
    return source?.step.call === "host/value" ? [[...pathOf(source, "with"), ...rest]] : [];
  });
  refuseFirst(places, document);
}

/** Refuses a file of inputs with a respelled number that the plan puts into text. Those in `others` are not used. */
export function checkInputSpellings(plan: Plan, document: SpelledDocument, others: readonly string[]): void {
  const places = splicedIn(plan).flatMap(({ loop, root, path }): Wanted[] => {
    if (root === "inputs") return [path];
    const each = root === "item" ? loop?.step.each : undefined;
    const list = typeof each === "string" ? /^(?:\$\{\{)?\s*inputs\.([\w.]+)\s*(?:\}\})?$/.exec(each)?.[1] : undefined;
    return list ? [[...list.split("."), null, ...path]] : [];
  });
  const isUsed = ([name]: Wanted): boolean => mayBeText(plan, name) && !others.includes(String(name));
  refuseFirst(places.filter(isUsed), document);
}
