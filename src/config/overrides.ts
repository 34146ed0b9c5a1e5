import { entityOf } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import { didYouMean } from "../common/suggest.ts";
import { checkNames, explainError } from "../plan/expression/explain.ts";
import type { Expression } from "../plan/expression/parse.ts";
import { expressionsOf, parseBare, parseTemplate, visitTemplates } from "../plan/expression/template.ts";
import { resultVariables } from "../plan/sites.ts";
import { overrideLookup } from "../registry/overrides.ts";
import type { Override } from "../registry/types.ts";
import { isHeaderName } from "./endpoints.ts";
import { defined, type Path, type Reading } from "./reading.ts";
import type { OverrideConfig } from "./schema.ts";

type Written = [pattern: string, override: OverrideConfig][];

function checkPattern(reading: Reading, path: Path, pattern: string, entities: string[]): void {
  const entity = entityOf(pattern);
  if (!/^[^/]+\/./.test(pattern) && !/^[^/]*\*[^/]*$/.test(pattern)) {
    const remedy = `Write ENTITY/NAME, or "${entity || "ENTITY"}/*" for all that an entity offers.`;
    reading.report(path, "CONFIG_CAPABILITY", `"${pattern}" names no capability.`, remedy);
  } else if (!entity.includes("*") && !entities.includes(entity)) {
    const remedy = `Add it under mcpServers, agents or apis, or remove this.${didYouMean(entity, entities)}`;
    reading.report(path, "CONFIG_CAPABILITY", `"${pattern}" needs an entity "${entity}", and there is none.`, remedy);
  }
}

/** As the Registry will have it. An entity's own hint is not known until it is reached. */
const effectOf = (written: Written, id: string): string | undefined =>
  overrideLookup(written.map(([pattern, { effect }]) => [pattern, { effect }]))(id).effect;

function checkSense(
  reading: Reading,
  written: Written,
  [pattern, override]: Written[number],
  entities: string[],
): void {
  const refuse = (keys: string[], cause: string, remedy: string): void =>
    reading.report(["capabilities", pattern, ...keys], "CONFIG_OVERRIDE", cause, remedy);
  const { idempotencyArg, idempotencyHeader, reconcile, probe } = override;
  const effect = override.effect ?? (pattern.includes("*") ? undefined : effectOf(written, pattern));

  for (const key of ["idempotencyArg", "idempotencyHeader", "idempotencyWindow", "reconcile"] as const) {
    if (override[key] === undefined || effect !== "read") continue;
    refuse(
      [key],
      `${pattern} is a read, which is never in doubt, so "${key}" has no use.`,
      'Remove it, or add "effect: write".',
    );
  }
  if (idempotencyArg !== undefined && /\s|\$\{/.test(idempotencyArg)) {
    refuse(
      ["idempotencyArg"],
      `"${idempotencyArg}" is not an argument's name.`,
      "Give the name alone, such as requestId. The host makes the key.",
    );
  }
  if (idempotencyHeader !== undefined && !isHeaderName(idempotencyHeader)) {
    const remedy = "Give the name alone, such as Idempotency-Key. The host makes the key.";
    refuse(["idempotencyHeader"], `"${idempotencyHeader}" is not a header's name.`, remedy);
  }
  if (probe && effect && effect !== "read") {
    refuse(["probe"], `${pattern} is no read, so a probe would change something.`, "Probe one of this entity's reads.");
  }
  if (!reconcile) return;
  const at = ["reconcile", "call"];
  const remedy = "Name one read that looks the write up.";
  if (reconcile.call.includes("*")) refuse(at, `"${reconcile.call}" is a pattern, not one capability.`, remedy);
  else if (reconcile.call === pattern)
    refuse(at, `To reconcile ${pattern} by calling it would repeat the write.`, remedy);
  else if ((effectOf(written, reconcile.call) ?? "read") !== "read")
    refuse(at, `This config says that ${reconcile.call} is no read.`, remedy);
  else checkPattern(reading, ["capabilities", pattern, ...at], reconcile.call, entities);
}

/** A typing error here would otherwise show only when a write is already in doubt. */
function checkExpressions(reading: Reading, path: Path, { reconcile, probe, failedIf }: OverrideConfig): void {
  const check = (keys: Path, variables: string[], parse: () => Expression[]): void => {
    try {
      for (const expression of parse()) checkNames(expression, variables);
    } catch (error) {
      const { code, cause, remedy } = explainError(
        "CONFIG_EXPRESSION",
        `In "${keys.join(".")}"`,
        error,
        "is not valid",
      );
      reading.report([...path, ...keys], code, cause, remedy);
    }
  };
  const expect = probe?.expect;
  if (expect) check(["probe", "expect"], ["output", "text"], () => [parseBare(expect)]);
  if (failedIf) check(["failedIf"], resultVariables, () => [parseBare(failedIf)]);
  if (!reconcile) return;
  check(["reconcile", "doneIf"], resultVariables, () => [parseBare(reconcile.doneIf)]);
  visitTemplates(reconcile.with as JsonObject | undefined, ["reconcile", "with"], (text, keys) =>
    check(keys, ["args"], () => expressionsOf(parseTemplate(text))),
  );
}

export function readOverrides(
  capabilities: Record<string, OverrideConfig>,
  reading: Reading,
  entities: string[],
): [string, Override][] {
  const written = Object.entries(capabilities);
  return written.map(([pattern, override]) => {
    const path = ["capabilities", pattern];
    checkPattern(reading, path, pattern, entities);
    checkSense(reading, written, [pattern, override], entities);
    checkExpressions(reading, path, override);
    const { timeout, idleTimeout, idempotencyWindow, ...rest } = override;
    const timeoutMs = reading.durationMs([...path, "timeout"], timeout);
    const idleTimeoutMs = reading.durationMs([...path, "idleTimeout"], idleTimeout);
    const idempotencyWindowMs = reading.durationMs([...path, "idempotencyWindow"], idempotencyWindow);
    return [pattern, defined({ ...(rest as Override), timeoutMs, idleTimeoutMs, idempotencyWindowMs })];
  });
}
