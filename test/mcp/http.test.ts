import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ProblemError } from "../../src/common/problem.ts";
import { connect } from "../../src/communication/connect.ts";
import type { Outcome } from "../../src/communication/types.ts";
import { as, never, testContext, testExchange, until } from "../contract/tools.ts";
import { closedPort, closing, json, serve } from "../http/servers.ts";
import { http, httpPeer, write } from "./peers.ts";
import { eventStream, type Request, type Script, said, scripted } from "./scripted.ts";

const args = { key: "k", text: "t", size: 0 };

describe.each(["modern", "legacy"] as const)("a %s server that breaks off", (era) => {
  test.each<[string, Outcome["kind"], Script[string]]>([
    ["hangs up before any byte", "unknown", (_, response) => void response.destroy()],
    ["closes its stream with no response", "unknown", (_, response) => void eventStream(response).end(": hello\n\n")],
    [
      "cuts its stream",
      "unknown",
      (_, response) => void eventStream(response).write(": a\n\n", () => response.destroy()),
    ],
    ["accepts and says no more", "unknown", (_, response) => void response.writeHead(202).end()],
    [
      "sends a web page",
      "unknown",
      (_, response) => void response.writeHead(200, { "content-type": "text/html" }).end("<p>"),
    ],
    [
      "sends half of its JSON",
      "unknown",
      (_, response) => void response.writeHead(200, { "content-type": "application/json" }).end("{"),
    ],
    ["answers another id", "unknown", () => ({ ...said("paid"), id: 777 })],
    ["redirects after the work", "unknown", (_, response) => void response.writeHead(303, { location: "/mcp" }).end()],
    ["floods its JSON", "rejected", () => said("x".repeat(17 << 20))],
    ["floods its stream", "rejected", (_, response) => void eventStream(response).end(`data: ${"x".repeat(17 << 20)}`)],
  ])("%s: %s, sent once", async (_title, kind, step) => {
    const server = await scripted(era, { "tools/call": step });
    as(kind, await server.pay());
    expect(server.heard("tools/call")).toHaveLength(1);
    delete server.script["tools/call"];
    as("ok", await server.pay());
  });
});

describe("HTTP statuses", () => {
  test.each<[number, string, Outcome["kind"], string]>([
    [401, "", "nothing-ran", "AUTH_REQUIRED"],
    [403, "", "nothing-ran", "AUTH_REQUIRED"],
    [413, "", "reported", "HTTP_ERROR"],
    [400, "Bad amount", "reported", "HTTP_ERROR"],
    [429, "", "nothing-ran", "HTTP_ERROR"],
    [408, "", "unknown", "HTTP_ERROR"],
    [500, "", "unknown", "HTTP_ERROR"],
    [504, "<html>", "unknown", "HTTP_ERROR"],
    [400, '{"id":ID,"error":{"code":-32020,"message":"Header mismatch"}}', "nothing-ran", "PROTOCOL_MISMATCH"],
    [400, '{"id":ID,"error":{"code":-32603,"message":"The bank session ended"}}', "unknown", "TOOL_FAILED"],
    [404, '{"id":ID,"error":{"code":404,"message":"No such checkout session"}}', "reported", "TOOL_FAILED"],
    [403, '{"id":ID,"error":{"code":403,"message":"Over your limit"}}', "reported", "TOOL_FAILED"],
  ])("%i %s is %s", async (status, body, kind, code) => {
    const server = await scripted("legacy", {
      "tools/call": ({ id }, response) => void response.writeHead(status).end(body.replace("ID", String(id))),
    });
    expect(await server.pay()).toMatchObject({ kind, problem: { code } });
    expect(server.heard("tools/call")).toHaveLength(1);
  });

  const refusingFirstSession = (status: number, body = ""): Script => ({
    "tools/call": ({ headers }, response) =>
      headers["mcp-session-id"] === "s1" ? void response.writeHead(status).end(body) : said("paid"),
  });
  const sessionsOf = (calls: Request[]): unknown[] => calls.map(({ headers }) => headers["mcp-session-id"]);

  test.each([
    [410, ""],
    [400, "Bad Request: No valid session ID provided"],
  ])("after %i %s a new session is opened, and only a read is sent again", async (status, body) => {
    const server = await scripted("legacy", refusingFirstSession(status, body));
    as("reported", await server.pay());
    expect(server.heard("tools/call")).toHaveLength(1);
    as("ok", await server.pay());
    const other = await scripted("legacy", refusingFirstSession(status, body));
    as("ok", await other.connection.invoke({ ...write("pay"), effect: "read" }, testExchange()));
  });

  test("404 for a known session proves that nothing ran, so the call goes to a new one", async () => {
    const server = await scripted("legacy", refusingFirstSession(404));
    as("ok", await server.pay());
    expect(server.context.stale).toBeGreaterThan(0);
    expect(sessionsOf(server.heard("tools/call"))).toEqual(["s1", "s2"]);
  });

  test("a server that forgets every session gets two tries", async () => {
    const server = await scripted("legacy", { "tools/call": (_, response) => void response.writeHead(404).end() });
    expect(as("nothing-ran", await server.pay()).problem.code).toBe("SESSION_EXPIRED");
    expect(sessionsOf(server.heard("tools/call"))).toEqual(["s1", "s2"]);
  });

  test("503 for a known session proves nothing, and only the next call opens a new one", async () => {
    const server = await scripted("legacy", refusingFirstSession(503));
    as("unknown", await server.pay());
    expect(server.context.stale).toBe(1);
    as("ok", await server.pay());
    expect(sessionsOf(server.heard("tools/call"))).toEqual(["s1", "s2"]);
  });

  test("describe asks for a sign-in too, and tries no other transport", async () => {
    const server = await serve((_seen, response) => response.writeHead(401).end());
    const described = await closing(connect(http(server.url), testContext())).describe(never);
    expect(described).toMatchObject({ ok: false, problem: { code: "AUTH_REQUIRED" } });
    expect(server.seen).toHaveLength(1);
  });
});

describe("links", () => {
  test("a stream that is cut after an event id is resumed, not resent", async () => {
    const server = await scripted("legacy", {
      "tools/call": (_, response) => void eventStream(response).end("id: e1\nretry: 5\ndata: \n\n"),
      GET({ headers }, response) {
        const reply = { jsonrpc: "2.0", id: server.heard("tools/call")[0]?.id, ...said("paid") };
        if (headers["last-event-id"] === "e1") eventStream(response).end(`data: ${JSON.stringify(reply)}\n\n`);
        else response.writeHead(405).end();
        return undefined;
      },
    });
    expect(as("ok", await server.pay()).text).toBe("paid");
    expect(server.heard("tools/call")).toHaveLength(1);
  });

  test("a server that is gone when its stream should be resumed leaves the call unknown", async () => {
    const server = await scripted("legacy", {
      "tools/call": (_, response) =>
        void eventStream(response).write("id: e1\ndata: \n\n", () => setTimeout(server.stop, 50)),
    });
    as("unknown", await server.pay());
  });

  test("a tool's log is a sign of life only once it has reported progress", async () => {
    const server = await scripted("legacy", {
      "tools/call"({ id }, response) {
        const log = { method: "notifications/message", params: { level: "info", data: "working" } };
        const progress = {
          method: "notifications/progress",
          params: { progressToken: id, progress: 1, message: "one" },
        };
        const events = [log, progress, log, { id, ...said("paid") }];
        eventStream(response).end(
          events.map((it) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...it })}\n\n`).join(""),
        );
        return undefined;
      },
    });
    const exchange = testExchange();
    as("ok", await server.connection.invoke(write("pay"), exchange));
    expect(exchange.progress).toEqual([{ message: "one" }, {}]);
  });

  test("a write hears a success that follows its cancel", async () => {
    let succeed = (): void => {};
    const server = await scripted("legacy", {
      "tools/call"({ id }, response) {
        succeed = () => json(response, { jsonrpc: "2.0", id, ...said("paid") });
        return undefined;
      },
    });
    const exchange = testExchange();
    const pending = server.connection.invoke(write("pay"), exchange);
    await until(() => server.heard("tools/call").length);
    exchange.doCancel();
    await until(() => server.heard("notifications/cancelled").length);
    expect(server.heard("notifications/cancelled")[0]?.params.requestId).toBe(server.heard("tools/call")[0]?.id);
    succeed();
    as("ok", await pending);
  });

  test("one broken call leaves another in flight alone", async () => {
    let succeed: (() => void) | undefined;
    const server = await scripted("legacy", {
      "tools/call"({ id }, response) {
        if (succeed) response.destroy();
        succeed ??= () => json(response, { jsonrpc: "2.0", id, ...said("paid") });
        return undefined;
      },
    });
    const first = server.pay();
    await until(() => succeed);
    as("unknown", await server.pay());
    expect(server.heard("DELETE")).toHaveLength(0);
    succeed?.();
    as("ok", await first);
    await until(() => server.heard("DELETE").length);
  });

  test.each(["modern", "legacy", "sse"] as const)(
    "a %s server's changes and losses make the listing stale",
    async (kind) => {
      const peer = await httpPeer(kind);
      onTestFinished(peer.stop);
      const reasons: unknown[] = [];
      const connection = closing(peer.connect(testContext({ onStale: (reason) => void reasons.push(reason) })));
      await connection.describe(never);
      expect(reasons).toEqual([]);
      await until(() => peer.toolsChanged() ?? reasons.length);
      expect(reasons[0]).toBe("changed");
      await connection.describe(never);
      reasons.length = 0;
      peer.cut();
      await until(() => reasons.length);
      as("ok", await connection.invoke(write("pay", args), testExchange()));
    },
  );

  test("a listing goes stale with time", async () => {
    const server = await scripted("modern");
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    await server.connection.describe(never);
    expect(server.context.stale).toBe(0);
    vi.advanceTimersByTime(300_000);
    expect(server.context.stale).toBe(1);
  });

  test("describe outlives a restart of the server, and close ends the session", async () => {
    const peer = await httpPeer("legacy");
    onTestFinished(peer.stop);
    const connection = peer.connect(testContext());
    await connection.describe(never);
    peer.sessions.clear();
    expect((await connection.describe(never)).ok).toBe(true);
    expect(peer.sessions.size).toBe(1);
    await connection.close();
    await until(() => peer.sessions.size === 0);
  });

  test("a named transport is the only one tried", async () => {
    const peer = await httpPeer("sse");
    onTestFinished(peer.stop);
    const describeBy = (transport: "http" | "sse") =>
      closing(connect(http(peer.url, { transport }), testContext())).describe(never);
    expect([(await describeBy("http")).ok, (await describeBy("sse")).ok]).toEqual([false, true]);
  });

  test("an old SSE server cannot send our calls to another origin", async () => {
    const other = await serve((_seen, response) => response.end());
    const server = await serve((_seen, response) =>
      eventStream(response).write(`event: endpoint\ndata: ${other.url}/\n\n`),
    );
    const connection = closing(connect(http(server.url, { transport: "sse" }), testContext()));
    as("nothing-ran", await connection.invoke(write("pay"), testExchange()));
    expect(other.seen).toEqual([]);
  });

  test("a bad url, a closed port, a web site and a locked vault are each named", async () => {
    const site = await serve((_seen, response) => response.writeHead(404).end("<html>"));
    const locked = testContext();
    locked.vault.read = () => {
      throw new ProblemError({ code: "VAULT_LOCKED", cause: "It is locked.", remedy: "Unlock it." });
    };
    const codeAt = async (url: string, context = testContext()): Promise<string> =>
      as("nothing-ran", await closing(connect(http(url), context)).invoke(write("pay"), testExchange())).problem.code;
    expect(await codeAt("not a url")).toBe("BAD_URL");
    expect(await codeAt(`http://127.0.0.1:${await closedPort()}`)).toBe("ENTITY_UNREACHABLE");
    expect(await codeAt(site.url)).toBe("HTTP_ERROR");
    expect(await codeAt(site.url, locked)).toBe("VAULT_LOCKED");
  });

  test("the SDK's server accepts our header arguments, and its output check is no failure of the tool", async () => {
    const peer = await httpPeer("modern");
    onTestFinished(peer.stop);
    const connection = closing(peer.connect(testContext()));
    for (const region of ["eu", " Zürich\r\nX: y", "", "=?base64?x?="]) {
      expect(as("ok", await connection.invoke(write("routed", { region }), testExchange())).output).toEqual({
        text: region,
      });
    }
    as("rejected", await connection.invoke(write("badOutput", args), testExchange()));
    expect(await peer.count("paid", "k")).toBe(1);
    expect(as("nothing-ran", await connection.invoke(write("nope"), testExchange())).problem.code).toBe("UNKNOWN_TOOL");
  });
});
