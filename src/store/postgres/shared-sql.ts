import type { SharedSql } from "../sql.ts";
import { lock, type Postgres } from "./database.ts";

export const sharedSqlOf = (database: Postgres): SharedSql => ({
  read: (text, ...values) => database.query(text, values),
  write: ([text, ...values], ...rest) =>
    database.transact(async (query) => {
      if ((await query(text, values)).length === 0) return false;
      for (const [text, ...values] of rest) await query(text, values);
      return true;
    }),
  locked: (name, statements) =>
    database.transact(async (query) => {
      await lock(query, name);
      const rows: unknown[][] = [];
      for (const [text, ...values] of statements) rows.push(await query(text, values));
      return rows;
    }),
});
