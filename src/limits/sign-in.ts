export const signInLimits = {
  /** For one request to the provider. */
  providerMs: 10_000,
  /** For a person to get through the provider's pages. */
  loginMs: 600_000,
  /** For the console to swap its code for a token. */
  codeMs: 60_000,
  sessionMs: 12 * 3_600_000,
  /** How old the provider's word may be for a request that only reads. Any other request asks afresh. */
  recheckMs: 30_000,
  /** How often a process looks whether another has finished asking the provider. */
  pollMs: 50,
  /** Between our clock and the provider's. */
  skewSeconds: 1,
  /** From one address. */
  loginsPerMinute: 600,
  tokensRemembered: 10_000,
} as const;
