import type { Problem } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import { type Evidence, failure } from "../communication/failure.ts";
import type { Call, Connection, Exchange, Outcome } from "../communication/types.ts";
import { hung, timedOut } from "./breaker.ts";
import { findingIn } from "./candidate.ts";
import { concealProblem } from "./conceal.ts";
import { unlessAborted } from "./deadline.ts";
import { notSent, unreachableEntity } from "./problems.ts";
import { screenText } from "./screen.ts";
import type { EntitySession } from "./session.ts";

export interface Guard {
  entity: string;
  secrets: Secrets;
  /** Looked up for each call, as the entity may have been deregistered. */
  link(): EntitySession | undefined;
  /** Why this capability may not be sent to at this moment. */
  refusal(name: string): Problem | undefined;
}

/** A connection that sends only to a capability that is valid at that moment. */
export function guardedConnection({ entity, secrets, link: linkNow, refusal }: Guard): Connection {
  const redacted = (outcome: Outcome): Outcome =>
    "problem" in outcome ? { ...outcome, problem: concealProblem(outcome.problem, secrets) } : outcome;
  const stopped = (evidence: Evidence, call: Call): Outcome => failure(evidence, notSent(`${entity}/${call.name}`));
  const revalidate = (link: EntitySession, signals: AbortSignal[]): Promise<boolean | undefined> =>
    unlessAborted(
      link.recheck().then(() => true),
      signals,
    );

  const refused = (evidence: Evidence, problem: Problem | undefined): Outcome =>
    failure(evidence, problem ?? unreachableEntity(entity, "the registry is closed"));

  /** No `await` lies between the last check and the send. */
  async function send(call: Call, act: (link: EntitySession) => Promise<Outcome>): Promise<Outcome> {
    const problem = refusal(call.name);
    const link = linkNow();
    return link && !problem ? redacted(await act(link)) : refused("interrupted", problem);
  }

  /** For work already under way. It is not held up by a description that is merely old, and `cancel` is for the peer. */
  async function follow(
    call: Call,
    exchange: Exchange,
    act: (link: EntitySession) => Promise<Outcome>,
  ): Promise<Outcome> {
    const link = linkNow();
    if (link && refusal(call.name) && !(await revalidate(link, [exchange.drop]))) return stopped("interrupted", call);
    return send(call, act);
  }

  async function invoke(call: Call, exchange: Exchange): Promise<Outcome> {
    let link = linkNow();
    // Takes in another process's `trust` first, as that calls for a new validation.
    let problem = refusal(call.name);
    if (link && !link.breaker.problem && (!link.fresh || (call.effect !== "read" && link.wantsRecheck))) {
      if (!(await revalidate(link, [exchange.cancel, exchange.drop]))) return stopped("unsent", call);
      problem = refusal(call.name);
      link = linkNow();
    }
    const open = link?.breaker.problem;
    if (open) return redacted(failure("unsent", open));
    if (!link || problem) return refused("unsent", problem);

    // No `await` lies between the last check and the send.
    const report = link.breaker.begin();
    const outcome = await link.exchange((connection) => connection.invoke(call, exchange));
    if (outcome.kind === "unknown" && exchange.cancel.reason === timedOut) report(hung(`${entity}/${call.name}`));
    // Any other call that we stopped ourselves says nothing about the transport.
    else if (outcome.kind === "ok" || !(exchange.cancel.aborted || exchange.drop.aborted)) report(outcome);
    return redacted(outcome);
  }

  const abandon: Connection["abandon"] = (call, resume, exchange) =>
    follow(call, exchange, (link) => link.exchange((connection) => connection.abandon(call, resume, exchange), resume));

  return {
    async describe(signal) {
      const link = linkNow();
      const unfit = link ? undefined : refusal("");
      const described = await link?.connection.describe(signal);
      if (described)
        return described.ok ? described : { ok: false, problem: concealProblem(described.problem, secrets) };
      return { ok: false, problem: unfit ?? unreachableEntity(entity, "the registry is closed") };
    },
    async list(name, signal) {
      const items = (await linkNow()?.connection.list?.(name, signal)) ?? [];
      return items.filter((item) => !findingIn(item, screenText)).map((item) => secrets.redact(item));
    },
    async subscribe(uri, onUpdate, signal) {
      // It tells nothing once the resources are quarantined.
      const tell = (): void => void (refusal("resources/read") ?? onUpdate());
      const subscribed = refusal("resources/read") ?? (await linkNow()?.connection.subscribe?.(uri, tell, signal));
      return subscribed && "code" in subscribed ? concealProblem(subscribed, secrets) : subscribed;
    },
    invoke,
    async answer(call, resume, value, exchange) {
      const link = linkNow();
      if (link && !link.fresh && !(await revalidate(link, [exchange.cancel, exchange.drop]))) {
        // The peer is still waiting for the answer, so a cancel has to reach it.
        return exchange.drop.aborted ? stopped("interrupted", call) : abandon(call, resume, exchange);
      }
      return send(call, (current) =>
        current.exchange((connection) => connection.answer(call, resume, value, exchange), resume),
      );
    },
    abandon,
    reattach: (call, handle, exchange) =>
      follow(call, exchange, (link) => link.exchange((connection) => connection.reattach(call, handle, exchange))),
    // Other runs share the link, so it ends with `deregister` or the registry's own `close`.
    async close() {},
  };
}
