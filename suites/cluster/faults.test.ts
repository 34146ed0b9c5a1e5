// Workers, Temporal and PostgreSQL are killed for real, and the bank's ledger is the judge.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { project, until } from "../../test/support/cli.ts";
import { freePort, newEngine, type Servers, sql, startCluster } from "./cluster.ts";
import { openSite, pay, reconciled, threePayments } from "./site.ts";

// These mostly wait for time-outs, so they do it side by side.
const fault = (name: string, body: (finished: Finished) => Promise<void>): void =>
  test.concurrent(name, ({ onTestFinished }) => body(onTestFinished));
type Finished = Parameters<typeof project>[1];

/** Two workers, and `hostproof run` waiting for the reply to its second payment. */
async function midPayment(finished: Finished, config = {}, servers?: Servers) {
  const site = await openSite(config, finished, servers);
  const workers = await Promise.all([site.worker(), site.worker()]);
  site.write("plan.yaml", threePayments);
  const client = site.start(["run", "--plan", "plan.yaml", "--json"]);
  await until(() => site.bank.payees().includes("second"));
  const [{ run }] = await site.host.runs();
  const busy = await until(() => workers.find(({ took }) => took(run)));
  const other = workers.find((worker) => worker !== busy);
  return { site, client, run, busy, other };
}

async function expectPaidOnce({ site, client, run }) {
  const { code, json, stderr } = await client.done;
  expect([code, json.status], stderr).toEqual([0, "completed"]);
  expect(site.bank.payees()).toEqual(["first", "second", "third"]);
  expect((await site.cli(["audit", run])).code).toBe(0);
  await site.workflow(run).result();
  return json;
}

fault("kill -9 during a payment: the other worker finishes the run, and nothing is paid twice", async (finished) => {
  const scene = await midPayment(finished, reconciled);
  scene.busy.child.kill("SIGKILL");
  expect((await expectPaidOnce(scene)).steps.second.reason).toMatch(/reconcile read proved/);
  await scene.other.sees(/run ended/);
});

fault("with no way to find out, the other worker asks a person and does not pay again", async (finished) => {
  const { site, client, run, busy } = await midPayment(finished);
  busy.child.kill("SIGKILL");
  const { code, json } = await client.done;
  expect([code, json.waiting]).toMatchObject([3, [{ kind: "outcome", step: "second" }]]);
  expect((await site.host.resume(run)).status).toBe("waiting");
  expect((await site.cli(["answer", run, json.waiting[0].id, "done"])).code).toBe(0);
  expect(site.bank.payees()).toEqual(["first", "second", "third"]);
});

fault("a worker that froze, and wakes with the reply after it was replaced, sends nothing", async (finished) => {
  const scene = await midPayment(finished, reconciled);
  scene.busy.child.kill("SIGSTOP");
  scene.site.bank.release("second");
  // Temporal hands tasks to the frozen worker's open polls until they lapse, which can outlast a client's patience.
  for (let seconds = 0; seconds < 180 && !scene.site.bank.payees().includes("third"); seconds++) await sleep(1000);
  expect(scene.site.bank.payees()).toContain("third");
  scene.busy.child.kill("SIGCONT");
  await scene.busy.sees(/run left to another worker/);
  await expectPaidOnce({ ...scene, client: scene.site.start(["resume", scene.run, "--json"]) });
});

fault(
  "Temporal and PostgreSQL restart mid-run, and a reply that came while they were down is kept",
  async (finished) => {
    const cluster = await startCluster();
    finished(() => cluster.stop());
    const scene = await midPayment(finished, {}, cluster.servers);
    await Promise.all([cluster.temporal.kill(), cluster.postgres.kill()]);
    scene.site.bank.release("second");
    await sleep(12_000); // Past the heartbeat's time-out.
    await cluster.temporal.start();
    await scene.busy.sees(/STORE_UNREACHABLE/);
    expect(scene.site.bank.payees(), "nothing is sent before it is journalled").toEqual(["first", "second"]);
    await cluster.postgres.start();
    await expectPaidOnce(scene);
    expect(scene.other.took(scene.run)).toBe(false);
  },
);

fault("a worker that Temporal has given up keeps its run for as long as PostgreSQL hears from it", async (finished) => {
  const scene = await midPayment(finished);
  await scene.site.workflow(scene.run).terminate();
  await scene.site.host.resume(scene.run, { detached: true });
  await sleep(1000);
  scene.site.bank.release("second");
  await expectPaidOnce(scene);
  expect(scene.other.took(scene.run)).toBe(false);
});

fault("SIGTERM lets a call in flight finish", async (finished) => {
  const scene = await midPayment(finished);
  scene.busy.child.kill("SIGTERM");
  await sleep(1000);
  scene.site.bank.release("second");
  await expectPaidOnce(scene);
  expect(await scene.busy.done).toMatchObject({ code: 0, stderr: expect.stringContaining('"cutShort":0') });
  expect(scene.other.took(scene.run)).toBe(false);
});

fault("a daily total holds across workers", async (finished) => {
  const policy = [{ call: "bank/pay", total: { of: "args.amount", atMost: 100, per: "day" } }];
  const site = await openSite({ policy }, finished);
  const start = (to) => site.host.run({ plan: { steps: { pay: pay(to) } } });
  const early = await site.worker();
  expect((await start("early")).status).toBe("completed");
  early.child.kill("SIGTERM");
  await early.done;
  const workers = await Promise.all([site.worker(), site.worker()]);
  const runs = await Promise.all(Array.from({ length: 40 }, (_, index) => start(`racer ${index}`)));
  await Promise.all(workers.map((worker) => worker.sees(/run taken/)));
  expect(site.bank.payees()).toHaveLength(3);
  expect(runs.filter(({ steps }) => steps.pay.code === "POLICY_TOTAL")).toHaveLength(38);
});

fault(
  "with no worker the client says so, and the run carries on once there is one, even if its workflow is gone",
  async (finished) => {
    const site = await openSite({}, finished);
    site.write("plan.yaml", { steps: { pay: pay("late") } });
    expect((await site.cli(["runs"])).stderr).toContain("hostproof migrate");
    const { code, json } = await site.cli(["run", "--plan", "plan.yaml", "--json"]);
    expect([code, json.status, json.problems]).toMatchObject([1, "running", [{ code: "ENGINE_NO_WORKER" }]]);
    await site.workflow(json.run).terminate();
    await site.worker();
    expect((await site.ended(json.run)).status).toBe("completed");
    expect(site.bank.payees()).toEqual(["late"]);
  },
);

fault("a journal that was edited stops its run, and the workflow says why", async (finished) => {
  const site = await openSite({}, finished);
  const { run } = await site.host.run({ plan: { steps: { pay: pay("ann") } }, detached: true });
  await sql(site.engine.postgres, "UPDATE hostproof.entries SET payload = replace(payload, 'ann', 'eve')");
  await site.worker();
  await expect(site.workflow(run).result()).rejects.toMatchObject({ cause: { type: "JOURNAL_ALTERED" } });
  expect(site.bank.payees()).toEqual([]);
});

fault("a server that is out of reach is named, with no password, and nothing is stored", async (finished) => {
  const [engine, port] = [await newEngine(), await freePort()];
  const plan = { steps: { only: { call: "host/value", with: { a: 1 } } } };
  const wrong = [
    [{ temporal: `127.0.0.1:${port}` }, "ENGINE_UNREACHABLE"],
    [{ namespace: "nowhere" }, "ENGINE_REFUSED"],
    [{ postgres: `postgres://test:hunter2hunter2@127.0.0.1:${port}/db` }, "STORE_UNREACHABLE"],
    [{ postgres: `${engine.postgres}_absent` }, "STORE_REFUSED"],
  ];
  for (const [change, problem] of wrong) {
    const folder = project({ "hostproof.yaml": { engine: { ...engine, ...change } }, "plan.yaml": plan }, finished);
    const commands = [["run", "--plan", "plan.yaml"], ["worker"]].map((words) => folder.cli([...words, "--json"]));
    for (const { code, json, stderr } of await Promise.all(commands)) {
      expect([code, json.problems], stderr).toMatchObject([2, [{ code: problem }]]);
      expect(stderr).not.toMatch(/hunter2|\n\s+at /);
    }
  }
  expect(await sql(engine.postgres, "SELECT FROM hostproof.runs")).toEqual([]);
});
