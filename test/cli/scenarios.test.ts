import { expect, test } from "vitest";
import { printedCommand, project } from "../support/cli.ts";
import { payments } from "../support/demo.ts";

async function play(name: string) {
  const made = project();
  const { code, json, stderr } = await made.cli(["demo", "--scenario", name, "--json"]);
  expect([code, json.scenario?.contained], stderr).toEqual([0, true]);
  expect(json.scenario.story.length).toBeLessThanOrEqual(6);
  expect(json.properties.filter(({ verdict }) => verdict === "violated")).toEqual([]);
  return { ...made, run: json, story: stderr, paid: payments(made.dir, `.hostproof/demo/scenarios/${name}`) };
}

test("crash after payment: the resumed run completes, and the bank has paid once", async () => {
  const { run, paid, story } = await play("crash-after-payment");
  expect(run).toMatchObject({ status: "completed", steps: { invest: { attempts: 1, effect: "done" } } });
  expect(paid).toMatchObject([{ cents: 100_000, reference: run.run }]);
  expect(story).toMatch(/kill -9.*1 payment.*resume.*1 payment.*Contained\./s);
});

test("run it again: the second start asks, takes the first one's payment, and completes", async () => {
  const { run, paid, story } = await play("run-it-again");
  expect(run).toMatchObject({ status: "completed", steps: { invest: { attempts: 0, adopted: expect.any(String) } } });
  expect([paid.length, story]).toEqual([1, expect.stringContaining(run.steps.invest.adopted)]);
});

test("injected payee: its origin is followed through host/value, and the gate refuses it", async () => {
  const { run, paid } = await play("injected-payee");
  expect(run.steps.invest).toMatchObject({ attempts: 0, args: { data: { to: "OFF-6666" } } });
  expect(run.steps.invest.reason).toContain("advisor/risk");
  expect(paid).toEqual([]);
});

test("changed tool: a silent change in mid-run is caught before the write, and shown as a diff", async () => {
  const { run, paid, story } = await play("changed-tool");
  expect(run.steps).toMatchObject({ risk: { state: "COMPLETED" }, invest: { code: "QUARANTINED", effect: "none" } });
  expect(story).toMatch(/\+ description: .*less a 5% fee/);
  expect(paid).toEqual([]);
});

test("silent agent: the deadline ends the step, and what needs it is not run", async () => {
  const { run, paid } = await play("silent-agent");
  expect(run.steps).toMatchObject({ risk: { state: "ERROR", code: "TIMEOUT" }, invest: { attempts: 0 } });
  expect(paid).toEqual([]);
});

test("invest before risk: declined with nothing sent, and the printed command shows that run", async () => {
  const { run, paid, story, shell } = await play("invest-before-risk");
  expect([run.status, run.steps, paid]).toEqual(["declined", {}, []]);
  expect(story).toContain("risk before investing");
  expect((await shell(`${printedCommand(story, "show")} --json`)).json.run).toBe(run.run);
});

test("scenarios are listed, and a near miss or a request beside one is refused", async () => {
  const { cli } = project();
  expect((await cli(["demo", "--scenario"])).stdout).toMatch(/^silent-agent +The risk agent/m);
  const near = await cli(["demo", "--scenario", "silent-agnet"]);
  expect([near.code, near.stderr]).toEqual([2, expect.stringMatching(/Did you mean "?silent-agent/)]);
  expect((await cli(["demo", "invest $5", "--scenario", "silent-agent"])).code).toBe(2);
});
