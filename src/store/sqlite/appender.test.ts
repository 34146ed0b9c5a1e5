import { expect, test } from "vitest";
import { seeded } from "../../../test/logic/random.ts";
import { openDatabase } from "./database.ts";
import { SqliteStore } from "./sqlite-store.ts";

function open() {
  const database = openDatabase(":memory:");
  const prepared: string[] = [];
  const noting = {
    exec: (sql) => database.exec(sql),
    close: () => database.close(),
    prepare(sql) {
      prepared.push(sql);
      return database.prepare(sql);
    },
  };
  const store = new SqliteStore(noting, ":memory:", { self: "me", isAlive: () => true }, () => 0);
  const dump = () => ["runs", "entries"].map((table) => database.prepare(`SELECT * FROM ${table} ORDER BY 1, 2`).all());
  return { database, store, dump, prepared };
}

const appendOf = (run, seq, count, status = "running") => ({
  run,
  create: seq === 0 ? { user: "ann", startedAt: 0 } : undefined,
  seq,
  links: Array.from({ length: count }, (_, at) => ({ body: `${run} ${seq + at}`, hash: `#${run} ${seq + at}` })),
  releases: [],
  receipts: [],
  status,
  dueAt: status === "waiting" ? 5 : null,
  leave: status === "completed",
});

test("many runs in one commit end up as they do one at a time, and only those that were taken are fenced off", async () => {
  for (let seed = 0; seed < 40; seed++) {
    const random = seeded(seed);
    const [together, apart] = [open(), open()];
    const lengths = new Map(Array.from({ length: 1 + random(150) }, (_, at) => [`r${at}`, 0]));
    for (let turn = 0; turn < 6; turn++) {
      // Half the turns are calm, as one run that is not sends all of them the slow way.
      const isOdd = () => turn > 0 && turn % 2 === 0 && random(40) === 0;
      const taken = [];
      const appends = [...lengths].map(([run, seq]) => {
        if (isOdd()) {
          const change = random(2) ? "owned_by = 'another'" : "length = length + 1";
          for (const { database } of [together, apart]) database.exec(`UPDATE runs SET ${change} WHERE id = '${run}'`);
          taken.push(run);
        }
        const status = isOdd() ? ["waiting", "completed"][random(2)] : "running";
        return appendOf(run, seq, isOdd() ? 0 : 1 + random(4), status);
      });
      expect((await together.store.commit(appends)).refused, `seed ${seed}`).toEqual(taken);
      const commits = await Promise.all(appends.map((append) => apart.store.commit([append])));
      expect(commits.flatMap(({ refused }) => refused)).toEqual(taken);
      for (const { run, seq, links, leave } of appends) {
        if (leave || taken.includes(run)) lengths.delete(run);
        else lengths.set(run, seq + links.length);
      }
    }
    expect(together.dump(), `seed ${seed}`).toEqual(apart.dump());
    for (const [run, length] of lengths) {
      const [links, { head }] = [await together.store.links(run, 0, length), await together.store.row(run)];
      expect({ links, head }).toEqual({ links: appendOf(run, 0, length).links, head: `#${run} ${length - 1}` });
    }
    for (const { store } of [together, apart]) await store.close();
  }
});

test("advancing runs together looks each one up, and never goes through those that are stored", async () => {
  const { store, database, prepared } = open();
  const runs = Array.from({ length: 127 }, (_, at) => `r${at}`);
  for (const seq of [0, 1]) await store.commit(runs.map((run) => appendOf(run, seq, 1)));
  const updates = prepared.filter((sql) => sql.includes("UPDATE runs"));
  expect(updates).toHaveLength(7);
  for (const sql of updates) {
    const plan = database.prepare(`EXPLAIN QUERY PLAN ${sql}`).all();
    const ofRuns = plan.map(({ detail }) => detail).filter((detail) => / runs\b/.test(detail));
    expect(ofRuns).toEqual(["SEARCH runs USING INTEGER PRIMARY KEY (rowid=?)"]);
  }
  await store.close();
});
