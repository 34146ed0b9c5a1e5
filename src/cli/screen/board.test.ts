import fc from "fast-check";
import stringWidth from "fast-string-width";
import { expect, test, vi } from "vitest";
import type { Run, RunStep } from "../../journal/run.ts";
import { Board } from "./board.ts";
import { argumentLines } from "./waits.ts";

vi.stubEnv("NO_COLOR", "1");

const step = (fields: Partial<RunStep> = {}): RunStep => ({
  ...{ call: "x/y", state: "COMPLETED", history: [], attempts: 1, effect: "none", needs: [], after: [], output: null },
  ...fields,
});

const draw = (steps: Record<string, RunStep>, columns = 80, rows = 24): string[] =>
  new Board().draw({ steps, waiting: [] } as unknown as Run, { columns, rows });

const graph = (parents: Record<string, string[]>): string[] =>
  draw(Object.fromEntries(Object.entries(parents).map(([id, needs]) => [id, step({ needs })]))).map((line) =>
    line.replace(/ +x\/y$/, ""),
  );

const many = (count: number, fields: (at: number) => Partial<RunStep>): Record<string, RunStep> =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`s${at}`, step(fields(at))]));

test("a body is one node with its counts, over the steps within it that need attention", () => {
  const step = (state: string, more = {}) => ({
    call: "bank/pay",
    state,
    attempts: 0,
    effect: "none",
    needs: [],
    after: [],
    ...more,
  });
  const item = (label: string, state: string, pay: object) =>
    step(state, { call: "host/steps", label, steps: { pay } });
  const items = [
    item("INV-1", "COMPLETED", step("COMPLETED")),
    item("INV-2", "ERROR", step("CANCELED", { code: "APPROVAL_DENIED", reason: "Refused." })),
    item("INV-3", "IN_PROGRESS", step("AWAITING_DEPENDENCY")),
  ];
  const counts = { total: 3, completed: 1, failed: 1, skipped: 0, waiting: 1 };
  const run = {
    plan: { steps: { settle: { steps: { pay: {} } } } },
    steps: { settle: step("IN_PROGRESS", { call: "host/steps", items, counts }) },
    waiting: [{ kind: "approval", step: "settle[2]/pay" }],
  };
  expect(new Board().draw(run as never, { columns: 100, rows: 20 })).toEqual([
    expect.stringMatching(/settle +pay .* 2 of 3 items, 1 failed, 1 waiting$/),
    expect.stringMatching(/✗ +\[INV-2\]\/pay +bank\/pay +Refused\.$/),
    expect.stringMatching(/\? +\[INV-3\]\/pay +bank\/pay +needs approval$/),
  ]);
});

test("a diamond forks and joins, parents come first, and an implied edge is left out", () => {
  expect(graph({ d: ["a", "b", "c"], a: [], b: ["a"], c: ["a"] })).toEqual([
    "○   ✓ a",
    "├─● ✓ b",
    "● │ ✓ c",
    "●─╯ ✓ d",
  ]);
});

test("a line passes behind a lane that it does not join", () => {
  expect(graph({ a: [], b: [], c: [], d: ["a", "c"], e: ["b", "d"] })[3]).toBe("●─│─╯ ✓ d");
});

test("of 10,000 steps, a short window shows those that run and those that failed", () => {
  const state = (at: number): RunStep["state"] =>
    at === 7 ? "ERROR" : at < 5000 ? "COMPLETED" : at === 5000 ? "IN_PROGRESS" : "AWAITING_DEPENDENCY";
  const lines = draw(
    many(10_000, (at) => ({ state: state(at), needs: at ? [`s${at - 1}`] : [] })),
    80,
    5,
  );
  expect(lines.map((line) => /s\d+|9,996 more/.exec(line)?.[0])).toEqual([
    "s7",
    "s4999",
    "s5000",
    "s5001",
    "9,996 more",
  ]);
});

test("a plan too wide for lanes names the parents", () => {
  const steps = many(20, () => ({}));
  const lines = draw({ ...steps, all: step({ state: "AWAITING_DEPENDENCY", needs: Object.keys(steps) }) });
  expect(lines.at(-1)).toBe("· all  x/y  after s0, s1 and 18 more");
});

test("an each step shows its count, and the items that need attention", () => {
  const items = [step(), step({ state: "IN_PROGRESS" }), step({ state: "ERROR", reason: "Gone." }), step()];
  expect(draw({ all: step({ state: "IN_PROGRESS", items }) }).join("\n")).toMatch(
    /3 of 4 items\n.*\[2\] +Gone\.\n.*\[1\]/,
  );
});

test("whatever the plan and its text, the board fits the window and carries no control character", () => {
  const text = fc.string({
    unit: fc.constantFrom("a", " ", "漢", "😀", "\n", "\t", "\u001b", "\u202e"),
    maxLength: 90,
  });
  const steps = fc.array(fc.record({ call: text, reason: text, parents: fc.array(fc.nat(30), { maxLength: 3 }) }), {
    maxLength: 30,
  });
  const property = fc.property(
    steps,
    fc.integer({ min: 16, max: 120 }),
    fc.integer({ min: 2, max: 40 }),
    (made, columns, rows) => {
      const fields = (at: number): Partial<RunStep> => ({
        ...made[at],
        state: "ERROR",
        needs: made[at]?.parents.filter((parent) => parent < at).map((parent) => `s${parent}`),
      });
      const lines = draw(many(made.length, fields), columns, rows);
      expect(lines).toHaveLength(Math.min(rows, made.length));
      for (const line of lines) {
        expect(stringWidth(line)).toBeLessThanOrEqual(columns);
        expect(line).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
      }
    },
  );
  fc.assert(property, { seed: 1 });
});

test("an approval shows each argument whole, its origin, and what would be invisible", () => {
  const args = { data: { to: "ann\u200d\u00a0", amount: 5 }, note: "a\nb" };
  const origins = { data: ["model", "user"], "data.to": ["model"], "data.amount": ["user"] };
  expect(argumentLines({ args, origins })).toEqual([
    'data.to      "ann\\u200d\\u00a0"  ← from the model',
    "data.amount  5  ← from you",
    'note         "a\\nb"',
  ]);
});
