export const mcpLimits = {
  /** What is kept of an oversized message on stdio, and of each string in it. */
  outlineBytes: 16_384,
  outlineStringBytes: 256,
  /** Levels of nesting in a result of a tool or a function. */
  outputDepth: 200,
  /** Levels of nesting in a message. A deeper one counts as too large. */
  messageDepth: 1000,
  /** Pages, tools and characters of one listing. */
  listPages: 10_000,
  listTools: 50_000,
  listChars: 64 * 1024 * 1024,
  /** A stdio server that is silent about `server/discover` for this long is pinged. */
  probePingMs: 250,
  /** How long its answer may trail the ping's. */
  probeGraceMs: 200,
  /** One that answers neither for this long gets the older handshake. Below the default time to connect. */
  probeMs: 20_000,
  /** How long a listing waits for the server to confirm that it will report changes. */
  subscribeMs: 1000,
  /** How long a server may take to accept or end a subscription to a resource. */
  subscribingMs: 10_000,
  /** A remote server's listing counts as stale after this long, as a notice of change can be lost. */
  relistMs: 300_000,
  /** The first wait before a cut response stream is resumed, and how many tries are made. */
  resumeMs: 200,
  resumes: 2,
  /** A task is polled soon at first, then at the server's pace, within these bounds. */
  pollMinMs: 25,
  pollDefaultMs: 1000,
  pollMaxMs: 15_000,
  /** The longest `Retry-After` that a poll waits out. */
  throttleMaxMs: 3_600_000,
  /** Polls in a row that may fail before a task's outcome is unknown. */
  pollFailures: 4,
  /** Rounds in a row in which a server asks to be called again but has no question. */
  silentRounds: 10,
  /** A server's time to end a call by itself once its question is refused, before the call is canceled. */
  refusalGraceMs: 1000,
  /** How often a listing starts again because the server changed it meanwhile. */
  relists: 2,
  /** A child's time to finish its work after this process was killed, before SIGTERM and again before SIGKILL. */
  orphanGraceSeconds: 2,
  /** A child's time to leave after its stdin closes, and again after SIGTERM. */
  stdinGraceMs: 150,
  termGraceMs: 1000,
  /** How long the pipes of a child that has left may take to empty. */
  drainMs: 200,
  /** Parting words to a remote server: cancellations and the end of the session. */
  farewellMs: 500,
  /** One line of a log, and what a problem quotes of a server's words. */
  logLineChars: 4000,
  quoteChars: 2000,
  /** How much of each end of any peer's error is searched for signs of an interruption. */
  errorEndChars: 32_768,
  /** One request to an authorization server. */
  oauthMs: 30_000,
  /** A person's time to sign in. */
  signInMs: 600_000,
} as const;
