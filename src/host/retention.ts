// Applies the config's `retention`, for as long as a process that serves or works is up.
import { historyLimits } from "../limits/history.ts";
import type { Engine } from "./host.ts";

export interface RetentionLog {
  pruned(runs: number): void;
  failed(error: unknown): void;
}

/** Gives the way to stop it, which resolves once a pass that is under way has ended. */
export function keepPruning(host: Pick<Engine, "settings" | "prune">, log: RetentionLog): () => Promise<void> {
  const stopping = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let pass: Promise<void>;
  const prune = async (): Promise<void> => {
    // Read each time, as the config may have changed.
    const { retentionMs } = host.settings;
    try {
      const runs = retentionMs === undefined ? 0 : await host.prune(retentionMs, { signal: stopping.signal });
      if (runs > 0) log.pruned(runs);
    } catch (error) {
      log.failed(error);
    }
    const { pruneEveryMinMs, pruneEveryMaxMs } = historyLimits;
    const pauseMs = Math.min(pruneEveryMaxMs, Math.max(pruneEveryMinMs, (retentionMs ?? 0) / 10));
    const next = (): void => {
      pass = prune();
    };
    if (!stopping.signal.aborted) timer = setTimeout(next, pauseMs).unref();
  };
  pass = prune();
  return () => {
    stopping.abort();
    clearTimeout(timer);
    return pass;
  };
}
