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
  /** Items of one `each`. */
  items: 100_000,
  retries: 100,
  fallbacks: 16,
  /** Timers overflow at about 24.8 days. */
  timeoutMs: 24 * 86_400_000,
  /** Steps that a message lists before it says "and N more". */
  stepsNamed: 12,
  /** `host/value` steps followed back in search of a field's schema. */
  schemaHops: 16,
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
  /** What cannot be counted: regular expressions, in CEL and in schemas. */
  timeMs: 2000,
  /** Parsed expressions kept, and their total length. */
  cached: 100_000,
  cachedChars: 4_000_000,
} as const;

export const schemaLimits = {
  chars: 1_000_000,
  depth: 100,
  /** Compiling is slower than validating, and a large schema is no attack. */
  compileMs: 10_000,
  /** Compiled schemas kept. */
  cached: 2000,
} as const;
