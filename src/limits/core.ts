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

export const modelLimits = {
  /** What Ollama is asked for, if the model was trained for as much and the user has stated no size. */
  ollamaContextTokens: 32_768,
  /** What it is asked for while prompt and reply fit in it. */
  ollamaUsualTokens: 16_384,
  /** Ollama's own default, for a server that does not describe its model. */
  ollamaAssumedTokens: 4096,
  /** A server's answer about its model. */
  describeMs: 10_000,
  /** An OpenAI-compatible server whose setting has no `contextTokens`. */
  compatibleContextTokens: 32_768,
  hostedContextTokens: 128_000,
  /** A smaller count of input tokens is a server that does not count, not a cut prompt. */
  contextTokensMin: 256,
  /** One reply, its reasoning included. Never more than a quarter of the context. */
  replyTokens: 32_000,
  /** A model that refuses so long a reply is asked for half, down to this. */
  replyTokensLeast: 4000,
  /** With less room than this for its reply, the model is not called. */
  replyTokensMin: 64,
  replyBytes: 4 * 1024 * 1024,
  /** Further tries after a 408, a 429 or a 5xx, and after no answer at all. */
  retries: 5,
  reconnects: 2,
  /** The pause before the first of them, unless the provider names one. It doubles with each. */
  backoffMs: 500,
  /** Of a provider's error text. */
  errorChars: 300,
} as const;

export const plannerLimits = {
  /** Of a read in a model's plan that states none. */
  readRetries: 2,
  /** The capabilities' share of the prompt. Never more than a quarter of the context. */
  capabilityTokens: 24_000,
  /** One capability is retrieved for so much of that share. */
  tokensPerCapability: 120,
  /** Entities named as not usable. */
  unavailable: 40,
  /** From this size of context on, the prompt also has the finer points, and a reply schema every field of a step. */
  roomyContextTokens: 16_000,
  /** Lines about the policy. */
  rules: 30,
  ruleChars: 300,
  /** Of a capability for whose whole description there is no room. */
  briefDescriptionChars: 200,
  /** Of the simplified copy of a schema. */
  schemaDepth: 5,
  schemaNodes: 300,
  enumValues: 50,
  /** Playbooks that the model chooses from, or may call. */
  playbooks: 20,
  /** Earlier requests of a dialogue. */
  turns: 5,
  /** Of each earlier request, and of each of its steps' arguments. */
  turnChars: 600,
  /** Earlier plans shown as examples, and the size of each. */
  precedents: 3,
  precedentChars: 3000,
  /** The user's newest runs that are searched for them, and the longest journal that is read. */
  precedentRuns: 50,
  precedentEntries: 500,
  steps: 100,
  /** Of a reply under a grammar: its steps, and its question or reason. */
  grammarSteps: 40,
  /** Its steps in a context that is not roomy. */
  shortGrammarSteps: 12,
  grammarLineChars: 500,
  questionChars: 2000,
  /** Problems quoted in one repair prompt. */
  problems: 6,
  /** How much of one result a model is shown at once. To fit its context this is halved, down to the least. */
  resultChars: 32_000,
  resultCharsMin: 250,
  /** Of an error, and of what a write sent. */
  errorChars: 2000,
  /** A longer result must be passed on by reference. So much of its start or end in an argument shows that it was not. */
  retypableChars: 4000,
  retypedChars: 200,
  /** Further tries of `host/extract` after a reply that breaks its schema. */
  extractRetries: 1,
} as const;
