// However large a run is, Temporal holds only its id.
import { expect, test } from "vitest";
import { call } from "./bank.ts";
import { openSite, pay } from "./site.ts";

const payloadsIn = ({ events }) =>
  events.flatMap((event) => {
    const { input, result } = Object.values(event).find((part) => part?.input ?? part?.result) ?? {};
    return ((input ?? result)?.payloads ?? []).map(({ data }) => Buffer.from(data).toString());
  });

test("a plan of 3,000 steps, 1,600 of them in a chain, is one activity", async () => {
  const site = await openSite();
  await site.worker();
  const chained = 1600;
  const nameOf = (index) => `s${index}`;
  const stepOf = (index) => ({
    ...(index % 100 === 0 ? pay(`payee ${index}`) : { call: "host/value", with: { index } }),
    needs: index > 0 && index < chained ? [nameOf(index - 1)] : [],
  });
  const steps = Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [nameOf(index), stepOf(index)]));
  const run = await site.host.run({ plan: { steps } });
  expect([run.status, run.problems]).toEqual(["completed", []]);
  expect(Object.values(run.steps).filter(({ attempts }) => attempts === 1)).toHaveLength(3000);
  expect([site.bank.payees().length, new Set(site.bank.payees()).size]).toEqual([30, 30]);
  await site.workflow(run.run).result();
  const { events } = await site.workflow(run.run).fetchHistory();
  expect(events.filter((event) => event.activityTaskScheduledEventAttributes)).toHaveLength(1);
  expect((await site.cli(["audit", run.run])).code).toBe(0);
});

test("a 5 MB output reaches a later step on another worker, and Temporal holds no argument or output", async () => {
  const site = await openSite({ policy: [{ call: "bank/pay", approve: true }] });
  const first = await site.worker();
  const steps = {
    read: call("statement", "read", 200_000),
    pay: { ...pay("a private payee"), needs: ["read"] },
    count: { call: "host/value", with: { size: "${{ size(steps.read.output.lines) }}" }, needs: ["pay"] },
  };
  const { run, waiting } = await site.host.run({ plan: { steps } });
  first.child.kill("SIGKILL");
  await site.worker();
  const done = await site.host.answer(run, waiting[0].id, "yes");
  expect(done.output).toEqual({ size: 5_000_000 });
  expect(done.steps.read.output.lines).toHaveLength(5_000_000);
  await site.workflow(run).result();
  const held = payloadsIn(await site.workflow(run).fetchHistory()).join();
  expect(held).toContain(run);
  expect(held).not.toMatch(/private|bank/);
});
