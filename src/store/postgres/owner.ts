// Whether a run's owner lives, as conditions on its row.
import { clusterLimits } from "../../limits/cluster.ts";

/** By the database's clock, which all machines share. After a restart of the server, owners get time to come back. */
export const owned = `(owned_by IS NOT NULL AND greatest(touched_at, pg_postmaster_start_time())
                       > now() - interval '${clusterLimits.heartbeatMs} milliseconds')`;

/** An unfinished run waits, or was cut short. A new one is neither while it is on its way to its first worker. */
export const stalled = `(status = 'waiting' OR NOT ${owned}
                         AND (length > 1 OR touched_at < now() - interval '${clusterLimits.noWorkerMs} milliseconds'))`;
