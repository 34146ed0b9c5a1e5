/** The bounds of `verify`, and of the check inside every run. Each move counts as a state. */
export const verifyLimits = {
  /** Of one shape of plan, unless the caller says otherwise. They are held as objects, at about 400 bytes each. */
  states: 4_000_000,
  /** Of one shape, once the kernel has broken its contract. */
  statesPastBreach: 30_000,
  /** Explored for one `formula` rule on one plan. Past it the rule is inconclusive, and the plan is refused. */
  ruleStates: 200_000,
  /** Explored for a rule before other work gets a turn. */
  sliceStates: 200,
  /** The steps that are explored together for a `formula` rule. */
  ruleSteps: 8,
  /** Atoms of an invariant whose every combination is tried against the plan's ancestor sets. */
  ruleAtoms: 16,
  /** An exported journal. */
  journalBytes: 500 * 1024 * 1024,
} as const;
