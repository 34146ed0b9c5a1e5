import { A2A_ERROR_CODE as codes } from "@a2a-js/sdk/errors";
import type { FailureKind } from "../../common/capability.ts";
import { isObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { codeOf, LinkError } from "../link.ts";
import { type Quote, saying } from "../peer-text.ts";
import { parsedOrText, signInNeeded } from "../remote-outcomes.ts";
import { objectsOf, textOf } from "./card.ts";

/** An error on any binding, in one vocabulary. */
export interface Fault {
  /** What it proves about a message that would have started a task. */
  kind: FailureKind;
  problem: Problem;
  sort: "link" | "auth" | "version" | "streaming" | "no-task" | "busy" | "other";
}

interface Said {
  message: string;
  code?: number;
  http?: number;
  grpc?: number;
}

/** A reply outside 2xx. The SDK's own errors for these drop the status on some bindings. */
export class HttpRefusal extends Error {
  readonly said: Said;

  constructor(status: number, body: string) {
    super(`HTTP ${status}`);
    const parsed = parsedOrText(body);
    const error = isObject(parsed) ? (isObject(parsed.error) ? parsed.error : parsed) : {};
    const reason = objectsOf(error.details).find((detail) => detail.reason)?.reason;
    const code = typeof error.code === "number" && error.code < 0 ? error.code : codeOfReason(reason);
    this.said = { http: status, code, message: textOf(error.message) || (/^\s*</.test(body) ? "" : body) };
  }
}

const codeOfReason = (reason: unknown): number | undefined =>
  typeof reason === "string" && Object.hasOwn(codes, reason) ? codes[reason as keyof typeof codes] : undefined;

const grpc = { invalidArgument: 3, notFound: 5, permissionDenied: 7, unimplemented: 12, unauthenticated: 16 };

export function faultOf(error: unknown, entity: string, quote: Quote): Fault {
  const chain: Error[] = [];
  for (let link = error; link instanceof Error && !chain.includes(link); link = link.cause) chain.push(link);
  const broken = chain.find((link) => link instanceof LinkError);
  if (broken) return { ...broken.failure, sort: "link" };
  const said = chain.map(saidBy).find(Boolean);
  if (said) return judge(said, entity, quote);
  // The SDK's message would quote the reply, cut short at a place of its own choosing.
  const cause = `${entity} sent a reply that is not valid A2A, or an event over 4 MiB (${codeOf(error)}).`;
  const remedy = `The work may have happened. Check with ${entity}, and check its url, version and streaming settings.`;
  return { kind: "unknown", sort: "other", problem: { code: "BAD_REPLY", cause, remedy } };
}

function saidBy(error: Error): Said | undefined {
  if (error instanceof HttpRefusal) return error.said;
  const { envelopeCode, reason, status, message } = error as Error & Record<string, unknown>;
  if (typeof envelopeCode === "number") return { message, code: envelopeCode };
  if (reason === undefined) return undefined;
  const code = reason === "INTERNAL_ERROR" ? undefined : codeOfReason(reason);
  return { message, code, grpc: typeof status === "number" ? status : undefined };
}

function judge(said: Said, entity: string, quote: Quote): Fault {
  const { code, http, grpc: status, message } = said;
  const label = code ? `error ${code}` : http ? `HTTP ${http}` : status ? `gRPC status ${status}` : "an error";
  const cause = `${entity} answered with ${label}${saying(quote(message))}`;
  const fault = (kind: FailureKind, sort: Fault["sort"], code: string, remedy: string): Fault => ({
    kind,
    sort,
    problem: { code, cause, remedy },
  });
  if (http === 401 || http === 403 || status === grpc.unauthenticated || status === grpc.permissionDenied) {
    return { kind: "nothing-ran", sort: "auth", problem: signInNeeded(entity, http ? `HTTP ${http}` : label) };
  }
  if (refusesStreaming(said))
    return fault("nothing-ran", "streaming", "AGENT_REFUSED", 'Set "streaming: false" on it.');
  if (lacksMethod(said)) {
    const remedy = `Check the url, version, transport and streaming settings of ${entity}.`;
    return fault("nothing-ran", "version", "PROTOCOL_MISMATCH", remedy);
  }
  if (code === codes.CONTENT_TYPE_NOT_SUPPORTED || code === codes.EXTENSION_SUPPORT_REQUIRED) {
    return fault("nothing-ran", "other", "AGENT_REFUSED", "See its Agent Card for the input and extensions it needs.");
  }
  const doubt = `The work may have happened. Check with ${entity} before repeating it.`;
  if (code === codes.TASK_NOT_FOUND || (!code && status === grpc.notFound)) {
    return fault("unknown", "no-task", "TASK_NOT_FOUND", doubt);
  }
  const busy = http === 408 || http === 429 || (http ?? 0) >= 500 || code === codes.INTERNAL_ERROR;
  if (blamesRequest(said)) return fault("reported", busy ? "busy" : "other", "AGENT_REFUSED", "Correct what it names.");
  return fault("unknown", busy ? "busy" : "other", "AGENT_ERROR", doubt);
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
  return status === grpc.unimplemented && /does not implement|method not found|unknown (service|method)/i.test(message);
}

function blamesRequest({ code, http, grpc: status, message }: Said): boolean {
  // The SDK's server calls the request malformed when the agent ran and said nothing.
  if (/^Execution finished|before initial/.test(message.replace(/^gRPC error[^:]*: \d+ /, ""))) return false;
  if (code !== undefined) return code === codes.INVALID_PARAMS;
  return status === grpc.invalidArgument || (http !== undefined && http >= 400 && http < 500);
}
