/** The paper's task lifecycle (section 4.2). A state may be followed only by those in its row. */
export const lifecycle = {
  CREATED: ["AWAITING_DEPENDENCY", "READY", "CANCELED"],
  AWAITING_DEPENDENCY: ["READY", "CANCELED"],
  READY: ["DISPATCHING", "IN_PROGRESS"], // IN_PROGRESS for an internal sub-task.
  DISPATCHING: ["IN_PROGRESS"], // TL4
  IN_PROGRESS: ["COMPLETED", "FAILED", "CANCELED"],
  FAILED: ["RETRY_SCHEDULED", "FALLBACK_SELECTED", "ERROR", "CANCELED"], // TL12, TL13
  RETRY_SCHEDULED: ["DISPATCHING", "CANCELED", "FAILED"],
  FALLBACK_SELECTED: ["DISPATCHING", "CANCELED", "FAILED"], // TL3
  COMPLETED: [], // X6
  CANCELED: [], // TL11
  ERROR: [], // TL9
} as const;

export type TaskState = keyof typeof lifecycle;

export const mayFollow = (from: TaskState, to: TaskState): boolean =>
  (lifecycle[from] as readonly TaskState[]).includes(to);

/** The states with an empty row. Spelled out, as this is asked dozens of times for each sub-task. */
export const isTerminal = (state: TaskState): boolean =>
  state === "COMPLETED" || state === "CANCELED" || state === "ERROR";
