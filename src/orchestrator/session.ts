// What a call of the gateway leaves in its session. It goes into the commit of the entry that it comes from.
import type { Entry } from "../journal/entry.ts";
import { type TaskRecord, targetOf } from "../journal/record.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { gatewayLimits } from "../limits/gateway.ts";
import { wholeValuesIn } from "../plan/given.ts";
import { isClaim } from "../policy/session.ts";
import { hashOfValue, type SessionNote } from "../store/sessions.ts";
import type { Append } from "../store/store.ts";
import type { RunContext } from "./context.ts";
import { holderOf } from "./gate.ts";

/** Of the result as the agent sees it, in which secrets are hidden. */
function hashesOfResult({ values }: RunContext, { result }: TaskRecord): string[] {
  const { output = null, text } = result ? values.fill(result) : {};
  const texts = new Set<string>();
  for (const [value] of wholeValuesIn(values.secrets.redact(text === undefined ? output : [text, output]))) {
    if (texts.add(value).size >= gatewayLimits.valuesOfResult) break;
  }
  return [...texts].map(hashOfValue);
}

/** Call it before the entry is stored, while its large values are at hand. */
export function noteSession(context: RunContext, { seq, at, moves }: Entry, append: Append): void {
  const { record } = context;
  const { gateway } = record.start;
  if (!gateway) return;
  const note = (part: Omit<SessionNote, "key">): void => {
    append.sessionNotes = [...(append.sessionNotes ?? []), { key: gateway.key, ...part }];
  };
  if (seq === 0 || record.status) note({ activeAt: at });
  const [task] = record.tasks;
  if (!task) return;
  const { capability } = targetOf(task);
  const holder = holderOf(record, task.index);
  const hasClaims = task.amounts?.some(isClaim);
  const runningHolder = (attempt: number): string => `${holder} running ${attempt}`;
  for (const move of moves) {
    if (move.type === "invoke" || move.type === "adopt") note({ call: { capability, is: "invoked" } });
    if (move.type === "invoke" && hasClaims)
      note({ sent: { holder, invoked: `${holder} invoked ${move.attempt}`, running: runningHolder(move.attempt) } });
    if (move.type !== "enter" || !isTerminal(move.state)) continue;
    for (let attempt = 1; hasClaims && attempt <= task.attempts; attempt++)
      append.releases.push(runningHolder(attempt));
    if (move.state === "COMPLETED")
      note({
        call: { capability, is: "completed" },
        result: { origin: capability, hashes: hashesOfResult(context, task) },
      });
  }
}
