import type { Problem } from "../common/problem.ts";
import { failure } from "./failure.ts";
import type { Outcome } from "./types.ts";

export const signInNeeded = (entity: string, detail: string): Problem => ({
  code: "AUTH_REQUIRED",
  cause: `${entity} refused our credentials, or wants some (${detail}).`,
  remedy: `Store a credential for ${entity} with "hostproof credentials", or set its headers in the config.`,
});

export const canceledUnsent = (entity: string): Outcome =>
  failure("unsent", {
    code: "CANCELED",
    cause: `The call was canceled before it was sent to ${entity}.`,
    remedy: "Retry the run if it is still wanted.",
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
