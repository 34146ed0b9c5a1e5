import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Guard } from "../../src/core/types.ts";
import { coreLimits } from "../../src/limits/core.ts";
import { coreWith, draft, drive, playbook, proposalOf, step } from "./harness.ts";
import { httpError, providers, stubModel } from "./stub-model.ts";

const invest = playbook("invest", {
  description: "Invest an amount",
  phrases: ["invest {amount}"],
  inputs: {
    amount: { type: "number", minimum: 1, ask: "How much?" },
    risk: { enum: ["low", "high"], default: "high" },
  },
});
const report = playbook("report", { phrases: ["show the report"] });
const playbooks = [report, invest];

describe("with no model", () => {
  const core = coreWith({ playbooks });

  test("a phrase runs its playbook, and its slots come from the request", async () => {
    expect(proposalOf(await drive(core, "Invest $1,000."))).toEqual({
      plan: invest.plan,
      inputs: { amount: { value: 1000, origins: ["request"] }, risk: { value: "high", origins: ["user"] } },
      plannedBy: "playbook",
      author: "user",
      modelInvolved: false,
      credit: 'playbook invest, by its phrase "invest {amount}"',
    });
  });

  test("an ambiguous number is asked about, even if the input has a default", async () => {
    const tip = playbook("tip", { phrases: ["tip {amount}"], inputs: { amount: { type: "number", default: 5 } } });
    const asked = await drive(coreWith({ playbooks: [tip] }), "tip 1.000");
    expect(asked).toMatchObject({
      question: { prompt: expect.stringContaining('"1.000"'), schema: { type: "number" } },
    });
    expect(proposalOf(await drive(core, "invest 1.000", { answers: [1000] })).inputs.amount).toEqual({
      value: 1000,
      origins: ["user"],
    });
  });

  test("a slot outside its bounds is declined", async () => {
    expect(await drive(core, "invest -5")).toMatchObject({ kind: "declined", problems: [{ code: "INPUT_INVALID" }] });
  });

  test("two playbooks that match are asked about", async () => {
    const both = coreWith({
      playbooks: [invest, playbook("gamble", { phrases: ["invest {sum}"], inputs: { sum: {} } })],
    });
    expect(await drive(both, "invest 5")).toMatchObject({ question: { schema: { enum: ["invest", "gamble"] } } });
    expect(proposalOf(await drive(both, "invest 5", { answers: ["gamble"] })).plan.name).toBe("gamble");
  });

  test("a near miss runs nothing, and names the nearest playbook first and the line that adds a model", async () => {
    const remedy = expect.stringMatching(/playbooks: invest \("invest \{amount\}"\); report.*"model: /);
    expect(await drive(core, "please invets 100")).toMatchObject({
      kind: "declined",
      problems: [{ code: "NO_MODEL", remedy }],
    });
  });

  test("a named playbook asks for what is missing", async () => {
    expect(await drive(core, { playbook: "invest" })).toMatchObject({ question: { prompt: "How much?" } });
    expect(proposalOf(await drive(core, { playbook: "invest" }, { answers: [7] }))).toMatchObject({
      plannedBy: "caller",
      inputs: { amount: { value: 7 } },
    });
    expect(await drive(core, { playbook: "invets" })).toMatchObject({
      problems: [{ remedy: expect.stringContaining('"invest"') }],
    });
  });

  test("more missing inputs than there are questions are asked for at once", async () => {
    const { plan } = playbook("wide", { inputs: { a: {}, b: {}, c: {}, constructor: {} } });
    const { inputs } = proposalOf(
      await drive(core, { plan }, { answers: [{ a: "1", b: "2", c: "3", constructor: "4" }] }),
    );
    expect(Object.values(inputs).map(({ value }) => value)).toEqual(["1", "2", "3", "4"]);
  });
});

describe("the guard", () => {
  const guarded = (guard: unknown) => coreWith({ playbooks, guard: guard as Guard });

  test("comes before phrases, and sees the answers", async () => {
    const guard: Guard = ({ answers, user }) =>
      answers.length === 0 ? { clarify: `Sure, ${user}?` } : answers[0] === "yes" ? undefined : { decline: "No." };
    expect(await drive(guarded(guard), "invest 5")).toMatchObject({ question: { prompt: "Sure, ann?" } });
    expect(await drive(guarded(guard), "invest 5", { answers: ["no"] })).toMatchObject({
      problems: [{ code: "GUARD_DECLINED", cause: "No." }],
    });
    expect((await drive(guarded(guard), "invest 5", { answers: ["yes"] })).kind).toBe("plan");
  });

  test("keeps a declined request from the model, and does not see a named playbook", async () => {
    const { model, calls } = await stubModel([]);
    const core = coreWith({ model, playbooks, guard: () => ({ decline: "No." }) });
    expect((await drive(core, "anything")).kind).toBe("declined");
    expect((await drive(core, { playbook: "report" })).kind).toBe("plan");
    expect(calls).toEqual([]);
  });

  test.each([() => JSON.parse("{"), () => Promise.reject("no"), () => false, () => ({ declined: "misspelt" })])(
    "declines when it is %s",
    async (guard) => {
      expect(await drive(guarded(guard), "invest 5")).toMatchObject({
        kind: "declined",
        problems: [{ code: "GUARD_FAILED" }],
      });
    },
  );

  test("declines when it never answers", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const reply = drive(
      guarded(() => new Promise(() => {})),
      "invest 5",
    );
    await vi.advanceTimersByTimeAsync(coreLimits.guardMs);
    expect(await reply).toMatchObject({ kind: "declined", problems: [{ code: "GUARD_FAILED" }] });
  });
});

describe("with a model", () => {
  test("a phrase still wins, unless playbooks are turned off", async () => {
    const { model, calls } = await stubModel([draft(step("b", "bank/balance"))]);
    const core = coreWith({ model, playbooks });
    expect(proposalOf(await drive(core, "invest 5")).plannedBy).toBe("playbook");
    expect(calls).toHaveLength(0);
    expect(proposalOf(await drive(core, { request: "invest 5", noPlaybooks: true })).author).toBe("model");
    expect(calls).toHaveLength(1);
  });

  test.each(providers)("%s chooses a playbook and reads its inputs", async (provider) => {
    const { model, calls } = await stubModel([{ playbook: "invest" }, { amount: 250, risk: "low" }], provider);
    expect(proposalOf(await drive(coreWith({ model, playbooks }), "put $250 in, at LOW risk"))).toMatchObject({
      plan: invest.plan,
      inputs: { amount: { value: 250, origins: ["request"] }, risk: { value: "low", origins: ["model"] } },
      plannedBy: "model",
      author: "user",
      modelInvolved: true,
    });
    expect(calls.map(({ schema, complaints }) => schema && complaints)).toEqual([[], []]);
  });

  test.each([null, 50, "much", 0])(
    "an amount of %j that the user never gave is asked for, with no new call",
    async (amount) => {
      const { model, calls } = await stubModel([{ playbook: "invest" }, { amount, risk: "low" }]);
      const { inputs, modelInvolved } = proposalOf(
        await drive(coreWith({ model, playbooks }), "I want to invest", { answers: [9] }),
      );
      expect(inputs).toEqual({ amount: { value: 9, origins: ["user"] }, risk: { value: "high", origins: ["user"] } });
      expect([modelInvolved, calls.length]).toEqual([true, 2]);
    },
  );

  test.each([{ playbook: "(none)" }, { playbook: "made up" }, "nonsense"])(
    "%j leaves the request to the planner",
    async (choice) => {
      const { model } = await stubModel([choice, draft(step("b", "bank/balance"))]);
      expect(await drive(coreWith({ model, playbooks }), "my balance?")).toMatchObject({
        proposal: { author: "model" },
        tokens: 214,
      });
    },
  );

  test("a model that is down fails the request", async () => {
    const { model } = await stubModel([httpError(503, "later")]);
    expect(await drive(coreWith({ model, playbooks }), "my balance?")).toMatchObject({
      kind: "failed",
      problems: [{ code: "MODEL_DOWN" }],
    });
  });
});
