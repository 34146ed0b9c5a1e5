import { describe, expect, test } from "vitest";
import { outcome, statesOf, world } from "./world.ts";

describe("values", () => {
  test("an expression alone keeps its type, in text it is JSON, and data is never evaluated again", async () => {
    const { run } = await world();
    const plan = `
      inputs: { trap: {} }
      steps:
        a: { call: web/fetch, with: { n: 2, list: [1, two], trap: "\${{ inputs.trap }}" } }
      output:
        n: \${{ steps.a.output.n * 1.5 + 1 }}
        text: "got \${{ steps.a.output.list }}"
        trap: \${{ steps.a.output.trap }}
        mixed: "\${{ [1, 'a', round(2.345, 2), json('[1]'), steps.a.output.?gone.orValue(0)] }}"
        id: \${{ run.id }}`;
    const done = await run(plan, { inputs: { trap: "${{ 1 + 1 }}" } });
    expect(done.output).toEqual({
      n: 4,
      text: 'got [1,"two"]',
      trap: "${{ 1 + 1 }}",
      mixed: [1, "a", 2.35, [1], 0],
      id: done.run,
    });
  });

  test.each(["if: steps.a.output.gone", 'with: { to: "${{ steps.a.output.gone }}" }'])(
    "an error in %s ends the step unsent, and fails the run",
    async (field) => {
      const { run, called } = await world();
      const done = await run(`{ a: { call: web/fetch }, b: { call: mail/send, ${field} } }`);
      expect([outcome(done), called()]).toEqual(["failed EXPRESSION_FAILED", ["web/fetch"]]);
    },
  );

  test("a step that did not complete has a state and an effect, and null for the rest", async () => {
    const { run } = await world();
    const done = await run(`
      a: { call: bank/transfer, with: { fail: bank/transfer }, optional: true }
      b: { call: host/value, after: [a], with: "\${{ steps.a }}" }`);
    expect(done.steps.b.output).toEqual({ state: "ERROR", effect: "none", text: null, output: null });
    expect(done.status).toBe("completed");
  });

  test("a missing input is asked for, and host/ask returns the answer by its schema", async () => {
    const { run } = await world();
    const prompts = [];
    const plan = `
      inputs: { amount: { type: number, ask: How much? } }
      steps: { times: { call: host/ask, with: { prompt: How often?, schema: { type: integer } } } }
      output: \${{ inputs.amount * steps.times.output }}`;
    const onWait = async ({ prompt }) => (prompts.push(prompt) === 1 ? "$1,000" : "3");
    expect((await run(plan, { onWait })).output).toBe(3000);
    expect(prompts).toEqual([expect.stringContaining("How much?"), "How often?"]);
  });
});

describe("order", () => {
  test("a false if cancels the step and what needs it, but not the run or what comes after it", async () => {
    const { run } = await world();
    const done = await run(`
      a: { call: bank/transfer, if: 1 > 2 }
      b: { call: mail/send, with: { text: "\${{ steps.a.text }}" } }
      c: { call: chat/post, after: [a], with: { text: "\${{ steps.a.state }}" } }`);
    expect(statesOf(done)).toEqual({ a: "CANCELED none", b: "CANCELED none", c: "COMPLETED done" });
    expect(outcome(done)).toBe("completed");
  });

  test.each([
    ["{}", "COMPLETED done", "CANCELED none", "completed"],
    ["{ fail: bank/transfer }", "ERROR none", "COMPLETED done", "failed"],
  ])("after serves for compensation: %s", async (args, buy, release, status) => {
    const { run } = await world();
    const done = await run(`
      buy: { call: bank/transfer, with: ${args} }
      release: { call: bank/release, after: [buy], if: steps.buy.effect == 'none' }`);
    expect([statesOf(done), done.status]).toEqual([{ buy, release }, status]);
  });

  test("nothing new runs after a cancel, and the response names what was left", async () => {
    const { run, host, called } = await world();
    const { run: id } = await run(`
      ask: { call: host/ask, with: { prompt: Well? } }
      cleanup: { call: bank/release, after: [ask] }`);
    const done = await host.cancel(id);
    expect([done.status, called()]).toEqual(["canceled", []]);
    expect(done.response).toContain("cleanup");
  });
});

describe("failure", () => {
  const again = "retries: 2, fallback: [advisor2/risk]";
  const schema = "capabilities: { '*': { outputSchema: { type: object, required: [score] } } }";

  test.each([
    ["", "expect: has(output.score)"],
    [schema, "expect: output != null"],
  ])("a rejected result fails a read, but a write has happened: %s %s", async (config, field) => {
    const { run, called } = await world(config);
    const read = await run(`a: { call: advisor/risk, ${field}, ${again} }`);
    const write = await run(`a: { call: bank/transfer, ${field}, ${again}, retryOnError: true }`);
    expect([statesOf(read).a, statesOf(write).a]).toEqual(["ERROR none", "ERROR done"]);
    expect(called().filter((id) => id !== "advisor2/risk")).toEqual([
      ...Array(3).fill("advisor/risk"),
      "bank/transfer",
    ]);
    expect(read.steps.a.call).toBe("advisor2/risk");
  });

  test.each([
    [false, ["bank/transfer"]],
    [true, ["bank/transfer", "bank/transfer", "bank2/transfer"]],
  ])("a write that reports failure, with retryOnError %s", async (flag, expected) => {
    const { run, called } = await world();
    const more = `retries: 1, retryOnError: ${flag}, fallback: [bank2/transfer]`;
    await run(`a: { call: bank/transfer, with: { fail: bank/transfer }, ${more} }`);
    expect(called()).toEqual(expected);
  });
});

describe("each", () => {
  test("gives a list in order, and its if applies to each item", async () => {
    const { run } = await world();
    const done = await run(
      `a: { call: web/fetch, each: [x, y, z], if: item != 'y', with: { reply: "\${{ item }}\${{ index }}" } }`,
    );
    expect([done.status, done.steps.a.output]).toEqual(["completed", ["x0", null, "z2"]]);
  });

  test("of nothing completes with an empty list", async () => {
    const { run } = await world();
    expect((await run("a: { call: mail/send, each: [] }")).steps.a).toMatchObject({ state: "COMPLETED", output: [] });
  });

  test.each([
    [false, "failed", null],
    [true, "completed", [1, null]],
  ])("with a failed item and optional %s", async (optional, status, output) => {
    const { run } = await world();
    const step = `call: web/fetch, each: [none, web/fetch], with: { reply: 1, fail: "\${{ item }}" }`;
    const done = await run(`a: { ${step}, optional: ${optional} }`);
    expect([done.status, done.steps.a.output]).toEqual([status, output]);
  });
});

describe("phrases", () => {
  const playbook = (phrase: string) => `
    phrases: ["${phrase}"]
    inputs: { amount: { type: number, maximum: 5000 } }
    steps: { pay: { call: bank/transfer, with: { amount: "\${{ inputs.amount }}" } } }`;
  const files = {
    "books/invest.yaml": playbook("invest {amount}"),
    "books/one.yaml": playbook("pay {amount}"),
    "books/other.yaml": playbook("Pay {amount}."),
  };

  test.each([
    ["  INVEST   $1,000. ", 1000],
    ["invest 80.50", 80.5],
  ])("%j runs the playbook with no model and no approval", async (request, amount) => {
    const { host } = await world("playbooks: [books]", files);
    expect(await host.run({ request })).toMatchObject({
      status: "completed",
      plannedBy: "playbook",
      plan: { name: "invest" },
      steps: { pay: { args: { amount }, origins: { amount: ["request"] } } },
    });
  });

  test.each(["invest 1.000", "pay 5"])("%j is asked about", async (request) => {
    const { host, called } = await world("playbooks: [books]", files);
    expect([(await host.run({ request })).waiting[0]?.kind, called()]).toEqual(["question", []]);
  });

  test.each(["do not invest 5", "invest 9000"])("%j is declined", async (request) => {
    const { host, called } = await world("playbooks: [books]", files);
    expect([(await host.run({ request })).status, called()]).toEqual(["declined", []]);
  });
});

test("a result past outputBytes is refused, and a write has still happened", async () => {
  const { run } = await world("limits: { outputBytes: 100 }");
  const args = `with: { reply: ${"x".repeat(101)} }`;
  const done = await run(`{ read: { call: web/fetch, ${args} }, write: { call: mail/send, ${args} } }`);
  expect(statesOf(done)).toEqual({ read: "ERROR none", write: "ERROR done" });
  expect(outcome(done)).toBe("failed OUTPUT_TOO_LARGE");
});

test("an item's result is held to its schema, and index pairs it with its item under an origin rule", async () => {
  const { run, argsOf } = await world(`
capabilities: { bank/accounts: { outputSchema: { properties: { iban: { type: string }, note: { type: string } } } } }
policy: [{ call: bank/transfer, origin: { to: [bank/accounts] } }]`);
  const paying = (iban: string) =>
    run(`
list: { call: web/fetch, with: { reply: [{ iban: ${iban}, note: 1 }] } }
vendor: { call: bank/accounts, each: steps.list.output, with: { reply: "\${{ item }}" } }
pay: { call: bank/transfer, each: steps.list.output, with: { to: "\${{ steps.vendor.output[index].iban }}" } }`);
  expect(outcome(await paying("DE1"))).toBe("completed");
  expect(outcome(await paying("true"))).toContain("OUTPUT_INVALID");
  expect(argsOf("bank/transfer")).toEqual([{ to: "DE1" }]);
});
