/** Of the engine on Temporal and PostgreSQL. */
export const clusterLimits = {
  /** Reaching Temporal or PostgreSQL. */
  connectMs: 10_000,
  /** One query, or one request to Temporal. */
  requestMs: 30_000,
  /** To PostgreSQL, from each process. */
  connections: 5,
  /** How often a process looks whether what it waits for is free or done. */
  pollMs: 100,
  /** How often a process looks for credentials that another has changed. */
  credentialsPollMs: 500,
  /** The pause before a write that failed is tried again. */
  retryMs: 500,

  /** A worker that is silent this long loses its runs. */
  heartbeatMs: 10_000,
  /** How long a workflow's task waits for the worker that has it in memory. */
  stickyMs: 2000,
  /** How long a worker that stops waits for PostgreSQL, and then for Temporal. */
  stopMs: 5000,
  /** The longest pause between offers of a run that no worker would take. */
  offerMs: 10_000,

  /** A client that hears nothing of a run asks after this long whether there is any worker. */
  noWorkerMs: 10_000,
  /** And after this long it stops waiting. */
  stallMs: 60_000,
  /** How often workers look for unfinished runs that have no workflow, and how many they wake at once. */
  sweepMs: 15_000,
  sweepRuns: 200,
  /** Runs at work in one worker. */
  runsActive: 1000,

  /** Entries that `migrate` holds at once, and the runs between its notes of progress. */
  copyEntries: 500,
  copyNoteRuns: 1000,
} as const;
