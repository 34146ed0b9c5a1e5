export const approvalLimits = {
  /** Steered values of one call whose source is shown. Targets come first. */
  evidenceValues: 50,
  /** Characters of an excerpt on each side of its value. */
  excerptChars: 100,
  /** Steps above a call, and steps before its plan, among which its sources are looked for. */
  sourceSteps: 1000,
  /** Results that are searched for one call's values, the nearest first, and their bytes in all. */
  sourceResults: 200,
  sourceBytes: 8 * 1024 * 1024,
  /** An edit that takes more changes of lines than this has no diff. Its arguments are still shown whole. */
  diffEdits: 2000,
  /** Targets of one call that are remembered as used. */
  targetsPerCall: 50,
  /** At a terminal, how long an approval waits for calls in flight, whose results may bring more approvals. */
  gatherMs: 1500,
} as const;
