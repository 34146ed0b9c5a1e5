/** The bounds of `check` on other systems' workflows. */
export const workflowLimits = {
  nodes: 2000,
  edges: 10_000,
  /** States explored, unless --states-max says otherwise. */
  states: 100_000,
  /** Copies of one node on n8n's stack, and of one Merge's waiting inputs. A loop that forks would add them forever. */
  queuedRuns: 4,
  /** With this many nodes on n8n's stack, an IF that leads to no Merge sends all its items one way. Else each doubles the states. */
  splitStack: 2,
  /** A router with more targets than this is tried with one or all of them, not with every subset. */
  subsetTargets: 4,
  /** Ways in which the guards that one event meets in an XState machine can answer. */
  guardOutcomes: 4096,
  /** Characters of a node's code or query that are searched for hints. */
  scannedChars: 100_000,
  /** Fields that an idempotency key is followed back through. Past that, a field is taken to be the item's own. */
  keyFields: 20,
  /** Levels of an n8n export, and those of them whose lines are noted: down to one connection in a list of workflows. */
  jsonDepth: 1000,
  placedDepth: 7,
} as const;

/** The bounds of the SARIF and HTML reports. JSON has everything. */
export const reportLimits = {
  drawnNodes: 300,
  pathEvents: 1000,
} as const;
