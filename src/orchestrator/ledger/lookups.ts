// Puts one run's calls to `decide`, with the rows that the store gave.
import { entityOf } from "../../common/capability.ts";
import { type TaskRecord, targetOf } from "../../journal/record.ts";
import { type Claimant, decide, type Found, keysToRead, type Verdict } from "../../kernel/ledger.ts";
import {
  everyRun,
  type Kinship,
  type Lookup,
  type Reading,
  type RowOfRun,
  type StoredRow,
} from "../../store/ledger.ts";
import type { RunContext } from "../context.ts";
import { isAdoptedByRetry } from "../retry.ts";
import type { Filing } from "./filings.ts";
import { areRelated, kinshipOf } from "./keys.ts";

export type FoundRow = Found & StoredRow & { sameRequest: boolean };

export type Judge = (filing: Filing, said?: Pick<Claimant, "despite" | "adopts">) => Verdict<FoundRow>;

export const keysOfFiling = ({ keys }: Filing): string[] => keysToRead({ keys, undoes: keys.undoes });

function byKey(rows: readonly RowOfRun[]): Map<string, RowOfRun[]> {
  const groups = new Map<string, RowOfRun[]>();
  for (const found of rows) {
    const group = groups.get(found.row.key);
    if (group) group.push(found);
    else groups.set(found.row.key, [found]);
  }
  return groups;
}

export class Lookups {
  readonly #context: RunContext;
  #kinship: { of: number; value: Kinship } | undefined;

  constructor(context: RunContext) {
    this.#context = context;
  }

  /** It is complete once the run has a plan. */
  get kinship(): Kinship {
    const { record, hasher } = this.#context;
    const of = Math.min(record.plans.length, 1);
    if (this.#kinship?.of !== of) this.#kinship = { of, value: kinshipOf(hasher, record) };
    return this.#kinship.value;
  }

  lookupOf(filings: readonly Filing[]): Lookup {
    const keys = [...new Set(filings.flatMap(keysOfFiling))];
    const { run, firstRun } = this.#context.record.start;
    return { run, firstRun, keys, whole: filings.some(({ keys }) => keys.undoes) };
  }

  /** `add` makes rows that are being written count for the calls that are judged after them. */
  reading(reading: Reading): { judge: Judge; add(rows: readonly StoredRow[]): void } {
    const rows = byKey(reading.rows.filter(({ row }) => !this.#isBeside(row)));
    const add = (added: readonly StoredRow[]): void => {
      for (const row of added) {
        if (this.#isBeside(row)) continue;
        const others = rows.get(row.key)?.filter(({ row: { run, task } }) => run !== row.run || task !== row.task);
        rows.set(row.key, [
          ...(others ?? []),
          { row, standing: reading.standing, until: everyRun, kinship: this.kinship },
        ]);
      }
    };
    return { judge: this.#judge(rows, reading), add };
  }

  get #firstTask(): number {
    return this.#context.record.plans.at(-1)?.steps.values().next().value?.index ?? 0;
  }

  /** A plan may make one call many times. Leaving those rows out keeps a long list of them from costing its square. */
  #isBeside({ run, task, key, undoes }: StoredRow): boolean {
    return run === this.#context.record.start.run && task >= this.#firstTask && key.startsWith("c") && !undoes;
  }

  #judge(rows: Map<string, RowOfRun[]>, { standing, since, restoredUpTo, followsRestored }: Reading): Judge {
    const { start } = this.#context.record;
    const firstTask = this.#firstTask;
    const retry = start.retryOf !== undefined && !start.executes;
    // Behind the gateway it is an agent who retries, and that is no person's leave to send what was refused.
    const mayResend = retry && !start.gateway;
    const mayLackRun = restoredUpTo !== undefined && (standing.order <= restoredUpTo || retry || followsRestored);
    const known = new Map<string, boolean>();
    const hasCredentials = (user: string, entity: string): boolean => {
      const name = `${entity}/${user}`;
      if (!known.has(name)) known.set(name, this.#context.services.hasCredentials?.(user, entity) === true);
      return known.get(name) as boolean;
    };
    return (filing, said) => {
      const { task, keys } = filing;
      const { repeatable, undoes } = keys;
      const cautious = mayLackRun || (restoredUpTo !== undefined && (keys.once ?? undoes) !== undefined);
      // A plan's identical calls are no repeats of each other, also when a retry makes the rest of them.
      const isPlain = retry && !keys.once && !keys.given && !undoes;
      const found = keysOfFiling(filing)
        .flatMap((key) => rows.get(key) ?? [])
        .filter(({ row }) => !(isPlain && isAdoptedByRetry(this.#context, row)))
        .map((one) => this.#found(filing, one, since, hasCredentials));
      const claimant = {
        run: start.run,
        task,
        keys,
        standing,
        firstTask,
        repeatable,
        retry,
        mayResend,
        cautious,
        undoes,
      };
      return decide({ ...claimant, ...said }, found);
    };
  }

  #found(
    { task, keys }: Filing,
    { row, standing, until, kinship }: RowOfRun,
    since: number,
    hasCredentials: (user: string, entity: string) => boolean,
  ): FoundRow {
    const { record, services } = this.#context;
    const forMs = keys.rules?.[keys.once?.indexOf(row.key) ?? -1]?.forMs;
    const users = [record.start.user, row.user];
    const entity = entityOf(targetOf(record.tasks[task] as TaskRecord).capability);
    return {
      ...row,
      standing,
      related: areRelated(this.kinship, kinship),
      contemporary: until >= since,
      sameRequest: row.adopts === undefined && areRelated({ ...this.kinship, session: undefined }, kinship),
      expired: forMs !== undefined && services.clock.now() - row.at >= forMs,
      personal: users[0] !== users[1] && users.some((user) => hasCredentials(user, entity)),
    };
  }
}
