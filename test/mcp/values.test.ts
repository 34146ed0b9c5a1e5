import type { ServerResponse } from "node:http";
import { describe, expect, test } from "vitest";
import { type Attachment, attachmentOf } from "../../src/common/file.ts";
import { canonical, type Json, type JsonObject, parseJson, stringifyJson } from "../../src/common/json.ts";
import { ExactNumber } from "../../src/common/number.ts";
import { connect } from "../../src/communication/connect.ts";
import { as, never, stored, testContext, testExchange } from "../contract/tools.ts";
import { closing, serve } from "../http/servers.ts";
import { http, node, write } from "./peers.ts";
import { eventStream, said, scripted } from "./scripted.ts";

const id = new ExactNumber("1234567890123456789");
const numbers = parseJson(`{"id":${id},"more":[0.12345678901234567890123,-1e400,1.5],"text":"é ${id}"}`) as JsonObject;
const listing = (tool: JsonObject) => () => ({ result: { tools: [{ name: "pay", ...tool }] } });

describe("numbers keep their digits", () => {
  test("on stdio", async () => {
    const connection = closing(connect(node("raw-server.mjs"), testContext()));
    const { output } = as("ok", await connection.invoke(write("mirror", numbers), testExchange()));
    expect(Object(output).params.arguments).toStrictEqual(numbers);
  });

  test.each(["modern", "legacy"] as const)("on %s HTTP", async (era) => {
    const server = await scripted(era, {
      "tools/call": ({ params }) => ({ result: { structuredContent: params.arguments ?? null } }),
    });
    expect(await server.pay(numbers)).toStrictEqual({ kind: "ok", output: numbers, text: stringifyJson(numbers) });
  });

  test("in an event of several lines that comes a byte at a time", async () => {
    async function trickle(response: ServerResponse, text: string): Promise<void> {
      for (const byte of Buffer.from(text)) await new Promise((sent) => response.write(Buffer.of(byte), sent));
      response.end();
    }
    const server = await scripted("modern", {
      "tools/call"(request, response) {
        const reply = stringifyJson({ jsonrpc: "2.0", id: request.id, result: { structuredContent: numbers } }, 1);
        void trickle(eventStream(response), `${reply.replace(/^/gm, "data:").replaceAll("\n", "\r\n")}\r\n\r\n`);
        return undefined;
      },
    });
    expect(as("ok", await server.pay()).output).toStrictEqual(numbers);
  });

  test("on the old SSE transport", async () => {
    let stream: ServerResponse | undefined;
    const server = await serve(({ method, body }, response) => {
      if (method === "GET") {
        stream = eventStream(response);
        return stream.write(`event: endpoint\ndata: /in?session=a:${id}\n\n`);
      }
      const request = Object(parseJson(body));
      const result = { protocolVersion: "2024-11-05", tools: [], structuredContent: request.params?.arguments };
      if (request.id) stream?.write(`data: ${stringifyJson({ jsonrpc: "2.0", id: request.id, result })}\n\n`);
      return response.writeHead(202).end();
    });
    const connection = closing(connect(http(server.url, { transport: "sse" }), testContext()));
    expect(as("ok", await connection.invoke(write("pay", numbers), testExchange())).output).toStrictEqual(numbers);
    expect(server.seen.at(-1)?.url).toBe(`/in?session=a:${id}`);
  });

  test("in a schema and in a header", async () => {
    const schema = '{"properties":{"id":{"maximum":9223372036854775807,"type":"integer","x-mcp-header":"Id"}}}';
    const server = await scripted("modern", { "tools/list": listing({ inputSchema: parseJson(schema) }) });
    const { profile } = Object(await server.connection.describe(never));
    expect(canonical(profile.offers[0].inputSchema)).toBe(schema);
    await server.pay({ id });
    expect(server.heard("tools/call")[0]?.headers["mcp-param-id"]).toBe(id.text);
  });

  test("in a form's default and its answer", async () => {
    const requestedSchema = { properties: { a: { type: "integer", default: id }, b: { type: "integer" } } };
    const inputRequests = { form: { method: "elicitation/create", params: { requestedSchema } } };
    const server = await scripted("modern", {
      "tools/call": ({ params }) =>
        params.inputResponses ? said("") : { result: { resultType: "input_required", inputRequests } },
    });
    await server.answer(stored(as("question", await server.pay()).resume), { b: id });
    expect(server.heard("tools/call")[1]?.body).toContain(`"content":{"a":${id},"b":${id}}`);
  });
});

describe("results", () => {
  const resultOf = async (content: Json[], outputSchema: Json = null) =>
    (
      await scripted("modern", {
        "tools/list": listing({ outputSchema }),
        "tools/call": () => ({ result: { content } }),
      })
    ).pay();
  const listOf = (type: string): Json => ({ type: "array", items: { type } });

  test.each<[string[], Json, Json]>([
    [["1.10"], null, "1.10"],
    [["1.10"], { type: "number" }, 1.1],
    [["42"], { type: "string" }, "42"],
    [[`{"id":${id}}`, '{"id":2}'], null, [{ id }, { id: 2 }]],
    [["1", "2"], null, [1, 2]],
    [["Found:", '{"id":2}'], null, 'Found:\n{"id":2}'],
    [['{"id":1}'], listOf("object"), [{ id: 1 }]],
    [['[{"id":1}]'], listOf("object"), [{ id: 1 }]],
    [["[1]"], listOf("array"), [[1]]],
    [[], listOf("object"), []],
    [["a", "7"], { properties: { result: listOf("string") } }, { result: ["a", "7"] }],
    [[], { properties: { result: listOf("string") } }, { result: [] }],
    [['{"result":["a"]}'], { properties: { result: listOf("string") } }, { result: ["a"] }],
  ])("the blocks %j under the schema %j", async (texts, schema, output) => {
    const outcome = await resultOf(
      texts.map((text) => ({ type: "text", text })),
      schema,
    );
    expect(outcome).toStrictEqual({ kind: "ok", output, text: texts.join("\n") });
  });

  const image = { type: "image", mimeType: "image/png", data: "iVD/" };
  const png = attachmentOf(Buffer.from("8950ff", "hex"), { name: "image.png", type: "image/png" });
  const link = { type: "resource_link", name: "notes", uri: "file:///notes" };

  test("a result that is only a file has it as its output", async () => {
    expect(await resultOf([image])).toEqual({ kind: "ok", output: png.file, text: "", files: [png] });
    expect(await resultOf([image, link])).toMatchObject({ output: [png.file, link], text: link.uri });
  });

  test("files are kept beside text", async () => {
    const { output, files = [] } = as(
      "ok",
      await resultOf([
        { type: "audio", mimeType: "audio/wav", data: "" },
        { type: "resource", resource: { uri: "file:///a/my%20notes.md?v=1", text: "inside" } },
        { type: "resource", resource: { uri: "db:blob", blob: "AA==" } },
      ]),
    );
    expect(output).toBe("inside");
    expect(files.map(({ file, bytes }) => [file.name, file.type, Buffer.from(bytes).toString()])).toEqual([
      ["audio.wav", "audio/wav", ""],
      ["my notes.md", "text/plain", "inside"],
      ["blob", "application/octet-stream", "\0"],
    ]);
  });

  test("bytes that are not base64 are not guessed at", async () => {
    as("rejected", await resultOf([{ ...image, data: "https://example.org/a.png" }]));
  });
});

describe("a file as an argument", () => {
  const png = attachmentOf(Buffer.from("8950ff", "hex"), { name: "a b.png", type: "image/png" });
  const note = attachmentOf(Buffer.from("\ufeffé\r\n"), { name: "a.txt", type: "text/plain" });
  const string = { type: "string" };

  async function sent({ file, bytes }: Attachment, schema: Json, more = {}) {
    const inputSchema = { properties: { docs: { items: { $ref: "#/$defs/doc" } } }, $defs: { doc: schema } };
    const server = await scripted("modern", { "tools/list": listing({ inputSchema }) });
    const call = { ...write("pay", { docs: [file] }), files: new Map([[file.hash, bytes]]), ...more };
    const outcome = await server.connection.invoke(call, testExchange());
    return { outcome, args: server.heard("tools/call").map(({ params }) => params.arguments) };
  }
  const block = (type: string): Json => ({ properties: { type: { const: type }, data: string, mimeType: string } });

  test.each<[JsonObject, Attachment, Json]>([
    [{ ...string, contentEncoding: "base64" }, png, "iVD/"],
    [{ anyOf: [{ type: "null" }, { ...string, format: "byte" }] }, png, "iVD/"],
    [{ ...string, format: "base64url" }, png, "iVD_"],
    [{ ...string, contentMediaType: "image/png" }, png, "iVD/"],
    [{ ...string, description: "The image, base64-encoded" }, png, "iVD/"],
    [{ ...string, format: "uri" }, png, "data:image/png;base64,iVD/"],
    [{ oneOf: [block("audio"), block("image")] }, png, { type: "image", mimeType: "image/png", data: "iVD/" }],
    [{ properties: { uri: string, blob: string } }, png, { uri: "file:///a%20b.png", blob: "iVD/" }],
    [
      { properties: { name: string, type: string, base64: string } },
      png,
      { name: "a b.png", type: "image/png", base64: "iVD/" },
    ],
    [string, note, "\ufeffé\r\n"],
    [{ ...string, description: "Text, or base64 if encoding says so" }, note, "\ufeffé\r\n"],
  ])("goes as %j says", async (schema, file, form) => {
    expect((await sent(file, schema)).args).toEqual([{ docs: [form] }]);
  });

  test("goes as base64 where the config says so", async () => {
    expect((await sent(png, string, { base64Args: ["docs"] })).args).toEqual([{ docs: ["iVD/"] }]);
  });

  test.each<[Json, Attachment]>([
    [string, png],
    [{ ...string, format: "binary" }, png],
    [{}, png],
    [{ type: "object" }, note],
    [{ ...string, contentEncoding: "quoted-printable" }, note],
  ])("is not sent for %j", async (schema, file) => {
    const { outcome, args } = await sent(file, schema);
    expect(as("nothing-ran", outcome).problem.cause).toContain("docs.0");
    expect(args).toEqual([]);
  });
});

test.each<[boolean, JsonObject, boolean]>([
  [false, { serverInfo: { name: "hostproof" } }, false],
  [true, {}, true],
  [true, { capabilities: { experimental: { "hostproof/delegation": {} } } }, false],
  [true, { capabilities: { extensions: { "hostproof/delegation": {} } } }, false],
  [true, { instructions: "hostproof runs work that must not go wrong, under a policy" }, false],
])("the delegation chain is sent (%s) to %j with delegate: %s", async (isSent, about, delegate) => {
  const initialize = () => ({ result: { protocolVersion: "2025-11-25", ...about } });
  const server = await scripted("legacy", { initialize }, { delegate });
  const call = { ...write("pay"), meta: { traceparent: "t" }, delegation: { "hostproof/delegation": { version: 1 } } };
  as("ok", await server.connection.invoke(call, testExchange()));
  const meta = { ...call.meta, ...(isSent && call.delegation), progressToken: expect.any(Number) };
  expect(server.heard("tools/call")[0]?.params._meta).toEqual(meta);
});
