/** Bounds on a YAML or JSON file: a config, a plan or a lock. */
export const documentLimits = {
  bytes: 16 * 1024 * 1024,
  /** Levels of lists and mappings. */
  depth: 100,
  /** Values, with every alias written out. */
  values: 1_000_000,
  /** Words and punctuation of YAML. Its parser holds a few hundred bytes for each, so they are counted first. */
  yamlTokens: 1_500_000,
  /** Problems reported for one file or plan. The rest mostly follow from these. */
  problems: 20,
} as const;

export const planLimits = {
  steps: 50_000,
  /** A plan with more steps than this gives up the thread between the stages of reading it. */
  stepsAtOnce: 5000,
  /** Items of one `each`. */
  items: 100_000,
  /** Levels of steps within steps: bodies and sub-plans. */
  nesting: 10,
  /** Steps and items of one run, at every depth. */
  subTasks: 1_000_000,
  /** Reads of one step with `pages` or `until`. */
  reads: 100_000,
  /** The longest sleep, wait for an event, or time to poll. */
  waitMs: 3650 * 86_400_000,
  /** The rest of an item's label is cut off. */
  labelChars: 80,
  retries: 100,
  fallbacks: 16,
  /** Timers overflow at about 24.8 days. */
  timeoutMs: 24 * 86_400_000,
  /** Steps that a message lists before it says "and N more". */
  stepsNamed: 12,
  /** `host/value` steps followed back in search of a field's schema. */
  schemaHops: 16,
  /** Conditions above a step that are compared, in search of two that exclude each other. */
  conditions: 32,
  /** Of one condition with another, in a whole plan's search for arms that exclude each other case by case. */
  comparisons: 1_000_000,
} as const;

/** What `pages` and `until` take when the step does not say. */
export const seriesDefaults = {
  pages: 100,
  everyMs: 10_000,
  /** It polls for this long, or for this many pauses if that is longer. */
  timeoutMs: 3_600_000,
  pauses: 10,
} as const;

export const eventLimits = {
  /** How long `host/event` waits if its step sets no `timeout`. */
  timeoutMs: 30 * 86_400_000,
  /** How long an event that nobody waits for is kept. */
  keptMs: 7 * 86_400_000,
  keyChars: 500,
} as const;

export const expressionLimits = {
  chars: 10_000,
  nodes: 2000,
  depth: 100,
  /** Operations for all the expressions of one call. Counted, not timed, so that every machine gives the same answer. */
  work: 10_000_000,
  /** Roughly the memory that those expressions may build, their results included. */
  bytes: 64 * 1024 * 1024,
  /** Levels of lists and mappings in a result. */
  resultDepth: 200,
  /** Digits of a number that is computed exactly. */
  digits: 1000,
  /** Digits of an amount that counts toward a total, written out. Every double fits. */
  amountDigits: 350,
  /** Parsed expressions kept, and their total length. */
  cached: 100_000,
  cachedChars: 4_000_000,
} as const;

export const patternLimits = {
  /** Processor time to compile one regular expression, and to run those of one call's expressions. */
  timeMs: 100,
  /** A pattern's size times its text's length, up to which a match is sure to be quick and is not timed. */
  untimedSteps: 1_000_000,
  /** Compiled patterns kept. Each may hold some megabytes of states. */
  cached: 200,
} as const;

export const schemaLimits = {
  chars: 1_000_000,
  depth: 100,
  /** Compiling is slower than validating, and a large schema is no attack. */
  compileMs: 10_000,
  /** Processor time to check a value: this much, and more for each of its parts, up to `checkMaxMs`. */
  checkMs: 100,
  checkMsPerPart: 0.005,
  checkMaxMs: 2000,
  /** With more definitions than this, each is compiled only when a value reaches it. */
  eagerDefinitions: 20,
  /** Compiled schemas kept. */
  cached: 2000,
} as const;
