import { isObject, type Json } from "../../common/json.ts";
import { evidenceOfStatus, failure, retryAfterOf } from "../failure.ts";
import { jsonIn } from "../output.ts";
import { checkFirst, failed, quote } from "./problems.ts";
import { errorOf, type RpcReply } from "./wire.ts";

/** A response outside 2xx. Thrown through the SDK, whose own errors do not always keep the status. */
export class HttpRefusal extends Error {
  readonly status: number;
  readonly body: string;
  readonly retryAfterMs: number | undefined;

  constructor({ status, headers }: Response, body: string) {
    super(`HTTP ${status}`);
    this.status = status;
    this.body = body;
    this.retryAfterMs = retryAfterOf(headers);
  }

  /** Reason enough to open a new session for later calls. It does not show that this one was turned away. */
  get doubtsSession(): boolean {
    return (
      [404, 410, 503].includes(this.status) || (this.status === 400 && /session|not initiali[sz]ed/i.test(this.body))
    );
  }
}

/** What an HTTP status says about the request with this id. */
export function replyOfRefusal(
  entity: string,
  refusal: HttpRefusal,
  id: Json | undefined,
  inSession: boolean,
): RpcReply {
  const { status, body, retryAfterMs } = refusal;
  const parsed = jsonIn(body);
  const error = isObject(parsed) && isObject(parsed.error) ? errorOf(parsed.error) : undefined;
  // An error that bears our id may come from the tool, which has sessions and permissions of its own to talk about.
  const ours = error !== undefined && id !== undefined && isObject(parsed) && parsed.id === id;
  const isThrottled = status === 403 && retryAfterMs !== undefined;
  if (status === 401 || (status === 403 && !ours && !isThrottled)) {
    const cause = `${entity} ${status === 401 ? "wants a sign-in" : "refused our credentials"} (HTTP ${status}).`;
    const remedy = `Run "hostproof credentials login ${entity}", or give it a token in its headers.`;
    return { ...failed("not-taken-up", "AUTH_REQUIRED", cause, remedy), status };
  }
  const words = error?.message ?? (/^\s*</.test(body) ? "" : body);
  const cause = `${entity} answered HTTP ${status}${words.trim() ? `: ${quote(words)}` : "."}`;
  // The protocol's one signal for a session that the server does not know.
  if (inSession && status === 404 && (!ours || /^session not found\.?$/i.test(words))) {
    return { ...failed("not-taken-up", "SESSION_EXPIRED", cause, "Try again: a new session will be opened."), status };
  }
  const evidence = isThrottled ? "not-taken-up" : evidenceOfStatus(status);
  // What a 409 shows depends on the call, so its status is kept.
  if (error && evidence === "refused" && status !== 409 && (ours || error.code === -32020 || error.code === -32022))
    return error;
  const problem = { code: "HTTP_ERROR", cause, remedy: "Check its url, and the server's log." };
  const outcome = failure(error?.code === -32603 && evidence === "refused" ? "internal-error" : evidence, problem, {
    words,
    retryAfterMs,
  });
  if (outcome.kind === "unknown") problem.remedy = checkFirst;
  else if (status === 429 || isThrottled) problem.remedy = "Call it less often, or give the step retries.";
  return { ...outcome, status, data: error?.data };
}
