import { tool } from "@langchain/core/tools";
import { Annotation, Command, END, interrupt, Send, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { literalReturns } from "../../src/inspect/workflows/langgraph/returns.ts";
import { alarms, findingOf, pathOf, reportOf } from "./support.ts";

const never = () => {
  throw new Error("A node was run.");
};

/** A node is a name, or [name, options, action]. An edge is [from, to], or [from, router, targets]. */
function graph(nodes, edges, options) {
  const builder = new StateGraph(Annotation.Root({ n: Annotation() }));
  for (const [name, settings, action = never] of nodes.map((node) => [node].flat()))
    builder.addNode(name, action, settings);
  for (const [from, to, targets] of edges) {
    if (typeof to === "function") builder.addConditionalEdges(from, to, targets);
    else builder.addEdge(from, to);
  }
  return builder.compile(options);
}

const dumpOf = async (compiled) => JSON.parse(JSON.stringify((await compiled.getGraphAsync()).toJSON()));
const tools = (...names) =>
  new ToolNode(names.map((name) => tool(never, { name, description: name, schema: z.object({}) })));

const uneven = [
  [START, "a"],
  [START, "b"],
  ["b", "b2"],
];
const separate = graph(["a", "b", "b2", "j"], [...uneven, ["a", "j"], ["b2", "j"]]);
const joined = graph(["a", "b", "b2", "j"], [...uneven, [["a", "b2"], "j"]]);
const either = [START, (state) => (state.n ? "a" : "b")];
const agentLoop = [
  [START, "agent"],
  ["agent", toolsCondition],
  ["tools", "agent"],
];
const retryPolicy = { maxAttempts: 3 };
const bounded = (state) => (state.n < 5 ? "tools" : END);

const seeded = {
  "separate edges from branches of unequal length": [separate, ["HP10 violated j"], joined],
  "the same, repaired by defer": [
    separate,
    ["HP10 violated j"],
    graph(["a", "b", "b2", ["j", { defer: true }]], [...uneven, ["a", "j"], ["b2", "j"]]),
  ],
  "a join of a router's two choices": [
    graph(["a", "b", "j"], [either, [["a", "b"], "j"]]),
    ["TL5 violated j", "W2 violated j"],
    graph(["a", "b", "j"], [either, ["a", "j"], ["b", "j"]]),
  ],
  "a join of a branch that may be skipped": [
    graph(
      ["a", "b", "j"],
      [
        [START, "a"],
        [START, (state) => (state.n ? "b" : END)],
        [["a", "b"], "j"],
      ],
    ),
    ["TL5 possible j"],
    graph(
      ["a", "b", "j"],
      [
        [START, () => ["a", "b"]],
        [["a", "b"], "j"],
      ],
    ),
  ],
  "a cycle with no exit": [
    graph(
      ["a", "b"],
      [
        [START, "a"],
        ["a", "b"],
        ["b", "a"],
      ],
    ),
    ["W1 violated a"],
    graph(
      ["a", ["b", {}, () => interrupt("More?")]],
      [
        [START, "a"],
        ["a", "b"],
        ["b", "a"],
      ],
    ),
  ],
  "an agent that may call tools forever": [
    graph(["agent", "tools"], agentLoop),
    ["W1 possible agent"],
    graph(["agent", "tools"], agentLoop.with(1, ["agent", bounded])),
  ],
  "a retried write": [
    graph([["settle", { retryPolicy, metadata: { effect: "write" } }]], [[START, "settle"]]),
    ["X1 violated settle"],
    graph([["settle", { retryPolicy, metadata: { effect: "idempotent" } }]], [[START, "settle"]]),
  ],
  "a retried node that is named as a write": [
    graph([["chargeCard", { retryPolicy }]], [[START, "chargeCard"]]),
    ["X1 possible chargeCard"],
    graph([["chargeCard", { retryPolicy: { maxAttempts: 1 } }]], [[START, "chargeCard"]]),
  ],
  "a target that its router never returns": [
    graph(["a", "b"], [[START, () => "left", { left: "a", right: "b" }]]),
    ["W2 violated b"],
    graph(["a", "b"], [[START, (state) => state.n, { left: "a", right: "b" }]]),
  ],
  "an agent that reads the web and can send mail": [
    graph(["agent", ["tools", {}, tools("fetch_page", "send_email")]], agentLoop.with(1, ["agent", bounded])),
    ["W3 possible tools"],
    graph(["agent", ["tools", {}, tools("fetch_page", "send_email")]], agentLoop, { interruptBefore: ["tools"] }),
  ],
};

describe.each(Object.entries(seeded))("%s", (_, [faulty, expected, repaired]) => {
  test("is found", async () => expect(alarms(await reportOf(faulty))).toEqual(expected));
  test("has a clean twin", async () => expect(alarms(await reportOf(repaired))).toEqual([]));
});

test("a finding has the path and the edge that repairs it", async () => {
  const report = await reportOf(separate);
  expect(pathOf(report, "HP10").slice(-5)).toEqual([
    "b2 starts",
    "j starts",
    "b2 completes",
    "j completes",
    "j starts again",
  ]);
  expect(findingOf(report, "HP10").remedy).toContain('addEdge(["a", "b2"], "j")');
});

test("a dump cannot tell a join from separate edges, so both are only possible", async () => {
  for (const compiled of [separate, joined]) {
    const report = await reportOf(await dumpOf(compiled), { formulas: [{ text: "AG(running(j) -> completed(b2))" }] });
    expect(alarms(report)).toEqual(["F1 possible undefined", "HP10 possible j"]);
    expect(["X1", "W3"].map((id) => findingOf(report, id).verdict)).toEqual(["unobservable", "unobservable"]);
  }
});

test("in a dump, a router's branches that meet raise no alarm, and do not hold either", async () => {
  const report = await reportOf(
    await dumpOf(
      graph(
        ["a", "b", "j"],
        [
          [...either, ["a", "b"]],
          ["a", "j"],
          ["b", "j"],
        ],
      ),
    ),
  );
  expect([alarms(report), findingOf(report, "TL5").verdict]).toEqual([[], "unobservable"]);
});

test("in a dump, a cycle with no exit is possible, and one with an exit is unobservable", async () => {
  expect(alarms(await reportOf(await dumpOf(seeded["a cycle with no exit"][0])))).toEqual(["W1 possible a"]);
  const report = await reportOf(await dumpOf(graph(["agent", "tools"], agentLoop)));
  expect(findingOf(report, "W1").verdict).toBe("unobservable");
});

test("a router that may return a list is not blamed for a join that starves", async () => {
  const report = await reportOf(
    graph(
      ["a", "b", "j"],
      [
        [START, (state) => state.n, ["a", "b"]],
        [["a", "b"], "j"],
      ],
    ),
  );
  expect(alarms(report)).toEqual(["TL5 possible j"]);
});

test("Commands and Sends lead where they say", async () => {
  const compiled = graph(
    [["plan", { ends: ["spread"] }, () => new Command({ goto: "spread" })], "spread", "work", "sum"],
    [
      [START, "plan"],
      ["spread", (state) => state.n.map((n) => new Send("work", { n })), ["work"]],
      ["work", "sum"],
    ],
  );
  const report = await reportOf(compiled, { formulas: [{ text: "AF completed(sum)" }] });
  expect([alarms(report), findingOf(report, "F1").verdict]).toEqual([[], "holds"]);
});

test("a builder that is not compiled is read too", async () => {
  expect(alarms(await reportOf(separate.builder))).toEqual(["HP10 violated j"]);
});

test.each([
  ['(s) => s.a?.b ? "x" : s.c ? ["y", "z"] : END', [["x"], ["y", "z"], ["__end__"]]],
  [
    "function route(s) {\n  // return s.next\n  if (s.n) return 'x'\n  return s.m\n    ? `y`\n    : lib.END;\n}",
    [["x"], ["y"], ["__end__"]],
  ],
  ["() => []", [[]]],
  ['(s) => s.next ?? "x"', undefined],
  ['(s) => { if (s.n) return "x"; return s.next; }', undefined],
  ['(s) => pick(s.n ? "x" : "y")', undefined],
  ["(s) => `node_${s.n}`", undefined],
  ["function () { [native code] }", undefined],
])("the results of %j", (source, expected) => expect(literalReturns(source)).toEqual(expected));
