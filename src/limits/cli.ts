export const screenLimits = {
  /** Between two redraws of a live plan. */
  frameMs: 80,
  /** A plan that needs more lanes side by side is drawn as a list. */
  lanesMax: 8,
  /** Rows of a plan in the report after a run. `show` prints them all. */
  reportRowsMax: 40,
  /** Items listed under an `each` step. */
  itemsMax: 3,
  /** Items listed under a question about a batch. */
  batchItemsMax: 20,
  /** Files listed in a report. `files` lists them all. */
  filesMax: 5,
  /** Prose is wrapped at this width, however wide the window. */
  proseColumnsMax: 110,
  /** Keys pressed up to this long before a prompt shows are dropped, so that nothing is approved unseen. */
  typeAheadMs: 60,
  /** Signals this close together are one: npm passes on a Ctrl-C that the terminal has delivered already. */
  sameSignalMs: 100,
} as const;
