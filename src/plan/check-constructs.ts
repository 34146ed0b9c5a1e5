// What a sub-plan, a series and a sleep demand of their step, as far as that can be told before the run.
import type { Capability } from "../common/capability.ts";
import { isObject, type JsonObject } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import type { ArgumentFault } from "./check-arguments.ts";
import { hasTemplate } from "./expression/template.ts";
import { bindInputs } from "./inputs.ts";
import { pagingOf } from "./series.ts";
import { wakeTime } from "./sleep.ts";
import type { PlanStep } from "./types.ts";
import { listOf } from "./wording.ts";

/** Paths start inside `with`. */
export function checkSubPlanInputs({ playbook, plan, with: written = {} }: PlanStep): ArgumentFault[] {
  if (!plan)
    return [
      { code: "PLAYBOOK_UNKNOWN", path: [], clause: "no playbook can be called", remedy: "Write out its steps." },
    ];
  if (typeof written === "string") return [];
  const isKnown = ([name, value]: [string, JsonObject[string]]): boolean =>
    !hasTemplate(value) || !Object.hasOwn(plan.inputs ?? {}, name);
  const { missing, problems } = bindInputs(plan, Object.fromEntries(Object.entries(written).filter(isKnown)), "user");
  return [
    ...problems.map(({ code, cause, remedy }) => {
      const clause = `the inputs do not fit the playbook "${playbook}". ${cause.replace(/\.$/, "")}`;
      return { code, path: [], clause, remedy };
    }),
    ...missing
      .filter((name) => !Object.hasOwn(written, name))
      .map((name) => {
        const clause = `the playbook "${playbook}" needs the input "${name}"`;
        return { code: "PLAN_MISSING_ARGUMENT", path: [], clause, remedy: 'Add it under "with".' };
      }),
  ];
}

/** Paths start inside the step. */
export function checkSeries(step: PlanStep, { id, effect, protocol, inputSchema }: Capability): ArgumentFault[] {
  const key = step.pages ? "pages" : "until";
  const fault = (clause: string, remedy: string, ...path: string[]): ArgumentFault[] => [
    { code: "PLAN_SERIES", path: [key, ...path], clause, remedy },
  ];
  if (effect !== "read") {
    const remedy = `If it changes nothing, say so in the config: capabilities: { ${id}: { effect: read } }.`;
    return fault(`${key} would call ${id} again and again, and that is not a read`, remedy);
  }
  if (!step.pages) return [];
  const { next } = pagingOf(step);
  if (!next && protocol !== "rest") {
    const remedy =
      "Say how to ask for the next page, as in pages: { items: output.items, next: { cursor: output.next } }.";
    return fault(`pages would follow a Link header, which ${id} does not send`, remedy);
  }
  const names = Object.keys(isObject(inputSchema.properties) ? inputSchema.properties : {});
  // A peer that ignored a misspelt cursor would give its first page for ever.
  return Object.keys(next ?? {}).flatMap((name) => {
    const near = didYouMean(name, names);
    if (
      names.includes(name) ||
      names.includes(name.split(".")[0] ?? "") ||
      (!near && inputSchema.additionalProperties !== false)
    )
      return [];
    return fault(`${id} has no argument "${name}"`, `Its arguments are: ${listOf(names)}.${near}`, "next", name);
  });
}

/** Paths start inside `with`. */
export function checkSleep(written: PlanStep["with"] = {}): ArgumentFault[] {
  if (typeof written === "string" || hasTemplate(written)) return [];
  const wake = wakeTime(written, 0);
  return typeof wake === "number" ? [] : [{ code: "PLAN_ARGUMENTS", path: [], ...wake }];
}
