// Workflows that others wrote. Each alarm here was read against its file, and is true of it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findSubject } from "../../src/cli/check-input.ts";
import { toSarif } from "../../src/inspect/report/sarif.ts";
import { judgeWorkflow, readWorkflow } from "../../src/inspect/workflows/index.ts";
import { alarms } from "../../test/workflows/support.ts";

const corpus = process.env.CORPUS;
if (!corpus) throw new Error("Set CORPUS to the corpus folder.");

const expected = {
  "hardening.01-order-intake.json": ["X1 possible Call Upstream"],
  "hardening.dlq-replay.json": ["X1 possible Replay Item"],
  "hardening.global-error-handler.json": ["X1 possible Send Alert"],
  "hardening.sync-watchdog.json": ["X1 possible Send Stale Alert"],
  "localai.Get_Postgres_Tables.json": ["HP1 possible Postgres"],
  "localai.Summarize_Slack_Conversation.json": ["HP1 possible Slack"],
  "otto.Crawl4AI_Agent.json": ["W1 possible Wait"],
  "otto.N8N_Expert_Agent.json": ["HP1 possible Supabase Vector Store"],
};

const files = ["n8n", "langgraph"].flatMap((kind) => readdirSync(join(corpus, kind)).map((name) => [kind, name]));

test("the files with alarms are there", () => {
  expect(files.map(([, name]) => name)).toEqual(expect.arrayContaining(Object.keys(expected)));
});

test.each(files)("%s/%s", async (kind, name) => {
  const file = join(corpus, kind, name);
  const report = judgeWorkflow(await readWorkflow(await findSubject(file, undefined), file, {}));
  expect(report.source.toLowerCase()).toContain(kind);
  expect([report.problems, alarms(report)]).toEqual([[], expected[name] ?? []]);
  expect(toSarif(report, file, "0").runs[0].results).toHaveLength(alarms(report).length);
});
