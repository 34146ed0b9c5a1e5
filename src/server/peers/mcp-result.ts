// A run as a tool's result.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Problem } from "../../common/problem.ts";
import { effectKey } from "../../communication/host-effect.ts";
import type { Run } from "../../journal/run.ts";
import { peerLimits } from "../../limits/peers.ts";
import { callerMayAnswer, effectOfRun, hasEnded, wordsOfEnd, wordsOfProblems, wordsOfWait } from "./calls.ts";

/** Open objects, so that a later release can add to them. */
export const reportSchema = z.looseObject({
  run: z.string(),
  status: z.enum(["running", "waiting", "completed", "failed", "canceled", "declined"]),
  response: z.string().optional(),
  output: z.unknown().optional().describe("The plan's output."),
  steps: z.record(z.string(), z.looseObject({ call: z.string(), state: z.string(), effect: z.string() })),
  waiting: z.array(z.looseObject({ id: z.string(), kind: z.string(), prompt: z.string(), answerable: z.boolean() })),
  problems: z.array(z.looseObject({ code: z.string(), cause: z.string(), remedy: z.string() })),
});

/** A Run without its plan and its steps' outputs, which would fill a model's context. */
function reportOf({ run, status, response, output, steps, waiting, problems }: Run): z.infer<typeof reportSchema> {
  const listed = Object.entries(steps).slice(0, peerLimits.stepsListed);
  return {
    run,
    status,
    response,
    output,
    steps: Object.fromEntries(
      listed.map(([id, { call, state, effect, reason }]) => [id, { call, state, effect, reason }]),
    ),
    waiting: waiting.map((wait) => ({ ...wait, answerable: callerMayAnswer(wait) })),
    problems: problems.map(({ code, cause, remedy, step }) => ({ code, cause, remedy, step })),
  };
}

function wordsOf(run: Run): string {
  const { status, output = null, waiting } = run;
  if (hasEnded(status)) {
    const structured = status === "completed" && output !== null && typeof output !== "string";
    return [wordsOfEnd(run), structured && `Output: ${JSON.stringify(output)}`, `Run: ${run.run}`]
      .filter(Boolean)
      .join("\n\n");
  }
  const waits = waiting.map((wait) => {
    const how = callerMayAnswer(wait) ? `\nAsk the user, then call the tool "answer" with wait "${wait.id}".` : "";
    return `${wordsOfWait(run.run, wait)}${how}`;
  });
  const lead = `Run ${run.run} is ${status} and has not finished. Do not start it again: follow it with the tool "status".`;
  return [lead, ...waits].join("\n\n");
}

/** For `start`, `status`, `answer` and `cancel`, which succeed whatever has become of the run. */
export const statusResult = (run: Run): CallToolResult => ({
  content: [{ type: "text", text: wordsOf(run) }],
  structuredContent: JSON.parse(JSON.stringify(reportOf(run))),
});

/** For a tool that stands for the work itself. Anything short of completion is an error, or it would pass for success. */
export function workResult(run: Run): CallToolResult {
  if (run.status === "completed") return statusResult(run);
  return {
    ...statusResult(run),
    isError: true,
    _meta: { [effectKey]: hasEnded(run.status) ? effectOfRun(run) : "unknown" },
  };
}

export const refusalResult = (problems: readonly Problem[]): CallToolResult => ({
  content: [{ type: "text", text: wordsOfProblems(problems) }],
  isError: true,
});
