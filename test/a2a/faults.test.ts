import type { ServerResponse } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { a2aLimits } from "../../src/limits/remote.ts";
import { brief } from "../apis/calls.ts";
import { as, testContext, testExchange, until } from "../contract/tools.ts";
import saved from "../fixtures/formats/a2a-v1.json" with { type: "json" };
import {
  artifact,
  error,
  message,
  open,
  paid,
  pay,
  type Request,
  type Script,
  scripted,
  task,
  update,
} from "./scripted.ts";

/** Shortens the waits of a follower, for the current test. */
function hurry(): void {
  const usual = { ...a2aLimits };
  Object.assign(a2aLimits, { streamQuietMs: 20, pollMaxMs: 20 });
  onTestFinished(() => void Object.assign(a2aLimits, usual));
}

const working = { task: task("WORKING") };
const says =
  (result: JsonObject): Script[string] =>
  () => ({ result });
const streams =
  (...results: JsonObject[]): Script[string] =>
  ({ stream }, response) =>
    void stream(...results).then(() => response.end());
const inTurn =
  (...steps: Script[string][]): Script[string] =>
  (...args) =>
    (steps.length > 1 ? steps.shift() : steps[0])?.(...args);

describe("a stream", () => {
  test.each<[string, (response: ServerResponse) => unknown]>([
    ["is cut", (response) => response.destroy()],
    ["ends early", (response) => response.end()],
    ["turns to nonsense", (response) => response.end("data: {oops\n\n")],
    ["falls silent", () => {}],
  ])("that %s is followed by polls, and the message is not sent again", async (_title, spoil) => {
    hurry();
    let line: ServerResponse | undefined;
    const agent = await scripted({
      SendStreamingMessage({ stream }, response) {
        line = response;
        return void stream(working, artifact([{ text: "pa" }]));
      },
      GetTask: says(task("WORKING")),
    });
    const exchange = testExchange();
    const pending = agent.pay(exchange);
    await until(() => exchange.handles.length);
    spoil(line as ServerResponse);
    agent.script.GetTask = inTurn(says(task("WORKING")), says(paid));
    expect(as("ok", await pending).output).toBe("paid");
    expect([agent.messages(), exchange.handles.length]).toEqual([1, 1]);
  });

  test("that ends before it names a task is unknown", async () => {
    const agent = await scripted({ SendStreamingMessage: streams() });
    expect(brief(await agent.pay())).toBe("unknown CONNECTION_LOST");
    expect([agent.messages(), agent.context.stale]).toEqual([1, 1]);
  });

  test("that says more after its first final state is overruled, and logged", async () => {
    const agent = await scripted({
      SendStreamingMessage: streams(working, update("COMPLETED", "paid"), update("WORKING"), update("FAILED")),
    });
    expect(as("ok", await agent.pay()).output).toBe("paid");
    await until(() => agent.context.logs.length === 2);
    expect(agent.context.logs[0]).toContain("TASK_STATE_WORKING after TASK_STATE_COMPLETED");
  });

  test("cannot end our task with news of another", async () => {
    const other = { statusUpdate: { taskId: "t2", status: { state: "TASK_STATE_COMPLETED" } } };
    const agent = await scripted({ SendStreamingMessage: streams(working, other, update("FAILED")) });
    expect(brief(await agent.pay())).toBe("reported AGENT_FAILED");
  });

  test("that the agent refuses, against its card, gives way to polls for good", async () => {
    const agent = await scripted({
      SendStreamingMessage: () => error(-32004, "Streaming is not supported."),
      SendMessage: says({ task: paid }),
    });
    for (const _ of [1, 2]) as("ok", await agent.pay());
    expect(agent.requests.map(({ rpc }) => rpc)).toEqual(["SendStreamingMessage", "SendMessage", "SendMessage"]);
  });

  test("may come as one plain reply", async () => {
    as("ok", await (await scripted({ SendStreamingMessage: says({ task: paid }) })).pay());
  });
});

describe("a first reply is not final", () => {
  test.each<[string, JsonObject]>([
    ["a task that is submitted", { task: task("SUBMITTED", "Consider it done") }],
    ["a task with an artifact but no state", { task: { ...paid, status: {} } }],
    ["a message that names a running task", { message: message("Consider it done", { taskId: "t1" }) }],
  ])("if it is %s", async (_title, first) => {
    const agent = await scripted({
      SendMessage: says(first),
      GetTask: inTurn(says(task("WORKING")), says(task("FAILED", "No funds"))),
    });
    expect(await agent.pay()).toMatchObject({ problem: { cause: expect.stringContaining("No funds") } });
  });

  test("if its stream stays open, however long the silence", async () => {
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => void vi.useRealTimers());
    hurry();
    let asked: Request | undefined;
    const agent = await scripted({
      SendStreamingMessage(request) {
        asked = request;
        return void request.stream({ message: message("Consider it done", { taskId: "t1" }) });
      },
      GetTask: () => error(-32001),
    });
    const exchange = testExchange();
    const pending = agent.pay(exchange);
    await until(() => exchange.progress.length);
    vi.advanceTimersByTime(3_600_000);
    await until(() => agent.heard("GetTask").length > 1);
    await asked?.stream(working, update("FAILED", "No funds"));
    as("reported", await pending);
  });

  test("but a message with no task behind it is the result", async () => {
    const agent = await scripted({ SendStreamingMessage: streams({ message: message('{"paid":5}') }) });
    expect(as("ok", await agent.pay()).output).toEqual({ paid: 5 });
  });
});

describe("polls", () => {
  const started = { SendMessage: says(working) };

  test("go on after a cut, a 503 and a 429", async () => {
    const status =
      (code: number): Script[string] =>
      (_, response) =>
        void response.writeHead(code).end();
    const cut: Script[string] = (_, response) => void response.destroy();
    as("ok", await (await scripted({ ...started, GetTask: inTurn(cut, status(503), status(429), says(paid)) })).pay());
  });

  test.each<[string, Script[string], string]>([
    ["the task is forgotten", () => error(-32001), "TASK_NOT_FOUND"],
    ["the token expires", (_, response) => void response.writeHead(401).end(), "AUTH_REQUIRED"],
    ["the link stays down", (_, response) => void response.destroy(), "CONNECTION_LOST"],
    ["another task comes back", says({ ...paid, id: "t2" }), "BAD_REPLY"],
  ])("leave the outcome unknown when %s, and the handle finds it later", async (_title, GetTask, code) => {
    hurry();
    const [agent, exchange] = [await scripted({ ...started, GetTask }), testExchange()];
    expect(brief(await agent.pay(exchange))).toBe(`unknown ${code}`);
    agent.script.GetTask = says(paid);
    as("ok", await open(agent.url).reattach(pay, exchange.handles[0] ?? null, testExchange()));
    expect(agent.messages()).toBe(1);
  });

  test("that the agent answers are signs of life, though they show no change", async () => {
    const [agent, exchange] = [await scripted({ ...started, GetTask: says(task("WORKING")) }), testExchange()];
    const pending = agent.pay(exchange);
    await until(() => exchange.progress.length > 3);
    exchange.doDrop();
    expect(brief(await pending)).toBe("unknown NO_REPLY");
  });

  test("are signs of life beside a silent stream too", async () => {
    hurry();
    const silent: Script[string] = ({ stream }) => void stream(working);
    const [agent, exchange] = [
      await scripted({ SendStreamingMessage: silent, GetTask: says(task("WORKING")) }),
      testExchange(),
    ];
    const pending = agent.pay(exchange);
    await until(() => exchange.progress.length > 3);
    agent.script.GetTask = says(paid);
    as("ok", await pending);
  });

  test("wait as long as Retry-After says", async () => {
    const times: number[] = [];
    const GetTask: Script[string] = (_, response) =>
      times.push(performance.now()) > 1
        ? { result: paid }
        : void response.writeHead(429, { "retry-after": "0.3" }).end();
    as("ok", await (await scripted({ ...started, GetTask })).pay());
    expect(Number(times[1]) - Number(times[0])).toBeGreaterThanOrEqual(300);
  });
});

describe("a task that does not complete", () => {
  const receipt = { artifacts: [{ artifactId: "a", parts: [{ data: { receipt: 7 } }] }] };
  const toolCall = message("", { parts: [{ data: { name: "pay" }, metadata: { adk_type: "function_call" } }] });
  const stating = (state: string, effect: string): JsonObject => ({
    ...task(state),
    status: { state: `TASK_STATE_${state}`, message: message("No", { metadata: { "hostproof/effect": effect } }) },
  });

  test.each<[string, string, JsonObject]>([
    ["is rejected", "unknown", task("REJECTED")],
    ["is canceled", "unknown", task("CANCELED")],
    ["fails with a receipt", "unknown", { ...task("FAILED"), ...receipt }],
    ["fails after using a tool", "unknown", { ...task("FAILED"), history: [toolCall] }],
    ["fails with a time-out", "unknown", task("FAILED", "The bank timed out")],
    ["fails as its code threw", "unknown", task("FAILED", "Agent execution error: x is undefined")],
    ["fails plainly", "reported", task("FAILED", "No funds")],
    ["is canceled, stating no effect", "reported", stating("CANCELED", "none")],
    ["fails, stating a doubt", "unknown", stating("FAILED", "unknown")],
    ["fails, stating an effect", "rejected", stating("FAILED", "done")],
  ])("but %s between two polls is %s, after a restart too", async (_title, kind, last) => {
    const agent = await scripted({ SendMessage: says({ task: task("SUBMITTED") }), GetTask: says(last) });
    const exchange = testExchange();
    expect((await agent.pay(exchange)).kind).toBe(kind);
    expect((await open(agent.url).reattach(pay, exchange.handles[0] ?? null, testExchange())).kind).toBe(kind);
  });

  test.each<[string, JsonObject[]]>([
    ["a state", [{ task: task("SUBMITTED") }, update("REJECTED")]],
    ["a message", [{ message: message("On it") }, { task: task("REJECTED") }]],
    ["an artifact", [working, artifact([{ text: "receipt" }]), update("FAILED")]],
  ])("is unknown once its stream has shown %s", async (_title, events) => {
    as("unknown", await (await scripted({ SendStreamingMessage: streams(...events) })).pay());
  });
});

describe("a cancel", () => {
  async function canceled(script: Script) {
    const agent = await scripted({ SendMessage: says(working), GetTask: says(task("WORKING")), ...script });
    const exchange = testExchange();
    const pending = agent.pay(exchange);
    await until(() => exchange.handles.length);
    exchange.doCancel();
    await until(() => agent.heard("CancelTask").length);
    return { agent, exchange, pending };
  }

  test("that the agent ignores stays unconfirmed", async () => {
    const { agent, exchange, pending } = await canceled({ CancelTask: says(task("WORKING")) });
    const polls = agent.heard("GetTask").length;
    await until(() => agent.heard("GetTask").length > polls);
    exchange.doDrop();
    expect(brief(await pending)).toBe("unknown CANCEL_UNCONFIRMED");
  });

  test("that comes too late leaves the success standing", async () => {
    const { agent, pending } = await canceled({ CancelTask: () => error(-32002) });
    agent.script.GetTask = says(paid);
    as("ok", await pending);
  });

  test("that is lost is sent again", async () => {
    const CancelTask = inTurn((_, response) => void response.destroy(), says(task("CANCELED")));
    const { agent, pending } = await canceled({ CancelTask });
    expect(brief(await pending)).toBe("unknown CANCELED");
    expect(agent.heard("CancelTask").map(({ params }) => params.id)).toEqual(["t1", "t1"]);
  });
});

describe("an answer", () => {
  const asking = task("INPUT_REQUIRED", "Which account?");

  async function asked(script: Script) {
    const agent = await scripted({ SendMessage: says({ task: asking }) });
    const { resume } = as("question", await agent.pay());
    Object.assign(agent.script, script);
    return { agent, outcome: await agent.connection.answer(pay, resume, { account: 7 }, testExchange()) };
  }

  test("goes to its task, as data unless it is text", async () => {
    const { agent, outcome } = await asked({ GetTask: says(asking), SendMessage: says({ task: paid }) });
    as("ok", outcome);
    const sent = agent.heard("SendMessage")[1]?.params.message;
    expect(sent).toMatchObject({ taskId: "t1", contextId: "c1", parts: [{ data: { account: 7 } }] });
  });

  test.each([
    ["has ended", paid, "ok"],
    ["asks something else by now", task("INPUT_REQUIRED", "Sell everything?"), "question"],
  ])("is not sent if the task %s", async (_title, now, kind) => {
    const { agent, outcome } = await asked({ GetTask: says(now) });
    expect([outcome.kind, agent.messages()]).toEqual([kind, 1]);
  });

  test("that the agent refuses is asked for again, with the reason", async () => {
    hurry();
    const { outcome } = await asked({ GetTask: says(asking), SendMessage: () => error(-32602, "No such account") });
    expect(as("question", outcome).question.prompt).toMatch(/No such account.*\nWhich account\?/);
  });

  test("that is lost on its way is unknown, and is not sent again", async () => {
    hurry();
    const { agent, outcome } = await asked({ GetTask: says(asking), SendMessage: (_, line) => void line.destroy() });
    expect([brief(outcome), agent.messages()]).toEqual(["unknown CONNECTION_LOST", 2]);
  });

  test("can carry on from a handle and a resume of format 1", async () => {
    const agent = await scripted({ GetTask: says(asking), SendMessage: says({ task: paid }) });
    const { resume } = as("question", await agent.connection.reattach(pay, saved.handle, testExchange()));
    expect(resume).toEqual(saved.resume);
    as("ok", await agent.connection.answer(pay, saved.resume, "7", testExchange()));
  });
});

describe("a reply to a first message", () => {
  const http =
    (code: number): Script[string] =>
    (_, response) =>
      void response.writeHead(code).end("<html>");

  test.each<[string, Script[string]]>([
    ["nothing-ran AUTH_REQUIRED", http(401)],
    ["nothing-ran AUTH_REQUIRED", http(403)],
    ["nothing-ran AGENT_REFUSED", () => error(-32005)],
    ["nothing-ran AGENT_REFUSED", () => error(-32008)],
    ["nothing-ran AGENT_REFUSED", says({ task: task("REJECTED") })],
    ["unknown AGENT_REFUSED", says({ task: { ...paid, ...task("REJECTED") } })],
    ["unknown AGENT_REFUSED", says({ task: task("REJECTED", "The bank timed out") })],
    ["unknown AGENT_ERROR", () => error(-32602, "Connection reset by the bank")],
    ["unknown AGENT_ERROR", http(408)],
    ["unknown AGENT_ERROR", http(499)],
    ["unknown AGENT_ERROR", (_, response) => void response.writeHead(500).end(JSON.stringify(error(-32601)))],
    ["unknown AGENT_ERROR", (_, response) => void response.writeHead(400).end(JSON.stringify(error(-32603)))],
    ["reported AGENT_REFUSED", http(409)],
    ["reported AGENT_REFUSED", () => error(-32602)],
    ["nothing-ran AGENT_BUSY", http(429)],
    ["unknown CANCELED", says({ task: task("CANCELED") })],
    ["unknown AGENT_ERROR", () => error(-32603)],
    ["unknown AGENT_ERROR", () => error(-32004)],
    ["unknown AGENT_ERROR", http(502)],
    ["unknown BAD_REPLY", http(200)],
  ])("is %s: case %#", async (expected, SendMessage) => {
    const agent = await scripted({ SendMessage });
    expect([brief(await agent.pay()), agent.messages()]).toEqual([expected, 1]);
  });

  test("that echoes our credential does not pass it on", async () => {
    const agent = await scripted({ SendMessage: ({ headers }) => error(-32602, `Bad ${headers.authorization}`) });
    const context = testContext();
    context.secrets.headers = { authorization: "Bearer planted-secret" };
    const { problem } = as("reported", await open(agent.url, {}, context).invoke(pay, testExchange()));
    expect(problem.cause).toContain("Bad Bearer");
    expect(problem.cause).not.toContain("planted");
  });

  test.each([
    [429, "nothing-ran"],
    [503, "unknown"],
  ])("that is HTTP %i passes on its Retry-After", async (code, kind) => {
    const agent = await scripted({ SendMessage: (_, line) => void line.writeHead(code, { "retry-after": "7" }).end() });
    expect(await agent.pay()).toMatchObject({ kind, retryAfterMs: 7000 });
  });

  test("that is a 409 under our idempotency header is unknown", async () => {
    const agent = await scripted({ SendMessage: http(409) });
    as("unknown", await agent.connection.invoke({ ...pay, keyed: true, idempotencyHeader: "X-Key" }, testExchange()));
    expect(agent.requests[0]?.headers["x-key"]).toBe(pay.actionId);
  });
});
