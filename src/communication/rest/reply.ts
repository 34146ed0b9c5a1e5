import { isUtf8 } from "node:buffer";
import { classifyFetchError } from "../http.ts";
import { tooLarge } from "../output.ts";
import { type Quote, saying } from "../peer-text.ts";
import { signInNeeded, succeeded } from "../remote-outcomes.ts";
import type { ConnectionContext, Outcome } from "../types.ts";
import type { RestOperation } from "./operations.ts";

/** Throws a LinkError if a success is cut short. */
export async function outcomeOf(
  { offer, method }: RestOperation,
  response: Response,
  context: ConnectionContext,
  quote: Quote,
): Promise<Outcome> {
  if (!response.ok) return failureOf(offer.name, method, response, context, quote);
  let bytes: Buffer;
  try {
    bytes = Buffer.from(await response.arrayBuffer());
  } catch (error) {
    if (classifyFetchError(error).problem.code === "OUTPUT_TOO_LARGE") return tooLarge(offer.name, context);
    throw error;
  }
  const mediaType = response.headers.get("content-type") ?? "";
  const text = textOf(bytes, mediaType);
  if (text !== undefined) return succeeded(offer.name, undefined, text, context);
  return succeeded(offer.name, { mediaType, base64: bytes.toString("base64") }, "", context);
}

function textOf(bytes: Buffer, mediaType: string): string | undefined {
  const charset = /charset="?([\w-]+)/i.exec(mediaType)?.[1];
  if (!charset && !/^text\//i.test(mediaType) && (!isUtf8(bytes) || bytes.includes(0))) return undefined;
  try {
    return new TextDecoder(charset).decode(bytes);
  } catch {
    return undefined; // A charset that we do not know.
  }
}

async function failureOf(
  name: string,
  method: string,
  response: Response,
  { entity }: ConnectionContext,
  quote: Quote,
): Promise<Outcome> {
  const { status } = response;
  const body = await response.text().catch(() => "");
  const words = saying(/^\s*<(!doctype|html)/i.test(body) ? "" : quote(body));
  if (status === 401 || status === 403) {
    const problem = signInNeeded(entity, `HTTP ${status}`);
    return { kind: "nothing-ran", problem: { ...problem, cause: problem.cause.replace(/\.$/, () => words) } };
  }
  const cause = `${entity}/${name} answered HTTP ${status}${words}`;
  // After a form is posted, a redirect is how many servers say that it worked.
  const redirected = [301, 302, 303].includes(status) && method !== "GET" && method !== "HEAD";
  if (status >= 500 || redirected) {
    const remedy = `The call may have taken effect. Check with ${entity} before repeating it.`;
    return { kind: "unknown", problem: { code: "HTTP_ERROR", cause, remedy } };
  }
  const remedy = status < 400 ? `If ${entity} has moved, change its url.` : "Correct what the reply names.";
  return { kind: "reported", problem: { code: "HTTP_ERROR", cause, remedy } };
}
