export const grpcLimits = {
  /** The bytes fields of one result that also become files. A list of hashes must not fill the store with files. */
  resultFilesMax: 1000,
  /** Undeclared fields named in one line of the log. */
  undeclaredShownMax: 10,
} as const;
