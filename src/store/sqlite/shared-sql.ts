import { forSqlite, type SharedSql, type SqlStatement } from "../sql.ts";
import type { Statements } from "./statements.ts";

type Access = <T>(work: () => T) => Promise<T>;

export const runShared = (statements: Statements, [text, ...values]: SqlStatement): unknown[] =>
  statements.of(forSqlite(text)).all(...values);

/** `write` puts a transaction around its work. */
export const sharedSqlOf = (statements: Statements, read: Access, write: Access): SharedSql => ({
  read: <Row>(...statement: SqlStatement) => read(() => runShared(statements, statement) as Row[]),
  write: (first, ...rest) =>
    write(() => {
      if (runShared(statements, first).length === 0) return false;
      for (const statement of rest) runShared(statements, statement);
      return true;
    }),
  locked: (_lock, all) => write(() => all.map((statement) => runShared(statements, statement))),
});
