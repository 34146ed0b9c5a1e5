// The targets that a run's calls have reached, for later approvals to compare theirs with.
import type { JsonObject } from "../common/json.ts";
import type { Secrets } from "../common/secrets.ts";
import { sha256 } from "../journal/chain.ts";
import type { TaskRecord } from "../journal/record.ts";
import type { Move } from "../kernel/vocabulary.ts";
import { approvalLimits } from "../limits/approvals.ts";
import { isTarget } from "../policy/addresses.ts";
import { type Leaf, leavesOf } from "../policy/steering.ts";
import type { Append } from "../store/store.ts";
import type { RunContext } from "./context.ts";

/** Each user's are their own. Nothing for a value that is no target, or holds a secret, which a hash could give away. */
export function hashOfTarget({ name, value }: Leaf, user: string, secrets: Secrets): string | undefined {
  if (!isTarget(name, value) || secrets.redactText(value) !== value) return undefined;
  return sha256(JSON.stringify([user, value]));
}

function targetsOf(args: JsonObject, user: string, secrets: Secrets): string[] {
  const hashes = new Set<string>();
  for (const leaf of leavesOf(args)) {
    const hash = hashOfTarget(leaf, user, secrets);
    if (hash !== undefined && hashes.add(hash).size === approvalLimits.targetsPerCall) break;
  }
  return [...hashes];
}

/** A read counts only if it needed approval: the rest go nowhere that a person would be asked about. */
export function noteTargets({ record, values }: RunContext, moves: readonly Move[], append: Append): void {
  for (const move of moves) {
    if (move.type !== "enter" || move.state !== "COMPLETED") continue;
    const { gate, effect } = record.tasks[move.task] as TaskRecord;
    if (!gate || (effect !== "done" && !gate.approvals)) continue;
    for (const hash of targetsOf(values.fill(gate).args ?? {}, record.start.user, values.secrets)) {
      append.targets ??= [];
      append.targets.push(hash);
    }
  }
}
