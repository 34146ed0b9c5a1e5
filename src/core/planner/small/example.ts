// A small model copies examples far better than it follows rules.
import type { JsonObject } from "../../../common/json.ts";
import { plannerLimits } from "../../../limits/core.ts";
import { clip, oneLine } from "../../model/text.ts";
import type { Precedent } from "../../types.ts";
import type { Draft, DraftStep } from "../draft.ts";
import type { Example } from "../examples.ts";
import { mapStrings } from "../references.ts";

export type ExampleCall = [call: string, args: JsonObject, controls?: Pick<DraftStep, "each" | "if">];

export const idAt = (index: number): string => String.fromCharCode(97 + index);

export const [a, b, c] = [0, 1, 2].map((index) => `\${{ steps.${idAt(index)}.text }}`) as [string, string, string];

export const draftOf = (calls: readonly ExampleCall[]): Draft => ({
  steps: calls.map(([call, args, controls], index) => ({ id: idAt(index), call, with: args, ...controls })),
});

/** In the form of the other examples. A playbook's input shows as the slot that its phrase has. */
export function exampleOf({ request, plan }: Precedent, keeps: (call: string, argument: string) => boolean): Example {
  const ids = Object.keys(plan.steps);
  const renamed = (text: string): string =>
    text
      .replace(/\$\{\{ *inputs\.(\w+) *\}\}/g, "{$1}")
      .replace(/\bsteps\.(\w+)/g, (_, id: string) => `steps.${idAt(ids.indexOf(id))}`);
  const calls = Object.values(plan.steps).map(({ call, with: args = {}, each, if: condition }): ExampleCall => {
    const kept = Object.entries(args).filter(([name]) => keeps(call, name));
    const controls = {
      ...(typeof each === "string" && { each: renamed(each) }),
      ...(typeof condition === "string" && { if: renamed(condition) }),
    };
    return [call, mapStrings(Object.fromEntries(kept), renamed) as JsonObject, controls];
  });
  return [clip(oneLine(request), plannerLimits.turnChars), draftOf(calls)];
}
