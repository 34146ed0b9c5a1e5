// A workflow that is waiting when hostproof is upgraded is replayed by the new code. fixtures/histories holds a set
// for each version of the workflow, and none may change or go. RECORD=NAME writes this version's as NAME.json.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { beforeAll, expect, test } from "vitest";
import { openSite, pay } from "./site.ts";

const folder = new URL("fixtures/histories/", import.meta.url);
const workflowsPath = fileURLToPath(new URL("../../dist/src/orchestrator/temporal/workflow.js", import.meta.url));
const recorded = (name) => JSON.parse(readFileSync(new URL(name, folder), "utf8"));

let replay: (history: unknown) => Promise<void>;
beforeAll(async () => {
  const logger = new DefaultLogger("ERROR", () => {});
  Runtime.install({ logger, telemetryOptions: { logging: { filter: "ERROR", forward: {} } } });
  const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
  replay = (history) => Worker.runReplayHistory({ workflowBundle }, history);
});

test("histories made now replay: an approval, its expiry and a cancel", async () => {
  const site = await openSite({ policy: [{ call: "bank/pay", approve: true }], limits: { wait: "5s" } });
  await site.worker();
  const waiting = () => site.host.run({ plan: { steps: { pay: pay("large") } } });
  const runs = {
    approved: await waiting().then(({ run }) => site.host.answer(run, "w1", "yes")),
    canceled: await waiting().then(({ run }) => site.host.cancel(run)),
    expired: await waiting().then(({ run }) => site.ended(run)),
  };

  const [histories, results] = [{}, {}];
  for (const [name, { run, status }] of Object.entries(runs)) {
    results[name] = status;
    await site.workflow(run).result();
    const show = ["workflow", "show", "--address", site.engine.temporal, "-w", site.workflow(run).workflowId];
    histories[name] = JSON.parse(execFileSync("temporal", [...show, "--output", "json"], { encoding: "utf8" }));
    await replay(structuredClone(histories[name]));
  }
  expect(results).toEqual({ approved: "completed", canceled: "canceled", expired: "failed" });
  if (process.env.RECORD) writeFileSync(new URL(`${process.env.RECORD}.json`, folder), JSON.stringify(histories));
});

test("every recorded history replays", async () => {
  const histories = readdirSync(folder).flatMap((name) => Object.values(recorded(name)));
  expect(histories.length).toBeGreaterThanOrEqual(3);
  for (const history of histories) await replay(history);
});

test("a history does not replay if the workflow would now act otherwise", async () => {
  const { expired } = recorded("placement-v1.json");
  const { result } = expired.events.find(
    (event) => event.activityTaskCompletedEventAttributes,
  ).activityTaskCompletedEventAttributes;
  result.payloads[0].data = btoa('{"type":"over"}');
  await expect(replay(expired)).rejects.toThrow(/determinism/i);
});
