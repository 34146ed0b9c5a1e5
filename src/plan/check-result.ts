// A peer's result is held to its schema only where the plan relies on it: real APIs break their own in unused corners.
import type { ErrorObject } from "ajv";
import type { Json, JsonObject } from "../common/json.ts";
import { allSteps, blockOf, blockWithin, findStep, loopAround, nameIn, stepNameOf } from "./blocks.ts";
import type { Key, Reference } from "./expression/analyze.ts";
import type { Expression } from "./expression/parse.ts";
import { parseBare } from "./expression/template.ts";
import { compileForResults, misfitOf, pathOfError } from "./schema.ts";
import { pagingOf } from "./series.ts";
import { type Site, visitOutput, visitStep } from "./sites.ts";
import type { Block, Plan, PlanStep } from "./types.ts";

/** A place in one call's output that the plan reads. Unless `isOutline`, it reads all that lies below. */
interface Use {
  path: Key[];
  isOutline: boolean;
}

/** What `item` stands for where a reference is written, and the block in which that is to be read. */
function unalias(reference: Reference, { block, id, step, path: [field] }: Site): [Reference, Block] {
  const hasOwn = step?.each !== undefined && id !== undefined && field !== "each";
  const loop = reference.root !== "item" ? undefined : hasOwn ? { id, step, block } : loopAround(block);
  const list = typeof loop?.step.each === "string" ? parseBare(loop.step.each).alias : undefined;
  if (!loop || !list) return [reference, block];
  return unalias({ root: list.root, path: [...list.path, null, ...reference.path] }, { ...loop, path: ["each"] });
}

/** By the name of the step. */
function findUses(plan: Plan): Map<string, Use[]> {
  const uses = new Map<string, Use[]>();
  const add = (name: string, path: Key[], isOutline: boolean): void => {
    const known = uses.get(name) ?? [];
    uses.set(name, known);
    known.push({ path, isOutline });
  };
  const visit = ({ references, alias, calls }: Expression, site: Site): void => {
    const [field, part] = site.path;
    const isList = (field === "each" && typeof site.step?.each === "string") || (field === "pages" && part === "items");
    for (const reference of references) {
      const [{ root, path }, block] = unalias(reference, site);
      // After a filter, a position is no longer that of the peer's list.
      const keys = calls.includes(".filter/2") ? path.map((key) => (typeof key === "number" ? null : key)) : path;
      const isOutline = reference.use === "outline" || (isList && reference === alias);
      if (root === "output" && site.id !== undefined) add(block.prefix + site.id, keys, isOutline);
      const [name, read = "output", ...rest] = keys;
      const source = root === "steps" && typeof name === "string" ? findStep(block, name) : undefined;
      if (source && read === "items" && rest[1] === "output")
        add(nameIn(source), inReply(source.step, rest.slice(2)), isOutline);
      if (!source || (read !== "output" && read !== null)) continue;
      const isEach = source.step.each !== undefined;
      if (!isEach || rest.length > 0 || !isOutline)
        add(nameIn(source), inReply(source.step, isEach ? rest.slice(1) : rest), isOutline);
    }
  };
  for (const placed of allSteps(plan)) {
    visitStep(placed, visit);
    const inner = blockWithin(placed);
    if (inner) visitOutput(inner, visit);
  }
  visitOutput(blockOf(plan), visit);
  return uses;
}

/** Where a place in a step's output lies in the reply. An item of `pages` may be at any position of its page. */
function inReply(step: PlanStep, path: Key[]): Key[] {
  const items = step.pages && parseBare(pagingOf(step).items).alias;
  if (!step.pages) return path;
  return items?.root === "output" ? [...items.path, ...path.map((key, at) => (at === 0 ? null : key))] : [];
}

const usesByPlan = new WeakMap<Plan, Map<string, Use[]>>();

function touches(error: ErrorObject, uses: Use[]): boolean {
  const { missingProperty, additionalProperty, unevaluatedProperty } = error.params;
  const wrong = [...pathOfError(error), ...[missingProperty ?? additionalProperty ?? unevaluatedProperty ?? []].flat()];
  return uses.some(({ path, isOutline }) => {
    if (!wrong.every((key, at) => at >= path.length || path[at] === null || String(path[at]) === key)) return false;
    // Above the place that is read, only a value of the wrong type is in the way.
    if (wrong.length < path.length || (isOutline && wrong.length === path.length)) return error.keyword === "type";
    return !isOutline;
  });
}

/** Where one alternative fails further in, the complaints of the others about the value's type say nothing. */
function withoutRivals(errors: ErrorObject[]): ErrorObject[] {
  const entered = new Set<string>();
  for (const { instancePath, keyword } of errors) {
    if (keyword === "required" || keyword === "additionalProperties") entered.add(instancePath);
    for (let at = instancePath.lastIndexOf("/"); at >= 0; at = at === 0 ? -1 : instancePath.lastIndexOf("/", at - 1))
      entered.add(instancePath.slice(0, at));
  }
  return errors.filter(({ instancePath, keyword }) => keyword !== "type" || !entered.has(instancePath));
}

/** What is wrong with the parts of a sub-task's output that `plan` reads, or with no plan, with any part. */
export function resultMisfit(schema: JsonObject, output: Json, id: string, plan: Plan | undefined): string | undefined {
  if (!plan) return misfitOf(compileForResults(schema), output);
  if (!usesByPlan.has(plan)) usesByPlan.set(plan, findUses(plan));
  const uses = usesByPlan.get(plan)?.get(stepNameOf(id));
  if (!uses) return undefined;
  return misfitOf(compileForResults(schema), output, (errors) =>
    withoutRivals(errors).filter((error) => touches(error, uses)),
  );
}
