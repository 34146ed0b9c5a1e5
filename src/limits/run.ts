/** The bounds of one request. The config's `limits` sets each under its name less `Ms`, as a duration where it has one. */
export interface RunLimits {
  /** Calls in flight at once. */
  concurrency: number;
  /** Calls to entities, retries included. */
  calls: number;
  /** Model tokens, read and written. */
  tokens: number;
  /** The whole request, waits included. Absent: only its parts have deadlines. */
  timeMs?: number;
  /** One attempt of a step that sets no `timeout`. */
  timeoutMs: number;
  /** Silence within such an attempt. */
  idleTimeoutMs: number;
  /** An approval, question or outcome. */
  waitMs: number;
  /** One reply of the model. */
  modelTimeoutMs: number;
  /** A canceled call's time to settle. */
  cancelTimeoutMs: number;
  /** The first back-off. It doubles with each retry. */
  backoffMs: number;
  /** Questions about the request. */
  questions: number;
  /** Times that a model's plan is sent back. */
  repairs: number;
  /** New plans after a model's plan failed. */
  replans: number;
  /** One call's result. */
  outputBytes: number;
  /** All the results of one run, with their files. */
  resultBytes: number;
  /** Hosts that a request may pass through, the first included. */
  depth: number;
}

export const defaultRunLimits: RunLimits = {
  concurrency: 16,
  calls: 100_000,
  tokens: 1_000_000,
  timeoutMs: 600_000,
  idleTimeoutMs: 60_000,
  waitMs: 86_400_000,
  modelTimeoutMs: 300_000,
  cancelTimeoutMs: 3000,
  backoffMs: 200,
  questions: 3,
  repairs: 2,
  replans: 1,
  outputBytes: 8 * 1024 * 1024,
  resultBytes: 512 * 1024 * 1024,
  depth: 8,
};

export const runtimeLimits = {
  requestChars: 100_000,
  backoffMaxMs: 30_000,
  /** The gate's own work, which may have to reach an entity first. */
  gateMs: 120_000,
  /** A question whose peer holds the call open. */
  liveQuestionMs: 300_000,
  /** Questions that one call may ask. */
  callQuestions: 10,
  /** Extra attempts of a repeatable call that a crash cut short. */
  crashRetries: 3,
  /** Journalled values above this size are stored once, by hash. */
  inlineBytes: 4096,
  inboxPollMs: 100,
  /** How long an owner on another machine may be silent before it is replaced. */
  leaseMs: 30_000,
  /** How long to wait for another process's write to the database. */
  busyMs: 10_000,
  /** Unfit answers to one prompt, before its wait is left open. */
  answerTries: 10,
  runsListed: 100,
  /** A response lists this many steps under each heading, and every one whose effect is unknown. */
  stepsListed: 20,
  problemsListed: 50,
  reasonChars: 400,
} as const;
