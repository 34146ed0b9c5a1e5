import { isObject, type Json } from "../../common/json.ts";
import type { Connection, ConnectionContext, Exchange, McpHttpEndpoint, McpStdioEndpoint, Outcome } from "../types.ts";
import { callTool, unanswered } from "./call.ts";
import { McpClient } from "./client.ts";
import { type CallExchange, PendingCall } from "./pending-call.ts";
import { failed, inDoubt } from "./problems.ts";
import { nextQuestion, readRound, storedVersion, withAnswer } from "./rounds.ts";
import { followTask } from "./tasks.ts";

/** The adapter for MCP: stdio, Streamable HTTP and the old SSE transport, in both eras of the protocol. */
export function connectMcp(endpoint: McpStdioEndpoint | McpHttpEndpoint, context: ConnectionContext): Connection {
  const { entity } = context;
  const client = new McpClient(endpoint, context);
  const running = new Set<PendingCall>();
  /** Calls that wait for the answer to a live question. */
  const parked = new Map<string | undefined, PendingCall>();

  async function attend(pending: PendingCall, exchange: Exchange): Promise<Outcome> {
    parked.delete(pending.id);
    const outcome = await pending.attend(exchange);
    if (outcome.kind === "question" && outcome.question.live) parked.set(pending.id, pending);
    return outcome;
  }

  function start(exchange: Exchange, work: (inner: CallExchange) => Promise<Outcome>): Promise<Outcome> {
    const pending = new PendingCall(work);
    running.add(pending);
    void pending.done.then(() => running.delete(pending));
    return attend(pending, exchange);
  }

  function unreadable(stored: Json): Outcome {
    if (isObject(stored) && typeof stored.version === "number" && stored.version > storedVersion) {
      return failed(
        "interrupted",
        "VERSION_NEWER",
        `A newer release saved this call to ${entity}.`,
        "Update hostproof.",
      );
    }
    return PendingCall.idIn(stored)
      ? inDoubt("QUESTION_LOST", `${entity} asked its question on a link that has since ended.`)
      : inDoubt("OUTCOME_UNKNOWN", `What was saved of this call to ${entity} cannot be read.`);
  }

  return {
    describe: (signal) => client.describe(signal),

    list: (name, signal) => client.list(name, signal),

    async subscribe(uri, onUpdate, signal) {
      const session = await client.session(signal);
      return session && "subscriptions" in session ? session.subscriptions.add(uri, onUpdate, signal) : session;
    },

    invoke: (call, exchange) => start(exchange, (inner) => callTool(client, call, inner)),

    async answer(call, resume, value, exchange): Promise<Outcome> {
      const pending = parked.get(PendingCall.idIn(resume));
      if (pending) {
        if (exchange.cancel.aborted || exchange.drop.aborted) pending.refuse();
        else pending.answer(value);
        return attend(pending, exchange);
      }
      const asked = readRound(resume);
      if (!asked) return unreadable(resume);
      const round = withAnswer(asked, value);
      const refused = Object.values(round.responses).some((response) => Object(response).action !== "accept");
      if (round.kind === "pages" && refused) return unanswered(entity, call);
      const work = (inner: CallExchange): Promise<Outcome> =>
        round.kind === "task"
          ? followTask(client, call, String(round.state), inner, round.responses)
          : callTool(client, call, inner, round);
      return nextQuestion(round) ?? start(exchange, work);
    },

    async abandon(call, resume, exchange): Promise<Outcome> {
      const pending = parked.get(PendingCall.idIn(resume));
      pending?.refuse();
      if (pending) return attend(pending, exchange);
      const round = readRound(resume);
      if (!round) return unreadable(resume);
      // The server holds nothing for a round, and to tell it we would have to call the tool again.
      if (round.kind !== "task") return unanswered(entity, call);
      return start(exchange, (inner) =>
        followTask(client, call, String(round.state), { ...inner, cancel: AbortSignal.abort() }),
      );
    },

    async reattach(call, handle, exchange): Promise<Outcome> {
      const task = isObject(handle) && handle.version === storedVersion ? handle.task : undefined;
      return typeof task === "string"
        ? start(exchange, (inner) => followTask(client, call, task, inner))
        : unreadable(handle);
    },

    async close(): Promise<void> {
      for (const pending of running) pending.drop();
      parked.clear();
      await client.close();
    },
  };
}
