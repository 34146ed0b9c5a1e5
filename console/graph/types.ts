export interface GraphNode {
  id: string;
  /** Default: its id. */
  label?: string;
  detail?: string;
  /** A lifecycle state, or one of running, completed, failed, waiting, canceled and unknown. */
  state?: string;
  /** A few characters in its corner. */
  badge?: string;
  /** How many of its parts are in each state. They take the place of `detail`. */
  counts?: [state: string, count: number][];
}

export interface GraphEdge {
  from: string;
  to: string;
  label?: string;
  dashed?: boolean;
}

/** One line of a counterexample: what happened, and the node that moved with its new state. */
export interface Scene {
  text: string;
  /** The same without the paper's terms. */
  plain?: string;
  step?: string;
  state?: string;
}
