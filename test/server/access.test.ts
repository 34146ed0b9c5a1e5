// What one user can learn of another's work, or of what lies outside their scopes.
import { expect, test } from "vitest";
import { office, officeProject, serve, step, tokens } from "./serving.ts";

const payment = step("desk/pay", { amount: 5, to: "account-4471" });

test("an approval for anyone but the requester reaches only users with its scope, unless a rule names them", async () => {
  const policy = [
    { call: "desk/pay", approve: { notRequester: true } },
    { call: "desk/rates", approve: { by: ["cy"] } },
  ];
  const here = officeProject({ policy });
  const { ann, bob, cy } = await serve(here);
  const run = await ann.start(payment);
  await ann.reaches(run, "waiting");
  for (const path of ["inbox", "runs", `runs/${run}`]) {
    const seen = await Promise.all([bob, cy].map(async (user) => (await user.raw(`/api/${path}`)).text()));
    expect([path, ...seen.map((text) => text.includes("account-4471"))]).toEqual([path, true, false]);
  }
  expect((await cy.post(`/api/runs/${run}/answers`, { wait: "w1", value: "yes" })).code).toBe("RUN_UNKNOWN");
  const typed = await here.cli(["answer", run, "w1", "yes", "--user", "cy", "--json"]);
  expect([typed.code, typed.json.problems[0].code, here.paid()]).toEqual([2, "ANSWER_FORBIDDEN", []]);
  await bob.post(`/api/runs/${run}/answers`, { wait: "w1", value: "yes" });
  await ann.reaches(run, "completed");

  const named = await ann.start(step("desk/rates"));
  await ann.reaches(named, "waiting");
  expect((await cy.post(`/api/runs/${named}/answers`, { wait: "w1", value: "yes" })).status).toBe(200);
  await ann.reaches(named, "completed");
});

test("playbooks, suggestions, formulas and metrics tell nothing of what a user may not call", async () => {
  const policy = [...office.policy, { name: "order", formula: 'AG(invoked("desk/pay") -> invoked("desk/rates"))' }];
  const { ann, cy, url } = await serve(officeProject({ policy }));
  await ann.reaches(await ann.start({ request: "pay 5" }), "completed");
  const listTools = (token: string) =>
    fetch(`${url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${token}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
    }).then((response) => response.text());
  const told = async (user: typeof ann, token: string) =>
    [
      await user.get("/api/playbooks"),
      await user.get("/api/registry"),
      await user.get("/metrics"),
      await user.post("/api/runs", { playbook: "pya" }),
      await user.post("/api/runs", step("desk/pya")),
      await user.post("/api/verify", { playbook: "pya" }),
      await user.post("/api/verify", step("desk/pya")),
      await user.post("/api/verify", step("desk/echo")),
      { body: await listTools(token) },
    ].map(({ body }) => /\bpay\b/.test(JSON.stringify(body)));
  expect(await told(ann, tokens.ann)).toEqual(Array(9).fill(true));
  expect(await told(cy, tokens.cy)).toEqual(Array(9).fill(false));

  const refused = await cy.start({ playbook: "pay", inputs: { amount: 1 } });
  expect((await cy.reaches(refused, "declined")).problems[0].code).toBe("POLICY_SCOPE");
  for (const path of ["runs", `runs/${refused}`, `runs/${refused}?at=2`, `runs/${refused}/outline`])
    expect(await (await cy.raw(`/api/${path}`)).text()).not.toMatch(/ACME|"note"/);
  const worded = await cy.start({ request: "settle up" });
  expect(JSON.stringify(await cy.reaches(worded, "declined"))).not.toContain("{amount}");
});
