// Past each of Temporal's limits: 2 MB a payload, 2,000 pending activities, and a history that must be continued.
import { afterAll, beforeAll, expect, test } from "vitest";
import { clusterLimits } from "../../src/limits/cluster.ts";
import { type Cluster, startCluster } from "./cluster.ts";
import { openSite, pay } from "./site.ts";

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster.stop());

const payloadsIn = ({ events }) =>
  events.flatMap((event) => {
    const { input, result } = Object.values(event).find((part) => part?.input ?? part?.result) ?? {};
    return ((input ?? result)?.payloads ?? []).map(({ data }) => Buffer.from(data).toString());
  });

test("a plan of 3,000 steps, whose chain outlasts one workflow", { timeout: 1_500_000 }, async () => {
  const site = await openSite(cluster);
  await site.worker();
  const chained = clusterLimits.turns + 100;
  // Long names make the plan's one event too long for a turn.
  const nameOf = (index) => `s${index}`.padEnd(60, "_");
  const stepOf = (index) => ({
    ...(index % 100 === 0 ? pay(`payee ${index}`) : { call: "host/value", with: { index } }),
    needs: index > 0 && index < chained ? [nameOf(index - 1)] : [],
  });
  const steps = Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [nameOf(index), stepOf(index)]));
  const run = await site.host.run({ plan: { steps } });
  expect([run.status, run.problems]).toEqual(["completed", []]);
  expect(Object.values(run.steps).filter(({ attempts }) => attempts === 1)).toHaveLength(3000);
  expect([site.bank.paid.length, new Set(site.bank.paid).size]).toEqual([30, 30]);
  expect(await site.takeovers(run.run)).toBe(0);
  expect(await site.workflow(run.run).result()).toBe("completed");
  const history = await site.workflow(run.run).fetchHistory();
  expect(history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).toBeTruthy();
  const longest = Math.max(...payloadsIn(history).map(({ length }) => length));
  expect(longest).toBeGreaterThan(clusterLimits.pageChars);
  expect(longest).toBeLessThan(2 * clusterLimits.pageChars);
  expect((await site.cli(["audit", run.run])).code).toBe(0);
});

test("a 5 MB output reaches a later step on another worker, and Temporal holds no argument or output", async () => {
  const site = await openSite(cluster, { policy: [{ call: "bank/pay", approve: true }] });
  const first = await site.worker();
  const steps = {
    read: { call: "bank/statement", with: { lines: 200_000 } },
    pay: { ...pay("a private payee"), needs: ["read"] },
    count: { call: "host/value", with: { size: "${{ size(steps.read.text) }}" }, needs: ["pay"] },
  };
  const { run, waiting } = await site.host.run({ plan: { steps } });
  first.child.kill("SIGKILL");
  await site.worker();
  const done = await site.host.answer(run, waiting[0].id, "yes");
  expect(done.output).toEqual({ size: 5_000_000 });
  expect(done.steps.read.output).toHaveLength(5_000_000);
  await site.workflow(run).result();
  const held = payloadsIn(await site.workflow(run).fetchHistory()).join();
  expect(held).toContain("bank/statement");
  expect(held).not.toContain("private");
});
