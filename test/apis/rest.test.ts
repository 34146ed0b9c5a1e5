import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Json, JsonObject } from "../../src/common/json.ts";
import { connectRest } from "../../src/communication/rest/index.ts";
import type { Connection, RestEndpoint } from "../../src/communication/types.ts";
import { as, testContext, testExchange, until } from "../contract/tools.ts";
import { writeFiles } from "../http/certificates.ts";
import { closedPort, closing, type Handler, json, type Seen, serve } from "../http/servers.ts";
import { brief, callOf, fits, invoke, offer, profile, refusal } from "./calls.ts";

const open = (openapi: string, more: Partial<RestEndpoint> = {}): Connection =>
  closing(connectRest({ kind: "rest", openapi, headers: {}, ...more }, testContext()));
const fine: Handler = (_, response) => json(response, {});
const documentOf = (more: object): string => writeFiles({ "api.json": JSON.stringify({ openapi: "3.0.3", ...more }) });
const content = (schema: object, type = "application/json"): object => ({ content: { [type]: { schema } } });
const ref = (name: string): object => ({ $ref: `#/components/schemas/${name}` });

/** An API with one POST operation, `op`. */
async function api(path: string, operation: object, handler = fine, more: object = {}): Promise<[Connection, Seen[]]> {
  const { url, seen } = await serve(handler);
  const openapi = documentOf({ paths: { [path]: { post: { operationId: "op", ...operation } } }, ...more });
  return [open(openapi, { url: `${url}/v1/?key=planted`, headers: { "X-Key": "planted-too" } }), seen];
}

describe("a document", () => {
  test("gives each operation a name and an effect, and sets aside only those that are broken", async () => {
    const yaml = `\uFEFFopenapi: 3.0.3
servers: [{ url: "http://127.0.0.1:{port}", variables: { port: { default: "${await closedPort()}" } } }]
paths:
  /pets/{id}:
    get: { summary: One pet }
    put: { operationId: get_pets_id }
    delete: { operationId: remove }
    patch: { operationId: remove }
    post: { parameters: [{ $ref: "#/nowhere" }] }
  /pets: { post: { operationId: add } }
`.replaceAll("\n", "\r\n");
    const connection = open(writeFiles({ "api.yaml": yaml }));
    const { offers, warnings } = await profile(connection);
    const names = ["get_pets_id_2 read", "get_pets_id idempotent", "remove idempotent", "remove write", "add write"];
    expect(offers.map(({ name, effect }) => `${name} ${effect}`)).toEqual(names);
    expect(offers[0]).toMatchObject({ description: "One pet", inputSchema: { required: ["id"] } });
    expect(warnings.map(({ line }) => line)).toEqual([9]);
    expect(brief(await invoke(connection, "remove", { id: 1 }))).toBe("nothing-ran AMBIGUOUS_CAPABILITY");
  });

  test("may hold circular references, nullable, flag bounds and one-way properties", async () => {
    const properties = {
      id: { type: "string", readOnly: true },
      next: { allOf: [ref("Node")], nullable: true },
      size: { type: "number", minimum: 0, exclusiveMinimum: true, nullable: true },
      kind: { type: "string", enum: ["a"], nullable: true },
      nullable: { type: "boolean" },
    };
    const schemas = { Node: { type: "object", required: ["id", "size"], properties, "x-note": 1 } };
    const operation = {
      requestBody: { required: true, ...content(ref("Node")) },
      responses: { 200: content(ref("Node")) },
    };
    const [connection] = await api("/n", operation, fine, { components: { schemas } });
    const { inputSchema, outputSchema } = await offer(connection, "op");
    const bodies: Json[] = [
      { size: null, kind: null, next: { size: 1, next: null } },
      { size: 0 },
      { size: 1, next: {} },
      { size: 1, nullable: 1 },
    ];
    expect(bodies.map((body) => fits(inputSchema, { body }))).toEqual([true, false, false, false]);
    expect([fits(inputSchema, {}), fits(outputSchema, { size: 1 }), fits(outputSchema, { size: 1, id: "x" })]).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("may refer to files beside it, but not to another host, nor in a circle", async () => {
    const other = await serve(fine);
    const taking = ($ref: string): object => ({ post: { requestBody: content({ $ref }) } });
    const paths = {
      "/a": taking("pet.yaml#/Pet"),
      "/b": taking(`${other.url}/x.json`),
      "/c": taking("pet.yaml#/Loop"),
      "/d": taking("gone.yaml"),
    };
    const pet = 'Pet: { properties: { name: { $ref: "#/Name" } } }\nName: { type: string }\nLoop: { $ref: "#/Loop" }';
    const file = writeFiles({ "api.json": JSON.stringify({ openapi: "3.1.0", paths }), "pet.yaml": pet });
    const { offers, warnings } = await profile(open(file, { url: other.url }));
    expect([offers.length, warnings.length, other.seen.length]).toEqual([1, 3, 0]);
    expect(["Rex", 1].map((name) => fits(offers[0]?.inputSchema, { body: { name } }))).toEqual([true, false]);
  });

  test("that cannot be used says why", async () => {
    const why = (text: string): ReturnType<typeof refusal> => refusal(open(writeFiles({ "api.yaml": text })));
    expect((await why('swagger: "2.0"')).remedy).toContain("OpenAPI 3");
    expect((await why("")).code).toBe("OPENAPI_INVALID");
    expect(await why("openapi: 3.0.0\npaths: {a: [}\n")).toMatchObject({ code: "FILE_SYNTAX", line: 2 });
    expect((await why("openapi: 3.0.0")).remedy).toContain("url");
    expect((await why("openapi: 3.0.0\nservers: [{ url: 'http://0.0.0.0' }]")).code).toBe("TLS_REQUIRED");
    expect((await refusal(open(`${documentOf({})}.gone`))).code).toBe("FILE_UNREADABLE");
  });

  test("that is fetched can neither receive nor redirect the credentials of another origin", async () => {
    const target = await serve(fine);
    const paths = { "/a": { get: {} } };
    const host = await serve((_, response) =>
      json(response, { openapi: "3.0.0", servers: [{ url: target.url }], paths }),
    );
    const headers = { "x-key": "k" };
    as("ok", await invoke(open(host.url, { headers }), "get_a"));
    as("ok", await invoke(open(host.url, { headers, url: target.url }), "get_a"));
    const keys = ({ seen }: { seen: Seen[] }): unknown[] => seen.map(({ headers }) => headers["x-key"]);
    expect([keys(host), keys(target)]).toEqual([
      ["k", undefined],
      [undefined, "k"],
    ]);
  });
});

describe("a request", () => {
  test("puts each parameter in its place and style", async () => {
    const parameters = [
      { name: "id", in: "query" },
      { name: "tag", in: "query" },
      { name: "csv", in: "query", explode: false },
      { name: "f", in: "query", style: "deepObject" },
      { name: "j", in: "query", ...content({}) },
      { name: "m", in: "path", style: "matrix", explode: true },
      { name: "X-Trace", in: "header" },
      { name: "s", in: "cookie" },
    ];
    const [connection, seen] = await api("/p/{id}/{m}", { parameters, requestBody: content({}) });
    const args = {
      id: 7,
      query_id: "a&b=c #",
      m: [1, 2],
      tag: ["x", "y"],
      csv: ["1,", 2],
      f: { a: { b: true } },
      j: "q",
    };
    as("ok", await invoke(connection, "op", { ...args, "X-Trace": "t", s: "a; admin=1", body: null }));
    expect(seen).toMatchObject([
      {
        url: "/v1/p/7/;m=1;m=2?key=planted&id=a%26b%3Dc%20%23&tag=x&tag=y&csv=1%2C,2&f%5Ba%5D%5Bb%5D=true&j=%22q%22",
        headers: { "x-trace": "t", cookie: "s=a%3B%20admin%3D1", "content-type": "application/json" },
        body: "null",
      },
    ]);
  });

  test("keeps any path value within its segment", async () => {
    const [connection, seen] = await api("/users/{id}/pay", {});
    const piece = fc.constantFrom("/", ".", "..", "%2e", "%2F", "\\", "?", "#", "\n", " ", "é", "{id}", "$&", "a");
    const check = async (id: string): Promise<void> => {
      seen.length = 0;
      const outcome = await invoke(connection, "op", { id });
      if (/^\.{0,2}$/.test(id)) return void expect([brief(outcome), seen]).toEqual(["nothing-ran BAD_ARGUMENT", []]);
      const segment = /^\/v1\/users\/([^/?#\\]+)\/pay\?key=planted$/.exec(seen[0]?.url ?? "")?.[1];
      expect(decodeURIComponent(segment ?? "")).toBe(id);
    };
    const examples: [string][] = [[""], ["."], [".."]];
    await fc.assert(fc.asyncProperty(fc.string({ unit: piece, maxLength: 4 }), check), { seed: 1, examples });
  });

  test.each<JsonObject>([
    { "X-Trace": "a\r\nX-Admin: 1" },
    { Authorization: "mine" },
    { Host: "elsewhere" },
    { "x-key": "mine" },
    { filter: { amount: 1_000_000 } },
    { filter: { key: "mine" } },
  ])("with %j is refused unsent", async (args) => {
    const headers = ["X-Trace", "Authorization", "Host", "x-key"].map((name) => ({ name, in: "header" }));
    const parameters = [...headers, { name: "amount", in: "query" }, { name: "filter", in: "query" }];
    const [connection, seen] = await api("/p", { parameters });
    expect([brief(await invoke(connection, "op", args)), seen]).toEqual(["nothing-ran BAD_ARGUMENT", []]);
  });

  test.each<[string, Json, string]>([
    ["application/x-www-form-urlencoded", { a: "x&y", b: [1, 2], c: { d: 3 } }, "a=x%26y&b=1&b=2&c%5Bd%5D=3"],
    ["multipart/form-data", { file: "text" }, 'name="file"; filename="file"'],
    ["text/csv", "a,b", "a,b"],
    ["application/merge-patch+json", "a", '"a"'],
  ])("sends a body as %s", async (type, body, sent) => {
    const schema = { properties: { file: { type: "string", format: "binary" } } };
    const [connection, seen] = await api("/p", { requestBody: content(schema, type) });
    as("ok", await invoke(connection, "op", { body }));
    expect(seen).toMatchObject([
      { headers: { "content-type": expect.stringContaining(type) }, body: expect.stringContaining(sent) },
    ]);
  });
});

describe("a reply", () => {
  test.each([
    [201, "ok"],
    [204, "ok"],
    [303, "unknown HTTP_ERROR"],
    [400, "reported HTTP_ERROR"],
    [401, "nothing-ran AUTH_REQUIRED"],
    [403, "nothing-ran AUTH_REQUIRED"],
    [404, "reported HTTP_ERROR"],
    [421, "reported HTTP_ERROR"],
    [429, "reported HTTP_ERROR"],
    [500, "unknown HTTP_ERROR"],
    [503, "unknown HTTP_ERROR"],
  ])("of %i is %s, after one request, and an echoed secret stays out of it", async (status, expected) => {
    const [connection, seen] = await api("/p", {}, (seen, response) =>
      response.writeHead(status, { location: "/next" }).end(status < 300 ? "" : JSON.stringify(seen)),
    );
    const outcome = await invoke(connection, "op");
    expect([brief(outcome), seen.length]).toEqual([expected, 1]);
    expect(JSON.stringify(outcome)).not.toContain("planted");
  });

  test.each<[string, Buffer, Json]>([
    ["application/json", Buffer.from('\uFEFF{"a":1}'), { a: 1 }],
    ["text/plain; charset=iso-8859-1", Buffer.from("café", "latin1"), "café"],
    ["image/png", Buffer.from([0x89, 0]), { mediaType: "image/png", base64: "iQA=" }],
  ])("of type %s becomes the output", async (type, bytes, output) => {
    const [connection] = await api("/p", {}, (_, response) =>
      response.writeHead(200, { "content-type": type }).end(bytes),
    );
    expect(as("ok", await invoke(connection, "op")).output).toEqual(output);
  });

  test("has no output schema where a success may have no body", async () => {
    const [connection] = await api("/p", { responses: { 200: content({ type: "object" }), 204: {} } });
    expect((await offer(connection, "op")).outputSchema).toBeUndefined();
  });

  test("that comes just after a cancel still counts", async () => {
    const exchange = testExchange();
    const [connection] = await api("/p", {}, (seen, response) => {
      exchange.doCancel();
      fine(seen, response);
    });
    as("ok", await connection.invoke(callOf("op"), exchange));
  });

  test("that never comes after a cancel leaves the cancel unconfirmed", async () => {
    const [[connection, seen], exchange] = [await api("/p", {}, () => {}), testExchange()];
    const pending = connection.invoke({ ...callOf("op"), effect: "read" }, exchange);
    await until(() => seen.length);
    exchange.doCancel();
    expect(brief(await pending)).toBe("unknown CANCEL_UNCONFIRMED");
  });

  test("that is cut short is unknown, and one far too large is rejected", async () => {
    const [cut] = await api("/p", {}, (_, response) => response.write("{", () => response.destroy()));
    const [huge] = await api("/p", {}, (_, response) => response.end(Buffer.alloc(17 * 1024 * 1024, "x")));
    expect([brief(await invoke(cut, "op")), brief(await invoke(huge, "op"))]).toEqual([
      "unknown CONNECTION_LOST",
      "rejected OUTPUT_TOO_LARGE",
    ]);
  });
});
