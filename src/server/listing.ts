// Lists that must stay quick however many runs are stored: they read one entry of a run, or a cache.
import { ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import { readChain } from "../journal/chain.ts";
import type { Wait } from "../journal/run.ts";
import { publicWait } from "../journal/view.ts";
import { serverLimits } from "../limits/server.ts";
import { loadPart, loadRecord } from "../orchestrator/reading.ts";
import type { Runner } from "../orchestrator/runner.ts";
import { type Answerer, mayAnswer, type Requester } from "../policy/approvers.ts";
import type { Journals, RunRow } from "../store/store.ts";
import { owns } from "./access.ts";
import type { InboxItem, RunSummary } from "./api-types.ts";

export interface ListQuery {
  limit: number;
  unfinished?: boolean;
  before?: string;
}

export async function summaryOf(journals: Journals, { run, user, status }: RunRow): Promise<RunSummary> {
  // A damaged run is still listed. Opening it says what is wrong.
  const [first] = readChain(await loadPart(journals, run, 0, 1)).entries;
  const start = first?.facts?.start;
  const { request, playbook, plan } = start?.asked ?? {};
  const title = request ?? playbook ?? plan?.name ?? plan?.description ?? (plan ? "A written plan" : "Unreadable run");
  return {
    run,
    user,
    status,
    started: new Date(first?.at ?? 0).toISOString(),
    title: title.slice(0, serverLimits.titleChars),
    ...(start?.settings.dryRun && { dryRun: true }),
  };
}

export const rowsOf = async (journals: Journals, user: string, query: ListQuery): Promise<RunRow[]> =>
  journals.list({ ...query, user: user === localUser ? undefined : user });

export interface OpenRun extends RunSummary, Requester {
  waiting: Wait[];
}

/** The open waits of unfinished runs. A run is read again only once its journal has grown. */
export class Inbox {
  readonly #runner: Runner;
  #known = new Map<string, { row: RunRow; open?: OpenRun }>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  async #open(row: RunRow): Promise<OpenRun | undefined> {
    const { journals } = this.#runner;
    try {
      // Not a whole Run, whose verdicts cost far more than its waits.
      const record = this.#runner.held?.(row.run)?.record ?? (await loadRecord(journals, row.run));
      const waiting = [...record.waits.values()].map(publicWait);
      const { delegation } = record.start;
      return waiting.length > 0 ? { ...(await summaryOf(journals, row)), delegation, waiting } : undefined;
    } catch (error) {
      if (error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_")) return undefined;
      throw error;
    }
  }

  /** Newest first. */
  async runs(): Promise<OpenRun[]> {
    const now = new Map<string, { row: RunRow; open?: OpenRun }>();
    for (const row of await this.#runner.journals.list({ limit: serverLimits.inboxRuns, unfinished: true })) {
      const known = this.#known.get(row.run);
      const same = known?.row.length === row.length && known.row.status === row.status;
      now.set(row.run, same ? known : { row, open: await this.#open(row) });
    }
    this.#known = now;
    return [...now.values()].flatMap(({ open }) => open ?? []);
  }

  async of(answerer: Answerer): Promise<InboxItem[]> {
    return (await this.runs()).flatMap(({ run, user, delegation, title, waiting }) => {
      const own = owns(answerer.user, user);
      return waiting
        .map((wait) => ({
          ...wait,
          run,
          user,
          ...(own && { title }),
          answerable: mayAnswer({ user, delegation }, wait, answerer),
        }))
        .filter(({ answerable }) => own || answerable);
    });
  }
}
