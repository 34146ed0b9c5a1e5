export const triggerLimits = {
  /** How overdue a schedule's firing may be, unless the trigger sets `late`. */
  lateMs: 3_600_000,
  /** The longest that a server goes without looking at a schedule, in case the date was set or the machine slept. */
  lookMs: 1000,
  /** Of each trigger. */
  firingsKept: 100,
  firingsListed: 10,
  /** Firings that were missed together are counted up to this many. */
  missedCounted: 1000,
  /** How far a signature's time may be from ours, as Standard Webhooks and Stripe advise. */
  signatureAgeMs: 300_000,
} as const;

export const noticeLimits = {
  /** How often the outbox is looked at. */
  lookMs: 500,
  /** While a run is at work, its nth wait is held n times this long, for others to join it. */
  gatherMs: 3000,
  gatherMaxMs: 300_000,
  /** A capability gets so many messages at once, and then one every `paceMs`. */
  burst: 10,
  paceMs: 6000,
  /** Requests in flight to one URL. */
  postsAtOnce: 8,
  timeoutMs: 30_000,
  /** A process that dies in mid-delivery is replaced after this long. */
  leaseMs: 5000,
  /** The pause after the first failure. It doubles with each. */
  retryMs: 1000,
  retryMaxMs: 900_000,
  /** A notice that has not been delivered by then is dropped. */
  keptMs: 30 * 86_400_000,
  /** How long a command or `host.close()` stays to deliver what is due. */
  closeMs: 5000,
  /** Of one notice, in its data and in its text. The rest are counted. */
  itemsListed: 100,
  linesListed: 5,
  /** Of one wait's arguments, or one run's summary. */
  detailChars: 2000,
  /** A notice may start a run through a webhook, whose notice may start another: so many in a row. */
  hops: 3,
  listed: 200,
} as const;
