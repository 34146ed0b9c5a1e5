// Lists that must stay quick however many runs are stored: they read listings, or a cache.

import { ProblemError } from "../common/problem.ts";
import type { Engine } from "../host/host.ts";
import { lastIdOf, shownWaits } from "../journal/batches.ts";
import { needsPerson } from "../journal/questions.ts";
import type { Wait } from "../journal/run.ts";
import { publicWait } from "../journal/view.ts";
import { serverLimits } from "../limits/server.ts";
import { loadRecord } from "../orchestrator/reading.ts";
import type { Runner } from "../orchestrator/runner.ts";
import { headingsOf } from "../orchestrator/search.ts";
import { type Answerer, mayAnswer, type Requester } from "../policy/approvers.ts";
import type { Heading } from "../store/listings.ts";
import type { RunRow, Store } from "../store/store.ts";
import { owns } from "./access.ts";
import type { InboxItem, RunSummary } from "./api-types.ts";

export async function summariesOf(store: Store, rows: readonly RunRow[]): Promise<RunSummary[]> {
  const headings = await headingsOf(store, rows);
  return rows.map(({ run, user, status, startedAt }) => {
    const { title, playbook, dryRun, unknown } = headings.get(run) as Heading;
    const started = new Date(startedAt).toISOString();
    return { run, user, status, started, title, playbook, ...(dryRun && { dryRun }), ...(unknown && { unknown }) };
  });
}

export interface OpenRun extends RunSummary, Requester {
  waiting: Wait[];
  /** When each was opened, in the same order. */
  opened: string[];
}

/** The open waits of unfinished runs. A run is read again only once its journal has grown. */
export class Inbox {
  readonly #runner: Runner;
  readonly #store: Store;
  #known = new Map<string, { row: RunRow; open?: OpenRun }>();

  constructor({ runner, store }: Engine) {
    this.#store = store;
    this.#runner = runner;
  }

  async #open(row: RunRow): Promise<OpenRun | undefined> {
    const { journals } = this.#runner;
    try {
      // Not a whole Run, whose verdicts cost far more than its waits.
      const record = this.#runner.held?.(row.run)?.record ?? (await loadRecord(journals, row.run));
      const waiting = shownWaits(record).filter(needsPerson).map(publicWait);
      const opened = waiting.map(({ id }) => new Date(record.waitsEver.get(lastIdOf(id))?.openedAt ?? 0).toISOString());
      const { delegation } = record.start;
      const [summary] = waiting.length > 0 ? await summariesOf(this.#store, [row]) : [];
      return summary && { ...summary, delegation, waiting, opened };
    } catch (error) {
      if (error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_")) return undefined;
      throw error;
    }
  }

  /** Newest first. */
  async runs(): Promise<OpenRun[]> {
    const now = new Map<string, { row: RunRow; open?: OpenRun }>();
    for (const row of await this.#runner.journals.list({
      limit: serverLimits.inboxRuns,
      unfinished: true,
      awake: true,
    })) {
      const known = this.#known.get(row.run);
      const same = known?.row.length === row.length && known.row.status === row.status;
      now.set(row.run, same ? known : { row, open: await this.#open(row) });
    }
    this.#known = now;
    return [...now.values()].flatMap(({ open }) => open ?? []);
  }

  async of(answerer: Answerer): Promise<InboxItem[]> {
    return (await this.runs()).flatMap(({ run, user, delegation, title, waiting, opened }) => {
      const own = owns(answerer.user, user);
      return waiting
        .map((wait, at) => ({
          ...wait,
          opened: opened[at] as string,
          run,
          user,
          ...(own && { title }),
          answerable: mayAnswer({ user, delegation }, wait, answerer),
        }))
        .filter(({ answerable }) => own || answerable);
    });
  }
}
