import { expect, test } from "vitest";
import { judgeWorkflow } from "../../src/inspect/workflows/index.ts";
import { check } from "../../src/logic/index.ts";
import { n8n, reportOf, seeded } from "./support.ts";

const file = n8n(
  { Start: "manualTrigger", "Big?": "if", Approve: "set", Pay: "slack", Log: "set" },
  "Start > Big? > Approve > Pay > Log",
  "Big?:1 > Pay",
);

test.each([
  ["AG(invoked(Log) -> completed(Pay))", "holds"],
  ['G(running("Big?") -> F completed("P*"))', "holds"],
  ["EF completed(Log)", "holds"],
  ["AG(invoked(Pay) -> completed(Approve))", "possible"],
  ["F invoked(Approve)", "possible"],
  ["EF invoked(Approve)", "possible"],
  ["AG(invoked(Pay) -> completed(Log))", "violated"],
  ["G !completed(Pay)", "violated"],
  ["EF(running(Pay) && running(Log))", "violated"],
])("%s is %s", async (text, verdict) => {
  const { properties } = await reportOf(file, { formulas: [{ text }] });
  expect(properties[0]).toMatchObject({ id: "F1", formula: text, verdict });
});

test("a formula whose trigger never fires holds vacuously", async () => {
  const { properties } = await reportOf(file, {
    formulas: [{ text: "AG(running(Pay) && running(Log) -> invoked(Approve))" }],
  });
  expect(properties[0]).toMatchObject({ verdict: "holds", vacuous: true });
});

test("every bad name is reported at once", async () => {
  const formulas = ["AF complete(Pay)", "AF completed(Pai)", "AF completed"].map((text) => ({ text }));
  await expect(reportOf(file, { formulas })).rejects.toThrow(/"completed"\?.*"Pay"\?.*the name of one node/s);
});

// A move that depends on data stands for one that may be there or not. Settle every such choice, in every way.
test("holds and violated are so however the data settles each choice", () => {
  const met = { holds: 0, violated: 0, possible: 0 };
  for (let seed = 1; seed <= 200; seed++) {
    const random = seeded(seed);
    const states = [0, 1, 2, 3].map(() => ({ targets: [random(4), random(4)], byData: random(2) === 0 }));
    const atom = () => `running("${random(4)}")`;
    const ctl = (depth) => {
      if (depth === 0) return atom();
      const [p, q] = [ctl(depth - 1), ctl(random(depth))];
      const forms = [
        `!${p}`,
        `(${p} && ${q})`,
        `(${p} -> ${q})`,
        `(${p} <-> ${q})`,
        `A[${p} U ${q}]`,
        `E[${p} U ${q}]`,
      ];
      return [...forms, ...["AX", "EX", "AF", "EF", "AG", "EG"].map((operator) => `${operator}(${p})`)][random(12)];
    };
    const text =
      seed % 4 === 0 ? [`G(${atom()} -> F ${atom()})`, `F G ${atom()}`, `F ${atom()}`][random(3)] : ctl(2 + random(2));
    const next = (at) =>
      (at < 0 ? [0] : states[at].targets).map((to) => ({
        event: { shown: [], basis: states[at]?.byData ? "data" : undefined, stops: [String(at)], starts: [String(to)] },
        state: to,
      }));
    const workflow = {
      initial: -1,
      next,
      nodes: [..."0123"],
      loops: [],
      otherwise: {},
      assumptions: [],
      placeOf() {},
      unreached: () => [],
    };
    const { verdict } = judgeWorkflow(workflow, { formulas: [{ text }] }).properties[0];
    met[verdict]++;
    if (verdict === "possible") continue;
    for (let way = 0; way < 16; way++) {
      if (states.some(({ byData }, at) => !byData && (way >> at) & 1)) continue;
      const settled = (at) => (states[at]?.byData ? [next(at)[(way >> at) & 1]] : next(at));
      const model = { initial: -1, next: settled, atoms: { running: (at, name) => String(at) === name } };
      expect(check(model, [text]).properties[0].verdict, `seed ${seed}: ${text}`).toBe(verdict);
    }
  }
  for (const count of Object.values(met)) expect(count).toBeGreaterThan(15);
});
