// The ledger as all the runs of a process share it: what they ask at the same moment costs one query.
import { ProblemError } from "../../common/problem.ts";
import { ledgerLimits } from "../../limits/ledger.ts";
import type { Kinship, LedgerAppend } from "../../store/ledger.ts";
import type { Services } from "../services.ts";
import { readFiledRun } from "./earlier.ts";
import { kinshipOf } from "./keys.ts";

class SharedLedger {
  readonly #services: Services;
  #caughtUp: Promise<void> | undefined;
  #glance: { keys: Set<string>; filed: Promise<Set<string>> } | undefined;
  readonly #contests = new Map<string, { runs: string[]; contested: Promise<boolean> }>();

  constructor(services: Services) {
    this.#services = services;
  }

  /** Resolves once the ledger holds the runs that an earlier release stored. Await it before any other question. */
  ready(): Promise<void> {
    this.#caughtUp ??= this.#catchUp().catch((error: unknown) => {
      this.#caughtUp = undefined;
      throw error;
    });
    return this.#caughtUp;
  }

  async #catchUp(): Promise<void> {
    const { ledger } = this.#services.store;
    for (;;) {
      const runs = await ledger.backlog(ledgerLimits.backlogRuns);
      if (runs.length === 0) return;
      const appends: (LedgerAppend & { run: string })[] = [];
      for (const run of runs) appends.push({ run, ...(await this.#appendOf(run)) });
      await ledger.catchUp(appends);
    }
  }

  async #appendOf(run: string): Promise<LedgerAppend> {
    try {
      const { record, filings, hasher } = await readFiledRun(this.#services, run);
      const { request, words } = kinshipOf(hasher, record);
      const closes = record.status === "completed" ? filings.callKeys() : undefined;
      return { request, words, rows: filings.allRows(), closes };
    } catch (error) {
      // A run that is damaged, or sealed with another key, is no reason to refuse every write.
      if (error instanceof ProblemError && !error.problems[0]?.code.startsWith("STORE_")) return {};
      throw error;
    }
  }

  /** What it gives may also hold the keys that others asked about. */
  glance(keys: Iterable<string>): Promise<Set<string>> {
    if (!this.#glance) {
      const asked = new Set<string>();
      const filed = Promise.resolve().then(async () => {
        this.#glance = undefined;
        return new Set(await this.#services.store.ledger.glance([...asked]));
      });
      this.#glance = { keys: asked, filed };
    }
    for (const key of keys) this.#glance.keys.add(key);
    return this.#glance.filed;
  }

  contested(run: string, kinship: Kinship): Promise<boolean> {
    const name = JSON.stringify(kinship);
    let contest = this.#contests.get(name);
    if (!contest) {
      const runs: string[] = [];
      const contested = this.ready().then(() => {
        this.#contests.delete(name);
        return this.#services.store.ledger.contested(runs, kinship);
      });
      contested.catch(() => this.#contests.delete(name));
      contest = { runs, contested };
      this.#contests.set(name, contest);
    }
    contest.runs.push(run);
    return contest.contested;
  }
}

const shared = new WeakMap<Services, SharedLedger>();

export function sharedLedger(services: Services): SharedLedger {
  if (!shared.has(services)) shared.set(services, new SharedLedger(services));
  return shared.get(services) as SharedLedger;
}
