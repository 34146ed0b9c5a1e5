// What a failure proves. Every adapter says what it saw, and this table alone says what follows from it.

import type { FailureKind } from "../common/capability.ts";
import type { JsonObject } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { mcpLimits } from "../limits/mcp.ts";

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
  /** See `Call.relayed`. */
  reply?: JsonObject;
}

/** Over `wordsIn`. No pattern repeats without a bound, so a match takes time in proportion to the text. */
const signsOfInterruption = [
  // Time ran out. A `timeout` that is only the name of a bad argument tells of nothing.
  /\b(timed|times|timing) out\b|timedout\b|\btook too long\b|\bdeadline (\w{1,9} ){0,2}(exceeded|expired|passed|reached)\b/,
  /(?<!\b(invalid|unknown|missing|argument|parameter|property|field|option) )\btime ?outs?\b(?! (must|should|is required|argument|parameter)\b)/,
  /\bno (response|reply|answer)\b|\b(not|never|didn t|failed to|stopped) (respond|responding|reply|answer)\b|\bempty (reply|response)\b/,
  /\b(not|didn t) (complete|finish) (in|within)\b|\b(max|maximum) execution time\b|\bexpired (while )?waiting\b/,
  // A link broke.
  /\b(connection|socket|stream|channel|transport|pipe) (\w{1,20} ){0,4}(reset|closed|lost|aborted|dropped|terminated|broken?|interrupted|ended|error|failure)\b/,
  /\b(lost|closed|dropped|broken|reset) (\w{1,20} ){0,2}(connection|contact|link|pipe)\b|\blink (\w{1,9} )?(lost|dropped|down)\b/,
  /\bh[au]ng ?up\b|\bdisconnected\b|\breset by peer\b|\bother side closed\b|\bpremature(ly)? close|\bincomplete read\b|\beof\b/,
  /\b(fetch failed|failed to fetch|network (error|failure)|remote protocol error|und err socket)\b|\be(connreset|connaborted|netreset|pipe)\b/,
  /\b(operation|request|context|a task) (was )?(aborted|cancell?ed|interrupted)\b|\b(abort|cancell?ed) error\b/,
  /\bhttp(x|core) (read|write) error\b|\bserver has gone away\b|\bdisconnect reset\b|\bended prematurely\b|\b(goaway|rst stream|14 unavailable)\b/,
  // All that Node says of a reply that was cut off.
  /(^ ?|\b(error|failed) )(terminated|aborted) ?$/,
  // A reply came from further on, and could not be read.
  /\bunexpected end of json\b|\b(html|doctype)\b (\w{1,20} ){0,3}is not valid json\b|\bexpecting value line 1 column 1\b/,
  // A server further on broke, or the peer's own code did.
  /\b(bad gateway|service (temporarily )?unavailable|(internal|server|unexpected) error|(unhandled|uncaught) (exception|error))\b/,
  /\b(status|http|code|error|failed|returned|responded|upstream|got) (with )?(408|499|50[0-47]|52\d)\b/,
  /\b(traceback most recent|cannot read propert(y|ies)|null pointer|out of memory|panic(ked)?|crashed)\b/,
  /(^ ?|\berror )key error\b|\b(attribute|reference) error\b|\bobject (has no attribute|is not subscriptable)\b|\bis not a function\b|\bsig(term|kill|segv)\b/,
  // The peer says that it does not know.
  /\b(outcome|result|status) (is )?(unknown|uncertain)\b|\bunknown outcome\b|\b(may|might) (or may not )?have (been|gone|succeeded|happened)\b/,
].map(({ source }) => source);
const interruption = new RegExp(signsOfInterruption.join("|"));

/** In lower case, with one space between words: `ReadTimeout` and `DEADLINE_EXCEEDED` are two words each. */
const wordsIn = (text: string): string =>
  text
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, " ")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, " ");

/** A long error quotes a request or a stack in its middle, and says what went wrong at either end. */
function tellsOfInterruption(text: string): boolean {
  const { errorEndChars: chars } = mcpLimits;
  return interruption.test(wordsIn(text.length > 2 * chars ? `${text.slice(0, chars)} ${text.slice(-chars)}` : text));
}

/** `words` are the peer's own. They can move a refusal toward unknown, and nothing away from it. */
export function failure(
  evidence: Evidence,
  problem: Problem,
  more: { words?: string; retryAfterMs?: number } = {},
): Failure {
  const { words = "", retryAfterMs } = more;
  const kind = evidence === "refused" && tellsOfInterruption(words) ? "unknown" : proves[evidence];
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
