import { randomUUID } from "node:crypto";
import type { Capability } from "../common/capability.ts";
import { formatDuration } from "../common/duration.ts";
import type { Problem } from "../common/problem.ts";
import type { Call, Connection, Outcome } from "../communication/types.ts";
import { registryLimits } from "../limits/registry.ts";
import { compileFirstError, compileForResults, misfitOf } from "../plan/schema.ts";
import { within } from "./deadline.ts";
import { quarantined } from "./problems.ts";
import type { Override } from "./types.ts";

type Probe = NonNullable<Override["probe"]>;

export const probeSkipped = (id: string): Problem => ({
  code: "PROBE_SKIPPED",
  cause: `The probe of ${id} is not made, because only a read is ever probed.`,
  remedy: "Move the probe to a read, or set `effect: read` if this call changes nothing.",
});

async function send(connection: Connection, call: Call, signal: AbortSignal): Promise<Outcome> {
  const exchange = { cancel: signal, drop: signal, onHandle(): void {}, onProgress(): void {} };
  const outcome = await connection.invoke(call, exchange);
  if (outcome.kind === "question") await connection.abandon(call, outcome.resume, exchange);
  return outcome;
}

async function faultOf(outcome: Outcome, capability: Capability, { expect }: Probe): Promise<string | undefined> {
  if (outcome.kind === "question") return "it asked a question";
  if (outcome.kind !== "ok") return outcome.problem.cause;
  const fault = capability.outputSchema && misfitOf(compileForResults(capability.outputSchema), outcome.output);
  if (fault) return `the result breaks the output schema: ${fault}`;
  if (expect === undefined) return undefined;
  const { holds } = await import("../policy/evaluator.ts");
  const { output, text, http } = outcome;
  const verdict = holds(expect, { output, text, ...(http && { http }) });
  if (!verdict.ok) return verdict.problem.cause;
  return verdict.value ? undefined : `\`${expect}\` is false`;
}

/** Makes one read and judges its result. Returns why the entity should not be used, or nothing. */
export async function runProbe(
  connection: Connection,
  capability: Capability,
  probe: Probe,
  closed: AbortSignal,
): Promise<Problem | undefined> {
  const failed = (why: string): Problem =>
    quarantined(
      capability.entity,
      `the probe of ${capability.id} failed (${why.replace(/\.$/, "")})`,
      "Check the entity, or correct the probe under `capabilities`. It is made again at the next use.",
    );
  const call: Call = { name: capability.name, args: probe.with ?? {}, effect: "read", actionId: randomUUID() };
  const unfit = misfitOf(compileFirstError(capability.inputSchema), call.args);
  if (unfit) return failed(`its arguments break the input schema: ${unfit}`);
  const timeoutMs = capability.timeoutMs ?? registryLimits.probeTimeoutMs;
  const outcome = await within(timeoutMs, closed, (signal) => send(connection, call, signal));
  if (!outcome) return failed(`no answer within ${formatDuration(timeoutMs)}`);
  if ("problem" in outcome && outcome.problem.code === "AUTH_REQUIRED") return outcome.problem;
  const fault = await faultOf(outcome, capability, probe);
  return fault === undefined ? undefined : failed(fault);
}
