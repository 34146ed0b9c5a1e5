const withoutProof = [
  "sep-1932-client-token-request-proof",
  "sep-1932-client-dpop-auth-scheme",
  "sep-1932-client-fresh-proof",
];

/** By scenario, the checks that hostproof misses. All are optional extensions. One that starts to pass fails the suite. */
export const expectedFailures: Record<string, string[]> = {
  // A client proves itself with a secret. There is no setting for a private key.
  "auth/client-credentials-jwt": ["client-credentials-grant-type", "client-credentials-jwt-verified"],
  // There is no exchange of an identity provider's token.
  "auth/enterprise-managed-authorization": ["complete-flow-token-exchange", "complete-flow-jwt-bearer"],
  // Nor of a workload's.
  "auth/wif-jwt-bearer": ["wif-grant-type"],
  // Tokens are bearer tokens, not bound to a key.
  "auth/dpop": withoutProof,
  "auth/dpop-nonce": [...withoutProof, "sep-1932-client-as-nonce", "sep-1932-client-rs-nonce"],
};

/** hostproof loads no skills from a server, so the tool skips every check of these. */
export const notExercised = /^sep-2640-/;
