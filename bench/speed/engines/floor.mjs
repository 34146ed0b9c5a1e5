import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

/** Promises and a journal: a row on disk before each step and one after, and one commit for each turn of the loop. */
export async function open(folder, layers, work) {
  const database = new DatabaseSync(join(folder, "floor.db"));
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE entries (body TEXT)");
  const insert = database.prepare("INSERT INTO entries VALUES (?)");
  let commit;
  function journal(entry) {
    if (!commit) database.exec("BEGIN");
    commit ??= new Promise(setImmediate).then(() => {
      commit = undefined;
      database.exec("COMMIT");
    });
    insert.run(JSON.stringify(entry));
    return commit;
  }
  async function run() {
    const done = new Map();
    const perform = async ({ id, needs, ms }) => {
      await Promise.all(needs.map((parent) => done.get(parent)));
      await journal({ sent: id });
      void journal({ returned: id, output: await work(ms) });
    };
    for (const step of layers.flat()) done.set(step.id, perform(step));
    await Promise.all(done.values());
    await journal({ responded: true });
  }
  return { run, close: () => database.close() };
}
