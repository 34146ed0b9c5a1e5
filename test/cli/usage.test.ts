import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

test("help names every command that exists, and the exit codes", async () => {
  const { code, stdout } = await project().cli(["--help"]);
  expect(code).toBe(0);
  const files = readdirSync(new URL("../../src/cli/commands", import.meta.url));
  const listed = [...stdout.matchAll(/^ {2}([a-z]+) {2,}/gm)].map(([, name]) => `${name}.ts`);
  expect(listed.sort()).toEqual(files.filter((name) => !name.endsWith(".test.ts")).sort());
  expect(stdout).toContain("4 an effect is unknown");
});

test("help and the version are JSON documents too, when asked", async () => {
  const { cli } = project();
  expect((await cli(["help", "answer", "--json"])).json.help).toContain("not-done");
  expect((await cli(["--json", "--version"])).json.version).toMatch(/^\d+\.\d+\.\d+/);
});

test.each([
  [[], "No command"],
  [["rnu"], "Did you mean run?"],
  [["run", "--dryrun"], "Did you mean --dry-run?"],
  [["run"], "nothing to run"],
  [["run", "hello", "--playbook", "x"], "a request and --playbook"],
  [["run", "hello", "--input", "amount"], "NAME=VALUE"],
  [["answer"], "Missing required argument 'run'"],
  [["answer", "run"], "Name one wait, or give --all"],
  [["runs", "--limit", "many"], "whole number"],
  [["run", "--plan", "absent.yaml"], "absent.yaml"],
  [["runs", "--config", "absent.yaml"], "absent.yaml"],
  [["show", "nothing"], "nothing"],
])("%j exits 2 with one document of problems", async (args, words) => {
  const result = await project().cli([...args, "--json"]);
  expect(result.code).toBe(2);
  expect(result.json).toEqual({
    problems: [
      expect.objectContaining({ code: expect.any(String), cause: expect.any(String), remedy: expect.any(String) }),
    ],
  });
  expect(result.stderr).toContain(words);
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test("a broken config gives its line and a near miss, and starts nothing", async () => {
  const { cli, write, dir } = project({ "plan.yaml": { steps: { a: { call: "host/value" } } } });
  write("hostproof.yaml", "name: test\npolcy: []\n");
  const result = await cli(runPlan);
  expect(result).toMatchObject({ code: 2, stdout: "" });
  expect(result.stderr).toMatch(/hostproof\.yaml:2.*Did you mean "policy"/s);
  expect(readdirSync(dir).sort()).toEqual(["hostproof.yaml", "plan.yaml"]);
});

test.each([
  ["an unknown capability", "  b: { call: shop/ecco }", /plan\.yaml:3.*shop\/echo/s],
  [
    "a cycle",
    "  b: { call: shop/echo, needs: [c] }\n  c: { call: shop/echo, needs: [b] }",
    /plan\.yaml:\d.*PLAN_CYCLE/s,
  ],
])("a plan with %s exits 2, and none of it runs", async (_, steps, message) => {
  const { cli, write, logged } = shop({});
  write("plan.yaml", `steps:\n  a: { call: shop/pay, with: { amount: 1 } }\n${steps}\n`);
  const result = await cli(runPlan);
  expect(result.code).toBe(2);
  expect(result.stderr).toMatch(message);
  expect(logged("paid")).toEqual([]);
});
