import { attachmentOf } from "../common/file.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { Playbook, WrittenPlan } from "./types.ts";

/**
 * The names of the inputs that take a file, for a way in that must fetch the bytes before the run starts. A request in
 * words may come to any playbook, so there a name counts only if every playbook that has it takes a file by it.
 * `plan` need not have been checked yet.
 */
export function fileInputsOf(
  asked: { plan?: WrittenPlan; playbook?: string },
  playbooks: readonly Playbook[],
): string[] {
  const candidates = playbooks.filter(({ name }) => name === (asked.playbook ?? name)).map(({ plan }) => plan);
  const inputs = (asked.plan ? [asked.plan] : candidates).flatMap((plan) => Object.entries(plan.inputs ?? {}));
  const others = new Set(inputs.filter(([, input]) => input?.type !== "file").map(([name]) => name));
  return [...new Set(inputs.map(([name]) => name))].filter((name) => !others.has(name));
}

/** Each `File` as a plan sees it, for a check that stores nothing. */
export async function describeFiles(inputs: Record<string, Json | File>): Promise<JsonObject> {
  const entries = Object.entries(inputs).map(async ([name, given]) => [
    name,
    given instanceof File ? attachmentOf(new Uint8Array(await given.arrayBuffer()), given).file : given,
  ]);
  return Object.fromEntries(await Promise.all(entries));
}
