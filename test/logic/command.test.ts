import { expect, test } from "vitest";
import { project } from "../support/cli.ts";

const door = `export default {
  initial: { door: "shut" },
  next({ door }) {
    console.log("noise");
    if (door === "locked") return [];
    return door === "open"
      ? [{ event: "close", state: { door: "shut" } }]
      : [{ event: "open", state: { door: "open" } }, { event: "lock", state: { door: "locked" } }];
  },
  atoms: { locked: ({ door }) => door === "locked", gone: () => false },
};`;

test("formulas are judged in the order given, and what the model logs stays out of the report", async () => {
  const formulas = ["--ltl", "F locked", "--ctl", "EF locked", "--ltl", "G(gone -> locked)"];
  const { code, json } = await project({ "door.mjs": door }).cli(["check", "door.mjs", ...formulas, "--json"]);
  expect(code).toBe(1);
  expect(json).toMatchObject({
    holds: false,
    states: 3,
    properties: [
      { formula: "F locked", verdict: "violated", counterexample: { events: ["open", "close"], loopStart: 0 } },
      { verdict: "holds", witness: { events: ["lock"] } },
      { verdict: "holds", vacuous: true },
    ],
  });
});

test("a person is shown the loop, and --fair rules it out", async () => {
  const { cli } = project({ "door.mjs": door });
  const args = ["check", "door.mjs", "--ltl", "F locked"];
  expect((await cli(args)).stdout).toMatch(/1 ↻ +open +door = "open".*Steps 1 to 2 repeat forever/s);
  expect((await cli([...args, "--fair", "locked"])).code).toBe(0);
});

test("a state limit is inconclusive, and exits 1", async () => {
  const model = "export default { initial: { n: 0 }, next: ({ n }) => [{ event: 'up', state: { n: n + 1 } }] };";
  const args = ["check", "m.mjs", "--ctl", "AG n != -1", "--states-max", "50", "--json"];
  expect(await project({ "m.mjs": model }).cli(args)).toMatchObject({
    code: 1,
    json: { holds: false, properties: [{ verdict: "inconclusive" }], problems: [{ code: "STATE_LIMIT" }] },
  });
});

test("every bad formula is reported at once, with its column", async () => {
  const args = ["check", "door.mjs", "--ctl", "AG(locked ->", "--ltl", "F lockd", "--json"];
  const { code, json } = await project({ "door.mjs": door }).cli(args);
  expect(code).toBe(2);
  expect(json.problems).toMatchObject([
    { code: "FORMULA_SYNTAX", column: 13 },
    { code: "UNKNOWN_ATOM", column: 3, remedy: 'Did you mean "locked"?' },
  ]);
});

test.each([
  ["is missing", undefined, /m\.mjs.*no such file/s],
  ["does not parse", "export default {", /m\.mjs.*does not load/s],
  ["throws as it loads", "\nthrow new Error('boom');", /m\.mjs:2:\d+.*boom/s],
  ["exports no default", "export const a = 1;", /no default export/],
  ["exports no model", "export default { initial: 0 };", /no "next" function/],
  ["throws in next", "export default { initial: 0,\n next: (n) => n.a.b };", /m\.mjs:2:\d+.*next\(\) threw/s],
  ["rejects in next", "export default { initial: 0, async next() { throw 1; } };", /gave a promise/],
])("a module that %s exits 2 with no stack trace", async (_, source, message) => {
  const { code, stderr } = await project(source ? { "m.mjs": source } : {}).cli(["check", "m.mjs", "--ctl", "AG true"]);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).toBe(2);
});
