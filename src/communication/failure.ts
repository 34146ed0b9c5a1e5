// What a failure proves. Every adapter says what it saw, and this table alone says what follows from it.
import type { FailureKind } from "../common/capability.ts";
import type { Problem } from "../common/problem.ts";

/**
 * `nothing-ran` may be retried. `reported` is the peer's final no: it has no effect, and is retried only with
 * `retryOnError`. `unknown` leaves a write in doubt.
 */
const proves = {
  /** The request never left: bad arguments, a cancel, a refused connection or handshake. */
  unsent: "nothing-ran",
  /** The protocol says that it was not taken up: 401, 429, an unknown method or session, rejection as a first state. */
  "not-taken-up": "nothing-ran",
  /** A 4xx that judges the request, a tool's plain error, a task that failed with no artifact, a function's `Refused`. */
  refused: "reported",
  /** An internal error, a 5xx, or any other throw. */
  "internal-error": "unknown",
  /** A time-out or a lost link, ours or one further on: 408, 499, no reply. */
  interrupted: "unknown",
  /** A 409 under an idempotency key: the first copy may be at work. */
  "key-in-use": "unknown",
  /** A task failed after giving an artifact, or was rejected or canceled after it may have begun. */
  "ended-midway": "unknown",
} as const satisfies Record<string, FailureKind>;

export type Evidence = keyof typeof proves;

export interface Failure {
  kind: FailureKind;
  problem: Problem;
  /** The peer asked not to be called again for this long. */
  retryAfterMs?: number;
}

const tellsOfInterruption =
  /time[ds]?[ _-]?out|timeout|deadline[ _-]?(exceeded|expired)|hang[ -]?up|broken pipe|(connection|socket|link|stream)\W+(\w+\W+){0,2}(reset|closed|lost|aborted|dropped|terminated|broken|interrupted)|(lost|closed|dropped)\W+(\w+\W+){0,1}connection|disconnected|bad gateway|internal (server )?error|fetch failed|network error|unexpected eof|\bE(TIMEDOUT|CONNRESET|CONNABORTED|PIPE)\b|(status|http|code|error)\W{1,3}(408|499|5\d\d)\b/i;

/** `words` are the peer's own. They can move a refusal toward unknown, and nothing away from it. */
export function failure(
  evidence: Evidence,
  problem: Problem,
  more: { words?: string; retryAfterMs?: number } = {},
): Failure {
  const { words = "", retryAfterMs } = more;
  const kind = evidence === "refused" && tellsOfInterruption.test(words) ? "unknown" : proves[evidence];
  return retryAfterMs === undefined ? { kind, problem } : { kind, problem, retryAfterMs };
}

/** What an HTTP status other than a success shows. `keyed`: the request carried an idempotency key. */
export function evidenceOfStatus(status: number, keyed = false): Evidence {
  if ([401, 407, 421, 425, 429].includes(status)) return "not-taken-up";
  if (status === 408 || status === 499) return "interrupted";
  if (status === 409 && keyed) return "key-in-use";
  return status >= 400 && status < 500 ? "refused" : "internal-error";
}

/** `Retry-After`, in seconds or as a date. A date is measured from the reply's own `Date`, as clocks differ. */
export function retryAfterOf(headers: Pick<Headers, "get">): number | undefined {
  const given = headers.get("retry-after")?.trim();
  if (!given) return undefined;
  if (/^\d+(\.\d+)?$/.test(given)) return Number(given) * 1000;
  const ms = Date.parse(given) - (Date.parse(headers.get("date") ?? "") || Date.now());
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
