// What each gRPC status shows. Loads no library, as agents that speak only HTTP import it too.
import type { Evidence } from "../failure.ts";

export const grpcCodes = {
  CANCELLED: 1,
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  ABORTED: 10,
  OUT_OF_RANGE: 11,
  UNIMPLEMENTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
} as const;

/** What the libraries say when they fail on a reply, under a status that a handler would use to refuse. */
const afterTheFact =
  /larger than|too large|max(imum)? (message )?size|size exceeds|memory|compress|cardinality|too many (responses|messages)/i;

/** The libraries' own answer when no handler has the method's name. */
export const lacksHandler = (code: number | undefined, details: string): boolean =>
  code === grpcCodes.UNIMPLEMENTED && /does not implement|method not found|unknown (service|method)/i.test(details);

/** `keyed`: the call carried an idempotency key. `hinted`: the server said when to try again. */
export function evidenceOfCode(code: number, details: string, call: { keyed?: boolean; hinted?: boolean }): Evidence {
  switch (code) {
    case grpcCodes.UNAUTHENTICATED:
    case grpcCodes.PERMISSION_DENIED:
      return "not-taken-up";
    case grpcCodes.INVALID_ARGUMENT:
    case grpcCodes.NOT_FOUND:
    case grpcCodes.FAILED_PRECONDITION:
    case grpcCodes.OUT_OF_RANGE:
      return "refused";
    // Both stand for HTTP's 409.
    case grpcCodes.ALREADY_EXISTS:
    case grpcCodes.ABORTED:
      return call.keyed ? "key-in-use" : "refused";
    case grpcCodes.RESOURCE_EXHAUSTED:
      if (afterTheFact.test(details)) return "internal-error";
      return call.hinted ? "not-taken-up" : "refused";
    case grpcCodes.UNIMPLEMENTED:
      if (lacksHandler(code, details)) return "not-taken-up";
      return afterTheFact.test(details) ? "internal-error" : "refused";
    case grpcCodes.CANCELLED:
    case grpcCodes.DEADLINE_EXCEEDED:
    case grpcCodes.UNAVAILABLE:
      return "interrupted";
    default:
      return "internal-error";
  }
}
