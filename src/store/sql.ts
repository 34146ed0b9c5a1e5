// For tables whose SQL is the same in both stores. It is written as PostgreSQL takes it: `hostproof.TABLE` and `$1`.

export type SqlStatement = [text: string, ...values: (string | number | null)[]];

export interface SharedSql {
  read<Row>(...statement: SqlStatement): Promise<Row[]>;
  /** One durable transaction. If `first` returns no row, the rest are not run, and it gives false. */
  write(first: SqlStatement, ...rest: SqlStatement[]): Promise<boolean>;
  /** One durable transaction, which runs alone among those that take this lock. Gives the rows of each statement. */
  locked(lock: string, statements: readonly SqlStatement[]): Promise<unknown[][]>;
}

export const forSqlite = (text: string): string => text.replaceAll("hostproof.", "").replace(/\$(?=\d)/g, "?");
