import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { PostgresStore } from "../../src/store/postgres/store.ts";
import { announced, office, officeProject, serve } from "../../test/server/serving.ts";
import { answeredEntries, answersQuery, indexed } from "../../test/upgrade/answered.ts";
import { fixtureFile } from "../../test/upgrade/unfinished.ts";
import { newEngine, sql } from "./cluster.ts";

test("the record of answers moves with its runs, and workers take many answers at once", async () => {
  const where = officeProject();
  const pay = { call: "desk/pay", each: [200, 300, 400], with: { amount: "${{ item }}" } };
  where.write("plan.yaml", { steps: { pay } });
  const { run } = (await where.cli(["run", "--plan", "plan.yaml", "--user", "bob", "--json"])).json;
  await where.cli(["answer", run, "w1", "yes", "--user", "ann", "--reason", "Before the move"]);
  where.write("hostproof.yaml", { ...office, engine: await newEngine() });
  await where.cli(["migrate"]);
  await announced(where.start(["worker"]), /is taking runs/);
  const { ann, bob } = await serve(where);

  const answers = ["w1", "w2", "w3"].map((wait) => ({
    run,
    wait,
    value: wait === "w3" ? "no" : "yes",
    reason: "After",
  }));
  const { results } = (await ann.post("/api/answers", { answers })).body;
  expect(results.map(({ ok }) => ok)).toEqual([false, true, true]);
  await bob.reaches(run, "failed");
  const record = (await bob.get("/api/answers?role=requester")).body.answers;
  expect(record.map(({ wait, reason, result }) => [wait, reason, result]).sort()).toEqual([
    ["w1", "Before the move", "done"],
    ["w2", "After", "done"],
    ["w3", "After", "not-sent"],
  ]);
  expect(where.paid()).toEqual([200, 300]);
});

test("an upgrade indexes the answers that were given before it", async () => {
  const { postgres } = await newEngine();
  await sql(postgres, readFileSync(fixtureFile(2, "postgres.sql"), "utf8"));
  await sql(postgres, "UPDATE hostproof.runs SET touched_at = 'epoch'");
  for (const [at, [body, payload]] of answeredEntries.entries())
    await sql(postgres, "INSERT INTO hostproof.entries VALUES (1, $1, $2, '', $3)", [900 + at, body, payload]);
  const store = new PostgresStore(await openPostgres(postgres));
  onTestFinished(() => store.close());
  expect(await store.answers.list(answersQuery)).toMatchObject(indexed);
});
