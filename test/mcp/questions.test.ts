import { describe, expect, onTestFinished, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import type { Outcome } from "../../src/communication/types.ts";
import { as, stored, testContext, testExchange, until } from "../contract/tools.ts";
import saved from "../fixtures/formats/mcp-v1.json" with { type: "json" };
import { closing } from "../http/servers.ts";
import { httpPeer, write } from "./peers.ts";
import { said, scripted } from "./scripted.ts";

const elicit = (params: JsonObject): JsonObject => ({ method: "elicitation/create", params });
const page = { mode: "url", message: "Approve it.", url: "https://bänk.example/approve" };

function asking(inputRequests: JsonObject) {
  const round = { result: { resultType: "input_required", inputRequests, requestState: "opaque" } };
  return scripted("modern", { "tools/call": ({ params }) => (params.requestState ? said("paid") : round) });
}

describe("rounds", () => {
  test("several questions are asked in turn and sent together, with defaults and the server's state", async () => {
    const properties = { name: { type: "string" }, age: { type: "integer", default: 30 } };
    const form = { message: "Who?", requestedSchema: { type: "object", properties, required: ["name", "age"] } };
    const server = await asking({
      who: elicit(form),
      page: elicit(page),
      sure: elicit({ message: "Sure?" }),
      roots: { method: "roots/list" },
    });
    const who = as("question", await server.pay());
    expect(who.question).toEqual({ prompt: "Who?", schema: { type: "object", properties, required: ["name"] } });
    const visit = as("question", await server.answer(stored(who.resume), { name: "Ann" }));
    expect(visit.question.prompt).toContain("https://xn--bnk-qla.example/approve");
    const sure = as("question", await server.answer(stored(visit.resume), true));
    as("ok", await server.answer(stored(sure.resume), false));
    expect(server.heard("tools/call")).toHaveLength(2);
    expect(server.heard("tools/call")[1]?.params).toMatchObject({
      requestState: "opaque",
      inputResponses: {
        who: { action: "accept", content: { name: "Ann", age: 30 } },
        page: { action: "accept" },
        sure: { action: "decline" },
        roots: { roots: [] },
      },
    });
  });

  test.each([null, "decline"])("%j declines a form", async (value) => {
    const requestedSchema = { type: "object", properties: { name: { type: "string", default: "Ann" } } };
    const server = await asking({ who: elicit({ message: "Who?", requestedSchema }) });
    await server.answer(as("question", await server.pay()).resume, value);
    expect(server.heard("tools/call")[1]?.params.inputResponses).toEqual({ who: { action: "decline" } });
  });

  test("a round without a question is continued unasked", async () => {
    const server = await asking({});
    as("ok", await server.pay());
    expect(server.heard("tools/call").map(({ params }) => params.requestState)).toEqual([undefined, "opaque"]);
  });

  test("an address that is no web page is not shown", async () => {
    const server = await asking({ page: elicit({ ...page, url: "javascript:alert(1)" }) });
    expect(as("question", await server.pay()).question.prompt).not.toContain("javascript");
  });

  test("abandoning sends nothing", async () => {
    const server = await asking({ page: elicit(page) });
    const { resume } = as("question", await server.pay());
    as("reported", await server.connection.abandon(write("pay"), resume, testExchange()));
    expect(server.heard("tools/call")).toHaveLength(1);
  });

  test("an answer that cannot be delivered never claims that nothing ran", async () => {
    const server = await asking({ page: elicit(page) });
    const { resume } = as("question", await server.pay());
    await server.stop();
    as("reported", await server.answer(resume, true));
  });

  test("an answer that meets a sign-in is kept for afterwards", async () => {
    const server = await asking({ page: elicit(page) });
    const { resume } = as("question", await server.pay());
    server.script["tools/call"] = (_, response) => void response.writeHead(401).end();
    const signIn = as("question", await server.answer(resume, true));
    expect(signIn.question.signIn).toBe(true);
    delete server.script["tools/call"];
    as("ok", await server.answer(stored(signIn.resume), "done"));
    expect(server.heard("tools/call")[2]?.params.inputResponses).toEqual({ page: { action: "accept" } });
  });

  test("an older server that wants a page visited first is called again only on a yes", async () => {
    const server = await scripted("legacy", {
      "tools/call": () => ({ error: { code: -32042, message: "Visit", data: { elicitations: [page] } } }),
    });
    const { question, resume } = as("question", await server.pay());
    expect(question.live).toBeUndefined();
    delete server.script["tools/call"];
    as("reported", await server.answer(resume, false));
    expect(server.heard("tools/call")).toHaveLength(1);
    as("ok", await server.answer(resume, true));
  });

  test("a resume of version 1 is read, and a newer one is named", async () => {
    const server = await asking({});
    as("ok", await server.answer(saved.resume, "Ann"));
    expect(server.heard("tools/call")[0]?.params.inputResponses).toEqual({
      a: { action: "decline" },
      b: { action: "accept", content: { name: "Ann" } },
    });
    expect(as("unknown", await server.answer({ ...saved.resume, version: 2 }, "Ann")).problem.code).toBe(
      "VERSION_NEWER",
    );
  });

  test("on Streamable HTTP, live questions of concurrent calls keep to their own call", async () => {
    const peer = await httpPeer("legacy");
    onTestFinished(peer.stop);
    const connection = closing(peer.connect(testContext()));
    const colours = ["red", "green", "blue"];
    const answered = colours.map(async (key) => {
      const call = write("ask", { key, text: "", size: 0 });
      const { question, resume } = as("question", await connection.invoke(call, testExchange()));
      expect(question.prompt).toBe("Which colour?");
      return as("ok", await connection.answer(call, resume, key, testExchange())).output;
    });
    expect(await Promise.all(answered)).toEqual(colours.map((text) => ({ text })));
  });
});

describe("tasks", () => {
  async function onSdk(tool: string) {
    const peer = await httpPeer("modern");
    onTestFinished(peer.stop);
    const [open, call] = [() => closing(peer.connect(testContext())), write(tool, { key: "k", text: "", size: 0 })];
    return { peer, open, call, first: await open().invoke(call, testExchange()) };
  }

  test("a task's questions can be answered from other connections", async () => {
    const { peer, open, call, first } = await onSdk("taskAsk");
    const second = as(
      "question",
      await open().answer(call, stored(as("question", first).resume), "red", testExchange()),
    );
    expect(as("ok", await open().answer(call, stored(second.resume), "blue", testExchange())).output).toEqual({
      text: "red blue",
    });
    expect([await peer.count("started", "k"), await peer.count("paid", "k")]).toEqual([1, 1]);
  });

  test("abandoning a task's question cancels the task", async () => {
    const { peer, open, call, first } = await onSdk("taskAsk");
    as("unknown", await open().abandon(call, as("question", first).resume, testExchange()));
    expect([await peer.count("stopped", "k"), await peer.count("paid", "k")]).toEqual([1, 0]);
  });

  test("a task that fails with an internal error is in doubt, in the server's words", async () => {
    expect(as("unknown", (await onSdk("taskFail")).first).problem.cause).toContain("out of stock");
  });

  test.each<[Outcome["kind"], JsonObject]>([
    ["ok", { result: { status: "completed", ...said("paid") } }],
    ["reported", { result: { status: "completed", result: { isError: true } } }],
    ["unknown", { result: { status: "cancelled" } }],
    ["reported", { result: { status: "cancelled", _meta: { "hostproof/effect": "none" } } }],
    ["reported", { result: { status: "failed", statusMessage: "The card has expired" } }],
    ["unknown", { result: { status: "failed", statusMessage: "The bank timed out" } }],
    ["reported", { result: { status: "failed", error: { code: -32022, message: "Looks unsent" } } }],
    ["unknown", { result: { status: "completed" } }],
    ["unknown", { error: { code: -32602, message: "Task not found" } }],
  ])("a handle of version 1 is %s after %j", async (kind, reply) => {
    const server = await scripted("modern", { "tasks/get": () => reply });
    as(kind, await server.connection.reattach(write("pay"), saved.handle, testExchange()));
    expect(server.heard("tasks/get")[0]?.params.taskId).toBe("t-1");
    expect(server.heard("tools/call")).toEqual([]);
  });

  test("a lost poll is made again", async () => {
    const server = await scripted("modern", {
      "tools/call": () => ({ result: { resultType: "task", taskId: "t", status: "working" } }),
      "tasks/get": (_, response) =>
        server.heard("tasks/get").length < 2
          ? void response.destroy()
          : { result: { status: "completed", ...said("paid") } },
    });
    as("ok", await server.pay());
    expect(server.heard("tools/call")).toHaveLength(1);
  });

  test("polls that are throttled do not lose a task", async () => {
    const server = await scripted("modern", {
      "tasks/get": (_, response) =>
        server.heard("tasks/get").length <= 5
          ? void response.writeHead(429, { "retry-after": "0" }).end()
          : { result: { status: "completed", ...said("paid") } },
    });
    as("ok", await server.connection.reattach(write("pay"), saved.handle, testExchange()));
  });

  test("a task that ignores its cancel is followed to its success", async () => {
    let task: JsonObject = { status: "working", pollIntervalMs: 1 };
    const server = await scripted("modern", {
      "tasks/get": () => ({ result: task }),
      "tasks/cancel": () => ({ result: {} }),
    });
    const exchange = testExchange();
    exchange.doCancel();
    const pending = server.connection.reattach(write("pay"), saved.handle, exchange);
    await until(() => server.heard("tasks/get").length > 2);
    task = { status: "completed", ...said("paid") };
    as("ok", await pending);
    expect(server.heard("tasks/cancel")).toHaveLength(1);
  });

  test("a question that is still shown after its answer is not asked twice", async () => {
    const waiting = { status: "input_required", inputRequests: { sure: elicit({ message: "Sure?" }) } };
    const server = await scripted("modern", {
      "tasks/get": () => ({
        result: server.heard("tasks/get").length < 4 ? waiting : { status: "completed", ...said("paid") },
      }),
      "tasks/update": () => ({ result: {} }),
    });
    const { resume } = as("question", await server.connection.reattach(write("pay"), saved.handle, testExchange()));
    as("ok", await server.answer(resume, true));
    expect(server.heard("tasks/update")).toHaveLength(1);
  });

  test("a task that wants sampling is canceled", async () => {
    const waiting = { status: "input_required", inputRequests: { a: { method: "sampling/createMessage" } } };
    const server = await scripted("modern", {
      "tasks/get": () => ({ result: server.heard("tasks/cancel").length ? { status: "cancelled" } : waiting }),
    });
    const outcome = await server.connection.reattach(write("pay"), saved.handle, testExchange());
    expect(as("unknown", outcome).problem.cause).toContain("other than a person's answer");
  });
});
