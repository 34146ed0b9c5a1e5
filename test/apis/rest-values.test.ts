import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Attachment, attachmentOf } from "../../src/common/file.ts";
import { type Json, type JsonObject, parseJson, stringifyJson } from "../../src/common/json.ts";
import { ExactNumber } from "../../src/common/number.ts";
import type { Connection, Outcome } from "../../src/communication/types.ts";
import { as, testContext, testExchange } from "../contract/tools.ts";
import { type Seen, serve } from "../http/servers.ts";
import { brief, callOf, invoke } from "./calls.ts";
import { api, content, documentOf, fine, open, ref } from "./rest-api.ts";

const form = "application/x-www-form-urlencoded";
const multipart = "multipart/form-data";
const id = new ExactNumber("1234567890123456789");
const pdf = attachmentOf(Buffer.from([0x25, 0x50, 0xff, 0xfe, 0, 1]), { name: 'a "b".pdf', type: "application/pdf" });

const withFile = (connection: Connection, args: JsonObject, { file, bytes }: Attachment = pdf): Promise<Outcome> =>
  connection.invoke({ ...callOf("op", args), files: new Map([[file.hash, bytes]]) }, testExchange());

/** Read by Node's own parser. */
const partsOf = (seen: Seen | undefined): Promise<FormData> =>
  new Response(seen?.bytes, { headers: { "content-type": seen?.headers["content-type"] ?? "" } }).formData();

describe("a request", () => {
  test("keeps a number's digits in every place", async () => {
    const parameters = [
      { name: "q", in: "query" },
      { name: "h", in: "header" },
      { name: "j", in: "query", ...content({}) },
    ];
    const [connection, seen] = await api("/o/{id}", { parameters, requestBody: content({}) });
    as("ok", await invoke(connection, "op", { id, q: [1e-7, 1e21], h: id, j: [id], body: { id } }));
    const url = `/v1/o/${id}?key=planted&q=0.0000001&q=1000000000000000000000&j=%5B${id}%5D`;
    expect(seen).toMatchObject([{ url, headers: { h: id.text }, body: `{"id":${id}}` }]);
  });

  test.each<[object, Json, string]>([
    [{ in: "query", style: "spaceDelimited", explode: false }, ["a b", "c"], "as several"],
    [{ in: "query", style: "pipeDelimited", explode: false }, ["a|b"], "as several"],
    [{ in: "header" }, ["a,b", "c"], "as several"],
    [{ in: "query" }, ["a", null], "holds a null"],
  ])("is not sent if %j would change the list %j", async (style, list, why) => {
    const [connection, seen] = await api("/p", { parameters: [{ name: "list", ...style }] });
    expect(JSON.stringify(await invoke(connection, "op", { list }))).toContain(why);
    expect(seen).toEqual([]);
  });

  test("writes each field of a form as its encoding says", async () => {
    const deep = { style: "deepObject", explode: true };
    const encoding = { expand: deep, items: deep, csv: { explode: false }, meta: { contentType: "application/json" } };
    const [connection, seen] = await api("/p", { requestBody: { content: { [form]: { encoding } } } });
    const items = [{ price: { id, note: null }, tags: ["a b"] }];
    as(
      "ok",
      await invoke(connection, "op", { body: { expand: ["x", "y"], items, csv: [1, 2], meta: { id }, gone: null } }),
    );
    expect([...new URLSearchParams(seen[0]?.body)]).toEqual([
      ["expand[0]", "x"],
      ["expand[1]", "y"],
      ["items[0][price][id]", id.text],
      ["items[0][tags][0]", "a b"],
      ["csv", "1,2"],
      ["meta", `{"id":${id}}`],
    ]);
  });

  test.each<[string, Json]>([
    ["a key that would name another field", { deep: { "a][b": 1 } }],
    ["a key that stands in for another field", { amount: 1, flat: { amount: 9 } }],
    ["a null in a list", { deep: [1, null] }],
    ["half a surrogate pair", { amount: "\ud800" }],
  ])("with %s in a form is refused unsent", async (_, body) => {
    const encoding = { deep: { style: "deepObject" }, flat: { style: "form" } };
    const [connection, seen] = await api("/p", { requestBody: { content: { [form]: { encoding } } } });
    expect([brief(await invoke(connection, "op", { body })), seen]).toEqual(["nothing-ran BAD_ARGUMENT", []]);
  });

  test("sends a file in a multipart form as its bytes, and text with its line ends", async () => {
    const encoding = { link: { style: "deepObject" } };
    const requestBody = { content: { "application/json": {}, [multipart]: { encoding } } };
    const [connection, seen] = await api("/p", { requestBody });
    as(
      "ok",
      await withFile(connection, { body: { file: pdf.file, note: "a\nb", id, link: { a: [1] }, more: { id } } }),
    );
    const { file, ...fields } = Object.fromEntries(await partsOf(seen[0])) as { file: File };
    expect([file.name, file.type, Buffer.from(await file.arrayBuffer())]).toEqual([
      pdf.file.name,
      pdf.file.type,
      pdf.bytes,
    ]);
    expect(fields).toEqual({ note: "a\nb", id: id.text, "link[a][0]": "1", more: `{"id":${id}}` });
  });

  test.each([
    [["application/octet-stream"], "application/octet-stream"],
    [["*/*"], "application/pdf"],
    [["application/json", "image/png", "application/pdf"], "application/pdf"],
  ])("sends a file as the whole body, where the document takes %j", async (types, sent) => {
    const [connection, seen] = await api("/p", {
      requestBody: { content: Object.fromEntries(types.map((type) => [type, {}])) },
    });
    as("ok", await withFile(connection, { body: pdf.file }));
    expect([seen[0]?.headers["content-type"], seen[0]?.bytes]).toEqual([sent, pdf.bytes]);
  });

  test("sends a file as base64 where the schema says so, and nowhere else", async () => {
    const schemas = {
      Mail: { allOf: [{ properties: { parts: { items: { format: "byte" } }, note: { type: "string" } } }] },
    };
    const operation = { parameters: [{ name: "q", in: "query" }], requestBody: content(ref("Mail")) };
    const [connection, seen] = await api("/p", operation, fine, { components: { schemas } });
    for (const args of [{ body: { note: pdf.file } }, { body: pdf.file }, { q: pdf.file }] as JsonObject[]) {
      expect(brief(await withFile(connection, args))).toBe("nothing-ran BAD_ARGUMENT");
    }
    as("ok", await withFile(connection, { body: { parts: [pdf.file] } }));
    expect(seen.map(({ body }) => body)).toEqual(['{"parts":["JVD//gAB"]}']);
  });

  test.each<[string, Json, string]>([
    ["application/x-ndjson", [{ id }, "a"], `{"id":${id}}\n"a"\n`],
    ["text/plain", id, id.text],
    ["application/xml", "<a/>", "<a/>"],
    [
      "application/xml",
      { id, name: "a<b\r", tags: ["x"], url: [1, 2] },
      `<?xml version="1.0" encoding="UTF-8"?><Pet id="${id}"><name>a&lt;b&#13;</name><tags><tag>x</tag></tags><url>1</url><url>2</url></Pet>`,
    ],
  ])("sends a body as %s", async (type, body, sent) => {
    const properties = {
      id: { xml: { attribute: true } },
      tags: { xml: { wrapped: true }, items: { xml: { name: "tag" } } },
    };
    const components = { schemas: { Pet: { properties } } };
    const [connection, seen] = await api("/p", { requestBody: content(ref("Pet"), type) }, fine, { components });
    as("ok", await invoke(connection, "op", { body }));
    expect(seen).toMatchObject([{ headers: { "content-type": type }, body: sent }]);
  });

  test.each([
    [["text/csv", "application/pdf"], "text/csv, application/pdf, */*;q=0.1"],
    [["application/xml", "application/hal+json"], "application/hal+json, */*;q=0.1"],
  ])("accepts what the document declares: %j", async (types, accept) => {
    const responses = { 200: { content: Object.fromEntries(types.map((type) => [type, {}])) } };
    const [connection, seen] = await api("/p", { responses });
    await invoke(connection, "op");
    expect(seen[0]?.headers.accept).toBe(accept);
  });
});

describe("a reply", () => {
  async function replied(body: string | Buffer, headers: Record<string, string>): Promise<Outcome> {
    const [connection] = await api("/reports/q%201", {}, (_, response) => response.writeHead(200, headers).end(body));
    return invoke(connection, "op");
  }

  test.each<[string, string | Buffer, Json]>([
    ["application/problem+json", `\uFEFF{"id":${id}}`, { id }],
    ["application/json", "1.10", 1.1],
    ["application/json", "OK", "OK"],
    ["text/plain", "1.10", "1.10"],
    ["text/csv", "12e3", "12e3"],
    ["text/plain; charset=iso-8859-1", Buffer.from("café", "latin1"), "café"],
    ["application/xml", "<a>1</a>", "<a>1</a>"],
    ["application/x-ndjson", `{"id":${id}}\r\n\n`, [{ id }]],
    ["application/json-seq", "\x1e1\n\x1e[\n2]\n", [1, [2]]],
    [form, "a=01&b=x+y&b=z", { a: "01", b: ["x y", "z"] }],
  ])("of type %s, %j, becomes the output", async (type, body, output) => {
    expect(as("ok", await replied(body, { "content-type": type })).output).toEqual(output);
  });

  test.each<[string, Buffer]>([
    ["application/pdf; charset=utf-8", Buffer.from("%PDF")],
    ["application/octet-stream", Buffer.from("42")],
    ["text/plain", Buffer.from([0xff])],
  ])("of type %s that is no text is a file, named after the path", async (type, bytes) => {
    const attachment = attachmentOf(bytes, { name: "q 1", type: type.split(";")[0] });
    const outcome = as("ok", await replied(bytes, { "content-type": type }));
    expect([outcome.output, outcome.text, outcome.files]).toEqual([attachment.file, "", [attachment]]);
  });

  test.each([
    ["application/json", { a: 1 }],
    ["application/pdf", { type: "application/pdf", size: 7 }],
  ])("that is only called bytes is the %s that its document declares", async (type, output) => {
    const responses = { 200: { content: { [type]: type.endsWith("pdf") ? { schema: ref("Gone") } : {} } } };
    const [connection] = await api("/p", { responses }, (_, response) =>
      response
        .writeHead(200, { "content-type": "application/octet-stream", "content-disposition": '; "=;' })
        .end('{"a":1}'),
    );
    expect(as("ok", await invoke(connection, "op")).output).toMatchObject(output);
  });

  test.each<[string, Buffer]>([
    ["text/csv", Buffer.from("\uFEFFcafé")],
    ["text/csv; charset=iso-8859-1", Buffer.from("café", "latin1")],
  ])("of type %s keeps its bytes where its text does not", async (type, bytes) => {
    const outcome = await replied(bytes, { "content-type": type });
    expect(outcome).toMatchObject({ output: "café", files: [{ bytes }] });
  });

  test("that is text to download is a file too, and its name leads into no folder", async () => {
    const headers = {
      "content-type": "text/csv",
      "content-disposition": "attachment; filename*=UTF-8''..%2Fcaf%C3%A9.csv",
    };
    expect(await replied("\uFEFFa,b", headers)).toMatchObject({
      output: "a,b",
      files: [{ file: { name: "café.csv", size: 6 } }],
    });
  });

  test.each(["application/json", "application/x-ndjson"])(
    "that is broken %s is rejected: it happened",
    async (type) => {
      expect(brief(await replied('{"id":', { "content-type": type }))).toBe("rejected BAD_REPLY");
    },
  );
});

test("any JSON value and any bytes come back as they went", async () => {
  const requestBody = { content: { "application/json": {}, "application/octet-stream": {} } };
  const [connection] = await api("/p", { requestBody }, ({ headers, bytes }, response) =>
    response.writeHead(200, { "content-type": headers["content-type"] }).end(bytes),
  );
  const check = async (json: string, long: bigint, bytes: Uint8Array): Promise<void> => {
    const body = parseJson(`[${json},${long}]`);
    expect(stringifyJson(as("ok", await invoke(connection, "op", { body })).output)).toBe(stringifyJson(body));
    const attachment = attachmentOf(bytes, { name: "p" });
    expect(as("ok", await withFile(connection, { body: attachment.file }, attachment)).output).toEqual(attachment.file);
  };
  await fc.assert(fc.asyncProperty(fc.json({ stringUnit: "binary" }), fc.bigInt(), fc.uint8Array(), check), {
    seed: 1,
    numRuns: 40,
  });
});

describe("a credential", () => {
  const bearer = { authorization: "Bearer sesame" };
  const described = { name: "token", description: "Authentication token. Requires scope: `chat:write`" };
  const key = (place: string): object => ({ type: "apiKey", in: place, name: "api_key" });
  const securitySchemes = {
    query: key("query"),
    header: key("header"),
    cookie: key("cookie"),
    http: { type: "http", scheme: "bearer" },
  };

  async function sent(
    operation: object,
    stored: Record<string, string>,
    args: JsonObject = {},
  ): Promise<[string, Seen?]> {
    const { url, seen } = await serve(fine);
    const paths = { "/p": { post: { operationId: "op", security: [], ...operation } } };
    const context = testContext();
    const vault = { ...context.vault, headers: () => stored };
    const connection = open(documentOf({ paths, components: { securitySchemes } }), { url }, { ...context, vault });
    return [brief(await invoke(connection, "op", args)), seen[0]];
  }

  test.each<[string, object, Record<string, string>, object]>([
    ["a header", { parameters: [{ name: "token", in: "header" }] }, bearer, { headers: { token: "sesame" } }],
    ["the query", { parameters: [{ ...described, in: "query" }] }, bearer, { url: "/p?token=sesame" }],
    ["the query, by its name", { parameters: [{ name: "token", in: "query" }] }, { Token: "t" }, { url: "/p?token=t" }],
    ["a form", { requestBody: content({ properties: { token: described } }, form) }, bearer, { body: "token=sesame" }],
    ["a scheme in the query", { security: [{ query: [] }] }, { api_key: "k" }, { url: "/p?api_key=k" }],
    ["a scheme in a header", { security: [{ header: [] }] }, bearer, { headers: { api_key: "sesame" } }],
    ["a scheme in a cookie", { security: [{ cookie: [] }] }, bearer, { headers: { cookie: "api_key=sesame" } }],
    ["no scheme, if one is met", { security: [{ query: [] }, { http: [] }] }, bearer, { url: "/p" }],
  ])("fills %s", async (_, operation, stored, request) => {
    expect(await sent(operation, stored)).toMatchObject(["ok", request]);
  });

  test("is never the plan's to give, and is asked for when it lacks", async () => {
    const operation = { parameters: [{ ...described, in: "query", required: true }] };
    expect(await sent(operation, bearer, { token: "mine" })).toEqual(["nothing-ran BAD_ARGUMENT", undefined]);
    expect(await sent(operation, {})).toEqual(["nothing-ran AUTH_REQUIRED", undefined]);
  });

  test("does not fill a token that is data", async () => {
    const operation = { parameters: [{ name: "token", in: "query", description: "The page to start from." }] };
    expect(await sent(operation, bearer, { token: "p2" })).toMatchObject(["ok", { url: "/p?token=p2" }]);
  });
});
