import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isAlive, until } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

const slowThenPay = { steps: { count: { call: "shop/slow" }, buy: { call: "shop/pay", needs: ["count"] } } };
const hang = { steps: { buy: { call: "shop/pay_and_hang" } } };

test.each(["SIGINT", "SIGTERM"] as const)("%s cancels, prints the run, and leaves no child", async (signal) => {
  const { start, logged } = shop(slowThenPay, { limits: { cancelTimeout: "300ms" } }, ["--stubborn"]);
  const { child, done } = start([...runPlan, "--json"]);
  await until(() => logged("slow").length);
  child.kill(signal);
  const { code, json } = await done;
  expect([code, json.status, json.steps.buy.state]).toEqual([1, "canceled", "CANCELED"]);
  expect(json.response).toContain("buy");
  expect(logged("paid")).toEqual([]);
  expect(logged("pid").map(Number).filter(isAlive)).toEqual([]);
});

test("a second Ctrl-C leaves at once, with exit 4 for a write in flight, and still no child", async () => {
  const { start, logged } = shop(hang, { limits: { cancelTimeout: "10m" } }, ["--stubborn"]);
  const { child, done, sees } = start([...runPlan, "--json"]);
  await until(() => logged("paid").length);
  child.kill("SIGINT");
  await sees(/Canceling/);
  await sleep(300);
  child.kill("SIGINT");
  const { code, json, stderr } = await done;
  expect(code).toBe(4);
  expect(stderr).toContain(`resume ${json.run}`);
  await until(() => !logged("pid").map(Number).some(isAlive));
});

test("resume leaves a live run alone, and takes it over once its process is dead", async () => {
  const { start, cli, logged } = shop(hang);
  const owner = start(runPlan);
  await until(() => logged("paid").length);
  const untouched = await cli(["resume", "--json"]);
  expect([untouched.code, untouched.json.runs]).toEqual([0, []]);

  owner.child.kill("SIGKILL");
  await owner.done;
  const { code, json } = await cli(["resume", "--json"]);
  expect(code).toBe(3);
  expect(json.runs).toMatchObject([{ status: "waiting", waiting: [{ kind: "outcome", step: "buy" }] }]);
  expect(logged("paid")).toHaveLength(1);
});

test("cancel reaches a run that another process owns", async () => {
  const { start, cli, logged } = shop(slowThenPay, { limits: { cancelTimeout: "300ms" } });
  const owner = start(runPlan);
  const [, run = ""] = await owner.sees(/^run (\S+)$/m);
  await until(() => logged("slow").length);
  expect((await cli(["cancel", run, "--json"])).json.status).toBe("canceled");
  expect([(await owner.done).code, logged("paid")]).toEqual([1, []]);
});
