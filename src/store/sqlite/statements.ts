import type { Database, Statement, Value } from "./database.ts";

/** A statement over many rows, in sizes of 1, 2, 4 and so on. A call into the driver costs more than a row does. */
export interface Bulk {
  width: number;
  texts: string[];
}

export function bulk(width: number, statement: (rows: string) => string): Bulk {
  const row = `(${Array(width).fill("?").join(", ")})`;
  return { width, texts: [1, 2, 4, 8, 16, 32, 64].map((rows) => statement(Array(rows).fill(row).join(", "))) };
}

/** A database's statements, each prepared once. */
export class Statements {
  readonly #database: Database;
  readonly #prepared = new Map<string, Statement>();

  constructor(database: Database) {
    this.#database = database;
  }

  of(text: string): Statement {
    let statement = this.#prepared.get(text);
    if (!statement) {
      statement = this.#database.prepare(text);
      this.#prepared.set(text, statement);
    }
    return statement;
  }

  exec(text: string): void {
    this.of(text).run();
  }

  /** `values` holds the rows end to end, and `shared` is bound before them. Returns the number of rows changed. */
  runBulk({ width, texts }: Bulk, values: readonly Value[], ...shared: Value[]): number {
    let changes = 0;
    for (let from = 0; from < values.length; ) {
      const size = Math.min(31 - Math.clz32((values.length - from) / width), texts.length - 1);
      const to = from + (width << size);
      changes += Number(this.of(texts[size] as string).run(...shared, ...values.slice(from, to)).changes);
      from = to;
    }
    return changes;
  }

  clear(): void {
    this.#prepared.clear();
  }
}
