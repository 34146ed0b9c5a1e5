import { isObject, type JsonObject } from "../../common/json.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { canceledUnsent } from "../remote-outcomes.ts";
import type { Call, Outcome } from "../types.ts";
import type { Line } from "./flight.ts";
import { paramHeaders } from "./header-params.ts";
import type { Link } from "./link.ts";
import type { Tool } from "./listing.ts";
import { failure, inDoubt } from "./problems.ts";
import { begun, outcomeOf } from "./result.ts";
import { nextQuestion, type Round, roundOf, storedVersion } from "./rounds.ts";
import type { Session } from "./session.ts";
import { followTask } from "./tasks.ts";
import { onAbort, pause } from "./waits.ts";
import type { Reply } from "./wire.ts";

const urlElicitationRequired = -32042;

async function send(session: Session, tool: Tool | undefined, call: Call, line: Line, round?: Round): Promise<Reply> {
  const asTask = !session.modern && tool?.needsTask === true;
  const params: JsonObject = { name: call.name, arguments: call.args, ...(call.meta && { _meta: call.meta }) };
  if (asTask) params.task = {};
  if (round?.kind === "call" && round.state !== null) params.requestState = round.state;
  if (round?.kind === "call" && Object.keys(round.responses).length > 0) params.inputResponses = round.responses;
  const hangUp = new AbortController();
  const { id, reply } = session.request("tools/call", params, {
    signal: hangUp.signal,
    headers: paramHeaders(tool?.headerParams ?? [], call.args),
    onProgress: line.onProgress,
    onQuestion: line.onQuestion,
  });
  const cancel = (): void => {
    if (asTask) return; // It is canceled by its id, once that arrives.
    if (!session.cancelsByHangingUp) session.cancel(id);
    if (session.cancelsByHangingUp || call.effect === "read") hangUp.abort();
  };
  const unlink = [onAbort(line.cancel, cancel), onAbort(line.drop, () => hangUp.abort())];
  return reply.finally(() => {
    for (const undo of unlink) undo();
  });
}

function taskIn(reply: Reply): string | undefined {
  if (reply.kind !== "result" || !isObject(reply.result)) return undefined;
  const { resultType, task, content } = reply.result;
  const { taskId } = Object(
    resultType === "task" ? reply.result : Array.isArray(content) && content.length ? {} : task,
  ) as JsonObject;
  return typeof taskId === "string" ? taskId : undefined;
}

/** `null`: the reply is final. */
function roundIn(reply: Reply): Round | undefined | null {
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
  failure(
    "reported",
    "CANCELED",
    `${entity}/${call.name} stopped at a question that was not answered.`,
    "Run it again if needed.",
  );

/** Sends a call, or its next round, and sees it through to an outcome. */
export async function callTool(link: Link, call: Call, line: Line, answered?: Round): Promise<Outcome> {
  const { context } = link;
  const { entity } = context;
  let round = answered;
  let renewed = false;
  for (let silent = 0; silent < mcpLimits.silentRounds; silent++) {
    const ready = await link.ready(call.name, line.cancel, line.drop);
    if (line.cancel.aborted || line.drop.aborted || !ready)
      return round ? unanswered(entity, call) : canceledUnsent(entity);
    if ("code" in ready) return afterRound({ kind: "nothing-ran", problem: ready }, round);
    if (round?.kind === "call" && !ready.session.modern) {
      const cause = `${entity} no longer speaks the version of MCP in which it asked, so the answer was not sent.`;
      return failure("reported", "PROTOCOL_MISMATCH", cause, "Run the call again.");
    }
    const reply = await send(ready.session, ready.tool, call, line, round);
    // A server that has forgotten our session dispatched nothing, so the call is still to be made.
    if (reply.kind === "nothing-ran" && reply.problem.code === "SESSION_EXPIRED" && !renewed) {
      renewed = true;
      continue;
    }
    const task = taskIn(reply);
    if (task !== undefined) {
      line.onHandle({ version: storedVersion, task });
      return followTask(link, call, task, line);
    }
    const next = roundIn(reply);
    if (next === null) return afterRound(conclude(ready.session, call, reply, line), round);
    if (!next) {
      const cause = `${entity}/${call.name} asked for something other than a person's answer, such as use of our model.`;
      return failure("reported", "INPUT_UNSUPPORTED", cause, "Use a tool that does not need sampling.");
    }
    if (line.cancel.aborted) return unanswered(entity, call);
    const question = nextQuestion(next);
    if (question) return question;
    if (next.state === null && Object.keys(next.responses).length === 0) break;
    round = next;
    line.onProgress({});
    await pause(mcpLimits.pollMinMs * 2 ** silent, line.cancel, line.drop);
  }
  return inDoubt("PROTOCOL_ERROR", `${entity}/${call.name} keeps asking for input, but has no question.`);
}

function conclude(session: Session, call: Call, reply: Reply, line: Line): Outcome {
  const { context } = session;
  // Some servers acknowledge a cancel with an error, whether or not the tool had done its work.
  if (reply.kind === "error" && line.cancel.aborted) {
    return inDoubt("OUTCOME_UNKNOWN", `${context.entity} ended the canceled call without saying how far it got.`);
  }
  const outcome = outcomeOf(call, reply, context);
  if (outcome.kind === "nothing-ran" && (reply.kind === "result" || reply.kind === "error")) session.stale();
  return outcome;
}

/** An answer that met a sign-in is kept, so that it can be sent afterwards. */
function afterRound(outcome: Outcome, round: Round | undefined): Outcome {
  if (!round) return outcome;
  if (outcome.kind !== "nothing-ran" || outcome.problem.code !== "AUTH_REQUIRED") return begun(outcome);
  const { cause, remedy } = outcome.problem;
  return { kind: "question", question: { prompt: `${cause} ${remedy}`, signIn: true }, resume: round };
}
