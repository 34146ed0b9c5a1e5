// A failed run of another hostproof may have done some of its steps. It says so, lest its failure be read as "no effect".
import { isObject } from "../common/json.ts";
import type { Outcome } from "./types.ts";

/** The key in an A2A status message's metadata and an MCP result's `_meta`: `none`, `done` or `unknown`. */
export const effectKey = "hostproof/effect";

/** A failure as the peer's stated effect has it. Only the peer knows what it did, so its word wins over the table. */
export function withEffect(outcome: Outcome, metadata: unknown): Outcome {
  const effect = isObject(metadata) ? metadata[effectKey] : undefined;
  if (!("problem" in outcome)) return outcome;
  if (effect === "unknown") return { ...outcome, kind: "unknown" };
  if (effect === "none" && outcome.kind !== "nothing-ran") return { ...outcome, kind: "reported" };
  if (effect !== "done") return outcome;
  const remedy = "Some of its steps took effect, so see that host's run, and retry it there.";
  return { kind: "rejected", problem: { ...outcome.problem, remedy } };
}
