import { isObject, type JsonObject } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { failure } from "../failure.ts";
import { canceledUnsent } from "../remote-outcomes.ts";
import type { Call, Outcome } from "../types.ts";
import type { McpClient } from "./client.ts";
import { withFiles } from "./file-arguments.ts";
import { paramHeaders } from "./header-params.ts";
import type { Tool } from "./listing.ts";
import type { CallExchange } from "./pending-call.ts";
import { asToolReply } from "./primitives.ts";
import { failed, inDoubt } from "./problems.ts";
import { begun, outcomeOf } from "./result.ts";
import { nextQuestion, type Round, roundOf, storedVersion } from "./rounds.ts";
import type { Session } from "./session.ts";
import { followTask } from "./tasks.ts";
import { onAbort, pause } from "./waits.ts";
import type { RpcReply } from "./wire.ts";

const urlElicitationRequired = -32042;

async function send(
  session: Session,
  tool: Tool | undefined,
  call: Call,
  exchange: CallExchange,
  round?: Round,
): Promise<RpcReply> {
  const asTask = !session.modern && tool?.needsTask === true;
  const isPrimitive = tool?.offer.primitive === true;
  const params: JsonObject = isPrimitive ? { ...call.args } : { name: call.name, arguments: call.args };
  if (call.meta) params._meta = call.meta;
  if (asTask) params.task = {};
  if (round?.kind === "call" && round.state !== null) params.requestState = round.state;
  if (round?.kind === "call" && Object.keys(round.responses).length > 0) params.inputResponses = round.responses;
  const hangUp = new AbortController();
  const { id, reply } = session.request(isPrimitive ? call.name : "tools/call", params, {
    signal: hangUp.signal,
    headers: paramHeaders(tool?.headerParams ?? [], call.args),
    onProgress: exchange.onProgress,
    relayed: call.relayed,
    onQuestion: exchange.onQuestion,
  });
  const cancel = (): void => {
    if (asTask) return; // It is canceled by its id, once that arrives.
    if (!session.cancelsByHangingUp) session.cancel(id);
    if (session.cancelsByHangingUp || call.effect === "read") hangUp.abort();
  };
  const unlink = [onAbort(exchange.cancel, cancel), onAbort(exchange.drop, () => hangUp.abort())];
  return (isPrimitive ? reply.then((given) => asToolReply(call.name, given)) : reply).finally(() => {
    for (const undo of unlink) undo();
  });
}

function taskIn(reply: RpcReply): string | undefined {
  if (reply.kind !== "result" || !isObject(reply.result)) return undefined;
  const { resultType, task, content } = reply.result;
  const { taskId } = Object(
    resultType === "task" ? reply.result : Array.isArray(content) && content.length ? {} : task,
  ) as JsonObject;
  return typeof taskId === "string" ? taskId : undefined;
}

/** `null`: the reply is final. */
function roundIn(reply: RpcReply): Round | undefined | null {
  if (reply.kind === "result" && isObject(reply.result) && reply.result.resultType === "input_required") {
    return roundOf("call", reply.result.requestState, reply.result.inputRequests);
  }
  const pages: unknown =
    reply.kind === "error" && reply.code === urlElicitationRequired && Object(reply.data).elicitations;
  if (!Array.isArray(pages) || pages.length === 0) return null;
  const requests = pages.map((page, index) => [
    index,
    { method: "elicitation/create", params: { ...page, mode: "url" } },
  ]);
  return roundOf("pages", null, Object.fromEntries(requests));
}

export const unanswered = (entity: string, call: Call): Outcome =>
  failed(
    "refused",
    "CANCELED",
    `${entity}/${call.name} stopped at a question that was not answered.`,
    "Retry the run if it is still wanted.",
  );

/** Sends a call, or its next round, and sees it through to an outcome. */
export async function callTool(
  client: McpClient,
  call: Call,
  exchange: CallExchange,
  answered?: Round,
): Promise<Outcome> {
  const { context } = client;
  const { entity } = context;
  let round = answered;
  let renewed = false;
  for (let silent = 0; silent < mcpLimits.silentRounds; silent++) {
    const ready = await client.ready(call.name, exchange.cancel, exchange.drop);
    if (exchange.cancel.aborted || exchange.drop.aborted || !ready)
      return round ? unanswered(entity, call) : canceledUnsent(entity);
    if ("code" in ready) return afterRound(failure("unsent", ready), round);
    if (round?.kind === "call" && !ready.session.modern) {
      const cause = `${entity} no longer speaks the version of MCP in which it asked, so the answer was not sent.`;
      return failed("refused", "PROTOCOL_MISMATCH", cause, "Retry the run.");
    }
    const { session, tool } = ready;
    const converted = withFiles(call, tool?.offer.inputSchema, entity);
    if (!("args" in converted)) return afterRound(failure("unsent", converted), round);
    const meta = call.delegation && client.delegatesTo(session) ? { ...call.meta, ...call.delegation } : call.meta;
    const reply = await send(session, tool, { ...call, args: converted.args, meta }, exchange, round);
    // A server that has forgotten our session dispatched nothing, so the call is still to be made.
    const isExpired = reply.kind === "nothing-ran" && reply.problem.code === "SESSION_EXPIRED";
    // Some say so in ways that prove nothing, which matters only to a write.
    const mayBeExpired = reply.kind === "reported" && session.spent && call.effect === "read";
    if ((isExpired || mayBeExpired) && !renewed) {
      context.log(`The session was gone, so ${call.name} is sent again in a new one.`);
      renewed = true;
      continue;
    }
    const task = taskIn(reply);
    if (task !== undefined) {
      exchange.onHandle({ version: storedVersion, task });
      return followTask(client, call, task, exchange);
    }
    const next = roundIn(reply);
    if (next === null) {
      const sent = { call, context, outputSchema: tool?.offer.outputSchema, canceled: exchange.cancel.aborted };
      const outcome = outcomeOf(sent, reply);
      if (outcome.kind === "nothing-ran" && (reply.kind === "result" || reply.kind === "error")) session.stale();
      return afterRound(outcome, round);
    }
    if (!next) {
      const cause = `${entity}/${call.name} asked for something other than a person's answer, such as use of our model.`;
      return failed("refused", "INPUT_UNSUPPORTED", cause, "Use a tool that does not need sampling.");
    }
    if (exchange.cancel.aborted) return unanswered(entity, call);
    const question = nextQuestion(next);
    if (question) return question;
    if (next.state === null && Object.keys(next.responses).length === 0) break;
    round = next;
    await pause(mcpLimits.pollMinMs * 2 ** silent, exchange.cancel, exchange.drop);
  }
  return inDoubt("PROTOCOL_ERROR", `${entity}/${call.name} keeps asking for input, but has no question.`);
}

/** An answer that met a sign-in is kept, so that it can be sent afterwards. */
function afterRound(outcome: Outcome, round: Round | undefined): Outcome {
  if (!round) return outcome;
  if (outcome.kind !== "nothing-ran" || outcome.problem.code !== "AUTH_REQUIRED") return begun(outcome);
  const { cause, remedy } = outcome.problem;
  return { kind: "question", question: { prompt: `${cause} ${remedy}`, signIn: true }, resume: round };
}
