import type { Json } from "../common/json.ts";
import type { Place } from "../common/problem.ts";
import type { Placed } from "./blocks.ts";
import type { Expression } from "./expression/parse.ts";
import { hasTemplate, type Path, parseBare, parseTemplate, visitTemplates } from "./expression/template.ts";
import type { Block, Locate, PlanStep } from "./types.ts";

/** What a condition on a call's own result reads: `expect`, `failedIf` and `doneIf`. */
export const resultVariables = ["output", "text", "files", "http", "args"];

/** Where an expression stands: in a step, or in a block's `output`. `path` is valid only during the visit. */
export interface Site {
  block: Block;
  id?: string;
  step?: PlanStep;
  path: Path;
}

type Visit = (expression: Expression, site: Site) => void;
type Unparsed = (error: unknown, site: Site) => void;

function visitValue(value: Json | undefined, site: Site, visit: Visit, unparsed?: Unparsed): void {
  visitTemplates(value, site.path, (text) => {
    let template: (string | Expression)[] = [];
    try {
      template = parseTemplate(text);
    } catch (error) {
      unparsed?.(error, site);
    }
    for (const part of template) if (typeof part !== "string") visit(part, site);
  });
}

function visitBare(source: string, site: Site, visit: Visit, unparsed?: Unparsed): void {
  let expression: Expression | undefined;
  try {
    expression = parseBare(source);
  } catch (error) {
    unparsed?.(error, site);
  }
  if (expression) visit(expression, site);
}

function visitBareOrValue(value: Json, site: Site, visit: Visit, unparsed?: Unparsed): void {
  if (typeof value === "string") visitBare(value, site, visit, unparsed);
  else visitValue(value, site, visit, unparsed);
}

/** The fields in which an expression reads the step's own result. */
export const ownResultFields: readonly unknown[] = ["expect", "until", "pages", "undo"];

/** The step's own expressions, and not those of the steps within it. */
export function visitStep({ id, step, block }: Placed, visit: Visit, unparsed?: Unparsed): void {
  const at = (...path: Path): Site => ({ block, id, step, path });
  if (step.each !== undefined) visitBareOrValue(step.each, at("each"), visit, unparsed);
  if (step.label !== undefined) visitLabel(step.label, at("label"), visit, unparsed);
  if (step.if !== undefined) visitBareOrValue(step.if, at("if"), visit, unparsed);
  if (hasTemplate(step.with)) visitValue(step.with, at("with"), visit, unparsed);
  if (step.expect !== undefined) visitBare(step.expect, at("expect"), visit, unparsed);
  if (step.until !== undefined) visitBare(step.until, at("until"), visit, unparsed);
  if (step.undo) visitValue(step.undo.with, at("undo", "with"), visit, unparsed);
  if (typeof step.pages !== "object") return;
  const { items, next = {} } = step.pages;
  if (items !== undefined) visitBare(items, at("pages", "items"), visit, unparsed);
  for (const [name, source] of Object.entries(next)) visitBare(source, at("pages", "next", name), visit, unparsed);
}

/** A label is CEL, or text with `${{ }}` in it. */
function visitLabel(label: string, site: Site, visit: Visit, unparsed?: Unparsed): void {
  (hasTemplate(label) ? visitValue : visitBare)(label, site, visit, unparsed);
}

export function visitOutput(block: Block, visit: Visit, unparsed?: Unparsed): void {
  visitValue(block.output, { block, path: ["output"] }, visit, unparsed);
}

/** Where a site's problem is to be shown. */
export function placeOf({ block, id, path }: Site, locate: Locate | undefined): Place & { step?: string } {
  if (id === undefined)
    return { ...(block.prefix && { step: block.prefix.slice(0, -1) }), ...locate?.([...block.path, ...path]) };
  return { step: block.prefix + id, ...locate?.([...block.path, "steps", id, ...path]) };
}
