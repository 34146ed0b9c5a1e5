// Whom and what each run's calls have reached, as hashes, so that an approval can say whether its target is new.

export interface Targets {
  /** Those of these hashes that a run has recorded. */
  known(hashes: readonly string[]): Promise<string[]>;
}

type Select = (sql: string, values: string[]) => Promise<unknown[]>;

/** `mark` begins a numbered parameter. */
export const targetsIn = (table: string, mark: "?" | "$", select: Select): Targets => ({
  async known(hashes) {
    if (hashes.length === 0) return [];
    // A target that is paid every day has many rows, of which one is enough.
    const lookups = hashes.map(
      (_, at) => `SELECT (SELECT hash FROM ${table} WHERE hash = ${mark}${at + 1} LIMIT 1) AS hash`,
    );
    const rows = (await select(lookups.join(" UNION ALL "), [...hashes])) as { hash: string | null }[];
    return rows.flatMap(({ hash }) => hash ?? []);
  },
});
