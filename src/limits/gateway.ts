/** Bounds on the gateway and its sessions. */
export const gatewayLimits = {
  /** A session with no open wait ends after so long without a call. */
  idleMs: 3_600_000,
  /** How long a call that waits for a person holds on. Clients commonly give up, and cancel, after 30 or 60 s. */
  holdMs: 15_000,
  /** How often a call that holds on says so. */
  holdingProgressMs: 3000,
  /** How long a call with no delivered result can be joined, if its session lasts. */
  joinedMs: 400 * 86_400_000,
  sessionChars: 200,
  /** What model providers take. */
  toolNameChars: 64,
  /** The distinct values of one result that give an argument its origin. */
  valuesOfResult: 100_000,
  /** Of a formula, once it is brought to the form that the gateway enforces. */
  clauses: 256,
  /** How often the tools are looked over for a change, once a client has listed them. */
  toolsWatchMs: 1000,
  /** Clients from before 2026 whose HTTP connection one server keeps state for. The least recently used goes first. */
  connections: 1000,
  /** A server that takes longer to list its resources or prompts is left out of that list. */
  listMs: 10_000,
  /** The resources that one client may subscribe to. */
  subscriptions: 100,
  /** The pause before a subscription that ended with its server's link is made again. */
  resubscribeMs: 5000,
  /** How long after its last use at the gateway a token counts as an agent's. */
  agentTokenMs: 400 * 86_400_000,
  sessionsListed: 50,
  /** On one page of a timeline. */
  callsListed: 50,
} as const;
