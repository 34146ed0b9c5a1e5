// What the A2A agent and the MCP server share: what a caller sends, what it may answer, and what it is told.

import { type Attachment, type FileValue, fileValuesIn } from "../../common/file.ts";
import { isObject, type Json, stringifyJson } from "../../common/json.ts";
import { describeProblem, type Problem, ProblemError } from "../../common/problem.ts";
import type { Caller } from "../../host/start.ts";
import { needsPerson } from "../../journal/questions.ts";
import type { Run, RunStep, Wait } from "../../journal/run.ts";
import { distinctFiles } from "../../journal/run-files.ts";
import { peerLimits } from "../../limits/peers.ts";
import { delegationKey, readDelegation } from "../../policy/delegation.ts";
import { readTraceContext } from "../../telemetry/context.ts";
import type { RunService } from "../service.ts";
import { unmasked } from "./exact.ts";

/** Reads each key from the first of `places` that has it: metadata, `_meta` or HTTP headers. */
export function callerIn(...places: unknown[]): Caller {
  const holder = (key: string): Record<string, unknown> => places.filter(isObject).find((place) => key in place) ?? {};
  const { traceparent, tracestate } = holder("traceparent");
  return {
    delegation: readDelegation(unmasked(holder(delegationKey)[delegationKey])),
    trace: readTraceContext(traceparent, tracestate),
  };
}

/**
 * A caller is a program, so it gets no more say than `--yes` gives. A rule's approval, a repeat of a write, the
 * outcome of a write in doubt and trust in a changed capability are a person's.
 */
export const callerMayAnswer = ({ kind, basis, trust }: Wait): boolean =>
  (kind === "question" && trust === undefined) || basis === "model";

export async function answerAsCaller(
  service: RunService,
  user: string,
  { run, wait, value, key }: { run: string; wait: string; value: Json; key?: string },
): Promise<void> {
  await service.checkOwner(user, run);
  const { waiting, gateway } = await service.get(user, run);
  const open = waiting.find(({ id }) => id === wait);
  // One that is not open yet must be refused here too: it might open, as a person's, before the answer arrives.
  if (!open) {
    const cause = `Run ${run} has no open wait ${JSON.stringify(wait.slice(0, 20))}. This answer changed nothing.`;
    throw new ProblemError({
      code: "WAIT_CLOSED",
      cause,
      remedy: "Ask for the run's status, to see what it waits for.",
    });
  }
  if (!callerMayAnswer(open)) {
    const cause = `Wait ${wait} of run ${run} is a person's to answer, and a calling agent cannot answer it.`;
    throw new ProblemError({
      code: "ANSWER_FORBIDDEN",
      cause,
      remedy: (gateway ? whomToTell : whereToAnswer)(run, open),
    });
  }
  await service.answer(user, run, wait, value, { key });
}

const whereToAnswer = (run: string, { id, by }: Wait): string =>
  `${by?.join(" or ") ?? "A person"} can answer it in this host's console, or with "hostproof answer ${run} ${id}".`;

/** It names no command, which an agent with a shell might take for an instruction. */
const whomToTell = (run: string, { by }: Wait): string =>
  `Only ${by?.join(" or ") ?? "a person"} can answer this, and you cannot. Tell the user that run ${run} waits in hostproof.`;

/** A wait of a call of the gateway, for its agent. */
export function wordsOfCallsWait(run: string, wait: Wait): string {
  if (!needsPerson(wait)) return wait.prompt;
  const asking = `Ask the user, then call the tool "answer" with run "${run}" and wait "${wait.id}".`;
  return `${wait.prompt}\n${callerMayAnswer(wait) ? asking : whomToTell(run, wait)}`;
}

/** A wait in words, with the arguments that an approval is for. */
export function wordsOfWait(run: string, wait: Wait): string {
  const lines = [wait.prompt, wait.args && `Arguments: ${stringifyJson(wait.args)}`];
  if (wait.kind === "key") return wait.prompt;
  if (!needsPerson(wait))
    lines.push(`Nobody need answer. The run goes on by itself, by ${wait.expires} at the latest.`);
  else if (!callerMayAnswer(wait)) lines.push(`A calling agent cannot answer this. ${whereToAnswer(run, wait)}`);
  else if (wait.kind === "approval") lines.push("Answer yes or no.");
  return lines.filter(Boolean).join("\n");
}

export const wordsOfProblems = (problems: readonly Problem[]): string =>
  problems.map(({ code, cause, remedy }) => `${code}: ${describeProblem({ code, cause, remedy })}`).join("\n");

/** The response of a run that has ended. One that never began is told by its problems, with their codes and remedies. */
export function wordsOfEnd({ run, status, response = "", problems, steps, omitted }: Run): string {
  if (omitted) return `${response}\nIts output is too large for a reply. "hostproof show ${run} --json" prints it.`;
  const [first] = problems;
  if (status === "completed" || !first) return response;
  return Object.keys(steps).length === 0 ? `Nothing was sent.\n${wordsOfProblems(problems)}` : response;
}

/** The files in a run's output. Those past `attachedBytes` are `left` to be fetched. */
export interface OutputFiles {
  attached: Attachment[];
  left: FileValue[];
}

export async function outputFilesOf({ host }: RunService, { run, status, output }: Run): Promise<OutputFiles> {
  const files: OutputFiles = { attached: [], left: [] };
  let room = peerLimits.attachedBytes;
  for (const file of status === "completed" ? distinctFiles(fileValuesIn(output)) : []) {
    try {
      const bytes = file.size > room ? undefined : await host.file(run, file.hash);
      if (bytes) files.attached.push({ file, bytes });
      else files.left.push(file);
      room -= bytes?.length ?? 0;
    } catch (error) {
      // Data may merely look like a file.
      if (!(error instanceof ProblemError && error.problems[0]?.code === "FILE_UNKNOWN")) throw error;
    }
  }
  return files;
}

export const wordsOfLeft = (run: string, { left }: OutputFiles): string =>
  left.length === 0
    ? ""
    : `${left.length} of the output's files did not fit in this reply. Get each from /api/runs/${run}/files/HASH, or with "hostproof files ${run}".`;

/** What a run has left behind so far, as one step of the caller's plan. */
export function effectOfRun({ steps }: Run): RunStep["effect"] {
  const effects = new Set(Object.values(steps).map(({ effect }) => effect));
  return effects.has("unknown") ? "unknown" : effects.has("done") ? "done" : "none";
}

/** A request that was refused started nothing, unless it was the reply to its commit that got lost. */
export const effectOfRefusal = (problems: readonly Problem[]): RunStep["effect"] =>
  problems.some(({ code }) => /^(STORE|ENGINE)_UNREACHABLE$/.test(code)) ? "unknown" : "none";

export const hasEnded = (status: Run["status"]): boolean => status !== "running" && status !== "waiting";
