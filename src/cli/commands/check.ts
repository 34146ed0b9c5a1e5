import { statSync } from "node:fs";
import { extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, type Place, ProblemError } from "../../common/problem.ts";
import { check as checkModel, type Logic, type Model, type Report } from "../../logic/index.ts";
import { note } from "../output.ts";
import { progressBar } from "../progress.ts";
import { finishReport } from "../report.ts";

interface CheckFlags {
  formulas?: { logic: Logic; text: string }[];
  fair?: string[];
  statesMax?: number;
  strict?: boolean;
  json?: boolean;
}

const exportRemedy = "Write: export default { initial, next(state) { ... }, atoms: { ... } };";

export async function check([file = ""]: string[], flags: CheckFlags): Promise<number> {
  const { formulas = [], fair: fairness, statesMax } = flags;
  const bar = progressBar();
  // What the model logs must not mix with the report.
  const write = process.stdout.write;
  process.stdout.write = process.stderr.write.bind(process.stderr);
  let report: Report;
  try {
    report = checkModel(await loadModel(file), formulas, { fairness, statesMax, onProgress: bar.update });
  } catch (error) {
    throw placed(error, file);
  } finally {
    process.stdout.write = write;
    bar.clear();
  }
  if (formulas.length === 0) note("No formula was given, so the states were only counted. Add --ctl or --ltl.");
  return finishReport(report, flags);
}

async function loadModel(file: string): Promise<Model> {
  if (!isFile(file)) {
    const remedy = "Give the path of a JavaScript module that exports a model.";
    throw new ProblemError({ code: "MODEL_MISSING", cause: "There is no such file.", remedy });
  }
  let exports: Record<string, unknown>;
  try {
    exports = await import(pathToFileURL(resolve(file)).href);
  } catch (error) {
    const cause = `The module does not load: ${messageOf(error).replace(/\.$/, "")}.`;
    const remedy = /^\.[cm]?js$/.test(extname(file))
      ? `Run "node ${file}" to see the whole error.`
      : `A model is a JavaScript module, such as model.mjs. ${exportRemedy}`;
    throw new ProblemError({ code: "MODEL_UNLOADABLE", cause, remedy, ...placeIn(file, error) });
  }
  if (exports.default !== undefined) return exports.default as Model;
  throw new ProblemError({ code: "MODEL_MALFORMED", cause: "The module has no default export.", remedy: exportRemedy });
}

function isFile(file: string): boolean {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Adds the model's file to its problems, and the line if its code threw. */
function placed(error: unknown, file: string): unknown {
  if (!(error instanceof ProblemError)) return error;
  const place = { file, ...placeIn(file, error.cause) };
  return new ProblemError(
    error.problems.map((problem) => (problem.code.startsWith("MODEL_") ? { ...place, ...problem } : problem)),
  );
}

function placeIn(file: string, error: unknown): Place {
  const path = resolve(file);
  const stack = (error instanceof Error && error.stack) || "";
  const after = stack.split(pathToFileURL(path).href)[1] ?? stack.split(path)[1];
  const [, line, column] = /^:(\d+):(\d+)/.exec(after ?? "") ?? [];
  return line ? { line: Number(line), column: Number(column) } : {};
}
