// Secrets are hidden on the way to the lock, a diff or a problem. What a call is checked against keeps its true text.
import { isObject, type Json, type JsonObject, stringifyJson } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import { type Pin, type Pins, partsOf, remembering } from "./pin.ts";

export type Conceal = (pin: Pin) => Pin;

/** Parts that hold no secret stay the same objects. Make a new one for each job, as more secrets may become known. */
export function concealer(secrets: Secrets): Conceal {
  const hidden = <T extends Json>(part: T): T => {
    const text = stringifyJson(part);
    return secrets.redactText(text) === text ? part : secrets.redact(part);
  };
  const definition = remembering(hidden<Json>);
  const definitions = remembering((all: JsonObject): JsonObject => {
    const entries = Object.entries(all).map(([name, one]) => [secrets.redactText(name), definition(one)] as const);
    return entries.every(([name, one]) => all[name] === one) ? all : Object.fromEntries(entries);
  });
  const schema = remembering((whole: JsonObject): JsonObject => {
    const [own, $defs] = partsOf(whole);
    const [shown, shownDefs] = [hidden(own), $defs && definitions($defs)];
    if (shown === own && shownDefs === $defs) return whole;
    return isObject(shownDefs) ? { ...shown, $defs: shownDefs } : shown;
  });
  return ({ description, effect, inputSchema, outputSchema, closed }) => ({
    description: secrets.redactText(description),
    effect,
    inputSchema: schema(inputSchema),
    ...(outputSchema && { outputSchema: schema(outputSchema) }),
    ...(closed && { closed }),
  });
}

/** The name that a capability is pinned under. Its own, if it was pinned before a part of that became a secret. */
export const pinnedName = (name: string, pins: Pins | undefined, secrets: Secrets): string =>
  pins?.has(name) ? name : secrets.redactText(name);

/** Its code and its keys are ours, and must stay as they are whatever the secrets spell. */
export const concealProblem = (problem: Problem, secrets: Secrets): Problem => ({
  ...problem,
  cause: secrets.redactText(problem.cause),
  remedy: secrets.redactText(problem.remedy),
  ...(problem.file && { file: secrets.redactText(problem.file) }),
});
