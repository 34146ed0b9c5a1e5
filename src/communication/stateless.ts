import { setMaxListeners } from "node:events";
import { type Problem, ProblemError } from "../common/problem.ts";
import { apiLimits } from "../limits/remote.ts";
import { failure } from "./failure.ts";
import { closedLink, codeOf, LinkError, refusal } from "./link.ts";
import { canceledUnsent, noDescription, stoppedListening, unknownOffer } from "./remote-outcomes.ts";
import type { Call, Connection, ConnectionContext, Exchange, Offer, Outcome, Profile } from "./types.ts";

/** Sends one request. `signal` hangs up. Throws a LinkError. */
export type Send = (signal: AbortSignal, exchange: Exchange) => Promise<Outcome>;

export interface Operation {
  offer: Offer;
  /** Builds the request and sends nothing. Throws a LinkError if the arguments do not fit. */
  prepare(call: Call): Send;
}

export interface Api extends Omit<Profile, "offers"> {
  operations: Operation[];
}

export const badArgument = (cause: string, remedy: string): LinkError =>
  new LinkError("unsent", { code: "BAD_ARGUMENT", cause, remedy });

const ambiguous = (entity: string, name: string): LinkError =>
  refusal("AMBIGUOUS_CAPABILITY", `${entity} has several operations named "${name}".`, "Give each its own name.");

/** A connection to a peer that has no tasks and asks no questions: one request, one reply. */
export function connectStateless(
  context: ConnectionContext,
  load: (signal: AbortSignal) => Promise<Api>,
  release: () => Promise<void> | void,
): Connection {
  const { entity } = context;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let api: Api | undefined;

  function problemOf(error: unknown): Problem {
    if (error instanceof LinkError) return error.failure.problem;
    if (error instanceof ProblemError && error.problems[0]) return error.problems[0];
    const cause = `Working with ${entity} failed unexpectedly (${codeOf(error)}).`;
    return { code: "CONNECTION_FAILED", cause, remedy: "Check the entity's settings and the call's arguments." };
  }

  async function send(call: Call, request: Send, exchange: Exchange): Promise<Outcome> {
    const stopped = new AbortController();
    const hangUp = (): void => stopped.abort();
    let grace: NodeJS.Timeout | undefined;
    // Hanging up is the only way to say "stop", but it loses the reply. For a write that is worth a short wait.
    const cancel = (): void => {
      grace = setTimeout(hangUp, call.effect === "read" ? 0 : apiLimits.cancelGraceMs);
    };
    exchange.cancel.addEventListener("abort", cancel);
    for (const signal of [exchange.drop, closing.signal]) signal.addEventListener("abort", hangUp);
    try {
      return await request(stopped.signal, exchange);
    } catch (error) {
      if (stopped.signal.aborted) return stoppedListening(entity, exchange.cancel.aborted);
      return error instanceof LinkError ? error.failure : failure("internal-error", problemOf(error));
    } finally {
      clearTimeout(grace);
      exchange.cancel.removeEventListener("abort", cancel);
      for (const signal of [exchange.drop, closing.signal]) signal.removeEventListener("abort", hangUp);
    }
  }

  const noTask = async (): Promise<Outcome> =>
    failure("interrupted", {
      code: "TASK_NOT_FOUND",
      cause: `${entity} keeps no tasks, so an earlier call to it cannot be looked up.`,
      remedy: "Give the capability an idempotencyArg or a reconcile read.",
    });

  return {
    async describe(signal) {
      try {
        api = await load(signal);
        const { operations, ...profile } = api;
        return { ok: true, profile: { ...profile, offers: operations.map(({ offer }) => offer) } };
      } catch (error) {
        return { ok: false, problem: signal.aborted ? noDescription(entity) : problemOf(error) };
      }
    },
    async invoke(call, exchange) {
      const unwanted = (): boolean => exchange.cancel.aborted || exchange.drop.aborted;
      let request: Send | undefined;
      try {
        api ??= await load(AbortSignal.any([exchange.cancel, exchange.drop]));
        const [operation, twin] = api.operations.filter(({ offer }) => offer.name === call.name);
        // Two that look alike to the registry may still lead to different paths.
        if (twin) throw ambiguous(entity, call.name);
        request = operation?.prepare(call);
      } catch (error) {
        return unwanted() ? canceledUnsent(entity) : failure("unsent", problemOf(error));
      }
      if (closing.signal.aborted) return closedLink(entity).failure;
      if (unwanted()) return canceledUnsent(entity);
      return request ? send(call, request, exchange) : unknownOffer(entity, call.name);
    },
    answer: noTask,
    abandon: noTask,
    reattach: noTask,
    async close() {
      closing.abort();
      await release();
    },
  };
}
