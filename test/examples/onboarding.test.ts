import { cpSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project } from "../support/cli.ts";

const root = fileURLToPath(new URL("../../", import.meta.url));
const example = `${root}examples/onboarding/`;

test("the example's own tests pass, with a virtual clock", async () => {
  const env = { NODE: process.execPath, FILE: `${example}onboard.test.mjs` };
  const { code, stdout } = await project().shell('"$NODE" --test --test-reporter=tap "$FILE"', { env });
  expect(stdout).toMatch(/# pass 5\n# fail 0/);
  expect(code).toBe(0);
});

test("on its real servers, one hire is welcomed and a canceled one is undone", async () => {
  const { dir, cli, read } = project();
  for (const part of ["hostproof.yaml", "hostproof.lock", "company.mjs", "playbooks"])
    cpSync(example + part, `${dir}/${part}`, { recursive: true });
  symlinkSync(`${root}node_modules`, `${dir}/node_modules`, "junction");
  const hire = async (name: string) =>
    (await cli(["run", "--playbook", "onboard", "--input", `name=${name}`, "--input", "notice=10ms", "--json"])).json;
  const [ada, bob] = await Promise.all([hire("Ada"), hire("Bob")]);
  expect(ada.waiting).toMatchObject([{ kind: "event" }]);
  const unclear = await cli(["signal", "contract", "ada", '{"signed": true, "signed": false}']);
  expect(unclear.stderr).toContain('the key "signed" twice');
  await cli(["signal", "contract", "ada", '{"signed": true}']);
  await cli(["cancel", bob.run]);
  const callsFor = (id: string) =>
    read("company.log")
      .split("\n")
      .filter((line) => line.toLowerCase().includes(` ${id}`))
      .map((line) => line.split(" ")[0]);
  const begun = ["hr/createEmployee", "it/createMailbox", "hr/sendContract"];
  expect(callsFor("ada")).toEqual([...begun, "hr/sendWelcome"]);
  expect(callsFor("bob")).toEqual([...begun, "it/deleteMailbox", "hr/deleteEmployee"]);
});
