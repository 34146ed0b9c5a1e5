import { isObject, type Json } from "../../common/json.ts";
import type { Connection, ConnectionContext, Exchange, McpHttpEndpoint, McpStdioEndpoint, Outcome } from "../types.ts";
import { callTool, unanswered } from "./call.ts";
import { Flight, type Line } from "./flight.ts";
import { Link } from "./link.ts";
import { failure, inDoubt } from "./problems.ts";
import { nextQuestion, readRound, storedVersion, withAnswer } from "./rounds.ts";
import { followTask } from "./tasks.ts";

/** The adapter for MCP: stdio, Streamable HTTP and the old SSE transport, in both eras of the protocol. */
export function connectMcp(endpoint: McpStdioEndpoint | McpHttpEndpoint, context: ConnectionContext): Connection {
  const { entity } = context;
  const link = new Link(endpoint, context);
  const flying = new Set<Flight>();
  /** Calls that wait for the answer to a live question. */
  const parked = new Map<string | undefined, Flight>();

  async function attend(flight: Flight, exchange: Exchange): Promise<Outcome> {
    parked.delete(flight.id);
    const outcome = await flight.attend(exchange);
    if (outcome.kind === "question" && outcome.question.live) parked.set(flight.id, flight);
    return outcome;
  }

  function fly(exchange: Exchange, work: (line: Line) => Promise<Outcome>): Promise<Outcome> {
    const flight = new Flight(work);
    flying.add(flight);
    void flight.done.then(() => flying.delete(flight));
    return attend(flight, exchange);
  }

  function unreadable(stored: Json): Outcome {
    if (isObject(stored) && typeof stored.version === "number" && stored.version > storedVersion) {
      return failure("unknown", "VERSION_NEWER", `A newer release saved this call to ${entity}.`, "Update hostproof.");
    }
    return Flight.idIn(stored)
      ? inDoubt("QUESTION_LOST", `${entity} asked its question on a link that has since ended.`)
      : inDoubt("OUTCOME_UNKNOWN", `What was saved of this call to ${entity} cannot be read.`);
  }

  return {
    describe: (signal) => link.describe(signal),

    invoke: (call, exchange) => fly(exchange, (line) => callTool(link, call, line)),

    async answer(call, resume, value, exchange): Promise<Outcome> {
      const flight = parked.get(Flight.idIn(resume));
      if (flight) {
        if (exchange.cancel.aborted || exchange.drop.aborted) flight.refuse();
        else flight.answer(value);
        return attend(flight, exchange);
      }
      const asked = readRound(resume);
      if (!asked) return unreadable(resume);
      const round = withAnswer(asked, value);
      const refused = Object.values(round.responses).some((response) => Object(response).action !== "accept");
      if (round.kind === "pages" && refused) return unanswered(entity, call);
      const work = (line: Line): Promise<Outcome> =>
        round.kind === "task"
          ? followTask(link, call, String(round.state), line, round.responses)
          : callTool(link, call, line, round);
      return nextQuestion(round) ?? fly(exchange, work);
    },

    async abandon(call, resume, exchange): Promise<Outcome> {
      const flight = parked.get(Flight.idIn(resume));
      flight?.refuse();
      if (flight) return attend(flight, exchange);
      const round = readRound(resume);
      if (!round) return unreadable(resume);
      // The server holds nothing for a round, and to tell it we would have to call the tool again.
      if (round.kind !== "task") return unanswered(entity, call);
      return fly(exchange, (line) =>
        followTask(link, call, String(round.state), { ...line, cancel: AbortSignal.abort() }),
      );
    },

    async reattach(call, handle, exchange): Promise<Outcome> {
      const task = isObject(handle) && handle.version === storedVersion ? handle.task : undefined;
      return typeof task === "string"
        ? fly(exchange, (line) => followTask(link, call, task, line))
        : unreadable(handle);
    },

    async close(): Promise<void> {
      for (const flight of flying) flight.drop();
      parked.clear();
      await link.close();
    },
  };
}
