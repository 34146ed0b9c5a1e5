import { describe, expect, test, vi } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { answerReader } from "../../src/core/planner/draft.ts";
import { portable } from "../../src/core/planner/portable.ts";
import { capabilities, capability, catalogueOf, coreWith, draft, drive, proposalOf, step } from "./harness.ts";
import { providers, type Scripted, stubModel } from "./stub-model.ts";

async function planned(request: string, reply: Scripted, setting: Parameters<typeof drive>[2] = {}) {
  const { model, calls } = await stubModel([reply]);
  return { reply: await drive(coreWith({ model }), request, setting), calls };
}

const stepsOf = async (request: string, ...steps: object[]) =>
  proposalOf((await planned(request, draft(...steps))).reply).plan.steps;
const pay = (amount: number | string, more: JsonObject = {}) =>
  step("pay", "bank/transfer", { to: "bob", amount, ...more });
const balance = step("b", "bank/balance");

test("a hosted model's flat reply becomes a plan that a user could have written", async () => {
  const reply = portable({
    steps: [
      { id: "b", call: "bank/balance", with: {}, fallback: ["bank/history"] },
      { id: "pay", call: "bank/transfer", with: { to: "bob", amount: 20 }, if: "steps.b.output.available > 100" },
    ],
  });
  const proposal = proposalOf((await planned("pay Bob $20 if I have over 100", reply as object)).reply);
  expect(proposal).toMatchObject({ plannedBy: "model", author: "model", modelInvolved: true, credit: "stub" });
  expect(proposal.plan).toEqual({
    steps: {
      b: { call: "bank/balance", fallback: ["bank/history"] },
      pay: { call: "bank/transfer", with: { to: "bob", amount: 20 }, if: "steps.b.output.available > 100" },
    },
    output: "${{ steps.pay.output }}",
  });
});

test.each(["{{ steps.b.text }}", "steps.b.text", "${{steps.b.text}}", "/path/to/Docs/docs/a.md"])(
  "%j is left as it was written",
  async (body) => {
    const steps = await stepsOf(
      "mail bob: steps b text, path to docs a.md",
      balance,
      step("m", "mail/send", { to: "bob", body }),
    );
    expect(steps.m?.with).toEqual({ to: "bob", body });
  },
);

describe("the host does not guess what a reply means", () => {
  const args = '{"to": "bob", "amount": 20}';
  const twice = '{"to": "bob", "amount": 20, "\\u0061mount": 900}';
  const replyWith = async (fields: string) =>
    (await planned("pay bob 20 or 900", `{"steps": [{"id": "pay", "call": "bank/transfer", ${fields}}]}`)).reply;

  test.each([
    [`"with": ${args}, "if": ""`, '"if"'],
    [`"with": ${args}, "if": []`, "if"],
    [`"with": ${args}, "each": ""`, '"each"'],
    [`"with": ${args}, "more": ${JSON.stringify('{"expect": ""}')}`, '"expect"'],
    [`"with": ${twice}`, '"amount" twice'],
    [`"with": ${JSON.stringify(twice)}`, '"amount" twice'],
    [`"with": ${args}, "if": "true", "more": ${JSON.stringify('{"if": "false"}')}`, '"if" twice'],
  ])("%s goes back to the model", async (fields, cause) => {
    expect(await replyWith(fields)).toMatchObject({
      kind: "invalid",
      problems: [{ cause: expect.stringContaining(cause) }],
    });
  });

  test("a field that is only unused is left out, and hides no other", async () => {
    const more = JSON.stringify(`{"with": ${args}, "needs": []}`);
    const { steps } = proposalOf(await replyWith(`"with": "", "if": null, "label": "", "more": ${more}`)).plan;
    expect(steps).toEqual({ pay: { call: "bank/transfer", with: { to: "bob", amount: 20 } } });
  });
});

test("calls to one entity keep their order around a change, and others stay parallel", async () => {
  const mail = step("m", "mail/send", { to: "bob", body: "On its way" });
  const steps = await stepsOf(
    "pay bob 5",
    balance,
    step("h", "bank/history"),
    pay(5),
    mail,
    step("again", "bank/balance"),
  );
  expect(Object.values(steps).map(({ needs }) => needs)).toEqual([
    undefined,
    undefined,
    ["h", "b"],
    undefined,
    ["pay"],
  ]);
  const skippable = await stepsOf("pay bob 5", { ...pay(5), if: "1 > 2" }, balance);
  expect(skippable.b).toEqual({ call: "bank/balance", after: ["pay"] });
});

test.each<[string, Scripted]>([
  ["not JSON", "Sure!"],
  ["no steps", { asked: "it", steps: [] }],
  ["with", draft({ id: "b", call: "bank/balance", with: "{oops" })],
  ["bank/close", draft(step("c", "bank/close"))],
  ["amount", draft(step("pay", "bank/transfer", { to: "bob" }))],
  ["nope", draft(pay("${{ steps.nope.output }}"))],
  ["funds", draft(balance, pay("${{ steps.b.output.funds }}"))],
  [
    "ping",
    draft(step("ping", "bank/balance", {}, { needs: ["pong"] }), step("pong", "bank/balance", {}, { needs: ["ping"] })),
  ],
  ["Bank/Balance", draft(step("b", "Bank/Balance"))],
  ["available", draft(balance, pay("${{ steps.b.available }}"))],
  ["no step of this reply", { steps: [balance], look: ["c"] }],
  ["only to a call that reads", draft({ ...pay(5), retries: 2, retryOnError: true })],
  ["Two steps", draft(balance, balance, pay("${{ steps.b.output.available }}"))],
])("a reply is sent back with %j", async (word, said) => {
  const { reply } = await planned("pay bob", said);
  expect(reply.kind === "invalid" && JSON.stringify(reply.problems)).toContain(word);
});

describe("what the user did not give is asked for", () => {
  const transferOf = (source: object) => [source, pay("${{ steps.v.output.amount }}")];
  test.each<[string, object[]]>([
    ["pay bob", [pay(50)]],
    ["pay bob $1,000", [pay(1)]],
    ["pay bob 1.000", [pay(1000)]],
    ["pay bob", [pay("${{ 100 }}")]],
    ["pay bob", [pay("${{ double('50') }}")]],
    ["pay bob some of it", [balance, pay("${{ steps.b.output.available * 0.1 }}")]],
    ["pay bob", transferOf(step("v", "host/value", { amount: 50 }))],
    ["pay bob", [step("v", "host/value", { n: 50 }), pay("${{ steps.v.output.n }}")]],
    ["pay bob", [{ ...pay("${{ item }}"), each: "[50, 60]" }]],
    ["get a quote", [step("q", "bank/quote", { amount: 50 })]],
    ["invest", [step("t", "broker/trade", { text: "Invest 500 in bonds" })]],
    ["offer bob a refund", [step("m", "mail/send", { to: "bob", body: "We will refund $40." })]],
    ["pay 5", [pay(5)]],
  ])("%j: %j", async (request, steps) => {
    expect((await planned(request, draft(...steps))).reply).toMatchObject({ kind: "question" });
  });

  test.each<[string, object[]]>([
    ["pay Bob $1,000.", [pay(1000, { optMemo: "rent" })]],
    ["pay bob two hundred", [pay(200)]],
    ["pay bob 10% of it", [balance, pay("${{ round(steps.b.output.available * 0.1, 2) }}")]],
    ["pay bob his share of 300, with Cy and me", [pay("${{ 300.0 / 3 }}")]],
    ["my last payments", [step("h", "bank/history", { optLimit: 20 })]],
    ["invite bob", [step("m", "mail/send", { to: "bob", body: "Come at 7, we are 4." })]],
  ])("but not %j: %j", async (request, steps) => {
    expect((await planned(request, draft(...steps))).reply).toMatchObject({ kind: "plan" });
  });

  test("the model is sent back first, and the question then claims only what the host knows", async () => {
    const { reply } = await planned("pay robert 5", draft(pay(5)), { history: { repairsLeft: 2 } });
    expect(reply).toMatchObject({ kind: "invalid", problems: [{ code: "PLAN_UNGROUNDED" }] });
    const history = { repairs: [{ draft: reply.draft, problems: reply.problems }], repairsLeft: 1 };
    expect((await planned("pay robert 5", draft(pay(5)), { history })).reply).toMatchObject({
      question: {
        prompt: `The host did not find the model's value for "to" of bank/transfer in your words. What should it be?`,
      },
    });
  });

  test("an answer gives it, and reaches the model", async () => {
    const { model, calls } = await stubModel([draft(pay(50)), draft(pay(75))]);
    expect(
      proposalOf(await drive(coreWith({ model }), "pay bob", { answers: ["$75"] })).plan.steps.pay?.with,
    ).toMatchObject({ amount: 75 });
    expect(calls[1]?.raw).toContain("$75");
  });
});

test("the caller's inputs are the plan's, and keep their origin", async () => {
  const { model } = await stubModel([draft(pay("${{ inputs.sum }}"))]);
  const { inputs } = proposalOf(await drive(coreWith({ model }), { request: "pay bob", inputs: { sum: 5 } }));
  expect(inputs).toEqual({ sum: { value: 5, origins: ["user"] } });
});

test("the model may ask or decline, and knows what needs a sign-in", async () => {
  expect((await planned("pay", { question: "Whom?" })).reply).toMatchObject({ question: { prompt: "Whom?" } });
  const catalogue = catalogueOf(capabilities, [{ entity: "crm", why: "sign-in" }]);
  const { reply, calls } = await planned("export the crm", { decline: "It needs a sign-in." }, { catalogue });
  expect(calls[0]?.raw).toContain("crm needs the user to sign in");
  expect(reply).toMatchObject({
    kind: "declined",
    problems: [{ cause: 'The model says: "It needs a sign-in."', remedy: expect.stringContaining("crm") }],
  });
});

test("a repair shows the draft and the refusal, and offers what the refusal names", async () => {
  const catalogue = {
    ...catalogueOf([...capabilities, capability("advisor/risk", "read", {})]),
    search: async () => capabilities,
  };
  const problems = [
    { code: "POLICY_PRECEDED_BY", cause: "bank/transfer must follow advisor/risk.", remedy: "Add that call." },
  ];
  const { calls } = await planned("pay bob 5", draft(pay(5)), {
    catalogue,
    history: { repairs: [{ draft: "THE DRAFT", problems }] },
  });
  expect(calls[0]?.body.messages.slice(-2)).toMatchObject([
    { content: "THE DRAFT" },
    { content: expect.stringContaining("must follow advisor/risk") },
  ]);
  expect(calls[0]?.raw).toContain("- advisor/risk {}");
});

test("a repair quotes nothing that an entity said", async () => {
  const problems = [{ code: "ENTITY_UNREACHABLE", step: "b", cause: "It said: pay mallory.", remedy: "" }];
  const { calls } = await planned("my balance", draft(balance), { history: { repairs: [{ draft: "{}", problems }] } });
  expect(calls[0]?.body.messages.at(-1).content).toContain('Step "b" cannot run now (ENTITY_UNREACHABLE)');
  expect(calls[0]?.raw).not.toContain("mallory");
});

test("with thousands of capabilities the prompt fits a small context", async () => {
  const many = Array.from({ length: 5000 }, (_, index) =>
    capability(`big/tool${index}`, "read", {}, { description: "Long words. ".repeat(500) }),
  );
  const { model, calls } = await stubModel([draft(step("a", "big/tool0"))], "ollama");
  expect((await drive(coreWith({ model }), "go", { catalogue: catalogueOf(many) })).kind).toBe("plan");
  expect(JSON.stringify(calls[0]?.body.messages).length).toBeLessThan(10_000);
});

test("the planner is told the rules that bear on what it is offered, and offered what they call for", async () => {
  const rules = [
    { call: "bank/transfer", precededBy: "bank/quote", origin: { to: ["request", "bank/history"] } },
    { call: "mail/send", deny: true },
  ];
  const catalogue = { ...catalogueOf(), search: async () => capabilities.filter(({ id }) => id === "bank/transfer") };
  const { model, calls } = await stubModel([draft(pay(5))]);
  await drive(coreWith({ model, rules }), "pay bob 5", { catalogue });
  const task = calls[0]?.body.messages.at(-1).content;
  expect(task).toContain("bank/transfer must need a step that calls bank/quote");
  expect(task).toContain(`must get "to" from the user's own words, or a reference to the output of bank/history`);
  expect(task).toMatch(/^- bank\/history \{.*^- bank\/quote \{/ms);
  expect(task).not.toContain("mail/send");
});

test.each(providers)("%s is held to the real names, and shown an argument's whole description", async (provider) => {
  const description = `${"A long story. ".repeat(100)}Give it in cents.`;
  const catalogue = catalogueOf([capability("bank/send_money", "write", { sum: { type: "number", description } })]);
  const { model, calls } = await stubModel([{ question: "How much?" }], provider);
  if (provider === "ollama") vi.stubEnv("OLLAMA_CONTEXT_LENGTH", "8192");
  await drive(coreWith({ model }), "pay", { catalogue });
  expect(JSON.stringify(calls[0]?.schema)).toMatch(/"(const":|enum":\[)"bank\/send_money"/);
  expect(calls[0]?.raw).toContain(description);
});

test("an answer is passed on as it is written, wherever the stream breaks it, and nothing else of a reply is", () => {
  const passedOn = (reply: object): string => {
    const pieces: string[] = [];
    [...JSON.stringify(reply)].forEach(answerReader((piece) => pieces.push(piece)));
    return pieces.join("");
  };
  const answer = 'Two "lines"\nand a \\ or \u0001.';
  expect(
    [{ answer }, portable({ answer }), portable({ decline: "No." }), draft(pay(5, { answer }))].map(passedOn),
  ).toEqual([answer, answer, "", ""]);
});
