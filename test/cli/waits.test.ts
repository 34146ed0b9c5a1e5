import { expect, test } from "vitest";
import { printedCommand } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

const buy = { call: "shop/pay", with: { amount: 5 } };

test("a question and then an approval each exit 3, and the printed commands carry on from any folder", async () => {
  const { cli, shell, logged } = shop(
    {
      inputs: { amount: { type: "number", ask: "How much?" } },
      steps: { buy: { ...buy, with: { amount: "${{ inputs.amount }}" } } },
    },
    { policy: [{ call: "shop/pay", approve: true }] },
  );
  const asked = await cli([...runPlan, "--config", "hostproof.yaml", "--data", "my $data", "--yes"]);
  expect([asked.code, asked.stdout]).toEqual([3, expect.stringContaining("How much?")]);

  const answerWith = (value: string): string => printedCommand(asked.stdout, "answer").replace("ANSWER", value);
  expect((await shell(answerWith("plenty"))).code).toBe(2);
  const answered = await shell(`cd / && ${answerWith("80.50")}`);
  expect([answered.code, logged("paid")]).toEqual([3, []]);
  expect(answered.stdout).toMatch(/amount +80\.5 +← from you/);

  const approve = printedCommand(answered.stdout, "answer", "yes");
  expect((await shell(approve)).code).toBe(0);
  expect((await shell(approve)).code).toBe(2);
  expect(logged("paid")).toEqual(['{"amount":80.5}']);
});

test("an approval that another user must give is printed with --user", async () => {
  const { cli, shell, logged } = shop(
    { steps: { buy } },
    { users: { ann: { scopes: ["shop/*"] } }, policy: [{ call: "shop/pay", approve: { by: ["ann"] } }] },
  );
  const { json, stderr } = await cli([...runPlan, "--json"]);
  expect((await cli(["answer", json.run, json.waiting[0].id, "yes"])).code).toBe(2);
  const refuse = printedCommand(stderr, "answer", "no");
  expect(refuse).toContain("--user ann");
  expect([(await shell(refuse)).code, logged("paid")]).toEqual([1, []]);
});

test("a waiting run can be canceled", async () => {
  const { cli, logged } = shop({ steps: { buy } }, { policy: [{ call: "shop/pay", approve: true }] });
  const { run } = (await cli([...runPlan, "--json"])).json;
  const { code, json } = await cli(["cancel", run, "--json"]);
  expect([code, json.status, logged("paid")]).toEqual([1, "canceled", []]);
});

test.each([
  ["done", {}, 0],
  ["unknown", { optional: true }, 4],
  ["unknown", { optional: true, each: [1] }, 4],
])("a lost reply waits for its outcome: %s on a step with %j exits %i", async (value, more, exitCode) => {
  const { cli, shell, logged } = shop({ steps: { buy: { ...buy, call: "shop/pay_and_die", ...more } } });
  const { code, stdout } = await cli(runPlan);
  expect(code).toBe(3);
  expect((await shell(printedCommand(stdout, "answer", value))).code).toBe(exitCode);
  expect(logged("paid")).toHaveLength(1);
});

test("a live question is printed while the process stays, and another process answers it", async () => {
  const { start, shell } = shop({ steps: { size: { call: "shop/ask" } } });
  const owner = start([...runPlan, "--json"]);
  const [line] = await owner.sees(/^.* answer .*ANSWER.*$/m);
  expect((await shell(line.replace("ANSWER", `'{"size":9}'`))).code).toBe(0);
  const { code, json } = await owner.done;
  expect([code, json.steps.size.output]).toEqual([0, { size: 9 }]);
});
