import type { Run, RunStep } from "./run.ts";

/** A step by its id, or an item by a name such as `files[2]`. */
export function stepNamed({ steps }: Run, name: string): RunStep | undefined {
  const [, id = name, index] = /^(.*)\[(\d+)\]$/s.exec(name) ?? [];
  const step = Object.hasOwn(steps, id) ? steps[id] : undefined;
  return index === undefined ? step : step?.items?.[Number(index)];
}
