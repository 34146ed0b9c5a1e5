import type { Problem } from "../common/problem.ts";
import { type Failure, failure } from "../communication/failure.ts";
import type { Outcome } from "../communication/types.ts";
import { registryLimits } from "../limits/registry.ts";

/** The adapters' codes for a broken link or garbled reply. Any other outcome shows that the transport works. */
const transportCodes = new Set([
  "ENTITY_UNREACHABLE",
  "CONNECTION_FAILED",
  "CONNECTION_LOST",
  "TLS_FAILED",
  "SPAWN_FAILED",
  "SERVER_EXITED",
  "HTTP_ERROR",
  "PROTOCOL_ERROR",
  "BAD_REPLY",
  "NO_REPLY",
]);

/** A peer that turns a request away, or says when to come back, is at work. */
function isTransportFailure(outcome: Outcome): outcome is Failure {
  if (outcome.kind !== "nothing-ran" && outcome.kind !== "unknown") return false;
  const { kind, problem, retryAfterMs } = outcome;
  const turnedAway = kind === "nothing-ran" && problem.code === "HTTP_ERROR";
  return transportCodes.has(problem.code) && !turnedAway && retryAfterMs === undefined;
}

/** The reason to abort an exchange's `cancel` with when the call's own deadline has passed. */
export const timedOut = new DOMException("The call's deadline passed.", "TimeoutError");

export const hung = (id: string): Outcome =>
  failure("interrupted", { code: "NO_REPLY", cause: `${id} did not answer in time.`, remedy: "Check the entity." });

/** Stops calls to an entity whose transport keeps failing. */
export class Breaker {
  readonly #entity: string;
  #failures = 0;
  #openUntil = 0;
  #lastCause = "";

  constructor(entity: string) {
    this.#entity = entity;
  }

  /** Set while calls are refused. */
  get problem(): Problem | undefined {
    if (this.#failures < registryLimits.breakerFailures || performance.now() >= this.#openUntil) return undefined;
    return {
      code: "CIRCUIT_OPEN",
      cause: `Calls to ${this.#entity} are paused after ${this.#failures} transport failures in a row. The last: ${this.#lastCause}`,
      remedy: `Check the entity. One call is let through every ${registryLimits.breakerPauseMs / 1000} s, and an answer ends the pause.`,
    };
  }

  /** Notes that a call is sent, and returns the way to report its end. */
  begin(): (outcome: Outcome) => void {
    const failuresBefore = this.#failures;
    // Half open: this call is the trial, and the others wait for it or for another pause.
    if (failuresBefore >= registryLimits.breakerFailures) this.#pause();
    return (outcome) => {
      if (!isTransportFailure(outcome)) {
        this.#failures = 0;
      } else if (this.#failures === failuresBefore) {
        // One lost link fails every call in flight, and counts once.
        this.#failures += 1;
        this.#lastCause = outcome.problem.cause;
        this.#pause();
      }
    };
  }

  #pause(): void {
    this.#openUntil = performance.now() + registryLimits.breakerPauseMs;
  }
}
