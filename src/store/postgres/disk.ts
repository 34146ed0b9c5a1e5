import { historyLimits } from "../../limits/history.ts";
import type { Disk } from "../removal.ts";
import type { Postgres } from "./database.ts";

/** Those that may hold a run's data. */
const tables = ["runs", "entries", "blobs", "files", "listings", "inbox", "notices", "events"].map(
  (table) => `hostproof.${table}`,
);

export const postgresDisk = (database: Postgres): Disk => ({
  // A commit that finds its value stored writes nothing, so it must have ended before the value is judged to be unused.
  guard: [["SELECT 1"], ["LOCK TABLE hostproof.blobs, hostproof.files IN SHARE ROW EXCLUSIVE MODE"]],
  async bytes() {
    const sql = "SELECT sum(pg_total_relation_size(name::regclass))::float8 AS bytes FROM unnest($1::text[]) AS name";
    return (await database.query<{ bytes: number }>(sql, [tables]))[0]?.bytes ?? 0;
  },
  async scrub() {
    // A plain VACUUM only marks the room as free.
    await database.query({ text: `VACUUM FULL ${tables.join(", ")}`, query_timeout: historyLimits.scrubMs });
  },
});
