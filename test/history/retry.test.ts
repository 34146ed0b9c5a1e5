import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Refused } from "../../src/index.ts";
import { draft, step } from "../core/harness.ts";
import { stubModel } from "../core/stub-model.ts";
import { hosts, noted } from "../orchestrator/bench.ts";

const ref = (expression: string): string => `\${{ ${expression} }}`;
const refusal = (code: string) => ({ problems: [expect.objectContaining({ code })] });

/** A call fails for as long as `broken` has its name, or its name and id. */
async function shop(broken: string[], options = {}, results = {}) {
  const down = new Set(broken);
  const acting = (name: string) => (args, context) => {
    if (down.has(name) || down.has(`${name} ${args.id}`)) throw new Refused("Not now.");
    return results[name]?.(args, context) ?? { from: name, id: args.id ?? null };
  };
  const effects = { list: "read", look: "read", pay: "write", wire: "write", mail: "write" } as const;
  const { calls, functions } = noted(
    Object.fromEntries(Object.entries(effects).map(([name, effect]) => [`s/${name}`, [effect, acting(name)]])),
  );
  const place = hosts();
  const open = (more = {}) => place.open({ functions, ...options, ...more });
  const mend = (...names: string[]): void => {
    for (const name of names.length > 0 ? names : [...down]) down.delete(name);
    calls.length = 0;
  };
  return { host: await open(), open, calls, mend, down, root: place.root };
}

const payThenMail = {
  steps: {
    look: { call: "s/look" },
    pay: { call: "s/pay", with: { id: 1, to: ref("steps.look.output.from") } },
    mail: { call: "s/mail", with: { receipt: ref("steps.pay.output") } },
  },
};

test("it adopts what completed, with its origins, and both runs name each other", async () => {
  const { host, calls, mend } = await shop(["mail"]);
  const first = await host.run({ plan: payThenMail });
  mend();
  const retry = await host.retry(first.run);
  expect(calls).toEqual(["mail"]);
  expect(retry).toMatchObject({
    status: "completed",
    retryOf: first.run,
    steps: {
      look: { adopted: first.run, effect: "none", attempts: 0 },
      pay: { adopted: first.run, effect: "done", attempts: 0, args: first.steps.pay.args },
      mail: { args: first.steps.mail.args, origins: { receipt: ["s/pay"] } },
    },
  });
  expect(retry.properties.filter(({ verdict }) => verdict === "violated")).toEqual([]);
  expect((await host.runs()).map(({ retriedBy }) => retriedBy)).toEqual([undefined, retry.run]);
  expect((await host.run({ plan: payThenMail })).status).toBe("completed");
});

test("of several hosts that retry at once, one does", async () => {
  const { host, open, calls, mend } = await shop(["mail"]);
  const { run } = await host.run({ plan: payThenMail });
  mend();
  const tries = await Promise.allSettled([host, host, await open(), await open()].map((one) => one.retry(run)));
  const refused = tries.flatMap((one) => (one.status === "rejected" ? one.reason.problems[0].code : []));
  expect([refused, calls]).toEqual([Array(3).fill("RUN_RETRIED"), ["mail"]]);
});

test("a run that waits, completed, or was overtaken by a later one is not retried", async () => {
  const { host, mend } = await shop(["mail"]);
  const first = await host.run({ plan: payThenMail });
  mend();
  const later = await host.run({ plan: payThenMail });
  await expect(host.retry(later.run)).rejects.toThrow(/has not ended/);
  await host.answer(later.run, later.waiting[0].id, "skip");
  await expect(host.retry(later.run)).rejects.toThrow(/completed, so nothing is left/);
  await expect(host.retry(first.run)).rejects.toThrow(later.run);
});

test("a retry that is canceled at once loses nothing for the next one", async () => {
  const { host, calls, mend } = await shop(["mail"]);
  const first = await host.run({ plan: payThenMail });
  mend();
  const second = await host.retry(first.run, { signal: AbortSignal.abort() });
  const third = await host.retry(second.run);
  expect([second.status, third.status, third.steps.pay.adopted, calls]).toEqual([
    "canceled",
    "completed",
    first.run,
    ["mail"],
  ]);
});

const batch = {
  steps: {
    list: { call: "s/list" },
    settle: {
      each: "steps.list.output",
      steps: {
        look: { call: "s/look", with: { id: ref("item") } },
        pay: { call: "s/pay", needs: ["look"], with: { id: ref("item") } },
        mail: { call: "s/mail", needs: ["pay"], with: { id: ref("item") } },
      },
      output: ref("steps.pay.output.id"),
    },
    count: { call: "host/value", after: ["settle"], with: { state: ref("steps.settle.state") } },
  },
};

test("within a batch it does only the steps that are left, and works out again what rested on them", async () => {
  const { host, calls, mend } = await shop(["pay 2", "mail 3"], {}, { list: () => [1, 2, 3] });
  const first = await host.run({ plan: batch });
  mend("pay 2");
  const second = await host.retry(first.run);
  expect(calls.sort()).toEqual(["mail 2", "mail 3", "pay 2"]);
  mend();
  const { steps } = await host.retry(second.run);
  expect([calls, steps.settle.output, steps.count.output]).toEqual([["mail 3"], [1, 2, 3], { state: "COMPLETED" }]);
});

test.each([
  ["in another order, only its new items are paid", [4, 3, 1, 2], ["pay 2", "pay 4"]],
  ["without an item that was paid, the first list stands", ["1", "2", "3"], ["pay 2"]],
])("if a list comes %s", async (_, later, paid) => {
  const lists = [[1, 2, 3], later];
  const { host, calls, mend } = await shop(["look", "pay 2"], {}, { list: () => lists.shift() });
  const steps = {
    look: { call: "s/look" },
    list: { call: "s/list", after: ["look"] },
    pay: { each: "steps.list.output", call: "s/pay", with: { id: ref("item") } },
  };
  const first = await host.run({ plan: { steps } });
  mend();
  expect([(await host.retry(first.run)).status, calls.sort()]).toEqual(["completed", ["list", "look", ...paid]]);
});

test("pages that were all read are adopted as one", async () => {
  const page = ({ cursor }) => ({ items: [cursor ?? "a"], next: cursor ? null : "b" });
  const { host, calls, mend } = await shop(["mail"], {}, { list: page });
  const list = { call: "s/list", pages: { items: "output.items", next: { cursor: "output.next" } } };
  const first = await host.run({
    plan: { steps: { list, mail: { call: "s/mail", with: { all: ref("steps.list.output") } } } },
  });
  mend();
  expect([(await host.retry(first.run)).steps.mail.args, calls]).toEqual([{ all: ["a", "b"] }, ["mail"]]);
});

async function inDoubt(args: object, options = {}) {
  let lost = true;
  const pay = () => {
    if (lost) throw new Error("The link broke.");
  };
  const made = await shop([], options, { pay });
  const plan = { steps: { pay: { call: "s/pay", with: args }, mail: { call: "s/mail", needs: ["pay"] } } };
  const first = await made.host.run({ plan, onWait: async () => "unknown" });
  lost = false;
  made.mend();
  return { ...made, first };
}

test("a write that may have happened waits for a person, or is refused if its arguments have changed", async () => {
  const same = await inDoubt({ id: 1 });
  expect((await same.host.retry(same.first.run, { yes: true })).waiting).toMatchObject([{ basis: "repeat" }]);
  const other = await inDoubt({ memo: ref("string(run.started)") });
  const second = await other.host.retry(other.first.run);
  expect([second.steps.pay.code, same.calls, other.calls]).toEqual(["RETRY_UNCONFIRMED", [], []]);
  await other.host.settle(other.first.run, "pay", "done");
  expect([(await other.host.retry(second.run)).status, other.calls]).toEqual(["completed", ["mail"]]);
});

test("nor is a repeatable write sent again", async () => {
  const { host, first, calls } = await inDoubt({ id: 1 }, { capabilities: { "s/pay": { repeatable: true } } });
  expect([(await host.retry(first.run)).steps.pay.code, calls]).toEqual(["RETRY_UNCONFIRMED", []]);
});

test("a write that a person said did not happen is sent", async () => {
  const { host, first, calls } = await inDoubt({ id: 1 });
  await host.settle(first.run, "pay", "not-done");
  expect([(await host.retry(first.run)).status, calls]).toEqual(["completed", ["pay 1", "mail"]]);
});

test("a write whose result was rejected is not sent again unasked", async () => {
  const { host, calls, mend } = await shop([]);
  const first = await host.run({ plan: { steps: { pay: { call: "s/pay", expect: "output.id == 7" } } } });
  mend();
  expect([(await host.retry(first.run)).waiting[0]?.basis, calls]).toEqual(["repeat", []]);
});

test.each(["run", "day"])("shares of a total per %s count once, and marks stand", async (per) => {
  const policy = [
    { call: "s/pay", total: { of: "args.id", atMost: 6, per } },
    { call: "s/pay", precededBy: "s/look" },
  ];
  const { host, calls, mend } = await shop(
    ["pay 2", "pay 4"],
    { policy, limits: { concurrency: 1 } },
    { list: () => [3, 2, 4] },
  );
  const pay = { each: "steps.list.output", needs: ["look"], call: "s/pay", with: { id: ref("item") } };
  const first = await host.run({ plan: { steps: { look: { call: "s/look" }, list: { call: "s/list" }, pay } } });
  mend();
  const { steps } = await host.retry(first.run);
  expect([calls, steps.pay.items.map(({ code }) => code)]).toEqual([["pay 2"], [undefined, undefined, "POLICY_TOTAL"]]);
});

test("large values, files and passwords reach its steps, and no password reaches the store", async () => {
  vi.stubEnv("HOSTPROOF_KEY", "k".repeat(32));
  const password = "correct horse battery";
  const got = [];
  const results = { look: () => ({ text: "x".repeat(9000) + password }), mail: (args) => void got.push(args) };
  const { host, open, mend, root } = await shop(["mail"], {}, results);
  const plan = {
    inputs: { password: { type: "string" }, scan: { type: "file" } },
    steps: {
      look: { call: "s/look" },
      mail: {
        call: "s/mail",
        with: { text: ref("steps.look.output.text"), password: ref("inputs.password"), scan: ref("inputs.scan") },
      },
    },
  };
  const first = await host.run({
    plan,
    inputs: { password, scan: new File(["scanned"], "a.txt") },
    idempotencyKey: "k",
  });
  await host.close();
  mend();
  const later = await open();
  expect((await later.retry(first.run)).status).toBe("completed");
  expect(got).toMatchObject([{ text: "x".repeat(9000) + password, password }]);
  await later.close();
  expect(readFileSync(join(root, ".hostproof/journal.db")).includes(password)).toBe(false);
  vi.unstubAllEnvs();
});

test("a model's rounds are gone through again without it, and what is left still needs approval", async () => {
  const rounds = [
    { steps: [step("a", "s/look"), step("b", "s/list")], look: ["a", "b"] },
    draft(
      step("pay", "s/pay", { id: 1 }),
      step("mail", "s/mail", { to: ref("earlier.p1.a.output.from") }, { needs: ["pay"] }),
    ),
  ];
  const model = await stubModel([...rounds, "Sent."]);
  const { host, calls, mend } = await shop(["list", "mail"], { model: model.model, limits: { replans: 0 } });
  const first = await host.run({ request: "pay 1 and mail it", onWait: async () => "yes" });
  expect(first.status).toBe("failed");
  mend();
  const asked = model.calls.length;
  const retry = await host.retry(first.run, { yes: true });
  expect([retry.waiting, calls, model.calls.length]).toMatchObject([[{ step: "mail", basis: "steered" }], [], asked]);
  const ended = await host.answer(retry.run, retry.waiting[0].id, "yes");
  expect([ended.status, ended.steps.mail.args, calls]).toEqual(["completed", { to: "look" }, ["mail"]]);
});

test("a replan's other way to pay stays a repeat", async () => {
  const first = draft(step("pay", "s/pay", { id: 1 }), step("look", "s/look", {}, { needs: ["pay"] }));
  const model = await stubModel([first, draft(step("wire", "s/wire", { id: 1 })), "No."]);
  const { host, calls, mend } = await shop(["look"], { model: model.model });
  const { run } = await host.run({ request: "pay 1", yes: true, onWait: async () => "no" });
  mend();
  expect([(await host.retry(run, { yes: true })).waiting, calls]).toMatchObject([[{ basis: "repeat" }], []]);
});

test("once a write has happened, no remedy says to start over", async () => {
  const { model } = await stubModel([""]);
  const { host } = await shop([], { model });
  const say = { call: "host/generate", with: { instructions: "Greet." } };
  const remedyOf = async (steps) => (await host.run({ plan: { steps } })).problems[0].remedy;
  const before = await remedyOf({ say });
  expect(before).toMatch(/^Try again/);
  expect(await remedyOf({ pay: { call: "s/pay" }, say: { ...say, needs: ["pay"] } })).toBe(
    before.replace("Try again", "Retry the run"),
  );
});

test("today's policy binds it", async () => {
  const { host, open, calls, mend } = await shop(["mail"]);
  const first = await host.run({ plan: payThenMail });
  mend();
  const strict = await open({ policy: [{ call: "s/mail", approve: true }] });
  expect([(await strict.retry(first.run)).waiting[0]?.basis, calls]).toEqual(["rule", []]);
  await expect(host.retry(first.run)).rejects.toMatchObject(refusal("RUN_RETRIED"));
});
