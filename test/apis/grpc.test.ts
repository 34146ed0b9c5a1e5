import { ServerCredentials, status } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test } from "vitest";
import { attachmentOf } from "../../src/common/file.ts";
import type { JsonObject } from "../../src/common/json.ts";
import { ExactNumber } from "../../src/common/number.ts";
import { connectGrpc } from "../../src/communication/grpc/index.ts";
import type { Connection, GrpcEndpoint } from "../../src/communication/types.ts";
import { as, testContext, testExchange } from "../contract/tools.ts";
import { identity, writeFiles } from "../http/certificates.ts";
import { Counts, closedPort, closing } from "../http/servers.ts";
import { brief, callOf, fits, invoke, offer, profile, refusal } from "./calls.ts";
import { shopProto, startShop } from "./grpc-shop.ts";

const open = (port: number, more: Partial<GrpcEndpoint> = {}, context = testContext()): Connection =>
  closing(
    connectGrpc({ kind: "grpc", proto: shopProto, url: `grpc://127.0.0.1:${port}`, headers: {}, ...more }, context),
  );

async function shop(options?: Parameters<typeof startShop>[1]): ReturnType<typeof startShop> {
  const server = await startShop(new Counts(), options);
  onTestFinished(server.stop);
  return server;
}
const reading = async (files: Record<string, string | Buffer>): Promise<Connection> =>
  open(await closedPort(), { proto: writeFiles(files) });

describe("a .proto file", () => {
  test("gives Service.Method, with its comment and its effect, and leaves out client streams", async () => {
    const { offers, warnings } = await profile(open(await closedPort()));
    expect(offers.map(({ name, effect }) => `${name} ${effect}`)).toEqual([
      "Shop.Act write",
      "Shop.Mirror read",
      "Shop.Refuse idempotent",
      "Shop.Count write",
      "Shop.Unserved write",
    ]);
    expect(offers[0]?.description).toBe("Does what its request names.");
    expect(offers[1]?.inputSchema).toMatchObject({ properties: { account_id: { description: "Who pays." } } });
    expect(warnings).toMatchObject([{ cause: expect.stringContaining("Shop.Upload") }]);
  });

  test("may be UTF-16 with CRLF, and import from beside it; a missing type spoils only its method", async () => {
    const main = `\uFEFFsyntax = "proto2";\r\nimport "b.proto"; import "gone.proto";\r\nservice S { rpc A(B) returns (B); rpc Z(Gone) returns (B); }`;
    const files = { "a.proto": Buffer.from(main, "utf16le"), "b.proto": "message B { required string id = 1; }" };
    const connection = await reading(files);
    const { offers, warnings } = await profile(connection);
    expect(offers).toMatchObject([{ name: "S.A", inputSchema: { required: ["id"] } }]);
    expect(warnings).toMatchObject([{ remedy: expect.stringContaining("gone.proto") }]);
    expect(brief(await invoke(connection, "S.A"))).toBe("nothing-ran BAD_ARGUMENT");
  });

  test("that is broken, empty or missing is refused with its place", async () => {
    const broken = await refusal(await reading({ "a.proto": 'syntax = "proto3";\n\nmessage A { string = 1; }' }));
    expect(broken).toMatchObject({ code: "PROTO_INVALID", file: expect.stringContaining("a.proto"), line: 3 });
    expect((await refusal(await reading({ "a.proto": "" }))).cause).toContain("no service");
    expect((await refusal(open(await closedPort(), { proto: `${shopProto}.gone` }))).code).toBe("FILE_UNREADABLE");
  });
});

describe("messages", () => {
  const blank = { account_id: 0, quantity: 0, speed: "SLOW", parts: [], notes: {}, photo: "", price: 0, weight: 0 };
  const id = "1234567890123456789";

  test("of every kind go and come back, and fit their schemas", async () => {
    const server = await shop();
    const connection = open(server.port);
    const order = {
      account_id: "9223372036854775807",
      quantity: 4_000_000_000,
      speed: "FAST",
      parts: [{ ...blank, account_id: -5, limit: 0 }],
      notes: { "9007199254740993": "big", "-1": "small", "12345678": "eight digits" },
      photo: "AAH/",
      voucher: "",
      gift: false,
      due: "2030-01-31T09:00:00.250Z",
      hold: "-0.500s",
      extra: { a: [1, null, { b: "", c: false }], constructor: 0 },
      limit: 7,
      price: 80.5,
      weight: 0.1,
      mask: { paths: ["account_id", "line_1"] },
      attached: { type_url: "example.org/Undeclared", value: "AAE=" },
    };
    const { output } = as("ok", await invoke(connection, "Shop.Mirror", order));
    expect(output).toEqual(order);
    expect(server.orders[0]).toMatchObject({
      account_id: order.account_id,
      due: { seconds: "1896080400", nanos: 250e6 },
    });
    const { inputSchema, outputSchema } = await offer(connection, "Shop.Mirror");
    expect([fits(inputSchema, order), fits(outputSchema, output)]).toEqual([true, true]);
    expect([fits(inputSchema, { accountId: 1 }), fits(inputSchema, { parts: [{ x: 1 }] })]).toEqual([false, false]);
    expect(as("ok", await invoke(connection, "Shop.Mirror")).output).toEqual(blank);
  });

  test.each<[JsonObject, string]>([
    [{ accountId: 1 }, 'Did you mean "account_id"?'],
    [{ parts: [{ constructor: 1 }] }, 'no field "constructor"'],
    [{ account_id: 2 ** 53 }, "all its digits"],
    [{ account_id: "9223372036854775808" }, "account_id: out of range"],
    [{ quantity: -1 }, "quantity: out of range"],
    [{ quantity: 1.5 }, "whole number"],
    [{ speed: "WARP" }, "speed: unknown enum value"],
    [{ card: "a", voucher: "b" }, "oneof payment"],
    [{ parts: [{ gift: "false" }] }, "gift: expected boolean"],
    [{ notes: { x: "y" } }, "map key"],
    [{ photo: "not base64!" }, "base64"],
    [{ due: "2030-02-30T00:00:00Z" }, "invalid timestamp"],
    [{ quantity: new ExactNumber("1.00000000000000000001") }, "whole number"],
    [{ parts: [{ price: new ExactNumber("0.12345678901234567890") }] }, '"parts[0].price" has more digits'],
    [{ weight: 16_777_217 }, "than a float holds"],
    [{ extra: { ids: [new ExactNumber(id)] } }, '"extra.ids.0" has more digits'],
    [{ card: new ExactNumber(id) }, "must not be a number"],
    [{ card: "\ud800" }, "surrogate"],
  ])("%j is refused unsent", async (args, words) => {
    const server = await shop();
    const { problem } = as("nothing-ran", await invoke(open(server.port), "Shop.Mirror", args));
    expect(`${problem.cause} ${problem.remedy}`).toContain(words);
    expect(server.orders).toEqual([]);
  });

  test("take an exact number for a 64-bit integer", async () => {
    const server = await shop();
    const { output } = as("ok", await invoke(open(server.port), "Shop.Mirror", { account_id: new ExactNumber(id) }));
    expect([server.orders, output]).toMatchObject([[{ account_id: id }], { account_id: id }]);
  });

  test("take a file for bytes alone, and give bytes as a file too", async () => {
    const connection = open((await shop()).port);
    const { file, bytes } = attachmentOf(Buffer.from([0, 1, 255]));
    const send = (args: JsonObject) =>
      connection.invoke({ ...callOf("Shop.Mirror", args), files: new Map([[file.hash, bytes]]) }, testExchange());
    expect(await send({ parts: [{ photo: file }] })).toMatchObject({
      output: { parts: [{ photo: "AAH/" }] },
      files: [{ file: { ...file, name: "parts[0].photo" }, bytes }],
    });
    expect(brief(await send({ card: file }))).toBe("nothing-ran BAD_ARGUMENT");
    expect(brief(await send({ extra: { file } }))).toBe("nothing-ran BAD_ARGUMENT");
  });

  test("that the .proto file does not describe are not passed off as whole", async () => {
    const { port } = await shop();
    const context = testContext();
    const act = (reply: string) => {
      const text = `syntax = "proto3"; package shop.v1; service Shop { rpc Act(A) returns (R); }
        message A { string text = 3; } message R { ${reply} }`;
      return invoke(open(port, { proto: writeFiles({ "a.proto": text }) }, context), "Shop.Act", { text: "5" });
    };
    expect(brief(await act("int32 amount = 1;"))).toBe("rejected BAD_REPLY");
    expect(as("ok", await act("")).output).toEqual({});
    expect(context.logs).toEqual([expect.stringContaining("R.1")]);
  });

  test("that are well known take their fields as a request, and their plain form as a reply", async () => {
    const text = `syntax = "proto3"; package shop.v1; import "google/protobuf/wrappers.proto";
      service Shop { rpc Mirror(google.protobuf.Int64Value) returns (google.protobuf.Int64Value); }`;
    const connection = open((await shop()).port, { proto: writeFiles({ "a.proto": text }) });
    expect(as("ok", await invoke(connection, "Shop.Mirror", { value: 7 })).output).toBe(7);
  });

  test("of a server stream are collected, within the limit", async () => {
    const connection = open((await shop()).port);
    const { output } = as("ok", await invoke(connection, "Shop.Count", { replies_first: 2 }));
    expect(output).toEqual([{ text: "0" }, { text: "1" }]);
    expect(fits((await offer(connection, "Shop.Count")).outputSchema, output)).toBe(true);
    expect(as("ok", await invoke(connection, "Shop.Count")).output).toEqual([]);
    as("rejected", await invoke(connection, "Shop.Count", { replies_first: 200, details: "x".repeat(1000) }));
  });
});

describe("a status", () => {
  test("is sorted by what it proves", async () => {
    const connection = open((await shop()).port);
    const kinds: Record<string, string[]> = {};
    for (let code = 1; code <= 16; code++) {
      const { kind } = await invoke(connection, "Shop.Refuse", { code, details: "no" });
      kinds[kind] = [...(kinds[kind] ?? []), String(status[code])];
    }
    expect(kinds).toEqual({
      "nothing-ran": ["PERMISSION_DENIED", "UNAUTHENTICATED"],
      reported: [
        "INVALID_ARGUMENT",
        "NOT_FOUND",
        "ALREADY_EXISTS",
        "RESOURCE_EXHAUSTED",
        "FAILED_PRECONDITION",
        "ABORTED",
        "OUT_OF_RANGE",
        "UNIMPLEMENTED",
      ],
      unknown: ["CANCELLED", "UNKNOWN", "DEADLINE_EXCEEDED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"],
    });
    expect(brief(await invoke(connection, "Shop.Unserved"))).toBe("nothing-ran UNKNOWN_CAPABILITY");
  });

  test.each<[string, JsonObject]>([
    [
      "passes on a refusal that the server met itself",
      { code: status.UNAVAILABLE, details: "No connection established. ECONNREFUSED" },
    ],
    ["is about the reply's size", { code: status.RESOURCE_EXHAUSTED, details: "Sent message larger than max" }],
    ["comes after part of a stream", { code: status.PERMISSION_DENIED, replies_first: 1 }],
  ])("that %s is unknown", async (_, args) => {
    as("unknown", await invoke(open((await shop()).port), "Shop.Count", args));
  });

  test.each<[keyof typeof status, JsonObject, string, number | undefined]>([
    ["RESOURCE_EXHAUSTED", { pushback: "2500" }, "nothing-ran", 2500],
    ["RESOURCE_EXHAUSTED", { retry_seconds: 3 }, "nothing-ran", 3000],
    ["RESOURCE_EXHAUSTED", { pushback: "-1" }, "reported", undefined],
    ["UNAVAILABLE", { retry_seconds: 3 }, "unknown", 3000],
    ["FAILED_PRECONDITION", { details: "The bank timed out" }, "unknown", undefined],
  ])("%s with %j is %s", async (name, more, kind, retryAfterMs) => {
    const outcome = await invoke(open((await shop()).port), "Shop.Refuse", { code: status[name], ...more });
    expect({ retryAfterMs: undefined, ...outcome }).toMatchObject({ kind, retryAfterMs });
  });

  test.each([status.ALREADY_EXISTS, status.ABORTED])("%i under an idempotency header is unknown", async (code) => {
    const server = await shop();
    const call = { ...callOf("Shop.Refuse", { code }), keyed: true, idempotencyHeader: "Idempotency-Key" };
    as("unknown", await open(server.port).invoke(call, testExchange()));
    expect(server.keys).toEqual([call.actionId]);
  });

  test("that echoes a credential does not pass it on", async () => {
    const connection = open((await shop()).port, { headers: { authorization: "Bearer planted" } });
    const outcome = await invoke(connection, "Shop.Refuse", { code: status.NOT_FOUND, details: "bad planted" });
    expect(as("reported", outcome).problem.cause).toContain("bad [secret]");
  });
});

describe("the link", () => {
  test("is made at once when the server is back", async () => {
    const port = await closedPort();
    const connection = open(port);
    expect(brief(await invoke(connection, "Shop.Mirror"))).toBe("nothing-ran ENTITY_UNREACHABLE");
    await shop({ port });
    as("ok", await invoke(connection, "Shop.Mirror"));
  });

  test("needs TLS off loopback, unless that is waived", async () => {
    // 0.0.0.0 does not count as loopback, yet leads to our own server.
    const { port, orders } = await shop();
    const url = `grpc://0.0.0.0:${port}`;
    expect(brief(await invoke(open(port, { url }), "Shop.Mirror"))).toBe("nothing-ran TLS_REQUIRED");
    expect(orders).toEqual([]);
    as("ok", await invoke(open(port, { url, insecure: true }), "Shop.Mirror"));
  });

  test("takes a custom CA and a client certificate", async () => {
    const [server, client] = [identity("server"), identity("client")];
    const pair = { cert_chain: Buffer.from(server.pem.cert), private_key: Buffer.from(server.pem.key) };
    const { port, orders } = await shop({
      credentials: ServerCredentials.createSsl(Buffer.from(client.pem.cert), [pair], true),
    });
    const [url, ca] = [`grpcs://localhost:${port}`, server.files.cert];
    expect(brief(await invoke(open(port, { url }), "Shop.Mirror"))).toBe("nothing-ran TLS_FAILED");
    as("nothing-ran", await invoke(open(port, { url, tls: { ca } }), "Shop.Mirror"));
    expect(orders).toEqual([]);
    as("ok", await invoke(open(port, { url, tls: { ca, ...client.files } }), "Shop.Mirror"));
    as(
      "ok",
      await invoke(open(port, { url: `grpcs://127.0.0.1:${port}`, tls: { ca, ...client.files } }), "Shop.Mirror"),
    );
  });
});
