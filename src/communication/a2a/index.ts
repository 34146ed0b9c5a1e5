import { setMaxListeners } from "node:events";
import type { Message } from "@a2a-js/sdk";
import type { Json, JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { a2aLimits } from "../../limits/remote.ts";
import { failure } from "../failure.ts";
import { closedLink } from "../link.ts";
import { quoter } from "../peer-text.ts";
import { canceledUnsent, noDescription, stoppedListening, unknownOffer } from "../remote-outcomes.ts";
import type { A2aEndpoint, Call, Connection, ConnectionContext, Exchange, Outcome } from "../types.ts";
import { Agent } from "./agent.ts";
import { faultOf } from "./faults.ts";
import { type Followed, Follower, type Following } from "./follower.ts";
import { type Handle, readHandle } from "./handle.ts";
import { messageOf } from "./message.ts";
import { hasBase64File, resultOf } from "./result.ts";
import { isOldProtobuf, newerRoute, type Wanted } from "./route.ts";
import { isAsking, questionDigest, wantsSignIn } from "./task-view.ts";

export function connectA2a(endpoint: A2aEndpoint, context: ConnectionContext): Connection {
  const { entity } = context;
  const agent = new Agent(endpoint, context);
  const quote = quoter(endpoint, context);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const problemOf = (error: unknown): Problem => faultOf(error, entity, quote).failure.problem;

  /** Runs one exchange until it ends or is dropped, then frees whatever it holds. */
  function converse(exchange: Exchange, work: (stop: AbortSignal) => Promise<Outcome>): Promise<Outcome> {
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    return new Promise((resolve) => {
      const drop = (): void => {
        resolve(stoppedListening(entity, exchange.cancel.aborted));
        stop.abort();
      };
      if (exchange.drop.aborted || closing.signal.aborted) return drop();
      for (const signal of [exchange.drop, closing.signal])
        signal.addEventListener("abort", drop, { signal: stop.signal });
      void work(stop.signal)
        .catch((error: unknown) => failure("interrupted", problemOf(error)))
        .then((outcome) => {
          resolve(outcome);
          // A stream that ends by itself leaves its socket for the next call, and shows any state after the final one.
          setTimeout(() => stop.abort(), a2aLimits.lingerMs).unref();
        });
    });
  }

  async function outcomeOf({ call, wire, stop }: Following, followed: Followed): Promise<Outcome> {
    if (followed.kind === "fault") return followed.fault.failure;
    if (followed.kind !== "completed") return followed;
    if (isOldProtobuf(wire.route) && hasBase64File(followed)) {
      const cause = `${entity}/${call.name} ran, but over A2A 0.3 and ${wire.route.binding} its file cannot be told from the base64 text of one.`;
      return { kind: "rejected", problem: { code: "BAD_REPLY", cause, remedy: newerRoute } };
    }
    try {
      return await resultOf(call.name, followed, agent.downloader(stop), context);
    } catch (error) {
      const cause = `${entity}/${call.name} ran, but a file of its result cannot be read. ${problemOf(error).cause}`;
      return { kind: "rejected", problem: { code: "BAD_REPLY", cause, remedy: `Ask ${entity} for the file.` } };
    }
  }

  /** A message is sent again only in another form, once for each, and only on proof that the last was never read. */
  async function start(call: Call, exchange: Exchange, stop: AbortSignal): Promise<Outcome> {
    const changes: Wanted = {};
    for (;;) {
      let wire: Following["wire"];
      let message: Message;
      try {
        if (exchange.cancel.aborted) return canceledUnsent(entity);
        const signal = AbortSignal.any([stop, exchange.cancel]);
        if (!(await agent.offers(call.name, signal))) return unknownOffer(entity, call.name);
        wire = await agent.wire(changes, signal);
        signal.throwIfAborted();
        message = messageOf(call, call.args, wire.route);
      } catch (error) {
        return exchange.cancel.aborted ? canceledUnsent(entity) : failure("unsent", problemOf(error));
      }
      const following = { call, wire, context, quote, exchange, stop };
      const followed = await new Follower(following).start(message);
      if (followed.kind !== "fault") {
        agent.learn(changes);
        return outcomeOf(following, followed);
      }
      const { sort } = followed.fault;
      if (sort === "link") agent.forget();
      if (sort === "version" && !changes.version && !endpoint.version) {
        changes.version = wire.route.version === "1.0" ? "0.3" : "1.0";
      } else if (sort === "streaming" && wire.route.streaming) changes.streaming = false;
      else return followed.fault.failure;
    }
  }

  /** The task exists, so whatever goes wrong from here on leaves its outcome unknown. */
  function carryOn(
    call: Call,
    stored: Json,
    exchange: Exchange,
    work: (following: Following, handle: Handle) => Promise<Followed>,
  ): Promise<Outcome> {
    return converse(exchange, async (stop) => {
      const handle = readHandle(stored);
      if (!handle) return failure("interrupted", unreadableHandle(entity));
      const wire = await agent.wire({ version: handle.version, transport: handle.transport }, stop);
      const following = { call, wire, context, quote, exchange, stop };
      return outcomeOf(following, await work(following, handle));
    });
  }

  const follow = (following: Following, handle: Handle): Promise<Followed> => new Follower(following, handle).attach();

  return {
    async describe(signal) {
      try {
        return { ok: true, profile: await agent.describe(signal) };
      } catch (error) {
        return { ok: false, problem: signal.aborted ? noDescription(entity) : problemOf(error) };
      }
    },
    invoke: async (call, exchange) =>
      closing.signal.aborted ? closedLink(entity).failure : converse(exchange, (stop) => start(call, exchange, stop)),
    answer: (call, resume, value, exchange) =>
      carryOn(call, resume, exchange, async (following, handle) => {
        if (exchange.cancel.aborted) return follow(following, handle);
        // The agent may have gone on by itself, or have had this answer just before a crash.
        const task = await following.wire.get(handle.taskId, following.stop);
        const waits = isAsking(task.status) && questionDigest(task.status) === handle.asked;
        if (!waits || exchange.cancel.aborted) return follow(following, handle);
        // What a person types at a sign-in may be a secret, and credentials travel in headers alone.
        const reply = wantsSignIn(task.status) ? "I have signed in. Please continue." : value;
        const follower = new Follower(following, handle);
        try {
          const parts: JsonObject = typeof reply === "string" ? { text: reply } : { data: reply };
          return follower.answer(task, messageOf(call, parts, following.wire.route, handle));
        } catch (error) {
          return follower.decline(task, problemOf(error));
        }
      }),
    abandon: (call, resume, exchange) => carryOn(call, resume, canceling(exchange), follow),
    reattach: (call, handle, exchange) => carryOn(call, handle, exchange, follow),
    async close() {
      closing.abort();
      await agent.close();
    },
  };
}

const canceling = (exchange: Exchange): Exchange => ({
  cancel: AbortSignal.abort(),
  drop: exchange.drop,
  onHandle: (handle) => exchange.onHandle(handle),
  onProgress: (progress) => exchange.onProgress(progress),
});

const unreadableHandle = (entity: string): Problem => ({
  code: "HANDLE_UNREADABLE",
  cause: `The stored reference to a task at ${entity} is damaged, or was written by a newer hostproof.`,
  remedy: `Upgrade hostproof, or ask ${entity} what became of the task.`,
});
