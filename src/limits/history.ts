/** Of finding, starting again and removing runs. */
export const historyLimits = {
  titleChars: 200,
  /** Of one run's text that a search reads. */
  searchedChars: 256 * 1024,
  /** A longer input or argument is a document rather than a name, and only its start is searched. */
  searchedValueChars: 200,
  findChars: 200,
  /** Runs of an earlier release whose listings are stored in one write. */
  listedAtOnce: 100,
  idempotencyKeyChars: 255,
  /** Runs that are pruned in one write. */
  removedAtOnce: 64,
  /** `retention` is applied ten times within its length, between these bounds. */
  pruneEveryMinMs: 1000,
  pruneEveryMaxMs: 3_600_000,
  /** A larger store is rewritten after an erasure only while no run is at work. */
  scrubbedAtWorkBytes: 256 * 1024 * 1024,
  scrubMs: 3_600_000,
  /** How long an MCP call with no reply is joined when it comes again: past a night, and short of a daily job's next turn. */
  undeliveredMs: 12 * 3_600_000,
  /** How long such a call waits to hear whether the earlier one is still being answered. */
  deliveryNewsMs: 100,
  /** Large values or files that a backup of PostgreSQL holds in memory. */
  bulkyRowsAtOnce: 8,
} as const;
