/** The bounds of one request. The config's `limits` sets each under its name less `Ms`, as a duration where it has one. */
export interface RunLimits {
  /** Calls in flight at once. */
  concurrency: number;
  /** Calls to entities, retries included. */
  calls: number;
  /** Model tokens, read and written. */
  tokens: number;
  /** Those of all the requests of one user in a day, from midnight UTC. Absent: no limit. */
  tokensPerDay?: number;
  /** The whole request, waits included. Absent: only its parts have deadlines. */
  timeMs?: number;
  /** One attempt of a step that sets no `timeout`. */
  timeoutMs: number;
  /** Silence within such an attempt, once it has shown a sign of life. */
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
  /** Plans of one request, where each asks to look at its results before the next. */
  rounds: number;
  /** One call's result. */
  outputBytes: number;
  /** All the arguments and results of one run, with their files. */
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
  rounds: 8,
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
  /** Large values that a run keeps in memory, beside those that it is using. */
  cachedBytes: 16 * 1024 * 1024,
  /** A run's output is shown whole up to this size, however few of its steps' values are asked for. */
  outputShownBytes: 64 * 1024 * 1024,
  /** The loops of a process step for this long before they commit, and let other work have the thread. */
  sliceMs: 20,
  /** The least that one run gets of such a slice. */
  sliceMinMs: 1,
  /** An event with more moves than this gives up the thread between its stages. */
  movesAtOnce: 5000,
  /** New data in one run's commit, after which it steps no further. */
  commitBytes: 8 * 1024 * 1024,
  /** Entries that are read from the store at once. */
  pageEntries: 1000,
  /** Takeovers in a row with no progress, after which a run is set aside as one that kills its process. */
  crashesMax: 5,
  /** How long a cancel waits to be read by the process that has the run. It stands either way. */
  cancelHeardMs: 10_000,
  /** A command or program stays with a run whose timer is due within this time. */
  staysMs: 60_000,
  /** The same for a server or worker, which is woken for a later one. */
  wokenStaysMs: 2000,
  /** It stays this much longer for each entry, as a long journal is costly to load again. */
  staysMsPerEntry: 1,
  inboxPollMs: 100,
  /** How often a run that another process drives is looked at. */
  followMs: 25,
  /** How often an owner shows other machines that it lives. */
  renewMs: 2000,
  /** How long an owner on another machine may be silent before it is replaced. */
  leaseMs: 30_000,
  /** How long to wait for another process's write to the database. */
  busyMs: 10_000,
  /** Unfit answers to one prompt, before its wait is left open. */
  answerTries: 10,
  answerReasonChars: 1000,
  /** Of what a wait says that its call is for. */
  purposeChars: 200,
  runsListed: 100,
  /** A response lists this many steps under each heading, and every one whose effect is unknown. */
  stepsListed: 20,
  /** Items that one line of a response names, when they ended alike. */
  itemsNamed: 10,
  problemsListed: 50,
  reasonChars: 400,
} as const;
