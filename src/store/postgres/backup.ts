// Copies every table of the schema `hostproof` into a backup file, and back. It knows no table's columns.
import { clusterLimits } from "../../limits/cluster.ts";
import { historyLimits } from "../../limits/history.ts";
import { manifestTable, notEmpty, tablesOf } from "../sqlite/backup-file.ts";
import { type Database, transact, type Value } from "../sqlite/database.ts";
import { lock, migrate, type Postgres, type Query, versionOf } from "./database.ts";
import { markingRestored } from "./ledger.ts";

interface Column {
  name: string;
  type: string;
  generated: boolean;
}

/** They describe one database or its processes, and not the runs. */
const ownTables = ["version", "identity", "leases"];

/** Opening a database fills these, so they do not show that it has been used. */
const seededTables = [...ownTables, "pins", "key_values"];

/** Their rows may take megabytes each. */
const bulkyTables = ["blobs", "files"];

const named = (name: string): string => `"${name.replaceAll('"', '""')}"`;

async function schemaOf(query: Query): Promise<Map<string, Column[]>> {
  const sql = `SELECT table_name::text AS table, column_name::text AS name, data_type::text AS type,
                      is_identity = 'YES' AS generated
               FROM information_schema.columns WHERE table_schema = 'hostproof' ORDER BY table_name, ordinal_position`;
  const tables = new Map<string, Column[]>();
  for (const { table, ...column } of await query<Column & { table: string }>(sql))
    tables.set(table, [...(tables.get(table) ?? []), column]);
  return tables;
}

async function dumpTable(query: Query, file: Database, table: string, columns: Column[]): Promise<void> {
  // As text, every value comes back exactly.
  const fields = columns.map(({ name, type }) => (type === "bytea" ? named(name) : `${named(name)}::text`));
  file.exec(`CREATE TABLE ${named(table)} (${columns.map(({ name }) => named(name)).join(", ")})`);
  // The driver binds no bytes as NULL.
  const places = columns.map(({ type }) => (type === "bytea" ? "coalesce(?, x'')" : "?"));
  const insert = file.prepare(`INSERT INTO ${named(table)} VALUES (${places.join(", ")})`);
  const count = bulkyTables.includes(table) ? historyLimits.bulkyRowsAtOnce : clusterLimits.copyEntries;
  await query(`DECLARE dump NO SCROLL CURSOR FOR SELECT ${fields.join(", ")} FROM hostproof.${named(table)}`);
  for (let more = true; more; ) {
    const rows = await query<Record<string, Value>>(`FETCH ${count} FROM dump`);
    transact(file, () => {
      for (const row of rows) insert.run(...columns.map(({ name }) => row[name] ?? null));
    });
    more = rows.length === count;
  }
  await query("CLOSE dump");
}

/** From one snapshot, which holds up no worker. Gives the store's version, which is 0 if it was never used. */
export function dumpPostgres(database: Postgres, file: Database): Promise<number> {
  file.exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
  return database.transact(async (query) => {
    const version = await versionOf(query);
    for (const [table, columns] of await schemaOf(query))
      if (!ownTables.includes(table)) await dumpTable(query, file, table, columns);
    return version;
  }, "REPEATABLE READ");
}

async function loadTable(query: Query, file: Database, table: string, columns: Column[]): Promise<void> {
  const names = columns.map(({ name }) => named(name)).join(", ");
  const lists = columns.map(({ type }, at) => `$${at + 1}::${type}[]`).join(", ");
  const insert = `INSERT INTO hostproof.${named(table)} (${names}) OVERRIDING SYSTEM VALUE SELECT * FROM unnest(${lists})`;
  const select = file.prepare(`SELECT rowid AS _row, * FROM ${named(table)} WHERE rowid > ? ORDER BY rowid LIMIT ?`);
  const count = bulkyTables.includes(table) ? historyLimits.bulkyRowsAtOnce : clusterLimits.copyEntries;
  for (let rows = select.all(0, count) as Record<string, Value>[]; rows.length > 0; ) {
    const valuesOf = ({ name, type }: Column): unknown[] =>
      rows.map((row) => (type === "bytea" ? Buffer.from((row[name] ?? []) as Uint8Array) : row[name]));
    await query(insert, columns.map(valuesOf));
    rows = select.all(rows.at(-1)?._row as number, count) as Record<string, Value>[];
  }
  for (const { name } of columns.filter(({ generated }) => generated)) {
    const sql = `SELECT setval(pg_get_serial_sequence($1, $2), max(${named(name)})) FROM hostproof.${named(table)}`;
    await query(sql, [`hostproof.${named(table)}`, name]);
  }
}

async function dropUnused(query: Query): Promise<void> {
  const tables = [...(await schemaOf(query)).keys()];
  const all = tables.map((table) => `hostproof.${named(table)}`).join(", ");
  if (all) await query(`LOCK TABLE ${all}`);
  for (const table of tables.filter((one) => !seededTables.includes(one))) {
    if ((await query(`SELECT FROM hostproof.${named(table)} LIMIT 1`)).length > 0)
      throw notEmpty("The engine's database", "Create a new database, and name it in the config's engine.postgres.");
  }
  if (all) await query(`DROP TABLE ${all}`);
}

/** One transaction. The tables are made as the backup's release had them, filled, and then upgraded. */
export function loadPostgres(database: Postgres, file: Database, version: number): Promise<void> {
  return database.transact(async (query) => {
    await lock(query, "schema");
    await dropUnused(query);
    await migrate(query, version);
    const saved = tablesOf(file).filter((table) => table !== manifestTable);
    for (const [table, columns] of await schemaOf(query))
      if (saved.includes(table)) await loadTable(query, file, table, columns);
    await migrate(query);
    // Dated long ago, so that the workers' next sweep takes up those that have work to do.
    await query(`UPDATE hostproof.runs SET owned_by = NULL, progress = NULL, touched_at = 'epoch', nudged_at = 'epoch'
                 WHERE status IN ('running', 'waiting')`);
    await query(markingRestored);
  });
}
