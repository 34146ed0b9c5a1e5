// Tells what a file holds, and reads it as a workflow.
import type { Locate } from "../../common/document.ts";
import { isObject } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { isGraphDump, readGraphDump } from "./langgraph/dump.ts";
import { langGraphWorkflow } from "./langgraph/index.ts";
import { isGraphObject, readGraphObject } from "./langgraph/module.ts";
import { isN8nExport } from "./n8n/export.ts";
import { n8nWorkflow } from "./n8n/index.ts";
import type { Declared, Workflow } from "./types.ts";
import type { Source } from "./xstate/machine.ts";

export { judgeWorkflow } from "./judge.ts";

export interface Candidate {
  /** The name by which --export picks it. */
  name: string;
  value: unknown;
  locate?: Locate;
}

const isMachineConfig = (value: unknown): boolean =>
  isObject(value) && isObject(value.states) && (value.initial !== undefined || value.type === "parallel");

const isMachine = (value: unknown): value is Source => isObject(value) && isMachineConfig(value.config);

export const isWorkflow = (value: unknown): boolean =>
  [isN8nExport, isGraphDump, isGraphObject, isMachine, isMachineConfig].some((test) => test(value));

/** A document may be a workflow, a list of them as `n8n export:workflow` writes, or a reply of n8n's API. */
export function workflowsIn(value: unknown, locate: Locate, depth = 0): Candidate[] {
  if (isWorkflow(value)) return [{ name: String((value as { name?: unknown }).name), value, locate }];
  if (depth > 1) return [];
  const keys = Array.isArray(value) ? [...value.keys()] : isObject(value) ? ["workflow", "data"] : [];
  return keys.flatMap((key) =>
    workflowsIn(Reflect.get(value as object, key), (path) => locate([key, ...path]), depth + 1),
  );
}

export async function readWorkflow({ value, locate }: Candidate, file: string, declared: Declared): Promise<Workflow> {
  const place: Locate = locate ?? (() => ({ file }));
  if (isN8nExport(value)) return n8nWorkflow(value, place, file, declared);
  if (isGraphDump(value)) return langGraphWorkflow(readGraphDump(value, place, file), file, declared);
  if (isGraphObject(value)) return langGraphWorkflow(readGraphObject(value, file, declared), file, declared);
  const { xstateWorkflow } = await import("./xstate/index.ts");
  return xstateWorkflow(isMachine(value) ? value : { config: value }, file, declared, locate);
}

export function unknownKind(file: string, cause: string, hint = ""): ProblemError {
  const remedy =
    "check reads an n8n export (JSON), a LangGraph graph (a JavaScript module that exports it, or its JSON dump), " +
    "an XState machine (a module that exports it, or its config as JSON), " +
    "and a model (a module with export default { initial, next, atoms }). For a trace or a journal, use audit.";
  return new ProblemError({ code: "FILE_KIND", file, cause, remedy: `${hint} ${remedy}`.trim() });
}
