import { setTimeout as sleep } from "node:timers/promises";
import type { RequestHandler } from "express";
import { serverLimits } from "../../limits/server.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";

/** Answers at once, whatever the store does. One that is only slow or locked for a while is no reason for a restart. */
export function healthRoute(service: RunService): RequestHandler {
  let probe: { startedMs: number; done: Promise<unknown> } | undefined;
  return async (_request, response) => {
    probe ??= {
      startedMs: performance.now(),
      done: (async () => service.journals.row(""))().finally(() => (probe = undefined)),
    };
    if (performance.now() - probe.startedMs > serverLimits.storeSilentMs) {
      const cause = `The store has not answered for ${serverLimits.storeSilentMs / 1000} s.`;
      throw refusal("STORE_SILENT", cause, "Look for a process that keeps it locked, or a link that is down.");
    }
    await Promise.race([probe.done, sleep(serverLimits.healthWaitMs, undefined, { ref: false })]);
    response.status(service.draining ? 503 : 200).json({ status: service.draining ? "draining" : "ok" });
  };
}
