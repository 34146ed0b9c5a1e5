// Finds what `check` was given: a model, or another system's workflow.
import { readFileSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isObject } from "../common/json.ts";
import { messageOf, type Place, ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { type Candidate, isWorkflow, unknownKind } from "../inspect/workflows/index.ts";
import { documentLimits } from "../limits/plan.ts";

export async function findSubject(file: string, wanted: string | undefined): Promise<Candidate> {
  const stats = statOf(file);
  if (!stats?.isFile()) {
    const cause = stats ? "This is not a file." : "There is no such file.";
    throw new ProblemError({ code: "MODEL_MISSING", file, cause, remedy: "Give the path of a workflow or a model." });
  }
  const found = /\.[cm]?[jt]s$/i.test(file) ? await fromModule(file, wanted) : await fromDocument(file, stats.size);
  const chosen = found.filter(({ name }) => wanted === undefined || name === wanted);
  if (chosen.length === 1) return chosen[0] as Candidate;
  const names = found.map(({ name }) => name);
  const cause =
    chosen.length > 1
      ? `The file holds ${chosen.length} workflows.`
      : `The file holds nothing named "${wanted}" to check.`;
  const remedy = `Pick one with --export: ${names.slice(0, 20).join(", ")}.${didYouMean(wanted ?? "", names)}`;
  throw new ProblemError({ code: "USAGE", file, cause, remedy });
}

function statOf(file: string): Stats | undefined {
  try {
    return statSync(file);
  } catch {
    return undefined;
  }
}

async function fromDocument(file: string, size: number): Promise<Candidate[]> {
  if (size > documentLimits.bytes)
    throw unknownKind(file, `This is larger than the limit of ${documentLimits.bytes / 2 ** 20} MB.`);
  const { workflowsInDocument } = await import("../inspect/workflows/document.ts");
  let found: Candidate[];
  try {
    found = workflowsInDocument(readFileSync(file), file);
  } catch (error) {
    if (!(error instanceof ProblemError)) throw unknownKind(file, `The file cannot be read: ${messageOf(error)}.`);
    // Broken JSON is most likely a workflow with a typo. Anything else was never one.
    if (/\.jsonc?$/i.test(file)) throw error;
    found = [];
  }
  if (found.length === 0) throw unknownKind(file, "This is no kind of file that check reads.");
  return found;
}

async function fromModule(file: string, wanted: string | undefined): Promise<Candidate[]> {
  let exports: Record<string, unknown>;
  try {
    exports = await import(pathToFileURL(resolve(file)).href);
  } catch (error) {
    const cause = `The module does not load: ${messageOf(error).replace(/\.$/, "")}.`;
    const remedy = /ts$/i.test(file)
      ? "Compile it to JavaScript first, or set NODE_OPTIONS='--import tsx'."
      : `Run "node ${file}" to see the whole error.`;
    throw new ProblemError({ code: "MODEL_UNLOADABLE", file, cause, remedy, ...placeIn(file, error) });
  }
  const isModel = (value: unknown): boolean => isObject(value) && ("next" in value || "initial" in value);
  const main = exports.default;
  if (wanted === undefined && (isWorkflow(main) || isModel(main))) return [{ name: "default", value: main }];
  // What a CommonJS module exports may be known only through its default.
  const entries = Object.entries({ ...(isObject(main) && !isWorkflow(main) && main), ...exports });
  const all = entries.filter(([, value]) => isWorkflow(value) || (wanted !== undefined && isModel(value)));
  // A builder that is exported beside its compiled graph is the same graph, less its interrupts.
  const isBuilt = (value: unknown): boolean =>
    all.some(([, other]) => Reflect.get(other as object, "builder") === value);
  const found = all
    .filter(([, value]) => wanted !== undefined || !isBuilt(value))
    .map(([name, value]) => ({ name, value }));
  if (found.length > 0) return found;
  const lacks = main === undefined ? "no default export" : "no model as its default export";
  const hint = entries.some(([, value]) => typeof value === "function")
    ? "Export the graph itself: no function is called."
    : "";
  throw unknownKind(file, `The module has ${lacks}, and exports no graph or machine.`, hint);
}

export function placeIn(file: string, error: unknown): Place {
  const path = resolve(file);
  const stack = (error instanceof Error && error.stack) || "";
  const after = stack.split(pathToFileURL(path).href)[1] ?? stack.split(path)[1];
  const [, line, column] = /^:(\d+):(\d+)/.exec(after ?? "") ?? [];
  return line ? { line: Number(line), column: Number(column) } : {};
}
