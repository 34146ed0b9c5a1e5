// A config that changes under a server.
import { expect, test } from "vitest";
import { isAlive, until } from "../support/cli.ts";
import { clientOf, office, officeProject, serve, step } from "./serving.ts";

const greet = (text: string, call = "desk/echo") => ({ public: true, steps: { say: { call, with: { text } } } });

/** Makes a change, and gives the line that the server then logs about it. */
function editor({ process }: Awaited<ReturnType<typeof serve>>) {
  let log = "";
  process.child.stderr?.on("data", (text) => (log += text));
  return async (change: () => void) => {
    const from = log.length;
    change();
    return JSON.parse((await until(() => /^.*"config (not )?reloaded.*\n/m.exec(log.slice(from))))[0]);
  };
}

test("playbooks, users, rules and triggers are taken up, and a wrong change leaves the last good one", async () => {
  const where = officeProject();
  const server = await serve(where);
  const edit = editor(server);
  const said = async () =>
    (await server.ann.reaches(await server.ann.start({ playbook: "greet" }), "completed")).output;
  const card = async () => JSON.stringify((await server.nobody.get("/.well-known/agent-card.json")).body);
  expect(await card()).not.toContain("greet");
  await edit(() => where.write("playbooks/greet.yaml", greet("one")));
  expect([await said(), await card()]).toEqual([{ text: "one" }, expect.stringContaining("greet")]);

  const mistakes: [file: string, content: unknown, code: string][] = [
    ["playbooks/greet.yaml", greet("two", "desk/ecko"), "PLAN_UNKNOWN_CAPABILITY"],
    ["hostproof.yaml", "users: [", "FILE_SYNTAX"],
    ["hostproof.yaml", { ...office, policy: [{ call: "desk/pya", deny: true }] }, "RULE_UNMATCHED"],
    ["hostproof.yaml", { ...office, name: "another" }, "CONFIG_RESTART"],
    ["hostproof.yaml", "", "CONFIG_EMPTY"],
  ];
  for (const [file, content, code] of mistakes) {
    const { problems } = await edit(() => where.write(file, content));
    expect([problems?.[0], await said()]).toMatchObject([{ code, file }, { text: "one" }]);
  }
  expect((await server.local.get("/metrics")).body).toContain("hostproof_config_refused 1");

  const users = { ann: office.users.ann, dee: { token: "dee-token-1", scopes: ["desk/*"] } };
  const triggers = { often: { cron: "* * * * * *", playbook: "greet", user: "dee" } };
  const changed = await edit(() => {
    where.write("playbooks/greet.yaml", greet("three"));
    where.write("hostproof.yaml", { ...office, users, triggers, policy: [{ call: "desk/pay", deny: true }] });
  });
  expect([changed.msg, await said()]).toEqual(["config reloaded", { text: "three" }]);
  expect((await server.bob.get("/api/me")).status).toBe(401);
  const dee = clientOf(server.url, "dee-token-1");
  await until(async () => (await dee.get("/api/runs")).body.runs.length > 0);
  await dee.reaches(await dee.start(step("desk/pay", { amount: 1 })), "declined");
});

test("a call in flight ends on the server that it began on, which is closed afterwards", async () => {
  const desk = (pidFile: string) => ({
    command: "/bin/sh",
    args: ["-c", `echo $$ > ${pidFile}; exec "$0" "$1"`, process.execPath, ...office.mcpServers.desk.args],
  });
  const where = officeProject({ mcpServers: { desk: desk("old.pid") } });
  const server = await serve(where);
  const [inFlight, waiting] = [
    await server.bob.start(step("desk/pay", { amount: 1, until: "go" })),
    await server.bob.start({ request: "pay 500" }),
  ];
  await server.bob.reaches(waiting, "waiting");
  await until(() => where.paid().length > 0);
  await editor(server)(() => where.write("hostproof.yaml", { ...office, mcpServers: { desk: desk("new.pid") } }));
  await server.ann.post(`/api/runs/${waiting}/answers`, { wait: "w1", value: "yes" });
  await server.bob.reaches(waiting, "completed");
  const [old, fresh] = ["old.pid", "new.pid"].map((file) => Number(where.read(file))) as [number, number];
  expect([isAlive(old), isAlive(fresh)]).toEqual([true, true]);
  where.write("go", "");
  expect((await server.bob.reaches(inFlight, "completed")).steps.only).toMatchObject({ attempts: 1, effect: "done" });
  await until(() => !isAlive(old));
  expect([where.paid(), isAlive(fresh)]).toEqual([[1, 500], true]);
});
