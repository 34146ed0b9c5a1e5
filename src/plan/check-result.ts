// A peer's result is held to its schema only where the plan relies on it: real APIs break their own in unused corners.
import type { ErrorObject } from "ajv";
import type { Json, JsonObject } from "../common/json.ts";
import type { Key, Reference } from "./expression/analyze.ts";
import type { Expression } from "./expression/parse.ts";
import { compileForResults, misfitOf, pathOfError } from "./schema.ts";
import { type Site, visitOutput, visitStep } from "./sites.ts";
import type { Plan } from "./types.ts";

/** A place in one call's output that the plan reads. Unless `isOutline`, it reads all that lies below. */
interface Use {
  path: Key[];
  isOutline: boolean;
}

function findUses(plan: Plan): Map<string, Use[]> {
  const uses = new Map<string, Use[]>();
  const add = (id: string, path: Key[], isOutline: boolean): void => {
    const known = uses.get(id) ?? [];
    uses.set(id, known);
    known.push({ path, isOutline });
  };
  /** The list of the step in hand, whose items its other expressions read as `item`. `each` is visited first. */
  let list: Reference | undefined;
  const visit = ({ references, alias, calls }: Expression, { id, step, path: [field] }: Site): void => {
    const isList = field === "each" && typeof step?.each === "string" && alias !== undefined;
    if (isList) list = alias;
    for (const reference of references) {
      const { root, path } =
        reference.root === "item" && list ? { ...list, path: [...list.path, null, ...reference.path] } : reference;
      // After a filter, a position is no longer that of the peer's list.
      const keys = calls.includes(".filter/2") ? path.map((key) => (typeof key === "number" ? null : key)) : path;
      const isOutline = reference.use === "outline" || (isList && reference === alias);
      if (root === "output" && id !== undefined) add(id, keys, isOutline);
      const [source, part = "output", ...rest] = keys;
      if (root !== "steps" || typeof source !== "string" || (part !== "output" && part !== null)) continue;
      const isEach = plan.steps[source]?.each !== undefined;
      if (!isEach || rest.length > 0 || !isOutline) add(source, isEach ? rest.slice(1) : rest, isOutline);
    }
  };
  for (const [id, step] of Object.entries(plan.steps)) {
    list = undefined;
    visitStep(id, step, visit);
  }
  visitOutput(plan, visit);
  return uses;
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

/** What is wrong with the parts of a step's output that `plan` reads, or with no plan, with any part. */
export function resultMisfit(schema: JsonObject, output: Json, id: string, plan: Plan | undefined): string | undefined {
  if (!plan) return misfitOf(compileForResults(schema), output);
  if (!usesByPlan.has(plan)) usesByPlan.set(plan, findUses(plan));
  const uses = usesByPlan.get(plan)?.get(id);
  if (!uses) return undefined;
  return misfitOf(compileForResults(schema), output, (errors) =>
    withoutRivals(errors).filter((error) => touches(error, uses)),
  );
}
