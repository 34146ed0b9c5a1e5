/** Of the ledger of effects. */
export const ledgerLimits = {
  /** How long a peer is trusted to remember an idempotency key, unless `idempotencyWindow` says otherwise. */
  idempotencyWindowMs: 900_000,
  /** An owner that only its lease vouches for, as in another container, and that has been silent this long, may be dead. */
  silenceMs: 5000,
  /** The least pause between looks at a key that another call holds. */
  pollMs: 50,
  /** How long a run keeps its process while the call that holds its key is in flight, and while it is queued or in doubt. */
  patienceMs: 600_000,
  briefPatienceMs: 10_000,
  /** Once it has let go, a server looks at the key again this soon, and less often the longer it has waited. */
  recheckMinMs: 2000,
  recheckMaxMs: 300_000,
  /** Of an earlier result, or a key's value, in a question. */
  excerptChars: 200,
  /** Items that a question about a batch names. Its `items` has them all. */
  itemsNamed: 5,
  /** Runs of an earlier release that are added to the ledger in one transaction. */
  backlogRuns: 200,
} as const;
