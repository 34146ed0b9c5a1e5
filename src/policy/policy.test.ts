import { describe, expect, test } from "vitest";
import { capability, planOf, said, scopeOf } from "../../test/plan/support.ts";
import { buildDag } from "../plan/dag.ts";
import type { Rule } from "../plan/types.ts";
import { type JudgeOptions, judgePlan } from "./judge.ts";
import { explainMark, orderingOf } from "./ordering.ts";
import { checkRules, patternsOf } from "./rules.ts";

const call = "bank/pay";
const riskFirst: Rule = { name: "risk first", call, precededBy: "x/risk" };
const apart: Rule = { neverTogether: ["crm/export", "mail/*", "chat/post"] };

test.each<[Rule, string]>([
  [{ call }, "demands nothing"],
  [{ require: "true" }, "no call"],
  [{ call, allow: "a/*" }, "rule of its own"],
  [{ call, total: { of: "args.n", atMost: 1 }, per: "day" }, "inside total"],
  [{ call, approve: true, by: "ann" }, "inside approve"],
  [{ neverTogether: [call, call] }, "twice"],
  [{ call, origin: { to: ["usr"] } }, 'Did you mean "user"?'],
  [{ call, origin: { "args.to": ["user"] } }, 'Drop "args."'],
  [{ call, require: "arg.n < 1" }, 'Did you mean "args"?'],
  [{ call, approve: { if: "args.n >" } }, "approve.if"],
  [{ call, atMost: 1, by: "steps.a" }, "args, call, user, run"],
  [{ formula: 'AG(invoked("a/b") ->' }, "at character 21: Expected a formula"],
  [{ formula: 'AG !invokd("a/b")' }, 'Did you mean "invoked"?'],
  [{ formula: "AG !invoked(transfer)" }, "takes one capability"],
])("checkRules refuses %j", (rule, words) => {
  const problems = checkRules([riskFirst, apart, { formula: 'AG !invoked("a/b")' }, rule], (path) => ({
    line: Number(path[0]),
  }));
  expect(problems).toMatchObject([{ line: 3 }]);
  expect(said(problems)).toContain(words);
});

test("patternsOf lists capabilities, and not authors", () => {
  expect(patternsOf({ ...riskFirst, origin: { to: ["user", "bank/*"] } })).toEqual([call, "x/risk", "bank/*"]);
});

describe("marks", () => {
  test("precededBy is met by the capability really called, and binds a fallback too", () => {
    const { requires } = orderingOf([riskFirst], call, "bank2/pay");
    expect(requires).toHaveLength(1);
    expect(orderingOf([riskFirst], "x/other", "x/risk").whenCompleted).toEqual(requires);
    expect(orderingOf([riskFirst], "x/risk", "x/other").whenCompleted).toEqual([]);
    expect(said(requires.map((mark) => explainMark([riskFirst], mark)))).toMatch(/PRECEDED_BY.*"risk first".*x\/risk/);
  });

  test("a wildcard does not make the first call wait for itself", () => {
    const rules = [{ call: "bank/*", precededBy: "bank/login" }];
    expect(["bank/login", call].map((id) => orderingOf(rules, id, id).requires.length)).toEqual([0, 1]);
  });

  test.each([
    ["crm/export", "mail/send", true],
    ["chat/post", "mail/send", true],
    ["mail/draft", "mail/send", false],
    ["crm/export", "crm/export", false],
    ["crm/export", call, false],
  ])("neverTogether: %s with %s", (one, other, clashes) => {
    for (const [first, second] of [
      [one, other],
      [other, one],
    ] as const) {
      const set = orderingOf([apart], first, first).whenInvoked;
      expect(orderingOf([apart], second, second).excludes.some((mark) => set.includes(mark))).toBe(clashes);
    }
  });
});

describe("judgePlan", () => {
  function judge(rule: Rule, steps: string, more: Partial<JudgeOptions> = {}) {
    const { plan, locate } = planOf(`inputs: { n: {}, absent: {} }\nsteps: { read: { call: mail/read }, ${steps} }`);
    const { dag, problems } = buildDag(plan);
    expect(problems).toEqual([]);
    const scope = scopeOf({}, { inputs: { n: { value: 7, origins: ["user"] } } });
    return judgePlan(dag, [rule], { lookup: capability, scope, user: "ann", marks: [], locate, ...more });
  }
  const pay = (fields = "", id = "pay"): string => `${id}: { call: bank/pay, ${fields} }`;
  const risk = "risk: { call: x/risk }";
  const unsure = "if: steps.read.output";
  const small: Rule = { call, require: "args.n < 5" };
  const sum: Rule = { call, total: { of: "args.n", atMost: 10 } };
  const trusted: Rule = { call, origin: { to: ["user"] } };
  const [seven, planted] = ['with: { n: "${{ inputs.n }}" }', '"${{ steps.read.output }}"'];

  test.each<[Rule, string, RegExp]>([
    [{ call, deny: true }, pay(), /POLICY_DENY: Step "pay".*rule 1 of the policy/],
    [{ call, deny: true }, pay(`${unsure}, optional: true`), /POLICY_DENY/],
    [{ allow: "mail/*" }, pay(), /POLICY_ALLOW/],
    [riskFirst, `${risk}, ${pay()}`, /POLICY_PRECEDED_BY.*"risk first".*could be sent first/],
    [riskFirst, `${risk}, ${pay("after: [risk]")}`, /POLICY_PRECEDED_BY/],
    [riskFirst, `${pay()}, risk: { call: x/risk, needs: [pay] }`, /POLICY_PRECEDED_BY/],
    [{ call, precededBy: ["x/risk", "mail/read"] }, `${risk}, ${pay("needs: [risk]")}`, /mail\/read must complete/],
    [apart, "out: { call: crm/export }", /POLICY_NEVER_TOGETHER: Step "out".*step "read"/],
    [small, pay(seven), /POLICY_REQUIRE/],
    [small, pay(`if: inputs.n > 1, with: { n: 9, memo: ${planted} }`), /POLICY_REQUIRE/],
    [small, pay('each: [1, 9], with: { n: "${{ item }}" }'), /POLICY_REQUIRE/],
    [small, pay(), /POLICY_ERROR/],
    [trusted, pay(`with: { to: ${planted} }`), /POLICY_ORIGIN.*mail\/read/],
    [sum, `${pay(seven, "a")}, ${pay(seven, "b")}`, /POLICY_TOTAL.*reaches 14 with a, b/],
    [{ call, atMost: 2 }, pay(`each: [1, 2, 3], with: { to: ${planted} }`), /POLICY_AT_MOST.*reaches 3/],
  ])("%j rules out %s", (rule, steps, words) => {
    const problems = judge(rule, steps);
    expect(problems).toMatchObject([{ file: "plan.yaml", line: 2 }]);
    expect(said(problems)).toMatch(words);
  });

  test.each<[Rule, string]>([
    [{ call, deny: true }, `no: { call: x/y, if: inputs.n < 0 }, ${pay("needs: [no]")}`],
    [{ call, deny: true }, "a: { call: x/y, fallback: [bank/pay] }"],
    [riskFirst, `${pay("needs: [l, r]")}, l: { call: x/y, if: steps.risk.output }, r: { call: x/y }, ${risk}`],
    [riskFirst, `risk: { call: x/y, fallback: [x/risk] }, ${pay("needs: [risk]")}`],
    [apart, `out: { call: crm/export, ${unsure} }`],
    [small, pay(`${unsure}, ${seven}`)],
    [small, `maybe: { call: x/y, ${unsure} }, ${pay(`needs: [maybe], ${seven}`)}`],
    [small, pay(`optional: true, ${seven}`)],
    [small, pay(`with: { n: ${planted} }`)],
    [small, pay(`with: ${planted}`)],
    [small, pay('with: { n: "${{ inputs.absent }}" }')],
    [small, pay('each: [1, 9], if: item < 5, with: { n: "${{ item }}" }')],
    [trusted, pay(`with: { to: bob, memo: ${planted} }`)],
    [{ call, total: { of: "args.n", atMost: 0.3 } }, pay('each: [0.1, 0.2], with: { n: "${{ item }}" }')],
    [{ call, atMost: 1, by: "args.to" }, pay('each: [a, b], with: { to: "${{ item }}" }')],
    [{ call, atMost: 0 }, pay("each: steps.read.output")],
  ])("%j leaves %s to the gate", (rule, steps) => {
    expect(judge(rule, steps)).toEqual([]);
  });

  test("scopes, and the marks of an earlier plan", () => {
    expect(judge(riskFirst, risk, { scopes: ["mail/*"] })).toMatchObject([{ code: "POLICY_SCOPE", step: "risk" }]);
    expect(judge(riskFirst, pay(), { marks: orderingOf([riskFirst], "x/risk", "x/risk").whenCompleted })).toEqual([]);
    const marks = orderingOf([apart], "crm/export", "crm/export").whenInvoked;
    expect(said(judge(apart, risk, { marks }))).toContain("crm/export, which was already called");
  });
});
