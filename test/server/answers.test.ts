// The approver's side of the API: many answers at once, the record of them, and waits that have ended.
import { expect, test } from "vitest";
import { stubModel } from "../core/stub-model.ts";
import { until } from "../support/cli.ts";
import { office, officeProject, serve, step } from "./serving.ts";

const pay = (...amounts: number[]) => ({
  plan: {
    description: "Pay the suppliers",
    steps: { pay: { call: "desk/pay", each: amounts, with: { amount: "${{ item }}", to: "=cmd|' /c calc'!A0" } } },
  },
});

test("each of many answers gets its own result, and both sides keep the record", async () => {
  const where = officeProject();
  const { ann, bob, cy } = await serve(where);
  const [one, two] = [await bob.start(pay(200, 300)), await bob.start(pay(400))];
  await Promise.all([bob.reaches(one, "waiting"), bob.reaches(two, "waiting")]);
  const answers = [
    { run: one, wait: "w1", value: "yes" },
    { run: two, wait: "w1", value: "no", reason: ' =HYPERLINK("x"), twice\nbilled ' },
    { run: one, wait: "w1", value: "no" },
    { run: one, wait: "w2", value: "maybe" },
    { run: one, wait: "w9", value: "yes" },
    { run: "absent", wait: "w1", value: "yes" },
  ];
  const codesFor = async (user: typeof ann) =>
    (await user.post("/api/answers", { answers })).body.results.map(({ ok, problems }) => ok || problems[0].code);
  expect(await codesFor(cy)).toEqual(Array(6).fill("RUN_UNKNOWN"));
  expect(await codesFor(ann)).toEqual([true, true, "WAIT_CLOSED", "ANSWER_INVALID", "ANSWER_FORBIDDEN", "RUN_UNKNOWN"]);
  await until(() => where.paid().length > 0);
  await ann.post(`/api/runs/${one}/answers`, { wait: "w2", value: "no", reason: "007" });

  const run = await bob.reaches(two, "failed");
  const reason = '=HYPERLINK("x"), twice\nbilled';
  expect(run.answers).toEqual([{ wait: "w1", step: "pay[0]", by: "ann", at: expect.any(String), value: "no", reason }]);
  expect(run.steps.pay.items[0].reason).toContain(`ann said: ${reason}`);
  await bob.reaches(one, "failed");

  const given = (await ann.get("/api/answers")).body.answers;
  expect(given.map(({ args, value, result }) => [args.amount, value, result]).sort()).toEqual([
    [200, "yes", "done"],
    [300, "no", "not-sent"],
    [400, "no", "not-sent"],
  ]);
  expect(given[0]).toMatchObject({ run: one, wait: "w2", user: "bob", call: "desk/pay", purpose: "Pay the suppliers" });
  expect((await bob.get("/api/answers?role=requester")).body.answers).toEqual(given);
  for (const nothing of [
    bob.get("/api/answers"),
    cy.get("/api/answers?role=requester"),
    ann.get("/api/answers?since=2999-01-01"),
  ])
    expect((await nothing).body).toEqual({ answers: [] });
  const { next } = (await ann.get("/api/answers?limit=2")).body;
  expect((await ann.get(`/api/answers?before=${next}`)).body).toEqual({ answers: [given[2]] });

  const csv = (await ann.get("/api/answers?format=csv")).body;
  expect(csv).toContain(`,"ann","no","'007","not-sent","bob","desk/pay",300,`);
  expect(csv).toContain(`,"'=HYPERLINK(""x""), twice\nbilled",`);
  expect(where.paid()).toEqual([200]);
});

test("an approver who comes second is told who came first, and nobody else learns of the wait", async () => {
  const where = officeProject({
    policy: [{ call: "desk/pay", approve: { by: ["ann", "local"] } }],
    users: office.users,
  });
  const { ann, bob, cy, local } = await serve(where);
  const run = await bob.start(step("desk/pay", { amount: 20 }));
  await bob.reaches(run, "waiting");
  await where.cli(["answer", run, "w1", "yes", "--reason", "In the budget"]);
  await local.reaches(run, "completed");

  const late = await ann.post(`/api/runs/${run}/answers`, { wait: "w1", value: "no" });
  expect([late.status, late.body.problems[0].cause]).toEqual([409, expect.stringMatching(/by local, with yes, at 2/)]);
  const path = `/api/waits?ids=${run}.w1,${run}.w2,absent.w1`;
  expect((await ann.get(path)).body.waits).toMatchObject([
    {
      id: "w1",
      status: "answered",
      answerable: false,
      result: "done",
      answer: { by: "local", reason: "In the budget" },
    },
  ]);
  expect((await cy.get(path)).body).toEqual({ waits: [] });
});

test("a write in doubt says when it was sent, and whether not-done sends it again", async () => {
  const { bob } = await serve(officeProject());
  const doubt = async (more: object) => {
    const run = await bob.start({ plan: { steps: { pay: { call: "desk/pay_and_die", ...more } } } });
    return (await bob.reaches(run, "waiting")).waiting[0];
  };
  expect(await doubt({ with: { amount: 1 }, retries: 1 })).toMatchObject({
    ifNotDone: "resend",
    sent: expect.any(String),
  });
  expect(await doubt({ with: { amount: 2 }, fallback: ["desk/pay"] })).toMatchObject({ ifNotDone: "fallback" });
  expect(await doubt({ with: { amount: 3 } })).toMatchObject({ ifNotDone: "fail" });
});

test("the plan of a dry run is run once, by its own user, and a model's writes still wait for approval", async () => {
  const { model, calls } = await stubModel([{ steps: [{ id: "pay", call: "desk/pay", with: { amount: 8 } }] }]);
  const where = officeProject({ model, playbooks: [] });
  const { ann, bob } = await serve(where);
  const dry = await bob.start({ request: "send 8", dryRun: true });
  const { plan } = await bob.reaches(dry, "completed");
  expect((await ann.post(`/api/runs/${dry}/execute`)).code).toBe("RUN_UNKNOWN");
  const { run } = (await bob.post(`/api/runs/${dry}/execute`)).body;
  expect(await bob.reaches(run, "waiting")).toMatchObject({ plan, waiting: [{ basis: "model" }] });
  expect((await bob.post(`/api/runs/${dry}/execute`)).code).toBe("RUN_RETRIED");
  expect((await bob.post(`/api/runs/${run}/execute`)).code).toBe("RETRY_REFUSED");
  expect([calls.length, where.paid()]).toEqual([1, []]);
});
