import { once } from "node:events";
import type { Settings } from "../../config/types.ts";
import { openHost } from "../../host/host.ts";
import { keepPruning } from "../../host/retention.ts";
import { openWorker } from "../../host/worker.ts";
import { createLog, noticeLogOf, retentionLogOf } from "../../server/log.ts";
import { type Flags, usageError } from "../flags.ts";
import { Interrupts } from "../interrupts.ts";
import { paint, print, printJson } from "../output.ts";
import { watchConfig } from "../reload.ts";
import { settingsFor } from "../settings.ts";
import { readDrain } from "./serve.ts";

const endings = { over: "run ended", rest: "run waits", lost: "run left to another worker" };

export async function worker(_args: string[], flags: Flags & { drain?: string; logLevel?: string }): Promise<number> {
  const { signal } = new Interrupts();
  const drainMs = readDrain(flags.drain);
  const settings = await settingsFor(flags, { fresh: true });
  const { engine } = settings;
  if (!engine) {
    const remedy =
      "Add `engine: { temporal: HOST:PORT, postgres: URL }` to the config. See docs/how-to/many-machines.md.";
    throw usageError("A worker needs an engine, and the config names none.", remedy);
  }
  const log = createLog(flags.logLevel ?? "info", settings.secrets);
  // A notice through a capability is a run, which a worker starts as any client does.
  const client = await openHost(settings);
  client.deliverNotices(noticeLogOf(log));
  const stopPruning = keepPruning(client, retentionLogOf(log));
  try {
    const { name, running, stop, configuration } = await openWorker(settings, engine, {
      adopted: (run) => log.info({ run }, "run taken"),
      left(run, why, problems) {
        if (problems) log.error({ run, problems }, "run cannot be carried on");
        else log.info({ run }, endings[why]);
      },
      stalled: (run, problems) => log.warn({ run, problems }, "trying again"),
      warn: (message) => log.warn({ from: "temporal" }, message),
    });
    const reconfigure = async (changed: Settings): Promise<void> => {
      await configuration.change(changed);
      await client.reconfigure(changed, true);
    };
    const watcher = watchConfig(() => configuration.settings, reconfigure, flags, log);
    const { temporal, namespace, taskQueue } = engine;
    if (flags.json) printJson({ worker: name, temporal, namespace, taskQueue });
    print(`Worker ${paint("bold", name)} is taking runs from the task queue ${taskQueue} at ${temporal}`);
    try {
      if (!signal.aborted) await Promise.race([once(signal, "abort"), running]);
    } finally {
      await watcher.stop();
      log.info({ cutShort: await stop(AbortSignal.timeout(drainMs)) }, "stopped");
    }
    return 0;
  } finally {
    await stopPruning();
    await client.close();
  }
}
