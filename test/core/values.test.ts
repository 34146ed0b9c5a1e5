// Numbers, currencies and secrets on their way through a phrase or a model.
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../../src/common/json.ts";
import { Secrets } from "../../src/common/secrets.ts";
import { planText, readPlanFile } from "../../src/config/plans.ts";
import type { Plan } from "../../src/plan/types.ts";
import { project } from "../support/cli.ts";
import { coreWith, draft, drive, playbook, proposalOf, situationOf, step } from "./harness.ts";
import { stubModel } from "./stub-model.ts";

const paying = (currency?: string) =>
  playbook("pay", { phrases: ["pay {amount}"], inputs: { amount: { type: "number", default: 1, currency } } });

test.each([
  [undefined, "pay $5", "plan"],
  [undefined, "pay ¥5", "question"],
  [undefined, "pay 5 JPY", "question"],
  ["EUR", "pay 5 €", "plan"],
  ["EUR", "pay $5", "question"],
])("with the currency %s, a phrase or a model makes of %j a %s", async (currency, request, kind) => {
  const playbooks = [paying(currency)];
  expect((await drive(coreWith({ playbooks }), request)).kind).toBe(kind);
  const { model } = await stubModel([{ playbook: "pay" }, { amount: 5 }], "ollama");
  expect((await drive(coreWith({ playbooks, model }), `please ${request} now`)).kind).toBe(kind);
});

test.each([
  ["send bob ¥5,000", {}, "question"],
  ["send bob five thousand yen", {}, "question"],
  ["send bob ¥5,000", { optMemo: "JPY" }, "plan"],
  ["send bob 5000 dollars", {}, "plan"],
])("the planner does not drop the currency of %j", async (request, more, kind) => {
  const { model } = await stubModel([draft(step("pay", "bank/transfer", { to: "bob", amount: 5000, ...more }))]);
  const reply = await drive(coreWith({ model }), `${request}${"optMemo" in more ? " in JPY" : ""}`);
  expect(reply.kind).toBe(kind);
});

test("a model's number keeps its digits, and one that differs in the last is not the user's", async () => {
  const planWith = async (amount: string) => {
    const reply = `{"steps":[{"id":"pay","call":"bank/transfer","with":{"to":"bob","amount":${amount}}}]}`;
    return drive(coreWith({ model: (await stubModel([reply])).model }), "send bob 12345678901234567891");
  };
  expect(stringifyJson(proposalOf(await planWith("12345678901234567891")).plan)).toContain(":12345678901234567891}");
  expect((await planWith("12345678901234567890")).kind).toBe("question");
});

test("a run's own secret reaches no prompt, and its mark reaches no step", async () => {
  const secrets = new Secrets();
  secrets.add("plum-kettle");
  const { model, calls } = await stubModel(["It is [secret].", "It has a password."], "ollama");
  const args = { text: "password: plum-kettle", instructions: "Sum up" };
  const perform = async () =>
    (await coreWith({ model }).perform(situationOf({ secrets }), "host/generate", args)).outcome;
  expect(await perform()).toMatchObject({ problem: { code: "MODEL_SECRET" } });
  expect(await perform()).toMatchObject({ kind: "ok", output: "It has a password." });
  expect(calls.map(({ raw }) => raw).join()).not.toContain("plum");
});

test("a saved plan keeps asking until its author's line is removed, also one saved before there was such a line", async () => {
  const steps = { pay: { call: "bank/transfer", with: { to: parseJson("12345678901234567891") } } };
  const rest = { description: "pay {n}", phrases: ["pay {n}"], inputs: { n: { type: "number" } }, steps } as Plan;
  const saved = planText({ name: "pay", version: 1, author: "model", ...rest });
  expect(saved).toContain("to: 12345678901234567891\n");
  const unmarked = planText({ version: 1, name: "pay", ...rest });
  const asks = async (text: string): Promise<boolean> => {
    const playbooks = [readPlanFile(join(project({ "pay.yaml": text }).dir, "pay.yaml"))];
    return proposalOf(await drive(coreWith({ playbooks }), "pay 5")).modelInvolved;
  };
  const texts = [saved, saved.replace("author: model\n", ""), unmarked, unmarked.replace("version: 1\n", "")];
  expect(await Promise.all(texts.map(asks))).toEqual([true, false, true, false]);
});

test("a playbook outside the user's scopes is not named to them", async () => {
  const core = coreWith({ playbooks: [paying()] });
  const told = async (scopes: string[]) => stringifyJson(await drive(core, { request: "sing", scopes }));
  expect([await told(["bank/*"]), await told(["mail/*"])].map((text) => text.includes("pay {amount}"))).toEqual([
    true,
    false,
  ]);
});
