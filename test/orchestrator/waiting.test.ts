// Deadlines, the peer's own pauses, changed capabilities, and runs that kill their process.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { runtimeLimits } from "../../src/limits/run.ts";
import { hosts, never, noted } from "./bench.ts";

/** A REST API with one write, whose replies the test gives in turn. */
async function bank(root: string, replies: [status: number, headers?: object][], summary = "Pays.") {
  const times: number[] = [];
  const server = createServer((_, response) => {
    const [status, headers] = replies[times.push(performance.now()) - 1] ?? [200];
    response.writeHead(status, { "content-type": "application/json", ...headers }).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const describe = (text: string): void => {
    const paths = {
      "/pay": { post: { operationId: "pay", summary: text, responses: { 200: { description: "ok" } } } },
    };
    writeFileSync(
      join(root, "bank.json"),
      JSON.stringify({ openapi: "3.0.3", info: { title: "b", version: "1" }, paths }),
    );
  };
  describe(summary);
  return {
    times,
    describe,
    apis: { bank: { openapi: "bank.json", url: `http://127.0.0.1:${server.address().port}` } },
  };
}

const pay = (more = {}) => ({ plan: { steps: { pay: { call: "bank/pay", ...more } } } });

test.each([
  ["a retry", 429, {}],
  ["a resend under its key", 503, { "bank/pay": { idempotencyHeader: "Idempotency-Key" } }],
])("%s leaves no sooner than Retry-After says", async (_, status, capabilities) => {
  const { root, open } = hosts();
  const { times, apis } = await bank(root, [[status, { "retry-after": "1" }]]);
  const run = await (await open({ apis, capabilities })).run(pay({ retries: 1 }));
  expect([run.status, times.length]).toEqual(["completed", 2]);
  expect(times[1] - times[0]).toBeGreaterThan(990);
});

test("a resend that waits for Retry-After says so, and a cancel ends the wait", async () => {
  const { root, open } = hosts();
  const { times, apis } = await bank(root, [[503, { "retry-after": "3600" }]]);
  const host = await open({ apis, capabilities: { "bank/pay": { idempotencyHeader: "Idempotency-Key" } } });
  const controller = new AbortController();
  const onUpdate = ({ type, message }) => type === "progress" && controller.abort(message);
  const { waiting } = await host.run({ ...pay(), signal: controller.signal, onUpdate });
  expect([controller.signal.reason, waiting[0].kind, times.length]).toEqual([
    expect.stringContaining("in 1h"),
    "outcome",
    1,
  ]);
});

test("Retry-After holds across a restart", async () => {
  const { root, open } = hosts();
  const { times, apis } = await bank(root, [[429, { "retry-after": "2" }]]);
  const first = await open({ apis });
  const { run } = await new Promise((scheduled) => {
    void first.run({
      ...pay({ retries: 1 }),
      onUpdate: (update) => update.state === "RETRY_SCHEDULED" && scheduled(update),
    });
  });
  await first.close();
  expect((await (await open({ apis })).resume(run)).status).toBe("completed");
  expect(times[1] - times[0]).toBeGreaterThan(1990);
});

test("a 202 is done, and the account says that it was accepted", async () => {
  const { root, open } = hosts();
  const run = await (await open({ apis: (await bank(root, [[202]])).apis })).run(pay());
  expect([run.steps.pay.effect, run.summary]).toEqual(["done", expect.stringContaining("accepted")]);
});

test.each(["resume", "answer"])(
  "a payment whose operation is reworded goes on by %s once it is trusted",
  async (way) => {
    const { root, open } = hosts();
    const { times, apis, describe } = await bank(root, []);
    const options = { apis, policy: [{ call: "bank/pay", approve: true }] };
    const first = await open(options);
    const { run } = await first.run(pay());
    await first.close();
    describe("Makes a payment.");
    const second = await open(options);
    const held = await second.answer(run, "w1", "yes");
    expect([held.waiting, times]).toMatchObject([[{ kind: "question", trust: "bank/pay" }], []]);
    await second.close();
    describe("Pays.");
    const third = await open(options);
    const ended = await (way === "resume"
      ? third.resume(run, { onWait: async () => "yes" })
      : third.answer(run, held.waiting[0].id, "yes"));
    expect([ended.status, times.length]).toEqual(["completed", 1]);
  },
);

test("a question's timeout is its deadline", async () => {
  const ask = { call: "host/ask", timeout: "50ms", with: { prompt: "Now?" } };
  const run = await (await hosts().open({})).run({ plan: { steps: { ask } }, onWait: never });
  expect([run.status, run.steps.ask.code]).toEqual(["failed", "WAIT_EXPIRED"]);
});

test.each([
  [{ timeout: "20ms" }, {}, "within 20ms (the step's timeout)"],
  [{ idleTimeout: "20ms" }, {}, "no progress for 20ms (the step's idleTimeout)"],
  [{}, { timeout: "20ms" }, "within 20ms (limits.timeout)"],
])("a doubt names the limit that fired: %o %o", async (step, limits, words) => {
  const { functions } = noted({ "bank/pay": ["write", never] });
  const host = await hosts().open({ functions, limits: { cancelTimeout: "1ms", ...limits } });
  expect((await host.run(pay(step))).waiting[0].prompt).toContain(words);
});

test("a cancel that is posted while a call is in flight is heard before the next one leaves", async () => {
  const { open } = hosts();
  const other = await open({});
  let canceling: Promise<unknown> | undefined;
  const act = async (): Promise<void> => {
    canceling ??= other.cancel((await other.runs())[0].run);
    await sleep(20);
  };
  const { calls, functions } = noted({ "bank/pay": ["write", act] });
  const host = await open({ functions, limits: { concurrency: 1 } });
  const run = await host.run(pay({ each: [1, 2, 3, 4], with: { id: "${{ item }}" } }));
  await canceling;
  expect([run.status, calls]).toEqual(["canceled", ["pay 1"]]);
});

test("a run that keeps killing its server is set aside, until someone resumes it", async () => {
  const { root, open } = hosts();
  const dist = (path: string): string => JSON.stringify(new URL(`../../dist/src/${path}`, import.meta.url).href);
  const server = `
    const { settingsFrom } = await import(${dist("config/load.js")});
    const { openHost } = await import(${dist("host/host.js")});
    const functions = { "bank/pay": { run: () => process.kill(process.pid, "SIGKILL") } };
    const capabilities = { "bank/pay": { idempotencyArg: "key" } };
    const host = await openHost(await settingsFrom({ root: ${JSON.stringify(root)}, functions, capabilities }));
    if ((await host.runs()).length === 0) await host.run(${JSON.stringify(pay())});
    const alive = setInterval(() => {}, 1000);
    host.runner.supervise({ failed: () => host.close().then(() => clearInterval(alive)) });`;
  const serve = () =>
    spawnSync(process.execPath, ["--input-type=module", "--eval", server], { timeout: 60_000 }).signal;
  const endings = Array.from({ length: runtimeLimits.crashesMax + 1 }, serve);
  expect(endings).toEqual([...Array(runtimeLimits.crashesMax).fill("SIGKILL"), null]);

  const { functions } = noted({ "bank/pay": ["write"] });
  const host = await open({ functions, capabilities: { "bank/pay": { idempotencyArg: "key" } } });
  const [aside] = await host.runs();
  expect(aside).toMatchObject({ status: "running", problems: [{ code: "RUN_SET_ASIDE" }] });
  expect(await host.resume(aside.run)).toMatchObject({ status: "completed", problems: [] });
});
