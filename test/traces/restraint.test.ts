// What a trace cannot show is unobservable, what depends on data is possible, and what is fine raises nothing.
import { describe, expect, test } from "vitest";
import type { Standards } from "../../src/inspect/traces/index.ts";
import { properties } from "../../src/verify/properties.ts";
import { a2a, agent, audit, flatten, mcp, request, type Spec, timeout, tool } from "./support.ts";
import { otlp } from "./writers.ts";

type Row = [name: string, spans: Spec | Spec[], verdict: string, standards?: Partial<Standards>];

const pay = { to: "ann", amount: 50 };
const twice = (name: string, args?: object, first: Partial<Spec> = timeout, second: Partial<Spec> = {}) =>
  request(tool(name, [1, 30], args, first), tool(name, [31, 40], args, second));
const attributes = (values: Spec["attributes"]) => ({ attributes: values });
const pins = (...names: string[]) => new Map(names.map((name) => [name, { effect: "write" as const }]));

function table(id: string, rows: Row[], shared: Partial<Standards> = {}) {
  test.each(rows)("%s", async (_, spans, verdict, standards) => {
    expect((await audit(otlp(flatten(spans)), { ...shared, ...standards })).of(id).verdict).toBe(verdict);
  });
}

test("every property is listed, and those that need the host's inner state are unobservable", async () => {
  const report = await audit(otlp(flatten(request(mcp("transfer", [1, 2])))));
  expect(report.properties.map(({ id, formula }) => [id, formula])).toEqual(
    properties.map(({ id, formula }) => [id, formula]),
  );
  const seen = report.properties.filter(({ verdict }) => verdict !== "unobservable");
  expect(seen.map(({ id, verdict }) => `${id} ${verdict}`)).toEqual([
    "HP1 holds",
    "HP5 holds",
    "HP14 holds",
    "HP15 holds",
    "X1 holds",
  ]);
});

test("spans that say nothing of agents show nothing, not even that a denied call was not made", async () => {
  const report = await audit(otlp(flatten({ name: "GET /", at: [0, null] })), {
    policy: [{ call: "bank/*", deny: true }],
  });
  expect(new Set(report.properties.map(({ verdict }) => verdict))).toEqual(new Set(["unobservable"]));
  expect(report.holds).toBe(true);
});

describe("HP1", () =>
  table("HP1", [
    ["a request that ends in an error", agent("host", [0, 9], [], { error: "boom" }), "unobservable"],
    [
      "calls whose root is not in the file",
      agent("host", [0, 9], [tool("balance", [1, 2])], { lost: true }),
      "unobservable",
    ],
  ]));

describe("X1", () => {
  const keyed = { overrides: [["bank/transfer", { effect: "write", idempotencyArg: "ref" }]] } as Partial<Standards>;
  const sameId = attributes({ "gen_ai.tool.call.id": "c1" });
  table("X1", [
    ["a read is retried", twice("balance", {}), "not-exercised"],
    [
      "an idempotent call is retried",
      twice("transfer", pay),
      "holds",
      {
        overrides: [
          ["bank/*", { effect: "write" }],
          ["bank/transfer", { effect: "idempotent" }],
        ],
      },
    ],
    ["a tool of unknown effect is retried", twice("book_flight", pay), "possible"],
    ["an obvious read of unknown effect is retried", twice("searchFlights", pay), "unobservable"],
    ["a name that only starts like a read", twice("get_or_create_user", pay), "possible"],
    ["a tool of unknown effect is polled", twice("job_status", pay, {}), "unobservable"],
    [
      "the lock knows the effect",
      twice("book", pay),
      "violated",
      { entities: [{ name: "trips", isAgent: false, pins: pins("book") }] },
    ],
    ["the arguments are not recorded", twice("transfer"), "possible"],
    ["two writes succeed, and the arguments are not recorded", twice("transfer", undefined, {}), "unobservable"],
    ["the arguments are masked", twice("transfer", { to: "[REDACTED]" }), "possible"],
    ["the configured key is sent again", twice("transfer", { ...pay, ref: 7 }), "holds", keyed],
    ["the configured key is left out", twice("transfer", pay), "violated", keyed],
    [
      "a completed write is followed by one with a new key",
      request(tool("transfer", [1, 2], { ...pay, ref: 1 }), tool("transfer", [3, 4], { ...pay, ref: 2 })),
      "holds",
      keyed,
    ],
    ["one tool call id is executed twice", twice("transfer", pay, sameId, sameId), "violated"],
    [
      "two instrumentations each trace one call",
      request(tool("transfer", [1, 9], pay, sameId), tool("transfer", [2, 8], pay, sameId)),
      "holds",
    ],
    [
      "the MCP client's span is not linked to the framework's",
      request(tool("transfer", [1, 9], pay, timeout), mcp("transfer", [2, 8], timeout)),
      "holds",
    ],
    ["the connection timed out", twice("transfer", pay, { error: "httpx.ConnectTimeout" }), "holds"],
    [
      "the server's span shows that it refused",
      twice("transfer", pay, {
        ...timeout,
        inside: [mcp("transfer", [2, 35], { kind: "server", ...attributes({ "error.type": "tool_error" }) })],
      }),
      "holds",
    ],
    [
      "the framework turned the time-out into a result",
      twice("transfer", pay, attributes({ "gen_ai.tool.call.result": "Error: timed out" })),
      "possible",
    ],
    [
      "the same tool on two servers",
      request(
        mcp("publish", [1, 9], { ...timeout, ...attributes({ "server.address": "a.test" }) }),
        mcp("publish", [10, 19], attributes({ "server.address": "b.test" })),
      ),
      "not-exercised",
    ],
  ]);

  test("integers in arguments that differ only past 2^53 are different", async () => {
    const to = (id: string, more = {}) => ({
      ...more,
      ...attributes({ "gen_ai.tool.call.arguments": `{"to":${id}}` }),
    });
    const verdict = async (second: string) =>
      (await audit(otlp(flatten(twice("transfer", undefined, to("9007199254740992", timeout), to(second)))))).of("X1")
        .verdict;
    expect([await verdict("9007199254740993"), await verdict("9007199254740992")]).toEqual(["holds", "violated"]);
  });

  test("a write in doubt that a later request of the conversation repeats is possible", async () => {
    const turn = (session: string, at: Spec["at"], more = {}) =>
      agent("host", at, [tool("transfer", at, pay, more)], attributes({ "gen_ai.conversation.id": session }));
    expect((await audit(otlp(flatten(turn("s", [1, 9], timeout), turn("s", [10, 19]))))).faults).toEqual([
      "X1 possible",
    ]);
    expect((await audit(otlp(flatten(turn("s", [1, 9], timeout), turn("t", [10, 19]))))).faults).toEqual([]);
    expect((await audit(otlp(flatten(turn("s", [1, 9]), turn("s", [10, 19]))))).faults).toEqual([]);
  });
});

describe("X8", () => {
  const client = { kind: "client" } as const;
  const served = (service: string, inside: Spec[] = []) =>
    a2a("SendMessage", [1, 9], service, undefined, {
      inside: [a2a("SendMessage", [1, 9], service, undefined, { kind: "server", service, inside })],
    });
  table("X8", [
    [
      "a gateway and the agent behind it have one name",
      agent("helm-agent", [0, 9], [agent("helm_agent", [1, 8], [], { service: "b" })], { kind: "server" }),
      "unobservable",
    ],
    [
      "the caller knows the agent by another name",
      request(
        agent(
          "advisor",
          [1, 9],
          [
            agent("Risk Desk", [2, 8], [agent("advisor", [3, 7], [], { service: "b" })], {
              kind: "server",
              service: "b",
            }),
          ],
          client,
        ),
      ),
      "unobservable",
    ],
    ["sub-agents call each other", request(agent("writer", [1, 9], [agent("host", [2, 8])])), "violated"],
    [
      "a sub-agent hands the conversation back",
      request(agent("writer", [1, 9], [tool("transfer_to_agent", [1, 2]), agent("host", [2, 8])])),
      "unobservable",
    ],
    [
      "frameworks' default names recur",
      agent("LangGraph", [0, 9], [agent("writer", [1, 9], [agent("LangGraph", [2, 8])])]),
      "unobservable",
    ],
    [
      "two agents of one name have different ids",
      agent(
        "host",
        [0, 9],
        [agent("writer", [1, 9], [agent("host", [2, 8], [], attributes({ "gen_ai.agent.id": "2" }))])],
        attributes({ "gen_ai.agent.id": "1" }),
      ),
      "unobservable",
    ],
    [
      "the agent that is asked again refuses",
      request(
        agent(
          "market",
          [1, 9],
          [agent("host", [2, 8], [], { ...client, ...attributes({ "a2a.task.state": "rejected" }) })],
          client,
        ),
      ),
      "unobservable",
    ],
    [
      "the agent that is asked again is too busy to answer",
      request(agent("market", [1, 9], [agent("host", [2, 8], [], { ...client, ...timeout })], client)),
      "violated",
    ],
    ["only the services are known", served("a", [served("b", [served("a")])]), "possible"],
  ]);
});

describe("precededBy", () => {
  const transfer = tool("transfer", [10, 19]);
  const orphan = (name: string): Spec => ({ name: "lost", at: [0, 9], lost: true, inside: [{ name, at: [1, 2] }] });
  table(
    "rule 1",
    [
      ["no call is bound", request(tool("balance", [1, 2])), "not-exercised"],
      ["the forerunner is absent", request(transfer), "violated"],
      ["the forerunner is absent, and so are other spans", request(orphan("a"), orphan("b"), transfer), "possible"],
      [
        "another service's clock says it was a little late",
        request(mcp("risk", [1, 12], { kind: "server", service: "advisor" }), transfer),
        "possible",
      ],
      [
        "the agent was called, for a skill that the trace does not name",
        request(agent("advisor", [1, 9], [], { kind: "client" }), transfer),
        "unobservable",
      ],
      [
        "that agent has only one skill",
        request(agent("Advisor Agent", [1, 9], [], { kind: "client" }), transfer),
        "holds",
        { entities: [{ name: "advisor", isAgent: true, pins: pins("risk") }] },
      ],
      [
        "two entities have a tool of that name",
        request(transfer),
        "possible",
        { entities: [{ name: "other", isAgent: false, pins: pins("transfer") }] },
      ],
      [
        "the address tells them apart",
        request(mcp("transfer", [1, 2], attributes({ "server.address": "other.test", "server.port": 443 }))),
        "not-exercised",
        { entities: [{ name: "other", isAgent: false, url: "https://other.test/mcp" }] },
      ],
      [
        "a server that the config does not know has a tool of that name",
        request(mcp("transfer", [1, 2], { kind: "server", service: "telephone" })),
        "possible",
      ],
      [
        "the login is not bound to follow itself",
        request(tool("login", [1, 2]), transfer),
        "holds",
        { policy: [{ call: "bank/*", precededBy: "bank/login" }] },
      ],
    ],
    { policy: [{ call: "bank/transfer", precededBy: "advisor/risk" }] },
  );

  test("a forerunner in another request does not count", async () => {
    const spans = flatten(request(tool("risk", [1, 2])), request(transfer));
    expect(
      (await audit(otlp(spans), { policy: [{ call: "bank/transfer", precededBy: "advisor/risk" }] })).faults,
    ).toEqual(["rule 1 violated"]);
  });
});

describe("the other rules", () => {
  const rule = (more: object) => ({ policy: [{ call: "bank/transfer", ...more }] });
  const once = (args?: object, more = {}) => request(tool("transfer", [1, 2], args, more));
  const locked = { entities: [{ name: "bank", isAgent: false, pins: pins("transfer") }] };
  table("rule 1", [
    ["require, with no arguments recorded", once(), "unobservable", rule({ require: "args.amount < 9" })],
    ["require, with the argument masked", once({ to: "***" }), "unobservable", rule({ require: "args.to == 'ann'" })],
    [
      "require, with another argument masked",
      once({ amount: 10, pin: "***" }),
      "violated",
      rule({ require: "args.amount < 9" }),
    ],
    ["require, with the argument absent", once({}), "possible", rule({ require: "args.amount < 9" })],
    ["require, over all the arguments", once(pay), "violated", rule({ require: "size(args) == 1" })],
    ["require, of a user who is not recorded", once(pay), "unobservable", rule({ require: "user == 'ann'" })],
    [
      "require, of a user who is",
      once(pay, attributes({ "user.id": "bob" })),
      "violated",
      rule({ require: "user == 'ann'" }),
    ],
    ["approve", once(pay), "unobservable", rule({ approve: { if: "args.amount > 10" } })],
    ["approve, where no call needs it", once(pay), "not-exercised", rule({ approve: { if: "args.amount > 100" } })],
    ["origin", once(pay), "unobservable", rule({ origin: { to: ["user"] } })],
    [
      "a total that only a call in doubt exceeds",
      once(pay, timeout),
      "possible",
      rule({ total: { of: "args.amount", atMost: 10 } }),
    ],
    [
      "a total, where the peer refused",
      once(pay, attributes({ "error.type": "tool_error" })),
      "not-exercised",
      rule({ total: { of: "args.amount", atMost: 10 } }),
    ],
    [
      "a total, where one key is sent twice",
      twice("transfer", { ...pay, idempotencyKey: "k" }),
      "holds",
      rule({ total: { of: "args.amount", atMost: 50 } }),
    ],
    [
      "a daily total that this file keeps",
      once(pay),
      "unobservable",
      rule({ total: { of: "args.amount", atMost: 90, per: "day" } }),
    ],
    [
      "deny, of a whole entity whose tools are unknown",
      request(tool("wire", [1, 2])),
      "unobservable",
      rule({ call: "bank/*", deny: true }),
    ],
    [
      "deny, of a whole entity whose tools are pinned",
      request(tool("wire", [1, 2])),
      "holds",
      { ...rule({ call: "bank/*", deny: true }), ...locked },
    ],
    [
      "deny, of a name on any entity",
      request(tool("delete_all", [1, 2])),
      "violated",
      rule({ call: "*/delete_*", deny: true }),
    ],
    [
      "allow, where a tool may be the agent's own",
      request(tool("final_answer", [1, 2])),
      "possible",
      { policy: [{ allow: "bank/*" }], ...locked },
    ],
    [
      "allow, where a sub-agent runs in the process",
      request(agent("writer", [1, 9], [tool("transfer", [2, 3])])),
      "holds",
      { policy: [{ allow: "bank/*" }] },
    ],
    [
      "a formula with a next step",
      once(),
      "unobservable",
      { policy: [{ formula: 'AG(invoked("bank/transfer") -> AX completed("bank/transfer"))' }] },
    ],
    [
      "a formula that mixes all paths and some path",
      once(),
      "unobservable",
      { policy: [{ formula: 'AG EF completed("bank/transfer")' }] },
    ],
    [
      "a formula whose trigger never fires",
      once(),
      "not-exercised",
      { policy: [{ formula: 'AG(invoked("bank/close") -> completed("bank/transfer"))' }] },
    ],
    [
      "a promise in a request that is not seen to end",
      tool("transfer", [1, 2]),
      "possible",
      { policy: [{ formula: 'G(invoked("bank/transfer") -> F invoked("mail/send"))' }] },
    ],
  ]);

  test("a daily total adds up over requests, and starts again each day", async () => {
    const faults = async (at: number) =>
      (
        await audit(
          otlp(flatten(once(pay), tool("transfer", [at, at + 1], pay))),
          rule({ total: { of: "args.amount", atMost: 90, per: "day" } }),
        )
      ).faults;
    expect([await faults(5), await faults(86_400_000)]).toEqual([["rule 1 violated"], []]);
  });

  test("X4 sums up the rules that refuse calls", async () => {
    const report = await audit(otlp(flatten(once(pay))), {
      policy: [...rule({ approve: true }).policy, ...rule({ deny: true }).policy],
    });
    expect(report.of("X4")).toMatchObject({ verdict: "violated", explanation: "See rule 2 of the policy." });
    expect(report.of("X3").verdict).toBe("unobservable");
  });
});

describe("other conventions", () => {
  const span = (name: string, values: Spec["attributes"], at: Spec["at"], more = {}): Spec => ({
    name,
    at,
    attributes: values,
    ...more,
  });
  const args = JSON.stringify(pay);
  test.each([
    ["OpenInference", { "openinference.span.kind": "TOOL", "tool.name": "transfer", "input.value": args }],
    ["the AI SDK", { "ai.operationId": "ai.toolCall", "ai.toolCall.name": "transfer", "ai.toolCall.args": args }],
    [
      "Google's ADK",
      {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "transfer",
        "gcp.vertex.agent.tool_call_args": args,
      },
    ],
    [
      "OpenLLMetry",
      { "traceloop.span.kind": "tool", "traceloop.entity.name": "transfer", "traceloop.entity.input": args },
    ],
  ])("%s", async (_, values) => {
    const spans = [span("x", { ...values, "error.type": "TimeoutError" }, [1, 2]), span("x", values, [3, 4])];
    expect((await audit(otlp(flatten(spans)))).faults).toEqual(["X1 violated"]);
  });
});
