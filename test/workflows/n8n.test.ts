import { describe, expect, test } from "vitest";
import { alarms, findingOf, n8n, pathOf, reportOf, runsOf, workflowOf } from "./support.ts";

const Start = "manualTrigger";
const Hook = ["webhook", { responseMode: "responseNode" }];
const Reply = "respondToWebhook";
const retry = { retryOnFail: true };
const errorOutput = { onError: "continueErrorOutput" };
const post = { method: "POST", url: "https://shop.example/orders" };
const keyed = { ...post, headerParameters: { parameters: [{ name: "Idempotency-Key", value: "={{ $json.id }}" }] } };
const rows = ["postgres", { operation: "executeQuery", query: "select * from orders" }];
const rules = { values: [{ outputKey: "new" }, { outputKey: "paid" }] };
const waitForBoth = ["merge", { mode: "chooseBranch" }];
const byPosition = ["merge", { mode: "combine", combineBy: "combineByPosition" }];
const inbox = ["gmailTool", { operation: "getAll" }];
const counted = [
  "if",
  { conditions: { conditions: [{ leftValue: "={{ $runIndex }}", operator: { operation: "gt" } }] } },
];
const fork = ["Start > A", "Start > B"];
const branch = ["Start > If > A > Merge > End", "If:1 > B > Merge#1"];
const branchNodes = { Start, If: "if", A: "set", B: "set", End: "set" };

const nested = (options) =>
  n8n(
    {
      Start,
      Teams: "code",
      Outer: "splitInBatches",
      Members: "code",
      Inner: ["splitInBatches", { options }],
      Mail: "emailSend",
    },
    "Start > Teams > Outer:1 > Members > Inner:1 > Mail > Inner > Outer",
  );

/** A fault, what must be said of it, and its repaired twin. */
const seeded = {
  "two branches wired into one node": [
    n8n({ Start, A: "set", B: "set", Send: "slack" }, ...fork, "A > Send", "B > Send"),
    ["HP10 violated Send"],
    n8n({ Start, A: "set", B: "set", Merge: "merge", Send: "slack" }, ...fork, "A > Merge > Send", "B > Merge#1"),
  ],
  "two branches on one input of a Merge": [
    n8n({ Start, A: "set", B: "set", C: "set", M: "merge" }, ...fork, "Start > C > M#1", "A > M", "B > M"),
    ["HP10 violated M"],
    n8n({ Start, A: "set", B: "set", C: "set", M: "merge" }, ...fork, "Start > C > M#1", "A > M", "B > M#2"),
  ],
  "a Switch that copies an item to branches that meet": [
    n8n(
      { Start, S: ["switch", { rules, options: { allMatchingOutputs: true } }], J: "slack" },
      "Start > S > J",
      "S:1 > J",
    ),
    ["HP10 possible J"],
    n8n({ Start, S: ["switch", { rules }], J: "slack" }, "Start > S > J", "S:1 > J"),
  ],
  "both sides of an IF combined by position": [
    n8n({ ...branchNodes, Merge: byPosition }, ...branch),
    ["HP10 violated Merge", "W2 violated End"],
    n8n({ ...branchNodes, Merge: "merge" }, ...branch),
  ],
  "a Merge that waits for both sides of an IF": [
    n8n({ ...branchNodes, Merge: waitForBoth }, ...branch),
    ["TL5 violated Merge", "W2 violated Merge"],
    n8n({ ...branchNodes, Merge: "merge" }, ...branch),
  ],
  "a Merge that waits for a filter": [
    n8n({ Start, A: "filter", B: "set", M: waitForBoth }, ...fork, "A > M", "B > M#1"),
    ["TL5 possible M"],
    n8n(
      { Start, A: ["filter", {}, { alwaysOutputData: true }], B: "set", M: waitForBoth },
      ...fork,
      "A > M",
      "B > M#1",
    ),
  ],
  "a batch that never comes back to its loop": [
    n8n({ Start, Rows: rows, Loop: "splitInBatches", If: "if", Do: "set" }, "Start > Rows > Loop:1 > If > Do > Loop"),
    ["TL5 possible Loop"],
    n8n(
      { Start, Rows: rows, Loop: "splitInBatches", If: "if", Do: "set" },
      "Start > Rows > Loop:1 > If > Do > Loop",
      "If:1 > Loop",
    ),
  ],
  "an IF with no response on one side": [
    n8n({ Hook, If: "if", Reply, Log: "set" }, "Hook > If > Reply", "If:1 > Log"),
    ["HP1 possible Log"],
    n8n({ Hook, If: "if", Reply, Log: "set" }, "Hook > If > Reply", "If:1 > Log > Reply"),
  ],
  "a Switch with no fallback": [
    n8n({ Hook, S: ["switch", { rules }], Reply }, "Hook > S > Reply", "S:1 > Reply"),
    ["HP1 possible S"],
    n8n({ Hook, S: ["switch", { rules, options: { fallbackOutput: 0 } }], Reply }, "Hook > S > Reply", "S:1 > Reply"),
  ],
  "an error output that leads nowhere": [
    n8n({ Hook, Get: ["httpRequest", {}, errorOutput], Reply }, "Hook > Get > Reply"),
    ["HP1 violated Get"],
    n8n({ Hook, Get: ["httpRequest", {}, errorOutput], Reply }, "Hook > Get > Reply", "Get:1 > Reply"),
  ],
  "a query that may find nothing": [
    n8n({ Hook, Rows: rows, Reply }, "Hook > Rows > Reply"),
    ["HP1 possible Rows"],
    n8n(
      { Hook, Rows: ["postgres", { ...rows[1], query: "select count(*) from orders" }], Reply },
      "Hook > Rows > Reply",
    ),
  ],
  "a disabled response": [
    n8n({ Hook, Reply: [Reply, {}, { disabled: true }] }, "Hook > Reply"),
    ["HP1 violated Reply"],
    n8n({ Hook, Reply }, "Hook > Reply"),
  ],
  "a webhook with no Respond node": [
    n8n({ Hook, A: "set" }, "Hook > A"),
    ["HP1 violated Hook"],
    n8n({ Hook: "webhook", A: "set" }, "Hook > A"),
  ],
  "a Respond node that the webhook does not use": [
    n8n({ Hook: "webhook", Reply }, "Hook > Reply"),
    ["HP1 violated Hook"],
    n8n({ Hook, Reply }, "Hook > Reply"),
  ],
  "a loop with no exit": [
    n8n({ Start, A: "set", B: "wait" }, "Start > A > B > A"),
    ["W1 violated A"],
    n8n({ Start, A: "set", B: ["wait", { resume: "webhook" }] }, "Start > A > B > A"),
  ],
  "polling with no limit": [
    n8n({ Start, Poll: "httpRequest", If: "if", Wait: "wait" }, "Start > Poll > If:1 > Wait > Poll"),
    ["W1 possible Poll"],
    n8n(
      { Start, Poll: "httpRequest", If: "if", Wait: "wait", Max: counted },
      "Start > Poll > If:1 > Wait > Max:1 > Poll",
    ),
  ],
  "a batch loop that resets": [
    n8n({ Start, Loop: ["splitInBatches", { options: { reset: true } }], Do: "set" }, "Start > Loop:1 > Do > Loop"),
    ["W1 violated Loop"],
    n8n({ Start, Loop: "splitInBatches", Do: "set" }, "Start > Loop:1 > Do > Loop"),
  ],
  "a retried message": [
    n8n({ Start, Send: ["slack", {}, retry] }, "Start > Send"),
    ["X1 violated Send"],
    n8n({ Start, Send: "slack" }, "Start > Send"),
  ],
  "a retried POST": [
    n8n({ Start, Pay: ["httpRequest", post, retry] }, "Start > Pay"),
    ["X1 possible Pay"],
    n8n({ Start, Pay: ["httpRequest", keyed, retry] }, "Start > Pay"),
  ],
  "a retried INSERT": [
    n8n({ Start, Save: ["postgres", { ...rows[1], query: "INSERT INTO t VALUES (1)" }, retry] }, "Start > Save"),
    ["X1 violated Save"],
    n8n(
      { Start, Save: ["postgres", { ...rows[1], query: "INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING" }, retry] },
      "Start > Save",
    ),
  ],
  "an error output that leads back to a write": [
    n8n({ Start, Pay: ["httpRequest", post, errorOutput], Max: counted }, "Start > Pay:1 > Max:1 > Pay"),
    ["X1 possible Pay"],
    n8n({ Start, Pay: ["httpRequest", keyed, errorOutput], Max: counted }, "Start > Pay:1 > Max:1 > Pay"),
  ],
  "an inner loop that is never reset": [
    nested({}),
    ["TL5 possible Inner"],
    nested({ reset: "={{ $prevNode.name === 'Members' }}" }),
  ],
  "an inner loop whose Reset is never true": [
    nested({ reset: "={{ false }}" }),
    ["TL5 possible Inner"],
    nested({ reset: "={{ $json.first }}" }),
  ],
  "a loop that each page is fed to": [
    n8n(
      { Start, Page: "httpRequest", Loop: "splitInBatches", A: "set", Max: counted },
      "Start > Page > Loop > Max:1 > Page",
      "Loop:1 > A > Loop",
    ),
    ["TL5 possible Loop"],
    n8n({ Start, Page: "httpRequest", Loop: "splitInBatches", A: "set" }, "Start > Page > Loop:1 > A > Page"),
  ],
  "nodes that no trigger leads to": [
    n8n({ Start, A: "set", B: "set", C: "set" }, "Start > A", "B > C"),
    ["W2 violated B"],
    n8n({ Start, A: "set", B: "set", C: "set" }, "Start > A > B > C"),
  ],
  "the false side of a disabled IF": [
    n8n({ Start, If: ["if", {}, { disabled: true }], A: "set", B: "set" }, "Start > If > A", "If:1 > B"),
    ["W2 violated B"],
    n8n({ Start, If: "if", A: "set", B: "set" }, "Start > If > A", "If:1 > B"),
  ],
  "an agent that reads mail and can send it": [
    n8n({ Start, Agent: "agent", Inbox: inbox, Send: "gmailTool" }, "Start > Agent", "Inbox ~ Agent", "Send ~ Agent"),
    ["W3 possible Agent"],
    n8n(
      { Start, Agent: "agent", Inbox: inbox, Send: "gmailTool", Review: "slackHitlTool" },
      "Start > Agent",
      "Inbox ~ Agent",
      "Send ~ Review ~ Agent",
    ),
  ],
  "an agent that is handed a web page, and has a helper that writes": [
    n8n(
      { Start, Page: "httpRequest", Agent: "agent", Helper: "agentTool", Send: "slackTool" },
      "Start > Page > Agent",
      "Send ~ Helper ~ Agent",
    ),
    ["W3 possible Agent"],
    n8n(
      { Start, Page: "httpRequest", Agent: "agent", Helper: "agentTool", Send: "slackTool" },
      "Start > Agent > Page",
      "Send ~ Helper ~ Agent",
    ),
  ],
};

describe.each(Object.entries(seeded))("%s", (_, [faulty, expected, repaired]) => {
  test("is found, with its fix and its path", async () => {
    const report = await reportOf(faulty);
    expect(alarms(report)).toEqual(expected);
    for (const { id, remedy, counterexample } of report.properties.filter(({ step }) => step)) {
      expect(remedy).toMatch(/\w.*\.$/);
      if (id !== "W2") expect(counterexample.events[0].node).toBe(faulty.nodes[0].name);
    }
  });
  test("has a clean twin", async () => expect(alarms(await reportOf(repaired))).toEqual([]));
});

test("a path is told in the workflow's own names", async () => {
  const report = await reportOf(seeded["two branches wired into one node"][0]);
  expect(pathOf(report, "HP10")).toEqual([
    "Start fires",
    "A completes",
    "Send completes",
    "B completes",
    "Send starts again",
  ]);
});

test("branches run one after another from the top of the canvas, and level by level in the legacy order", async () => {
  const file = n8n({ Start, B: "set", A: "set", A2: "set", B2: "set" }, "Start > A > A2", "Start > B > B2");
  expect(runsOf(await workflowOf(file))).toEqual(["Start > B > B2 > A > A2"]);
  expect(runsOf(await workflowOf({ ...file, settings: {} }))).toEqual(["Start > A > B > A2 > B2"]);
});

test("with a Merge in the legacy order, nothing holds and nothing is violated", async () => {
  const report = await reportOf({ ...n8n({ ...branchNodes, Merge: byPosition }, ...branch), settings: {} });
  expect(report.properties.filter(({ verdict }) => ["holds", "violated"].includes(verdict))).toEqual([]);
  expect(report.assumptions[0]).toMatch(/legacy order/);
});

test.each([
  ["a counted loop", seeded["polling with no limit"][2], "W1"],
  ["a retried node of an unknown kind", n8n({ Start, X: ["acme", {}, retry] }, "Start > X"), "X1"],
  ["an MCP tool", n8n({ Start, Agent: "agent", Tools: "mcpClientTool" }, "Start > Agent", "Tools ~ Agent"), "W3"],
])("%s is unobservable", async (_, file, id) => {
  expect(findingOf(await reportOf(file), id).verdict).toBe("unobservable");
});

test("the user's word settles what a node does", async () => {
  const file = seeded["a retried POST"][0];
  expect(alarms(await reportOf(file, { writes: ["P*"] }))).toEqual(["X1 violated Pay"]);
  expect(alarms(await reportOf(file, { reads: ["Pay"] }))).toEqual([]);
  await expect(reportOf(file, { reads: ["Pai"] })).rejects.toThrow(/Did you mean "Pay"/);
});

test.each([
  [
    "an IF's branches that meet again, with many items",
    n8n({ Start, Rows: rows, If: "if", J: "slack" }, "Start > Rows > If > J", "If:1 > J"),
  ],
  ["two triggers of one node", n8n({ Start, Cron: "scheduleTrigger", A: "slack" }, "Start > A", "Cron > A")],
  ["a response before more work", n8n({ Hook, Reply, Rows: rows, A: "set" }, "Hook > Reply > Rows > A")],
  ["a deliberate error", n8n({ Hook, If: "if", Reply, Stop: "stopAndError" }, "Hook > If > Reply", "If:1 > Stop")],
  [
    "a Merge in each round of a loop",
    n8n(
      { Start, Rows: rows, L: "splitInBatches", A: "set", B: "set", M: "merge" },
      "Start > Rows > L:1 > A > M > L",
      "L:1 > B > M#1",
    ),
  ],
  [
    "a failed item before the next batch",
    n8n(
      { Start, Rows: rows, L: "splitInBatches", Send: ["slack", {}, errorOutput] },
      "Start > Rows > L:1 > Send > L",
      "Send:1 > L",
    ),
  ],
  [
    "what hangs on a disabled trigger",
    n8n({ Start, Off: ["scheduleTrigger", {}, { disabled: true }], A: "set" }, "Off > A"),
  ],
  ["copied nodes without a trigger, and a note", n8n({ A: "set", B: "set", Note: "stickyNote" }, "A > B")],
  ["a retried read", n8n({ Start, Get: ["httpRequest", {}, retry] }, "Start > Get")],
])("%s is no fault", async (_, file) => expect(alarms(await reportOf(file))).toEqual([]));

test("a loop with no condition may still end when a request gives no item", async () => {
  const paging = n8n({ Start, Page: "httpRequest", Next: "set", Save: "set" }, "Start > Page > Next > Page > Save");
  expect(alarms(await reportOf(paging))).toEqual(["W1 possible Page"]);
});

test("a loop that forks in each round has finitely many states", async () => {
  const report = await reportOf(n8n({ Start, A: "set", B: "set", Side: "set" }, "Start > A > B > A", "A > Side"));
  expect([report.problems, alarms(report)]).toEqual([[], ["W1 violated A", "W2 violated Side"]]);
});

test("a long chain of checks on many items stays small", async () => {
  const checks = Array.from({ length: 24 }, (_, at) => `If${at}`);
  const nodes = Object.fromEntries([
    ...checks.map((name) => [name, "if"]),
    ...checks.map((name) => [`No${name}`, "set"]),
  ]);
  const chains = [["Start", "Rows", ...checks].join(" > "), ...checks.map((name) => `${name}:1 > No${name}`)];
  const report = await reportOf(n8n({ Start, Rows: rows, ...nodes }, ...chains), { statesMax: 20_000 });
  expect([report.holds, alarms(report)]).toEqual([true, []]);
});

test("past the state limit, what was not found is inconclusive", async () => {
  const report = await reportOf(seeded["an IF with no response on one side"][2], { statesMax: 3 });
  expect([report.holds, findingOf(report, "HP1").verdict, findingOf(report, "W2").verdict]).toEqual([
    false,
    "inconclusive",
    "inconclusive",
  ]);
});
