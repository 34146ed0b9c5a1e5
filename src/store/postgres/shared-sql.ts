import type { SharedSql } from "../sql.ts";
import type { Postgres } from "./database.ts";

export const sharedSqlOf = (database: Postgres): SharedSql => ({
  read: (text, ...values) => database.query(text, values),
  write: ([text, ...values], ...rest) =>
    database.transact(async (query) => {
      if ((await query(text, values)).length === 0) return false;
      for (const [text, ...values] of rest) await query(text, values);
      return true;
    }),
});
