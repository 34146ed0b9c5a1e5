import { arm, type TaskUpdate } from "./task.ts";
import type { ExchangeKind } from "./vocabulary.ts";

/** The only place that hands anything to a transport, and never without a deadline (HP5, HP13, HP14). */
export function send(update: TaskUpdate, exchange: ExchangeKind): void {
  const { task, index, moves, commands } = update;
  const cancel = exchange === "abandon" || (exchange === "reattach" && (task.aborted || update.context.canceled));
  task.stage = "reply";
  task.exchange = exchange;
  task.aborted ||= cancel;
  const acts = exchange !== "abandon" && exchange !== "reattach" && exchange !== "reconcile";
  if (acts) task.sameDoubt = false;
  moves.push(
    exchange === "call"
      ? { type: "invoke", task: index, attempt: task.attempt }
      : { type: "send", task: index, exchange },
  );
  const args = acts ? task.args : null;
  commands.push({ type: "send", task: index, target: task.target, attempt: task.attempt, exchange, cancel, args });
  arm(update, cancel ? "abort" : "call");
}

/** Asks the peer to stop, and gives the exchange in flight a short time to settle. */
export function abort(update: TaskUpdate): void {
  update.task.aborted = true;
  update.moves.push({ type: "send", task: update.index, exchange: "abort" });
  update.commands.push({ type: "abort", task: update.index });
  arm(update, "abort");
}
