import { A2A_ERROR_CODE as codes } from "@a2a-js/sdk/errors";
import { isObject } from "../../common/json.ts";
import { type Evidence, evidenceOfStatus, type Failure, failure, retryAfterOf } from "../failure.ts";
import { evidenceOfCode, grpcCodes as grpc, lacksHandler } from "../grpc/codes.ts";
import { codeOf, LinkError } from "../link.ts";
import { jsonIn } from "../output.ts";
import { type Quote, saying } from "../peer-text.ts";
import { signInNeeded } from "../remote-outcomes.ts";
import { objectsOf, textOf } from "./card.ts";

/** An error on any binding, in one vocabulary. */
export interface Fault {
  /** What it proves about a message that would have started a task. */
  failure: Failure;
  sort: "link" | "auth" | "version" | "streaming" | "no-task" | "busy" | "other";
}

interface Said {
  message: string;
  code?: number;
  http?: number;
  grpc?: number;
  retryAfterMs?: number;
}

/** An agent's error, with the status and the hints that the SDK's own errors drop. */
export class ErrorReply extends Error {
  readonly said: Said;

  constructor(said: Said) {
    super("The agent answered with an error.");
    this.said = said;
  }
}

/** For a reply outside 2xx. */
export function errorReplyOf({ status, headers }: Response, body: string): ErrorReply {
  const parsed = jsonIn(body);
  const error = isObject(parsed) ? (isObject(parsed.error) ? parsed.error : parsed) : {};
  const reason = objectsOf(error.details).find((detail) => detail.reason)?.reason;
  const code = typeof error.code === "number" && error.code < 0 ? error.code : codeOfReason(reason);
  const message = textOf(error.message) || (/^\s*</.test(body) ? "" : body);
  return new ErrorReply({ http: status, code, message, retryAfterMs: retryAfterOf(headers) });
}

const codeOfReason = (reason: unknown): number | undefined =>
  typeof reason === "string" && Object.hasOwn(codes, reason) ? codes[reason as keyof typeof codes] : undefined;

/** `keyed`: the message carried an idempotency key. */
export function faultOf(error: unknown, entity: string, quote: Quote, keyed = false): Fault {
  const chain: Error[] = [];
  for (let link = error; link instanceof Error && !chain.includes(link); link = link.cause) chain.push(link);
  const broken = chain.find((link) => link instanceof LinkError);
  if (broken) return { failure: broken.failure, sort: "link" };
  const said = chain.find((link) => link instanceof ErrorReply)?.said ?? chain.map(saidBy).find(Boolean);
  if (said) return judge(said, entity, quote, keyed);
  // The SDK's message would quote the reply, cut short at a place of its own choosing.
  const cause = `${entity} sent a reply that is not valid A2A, or an event over 4 MiB (${codeOf(error)}).`;
  const remedy = `The work may have happened. Check with ${entity}, and check its url, version and streaming settings.`;
  return { failure: failure("internal-error", { code: "BAD_REPLY", cause, remedy }), sort: "other" };
}

function saidBy(error: Error): Said | undefined {
  const { envelopeCode, reason, status, message } = error as Error & Record<string, unknown>;
  if (typeof envelopeCode === "number") return { message, code: envelopeCode };
  if (reason === undefined) return undefined;
  const code = reason === "INTERNAL_ERROR" ? undefined : codeOfReason(reason);
  return { message, code, grpc: typeof status === "number" ? status : undefined };
}

function judge(said: Said, entity: string, quote: Quote, keyed: boolean): Fault {
  const { code, http, grpc: status, message, retryAfterMs } = said;
  const label = code ? `error ${code}` : http ? `HTTP ${http}` : status ? `gRPC status ${status}` : "an error";
  const cause = `${entity} answered with ${label}${saying(quote(message))}`;
  const fault = (evidence: Evidence, sort: Fault["sort"], code: string, remedy: string): Fault => {
    const proved = failure(evidence, { code, cause, remedy }, { words: message, retryAfterMs });
    if (proved.kind !== "unknown") return { failure: proved, sort };
    const doubt = `The work may have happened. Check with ${entity} before repeating it.`;
    return {
      failure: { ...proved, problem: { code: sort === "no-task" ? code : "AGENT_ERROR", cause, remedy: doubt } },
      sort,
    };
  };
  const isLimited =
    http === 429 || (retryAfterMs !== undefined && (http === 403 || status === grpc.RESOURCE_EXHAUSTED));
  if (isLimited) return fault("not-taken-up", "busy", "AGENT_BUSY", "Give the step retries, or retry the run later.");
  if (http === 401 || http === 403 || status === grpc.UNAUTHENTICATED || status === grpc.PERMISSION_DENIED) {
    return { failure: failure("not-taken-up", signInNeeded(entity, http ? `HTTP ${http}` : label)), sort: "auth" };
  }
  if (code === codes.TASK_NOT_FOUND || (!code && status === grpc.NOT_FOUND)) {
    return fault("internal-error", "no-task", "TASK_NOT_FOUND", "");
  }
  // These statuses leave a doubt whatever their body says.
  const byStatus = http === undefined ? undefined : evidenceOfStatus(http, keyed);
  if (byStatus === "interrupted" || byStatus === "key-in-use" || byStatus === "internal-error") {
    return fault(byStatus, "busy", "AGENT_ERROR", "");
  }
  if (refusesStreaming(said)) {
    return fault("not-taken-up", "streaming", "AGENT_REFUSED", 'Set "streaming: false" on it.');
  }
  if (lacksMethod(said)) {
    const remedy = `Check the url, version, transport and streaming settings of ${entity}.`;
    return fault("not-taken-up", "version", "PROTOCOL_MISMATCH", remedy);
  }
  if (code === codes.CONTENT_TYPE_NOT_SUPPORTED || code === codes.EXTENSION_SUPPORT_REQUIRED) {
    return fault("not-taken-up", "other", "AGENT_REFUSED", "See its Agent Card for the input and extensions it needs.");
  }
  const passing: unknown[] = [grpc.UNAVAILABLE, grpc.RESOURCE_EXHAUSTED, grpc.DEADLINE_EXCEEDED, grpc.INTERNAL];
  const sort = code === codes.INTERNAL_ERROR || (!code && passing.includes(status)) ? "busy" : "other";
  return fault(evidenceOf(said, keyed), sort, "AGENT_REFUSED", "Correct what it names.");
}

/** The code alone proves nothing: the SDK's server also gives it to an agent that ran and sent events out of order. */
const refusesStreaming = ({ code, grpc: status, message }: Said): boolean =>
  (code === codes.UNSUPPORTED_OPERATION || (!code && status !== undefined)) &&
  /\bstreaming is not supported/i.test(message);

function lacksMethod({ code, http, grpc: status, message }: Said): boolean {
  const unread: number[] = [
    codes.METHOD_NOT_FOUND,
    codes.VERSION_NOT_SUPPORTED,
    codes.INVALID_REQUEST,
    codes.PARSE_ERROR,
  ];
  if (code !== undefined) return unread.includes(code);
  if (http === 404 || http === 405) return true;
  return lacksHandler(status, message);
}

function evidenceOf({ code, http, grpc: status, message }: Said, keyed: boolean): Evidence {
  // The SDK's server calls the request malformed when the agent ran and said nothing.
  if (/^Execution finished|before initial/.test(message.replace(/^gRPC error[^:]*: \d+ /, ""))) return "internal-error";
  if (code !== undefined) return code === codes.INVALID_PARAMS ? "refused" : "internal-error";
  if (http !== undefined) return evidenceOfStatus(http, keyed);
  // A2A's own errors hide behind the other refusals, and an agent can raise those after its work.
  const judgesRequest = status === grpc.INVALID_ARGUMENT || status === grpc.RESOURCE_EXHAUSTED;
  return judgesRequest ? evidenceOfCode(status, message, { keyed }) : "internal-error";
}
