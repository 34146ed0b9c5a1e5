import { ProblemError } from "../../common/problem.ts";
import type { Inspection, PlainGraph } from "../../inspect/report/types.ts";
import { isWorkflow, judgeWorkflow, readWorkflow } from "../../inspect/workflows/index.ts";
import { check as checkModel, type Logic, type Model } from "../../logic/index.ts";
import { findSubject, placeIn } from "../check-input.ts";
import { finishInspection, type InspectionFlags } from "../inspection.ts";
import { note } from "../output.ts";
import { progressBar } from "../progress.ts";

interface CheckFlags extends InspectionFlags {
  formulas?: { logic: Logic; text: string }[];
  fair?: string[];
  statesMax?: number;
  export?: string;
  reads?: string[];
  writes?: string[];
}

export async function check([file = ""]: string[], flags: CheckFlags): Promise<number> {
  // What the user's module logs must not mix with the report.
  const write = process.stdout.write;
  process.stdout.write = process.stderr.write.bind(process.stderr);
  const { report, graph } = await inspect(file, flags).finally(() => {
    process.stdout.write = write;
  });
  return await finishInspection(report, flags, { file, graph });
}

async function inspect(file: string, flags: CheckFlags): Promise<{ report: Inspection; graph?: PlainGraph }> {
  const { formulas = [], fair: fairness, statesMax, reads, writes } = flags;
  const subject = await findSubject(file, flags.export);
  if (isWorkflow(subject.value)) {
    const workflow = await readWorkflow(subject, file, { reads, writes });
    return { report: judgeWorkflow(workflow, { formulas, fairness, statesMax }), graph: workflow.graph };
  }
  const bar = progressBar();
  try {
    const report = checkModel(subject.value as Model, formulas, { fairness, statesMax, onProgress: bar.update });
    bar.clear();
    if (formulas.length === 0) note("No formula was given, so the states were only counted. Add --ctl or --ltl.");
    return { report };
  } catch (error) {
    bar.clear();
    throw placed(error, file);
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
