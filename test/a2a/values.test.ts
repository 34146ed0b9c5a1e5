// What goes to an agent, and how its result is read.
import { describe, expect, test } from "vitest";
import { attachmentOf } from "../../src/common/file.ts";
import { type Json, type JsonObject, stringifyJson } from "../../src/common/json.ts";
import { ExactNumber } from "../../src/common/number.ts";
import type { A2aEndpoint } from "../../src/communication/types.ts";
import { brief } from "../apis/calls.ts";
import { as, testContext, testExchange } from "../contract/tools.ts";
import { json, serve } from "../http/servers.ts";
import { artifact, cardAt, message, open, paid, pay, scripted, task, update } from "./scripted.ts";

const digits = "1234567890123456789";
const id = new ExactNumber(digits);
const working = { task: task("WORKING") };
const thought = { text: "Perhaps 0.9?", metadata: { adk_thought: true } };

async function streamed(...events: JsonObject[]) {
  const agent = await scripted({
    SendStreamingMessage: ({ stream }, response) => void stream(...events).then(() => response.end()),
    GetTask: () => ({ result: task("COMPLETED") }),
  });
  return agent.pay();
}

const completed = (made: JsonObject[][], said?: JsonObject[]): JsonObject => ({
  task: {
    ...paid,
    artifacts: made.map((parts, index) => ({ artifactId: `a${index}`, parts })),
    status: { state: "TASK_STATE_COMPLETED", ...(said && { message: message("", { parts: said }) }) },
  },
});

describe.each([
  ["1.0", "JSONRPC", { task: { ...paid, artifacts: [{ artifactId: "a", parts: [{ data: { id } }] }] } }],
  ["1.0", "HTTP+JSON", { message: message("", { parts: [{ data: { id } }] }) }],
  ["0.3", "JSONRPC", { kind: "message", messageId: "m", role: "agent", parts: [{ kind: "data", data: { id } }] }],
  ["0.3", "HTTP+JSON", { message: { messageId: "m", role: "ROLE_AGENT", content: [{ data: { data: { id } } }] } }],
])("on %s over %s", (protocolVersion, protocolBinding, result) => {
  test.each([true, false])("a 64-bit id keeps its digits both ways, streaming %s", async (streaming) => {
    let sent = "";
    const { url } = await serve(({ method, body }, response) => {
      const supportedInterfaces = [{ url: "/a", protocolBinding, protocolVersion }];
      if (method === "GET") return json(response, { ...cardAt("", streaming), supportedInterfaces });
      sent = body;
      const reply = protocolBinding === "JSONRPC" ? { jsonrpc: "2.0", id: JSON.parse(body).id, result } : result;
      const text = stringifyJson(reply, 1);
      response.setHeader("content-type", streaming ? "text/event-stream" : "application/json");
      return response.end(streaming ? text.replace(/^/gm, "data: ") : text);
    });
    const outcome = await open(url).invoke({ ...pay, args: { data: { id } } }, testExchange());
    expect(as("ok", outcome).output).toStrictEqual({ id });
    expect(sent).toContain(`"id":${digits}}`);
  });
});

describe("a result", () => {
  const toolCall = { data: { name: "score" }, metadata: { adk_type: "function_call" } };

  test.each<[string, Json, JsonObject[][], JsonObject[]?]>([
    ["several data parts", [1, 2], [[{ data: 1 }], [{ text: "two" }, { data: 2 }]]],
    ["null data", null, [[{ data: null }]]],
    ["two texts", "a\nb", [[{ text: "a" }], [{ text: "b" }]]],
    ["text like a number", "1.10", [[{ text: "1.10" }]]],
    ["JSON in text", { id }, [[{ text: `{"id":${digits}}` }]]],
    ["text that is declared JSON", 1.1, [[{ text: "1.10", mediaType: "application/json" }]]],
    ["an item in each part", [{ a: 1 }, { a: 2 }], [[{ text: '{"a":1}' }, { text: '{"a":2}' }]]],
    ["an item in each artifact", [{ a: 1 }, { a: 2 }], [[{ text: '{"a":' }, { text: "1}" }], [{ text: '{"a":2}' }]]],
    ["one value over two artifacts", { total: 4 }, [[{ text: '{"tot' }], [{ text: 'al":4}' }]]],
    ["ADK's thought", 0.2, [[thought, { text: "0.2" }]]],
    ["Pydantic AI's thought", "No", [], [{ text: "Hm", metadata: { type: "thinking" } }, { text: "No" }]],
    ["a mark that is false", "No", [[{ text: "No", metadata: { kagent_thought: false } }]]],
    ["the use of a tool", "No", [[toolCall], [{ text: "No" }]]],
    ["a draft", "No", [[{ data: {}, metadata: { adk_partial: true } }], [{ text: "No" }]]],
    ["only a thought in its artifact", "No", [[thought]], [{ text: "No" }]],
    ["progress in its last status", { a: 1 }, [[{ text: '{"a":1}' }]], [{ data: { progress: 100 } }]],
    ["prose, and data in its last status", { a: 1 }, [[{ text: "Here" }]], [{ data: { a: 1 } }]],
  ])("with %s", async (_title, output, made, said) => {
    expect(as("ok", await streamed(completed(made, said))).output).toStrictEqual(output);
  });

  test("is not a note of progress", async () => {
    const outcome = await streamed(working, update("WORKING", "Looking it up"), update("COMPLETED"));
    expect(outcome).toEqual({ kind: "ok", output: "", text: "Looking it up" });
  });

  test("is not the part of a stream that came before it broke", async () => {
    expect(brief(await streamed(working, artifact([{ text: "Pay 5" }])))).toBe("rejected BAD_REPLY");
    as("ok", await streamed(working, artifact([{ text: "Pay 500" }], false, { lastChunk: true })));
  });
});

describe("files", () => {
  const pdf = attachmentOf(Buffer.from([0, 1, 255]), { name: "a.pdf", type: "application/pdf" });
  const part = { raw: "AAH/", filename: "a.pdf", mediaType: "application/pdf" };

  test("are kept beside text, and are the output when alone", async () => {
    const beside = await streamed(completed([[{ text: "Here." }, part]]));
    expect(beside).toEqual({ kind: "ok", output: "Here.", text: "Here.", files: [pdf] });
    expect(await streamed(completed([[part]]))).toEqual({ kind: "ok", output: pdf.file, text: "", files: [pdf] });
  });

  test("are joined from appended chunks, until the last, and a snapshot does not part them", async () => {
    const png = (raw: string) => ({ raw, mediaType: "image/png" });
    const chunks = [
      artifact([png("AA==")]),
      artifact([png("Af8=")], true, { lastChunk: true }),
      artifact([png("Ag==")], true),
    ];
    const stored = { task: { ...paid, artifacts: [{ artifactId: "a", parts: ["AA==", "Af8=", "Ag=="].map(png) }] } };
    const { files } = as("ok", await streamed(working, ...chunks, stored));
    expect(files?.map(({ bytes }) => [...bytes])).toEqual([[0, 1, 255], [2]]);
    expect(as("ok", await streamed(stored)).files).toHaveLength(3);
  });

  test("among the arguments become parts, and what only looks like one stays data", async () => {
    const agent = await scripted();
    const files = new Map([[pdf.file.hash, pdf.bytes]]);
    const data = { docs: [pdf.file, { ...pdf.file, hash: "0" }] };
    for (const each of [data, pdf.file])
      await agent.connection.invoke({ ...pay, args: { data: each }, files }, testExchange());
    expect(agent.requests.map(({ params }) => params.message.parts)).toEqual([
      [{ data }, { ...part, metadata: { input: "docs.0" } }],
      [part],
    ]);
  });

  /** An agent whose result is a link, beside another server. */
  async function linking(link: (own: string, other: string) => string) {
    const other = await serve((_, response) => response.end("secret"));
    const agent = await serve(({ method, url, body, headers }, response): unknown => {
      if (url.startsWith("/.well-known")) return json(response, cardAt("/rpc"));
      if (url === "/moved") return response.writeHead(302, { location: other.url }).end();
      if (url === "/a.pdf" && headers.authorization)
        return response.setHeader("content-type", pdf.file.type).end(pdf.bytes);
      if (method === "GET") return response.writeHead(404).end();
      const result = completed([[{ url: link(agent.url, other.url), filename: "a.pdf" }]]);
      return json(response, { jsonrpc: "2.0", id: JSON.parse(body).id, result });
    });
    const outcome = await open(agent.url, { headers: { authorization: "Bearer key" } }).invoke(pay, testExchange());
    expect(other.seen).toEqual([]);
    return { outcome, url: link(agent.url, other.url) };
  }

  test("at the agent's own origin, or in a data address, are read", async () => {
    expect((await linking((own) => `${own}/a.pdf`)).outcome).toMatchObject({ output: pdf.file, files: [pdf] });
    expect((await linking(() => "data:application/pdf;base64,AAH/")).outcome).toMatchObject({ files: [pdf] });
    expect(brief((await linking((own) => `${own}/gone`)).outcome)).toBe("rejected BAD_REPLY");
  });

  test.each<[string, (own: string, other: string) => string]>([
    ["at another origin", (_, other) => `${other}/a.pdf`],
    ["that redirect to one", (own) => `${own}/moved`],
    ["in a bucket", () => "s3://bucket/a.pdf"],
  ])("%s stay links", async (_title, link) => {
    const { outcome, url } = await linking(link);
    expect(as("ok", outcome).output).toEqual({ filename: "a.pdf", mediaType: "", url });
  });
});

test.each<[string, string, Partial<A2aEndpoint>, boolean]>([
  ["a plain agent", "https://example.org/other", {}, false],
  ["an agent that announces it", "urn:hostproof:delegation:1", {}, true],
  ["an agent with delegate: true", "https://example.org/other", { delegate: true }, true],
])("whether the delegation chain goes to %s", async (_title, uri, settings, goes) => {
  const agent = await scripted();
  agent.setCard({ ...cardAt(`${agent.url}/rpc`), capabilities: { extensions: [{ uri }] } });
  const delegation = { "hostproof/delegation": { version: 1, chain: [{ host: "hq", scopes: ["hr/layoffs"] }] } };
  await open(agent.url, settings, testContext()).invoke({ ...pay, delegation }, testExchange());
  expect(agent.requests[0]?.params.message.metadata).toEqual({
    actionId: "a-1",
    skill: "pay",
    ...(goes && delegation),
  });
});
