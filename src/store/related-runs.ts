// The ledger's questions about related runs, which are the same in both stores. Written as `SharedSql` takes it.

/** Runs that have completed the request of the one called `runs`, since it began. */
export const laterCompleted = `FROM hostproof.runs AS later WHERE later.number > runs.number
  AND (later.request = runs.request AND later.status = 'completed'
       OR later.request_words = runs.request_words AND later.status = 'completed')`;

export const superseded = `CASE WHEN status IN ('failed', 'canceled', 'declined') THEN EXISTS (SELECT 1 ${laterCompleted}) END`;

/** A run that has been taken up since the restore was unfinished in the backup, however it has ended here. */
const wasUnfinished = "(runs.status IN ('running', 'waiting') OR runs.resumed_at >= $2)";

/** A row if the run $1 follows one that had not completed in a backup, whose last run was number $2. */
export const followingRestored = `SELECT 1 FROM hostproof.runs AS own, hostproof.runs WHERE own.id = $1 AND runs.number <= $2
  AND (runs.request = own.request OR runs.request_words = own.request_words
       OR runs."user" = own."user" AND (runs.session = own.session OR runs.request IS NULL AND ${wasUnfinished}))
  AND (${wasUnfinished} OR runs.status <> 'completed' AND NOT EXISTS (SELECT 1 ${laterCompleted})) LIMIT 1`;

const notCompleted = "status IN ('running', 'waiting', 'failed', 'canceled', 'declined')";

/** Of the run called `own`: a related run may still go on, or be retried. One with no plan yet may turn out related. */
export const hasUnfinishedKin = [
  `request = own.request AND ${notCompleted}`,
  `request_words = own.request_words AND ${notCompleted}`,
  `"user" = own."user" AND session = own.session AND ${notCompleted}`,
  "request IS NULL AND status IN ('running', 'waiting')",
]
  .map((kin) => `EXISTS (SELECT 1 FROM hostproof.runs WHERE ${kin})`)
  .join(" OR ");
