import type { Disk } from "../removal.ts";
import type { Database } from "./database.ts";

/** `patiently` tries its work again while another process has the database locked, and begins no transaction. */
export const sqliteDisk = (database: Database, patiently: <T>(work: () => T) => Promise<T>): Disk => ({
  // A write has the whole database to itself.
  guard: [["SELECT 1"]],
  bytes: () =>
    patiently(() => {
      const sql = "SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size";
      return (database.prepare(sql).get() as { bytes: number }).bytes;
    }),
  async scrub() {
    await patiently(() => database.exec("VACUUM"));
    await patiently(() => {
      // The old pages are in the file and its log until every reader has let go of them.
      const { busy } = database.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get() as { busy: number };
      if (busy) throw new Error("database is locked by a reader");
    });
  },
});
