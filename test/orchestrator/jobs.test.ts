// Bodies and sub-plans: what runs, what each step can read, and how it is told.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Refused } from "../../src/index.ts";
import { stepNamed } from "../../src/journal/run-steps.ts";
import { hosts, latch, never, noted } from "./bench.ts";

const invoices = (count: number) => Array.from({ length: count }, (_, at) => ({ id: `INV-${at}`, amount: at * 100 }));

const erp = (count: number, pay?) =>
  noted({
    "erp/list": ["read", () => invoices(count)],
    "erp/vendor": ["read", ({ id }) => ({ iban: `DE-${id}` })],
    "bank/pay": ["write", pay ?? (({ id }) => ({ ref: `R-${id}` }))],
    "erp/mark": ["write"],
  });

const payables = (more = {}) => ({
  steps: {
    open: { call: "erp/list" },
    settle: {
      each: "steps.open.output",
      label: "item.id",
      steps: {
        vendor: { call: "erp/vendor", with: { id: "${{ item.id }}" } },
        pay: {
          call: "bank/pay",
          with: { id: "${{ item.id }}", amount: "${{ item.amount }}", to: "${{ steps.vendor.output.iban }}" },
        },
        mark: { call: "erp/mark", needs: ["pay"], with: { id: "${{ item.id }}" } },
      },
      output: "${{ steps.pay.output.ref }}",
      ...more,
    },
  },
});

function playbooksIn(root: string, plans: Record<string, object>): string[] {
  mkdirSync(join(root, "playbooks"), { recursive: true });
  for (const [name, plan] of Object.entries(plans))
    writeFileSync(join(root, "playbooks", `${name}.json`), JSON.stringify(plan, null, 1));
  return ["playbooks"];
}

const violated = ({ properties }) => properties.filter(({ verdict }) => verdict === "violated");

test("with a concurrency of 1, each item is finished before the next begins", async () => {
  const { calls, functions } = erp(3);
  const run = await (await hosts().open({ functions })).run({ plan: payables({ concurrency: 1 }) });
  expect(calls.slice(1)).toEqual(
    [0, 1, 2].flatMap((at) => ["vendor", "pay", "mark"].map((name) => `${name} INV-${at}`)),
  );
  expect([run.status, run.output, violated(run)]).toEqual(["completed", ["R-INV-0", "R-INV-1", "R-INV-2"], []]);
  expect(run.steps.settle.counts).toEqual({ total: 3, completed: 3, failed: 0, skipped: 0, waiting: 0 });
  expect(run.steps.settle.items[1]).toMatchObject({ label: "INV-1", effect: "done", output: "R-INV-1" });
  expect(Object.keys(run.steps.settle.items[1].steps)).toEqual(["vendor", "pay", "mark"]);
  expect(stepNamed(run, "settle[2]/pay")).toMatchObject({
    needs: ["vendor"],
    origins: { to: ["erp/vendor"], id: ["erp/list"] },
  });
});

test("an item that waits for an approval holds up no other, and its refusal leaves the others paid and marked", async () => {
  const { calls, functions } = erp(3);
  const { open } = hosts();
  const options = { functions, policy: [{ call: "bank/pay", approve: { if: "args.id == 'INV-0'" } }] };
  const first = await (await open(options)).run({ plan: payables({ concurrency: 1 }) });
  expect(first.waiting).toMatchObject([{ kind: "approval", step: "settle[0]/pay", label: "INV-0" }]);
  expect(first.steps.settle.counts).toMatchObject({ completed: 2, waiting: 1 });
  const run = await (await open(options)).answer(first.run, first.waiting[0].id, "no");
  expect(calls.filter((call) => /^(pay|mark)/.test(call))).toEqual([
    "pay INV-1",
    "mark INV-1",
    "pay INV-2",
    "mark INV-2",
  ]);
  expect([run.status, violated(run)]).toEqual(["failed", []]);
  expect(run.summary).toContain("- settle[INV-0]/pay (bank/pay): Its approval was refused.");
  expect(run.summary.indexOf("/mark (erp/mark)")).toBeLessThan(run.summary.indexOf("open (erp/list)"));
});

test("items that fail alike share a line, and a problem", async () => {
  const { functions } = erp(40);
  const policy = [{ call: "bank/pay", require: "args.amount < 200" }];
  const run = await (await hosts().open({ functions, policy })).run({ plan: payables() });
  const notDone = run.summary.split("Not done:\n")[1].split("\n");
  expect(notDone).toEqual([
    expect.stringMatching(/^- settle\/pay \(bank\/pay\), 38 items \[INV-2, .*INV-11 and 28 more\]: .*under 200/),
    expect.stringMatching(/^- settle\/mark \(erp\/mark\), 38 items .*: It needs pay, which did not complete/),
  ]);
  expect(run.problems).toMatchObject([{ cause: expect.stringMatching(/^INV-2: .* 37 more of its items/) }]);
});

test("a nested body reads its own item, the steps around it and the inputs", async () => {
  const inner = {
    call: "host/value",
    with: { text: "${{ inputs.tag }} ${{ steps.top.output.n }} ${{ steps.order.output.id }}.${{ item }}.${{ index }}" },
  };
  const plan = {
    inputs: { tag: { default: "t" } },
    steps: {
      orders: {
        each: [
          { id: "a", lines: ["x", "y"] },
          { id: "b", lines: [] },
          { id: "c", lines: ["z"] },
        ],
        if: "item.id != 'c'",
        steps: {
          order: { call: "host/value", with: "${{ item }}" },
          lines: { each: "item.lines", steps: { inner }, output: "${{ steps.inner.output.text }}" },
        },
      },
      top: { call: "host/value", with: { n: 7 } },
    },
    output: {
      all: "${{ steps.orders.output }}",
      states: "${{ steps.orders.items.map(x, x.item.id + ' ' + x.state) }}",
    },
  };
  const run = await (await hosts().open({})).run({ plan });
  expect(run.output).toEqual({
    all: [["t 7 a.x.0", "t 7 a.y.1"], [], null],
    states: ["a COMPLETED", "b COMPLETED", "c CANCELED"],
  });
  expect([run.steps.orders.needs, run.steps.orders.counts.skipped]).toEqual([["top"], 1]);
});

test("an output that cannot be computed fails its item, and says why", async () => {
  const { functions } = erp(1);
  const run = await (await hosts().open({ functions })).run({
    plan: payables({ output: "${{ steps.pay.output.nope }}" }),
  });
  expect([run.status, run.steps.settle.items[0].code]).toEqual(["failed", "EXPRESSION_FAILED"]);
  expect(run.summary).toMatch(/settle\[INV-0\] .*nope/);
  expect(JSON.stringify(run)).not.toContain("(output)");
});

test("one item can be canceled, and a whole run in mid-item", async () => {
  const paying = latch();
  const { functions } = erp(2, () => {
    paying.open();
    return never();
  });
  const host = await hosts().open({ functions, limits: { cancelTimeout: "1ms" } });
  const policy = { concurrency: 1 };
  const { run: id } = await host.run({ plan: payables(policy), detached: true });
  await paying.opened;
  const { steps } = await host.cancel(id, "settle[1]", { detached: true });
  expect(steps.settle.items.map(({ state }) => state)).toEqual(["IN_PROGRESS", "CANCELED"]);
  const run = await host.cancel(id);
  expect(run.waiting).toMatchObject([{ kind: "outcome", step: "settle[0]/pay", label: "INV-0" }]);
  expect(violated(await host.answer(id, run.waiting[0].id, "done"))).toEqual([]);
});

const payOne = {
  inputs: { id: { type: "string" }, to: { type: "string" }, amount: { type: "number", default: 5 } },
  steps: {
    pay: { call: "bank/pay", with: { id: "${{ inputs.id }}", to: "${{ inputs.to }}", amount: "${{ inputs.amount }}" } },
  },
  output: { paid: "${{ steps.pay.output.ref }}" },
};

test("a sub-plan's inputs keep their origins, and a run keeps the playbook that it began with", async () => {
  const { root, open } = hosts();
  const { calls, functions } = erp(2);
  const policy = [{ call: "bank/pay", origin: { to: ["erp/list"] }, approve: { if: "args.id == 'INV-1'" } }];
  const options = { functions, policy, playbooks: playbooksIn(root, { payOne }) };
  const all = (to: string) => ({
    steps: {
      open: { call: "erp/list" },
      all: { each: "steps.open.output", playbook: "payOne", with: { id: "${{ item.id }}", to } },
    },
  });
  const host = await open(options);
  expect((await host.run({ plan: all("me") })).problems[0].code).toBe("POLICY_ORIGIN");
  const first = await host.run({ plan: all("${{ item.id }}") });
  playbooksIn(root, { payOne: { steps: { other: { call: "erp/mark" } } } });
  const run = await (await open(options)).answer(first.run, first.waiting[0].id, "yes");
  expect(run.output).toEqual([{ paid: "R-INV-0" }, { paid: "R-INV-1" }]);
  expect(stepNamed(run, "all[1]/pay")).toMatchObject({
    args: { amount: 5 },
    origins: { amount: ["user"], to: ["erp/list"] },
  });
  expect([run.steps.all.playbook, calls.filter((call) => call.startsWith("mark"))]).toEqual(["payOne", []]);
});

test("a playbook that a model wrote needs its approvals as a sub-plan too", async () => {
  const { root, open } = hosts();
  const host = await open({
    functions: erp(0).functions,
    playbooks: playbooksIn(root, { saved: { ...payOne, author: "model" } }),
  });
  const run = await host.run({ plan: { steps: { one: { playbook: "saved", with: { id: "1", to: "me" } } } } });
  expect(run.waiting).toMatchObject([{ basis: "model", step: "one/pay", origins: { amount: ["model"] } }]);
});

test("a playbook outside a user's scopes is unknown to their plans", async () => {
  const { root, open } = hosts();
  const host = await open({
    functions: erp(0).functions,
    users: { ann: { scopes: ["erp/*"] } },
    playbooks: playbooksIn(root, { payOne }),
  });
  const running = host.run({
    user: "ann",
    plan: { steps: { one: { playbook: "payOne", with: { id: "1", to: "me" } } } },
  });
  await expect(running).rejects.toMatchObject({ problems: [{ code: "PLAYBOOK_UNKNOWN" }] });
});

test("a playbook that calls itself through another is refused with its line", async () => {
  const { root, open } = hosts();
  const calling = (playbook: string) => ({ steps: { loop: { each: [1], steps: { again: { playbook } } } } });
  const playbooks = playbooksIn(root, { a: calling("b"), b: calling("a") });
  await expect(open({ playbooks })).rejects.toMatchObject({
    problems: [
      {
        code: "PLAN_RECURSION",
        cause: expect.stringContaining("a -> b -> a"),
        file: expect.stringContaining("b.json"),
        line: 9,
      },
    ],
  });
});

test.each([
  ["deny", { call: "bank/pay", deny: true }, "POLICY_DENY"],
  ["precededBy", { call: "bank/pay", precededBy: "erp/mark" }, "POLICY_PRECEDED_BY"],
  ["neverTogether", { neverTogether: ["erp/vendor", "bank/pay"] }, "POLICY_NEVER_TOGETHER"],
  ["a total", { call: "bank/pay", total: { of: "args.amount", atMost: 9 } }, "POLICY_TOTAL"],
  ["require", { call: "bank/pay", require: "args.id != 'b'" }, "POLICY_REQUIRE"],
  ["a formula", { formula: 'AG(invoked("bank/pay") -> completed("erp/mark"))' }, "PLAN_VIOLATES"],
  ["a precededBy that is met outside", { call: "bank/pay", precededBy: "erp/vendor" }, undefined],
  ["a formula that is met outside", { formula: 'AG(invoked("bank/pay") -> completed("erp/vendor"))' }, undefined],
])("%s is judged through items and sub-plans before anything is sent", async (_, rule, code) => {
  const { root, open } = hosts();
  const { calls, functions } = erp(0);
  const host = await open({ functions, policy: [rule], playbooks: playbooksIn(root, { payOne }) });
  const check = { steps: { vendor: { call: "erp/vendor" } } };
  const all = {
    needs: ["check"],
    each: ["a", "b"],
    steps: { one: { playbook: "payOne", with: { id: "${{ item }}", to: "me" } } },
  };
  const run = await host.run({ plan: { steps: { check, all } } });
  expect([run.status, run.problems[0]?.code, calls.length]).toEqual(
    code ? ["declined", code, 0] : ["completed", undefined, 3],
  );
});

test("a label never shows a secret", async () => {
  const host = await hosts().open({});
  const plan = {
    inputs: { password: {} },
    steps: { all: { each: ["${{ inputs.password }}"], label: "key ${{ item }}", call: "host/value" } },
  };
  const run = await host.run({ plan, inputs: { password: "hunter2hunter2" } });
  expect(run.steps.all.items[0].label).toMatch(/^key /);
  expect(JSON.stringify([run, await host.show(run.run)])).not.toContain("hunter2");
});

test("a retry finishes the items that failed, and gives the outputs of all", async () => {
  let isDown = true;
  const { calls, functions } = noted({
    "erp/list": [
      "read",
      ({ cursor }) => ({ items: invoices(2).slice(cursor ?? 0, (cursor ?? 0) + 1), next: cursor ? null : 1 }),
    ],
    "erp/vendor": ["read", () => ({ iban: "DE1" })],
    "bank/pay": ["write", ({ id }) => ({ ref: `R-${id}` })],
    "erp/mark": ["write", ({ id }) => (isDown && id === "INV-1" ? Promise.reject(new Refused("Locked.")) : "ok")],
  });
  const open = { call: "erp/list", pages: { items: "output.items", next: { cursor: "output.next" } } };
  const host = await hosts().open({ functions });
  const first = await host.run({ plan: { steps: { ...payables().steps, open } } });
  isDown = false;
  calls.length = 0;
  const run = await host.retry(first.run);
  expect([first.status, run.status, run.output, calls]).toEqual([
    "failed",
    "completed",
    ["R-INV-0", "R-INV-1"],
    ["mark INV-1"],
  ]);
});
