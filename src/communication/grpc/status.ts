import { type ServiceError, status } from "@grpc/grpc-js";
import { type Quote, saying } from "../peer-text.ts";
import { signInNeeded } from "../remote-outcomes.ts";
import type { Outcome } from "../types.ts";

/** A handler chooses these to say no. gRPC itself also makes up the others, after a call has run too. */
const refusals = [
  status.INVALID_ARGUMENT,
  status.NOT_FOUND,
  status.ALREADY_EXISTS,
  status.FAILED_PRECONDITION,
  status.ABORTED,
  status.OUT_OF_RANGE,
  status.RESOURCE_EXHAUSTED,
  status.UNIMPLEMENTED,
];

/** What the libraries say when they fail on a reply, under a status that a handler would use to refuse. */
const afterTheFact =
  /larger than|too large|max(imum)? (message )?size|size exceeds|memory|compress|cardinality|too many (responses|messages)/i;

/** What the libraries say when no handler has the method's name. */
const noHandler = /does not implement|method not found|unknown (service|method)/i;

/** `partial`: some of a stream had come, so the work had begun. */
export function failureOf(error: ServiceError, entity: string, name: string, partial: boolean, quote: Quote): Outcome {
  const { code, details = "" } = error;
  const label = status[code] ?? `status ${code}`;
  const cause = `${entity}/${name} answered ${label}${partial ? " partway through its stream" : ""}${saying(quote(details))}`;
  if (!partial && (code === status.UNAUTHENTICATED || code === status.PERMISSION_DENIED)) {
    return { kind: "nothing-ran", problem: { ...signInNeeded(entity, label), cause } };
  }
  if (!partial && code === status.UNIMPLEMENTED && noHandler.test(details)) {
    const remedy = `Check that the .proto file matches what ${entity} serves.`;
    return { kind: "nothing-ran", problem: { code: "UNKNOWN_CAPABILITY", cause, remedy } };
  }
  const shared = code === status.RESOURCE_EXHAUSTED || code === status.UNIMPLEMENTED;
  if (!partial && refusals.includes(code) && !(shared && afterTheFact.test(details))) {
    return { kind: "reported", problem: { code: "GRPC_ERROR", cause, remedy: "Correct what the reply names." } };
  }
  const remedy = `The call may have taken effect. Check with ${entity} before repeating it.`;
  return { kind: "unknown", problem: { code: "GRPC_ERROR", cause, remedy } };
}
