import { expect, test } from "vitest";
import { parse } from "yaml";
import { mainFile, project } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

const pay = {
  inputs: { amount: { type: "number" }, note: { type: "string", default: "" } },
  steps: { buy: { call: "shop/pay", with: { amount: "${{ inputs.amount }}", note: "${{ inputs.note }}" } } },
  output: "Paid ${{ steps.buy.output.paid }}.",
};

test("a run exits 0, types its inputs by the plan, and can be listed and shown", async () => {
  const { cli, logged } = shop(pay);
  const ran = await cli(["--data", "kept", ...runPlan, "--input", "amount=80.50", "--input", "note=007=x", "--json"]);
  expect(ran.code).toBe(0);
  expect(ran.json).toMatchObject({ status: "completed", plannedBy: "caller", steps: { buy: { effect: "done" } } });
  expect(logged("paid").map((line) => JSON.parse(line))).toEqual([{ amount: 80.5, note: "007=x" }]);

  const started = logged("pid").length;
  expect((await cli(["--json", "runs", "--data", "kept"])).json).toEqual({ runs: [ran.json] });
  expect((await cli(["runs", "--json"])).json).toEqual({ runs: [] });
  const shown = await cli(["show", ran.json.run.slice(0, 6), "--data", "kept"]);
  expect(shown.stdout).toMatch(/✓ buy +shop\/pay.*Paid 80\.5\..*Properties: \d+ held/s);
  expect(logged("pid")).toHaveLength(started);
});

test("a failure exits 1, and a peer's text cannot drive the terminal", async () => {
  const message = "no\u001b[2J\u001b[31m\u009b\u202estock\rall is well";
  const { cli } = shop({ steps: { get: { call: "shop/fail", with: { message }, retries: 0 } } });
  const results = [await cli(runPlan, { env: { FORCE_COLOR: "1", NO_COLOR: "1" } }), await cli([...runPlan, "--json"])];
  for (const { code, stdout, stderr } of results) {
    expect(code).toBe(1);
    expect(stdout).toContain("stock");
    expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
  }
  expect(results[1]?.json.plan.steps.get.with.message).toBe(message);
});

test("a plan that the policy rules out is declined, with exit 1", async () => {
  const { cli, logged } = shop(pay, { policy: [{ call: "shop/pay", deny: true }] });
  const { code, json } = await cli([...runPlan, "--input", "amount=1", "--json"]);
  expect([code, json.status, logged("paid")]).toEqual([1, "declined", []]);
});

test("a dry run sends nothing, and its stdout can be saved as a playbook", async () => {
  const plan = { ...pay, description: "two\nlines, a \u202e and a \u0085" };
  const { cli, write, logged } = shop(plan, { playbooks: ["playbooks"] });
  write("playbooks/.keep", "");
  const dryRun = [...runPlan, "--input", "amount=5", "--dry-run"];
  expect((await cli([...dryRun, "--json"])).json).toMatchObject({ status: "completed", dryRun: true, plan });
  const { code, stdout } = await cli(dryRun);
  expect([code, logged("paid")]).toEqual([0, []]);
  expect(parse(stdout)).toMatchObject(plan);

  write("playbooks/plan.yaml", stdout);
  expect((await cli(["run", "--playbook", "plan", "--input", "amount=5"])).stdout).toContain("Paid 5.");
});

test("a large document reaches a slow reader whole, and a reader that leaves is no error", async () => {
  const { shell } = shop({ steps: { get: { call: "shop/big", with: { bytes: 1_000_000 } } } });
  const command = `"${process.execPath}" "${mainFile}" ${runPlan.join(" ")} --json`;
  const slow = await shell(`${command} | (dd bs=1 count=1 2>/dev/null; sleep 1; cat)`);
  expect(slow.json.steps.get.output).toHaveLength(1_000_000);
  const gone = await shell(`(${command}; echo "exit $?" >&2) | head -c 1`);
  expect(gone.stderr).toMatch(/completed\nexit 0\n$/);
});

test("chat runs each piped line in one session", async () => {
  const { cli } = project({
    "hostproof.yaml": { playbooks: ["playbooks"] },
    "playbooks/double.yaml": {
      phrases: ["double {n}"],
      inputs: { n: { type: "number" } },
      steps: { twice: { call: "host/value", with: { n: "${{ inputs.n * 2 }}" } } },
      output: "${{ steps.twice.output.n }}",
    },
  });
  const { code, json } = await cli(["chat", "--session", "sums", "--json"], {
    stdin: "double 2\n\ndouble 21\nexit\ndouble 1\n",
  });
  expect(code).toBe(0);
  expect(json.runs).toMatchObject([
    { session: "sums", output: 42 },
    { session: "sums", output: 4 },
  ]);
});
