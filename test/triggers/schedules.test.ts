// Schedules, under a clock that the test sets.
import { expect, onTestFinished, test } from "vitest";
import { undeliveredNotices } from "../../src/host/notices/undelivered.ts";
import { RunService } from "../../src/server/service.ts";
import { Scheduler } from "../../src/server/triggers/scheduler.ts";
import { until } from "../support/cli.ts";
import { siteOf } from "./site.ts";

function scheduled(trigger: object, from: string) {
  const job = { playbook: "pay", inputs: { to: "${{ firing.time }}" }, ...trigger };
  const site = siteOf({ triggers: { job }, notify: [{ on: "failed", call: "chat/post" }] });
  const clock = { now: Date.parse(from) };
  const errors: unknown[] = [];
  const start = async (changes: object = {}) => {
    const host = await site.open({ triggers: { job: { ...job, ...changes } } });
    const service = new RunService(host);
    onTestFinished(() => service.close());
    const scheduler = new Scheduler(service, { fired() {}, failed: (error) => errors.push(error) }, () => clock.now);
    await scheduler.look();
    const firings = async () => (await host.store.firings.latest("job", 100)).reverse();
    const idle = () =>
      until(async () => (await host.runs({ unfinished: true })).every((run) => run.status !== "running"));
    const lookAt = async (time: string | number) => {
      clock.now = new Date(time).getTime();
      await scheduler.look();
    };
    return { host, service, scheduler, firings, idle, lookAt };
  };
  return { site, clock, errors, start, times: () => site.paid.map(({ to }) => String(to).slice(5, 16)) };
}

test.each([
  ["a time that is skipped fires after the gap", "30 2 * * *", "03-27", ["03-27T01:30", "03-28T01:00"]],
  ["a time that comes twice fires once", "30 2 * * *", "10-30", ["10-30T00:30", "10-31T00:30"]],
  ["so does each of a list", "30 2,3 * * 0", "10-30", ["10-31T00:30", "10-31T02:30"]],
  ["nine o'clock stays nine o'clock", "0 9 * * *", "03-27", ["03-27T08:00", "03-28T07:00"]],
  [
    "an interval goes by real time",
    "*/30 2 * * 0",
    "10-30",
    ["00:00", "00:30", "01:00", "01:30"].map((at) => `10-31T${at}`),
  ],
])("across summer time, %s", async (_, cron, day, expected) => {
  const { start, clock, times } = scheduled({ cron, timezone: "Europe/Berlin" }, `2027-${day}T00:00Z`);
  const { lookAt, idle } = await start();
  for (const end = clock.now + 40 * 3_600_000; clock.now < end; await idle()) await lookAt(clock.now + 900_000);
  expect(times()).toEqual(expected);
});

test("three servers start one run for each firing, and a clock that is set back starts none", async () => {
  const { start, clock, times, errors } = scheduled({ cron: "0 * * * *" }, "2027-01-01T00:30Z");
  const servers = [await start(), await start(), await start()];
  for (const hour of [1, 2, 1, 2, 3]) {
    clock.now = Date.parse(`2027-01-01T0${hour}:00Z`);
    await Promise.all(servers.map(({ scheduler }) => scheduler.look()));
    await servers[0].idle();
  }
  expect(times()).toEqual(["01-01T01:00", "01-01T02:00", "01-01T03:00"]);
  expect((await servers[2].firings()).map(({ status }) => status)).toEqual(["started", "started", "started"]);
  expect(errors).toEqual([]);
});

test("after a restart the latest firing is made up for, and the others are recorded and noticed", async () => {
  const { start, clock, times } = scheduled({ cron: "*/20 * * * *" }, "2027-01-01T00:10Z");
  await start();
  clock.now = Date.parse("2027-01-01T03:05Z");
  const { host, firings, idle } = await start();
  await idle();
  expect(times()).toEqual(["01-01T03:00"]);
  expect(await firings()).toMatchObject([
    { at: "2027-01-01T00:20:00.000Z", status: "skipped", count: 6, problem: { code: "TRIGGER_LATE" } },
    { at: "2027-01-01T02:20:00.000Z", status: "skipped", count: 2, problem: { code: "TRIGGER_OVERLAP" } },
    { status: "started" },
  ]);
  const [notice] = await undeliveredNotices(host);
  expect(notice?.text).toContain("Trigger job: 6 firings were skipped, from 2027-01-01T00:20:00.000Z on.");
});

test("a year of missed seconds is one record, and a changed schedule owes nothing", async () => {
  const { start, clock, times } = scheduled({ cron: "* * * * * *" }, "2027-01-01T00:00Z");
  await start();
  clock.now = Date.parse("2028-01-01T00:00Z");
  const { firings, idle } = await start();
  await idle();
  expect((await firings()).map(({ count }) => count)).toEqual([1000, 1000, undefined]);
  clock.now = Date.parse("2028-01-02T09:10Z");
  await start({ cron: "0 9 * * *" });
  expect([times(), (await firings()).length]).toEqual([["01-01T00:00"], 3]);
});

test.each([
  [{}, ["started", "skipped"]],
  [{ overlap: "allow" }, ["started", "started"]],
])("while the last run is at work, %j gives %j", async (setting, expected) => {
  const { site, start } = scheduled({ cron: "* * * * *", ...setting }, "2027-01-01T00:00:30Z");
  site.beforePay = () => new Promise(() => {});
  const { lookAt, firings } = await start();
  for (const minute of [1, 2]) await lookAt(`2027-01-01T00:0${minute}Z`);
  expect((await firings()).map(({ status }) => status)).toEqual(expected);
});

test("a run that only waits blocks nothing", async () => {
  const site = siteOf({
    triggers: { job: { cron: "0 0 1 1 *", playbook: "pay", user: "ann" } },
    policy: [{ call: "bank/pay", approve: true }],
  });
  const { as } = await site.serve();
  for (const user of ["ann", "cy"] as const) {
    const { status, body } = await as(user).post("/api/triggers/job/run");
    expect([status, body.by]).toEqual([202, user]);
    expect((await as("ann").reaches(body.run, "waiting")).user).toBe("ann");
  }
});

test("a server that dies between deciding and recording leaves one run", async () => {
  for (const diesAfterStart of [false, true]) {
    const { start, times } = scheduled({ cron: "0 * * * *" }, "2027-01-01T00:30Z");
    const first = await start();
    const original = first.service.start.bind(first.service);
    const reached = new Promise<void>((resolve) => {
      first.service.start = async (...args) => {
        if (diesAfterStart) await original(...args);
        resolve();
        return new Promise(() => {});
      };
    });
    void first.lookAt("2027-01-01T01:00Z");
    await reached;
    const { firings, idle } = await start();
    await idle();
    expect([times(), await firings()]).toMatchObject([["01-01T01:00"], [{ status: "started" }]]);
  }
});

test("a firing whose inputs do not fit is recorded and noticed, and the next one is tried", async () => {
  const { start } = scheduled({ cron: "0 * * * *", inputs: { amount: "many" } }, "2027-01-01T00:30Z");
  const { host, lookAt, firings } = await start();
  for (const hour of [1, 2]) await lookAt(`2027-01-01T0${hour}:00Z`);
  expect((await firings()).map(({ problem }) => problem?.code)).toEqual(["INPUT_INVALID", "INPUT_INVALID"]);
  expect((await undeliveredNotices(host))[0]?.text).toMatch(/^2 runs failed or did not start/);
});

test("a trigger is listed and run only by its user and by those with its scope, and a double click runs it once", async () => {
  const site = siteOf({
    triggers: { job: { cron: "0 0 1 1 *", timezone: "Asia/Tokyo", playbook: "pay", user: "ann" } },
  });
  site.beforePay = () => new Promise(() => {});
  const { as } = await site.serve();
  expect((await as("bob").get("/api/triggers")).body).toEqual({ triggers: [] });
  expect((await as("bob").post("/api/triggers/job/run")).status).toBe(404);
  const clicks = await Promise.all([1, 2].map(() => as("cy").post("/api/triggers/job/run")));
  expect(clicks.map(({ status }) => status).sort()).toEqual([202, 409]);
  expect((await as("local").get("/api/triggers")).body.triggers).toMatchObject([
    { name: "job", next: expect.stringMatching(/-12-31T15:00:00/), last: { status: "started", by: "cy" } },
  ]);
});

const hook = { webhook: { secret: "whsec_c2VjcmV0IGtleQ==" }, playbook: "pay" };
const daily = { cron: "0 9 * * *", playbook: "pay" };

test.each([
  [{ ...daily, cron: "0 25 * * *" }, "cannot be read"],
  [{ ...daily, cron: "2030-01-01T09:00" }, "a time, and not a pattern"],
  [{ ...daily, cron: "0 9 30 2 *" }, "would never fire"],
  [{ ...daily, timezone: "Europe/Berln" }, "Europe/Berlin"],
  [{ ...daily, playbook: "pya" }, "no playbook"],
  [{ ...daily, user: "dee" }, 'no user "dee"'],
  [{ ...daily, user: "cy" }, "scopes do not cover"],
  [{ ...daily, inputs: { too: 1 } }, "no input of pay"],
  [{ ...daily, inputs: { to: "${{ body.id }}" } }, 'no variable "body"'],
  [{ ...daily, ...hook }, "either a schedule or a webhook"],
  [{ ...hook, late: "1h" }, 'takes no "late"'],
  [{ ...hook, key: "body." }, "triggers.job.key"],
  [{ ...hook, webhook: { secret: " " } }, "secret is empty"],
  [{ ...hook, webhook: { secret: "whsec_not base64" } }, "not base64"],
  [{ webhook: hook.webhook, event: "signed" }, "no key"],
  [{ webhook: hook.webhook, event: "signed", key: "body.id", user: "ann" }, "the scope event/signed"],
])("the trigger %j is refused: %s", async (job, words) => {
  await expect(siteOf({ triggers: { job } }).open()).rejects.toThrow(words);
});
