export const coreLimits = {
  /** A number, boolean or enum slot of a phrase. */
  typedSlotChars: 200,
  /** Playbooks named when no phrase matches. */
  playbooksSuggested: 3,
  /** Phrases shown for each of them. */
  phrasesSuggested: 3,
  /** How much of a request is searched for. */
  queryChars: 2000,
  /** The guard's verdict. */
  guardMs: 30_000,
} as const;
