// What a failure proves: one table, and each protocol's ways of showing each row.
import type { ServerResponse } from "node:http";
import { Metadata, status } from "@grpc/grpc-js";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/communication/connect.ts";
import type { Call, Endpoint, Outcome } from "../../src/communication/types.ts";
import { Refused } from "../../src/index.ts";
import { closing } from "../http/servers.ts";
import { as, never, testContext, testExchange } from "./tools.ts";
import { a2aPeer, grpcPeer, mcpPeer, member, type RpcHandler, restPeer } from "./wire-peers.ts";

const table = {
  "the connection is refused": "nothing-ran",
  "it wants a sign-in": "nothing-ran",
  "it asks for a wait of 2 s": "nothing-ran",
  "it has no such method": "nothing-ran",
  "a task is rejected at once": "nothing-ran",
  "it says no": "reported",
  "a conflict": "reported",
  "a task fails with no artifact": "reported",
  "it breaks, and states that it did nothing": "reported",
  "an internal error": "unknown",
  "a time-out further on": "unknown",
  "a conflict under an idempotency key": "unknown",
  "a no that tells of a time-out": "unknown",
  "the link is lost": "unknown",
  "a task fails after an artifact": "unknown",
  "a task is rejected after it began": "unknown",
  "a task is canceled after it began": "unknown",
  "it says no, and states that it does not know": "unknown",
  "it says no, and states that it did something": "rejected",
} as const satisfies Record<string, Outcome["kind"]>;

type Row = keyof typeof table;

/** Starts a peer that shows the row, and tells `heard` of each call that reaches it. */
type Start = (heard: () => void) => Promise<{ endpoint: Endpoint; stop?(): Promise<void> }>;
type Way = [row: Row, how: string, start: Start];
type HttpStep = (response: ServerResponse) => undefined;

const [no, late] = ["The card has expired", "The bank timed out"];
const stating = (effect: string): object => ({ "hostproof/effect": effect });
const rpcError = (code: number, message: string): string => member("error", { code, message });

function overHttp(start: (step: HttpStep) => Start): Way[] {
  const way = (row: Row, code: number, body = "", headers = {}): Way => [
    row,
    `HTTP ${code}`,
    start((response) => void response.writeHead(code, headers).end(body)),
  ];
  const cut = start((response) => void response.destroy());
  return [
    ["the connection is refused", "a closed port", cut],
    ["the link is lost", "a cut socket", cut],
    way("it wants a sign-in", 401),
    way("it asks for a wait of 2 s", 429, "", { "retry-after": "2" }),
    ...[400, 402, 422].map((code) => way("it says no", code, no)),
    way("a conflict", 409),
    way("a conflict under an idempotency key", 409),
    way("a no that tells of a time-out", 400, late),
    ...[500, 502, 503].map((code) => way("an internal error", code, "Nothing was charged")),
    ...[408, 499, 504].map((code) => way("a time-out further on", code)),
  ];
}

/** `first` answers the call, and `later` each look at its task. */
const replying =
  (peer: (handler: RpcHandler) => ReturnType<Start>, isCall: RegExp) =>
  (first: string | HttpStep, later?: string): Start =>
  (heard) =>
    peer((body, response) => {
      if (!isCall.test(JSON.parse(body).method)) return later ?? rpcError(-32601, "Method not found");
      heard();
      return typeof first === "string" ? first : first(response);
    });

function mcpWays(): Way[] {
  const mcp = replying((handler) => mcpPeer([{ name: "pay" }], handler), /^tools\/call$/);
  const toolError = (text: string, _meta?: object): Start =>
    mcp(member("result", { isError: true, content: [{ type: "text", text }], _meta }));
  const task = (end: object): Start =>
    mcp(member("result", { resultType: "task", taskId: "t" }), member("result", end));
  return [
    ...overHttp(mcp),
    ["it has no such method", "-32601", mcp(rpcError(-32601, "Method not found"))],
    ["it says no", "isError", toolError(no)],
    ["it says no", "-32602", mcp(rpcError(-32602, no))],
    ["an internal error", "-32603", mcp(rpcError(-32603, no))],
    ["a time-out further on", "-32001", mcp(rpcError(-32001, ""))],
    ["a no that tells of a time-out", "isError", toolError(late)],
    ["a task fails with no artifact", "failed", task({ status: "failed", error: { code: -32602, message: no } })],
    ["a task is canceled after it began", "cancelled", task({ status: "cancelled" })],
    ["it breaks, and states that it did nothing", "_meta", toolError(late, stating("none"))],
    ["it says no, and states that it does not know", "_meta", toolError(no, stating("unknown"))],
    ["it says no, and states that it did something", "_meta", toolError(no, stating("done"))],
  ];
}

function a2aWays(): Way[] {
  const a2a = replying((handler) => a2aPeer(["pay"], handler), /^SendMessage$/);
  const task = (state: string, text = no, metadata?: object): object => ({
    id: "t",
    contextId: "c",
    status: {
      state: `TASK_STATE_${state}`,
      message: { messageId: "m", role: "ROLE_AGENT", parts: [{ text }], metadata },
    },
  });
  const ending = (end: object): Start => a2a(member("result", { task: task("WORKING") }), member("result", end));
  const artifacts = [{ artifactId: "a", parts: [{ data: { receipt: 7 } }] }];
  return [
    ...overHttp(a2a),
    ["it has no such method", "-32601", a2a(rpcError(-32601, "Method not found"))],
    ["a task is rejected at once", "rejected", a2a(member("result", { task: task("REJECTED") }))],
    ["it says no", "-32602", a2a(rpcError(-32602, no))],
    ["an internal error", "-32603", a2a(rpcError(-32603, no))],
    ["a no that tells of a time-out", "failed", ending(task("FAILED", late))],
    ["a task fails with no artifact", "failed", ending(task("FAILED"))],
    ["a task fails after an artifact", "failed", ending({ ...task("FAILED"), artifacts })],
    ["a task is rejected after it began", "rejected", ending(task("REJECTED"))],
    ["a task is canceled after it began", "canceled", ending(task("CANCELED"))],
    ["it breaks, and states that it did nothing", "metadata", ending(task("FAILED", late, stating("none")))],
    ["it says no, and states that it does not know", "metadata", ending(task("FAILED", no, stating("unknown")))],
    ["it says no, and states that it did something", "metadata", ending(task("FAILED", no, stating("done")))],
  ];
}

const restWays = (): Way[] =>
  overHttp(
    (step) => (heard) =>
      restPeer({ "/pay": { post: { operationId: "pay" } } }, (_, response) => {
        heard();
        step(response);
      }),
  );

function grpcWays(): Way[] {
  const way = (row: Row, code: status, details = no, trailers: Record<string, string> = {}): Way => [
    row,
    status[code],
    (heard) =>
      grpcPeer((_method, _request, done) => {
        heard();
        done({ code, details, metadata: Metadata.fromHttp2Headers(trailers) });
      }),
  ];
  const cut: Start = async (heard) => {
    const peer = await grpcPeer(() => {
      heard();
      peer.cut();
    });
    return peer;
  };
  return [
    ["the connection is refused", "a closed port", cut],
    ["the link is lost", "a cut socket", cut],
    ["it has no such method", "no handler", () => grpcPeer(() => {}, [])],
    way("it wants a sign-in", status.UNAUTHENTICATED),
    way("it asks for a wait of 2 s", status.RESOURCE_EXHAUSTED, no, { "grpc-retry-pushback-ms": "2000" }),
    ...[status.INVALID_ARGUMENT, status.NOT_FOUND, status.FAILED_PRECONDITION].map((code) => way("it says no", code)),
    way("a conflict", status.ALREADY_EXISTS),
    way("a conflict under an idempotency key", status.ABORTED),
    way("a no that tells of a time-out", status.FAILED_PRECONDITION, late),
    ...[status.INTERNAL, status.UNKNOWN, status.UNAVAILABLE, status.DATA_LOSS].map((code) =>
      way("an internal error", code),
    ),
    ...[status.DEADLINE_EXCEEDED, status.CANCELLED].map((code) => way("a time-out further on", code)),
  ];
}

function functionWays(): Way[] {
  const throwing =
    (error: unknown): Start =>
    async (heard) => {
      const run = (): never => {
        heard();
        throw error;
      };
      return { endpoint: { kind: "functions", functions: { pay: { run } } } };
    };
  return [
    ["it has no such method", "no function", async () => ({ endpoint: { kind: "functions", functions: {} } })],
    ["it says no", "Refused", throwing(new Refused(no))],
    ["it breaks, and states that it did nothing", "Refused", throwing(new Refused(late))],
    ["an internal error", "an Error", throwing(new Error(no))],
    ["an internal error", "a thrown string", throwing(no)],
    ["a time-out further on", "a TimeoutError", throwing(new DOMException("", "TimeoutError"))],
  ];
}

describe.each<[string, Pick<Call, "name" | "args">, Way[]]>([
  ["MCP", { name: "pay", args: {} }, mcpWays()],
  ["A2A", { name: "pay", args: { text: "Pay 5" } }, a2aWays()],
  ["REST", { name: "pay", args: {} }, restWays()],
  ["gRPC", { name: "Peer.Take", args: {} }, grpcWays()],
  ["a function", { name: "pay", args: {} }, functionWays()],
])("%s", (_protocol, call, ways) => {
  test.each(ways)("%s (%s)", async (row, _how, start) => {
    let calls = 0;
    const peer = await start(() => calls++);
    if (row === "the connection is refused") await peer.stop?.();
    const connection = closing(connect(peer.endpoint, testContext()));
    await connection.describe(never);
    const keyed = row === "a conflict under an idempotency key";
    const outcome = await connection.invoke({ ...call, effect: "write", actionId: "a", keyed }, testExchange());
    as(table[row], outcome);
    if (row === "it asks for a wait of 2 s") expect(outcome).toMatchObject({ retryAfterMs: 2000 });
    if (table[row] !== "nothing-ran") expect(calls).toBe(1);
  });
});
