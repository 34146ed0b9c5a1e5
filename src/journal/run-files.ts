import { type FileValue, fileValuesIn } from "../common/file.ts";
import type { Run, RunStep } from "./run.ts";
import { partsOfStep } from "./run-steps.ts";

export const distinctFiles = (files: readonly FileValue[]): FileValue[] => [
  ...new Map(files.map((file) => [`${file.hash} ${file.name}`, file])).values(),
];

const filesOfStep = (step: RunStep): FileValue[] => [...(step.files ?? []), ...partsOfStep(step).flatMap(filesOfStep)];

/** The files that a Run names: in its output, its steps' results, its inputs and its open waits' arguments. */
export const filesOfRun = ({ output, steps, inputs, waiting }: Run): FileValue[] =>
  distinctFiles([
    ...fileValuesIn(output),
    ...Object.values(steps).flatMap(filesOfStep),
    ...fileValuesIn(inputs),
    ...waiting.flatMap(({ args }) => fileValuesIn(args)),
  ]);
