import { ServerCredentials, status } from "@grpc/grpc-js";
import { describe, expect, onTestFinished, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { connectGrpc } from "../../src/communication/grpc/index.ts";
import type { Connection, GrpcEndpoint } from "../../src/communication/types.ts";
import { as, testContext } from "../contract/tools.ts";
import { identity, writeFiles } from "../http/certificates.ts";
import { Counts, closedPort, closing } from "../http/servers.ts";
import { brief, fits, invoke, offer, profile, refusal } from "./calls.ts";
import { shopProto, startShop } from "./grpc-shop.ts";

const open = (port: number, more: Partial<GrpcEndpoint> = {}): Connection =>
  closing(
    connectGrpc(
      { kind: "grpc", proto: shopProto, url: `grpc://127.0.0.1:${port}`, headers: {}, ...more },
      testContext(),
    ),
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
  const blank = { account_id: 0, quantity: 0, speed: "SLOW", parts: [], notes: {}, photo: "", price: 0 };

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
    [{ account_id: 2 ** 53 }, "written as a string"],
    [{ account_id: "9223372036854775808" }, "whole number"],
    [{ quantity: -1 }, "from 0"],
    [{ quantity: 1.5 }, "whole number"],
    [{ speed: "WARP" }, "SLOW, FAST"],
    [{ card: "a", voucher: "b" }, "exclude each other"],
    [{ parts: [{ gift: "false" }] }, '"parts[0].gift"'],
    [{ notes: { x: "y" } }, "Each key"],
    [{ photo: "not base64!" }, "base64"],
    [{ due: "2030-02-30T00:00:00Z" }, "a time"],
  ])("%j is refused unsent", async (args, words) => {
    const server = await shop();
    const { problem } = as("nothing-ran", await invoke(open(server.port), "Shop.Mirror", args));
    expect(`${problem.cause} ${problem.remedy}`).toContain(words);
    expect(server.orders).toEqual([]);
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
