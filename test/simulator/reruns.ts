// What people do about a job that seems not to have worked: start it again, retry it, or restore a backup.
import type { Settings } from "../../src/config/types.ts";
import { prepareRetry } from "../../src/host/retry.ts";
import type { Start } from "../../src/journal/entry.ts";
import type { RunRow } from "../../src/store/store.ts";
import type { Disk } from "./disk.ts";
import { count, type Fate } from "./fate.ts";
import type { Command } from "./people.ts";
import type { Request, Script } from "./script.ts";

export interface Site {
  fate: Fate;
  disk: Disk;
  command: Command;
  /** Takes a backup, and gives what kills every process and restores it. */
  backUp(): () => Promise<void>;
}

export const isStalled = (row: RunRow | undefined): boolean =>
  row !== undefined && row.status !== "completed" && !(row.status === "running" && row.owned);

export function planRerun(site: Site, request: Request, start: Start, { limits, rules }: Script): void {
  const { fate, disk, command } = site;
  const { random, time } = fate;
  const { run, atMs, rerun } = request;
  const startAgain = (): void => {
    count(fate.tally, "started again");
    command((runner) => runner.start({ ...start, run: `${run}-again` }, {}));
  };
  /** Looks a few times, ever more rarely, and acts the first time that `isDue`. */
  const when = (
    of: string,
    isDue: (row: RunRow | undefined) => boolean,
    act: () => void,
    pauseMs = random.pick([40, 400]),
  ): void =>
    void time.after(random.between(1, pauseMs), async () => {
      if (isDue(await disk.as("").row(of))) act();
      else if (pauseMs < 10_000) when(of, isDue, act, pauseMs * 2);
    });
  const retry = (retryOf: string, left: number): void => {
    const settings = { users: {}, policy: [], entities: [], limits, model: start.model } as unknown as Settings;
    const act = (): void => {
      count(fate.tally, "retried");
      const retried = { run: `${retryOf}-retry`, retryOf };
      command(async (runner) =>
        runner.start((await prepareRetry(settings, runner.orchestrator.services, retried, request)).start, {}),
      );
      if (left > 1) retry(retried.run, left - 1);
    };
    when(retryOf, (row) => row?.status === "failed" || row?.status === "canceled", act);
  };

  time.after(atMs, () => {
    if (rerun === "retry") retry(run, 2);
    // A `once` rule holds whatever became of the first start, so then it may even be at work.
    else if (rerun === "again") when(run, rules.some(({ once }) => once) ? () => true : isStalled, startAgain);
    else if (rerun === "restore") {
      time.after(random.between(0, random.pick([30, 400])), () => {
        const restore = site.backUp();
        time.after(random.between(1, random.pick([100, 3000])), async () => {
          count(fate.tally, "restored");
          await restore();
          if (random.chance(0.5)) time.after(random.between(1, 500), startAgain);
        });
      });
    }
  });
}
