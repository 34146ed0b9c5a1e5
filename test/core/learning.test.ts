import { expect, test } from "vitest";
import { project } from "../support/cli.ts";
import { draft, step } from "./harness.ts";
import { hostWith } from "./real-host.ts";
import { stubModel } from "./stub-model.ts";

test("the planner is shown this user's similar plans that completed, with no output, and nobody else's", async () => {
  const reply = (id: string, call: string) => draft(step(id, call));
  const script = [reply("mine", "mail/inbox"), "worded", reply("lost", "bank/broken"), { decline: "No." }];
  const { host, calls } = await hostWith(script);
  await host.run({ request: "check the inbox" });
  await host.run({ request: "check the inbox twice" });
  const promptOf = async (options: object) => {
    await host.run({ request: "check the inbox again", ...options });
    return calls.at(-1)?.raw;
  };
  const prompt = await promptOf({});
  expect(prompt).toMatch(/mine.*mail\/inbox/);
  expect(prompt).not.toMatch(/"lost|mallory/);
  for (const other of [{ user: "boss" }, { noPlaybooks: true }, { request: "sing" }])
    expect(await promptOf(other)).not.toContain('"mine');
});

test("a saved run is a playbook whose phrase takes other values, with no model", async () => {
  const { model } = await stubModel([draft(step("v", "host/value", { greet: "Ann", times: 3 })), "Done."], "ollama");
  const { cli, read, write } = project({ "hostproof.yaml": { name: "test" } });
  const { run } = (await cli(["run", "greet Ann 3 times", "--model", `${model}`, "--json"])).json;
  expect((await cli(["save", run, "greet", "--json"])).json.inputs).toEqual({ greet: "Ann", times: 3 });
  const saved = read("playbooks/greet.yaml");
  expect(saved).toMatch(/^name: greet\nversion: 1\nauthor: model\n/);
  write("hostproof.yaml", { playbooks: ["playbooks"] });
  const again = (await cli(["run", "greet Bo Lee 12 times", "--json"])).json;
  expect(again).toMatchObject({ plannedBy: "playbook", tokens: 0, output: { greet: "Bo Lee", times: 12 } });

  for (const [id, name, cause] of [
    [run, "greet", "already"],
    [run, "../greet", "cannot name"],
    [again.run, "other", "written plan"],
  ]) {
    expect(await cli(["save", id, name])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
  expect(read("playbooks/greet.yaml")).toBe(saved);
}, 600_000);

test("a plan in which a secret is hidden is neither saved nor read back, as it would send the mark", async () => {
  const reply = draft(step("v", "host/value", { image: "postgres:16" }));
  const { model } = await stubModel([reply, "Done.", reply], "ollama");
  const mcpServers = { db: { command: "unused", env: { PGPASSWORD: "postgres" } } };
  const { cli, write } = project({ "hostproof.yaml": { mcpServers } });
  const ran = await cli(["run", "name the image", "--model", `${model}`, "--json"]);
  const refused = { code: 2, stderr: expect.stringContaining('"[secret]"') };
  expect(await cli(["save", ran.json.run, "image"])).toMatchObject(refused);
  write("run.json", ran.stdout);
  write("dry.yaml", (await cli(["run", "name the image", "--model", `${model}`, "--dry-run"])).stdout);
  for (const file of ["run.json", "dry.yaml"]) expect(await cli(["run", "--plan", file])).toMatchObject(refused);
}, 600_000);

test("save's refusals fit their cause, and it asks for a folder to be listed only if it is not", async () => {
  const value = step("v", "host/value", { greet: "Ann" });
  const script = [
    { steps: [value], look: ["v"] },
    { answer: "Hi." },
    { answer: "Hi." },
    draft(value),
    draft(value),
    "Hi.",
  ];
  const { model } = await stubModel(script, "ollama");
  const { cli, read, write } = project({ "hostproof.yaml": { model, playbooks: ["mine"] }, "mine/.keep": "" });
  const ran = async (...more: string[]) => (await cli(["run", "greet Ann", "--json", ...more])).json.run;
  for (const [more, said] of [
    [["--session", "s"], /looked at results.*\n.*Write the playbook/],
    [["--session", "s"], /had no plan/],
    [["--dry-run"], /dry run.*\n.*hostproof retry/],
  ] as const)
    expect(await cli(["save", await ran(...more), "greet"])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(said),
    });

  const run = await ran();
  const asksToList = async (...args: string[]) => (await cli(["save", run, ...args])).stdout.includes('"playbooks"');
  expect([await asksToList("a"), await asksToList("b", "--to", "mine")]).toEqual([false, false]);
  expect(read("mine/a.yaml")).toContain("name: a");
  write("hostproof.yaml", { playbooks: ["mine/a.yaml"] });
  expect(await asksToList("c")).toBe(true);
}, 600_000);
