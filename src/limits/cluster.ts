/** Of the engine on Temporal and PostgreSQL. */
export const clusterLimits = {
  /** Reaching Temporal or PostgreSQL. */
  connectMs: 10_000,
  /** One query, or one request to Temporal. */
  requestMs: 30_000,
  /** To PostgreSQL, from each process. */
  connections: 5,
  /** How often a client looks for news of its runs, and a worker for their messages. */
  pollMs: 100,
  /** How often a process looks for credentials that another has changed. */
  credentialsPollMs: 500,
  /** The pause before a write that failed is tried again. */
  retryMs: 500,
  /** Entries that a client reads at once. */
  pageEntries: 2000,

  /** A worker that is silent this long loses its runs. */
  heartbeatMs: 10_000,
  /** How long a run waits for its own worker to take its next turn. */
  turnMs: 5000,
  /** The longest pause between offers of a run that no worker would take. */
  offerMs: 10_000,
  /** A turn with no news ends after this long, and the next begins. */
  longPollMs: 600_000,
  /** Events in one turn. A payload in Temporal is at most 2 MB, and a character at most 6 bytes. */
  pageChars: 256 * 1024,

  // Histories replay by these two, so a change needs Temporal's `patched`.
  /** Turns in a row that fail before another worker takes the run. */
  turnsMissed: 2,
  /** Turns before a workflow continues as new. Each adds 6 of the 51,200 events that a history can hold. */
  turns: 1500,

  /** A worker lets go of a run whose workflow has been silent this long. */
  orphanMs: 600_000,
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
