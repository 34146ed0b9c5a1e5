/** Bounds on what an HTTP or gRPC peer may make us do. */
export const remoteLimits = {
  /** Redirects followed for one request. */
  redirectsMax: 5,
  /** A reply may be this many times the output limit: envelopes escape a result, and may hold it twice. */
  envelopeFactor: 3,
  /** Cards, documents and tool lists are not outputs, so a small output limit must not refuse them. */
  replyBytesMin: 16 * 1024 * 1024,
  /** How much of a peer's error text is quoted in a problem. */
  quoteChars: 500,
  /** How much of it is searched for word of a time-out. */
  errorTextChars: 10_000,
  /** How much of a peer's question is shown to a person. */
  promptChars: 10_000,
} as const;

/** The most bytes read for one reply, or for one event of a stream. */
export const replyBytesMax = (outputBytesMax: number): number =>
  Math.max(outputBytesMax * remoteLimits.envelopeFactor, remoteLimits.replyBytesMin);

export const a2aLimits = {
  /** One Agent Card. */
  cardBytesMax: 1024 * 1024,
  /** Signatures tried on one card. */
  signaturesMax: 16,
  /** The first pause between polls of a task. It grows by half each time. */
  pollFirstMs: 20,
  pollMaxMs: 1000,
  /** A stream this silent is checked by a poll, since a dead link looks just the same. */
  streamQuietMs: 1000,
  /** Looks in a row that may fail before a task counts as lost: about 4 s of refused connections. */
  pollFailuresMax: 12,
  /** How long a stream may stay open after its outcome is known. */
  lingerMs: 250,
  /** Looks at a task that still shows its question after the answer, before the question counts as asked again. */
  stalePollsMax: 8,
} as const;

export const apiLimits = {
  /** One OpenAPI document on disk. GitHub's has 13 MB. */
  documentBytesMax: 64 * 1024 * 1024,
  /** Files that one OpenAPI document or .proto file may draw on. */
  filesMax: 1000,
  /** How long a canceled write may still reply before we hang up. Below the default time to settle a cancel. */
  cancelGraceMs: 1500,
  /** Nesting within one schema of a document. */
  schemaDepthMax: 64,
  /** Links in a chain of `$ref`s. */
  refHopsMax: 32,
} as const;
