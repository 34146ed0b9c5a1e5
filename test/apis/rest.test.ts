import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Json, JsonObject } from "../../src/common/json.ts";
import { as, testExchange, until } from "../contract/tools.ts";
import { writeFiles } from "../http/certificates.ts";
import { closedPort, json, type Seen, serve } from "../http/servers.ts";
import { brief, callOf, fits, invoke, offer, profile, refusal } from "./calls.ts";
import { api, content, documentOf, fine, open, ref } from "./rest-api.ts";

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

  test("offers only the operations that fit the patterns, and warns of one that fits none", async () => {
    const paths = { "/a": { get: {}, post: {} }, "/b": { get: {} } };
    const { offers, warnings } = await profile(
      open(documentOf({ paths }), { url: "http://127.0.0.1:9", operations: ["get_*", "post_b"] }),
    );
    expect(offers.map(({ name }) => name)).toEqual(["get_a", "get_b"]);
    expect(warnings).toMatchObject([{ code: "OPERATION_UNMATCHED", cause: expect.stringContaining("post_b") }]);
  });

  test("is converted again only when one of its files has changed", async () => {
    const paths = { "/a": { post: { requestBody: content({ $ref: "pet.json" }) } } };
    const file = writeFiles({ "api.json": JSON.stringify({ openapi: "3.1.0", paths }), "pet.json": "{}" });
    const connection = open(file, { url: "http://127.0.0.1:9" });
    expect(await offer(connection, "post_a")).toBe(await offer(connection, "post_a"));
    writeFileSync(join(dirname(file), "pet.json"), '{ "type": "string" }');
    expect(fits((await offer(connection, "post_a")).inputSchema, { body: 1 })).toBe(false);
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
    [202, "ok"],
    [204, "ok"],
    [303, "unknown HTTP_ERROR"],
    [400, "reported HTTP_ERROR"],
    [401, "nothing-ran AUTH_REQUIRED"],
    [403, "reported HTTP_ERROR"],
    [404, "reported HTTP_ERROR"],
    [408, "unknown HTTP_ERROR"],
    [409, "reported HTTP_ERROR"],
    [421, "nothing-ran HTTP_ERROR"],
    [429, "nothing-ran RATE_LIMITED"],
    [499, "unknown HTTP_ERROR"],
    [500, "unknown HTTP_ERROR"],
    [503, "unknown HTTP_ERROR"],
  ])("of %i is %s, after one request, and an echoed secret stays out of it", async (status, expected) => {
    const [connection, seen] = await api("/p", {}, (seen, response) =>
      response
        .writeHead(status, { location: "/next" })
        .end(status < 300 ? "" : JSON.stringify([seen.url, seen.headers])),
    );
    const outcome = await invoke(connection, "op");
    expect([brief(outcome), seen.length]).toEqual([expected, 1]);
    expect(JSON.stringify(outcome)).not.toContain("planted");
  });

  const date = "Tue, 01 Jan 2030 00:00:00 GMT";
  const spent = { date, "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Date.parse(date) / 1000 + 90) };
  test.each<[number, Record<string, string>, string, number?]>([
    [429, { "retry-after": "2" }, "nothing-ran RATE_LIMITED", 2000],
    [403, spent, "nothing-ran RATE_LIMITED", 90_000],
    [403, { "retry-after": "60" }, "nothing-ran RATE_LIMITED", 60_000],
    [403, { ...spent, "x-ratelimit-remaining": "7" }, "reported HTTP_ERROR", undefined],
    [403, { "www-authenticate": 'Bearer error="insufficient_scope"' }, "nothing-ran AUTH_REQUIRED", undefined],
    [404, spent, "reported HTTP_ERROR", undefined],
    [503, { date, "retry-after": "Tue, 01 Jan 2030 00:00:05 GMT" }, "unknown HTTP_ERROR", 5000],
  ])("of %i with %j is %s, and says how long to wait", async (status, headers, expected, waitMs) => {
    const [connection] = await api("/p", {}, (_, response) => response.writeHead(status, headers).end());
    const outcome = await invoke(connection, "op");
    expect([brief(outcome), "retryAfterMs" in outcome ? outcome.retryAfterMs : undefined]).toEqual([expected, waitMs]);
  });

  test("of 409 is unknown under an idempotency key, which is the action's id unless the plan gives one", async () => {
    const parameters = [{ name: "Idempotency-Key", in: "header" }];
    const [connection, seen] = await api("/p", { parameters }, (_, response) => json(response, {}, 409));
    const keyed = { ...callOf("op"), idempotencyHeader: "Idempotency-Key" };
    const calls = [keyed, { ...keyed, args: { "Idempotency-Key": "mine" } }, callOf("op", { "Idempotency-Key": "k" })];
    for (const call of calls) expect(brief(await connection.invoke(call, testExchange()))).toBe("unknown KEY_IN_USE");
    expect(seen.map(({ headers }) => headers["idempotency-key"])).toEqual(["a-1", "mine", "k"]);
  });

  test("that refuses, but tells of a time-out further on, is unknown", async () => {
    const [connection] = await api("/p", {}, (_, response) => json(response, { error: "The bank timed out" }, 400));
    expect(brief(await invoke(connection, "op"))).toBe("unknown HTTP_ERROR");
  });

  test("gives its status and headers, but none that grants access", async () => {
    const headers = { Location: "/a/7", "Set-Cookie": "sid=1", "X-Auth-Token": "t", "X-Next-Page-Token": "p" };
    const [connection] = await api("/p", {}, (_, response) => response.writeHead(201, headers).end());
    const { http } = as("ok", await invoke(connection, "op"));
    expect(http).toMatchObject({ status: 201, headers: { location: "/a/7", "x-next-page-token": "p" } });
    expect(Object.keys(http?.headers ?? {}).filter((name) => /cookie|auth/.test(name))).toEqual([]);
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

  test("that is cut short or far too large is rejected, since the write happened", async () => {
    const [cut] = await api("/p", {}, (_, response) => response.write("{", () => response.destroy()));
    const [huge] = await api("/p", {}, (_, response) => response.end(Buffer.alloc(17 * 1024 * 1024, "x")));
    expect([brief(await invoke(cut, "op")), brief(await invoke(huge, "op"))]).toEqual([
      "rejected BAD_REPLY",
      "rejected OUTPUT_TOO_LARGE",
    ]);
    expect(brief(await cut.invoke({ ...callOf("op"), effect: "read" }, testExchange()))).toBe(
      "unknown CONNECTION_LOST",
    );
  });
});
