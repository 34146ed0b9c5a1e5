/** Bounds on what a calling agent or host may ask of this one. */
export const peerLimits = {
  /** Parties on a chain that is read at all. `limits.depth` is the one that users set. */
  chainMax: 64,
  scopesMax: 1000,
  /** A host's name, a scope, a message id or a context id. */
  nameChars: 256,
  /** While a run is at work, its caller hears so this often, well within the usual idle time-outs. */
  heartbeatMs: 15_000,
  /** How long a cancel, or the `status` tool, waits for the run to settle before it reports how things stand. */
  settleMs: 30_000,
  /** Steps listed in a tool's result. The HTTP API and `show` have them all. */
  stepsListed: 100,
  /** Calls in flight get this long once a stdio client has left. Clients kill a server about 4 s after. */
  stdioDrainMs: 3000,
  /** The files of a run's output that go with its result, in all. The HTTP API serves the rest. */
  attachedBytes: 32 * 1024 * 1024,
  stdioMessageBytes: 10 * 1024 * 1024,
  tasksPageMax: 100,
  /** A list of tasks is drawn from this many of the user's latest runs. */
  tasksSearched: 1000,
  /** Refused requests and answers that a caller can still look up. */
  refusalsKept: 1000,
} as const;

export const tracingLimits = {
  /** Spans in one request to the collector. */
  batchSpans: 512,
  /** Ended runs that wait for export. Past this, a slow collector loses spans and costs no memory. */
  runsQueuedMax: 10_000,
  /** How long a closing host waits for its spans to leave. */
  flushMs: 5000,
  /** W3C Trace Context asks that this much of a `tracestate` be passed on. */
  tracestateChars: 512,
} as const;
