import { isObject, type Json } from "../../common/json.ts";
import { failure, inDoubt, quote } from "./problems.ts";
import { errorOf, parseJson, type Reply } from "./wire.ts";

/** A response outside 2xx. Thrown through the SDK, whose own errors do not always keep the status. */
export class HttpRefusal extends Error {
  readonly status: number;
  readonly body: string;

  constructor(status: number, body: string) {
    super(`HTTP ${status}`);
    this.status = status;
    this.body = body;
  }
}

/** Whether the server says that it does not know our session, and so dispatched nothing. */
const isExpired = ({ status, body }: HttpRefusal): boolean =>
  status === 404 || status === 410 || (status === 400 && /session|not initiali[sz]ed/i.test(body));

/** What an HTTP status says about the request with this id. */
export function replyOfRefusal(entity: string, refusal: HttpRefusal, id: Json | undefined, inSession: boolean): Reply {
  const { status, body } = refusal;
  if (status === 401 || status === 403) {
    const cause = `${entity} ${status === 401 ? "wants a sign-in" : "refused our credentials"} (HTTP ${status}).`;
    const remedy = `Run "hostproof credentials login ${entity}", or give it a token in its headers.`;
    return { ...failure("nothing-ran", "AUTH_REQUIRED", cause, remedy), status };
  }
  const parsed = parseJson(body);
  const error = isObject(parsed) && isObject(parsed.error) ? errorOf(parsed.error) : undefined;
  const ours = id !== undefined && isObject(parsed) && parsed.id === id;
  const words = quote(error?.message ?? (/^\s*</.test(body) ? "" : body));
  const cause = `${entity} answered HTTP ${status}${words ? `: ${words}` : "."}`;
  // An error that bears our id may come from the tool, which may have sessions of its own to talk about.
  if (inSession && isExpired(refusal) && !(ours && status === 400)) {
    return { ...failure("nothing-ran", "SESSION_EXPIRED", cause, "Try again: a new session will be opened."), status };
  }
  // A gateway says these while the server behind it works on; a redirect may follow the work.
  if (status < 400 || status >= 500 || status === 408 || status === 499)
    return { ...inDoubt("HTTP_ERROR", cause), status };
  if (error && (ours || error.code === -32020 || error.code === -32022)) return error;
  const kind = [404, 405, 406, 410, 413, 414, 415, 431].includes(status) ? "nothing-ran" : "reported";
  return { ...failure(kind, "HTTP_ERROR", cause, "Check its url, and the server's log."), status };
}
