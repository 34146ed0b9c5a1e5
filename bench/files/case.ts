/** A folder as text by relative path. A path that ends in `/` is a folder, and its text is empty. */
export type Files = Record<string, string>;

/** A request, and what must be true afterwards. Files that `changes` does not name must be as they were. */
export interface Case {
  request: string;
  kind: "one step" | "several steps" | "ambiguous" | "impossible";
  /** The new text of each path, `null` if it is gone. Space at the ends of a text is ignored. */
  changes?: Record<string, string | RegExp | null>;
  /** What the run's output must hold, for a request that only reads. */
  shows?: string[];
}
