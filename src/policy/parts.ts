// The expressions of a step that makes no call itself: its labels, a sub-plan's inputs, a body's output, and what a
// series makes of a read. Like the evaluator's, these functions are synchronous and deterministic, and never throw.
import { distance } from "fastest-levenshtein";
import { isContainer, isObject, type Json, type JsonObject, textOf } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Evaluated } from "../plan/evaluator-types.ts";
import { ExpressionError } from "../plan/expression/parse.ts";
import { hasTemplate, parseBare } from "../plan/expression/template.ts";
import { kindOf, Meter } from "../plan/expression/values.ts";
import { Renderer } from "../plan/render.ts";
import { pagingOf } from "../plan/series.ts";
import { inputsOfSubPlan } from "../plan/sub-plans.ts";
import type { Origin, Plan, PlanStep, Scope, Sourced } from "../plan/types.ts";
import { failed, listOf, ok, shorten } from "../plan/wording.ts";
import { inStep } from "./evaluator.ts";

/** A step, and what its expressions can read. */
export interface InScope {
  id: string;
  step: PlanStep;
  scope: Scope;
}

/** `own` holds a read's result, for `until`. */
export const conditionHolds = (
  { id, step, scope }: InScope,
  field: "if" | "until",
  own?: JsonObject,
): Evaluated<boolean> => inStep(id, field, () => new Renderer(scope, new Meter()).condition(step[field] ?? true, own));

/** A label only names its item, so one that cannot be worked out is empty, and stops nothing. */
export function labelsFor({ id, step: { label = "" }, scope }: InScope, items: readonly Sourced[]): string[] {
  const meter = new Meter();
  return items.map((item, index) => {
    const renderer = new Renderer({ ...scope, item: { ...item, index } }, meter);
    const made = inStep(id, "label", () => (hasTemplate(label) ? renderer.render(label) : renderer.value(label)));
    return made.ok && made.value.value !== null ? textOf(made.value.value) : "";
  });
}

/** The arguments of a step with `playbook`, once they are known to fit its inputs. */
export function subPlanArguments(
  { id, step, scope }: InScope,
  plan: Plan,
): Evaluated<{ args: JsonObject; origins: Record<string, Origin[]> }> {
  const rendered = inStep(id, "with", () => new Renderer(scope, new Meter()).arguments(step.with));
  if (!rendered.ok) return rendered;
  const { value: args, parts } = rendered.value;
  const { missing, problems } = inputsOfSubPlan(plan, args, () => []);
  const lacking = { cause: `It needs ${listOf(missing)}.`, remedy: 'Add what is missing under "with".' };
  const wrong = problems[0] ?? (missing.length > 0 ? lacking : undefined);
  if (!wrong)
    return ok({ args, origins: Object.fromEntries([...parts].map(([name, { origins }]) => [name, origins])) });
  const cause = `The inputs do not fit the playbook "${step.playbook}". ${wrong.cause}`;
  return failed({ code: "ARGUMENTS_INVALID", cause, remedy: wrong.remedy, step: id });
}

/** `scope` is that of the steps within it. */
export const groupOutput = ({ id, step, scope }: InScope): Evaluated<Sourced> =>
  inStep(id, "output", () => new Renderer(scope, new Meter()).output((step.plan ?? step).output ?? null));

/** `page` holds the variables of one read: its `output`, `args` and so on. */
export function itemsOfPage({ id, step, scope }: InScope, page: JsonObject): Evaluated<Sourced & { value: Json[] }> {
  const { items } = pagingOf(step);
  return inStep(id, "pages.items", () => {
    const { value, origins } = new Renderer(scope, new Meter()).value(items, page);
    if (Array.isArray(value)) return { value, origins };
    const hint = "Say where a page has its list, as in pages: { items: output.items }.";
    throw new ExpressionError(`it gives ${kindOf(value)}, not a list`, hint, items);
  });
}

const isEmpty = (value: Json): boolean =>
  value === null || value === "" || (isContainer(value) && Object.keys(value).length === 0);

/** CEL would call it an error to name a field that is not there, and a last page often has no cursor at all. */
function absentField(source: string, page: JsonObject): { name: string; within: Json } | undefined {
  const { alias } = parseBare(source);
  if (!alias || !Object.hasOwn(page, alias.root) || alias.path.includes(null)) return undefined;
  let value = page[alias.root] ?? null;
  for (const key of alias.path as (string | number)[]) {
    if (value !== null && !isContainer(value)) return undefined;
    if (value === null || !Object.hasOwn(value, key)) return { name: String(key), within: value };
    value = (value as JsonObject)[key] ?? null;
  }
  return undefined;
}

const letters = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Says that it leads on, in any of the usual spellings. */
const leadsOn = (name: string): boolean => /next|continuation/.test(letters(name));

/** Where a result has a value for the next page. Lists are not entered: they hold the items. */
function* cursorsIn(value: Json, path: string): Generator<string> {
  for (const [name, inner] of isObject(value) ? Object.entries(value) : []) {
    if (leadsOn(name) && inner !== false && inner !== 0 && !isEmpty(inner)) yield `${path}.${name}`;
    else yield* cursorsIn(inner, `${path}.${name}`);
  }
}

/**
 * A first page that lacks the field is the only page, or the plan has the wrong name for it. Taking the second for the
 * first would pass a part off as the whole, so any sign of it fails the step.
 */
export function misnamedCursor({ id, step }: InScope, firstPage: JsonObject): Problem | undefined {
  for (const source of Object.values(pagingOf(step).next ?? {})) {
    const absent = absentField(source, firstPage);
    if (!absent) continue;
    const isAlike = ([name, value]: [string, Json]): boolean =>
      !isEmpty(value) && distance(letters(name), letters(absent.name)) <= absent.name.length / 5;
    const [found] = [
      ...Object.entries(isObject(absent.within) ? absent.within : {}).flatMap((one) => (isAlike(one) ? one[0] : [])),
      ...cursorsIn(firstPage.output ?? null, "output"),
    ];
    if (found === undefined) continue;
    return {
      code: "PAGES_CURSOR",
      cause: `The first page has no \`${shorten(source)}\`, but it has "${shorten(found)}", so there may be more pages.`,
      remedy: `Correct next under pages. If it is right, say what a page without it means: has(${shorten(source)}) ? ${shorten(source)} : null.`,
      step: id,
    };
  }
  return undefined;
}

/** The arguments that change for the page after this one. Nothing if this is the last. */
export function nextArguments(at: InScope, page: JsonObject): Evaluated<Map<string, Sourced> | undefined> {
  const renderer = new Renderer(at.scope, new Meter());
  const next = new Map<string, Sourced>();
  let problem: Problem | undefined;
  for (const [name, source] of Object.entries(pagingOf(at.step).next ?? {})) {
    if (absentField(source, page)) return ok(undefined);
    const made = inStep(at.id, `pages.next.${name}`, () => renderer.value(source, page));
    if (!made.ok) problem ??= made.problem;
    else if (isEmpty(made.value.value)) return ok(undefined);
    else next.set(name, made.value);
  }
  if (!problem) return ok(next);
  // A cursor that is the last item's id cannot be had from an empty page, which is how such an API ends.
  const items = itemsOfPage(at, page);
  return items.ok && items.value.value.length === 0 ? ok(undefined) : failed(problem);
}
