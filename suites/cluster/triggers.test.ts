// Two servers and a worker on one database.
import { expect, test } from "vitest";
import { office, officeProject, serve, tokens } from "../../test/server/serving.ts";
import { until } from "../../test/support/cli.ts";
import { newEngine } from "./cluster.ts";
import { openSite, pay } from "./site.ts";

test("a worker alone delivers notices, and with two servers a changed config fires each trigger once", async () => {
  const notify = [{ on: ["approval"], call: "bank/pay", with: { to: "${{ notice.run }}", amount: 1 } }];
  const policy = [{ call: "bank/pay", approve: { if: "args.amount > 100" } }];
  const site = await openSite({ notify, policy });
  const worker = await site.worker();
  const { run } = await site.host.run({ plan: { steps: { large: pay("ann", { amount: 500 }) } }, detached: true });
  await site.host.close();
  await until(() => site.bank.paid(run).length > 0);

  const servers = await Promise.all([serve(site), serve(site)]);
  site.write("playbooks/pay.yaml", { inputs: { to: {} }, steps: { pay: pay("${{ inputs.to }}") } });
  const config = { ...JSON.parse(site.read("hostproof.yaml")), playbooks: ["playbooks"] };
  site.write("hostproof.yaml", config);
  await worker.sees(/config reloaded/);
  const triggers = {
    often: { cron: "* * * * * *", overlap: "allow", playbook: "pay", inputs: { to: "at ${{ firing.time }}" } },
    hook: {
      webhook: { secret: tokens.local, signature: "bearer" },
      key: "body.id",
      playbook: "pay",
      inputs: { to: "hook" },
    },
  };
  site.write("hostproof.yaml", { ...config, triggers });
  for (const { local } of servers) await until(async () => (await local.get("/api/triggers")).body.triggers.length > 0);
  const replies = await Promise.all([...servers, ...servers].map(({ local }) => local.post("/hooks/hook", { id: 7 })));
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 202]);

  const times = () => site.bank.payees().filter((to) => to.startsWith("at "));
  await until(() => times().length >= 3);
  servers[0].process.child.kill("SIGKILL");
  const killedAt = `at ${new Date().toISOString()}`;
  await until(() => times().filter((to) => to > killedAt).length >= 2 && site.bank.paid("hook").length > 0);
  expect([run, "hook", ...times()].filter((to) => site.bank.paid(to).length !== 1)).toEqual([]);
});

test("migrate brings the notices that have not arrived, and what the triggers have done", async () => {
  const triggers = { yearly: { cron: "0 0 1 1 *", playbook: "pay", inputs: { amount: 1 } } };
  const config = { triggers, notify: [{ on: "completed", call: "desk/fail" }] };
  const where = officeProject(config);
  const server = await serve(where);
  const { run } = (await server.local.post("/api/triggers/yearly/run")).body;
  await server.process.sees(/notice not delivered/);
  server.process.child.kill("SIGTERM");
  await server.process.done;
  where.write("hostproof.yaml", { ...office, ...config, engine: await newEngine() });
  expect((await where.cli(["migrate"])).code).toBe(0);
  expect((await where.cli(["notices", "--json"])).json.notices).toMatchObject([
    { run, problem: { code: "TOOL_FAILED" } },
  ]);
  expect((await where.cli(["triggers", "--json"])).json.triggers).toMatchObject([{ last: { run, by: "local" } }]);
});
