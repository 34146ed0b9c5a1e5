// Triggers and notices across real processes, and their deaths.
import { expect, test } from "vitest";
import { officeProject, serve, step } from "../server/serving.ts";
import { until } from "../support/cli.ts";
import { receiver } from "./site.ts";

test("a command delivers its notice, or says that it could not and leaves it to the next server", async () => {
  const ops = await receiver([200, 503]);
  const hook = { webhook: { secret: "${NEEDED_ONLY_TO_SERVE}" }, playbook: "pay" };
  const notify = [{ name: "ops", on: ["completed", "question"], url: ops.url }];
  const where = officeProject({ notify, triggers: { hook } });
  expect((await where.cli(["run", "pay 5"])).code).toBe(0);
  expect(ops.posts.map(({ notice }) => notice.kind)).toEqual(["completed"]);

  const asked = await where.cli(["run", "pay", "--json"]);
  expect([asked.code, asked.stderr]).toEqual([3, expect.stringContaining("notify ops failed: ops answered 503.")]);
  expect((await where.cli(["notices"])).stdout).toMatch(/^To ops, .*\n.*waits for an answer.\n +ops answered 503/);
  expect((await where.cli(["serve", "--port", "0"])).stderr).toContain("NEEDED_ONLY_TO_SERVE is not set");
  where.write("hostproof.yaml", where.read("hostproof.yaml").replace("${NEEDED_ONLY_TO_SERVE}", "a secret"));
  const { url } = await serve(where);
  await until(() => ops.posts.length === 3);
  expect(ops.posts[2]?.notice).toMatchObject({
    id: ops.posts[1]?.notice.id,
    url: `${url}/#/inbox/${asked.json.run}/w1`,
  });
});

test("notices that were in flight when their server was killed are sent again, with nobody asked", async () => {
  const ops = await receiver([0]);
  const notify = [
    { on: "completed", url: ops.url },
    { on: "completed", call: "desk/pay", with: { amount: 7, until: "go" } },
  ];
  const where = officeProject({ notify });
  const first = await serve(where);
  await first.bob.start(step("desk/echo"));
  await until(() => ops.posts.length > 0 && where.paid().length > 0);
  first.process.child.kill("SIGKILL");
  await first.process.done;
  where.write("go", "");
  const { local } = await serve(where);
  await until(async () => (await local.get("/api/notices")).body.notices.length === 0);
  expect([ops.posts.map(({ notice }) => notice.id), where.paid()]).toEqual([
    Array(2).fill(ops.posts[0]?.notice.id),
    [7, 7],
  ]);
  expect((await local.get("/api/inbox")).body.waiting).toEqual([]);
});

test("two servers that are killed in turn start each second's run once", async () => {
  const tick = { inputs: { at: {} }, steps: { pay: { call: "host/value", with: { value: "${{ inputs.at }}" } } } };
  const often = { cron: "* * * * * *", overlap: "allow", playbook: "tick", inputs: { at: "${{ firing.time }}" } };
  const where = officeProject({ triggers: { often } });
  where.write("playbooks/tick.yaml", tick);
  const servers = await Promise.all([serve(where), serve(where)]);
  const firings = async ({ local }) => (await local.get("/api/triggers")).body.triggers[0].firings;
  for (const at of [0, 1]) {
    const [last] = await firings(servers[at]);
    await until(async () => (await firings(servers[at]))[0]?.at !== last?.at);
    servers[at]?.process.child.kill("SIGKILL");
  }
  const restarted = await serve(where);
  const now = new Date().toISOString();
  await until(async () => (await firings(restarted))[0]?.at > now);
  restarted.process.child.kill("SIGTERM");
  await restarted.process.done;

  const { runs } = (await where.cli(["runs", "--json", "--limit", "500"])).json;
  const times = runs.map(({ inputs }) => Date.parse(inputs.at)).sort();
  expect(times).toEqual(times.map((_, at) => times[0] + at * 1000));
  expect((await where.cli(["triggers"])).stdout).toMatch(/^often +\* \* \* \* \* \* UTC +tick .* started \w{12}$/m);
});
