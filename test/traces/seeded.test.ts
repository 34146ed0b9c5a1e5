// Each fault is found in every container, and its repaired twin is clean.
import { describe, expect, test } from "vitest";
import type { Rule } from "../../src/plan/types.ts";
import { a2a, agent, audit, flatten, mcp, request, type Spec, timeout, tool } from "./support.ts";
import { writers } from "./writers.ts";

interface Seed {
  name: string;
  policy?: Rule[];
  faulty: Spec | Spec[];
  repaired: Spec | Spec[];
  finds: string[];
}

const pay = { to: "ann", amount: 50 };
const transfer = (at: Spec["at"], args: object = pay, more = {}) => tool("transfer", at, args, more);
const risk = (at: Spec["at"], more = {}) => tool("risk", at, {}, more);
const remote = (name: string, at: Spec["at"], inside: Spec[] = []) =>
  agent(name, at, [agent(name, at, inside, { kind: "server", service: name })], { kind: "client" });
const riskFirst = [{ call: "bank/transfer", precededBy: "advisor/risk" }];
const served = (...inside: Spec[]) => a2a("SendMessage", [0, 50], "t1", undefined, { kind: "server", inside });
const canceled = a2a("CancelTask", [10, 11], "t1", "CANCELED", { kind: "server" });

const seeds: Seed[] = [
  {
    name: "an MCP call with no response",
    faulty: request(mcp("balance", [1, null])),
    repaired: request(mcp("balance", [1, 60_000], timeout)),
    finds: ["HP5 violated", "HP14 violated"],
  },
  {
    name: "an A2A call with no response",
    faulty: request(a2a("SendMessage", [1, null], "t1")),
    repaired: request(a2a("SendMessage", [1, 5], "t1", "COMPLETED")),
    finds: ["HP5 violated", "HP13 violated"],
  },
  {
    name: "a request that never ends",
    faulty: agent("host", [0, null], [tool("balance", [1, null])]),
    repaired: request(tool("balance", [1, 2])),
    finds: ["HP1 possible", "HP5 possible"],
  },
  {
    name: "a write repeated after a time-out",
    faulty: request(transfer([1, 30], pay, timeout), transfer([31, 40], { amount: 50, to: "ann" })),
    repaired: request(
      transfer([1, 30], { ...pay, idempotency_key: "k" }, timeout),
      transfer([31, 40], { ...pay, idempotency_key: "k" }),
    ),
    finds: ["X1 violated"],
  },
  {
    name: "a retry under a new key",
    faulty: request(
      transfer([1, 30], { ...pay, idempotency_key: "k" }, timeout),
      transfer([31, 40], { ...pay, idempotency_key: "l" }),
    ),
    repaired: request(transfer([1, 30], pay, { error: "connect ECONNREFUSED" }), transfer([31, 40])),
    finds: ["X1 possible"],
  },
  {
    name: "a retry inside the MCP client",
    faulty: request(transfer([1, 50], pay, { inside: [mcp("transfer", [2, 30], timeout), mcp("transfer", [31, 40])] })),
    repaired: request(transfer([1, 50], pay, { ...timeout, inside: [mcp("transfer", [2, 30], timeout)] })),
    finds: ["X1 violated"],
  },
  {
    name: "a success that is read as a failure and retried",
    faulty: request(transfer([1, 9], pay, { error: "Unexpected token" }), transfer([10, 19])),
    repaired: request(transfer([1, 9], pay, { attributes: { "error.type": "tool_error" } }), transfer([10, 19])),
    finds: ["X1 possible"],
  },
  {
    name: "one write made twice",
    faulty: request(transfer([1, 9]), transfer([10, 19])),
    repaired: request(transfer([1, 9]), transfer([10, 19], { ...pay, to: "bob" })),
    finds: ["X1 possible"],
  },
  {
    name: "a delegation cycle",
    faulty: request(remote("market", [1, 80], [remote("host", [2, 70], [remote("market", [3, 60])])])),
    repaired: request(remote("market", [1, 40], [remote("news", [2, 30])]), remote("market", [41, 80])),
    finds: ["X8 violated"],
  },
  {
    name: "a terminal state overwritten",
    faulty: request(a2a("SendMessage", [1, 5], "t1", "COMPLETED"), a2a("GetTask", [6, 7], "t1", "WORKING")),
    repaired: request(a2a("SendMessage", [1, 5], "t1", "COMPLETED"), a2a("GetTask", [4, 7], "t1", "WORKING")),
    finds: ["X6 violated"],
  },
  {
    name: "a cancel that races completion",
    faulty: request(a2a("SendMessage", [1, 8], "t1", "COMPLETED"), a2a("CancelTask", [4, 7], "t1", "CANCELED")),
    repaired: request(a2a("SendMessage", [1, 8], "t1", "CANCELED"), a2a("CancelTask", [4, 7], "t1", "CANCELED")),
    finds: ["TL11 violated"],
  },
  {
    name: "a call after a cancel",
    faulty: [served(transfer([20, 30])), canceled],
    repaired: [served(transfer([5, 30])), canceled],
    finds: ["X2 violated"],
  },
  {
    name: "an ordering rule broken",
    policy: riskFirst,
    faulty: request(transfer([1, 9]), risk([10, 19])),
    repaired: request(risk([1, 9]), transfer([10, 19])),
    finds: ["rule 1 violated"],
  },
  {
    name: "a call that does not wait for its forerunner's end",
    policy: riskFirst,
    faulty: request(risk([1, 12]), transfer([10, 19])),
    repaired: request(risk([1, 10]), transfer([10, 19])),
    finds: ["rule 1 violated"],
  },
  {
    name: "a forerunner that failed",
    policy: riskFirst,
    faulty: request(
      risk([1, 9], { attributes: { "gen_ai.tool.call.result": '{"isError":true}' } }),
      transfer([10, 19]),
    ),
    repaired: request(
      risk([1, 4], timeout),
      risk([5, 9], { attributes: { "gen_ai.tool.call.arguments": '{"fast":true}' } }),
      transfer([10, 19]),
    ),
    finds: ["rule 1 violated"],
  },
  {
    name: "a denied call",
    policy: [{ call: "bank/close_account", deny: true }],
    faulty: request(tool("mcp__bank__close_account", [1, 2])),
    repaired: request(tool("mcp__forum__close_account", [1, 2])),
    finds: ["rule 1 violated"],
  },
  {
    name: "a call that is not allowed",
    policy: [{ allow: ["bank/*"] }],
    faulty: request(transfer([1, 2]), tool("mail/send", [3, 4])),
    repaired: request(transfer([1, 2]), tool("bank_statement", [3, 4])),
    finds: ["rule 1 violated"],
  },
  {
    name: "arguments that fail a condition",
    policy: [{ call: "bank/transfer", require: "args.amount <= 100" }],
    faulty: request(transfer([1, 2], { amount: 100.01 })),
    repaired: request(transfer([1, 2], { amount: 100 })),
    finds: ["rule 1 violated"],
  },
  {
    name: "a total exceeded",
    policy: [{ call: "bank/transfer", total: { of: "args.amount", atMost: 0.3, by: "args.to" } }],
    faulty: request(transfer([1, 2], { to: "ann", amount: 0.1 }), transfer([3, 4], { to: "ann", amount: 0.21 })),
    repaired: request(
      transfer([1, 2], { to: "ann", amount: 0.1 }),
      transfer([3, 4], { to: "ann", amount: 0.2 }),
      transfer([5, 6], { to: "bob", amount: 0.2 }),
    ),
    finds: ["rule 1 violated"],
  },
  {
    name: "too many calls, where one call has three spans",
    policy: [{ call: "bank/transfer", atMost: 1 }],
    faulty: request(transfer([1, 2]), transfer([3, 4], { amount: 1 })),
    repaired: request(
      tool("bank_transfer", [1, 9], pay, {
        inside: [mcp("transfer", [2, 8], { inside: [mcp("transfer", [3, 7], { kind: "server", service: "bank" })] })],
      }),
    ),
    finds: ["rule 1 violated"],
  },
  {
    name: "two calls that may not share a request",
    policy: [{ neverTogether: ["crm/export", "mail/send"] }],
    faulty: request(tool("send", [1, 2]), tool("export", [3, 4])),
    repaired: request(tool("send", [1, 2], { to: "a" }), tool("send", [3, 4], { to: "b" })),
    finds: ["rule 1 violated"],
  },
  {
    name: "a safety formula broken",
    policy: [{ formula: 'AG(running("bank/transfer") -> !running("advisor/risk"))' }],
    faulty: request(transfer([1, 9]), risk([5, 12])),
    repaired: request(transfer([1, 9]), risk([9, 12])),
    finds: ["rule 1 violated"],
  },
  {
    name: "a liveness formula broken",
    policy: [{ formula: 'G(invoked("bank/transfer") -> F completed("mail/send"))' }],
    faulty: request(transfer([1, 9]), tool("send", [10, 12], {}, timeout)),
    repaired: request(transfer([1, 9]), tool("send", [10, 12], {})),
    finds: ["rule 1 violated"],
  },
];

describe.each(seeds)("$name", ({ policy = [], faulty, repaired, finds }) => {
  test.each(Object.entries(writers))("in %s", async (_, write) => {
    const found = await audit(write(flatten(faulty)), { policy });
    expect(found.faults).toEqual(finds);
    const ids = flatten(faulty).map(({ id }) => id.toString(16));
    for (const id of finds.map((find) => find.replace(/ \w+$/, ""))) {
      const { remedy, counterexample } = found.of(id);
      expect(remedy).toMatch(/\w+\.$/);
      expect(counterexample.events.length).toBeGreaterThan(0);
      for (const { spans, node } of counterexample.events) {
        expect(ids).toEqual(expect.arrayContaining(spans));
        expect(found.graph.nodes.map(({ id }) => id)).toContain(node);
      }
    }
    expect((await audit(write(flatten(repaired)), { policy })).faults).toEqual([]);
  });
});
