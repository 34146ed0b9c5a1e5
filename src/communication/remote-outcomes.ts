import type { Json } from "../common/json.ts";
import type { Problem } from "../common/problem.ts";
import { failure } from "./failure.ts";
import { bounded } from "./output.ts";
import type { ConnectionContext, Outcome } from "./types.ts";

/** The outcome of a call that succeeded: the structured result, else the text parsed as JSON, else the text. */
export function succeeded(
  name: string,
  structured: Json | undefined,
  text: string,
  context: ConnectionContext,
): Outcome {
  const outcome = bounded(name, structured === undefined ? parsedOrText(text) : structured, text, context);
  if (outcome.kind !== "ok" || structured === undefined || text !== "") return outcome;
  return { ...outcome, text: JSON.stringify(structured) };
}

export function parsedOrText(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const signInNeeded = (entity: string, detail: string): Problem => ({
  code: "AUTH_REQUIRED",
  cause: `${entity} refused our credentials, or wants some (${detail}).`,
  remedy: `Store a credential for ${entity} with "hostproof credentials", or set its headers in the config.`,
});

export const canceledUnsent = (entity: string): Outcome =>
  failure("unsent", {
    code: "CANCELED",
    cause: `The call was canceled before it was sent to ${entity}.`,
    remedy: "Run it again if it is still wanted.",
  });

export const stoppedListening = (entity: string, canceled: boolean): Outcome =>
  failure("interrupted", {
    code: canceled ? "CANCEL_UNCONFIRMED" : "NO_REPLY",
    cause: canceled ? `${entity} did not confirm that it stopped.` : `${entity} gave no final reply in time.`,
    remedy: `The work may have happened, or may still. Check with ${entity} before repeating it.`,
  });

export const unknownOffer = (entity: string, name: string): Outcome =>
  failure("unsent", {
    code: "UNKNOWN_CAPABILITY",
    cause: `${entity} offers nothing named "${name}".`,
    remedy: 'See what it offers with "hostproof registry list".',
  });

export const noDescription = (entity: string): Problem => ({
  code: "ENTITY_UNREACHABLE",
  cause: `${entity} did not say what it offers in time.`,
  remedy: "Check that it is running and that its url is right.",
});
