export const registryLimits = {
  /** Reaching and describing one entity that sets no time of its own. `npx` may have to fetch a server first. */
  connectTimeoutMs: 30_000,
  /** One probe call whose capability sets no `timeout`. */
  probeTimeoutMs: 10_000,
  /** How long a remote peer's description is believed, as it may be unable to say that it changed. */
  freshMs: 30_000,
  /** An entity is described again before each write, unless it has more capabilities than this. */
  recheckOffersMax: 200,
  /** Then it is described again before a write at most this often. */
  recheckLargeMs: 5000,
  /** The pause after a failed discovery. It doubles, and starts below a step's back-off so that each retry gets a try. */
  downPauseMs: 100,
  /** The longest such pause, and the pause after a peer stayed silent, which is costly to learn again. */
  downPauseMaxMs: 5000,
  /** Descriptions asked for in one discovery, when the peer keeps saying that the last one is stale. */
  describeRounds: 3,
  /** Gathers a burst of change notices into one validation. */
  noticeDelayMs: 50,
  /** Validations in a row that notices may prompt without finding a change. Later ones wait for the next use. */
  idleNoticesMax: 3,
  /** Transport failures and time-outs, one after another, that open the circuit. More than a step's retries. */
  breakerFailures: 8,
  /** How long an open circuit refuses calls before it lets one through. */
  breakerPauseMs: 5000,
  /** Capabilities of one entity. */
  offersMax: 20_000,
  nameChars: 200,
  /** A name that holds a secret this long, and a digit, holds it by no chance. */
  secretInNameChars: 12,
  /** One capability's description and schemas, and each definition that they refer to. */
  offerChars: 1_000_000,
  /** Nesting of a schema as JSON. */
  offerDepth: 100,
  /** Validation lets other work run this often. */
  validateSliceMs: 20,
  lockBytes: 256 * 1024 * 1024,
  /** An entity whose pins come to more than this is packed in the lock, and not written out to be read. */
  packedChars: 256 * 1024,
  /** A writer of the lock that has been at it for this long has died. */
  lockAbandonedMs: 10_000,
  lockPollMs: 15,
  /** One entity's log. The one before it is kept too. */
  logBytes: 1024 * 1024,
  logLineChars: 8192,
  /** Lines that differ before a diff stops looking for the smallest one. */
  diffEditsMax: 2000,
  /** Of the definitions that differ, for one operation of an API's document. It may reach hundreds. */
  diffDefinitionChars: 4000,
  /** Distinct words of a query that are looked up. */
  queryTermsMax: 200,
  /** The best matches of a search, for which the calls that supply their ids are looked for. */
  suppliedMatchesMax: 40,
  /** Matches that `registry search` shows by default. */
  searchShown: 10,
} as const;
