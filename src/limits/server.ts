export const serverLimits = {
  port: 4747,
  bodyBytes: 4 * 1024 * 1024,
  bodyDepth: 100,
  bodyValues: 500_000,
  /** A plan posted as text. YAML is parsed in one turn, and far more slowly than JSON. */
  sourceChars: 64 * 1024,
  /** Of its steps' large arguments and results, in one Run. The rest are fetched a step at a time. */
  runValueBytes: 4 * 1024 * 1024,
  /** How long `/healthz` waits for the store, and how long the store may be silent before it says 503. */
  healthWaitMs: 100,
  storeSilentMs: 10_000,
  keyChars: 255,
  /** Of one user. */
  requestsPerMinute: 30_000,
  /** From one address. */
  wrongTokensPerMinute: 100,
  /** Runs at work in this process. Those that only wait for a person do not count. */
  runsActive: 5000,
  /** Open event streams of one user. */
  streams: 2000,
  runsListed: 50,
  runsListedMax: 500,
  /** The newest unfinished runs, whose waits the inbox shows. */
  inboxRuns: 10_000,
  /** In one `POST /api/answers`, and on one page of the record. */
  answersAtOnce: 1000,
  runsAnsweredAtOnce: 25,
  /** In one `GET /api/waits`. */
  waitsAtOnce: 200,
  /** The last requests of a dialogue, which its page shows. */
  turnsListed: 50,
  /** How often the store is asked for due runs, and for changes that other processes made. */
  sweepMs: 500,
  /** Runs taken up in one sweep, so that a backlog does not hold up requests. */
  sweepRuns: 200,
  /** How long a run that could not be taken up is left alone. */
  resumeRetryMs: 60_000,
  /** Journal entries read for one write to a stream. */
  streamEntries: 200,
  heartbeatMs: 15_000,
  /** Inside the 30 s that Kubernetes gives a pod. */
  drainMs: 25_000,
  /** Log lines are dropped while this much waits for a reader of stderr. */
  logBacklogBytes: 8 * 1024 * 1024,
} as const;
