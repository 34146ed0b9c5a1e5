// What a reply means: its status by the table of failures, and its body by its media type.
import { unescape as unescapeUrl } from "node:querystring";
import { parse as parseDisposition } from "content-disposition";
import type { Effect } from "../../common/capability.ts";
import { attachmentOf } from "../../common/file.ts";
import type { Json } from "../../common/json.ts";
import { remoteLimits } from "../../limits/remote.ts";
import type { HttpReply } from "../../plan/types.ts";
import { evidenceOfStatus, type Failure, failure, retryAfterOf } from "../failure.ts";
import { classifyFetchError } from "../http.ts";
import { bounded, jsonIn, parsedOrText, tooLarge } from "../output.ts";
import { type Quote, saying } from "../peer-text.ts";
import { signInNeeded } from "../remote-outcomes.ts";
import type { ConnectionContext, Outcome } from "../types.ts";
import { Declared } from "./declared.ts";
import { charsetOf, essenceOf, isWithin, kindOf, type Media, type MediaKind } from "./media.ts";
import type { RestOperation } from "./operations.ts";

/** The request that a reply answers. */
export interface Sent {
  operation: RestOperation;
  effect: Effect;
  keyed: boolean;
  /** It carried some credential. */
  signedIn: boolean;
}

/** Throws a LinkError if the reply to a read is cut short. */
export async function outcomeOf(
  sent: Sent,
  response: Response,
  context: ConnectionContext,
  quote: Quote,
): Promise<Outcome> {
  const { name } = sent.operation.offer;
  if (!response.ok) return failureOf(sent, response, context, quote);
  let bytes: Buffer;
  try {
    bytes = Buffer.from(await response.arrayBuffer());
  } catch (error) {
    if (classifyFetchError(error).problem.code === "OUTPUT_TOO_LARGE") return tooLarge(name, context);
    if (sent.effect === "read") throw error;
    return unreadable(name, response, "was cut short", context);
  }
  const outcome = resultOf(sent.operation, response, bytes, context);
  return outcome.kind === "ok" ? { ...outcome, http: httpOf(response) } : outcome;
}

/** The status says that the call took effect, whatever became of the body. */
const unreadable = (name: string, { status }: Response, why: string, { entity }: ConnectionContext): Outcome => ({
  kind: "rejected",
  problem: {
    code: "BAD_REPLY",
    cause: `${entity}/${name} ran and answered HTTP ${status}, but its reply ${why}.`,
    remedy: `Look the result up with ${entity}. Calling again would repeat the work.`,
  },
});

/** These grant access, and nothing could know them for secrets on their way to the journal. */
const secretHeader =
  /^set-cookie2?$|authorization$|(auth|access|refresh|session|security|subject)-token$|api-?key$|secret$/;

function httpOf({ status, headers }: Response): HttpReply {
  const kept = [...headers].filter(([name]) => !secretHeader.test(name));
  return { status, headers: Object.fromEntries(kept.map(([name, value]) => [name, fromBytes(value)])) };
}

/** `Headers` holds a value's bytes, one to a character. */
const fromBytes = (value: string): string => Buffer.from(value, "latin1").toString();

function resultOf(
  { api, offer, replies }: RestOperation,
  response: Response,
  bytes: Buffer,
  context: ConnectionContext,
): Outcome {
  const declared = replies.get(String(response.status)) ?? replies.get("2XX") ?? [];
  const type = typeOf(response, declared);
  const kind = kindOf(type);
  const disposition = parseDisposition(fromBytes(response.headers.get("content-disposition") ?? ""));
  const isDownload =
    disposition.type === "attachment" ||
    declared.some((media) => isWithin(type, media.type) && new Declared(api, [media.schema]).isBinary);
  const name = fileName(disposition.parameters.filename) || fileName(unescapeUrl(new URL(response.url).pathname));
  const asFile = () => attachmentOf(bytes, { name, type: essenceOf(type) });
  // A reply that is empty by its status has no body, whatever its type.
  const text = response.body === null ? "" : textIn(bytes, type, kind);
  const output = text === undefined ? undefined : valueIn(text, kind);
  if (text === undefined || (output === undefined && isDownload)) {
    const attachment = asFile();
    return bounded(offer.name, attachment.file, "", context, [attachment]);
  }
  if (output === undefined) return unreadable(offer.name, response, `is not valid ${essenceOf(type)}`, context);
  // Text has lost its byte-order mark and its charset, so only the file can be passed on as it came.
  const isRecoded = output === text && !bytes.equals(Buffer.from(text));
  return bounded(
    offer.name,
    output,
    text,
    context,
    (isDownload || isRecoded) && response.body !== null ? [asFile()] : [],
  );
}

/** A server that names no type, or calls everything a stream of bytes, means the one type that its document declares. */
function typeOf({ headers }: Response, [only, other]: Media[]): string {
  const given = headers.get("content-type") ?? "";
  const isVague = ["", "application/octet-stream"].includes(essenceOf(given));
  return isVague && only && !other && !only.type.includes("*") ? only.type : given;
}

/** The last part alone, so that a peer's name cannot lead into a folder. */
const fileName = (path = ""): string =>
  path
    .split(/[/\\]/)
    .findLast((part) => !/^\.*$/.test(part))
    ?.replace(/\p{Cc}/gu, "") ?? "";

/** Nothing for bytes that are not text, or not in their charset: as a file they lose nothing. */
function textIn(bytes: Buffer, type: string, kind: MediaKind): string | undefined {
  const charset = charsetOf(type);
  if (kind === "binary" || kind === "multipart") return undefined;
  if (kind === "other" && (bytes.includes(0) || (type !== "" && !/^utf-?8$/i.test(charset ?? "")))) return undefined;
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Nothing if the text breaks the format that its type names. */
function valueIn(text: string, kind: MediaKind): Json | undefined {
  if (kind === "json-lines" || kind === "json-seq") {
    const records = text.split(kind === "json-seq" ? "\x1e" : "\n").filter((record) => record.trim() !== "");
    const items = records.map(jsonIn);
    return items.includes(undefined) ? undefined : (items as Json[]);
  }
  if (kind === "form") {
    const fields = new Map<string, string[]>();
    for (const [name, value] of new URLSearchParams(text)) fields.get(name)?.push(value) ?? fields.set(name, [value]);
    return Object.fromEntries(
      [...fields].map(([name, values]) => [name, values.length > 1 ? values : (values[0] ?? "")]),
    );
  }
  if (kind !== "json") return parsedOrText(text);
  // Many a server labels a bare "OK" as JSON. Only what starts as a list or mapping can be a broken one.
  const value = jsonIn(text);
  return value !== undefined || /^\s*[[{]/.test(text) ? value : text;
}

/** A spent quota's reset is a time in seconds, as GitHub gives it, or a number of seconds from now. */
function quotaWaitOf(headers: Headers): number | undefined {
  const reset = Number.parseFloat(headers.get("x-ratelimit-reset") ?? headers.get("ratelimit-reset") ?? "");
  if (!Number.isFinite(reset)) return undefined;
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  const resetMs = reset > 1e12 ? reset : reset * 1000;
  return Math.max(0, reset > 1e9 ? resetMs - now : resetMs);
}

async function failureOf(
  { operation, keyed, signedIn }: Sent,
  response: Response,
  { entity }: ConnectionContext,
  quote: Quote,
): Promise<Failure> {
  const { status, headers } = response;
  const body = await response.text().catch(() => "");
  const text = /^\s*<(!doctype|html)/i.test(body) ? "" : body;
  const said = saying(quote(text));
  const cause = `${entity}/${operation.offer.name} answered HTTP ${status}${said}`;
  const isSpent = (headers.get("x-ratelimit-remaining") ?? headers.get("ratelimit-remaining")) === "0";
  if (status === 429 || (status === 403 && (isSpent || headers.has("retry-after")))) {
    const remedy = `That is its rate limit. Give the step retries, which wait as long as ${entity} asks, or call it less often.`;
    const retryAfterMs = retryAfterOf(headers) ?? (isSpent ? quotaWaitOf(headers) : undefined);
    return failure("not-taken-up", { code: "RATE_LIMITED", cause, remedy }, { retryAfterMs });
  }
  // To a caller whom it knows, a 403 is an ordinary no, unless it asks for other credentials.
  if (status === 401 || (status === 403 && (!signedIn || headers.has("www-authenticate")))) {
    const problem = signInNeeded(entity, `HTTP ${status}`);
    return failure("not-taken-up", { ...problem, cause: problem.cause.replace(/\.$/, () => said) });
  }
  const evidence = evidenceOfStatus(status, keyed);
  const problem = {
    code: evidence === "key-in-use" ? "KEY_IN_USE" : "HTTP_ERROR",
    cause,
    remedy: "Correct what the reply names.",
  };
  const words = text.slice(0, remoteLimits.errorTextChars);
  const failed = failure(evidence, problem, { words, retryAfterMs: retryAfterOf(headers) });
  if (failed.kind !== "unknown") return failed;
  const moved = status < 400 ? ` If ${entity} has moved, change its url.` : "";
  const remedy = `The call may have taken effect. Check with ${entity} before repeating it.${moved}`;
  return { ...failed, problem: { ...problem, remedy } };
}
