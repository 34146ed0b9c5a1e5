// Lists that must stay quick however many runs are stored: they read one entry of a run, or a cache.
import { ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import { serverLimits } from "../limits/server.ts";
import { readEntries } from "../runtime/dialogue.ts";
import { unseal } from "../runtime/journal/chain.ts";
import type { Entry } from "../runtime/journal/entry.ts";
import { RunRecord } from "../runtime/journal/record.ts";
import { publicWait } from "../runtime/journal/view.ts";
import type { Wait } from "../runtime/run.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { RunRow, Store } from "../runtime/store.ts";
import { mayAnswer, owns } from "./access.ts";
import type { InboxItem, RunSummary } from "./api-types.ts";

export interface ListQuery {
  limit: number;
  unfinished?: boolean;
  before?: string;
}

export function readPart(store: Store, run: string, seq: number, count: number): Entry[] {
  const { entries, problem } = unseal(store.part(run, seq, count));
  if (problem) throw new ProblemError(problem);
  return entries;
}

export function summaryOf(store: Store, { run, user, status }: RunRow): RunSummary {
  // A damaged run is still listed. Opening it says what is wrong.
  const [first] = unseal(store.part(run, 0, 1)).entries;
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

export const rowsOf = (store: Store, user: string, query: ListQuery): RunRow[] =>
  store.list({ ...query, user: user === localUser ? undefined : user });

export interface OpenRun extends RunSummary {
  waiting: Wait[];
}

/** The open waits of unfinished runs. A run is read again only once its journal has grown. */
export class Inbox {
  readonly #store: Store;
  readonly #runtime: Runtime;
  #known = new Map<string, { length: number; open?: OpenRun }>();

  constructor(runtime: Runtime) {
    this.#store = runtime.services.store;
    this.#runtime = runtime;
  }

  #open(row: RunRow): OpenRun | undefined {
    try {
      // Not a whole Run, whose verdicts cost far more than its waits.
      const record =
        this.#runtime.live(row.run)?.driver.record ?? RunRecord.of(readEntries(this.#store, row.run).entries);
      const waiting = [...record.waits.values()].map(publicWait);
      return waiting.length > 0 ? { ...summaryOf(this.#store, row), waiting } : undefined;
    } catch (error) {
      if (error instanceof ProblemError && error.problems[0]?.code.startsWith("JOURNAL_")) return undefined;
      throw error;
    }
  }

  /** Newest first. */
  runs(): OpenRun[] {
    const rows = this.#store.list({ limit: serverLimits.inboxRuns, unfinished: true });
    const earlier = this.#known;
    this.#known = new Map(
      rows.map((row) => {
        const known = earlier.get(row.run);
        return [row.run, known?.length === row.length ? known : { length: row.length, open: this.#open(row) }];
      }),
    );
    return [...this.#known.values()].flatMap(({ open }) => open ?? []);
  }

  of(user: string): InboxItem[] {
    return this.runs().flatMap(({ run, user: requester, title, waiting }) => {
      const own = owns(user, requester);
      return waiting
        .map((wait) => ({
          ...wait,
          run,
          user: requester,
          ...(own && { title }),
          answerable: mayAnswer(user, requester, wait),
        }))
        .filter(({ answerable }) => own || answerable);
    });
  }
}
