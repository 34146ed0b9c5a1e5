// W3C Trace Context. Ids follow from the run's id, so a process that resumes a run names the same spans.
import type { JsonObject } from "../common/json.ts";
import { sha256 } from "../journal/chain.ts";
import type { Start, TraceContext } from "../journal/entry.ts";
import { tracingLimits } from "../limits/peers.ts";

const format = /^(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$/;

/** A context that is not well formed is ignored, as the standard asks: the run then starts a trace of its own. */
export function readTraceContext(traceparent: unknown, tracestate: unknown): TraceContext | undefined {
  const [, version, trace, span, flags, rest] = (typeof traceparent === "string" && format.exec(traceparent)) || [];
  if (!version || (version === "00" && rest)) return undefined;
  const kept =
    typeof tracestate === "string" && tracestate.length <= tracingLimits.tracestateChars && /^[ -~]+$/.test(tracestate);
  return { traceparent: `00-${trace}-${span}-${flags}`, ...(kept && { tracestate }) };
}

export function traceOf({ run, trace }: Start): { traceId: string; parentId?: string; sampled: boolean } {
  const [, traceId, parentId, flags = "01"] = trace?.traceparent.split("-") ?? [];
  const sampled = (Number.parseInt(flags, 16) & 1) === 1;
  return { traceId: traceId ?? sha256(`trace ${run}`).slice(0, 32), parentId, sampled };
}

export const spanIdOf = (run: string, ...place: (string | number)[]): string =>
  sha256(`span ${run} ${place.join(" ")}`).slice(0, 16);

/** What an attempt sends. */
export function traceMeta(start: Start, task: number, attempt: number): JsonObject {
  const { traceId, sampled } = traceOf(start);
  if (!sampled) return { ...start.trace };
  return { ...start.trace, traceparent: `00-${traceId}-${spanIdOf(start.run, "attempt", task, attempt)}-01` };
}
