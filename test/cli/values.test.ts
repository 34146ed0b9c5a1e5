// Digits, files and answers through the command line.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { printedCommand } from "../support/cli.ts";
import { runPlan, shop } from "./shop.ts";

const id = "12345678901234567891";
const keep = (value: unknown) => ({ call: "host/value", with: { value } });

test("--inputs and --input keep digits and text, on screen and in JSON", async () => {
  const inputs = { a: { type: "integer" }, b: { type: "integer" }, c: { type: "string" } };
  const value = ["${{ inputs.a }}", "${{ inputs.b }}", "${{ inputs.c }}"];
  const here = shop({ inputs, steps: { keep: keep(value) } }, { policy: [{ call: "host/value", approve: true }] });
  here.write("in.yaml", `a: ${id}\nb: 1\nc: "007"\n`);
  const given = ["--inputs", "in.yaml", "--input", `b=-${id}`];
  const { code, stdout, stderr } = await here.cli([...runPlan, ...given, "--json"]);
  expect([code, stderr]).toEqual([3, expect.stringContaining(`[${id},-${id},"007"]`)]);
  expect(stdout).toContain(`"a": ${id},`);
  expect((await here.cli(["verify", "plan.yaml", ...given])).code).toBe(0);
  here.write("list.json", "[1]");
  expect(await here.cli([...runPlan, "--inputs", "list.json"])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/list.json: The inputs are not/),
  });
});

test("a dry run prints its plan with every digit", async () => {
  const here = shop({});
  here.write("plan.yaml", `steps:\n  keep: { call: host/value, with: { id: ${id}, text: "${id}" } }\n`);
  expect((await here.cli([...runPlan, "--dry-run"])).stdout).toContain(`id: ${id}\n      text: "${id}"\n`);
});

test("files go in by path, and are saved privately with nothing overwritten", async () => {
  const inputs = { a: { type: "file" }, b: { type: "file" } };
  const here = shop({ inputs, steps: { keep: keep(1) }, output: ["${{ inputs.a }}", "${{ inputs.b }}"] });
  for (const [name, text] of Object.entries({
    "job/.scan.pdf": "one",
    ".scan.pdf": "two",
    "job/in.json": '{"a":".scan.pdf"}',
  }))
    here.write(name, text);
  expect((await here.cli([...runPlan, "--input", "a=none.pdf"])).stderr).toContain("FILE_NOT_FOUND");
  const { stdout } = await here.cli([...runPlan, "--inputs", "job/in.json", "--input", "b=.scan.pdf"]);
  expect(stdout).toMatch(/\.scan\.pdf +application\/pdf +3 bytes/);
  const save = printedCommand(stdout, "files").replace("--to .", "--to out");
  for (const _ of ["once", "again"]) expect((await here.shell(save)).code).toBe(0);
  const saved = readdirSync(join(here.dir, "out")).sort();
  expect(saved).toEqual([expect.stringMatching(/^_scan-\w{12}\.pdf$/), "_scan.pdf"]);
  expect(saved.map((name) => here.read(`out/${name}`))).toEqual(["two", "one"]);
  expect(statSync(join(here.dir, "out/_scan.pdf")).mode & 0o077).toBe(0);
});

test("--json has large values whole, and a list of runs has none", async () => {
  const here = shop({ steps: { big: { call: "shop/big", with: { bytes: 300_000 } } } });
  const { json } = await here.cli([...runPlan, "--json"]);
  expect([json.steps.big.output.length, json.output.length]).toEqual([300_000, 300_000]);
  expect((await here.cli(["runs", "--json"])).json.runs[0].steps.big).toMatchObject({
    output: null,
    omitted: ["output"],
  });
});

test("a password is piped in, and is printed nowhere", async () => {
  const ask = { call: "host/ask", with: { prompt: "Password?", schema: { type: "string", format: "password" } } };
  const here = shop({ steps: { ask, pay: { call: "shop/pay", with: { pin: "${{ steps.ask.output }}" } } } });
  const { run } = (await here.cli([...runPlan, "--json"])).json;
  expect((await here.cli(["answer", run, "w1"])).code).toBe(2);
  const { code, stdout, stderr } = await here.cli(["answer", run, "w1", "--json"], { stdin: "plum kettle 41\n" });
  expect([code, here.logged("paid")]).toEqual([0, ['{"pin":"plum kettle 41"}']]);
  expect(stdout + stderr).not.toContain("kettle");
});

test("the printed command declines a form, and the tool goes on", async () => {
  const here = shop({ steps: { form: { call: "shop/ask" } } });
  const { sees, done } = here.start([...runPlan, "--json"]);
  const [, command = ""] = await sees(/To decline:\n +(.*)\n/);
  await here.shell(command);
  expect((await done).json).toMatchObject({ status: "completed", output: "no answer" });
});
