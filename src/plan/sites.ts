import type { Json } from "../common/json.ts";
import type { Expression } from "./expression/parse.ts";
import { hasTemplate, type Path, parseBare, parseTemplate, visitTemplates } from "./expression/template.ts";
import type { Plan, PlanStep } from "./types.ts";

/** What a condition on a call's own result reads: `expect`, `failedIf` and `doneIf`. */
export const resultVariables = ["output", "text", "files", "http", "args"];

/** Where an expression stands: in a step, or in the plan's `output`. `path` is valid only during the visit. */
export interface Site {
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

export function visitStep(id: string, step: PlanStep, visit: Visit, unparsed?: Unparsed): void {
  if (step.each !== undefined) visitBareOrValue(step.each, { id, step, path: ["each"] }, visit, unparsed);
  if (step.if !== undefined) visitBareOrValue(step.if, { id, step, path: ["if"] }, visit, unparsed);
  if (hasTemplate(step.with)) visitValue(step.with, { id, step, path: ["with"] }, visit, unparsed);
  if (step.expect !== undefined) visitBare(step.expect, { id, step, path: ["expect"] }, visit, unparsed);
}

export function visitOutput(plan: Plan, visit: Visit, unparsed?: Unparsed): void {
  visitValue(plan.output, { path: ["output"] }, visit, unparsed);
}
