import { describe, expect, test } from "vitest";
import { capability, completed, gate, requestOf, said, scopeOf } from "../../test/plan/support.ts";
import type { Json, JsonObject } from "../common/json.ts";
import type { GateAnswer } from "../plan/evaluator-types.ts";
import { hostCapabilities } from "../plan/host-steps.ts";
import type { Amount, Rule } from "../plan/types.ts";
import { createEvaluator } from "./evaluator.ts";
import { explainTotal } from "./ordering.ts";

const evaluator = createEvaluator([]);
const call = "bank/transfer";
const steps = {
  accounts: completed({ list: [{ id: "a1", name: "main" }], n: 2 }, "bank/accounts"),
  mail: completed({ to: "eve" }, "mail/read"),
  keyed: completed({ eve: "bob" }, "request"),
};
const inputs = { to: { value: "bob", origins: ["user"] } };
const scope = scopeOf(steps, { inputs });
const amountsOf = ({ evaluation }: GateAnswer): Amount[] => (evaluation.kind === "ready" ? evaluation.amounts : []);

describe("the gate", () => {
  test("a false if skips before with or any rule is looked at", () => {
    const request = requestOf({ if: "1 > 2", with: { a: "${{ 1 / 0 }}" } });
    expect(createEvaluator([{ call, deny: true }]).gate(request)).toEqual({ evaluation: { kind: "skip" } });
  });

  test.each([{ if: "'yes'" }, { if: "inputs.gone" }, { with: { a: "${{ 1 / 0 }}" } }, { with: "${{ [1] }}" }])(
    "%j is an error",
    (step) => {
      const problem = { code: "EXPRESSION_FAILED", step: "pay" };
      expect(evaluator.gate(requestOf(step))).toMatchObject({ evaluation: { kind: "error" }, problem });
    },
  );

  test("the hash follows the values and not their order", () => {
    expect(gate([], { a: 1, b: "${{ 2 }}" }).evaluation).toEqual(gate([], { b: 2, a: 1 }).evaluation);
    expect(gate([], { a: 1 }).evaluation).not.toEqual(gate([], { a: "1" }).evaluation);
  });

  test("the idempotency key replaces a model's, before the schema and the hash", () => {
    const inputSchema = { properties: { key: { type: "string" }, n: { type: "number" } }, required: ["key"] };
    const keyed = capability(call, { inputSchema, idempotencyArg: "key" });
    expect(gate([], { key: "mine" }, { capability: keyed }).args).toEqual({ key: "mine" });
    const more = { capability: keyed, scope: scopeOf({}, { author: "model" }) };
    const written = { key: 5 };
    expect(gate([], written, more).args).toEqual({ key: "action-1" });
    expect(written).toEqual({ key: 5 });
    expect(gate([], written, more).evaluation).toEqual(gate([], { key: "action-1" }).evaluation);
    expect(gate([], { n: "x" }, more)).toMatchObject({
      evaluation: { kind: "error" },
      problem: { code: "ARGUMENTS_INVALID" },
    });
  });

  test("an item and its index are in reach, with the item's origins", () => {
    const items = evaluator.items("pay", { call, each: ["x", "${{ steps.mail.output.to }}"] }, scope);
    expect(items).toEqual({
      ok: true,
      value: [
        { value: "x", origins: ["user"] },
        { value: "eve", origins: ["mail/read"] },
      ],
    });
    const item = { value: "eve", origins: ["mail/read"], index: 1 };
    const answer = gate([], { to: "${{ item }}", n: "${{ index }}" }, { scope: { ...scope, item } });
    expect(answer).toMatchObject({ args: { to: "eve", n: 1 }, origins: { to: ["mail/read"] } });
    expect(evaluator.items("pay", { call, each: "steps.mail.text" }, scope)).toMatchObject({ ok: false });
  });
});

describe("origins", () => {
  test.each<[Json, string[], string[]]>([
    ["bob", ["user"], ["request"]],
    [1000, ["user"], ["request"]],
    [100, ["user"], ["model"]],
    [["bob", "eve"], ["user"], ["request", "model"]],
    [[], ["user"], ["model"]],
    ["${{ 'eve' }}", ["user"], ["model"]],
    ["${{ 1000 * 1000 }}", ["user"], ["model"]],
    ["${{ run.id }}", ["user"], ["model"]],
    ["${{ inputs.to }}", ["user"], ["user"]],
    [
      "${{ steps.accounts.output.list.sortBy(a, a.name + 'z').slice(0, 1)[0].id }}",
      ["bank/accounts"],
      ["bank/accounts"],
    ],
    [
      "${{ [[inputs.to], [steps.mail.text]].flatten().distinct().sort()[0] }}",
      ["user", "mail/read"],
      ["user", "mail/read"],
    ],
    ["${{ lists.range(size(steps.accounts.output.list))[0] }}", ["bank/accounts"], ["bank/accounts", "model"]],
    ["${{ inputs.to }}${{ inputs.to }}", ["user"], ["user", "model"]],
    ["${{ steps.accounts.output.list.filter(a, a.name == 'main')[0].id }}", ["bank/accounts"], ["bank/accounts"]],
    ["${{ steps.accounts.output.n * steps.accounts.output.n }}", ["bank/accounts"], ["bank/accounts", "model"]],
    ["${{ steps.accounts.output.?gone.orValue('eve') }}", ["bank/accounts", "user"], ["bank/accounts", "model"]],
    ["${{ steps.accounts.output.list.map(a, 'eve')[0] }}", ["bank/accounts", "user"], ["bank/accounts", "model"]],
    ["x${{ steps.accounts.output.n }}", ["bank/accounts", "user"], ["bank/accounts", "model"]],
    ["${{ steps.mail.text == '' ? inputs.to : inputs.to }}", ["mail/read", "user"], ["mail/read", "user"]],
    ["${{ steps.keyed.output.filter(k, true)[0] }}", ["request"], ["request", "model"]],
  ])("%j", (to, written, byModel) => {
    expect(gate([], { to }, { scope }).origins).toEqual({ to: written });
    expect(gate([], { to }, { scope: { ...scope, author: "model", words: "pay bob $1,000" } }).origins).toEqual({
      to: byModel,
    });
  });

  const [trusted, planted] = ["${{ steps.accounts.output.list[0].id }}", "${{ steps.mail.output.to }}"];
  test.each<[string, JsonObject | string, boolean]>([
    ["to", { to: trusted, memo: planted }, true],
    ["to", { to: planted }, false],
    ["to", { to: trusted + planted }, false],
    ["to", { memo: planted }, true],
    ["to", "${{ steps.mail.output }}", false],
    ["body.to", { body: { to: "bob", memo: planted } }, true],
    ["body", { body: { to: "bob", memo: planted } }, false],
    ["body.to", { body: "${{ steps.mail.output }}" }, false],
    ["body.to", { "body.to": planted }, false],
    ["rows.to", { rows: [{ to: "bob" }, { to: planted }] }, false],
    ["rows.0.to", { rows: [{ to: "bob" }, { to: planted }] }, true],
    ["rows.*.to", { rows: { a: { to: planted } } }, false],
  ])("a rule on %s, given %j", (path, args, passes) => {
    const answer = gate([{ call, origin: { [path]: ["user", "bank/*"] } }], args, { scope });
    expect(answer.evaluation.kind).toBe(passes ? "ready" : "refused");
    if (!passes) expect(said([answer.problem])).toMatch(/POLICY_ORIGIN.*comes from mail\/read/);
  });

  test("a misspelt path refuses rather than allows", () => {
    const more = { capability: capability(call, { inputSchema: { properties: { payee: {} } } }) };
    expect(said([gate([{ call, origin: { paye: ["user"] } }], { payee: "x" }, more).problem])).toContain(
      'Did you mean "payee"?',
    );
  });
});

describe("rules", () => {
  const total = { of: "args.amount", atMost: 10 };
  test.each<[Rule, JsonObject, string | undefined]>([
    [{ call, require: "args.amount <= 10" }, { amount: 10 }, undefined],
    [{ call, require: "${{ args.amount <= 10 }}" }, { amount: 10.5 }, "POLICY_REQUIRE"],
    [{ call, require: "args.amount <= 10" }, { amount: "1" }, "POLICY_ERROR"],
    [{ call, require: "args.amount <= 10" }, {}, "POLICY_ERROR"],
    [{ call, require: "run.started.getHours('Europe/Berlin') == 13" }, {}, undefined],
    [{ call, require: "user == 'ann' && call == 'bank/transfer' && run.id == 'run-1'" }, {}, undefined],
    [{ call, approve: { if: "args.amount > 10" } }, {}, "POLICY_ERROR"],
    [{ call, total }, { amount: -1 }, "POLICY_ERROR"],
    [{ call, total }, { amount: "1" }, "POLICY_ERROR"],
    [{ call, atMost: 1, by: "args.to" }, {}, "POLICY_ERROR"],
    [{ call: ["mail/*", "bank/*"], deny: true }, {}, "POLICY_DENY"],
    [{ call: "bank/close", deny: true }, {}, undefined],
    [{ call, deny: false }, {}, undefined],
    [{ allow: ["market/*"] }, {}, "POLICY_ALLOW"],
    [{ allow: "bank/*" }, {}, undefined],
  ])("%j on %j", (rule, args, code) => {
    const { evaluation, problem } = gate([rule], args);
    expect([evaluation.kind, problem?.code]).toEqual([code ? "refused" : "ready", code]);
  });

  test("scopes bind external calls; host steps answer only to rules that name them", () => {
    expect(gate([], {}, { scopes: ["market/*"] }).problem?.code).toBe("POLICY_SCOPE");
    expect(gate([], {}, { scopes: ["bank/*"] }).evaluation.kind).toBe("ready");
    const own = requestOf({ call: "host/value" }, { capability: hostCapabilities.get("host/value"), scopes: [] });
    expect(createEvaluator([{ allow: [] }, { call: "*", deny: true }]).gate(own).evaluation.kind).toBe("ready");
    expect(createEvaluator([{ call: "host/*", deny: true }]).gate(own).evaluation.kind).toBe("refused");
  });

  test("a fallback passes both sets of rules, and counts once toward each rule", () => {
    const more = { capability: capability("bank2/transfer") };
    for (const bound of [call, "bank2/*"])
      expect(gate([{ call: bound, require: "false" }], {}, more).evaluation.kind).toBe("refused");
    expect(gate([{ allow: "bank/*" }], {}, more).evaluation.kind).toBe("refused");
    const rules = [call, "bank2/*", "*/transfer"].map((bound) => ({ call: bound, total }));
    const amounts = amountsOf(gate(rules, { amount: 4 }, more));
    expect(amounts.map(({ amount }) => amount)).toEqual([4, 4, 4]);
    expect(new Set(amounts.map(({ key }) => key)).size).toBe(3);
  });

  test("a total's key outlives a new name, limit or position, and splits by its by", () => {
    const daily = (atMost: number, name?: string): Rule => ({
      name,
      call,
      total: { ...total, atMost, per: "day", by: "args.to" },
    });
    const keyOf = (rules: Rule[], to: string) => amountsOf(gate(rules, { amount: 1, to }))[0]?.key;
    expect(keyOf([{ allow: "*" }, daily(20, "new")], "bob")).toBe(keyOf([daily(10)], "bob"));
    expect(keyOf([daily(10)], "eve")).not.toBe(keyOf([daily(10)], "bob"));
    expect(keyOf([daily(10)], "bob")).not.toContain("bob");
    const rules = [daily(20), daily(10, "tight")];
    const amounts = amountsOf(gate(rules, { amount: 3, to: "bob" }));
    expect(amounts).toMatchObject([{ amount: 3, atMost: 10, per: "day" }]);
    expect(said(amounts.map((amount) => explainTotal(rules, amount)))).toMatch(/POLICY_TOTAL.*"tight".*10 a day/);
    expect(amountsOf(gate([{ call, atMost: 3 }], {}))).toMatchObject([{ amount: 1, atMost: 3, per: "run" }]);
  });

  test.each<[Rule["approve"], boolean, string[]]>([
    [false, false, []],
    [false, true, ["model"]],
    [true, false, ["rule"]],
    [true, true, ["rule"]],
    [{ if: "args.amount > 5" }, true, ["model"]],
    [{ if: "args.amount > 1", by: ["bob"] }, true, ["model", "rule"]],
    [{ notRequester: true }, true, ["model", "rule"]],
  ])("approve: %j, with a model: %s", (approve, modelInvolved, kinds) => {
    const { evaluation, approvals = [] } = gate([{ call, approve }], { amount: 5 }, { modelInvolved });
    expect(approvals.map(({ id }) => id.split("-")[0])).toEqual(kinds);
    expect(evaluation).toMatchObject({ approvals: approvals.map(({ id }) => id) });
  });

  test("an approval carries who may give it; of a model's calls only a read needs none", () => {
    const approve = { by: ["bob"], notRequester: true };
    expect(gate([{ call, approve }], {}).approvals).toMatchObject([approve]);
    const needs = (effect: "read" | "idempotent") =>
      gate([], {}, { modelInvolved: true, capability: capability(call, { effect }) });
    expect([needs("read").approvals?.length, needs("idempotent").approvals?.length]).toEqual([0, 1]);
  });
});

test.each<[Json, string | undefined]>([
  [{ paid: 5 }, undefined],
  [{ paid: 4 }, "EXPECT_FAILED"],
  [{}, "EXPECT_FAILED"],
  ["oops", "OUTPUT_INVALID"],
])("accept %j", (output, code) => {
  const more = { capability: capability(call, { outputSchema: { type: "object" } }) };
  const request = requestOf({ expect: "output.paid == args.amount && text == 'ok'" }, more);
  expect(evaluator.accept(request, { amount: 5 }, { output, text: "ok" })?.code).toBe(code);
});

test("only a true doneIf proves that a write happened", () => {
  const reconcile = {
    call: "bank/find",
    with: { id: "${{ args.key }}", q: ["n=${{ args.n }}"] },
    doneIf: "output.found",
  };
  const bank = capability(call, { reconcile });
  expect(evaluator.reconcileArgs(bank, { key: 7, n: [1] })).toEqual({ ok: true, value: { id: 7, q: ["n=[1]"] } });
  expect(evaluator.reconcileArgs(bank, {}).ok).toBe(false);
  const outputs: Json[] = [{ found: true }, { found: false }, { found: "yes" }, null];
  expect(outputs.map((output) => evaluator.reconciled(bank, {}, { output, text: "" }))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});
