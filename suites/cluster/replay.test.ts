// A workflow that is waiting when hostproof is upgraded is replayed by the new code. fixtures/histories holds a set
// for each version of the workflow, and none may change or go. RECORD=NAME writes this version's as NAME.json.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { until } from "../../test/support/cli.ts";
import { startCluster } from "./cluster.ts";
import { openSite, pay, reconciled, threePayments } from "./site.ts";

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

test("histories made now replay: an approval, its expiry, a cancel, and a worker's death", async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const policy = [{ call: "bank/pay", approve: { if: "args.amount > 100" } }];
  const site = await openSite(cluster, { ...reconciled, policy, limits: { wait: "8s" } });
  const doomed = await site.worker();
  const large = () => site.host.run({ plan: { steps: { pay: pay("large", { amount: 500 }) } } });
  const runs = {
    approved: await large().then(({ run }) => site.host.answer(run, "w1", "yes")),
    canceled: await large().then(({ run }) => site.host.cancel(run)),
    expired: await large().then(({ run }) => site.ended(run)),
    killed: await site.host.run({ plan: threePayments, detached: true }),
  };
  await until(() => site.bank.paid.includes("second"));
  doomed.child.kill("SIGKILL");
  await site.worker();

  const [histories, results] = [{}, {}];
  for (const [name, { run }] of Object.entries(runs)) {
    results[name] = await site.workflow(run).result();
    const show = ["workflow", "show", "--address", site.engine.temporal, "-w", site.workflow(run).workflowId];
    histories[name] = JSON.parse(execFileSync("temporal", [...show, "--output", "json"], { encoding: "utf8" }));
    await replay(structuredClone(histories[name]));
  }
  expect(results).toEqual({ approved: "completed", canceled: "canceled", expired: "failed", killed: "completed" });
  if (process.env.RECORD) writeFileSync(new URL(`${process.env.RECORD}.json`, folder), JSON.stringify(histories));
});

test("every recorded history replays", async () => {
  const histories = readdirSync(folder).flatMap((name) => Object.values(recorded(name)));
  expect(histories.length).toBeGreaterThanOrEqual(4);
  for (const history of histories) await replay(history);
});

test("a history does not replay if the kernel would now move otherwise", async () => {
  const { approved } = recorded("v1.json");
  const payloads = approved.events.flatMap(
    (event) => event.activityTaskCompletedEventAttributes?.result.payloads ?? [],
  );
  // With no slot, the same events give other moves.
  for (const payload of payloads)
    payload.data = btoa(atob(payload.data).replace(/"concurrency":\d+/, '"concurrency":0'));
  await expect(replay(approved)).rejects.toThrow(/made other moves/);
});
