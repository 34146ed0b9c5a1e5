export const configLimits = {
  /** A config, a plan, or a file that one of them names. `~/.claude.json` holds history too, and grows to megabytes. */
  fileBytes: 32 * 1024 * 1024,
  /** Nesting in an imported file, and in the options of `createHost`. */
  depth: 64,
  /** Entities of one host, imported ones included. */
  entities: 1000,
  entityNameChars: 64,
  /** One setting of an imported entity, and the arguments, variables or headers that it may have. */
  importedValueChars: 100_000,
  importedItems: 1000,
  /** The longest duration. A timer beyond 2^31 ms, about 24.8 days, would fire at once; waits are stored instead. */
  timerMs: 24 * 86_400_000,
  waitMs: 365 * 86_400_000,
  /** Problems reported for one config. */
  problems: 50,
  /** How old the lock of an edit to the config may be before it counts as abandoned. */
  editLockMs: 10_000,
  /** How often a server looks whether its config has changed, and how often it reads a wrong one again. */
  watchMs: 500,
  rereadMs: 10_000,
  /** How often the connections of an earlier config are looked at, to be closed if no run uses them. */
  retireMs: 3000,
  /** One stored credential. */
  secretBytes: 64 * 1024,
  /** How long `init` waits for Ollama to list its models. */
  ollamaProbeMs: 2000,
} as const;
