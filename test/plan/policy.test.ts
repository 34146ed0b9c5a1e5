import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, describe, expect, test } from "vitest";
import { runPlan, shop } from "../cli/shop.ts";
import { problemsOf } from "../config/scratch.ts";
import { stubModel } from "../core/stub-model.ts";
import { outcome, statesOf, world } from "./world.ts";

const policy = (...rules: string[]) => `policy:\n${rules.map((rule) => `  - { ${rule} }\n`).join("")}`;
const pay = (amount: unknown, more = "") => `{ call: bank/transfer, with: { amount: ${amount} }, ${more} }`;
/** An amount that only the run can know. */
const fetched = (amount: unknown, more = "") =>
  `{ web: { call: web/fetch, with: { amount: ${amount} } }, pay: ${pay('"${{ steps.web.output.amount }}"', more)} }`;

test.each([
  ["call: bank/*, deny: true", "POLICY_DENY"],
  ["allow: [web/*, mail/send]", "POLICY_ALLOW"],
  ["call: bank/transfer, precededBy: advisor/risk", "POLICY_PRECEDED_BY"],
  ["call: bank/transfer, require: args.amount <= 10", "POLICY_REQUIRE"],
  ["call: bank/transfer, require: args.gone <= 10", "POLICY_ERROR"],
  ["call: bank/transfer, origin: { amount: [bank/accounts] }", "POLICY_ORIGIN"],
  ["call: bank/transfer, total: { of: args.amount, atMost: 10 }", "POLICY_TOTAL"],
  ["call: bank/transfer, total: { of: -args.amount, atMost: 10 }", "POLICY_ERROR"],
  ["call: [bank/*, mail/send], atMost: 1", "POLICY_AT_MOST"],
  ["neverTogether: [bank/transfer, mail/send]", "POLICY_NEVER_TOGETHER"],
])("{ %s } declines a plan that is sure to break it, and nothing is sent", async (rule, code) => {
  const { run, called } = await world(policy(rule));
  const done = await run(`{ mail: { call: mail/send }, pay: ${pay(11, "needs: [mail]")} }`);
  expect([outcome(done), called()]).toEqual([`declined ${code}`, []]);
});

test.each([
  ["require: args.amount <= 10", 10, "completed"],
  ["require: args.amount <= 10", 11, "failed POLICY_REQUIRE"],
  ["require: args.amount <= 10", "ten", "failed POLICY_ERROR"],
  ["approve: { if: args.amount > 10 }", "ten", "failed POLICY_ERROR"],
  ["total: { of: args.amount, atMost: 10 }", 11, "failed POLICY_TOTAL"],
  ["total: { of: args.amount, atMost: 10, per: day }", 11, "failed POLICY_TOTAL"],
  ["total: { of: args.amount, atMost: 10 }", -1, "failed POLICY_ERROR"],
])("the gate judges { %s } when a tool gives %s", async (rule, amount, expected) => {
  const { run, called } = await world(policy(`call: bank/transfer, ${rule}`));
  expect(outcome(await run(fetched(amount)))).toBe(expected);
  expect(called().includes("bank/transfer")).toBe(expected === "completed");
});

test.each([
  ["call: bank/tranfser, deny: true", "bank/transfer"],
  ["call: bank/transfer, precededBy: advisor/risks", "advisor/risk"],
  ["call: bank/transfer, origin: { to: [bank/acounts] }", "bank/accounts"],
  [`formula: 'AG(invoked("bank/tranfser") -> completed("advisor/*"))'`, "bank/transfer"],
])("{ %s } matches no capability, and is a fault of the config", async (rule, meant) => {
  const { run } = await world(policy(rule));
  expect(await problemsOf(run("a: { call: host/value }"))).toMatchObject([
    { code: "RULE_UNMATCHED", line: 2, remedy: expect.stringContaining(`"${meant}"`) },
  ]);
});

describe("order", () => {
  const riskFirst = policy("call: bank/transfer, precededBy: advisor/risk");

  test.each([
    ["{ call: advisor/risk }", "completed"],
    ["{ call: advisor/risk, each: [] }", "failed POLICY_PRECEDED_BY"],
    ["{ call: advisor/risk, with: { fail: advisor/risk }, fallback: [advisor2/risk] }", "failed POLICY_PRECEDED_BY"],
  ])("precededBy, after %s", async (risk, expected) => {
    const { run, called } = await world(riskFirst);
    expect(outcome(await run(`{ risk: ${risk}, pay: ${pay(1, "needs: [risk]")} }`))).toBe(expected);
    expect(called().includes("bank/transfer")).toBe(expected === "completed");
  });

  test.each([
    ["crm/export", "mail/send"],
    ["mail/send", "crm/export"],
  ])("neverTogether refuses at the gate: %s, then %s", async (first, second) => {
    const { run, called } = await world(policy("neverTogether: [crm/export, mail/send]"));
    const done = await run(`{ a: { call: ${first} }, b: { call: ${second}, if: steps.a.state == 'COMPLETED' } }`);
    expect([outcome(done), called()]).toEqual(["failed POLICY_NEVER_TOGETHER", [first]]);
    expect(outcome(await run(`b: { call: ${second} }`))).toBe("completed");
  });
});

describe("formulas", () => {
  test.each([
    [`AG(invoked("bank/transfer") -> completed("advisor/*"))`],
    [`AG !(running("bank/transfer") && running("advisor/risk"))`],
  ])("%s declines a plan whose steps are not ordered", async (formula) => {
    const { run, called } = await world(policy(`formula: '${formula}'`));
    const plan = (more: string) => `{ risk: { call: advisor/risk }, pay: ${pay(1, more)} }`;
    expect([outcome(await run(plan(""))), called()]).toEqual(["declined PLAN_VIOLATES", []]);
    expect(outcome(await run(plan("needs: [risk]")))).toBe("completed");
  });
});

describe("origins", () => {
  const payee = policy("call: bank/transfer, origin: { to.iban: [user, bank/accounts] }");
  const sources = `
    inputs: { to: { default: ann } }
    steps:
      own: { call: bank/accounts, with: { reply: [ann, bob] } }
      web: { call: web/fetch, with: { reply: [eve] } }
      kept: { call: host/value, with: { list: "\${{ steps.own.output }}" } }
      washed: { call: host/value, with: { list: "\${{ steps.web.output }}" } }
      copied: { call: host/value, each: steps.web.output, with: { name: "\${{ item }}" } }
      either: { call: bank/accounts, with: { fail: bank/accounts, reply: eve }, fallback: [web/fetch] }`;

  test.each([
    ["ann", "", true],
    ["${{ inputs.to }}", "", true],
    ["${{ steps.own.output[0] }}-${{ inputs.to }}", "", true],
    ["${{ steps.kept.output.list[1] }}", "", true],
    ["${{ item }}", "each: steps.own.output", true],
    ["ann", "if: size(steps.web.output) > 0", true],
    ["${{ steps.web.output[0] }}", "", false],
    ["ann${{ steps.web.text.substring(0, 0) }}", "", false],
    ["${{ steps.own.output[size(steps.web.output)] }}", "", false],
    ["${{ steps.washed.output.list[0] }}", "", false],
    ["${{ steps.copied.output[0].name }}", "", false],
    ["${{ item }}", "each: steps.own.output + steps.web.output", false],
    ["${{ steps.either.output }}", "", false],
  ])("%s %s", async (iban, more, isAllowed) => {
    const { run, called } = await world(payee);
    const args = `{ to: { iban: "${iban}", name: "\${{ steps.web.text }}" } }`;
    const done = await run(`${sources}\n      pay: { call: bank/transfer, with: ${args}, ${more} }`);
    expect(outcome(done)).toMatch(isAllowed ? /^completed$/ : /POLICY_ORIGIN$/);
    expect(called().includes("bank/transfer")).toBe(isAllowed);
  });

  test("an answer comes from the user, and what a model extracts from the model too", async () => {
    const { model } = await stubModel([{ value: "ann", found: true }]);
    const { run } = await world("", {}, { model });
    const plan = `
      own: { call: bank/accounts }
      asked: { call: host/ask, with: { prompt: Who? } }
      picked: { call: host/extract, with: { text: "\${{ steps.own.text }}", schema: { type: string } } }
      pay: { call: bank/transfer, with: { a: "\${{ steps.asked.output }}", b: "\${{ steps.picked.output }}" } }`;
    const { origins } = (await run(plan, { onWait: async () => "bob" })).steps.pay;
    expect([origins.a, origins.b.toSorted()]).toEqual([["user"], ["bank/accounts", "model", "steered:bank/accounts"]]);
  });
});

describe("approvals", () => {
  const users = "users: { ann: { scopes: [bank/*] }, bob: { scopes: [bank/*] }, cy: {} }\n";
  const approve = (how: string) => users + policy(`call: bank/transfer, approve: ${how}`);

  test("one shows the arguments and their origins, is not given by yes, and is used once", async () => {
    const { run, host, called } = await world(approve("{ if: args.amount > 1000 }"));
    expect(outcome(await run(`pay: ${pay(1000)}`))).toBe("completed");
    const { run: id, waiting } = await run(fetched(1001), { yes: true });
    expect(waiting).toMatchObject([{ kind: "approval", args: { amount: 1001 }, origins: { amount: ["web/fetch"] } }]);
    expect(outcome(await host.answer(id, waiting[0].id, "yes"))).toBe("completed");
    expect(await problemsOf(host.answer(id, waiting[0].id, "yes"))).toMatchObject([{ code: "WAIT_CLOSED" }]);
    expect(called()).toEqual(["bank/transfer", "web/fetch", "bank/transfer"]);
  });

  test.each([
    ["{ by: [ann] }", "bob", ["bob", "cy", "local"], "ann"],
    ["{ by: [ann, bob], notRequester: true }", "ann", ["ann", "cy"], "bob"],
    ["{ notRequester: true }", "local", ["local"], "ann"],
    ["true", "ann", ["bob"], "ann"],
  ])("under %s, a run of %s is not approved by %s but by %s", async (how, user, others, approver) => {
    const { run, host, called } = await world(approve(how));
    const { run: id, waiting } = await run(`pay: ${pay(1)}`, { user });
    for (const other of others) {
      const refusal = await problemsOf(host.answer(id, waiting[0].id, "yes", { user: other }));
      expect(refusal).toMatchObject([{ code: "ANSWER_FORBIDDEN" }]);
    }
    expect(called()).toEqual([]);
    expect(outcome(await host.answer(id, waiting[0].id, "yes", { user: approver }))).toBe("completed");
  });

  test("whoever attends a run cannot give another's approval", async () => {
    const { run, called } = await world(approve("{ by: [ann] }"));
    const done = await run(`pay: ${pay(1)}`, { yes: true, onWait: async () => "yes" });
    expect([done.status, called()]).toEqual(["waiting", []]);
  });

  test("each item, each retry and each rule needs its own", async () => {
    const { run, argsOf } = await world(policy("call: bank/transfer, approve: true", "call: bank/*, approve: true"));
    const asked = [];
    const onWait = async ({ args }) => (asked.push(args.amount) && args.amount === 2 ? "no" : "yes");
    await run(`pay: ${pay('"${{ item }}"', "each: [1, 2], optional: true")}`, { onWait });
    await run(
      "pay: { call: bank/transfer, with: { amount: 3, fail: bank/transfer }, retries: 1, retryOnError: true }",
      {
        onWait,
      },
    );
    expect(asked.toSorted()).toEqual([1, 1, 2, 3, 3, 3, 3]);
    expect(argsOf("bank/transfer").map(({ amount }) => amount)).toEqual([1, 3, 3]);
  });

  test("one that expires sends nothing", async () => {
    const { run, called } = await world(`limits: { wait: 50ms }\n${approve("true")}`);
    const onWait = (_, { signal }) =>
      new Promise<undefined>((end) => signal.addEventListener("abort", () => end(undefined)));
    const done = await run(`pay: ${pay(1)}`, { onWait });
    expect([outcome(done), called()]).toEqual([expect.stringMatching(/^failed .*EXPIRED/), []]);
  });

  test("a user calls only within their scopes", async () => {
    const { run, called } = await world(users);
    expect([outcome(await run(`pay: ${pay(1)}`, { user: "cy" })), called()]).toEqual(["declined POLICY_SCOPE", []]);
  });
});

describe("totals", () => {
  // A day's total starts afresh at midnight UTC, so no test here may span it.
  beforeEach(async () => {
    const leftMs = 86_400_000 - (Date.now() % 86_400_000);
    if (leftMs < 60_000) await sleep(leftMs + 100);
  });

  const total = (call: string, more = "") => `call: ${call}, total: { of: args.amount, atMost: 10, ${more} }`;
  const failing = (amount: number) =>
    `pay: { call: bank/transfer, with: { amount: ${amount}, fail: bank/transfer }, retryOnError: true, fallback: [bank2/transfer] }`;

  test.each(["run", "day"])("items in flight together stay within a total per %s", async (per) => {
    const { run, argsOf } = await world(policy(total("bank/transfer", `per: ${per}`)));
    const done = await run(`
      web: { call: web/fetch, with: { reply: [4, 4, 4, 4] } }
      pay: ${pay('"${{ item }}"', "each: steps.web.output, optional: true")}`);
    expect(argsOf("bank/transfer")).toHaveLength(2);
    expect(done.steps.pay.items.filter(({ code }) => code === "POLICY_TOTAL")).toHaveLength(2);
  });

  test.each(["run", "day"])("reads count toward atMost per %s, though they have no effect", async (per) => {
    const { run, called } = await world(policy(`call: web/fetch, atMost: 2, per: ${per}`));
    const next = (parent: string) => `{ call: web/fetch, if: steps.${parent}.state == 'COMPLETED' }`;
    const done = await run(`{ a: { call: web/fetch }, b: ${next("a")}, c: ${next("b")} }`);
    expect([outcome(done), called().length]).toEqual(["failed POLICY_AT_MOST", 2]);
  });

  test("a day's total holds across runs, splits by its by, and a run's starts afresh", async () => {
    const { run } = await world(policy(total("bank/transfer", "per: day, by: args.to"), total("bank2/transfer")));
    const outcomes = [];
    for (const [bank, to] of [
      ["bank", "a"],
      ["bank", "b"],
      ["bank", "a"],
      ["bank2", "a"],
      ["bank2", "a"],
    ]) {
      outcomes.push((await run(`pay: { call: ${bank}/transfer, with: { amount: 6, to: ${to} } }`)).status);
    }
    expect(outcomes).toEqual(["completed", "completed", "failed", "completed", "completed"]);
  });

  test("a reported failure gives its share back, and a call in doubt keeps it", async () => {
    const { run } = await world(`limits: { cancelTimeout: 0ms }\n${policy(total("bank/transfer", "per: day"))}`);
    await run("pay: { call: bank/transfer, with: { amount: 6, fail: bank/transfer } }");
    const inDoubt = await run("pay: { call: bank/transfer, with: { amount: 6, hang: bank/transfer }, timeout: 50ms }");
    expect(inDoubt.waiting).toMatchObject([{ kind: "outcome" }]);
    expect(outcome(await run(`pay: ${pay(6)}`))).toBe("failed POLICY_TOTAL");
  });

  test("a fallback counts toward its own total and that of the step's call", async () => {
    const { run } = await world(policy(total("bank/transfer", "per: day"), total("bank2/transfer", "per: day")));
    expect(statesOf(await run(failing(6)))).toEqual({ pay: "COMPLETED done" });
    for (const bank of ["bank", "bank2"]) {
      const paying = (amount: number) => run(`pay: { call: ${bank}/transfer, with: { amount: ${amount} } }`);
      expect([outcome(await paying(5)), outcome(await paying(4))]).toEqual(["failed POLICY_TOTAL", "completed"]);
    }
  });

  test.each([
    ["call: bank2/transfer, require: args.amount < 6", "POLICY_REQUIRE"],
    ["call: bank2/transfer, deny: true", "POLICY_DENY"],
    ["call: bank2/transfer, precededBy: advisor/risk", "POLICY_PRECEDED_BY"],
    ["allow: [bank/*]", "POLICY_ALLOW"],
  ])("a fallback must pass { %s }", async (rule, code) => {
    const { run, called } = await world(policy(rule));
    expect(outcome(await run(failing(6)))).toContain(code);
    expect(called()).not.toContain("bank2/transfer");
  });

  test("processes that start at once share a day's total", async () => {
    const rule = { call: "shop/pay", total: { of: "args.amount", atMost: 10, per: "day" } };
    const { cli, logged } = shop({ steps: { pay: { call: "shop/pay", with: { amount: 4 } } } }, { policy: [rule] });
    const results = await Promise.all([1, 2, 3, 4].map(() => cli([...runPlan, "--json"])));
    expect(results.map(({ json }) => outcome(json)).sort()).toEqual([
      ...Array(2).fill("completed"),
      ...Array(2).fill("failed POLICY_TOTAL"),
    ]);
    expect(logged("paid")).toHaveLength(2);
  });
});
