// The table that lists and searches read: one row for each run, stored when it starts and whenever its owner lets go.
import { type Listing, searchable } from "../journal/listing.ts";
import type { RunStatus } from "../journal/run.ts";
import { noticeKeyPrefix } from "./outbox.ts";
import type { SharedSql, SqlStatement } from "./sql.ts";

export type Heading = Omit<Listing, "words" | "asleep">;

/** A run must meet all that is given. */
export interface RunFilters {
  unfinished?: boolean;
  user?: string;
  /** Any of these. */
  statuses?: readonly RunStatus[];
  /** Milliseconds since 1970. */
  since?: number;
  /** Ids: any of these. */
  runs?: readonly string[];
  playbook?: string;
  /** Text that its `words` hold. */
  find?: string;
  unknown?: boolean;
  /** Leaves out those that were left waiting only for timers and events. */
  awake?: boolean;
  /** A run's id: only those that were stored before it. */
  before?: string;
}

/** The clauses that choose from the table `runs`, newest first. */
export function searching(filters: RunFilters, limit: number): SqlStatement {
  const { unfinished, user, statuses, since, runs, playbook, find, unknown, before } = filters;
  const values: (string | number)[] = [];
  const bind = (value: string | number): string => `$${values.push(value)}`;
  const among = (list: readonly string[]): string => `(${list.map(bind).join(", ") || "NULL"})`;
  const all = (...conditions: (string | false | undefined)[]): string => conditions.filter(Boolean).join(" AND ");
  const listed = all(
    playbook !== undefined && `playbook = ${bind(JSON.stringify(playbook))}`,
    unknown !== undefined && `has_unknown = ${Number(unknown)}`,
    find !== undefined && `words LIKE ${bind(`%${searchable(find).replace(/[%_!]/g, "!$&")}%`)} ESCAPE '!'`,
  );
  const where = all(
    // The runs that deliver notices are the host's own, and matter only while they are at work.
    `(key IS NULL OR key NOT LIKE '${noticeKeyPrefix}%' OR status IN ('running', 'waiting'))`,
    listed && `number IN (SELECT run FROM hostproof.listings WHERE ${listed})`,
    filters.awake &&
      "(owned_by IS NOT NULL OR NOT EXISTS (SELECT 1 FROM hostproof.listings WHERE run = number AND asleep = 1))",
    unfinished && "status IN ('running', 'waiting')",
    user !== undefined && `"user" = ${bind(JSON.stringify(user))}`,
    statuses && `status IN ${among(statuses)}`,
    since !== undefined && `started_at >= ${bind(Math.floor(since))}`,
    runs && `id IN ${among(runs)}`,
    before !== undefined && `number < (SELECT number FROM hostproof.runs WHERE id = ${bind(before)})`,
  );
  return [`WHERE ${where} ORDER BY number DESC LIMIT ${bind(limit)}`, ...values];
}

/** `title`, `playbook`, `dry_run`, `has_unknown`, `words` and `asleep`. Titles and names go in as JSON, which can hold a NUL. */
export const listingColumns = ({
  title,
  playbook,
  dryRun,
  unknown,
  words,
  asleep,
}: Listing): (string | number | null)[] => [
  JSON.stringify(title),
  playbook === undefined ? null : JSON.stringify(playbook),
  Number(dryRun),
  Number(unknown),
  words,
  Number(asleep),
];

interface Row {
  id: string;
  title: string;
  playbook: string | null;
  dry_run: number;
  has_unknown: number;
}

const ofRun = "run = (SELECT number FROM hostproof.runs WHERE id = $1)";

export class Listings {
  readonly #sql: SharedSql;

  constructor(sql: SharedSql) {
    this.#sql = sql;
  }

  /** By run. One that an earlier release stored has none until `fill` gives it one. */
  async of(runs: readonly string[]): Promise<Map<string, Heading>> {
    if (runs.length === 0) return new Map();
    const sql = `SELECT id, title, playbook, dry_run, has_unknown FROM hostproof.runs JOIN hostproof.listings ON run = number
                 WHERE id IN (${runs.map((_, at) => `$${at + 1}`).join(", ")}) AND title IS NOT NULL`;
    const rows = await this.#sql.read<Row>(sql, ...runs);
    const headingOf = ({ title, playbook, dry_run, has_unknown }: Row): Heading => ({
      title: JSON.parse(title) as string,
      playbook: playbook === null ? undefined : (JSON.parse(playbook) as string),
      dryRun: dry_run === 1,
      unknown: has_unknown === 1,
    });
    return new Map(rows.map((row) => [row.id, headingOf(row)]));
  }

  /** Runs that await `fill`, newest first. */
  async missing(limit: number): Promise<string[]> {
    const sql = `SELECT id FROM hostproof.listings JOIN hostproof.runs ON number = run
                 WHERE title IS NULL ORDER BY run DESC LIMIT $1`;
    return (await this.#sql.read<Row>(sql, limit)).map(({ id }) => id);
  }

  /** Leaves alone a run that has got its listing meanwhile. */
  async fill(listings: ReadonlyMap<string, Listing>): Promise<void> {
    const sql = `UPDATE hostproof.listings SET title = $2, playbook = $3, dry_run = $4, has_unknown = $5, words = $6, asleep = $7
                 WHERE ${ofRun} AND title IS NULL`;
    // In one order, so that two processes which fill at once do not deadlock.
    const sorted = [...listings].sort(([a], [b]) => (a < b ? -1 : 1));
    await this.#sql.write(
      ["SELECT 1"],
      ...sorted.map(([run, one]): SqlStatement => [sql, run, ...listingColumns(one)]),
    );
  }

  /** For a run whose effects are settled after its end. */
  async setUnknown(run: string, unknown: boolean): Promise<void> {
    await this.#sql.write([`UPDATE hostproof.listings SET has_unknown = $2 WHERE ${ofRun}`, run, Number(unknown)]);
  }
}
