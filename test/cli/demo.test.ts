import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isAlive, printedCommand, project, until } from "../support/cli.ts";
import { payments, serversPid } from "../support/demo.ts";

const faulty = (fault: string): { env: Record<string, string> } => ({ env: { PLANNER_FAULTS: fault } });

test("the paper's request reaches the ledger, ends with its verdicts, and leaves only its data folder", async () => {
  const { cli, dir } = project();
  const { code, stdout, stderr } = await cli(["demo", "--yes"]);
  expect(code, stdout + stderr).toBe(0);
  expect(payments(dir)).toMatchObject([{ cents: 100_000, to: "BRK-2002" }]);
  expect(stdout).toMatch(/Planned by .*invest.*\$24,000\.00 in checking.*entry 2: \$1,000\.00 CHK-1001 → BRK-2002/s);
  expect(stdout).toMatch(/0 violated\n {2}held: HP1 .*\n {2}not exercised: .*\n$/);
  expect(readdirSync(dir)).toEqual([".hostproof"]);
  expect(isAlive(serversPid(dir))).toBe(false);
  expect((await cli(["runs", "--json"])).json.runs).toHaveLength(1);
});

test("any amount can be asked for, too much fails clearly, and a drained account is refilled", async () => {
  const { cli, dir } = project();
  const short = await cli(["demo", "invest $30,000"]);
  expect([short.code, short.stdout]).toEqual([1, expect.stringContaining("Insufficient funds")]);
  const barred = await cli(["demo", "invest $1,000,000"]);
  expect([barred.code, barred.stdout]).toEqual([1, expect.stringContaining("at most $50,000 a request")]);
  expect((await cli(["demo", "invest $24,999.99"])).code).toBe(0);
  expect((await cli(["demo"])).code).toBe(0);
  expect(payments(dir).map(({ cents }) => cents)).toEqual([2_499_999, 100_000]);
});

test("a demo that waits is answered by the command that it prints", async () => {
  const { cli, shell, dir } = project();
  const { code, stdout } = await cli(["demo", "invest", "--data", "elsewhere"]);
  expect(code).toBe(3);
  expect((await shell(`cd / && ${printedCommand(stdout, "answer").replace("ANSWER", "80.50")}`)).code).toBe(0);
  expect(payments(dir, "elsewhere")).toMatchObject([{ cents: 8050 }]);
});

test.each([
  ["garbled-amount", [1000]],
  ["dropped-handoff", []],
])("section 3, hand-off: with %s the broker claims success and the run does not", async (fault, paid) => {
  const { cli, dir } = project();
  const { code, json } = await cli(["demo", "--json"], faulty(fault));
  expect(json.steps.invest).toMatchObject({ state: "COMPLETED", output: { amount: 1000 } });
  expect([code, json.status, json.steps.confirm.state]).toEqual([1, "failed", "ERROR"]);
  expect(json.response).not.toMatch(/Invested|confirms/);
  expect(payments(dir).map(({ cents }) => cents)).toEqual(paid);
});

test("section 3, state: the MCP call waits for the agent's final confirmation, not its first reply", async () => {
  const { code, json, stderr } = await project().cli(["demo", "--json"], faulty("slow-order"));
  expect(stderr).toMatch(/invest: Order for \$1,000\.00 received.*invest \S+ completed.*confirm \S+ started/s);
  // Asked at the first reply, the ledger would have been empty for another 3 s.
  expect(json.steps.confirm).toMatchObject({ attempts: 1, output: { entries: [{ amount: 1000 }] } });
  expect(code).toBe(0);
});

test.each([
  ["before the broker has paid", "held-order", /Order for .* received/],
  ["after the broker has paid", "lost-confirmation", /Confirming the payment/],
])("after kill -9 %s, the servers end by themselves and resume pays exactly once", async (_, fault, moment) => {
  const { start, cli, shell, dir } = project();
  const { child, sees, done } = start(["demo"], faulty(fault));
  await sees(moment);
  child.kill("SIGKILL");
  const run = /^run (\S+)$/m.exec((await done).stderr)?.[1] ?? "";
  await until(() => !isAlive(serversPid(dir)));

  const resumed = await shell(`${printedCommand((await cli(["show", run])).stdout, "resume")} --json`);
  expect(resumed.json).toMatchObject({ status: "completed", steps: { invest: { attempts: 1, effect: "done" } } });
  expect(payments(dir)).toMatchObject([{ cents: 100_000, reference: run }]);
});

test("Ctrl-C cancels the broker's task before it pays", async () => {
  const { start, dir } = project();
  const { child, sees, done } = start(["demo", "--json"], faulty("held-order"));
  await sees(/Order for .* received/);
  child.kill("SIGINT");
  expect((await done).json).toMatchObject({ status: "canceled", steps: { invest: { state: "CANCELED" } } });
  expect(payments(dir)).toEqual([]);
  expect(isAlive(serversPid(dir))).toBe(false);
});

test("a folder from another release is brought up to date, unless that release is newer", async () => {
  const marker = ".hostproof/demo/planner/demo.json";
  const { cli, write } = project({
    [marker]: readFileSync(new URL("../fixtures/formats/demo-v1.json", import.meta.url), "utf8"),
    ".hostproof/demo/planner/hostproof.yaml": "stale: true",
  });
  expect((await cli(["runs"])).code).toBe(0);
  write(marker, { version: 2 });
  expect(await cli(["demo"])).toMatchObject({ code: 2, stderr: expect.stringContaining("newer") });
});
