// A run as a tool's result.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Attachment } from "../../common/file.ts";
import { stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { effectKey } from "../../communication/host-effect.ts";
import type { Run } from "../../journal/run.ts";
import { peerLimits } from "../../limits/peers.ts";
import type { RunService } from "../service.ts";
import { runForAgent } from "./agent-advice.ts";
import {
  callerMayAnswer,
  effectOfRefusal,
  effectOfRun,
  hasEnded,
  outputFilesOf,
  wordsOfCallsWait,
  wordsOfEnd,
  wordsOfLeft,
  wordsOfProblems,
  wordsOfWait,
} from "./calls.ts";
import { masked } from "./exact.ts";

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

function wordsOf(run: Run, isGuarded: boolean): string {
  const { status, output = null, waiting } = run;
  if (hasEnded(status)) {
    const structured = status === "completed" && output !== null && typeof output !== "string";
    return [wordsOfEnd(run), structured && `Output: ${stringifyJson(output)}`, `Run: ${run.run}`]
      .filter(Boolean)
      .join("\n\n");
  }
  const waits = waiting.map((wait) => {
    if (isGuarded) return wordsOfCallsWait(run.run, wait);
    const how = callerMayAnswer(wait) ? `\nAsk the user, then call the tool "answer" with wait "${wait.id}".` : "";
    return `${wordsOfWait(run.run, wait)}${how}`;
  });
  const lead = `Run ${run.run} is ${status} and has not finished. Do not start it again: follow it with the tool "status".`;
  return [lead, ...waits].join("\n\n");
}

export function blockOf(run: string, { file, bytes }: Attachment): CallToolResult["content"][number] {
  const { type: mimeType, hash, name } = file;
  const data = Buffer.from(bytes).toString("base64");
  if (mimeType.startsWith("image/")) return { type: "image", data, mimeType };
  if (mimeType.startsWith("audio/")) return { type: "audio", data, mimeType };
  const uri = `hostproof://runs/${run}/files/${hash}/${encodeURIComponent(Buffer.from(name).toString())}`;
  return { type: "resource", resource: { uri, mimeType, blob: data } };
}

/** For `start`, `status`, `answer` and `cancel`, which succeed whatever has become of the run. */
export async function statusResult(service: RunService, whole: Run): Promise<CallToolResult> {
  const isGuarded = whole.gateway !== undefined || service.host.settings.gateway.length > 0;
  const run = isGuarded ? runForAgent(whole) : whole;
  const files = await outputFilesOf(service, run);
  const text = [wordsOf(run, isGuarded), wordsOfLeft(run.run, files)].filter(Boolean).join("\n\n");
  return {
    content: [{ type: "text", text }, ...files.attached.map((file) => blockOf(run.run, file))],
    // Through text, which drops the fields that are undefined.
    structuredContent: JSON.parse(JSON.stringify(masked(reportOf(run)))),
  };
}

/** For a tool that stands for the work itself. Anything short of completion is an error, or it would pass for success. */
export async function workResult(service: RunService, run: Run): Promise<CallToolResult> {
  const result = await statusResult(service, run);
  if (run.status === "completed" && !run.omitted) return result;
  return {
    ...result,
    isError: true,
    _meta: { [effectKey]: hasEnded(run.status) ? effectOfRun(run) : "unknown" },
  };
}

/** `hasRun`: the problem came after the run had begun, so it says nothing of what the run did. */
export const refusalResult = (problems: readonly Problem[], hasRun: boolean): CallToolResult => ({
  content: [{ type: "text", text: wordsOfProblems(problems) }],
  isError: true,
  _meta: { [effectKey]: hasRun ? "unknown" : effectOfRefusal(problems) },
});
