import { type ServiceError, status } from "@grpc/grpc-js";
import { type Failure, failure } from "../failure.ts";
import { type Quote, saying } from "../peer-text.ts";
import { signInNeeded } from "../remote-outcomes.ts";
import type { Call } from "../types.ts";
import { evidenceOfCode, lacksHandler } from "./codes.ts";
import { retryHintOf } from "./retry-hint.ts";

/** `partial`: a reply had come, so the work had begun. */
export function failureOf(error: ServiceError, entity: string, call: Call, partial: boolean, quote: Quote): Failure {
  const { code, details = "" } = error;
  const label = status[code] ?? `status ${code}`;
  const cause = `${entity}/${call.name} answered ${label}${partial ? " partway through its stream" : ""}${saying(quote(details))}`;
  const retryAfterMs = retryHintOf(error);
  const hinted = retryAfterMs !== undefined;
  const evidence = partial ? "ended-midway" : evidenceOfCode(code, details, { keyed: call.keyed, hinted });
  const problem = { code: "GRPC_ERROR", cause, remedy: "Correct what the reply names." };
  const proved = failure(evidence, problem, { words: details, retryAfterMs });
  if (proved.kind === "unknown") {
    problem.remedy = `The call may have taken effect. Check with ${entity} before repeating it.`;
  } else if (code === status.UNAUTHENTICATED || code === status.PERMISSION_DENIED) {
    Object.assign(problem, signInNeeded(entity, label), { cause });
  } else if (lacksHandler(code, details)) {
    Object.assign(problem, {
      code: "UNKNOWN_CAPABILITY",
      remedy: `Check that the .proto file matches what ${entity} serves.`,
    });
  } else if (evidence === "not-taken-up") problem.remedy = "Give the step retries, or retry the run later.";
  return { ...proved, problem };
}
