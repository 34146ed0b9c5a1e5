// One process owns a run, and the others reach it through its inbox.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { taskStates } from "../../examples/financial-planner/agents/tasks.ts";
import { project } from "../support/cli.ts";
import { payments } from "../support/demo.ts";
import { runPlan, shop } from "./shop.ts";

test("of three answers at once from three processes, one counts", async () => {
  const { cli, logged } = shop(
    { steps: { buy: { call: "shop/pay" } } },
    { policy: [{ call: "shop/pay", approve: true }] },
  );
  const { run } = (await cli([...runPlan, "--json"])).json;
  const answers = await Promise.all([1, 2, 3].map(() => cli(["answer", run, "w1", "yes", "--json"])));
  const ends = answers.map(({ code, json }) => `${code} ${json.status ?? json.problems[0].code}`);
  expect(ends.sort()).toEqual(["0 completed", "2 WAIT_CLOSED", "2 WAIT_CLOSED"]);
  expect(logged("paid")).toHaveLength(1);
});

test.each(["lives", "was killed"])(
  "cancel from another process reaches the remote task, if its owner %s",
  async (owner) => {
    const { start, cli, dir, write, read } = project();
    // These servers outlive each host, as remote ones do.
    const { launch } = await import(new URL("../../dist/examples/financial-planner/launch.js", import.meta.url).href);
    vi.stubEnv("PLANNER_FAULTS", "held-order");
    const { urls: env, stop } = await launch(join(dir, "remote", "planner"));
    vi.unstubAllEnvs();
    onTestFinished(stop);
    const example = new URL("../../examples/financial-planner/", import.meta.url);
    for (const name of ["hostproof.yaml", "playbooks"])
      cpSync(new URL(name, example), join(dir, name), { recursive: true });
    write(
      "hostproof.yaml",
      `${read("hostproof.yaml").replace("timeout: 30s", "timeout: 5m")}limits: { cancelTimeout: 1m }\n`,
    );

    const first = start(["run", "invest $5"], { env });
    const [, run = ""] = await first.sees(/^run (\S+)$/m);
    await first.sees(/Order for .* received/);
    await expect
      .poll(async () => read(".hostproof/journal.db-wal").match(/"type":"handled","task":5/), { timeout: 60_000 })
      .toBeTruthy();
    if (owner === "was killed") {
      first.child.kill("SIGKILL");
      await first.done;
    }
    const { code, json } = await cli(["cancel", run, "--json"], { env });
    expect([code, json.status, json.steps.invest.effect]).toEqual([1, "canceled", "none"]);
    expect([taskStates(join(dir, "remote", "planner"), "invest"), payments(dir, "remote")]).toEqual([["CANCELED"], []]);
  },
);

test("a write whose cancel is never confirmed stays in doubt, and ends with exit 4 at its deadline", async () => {
  const limits = { cancelTimeout: "100ms", wait: "1ms" };
  const { start, cli, logged } = shop({ steps: { buy: { call: "shop/pay_and_hang" } } }, { limits });
  const owner = start(runPlan);
  const [, run = ""] = await owner.sees(/^run (\S+)$/m);
  await expect.poll(() => logged("paid"), { timeout: 60_000 }).toHaveLength(1);
  await cli(["cancel", run]);
  await owner.done;
  const { code, json } = await cli(["resume", run, "--json"]);
  expect([code, json.steps.buy.effect, json.problems[0].code]).toEqual([4, "unknown", "EFFECT_UNKNOWN"]);
  expect(logged("paid")).toHaveLength(1);
});
