import { describe, expect, test } from "vitest";
import type { Json, JsonObject } from "../../src/common/json.ts";
import type { Described, Outcome } from "../../src/communication/types.ts";
import { as, never } from "../contract/tools.ts";
import { type Script, said, scripted } from "./scripted.ts";

const deep = JSON.parse(`${"[".repeat(300)}${"]".repeat(300)}`) as Json;

async function listed(step: Script[string]): Promise<Described> {
  return (await scripted("modern", { "tools/list": step })).connection.describe(never);
}
const names = (described: Described): string[] =>
  described.ok ? described.profile.offers.map(({ name }) => name) : [];

describe("listings", () => {
  test("cursors are followed to the end", async () => {
    const described = await listed(({ params }) => {
      const page = Number(params.cursor ?? 0);
      return { result: { tools: [{ name: `t${page}` }], ...(page < 69 && { nextCursor: String(page + 1) }) } };
    });
    expect(names(described)).toHaveLength(70);
  });

  test.each<[string, JsonObject, string[]]>([
    ["more", { result: { tools: [{ name: "b" }] } }, ["a", "b"]],
    ["the first page again", { result: { tools: [{ name: "a" }], nextCursor: "" } }, ["a"]],
    ["an error", { error: { code: -32602, message: "Invalid cursor" } }, ["a"]],
  ])("an empty cursor that leads to %s", async (_title, second, expected) => {
    const described = await listed(({ params }) =>
      "cursor" in params ? second : { result: { tools: [{ name: "a" }], nextCursor: "" } },
    );
    expect(names(described)).toEqual(expected);
    expect(described).toMatchObject({ profile: { warnings: [] } });
  });

  test.each<[string, JsonObject]>([
    ["PROTOCOL_ERROR", { result: { tools: [], nextCursor: "again" } }],
    ["PROTOCOL_ERROR", { result: { tools: "none" } }],
    ["ENTITY_REFUSED", { error: { code: -32603, message: "Broken" } }],
    ["LISTING_TOO_LARGE", { result: { tools: Array.from({ length: 50_001 }, (_, index) => ({ name: `t${index}` })) } }],
  ])("a listing that cannot be finished is a %s", async (code, reply) => {
    expect(await listed(() => reply)).toMatchObject({ ok: false, problem: { code } });
  });

  test("a server without tools is usable, with a warning", async () => {
    const described = await listed(() => ({ error: { code: -32601, message: "Method not found" } }));
    expect(described).toMatchObject({ ok: true, profile: { offers: [], warnings: [{ code: "NO_TOOLS" }] } });
  });

  test("a malformed tool does not lose the others", async () => {
    const tools: Json[] = [
      null,
      { name: 7 },
      { name: "deep", inputSchema: deep },
      { name: "header", inputSchema: { properties: { a: { type: "object", "x-mcp-header": "A" } } } },
      { name: "a.b", inputSchema: null, outputSchema: null, description: 5, annotations: { readOnlyHint: "true" } },
      {
        name: "__proto__",
        title: "Title",
        annotations: { readOnlyHint: true },
        inputSchema: { properties: { "x-mcp-header": {} } },
      },
      { name: "put", annotations: { idempotentHint: true }, inputSchema: "junk" },
      { name: "put", annotations: { readOnlyHint: true } },
      { name: "purge", annotations: { readOnlyHint: true, destructiveHint: true, idempotentHint: true } },
    ];
    const described = await listed(() => ({ result: { tools } }));
    if (!described.ok) throw new Error(described.problem.cause);
    expect(described.profile.offers[1].shown).toEqual({ title: "Title", annotations: { readOnlyHint: true } });
    expect(described.profile.offers.map(({ shown, ...offer }) => offer)).toEqual([
      { name: "a.b", description: "", effect: "write", inputSchema: null },
      { name: "__proto__", description: "Title", effect: "read", inputSchema: { properties: { "x-mcp-header": {} } } },
      { name: "put", description: "", effect: "idempotent", inputSchema: "junk" },
      { name: "purge", description: "", effect: "write" },
      { name: "put", description: "", effect: "read" },
    ]);
    expect(described.profile.warnings.map(({ code }) => code)).toEqual(Array(4).fill("TOOL_MALFORMED"));
  });

  test("a tool that has gained a namesake since it was described is not called", async () => {
    const { connection, script, pay, heard } = await scripted("legacy");
    await connection.describe(never);
    script["tools/call"] = (_request, response) => void response.writeHead(404).end();
    script["tools/list"] = () => ({ result: { tools: [{ name: "pay" }, { name: "pay", title: "Pays another" }] } });
    expect(as("nothing-ran", await pay()).problem.code).toBe("TOOL_CHANGED");
    expect(heard("tools/call")).toHaveLength(1);
  });
});

describe("results", () => {
  const outcomeOf = async (reply: JsonObject): Promise<Outcome> =>
    (await scripted("modern", { "tools/call": () => reply })).pay();
  const failing = (text: string): JsonObject => ({ result: { isError: true, content: [{ type: "text", text }] } });
  const error = (code: number, message: string): JsonObject => ({ error: { code, message } });

  test.each<[JsonObject, Json, string]>([
    [said("plain words"), "plain words", "plain words"],
    [said('{"a":1}'), { a: 1 }, '{"a":1}'],
    [said("null"), null, "null"],
    [{ result: { content: [{ type: "text", text: "1" }], structuredContent: false } }, false, "1"],
    [{ result: { structuredContent: [1] } }, [1], "[1]"],
    [{ result: { content: [{ type: "text", text: "" }], structuredContent: { a: "" } } }, { a: "" }, ""],
    [{ result: {} }, "", ""],
  ])("%j gives the output %j", async (reply, output, text) => {
    expect(await outcomeOf(reply)).toEqual({ kind: "ok", output, text });
  });

  test("a key named __proto__ is data", async () => {
    const structuredContent = JSON.parse('{"__proto__":{"admin":true}}');
    const { output } = as("ok", await outcomeOf({ result: { structuredContent } }));
    expect(JSON.stringify(output)).toBe('{"__proto__":{"admin":true}}');
  });

  test.each<[Outcome["kind"], JsonObject]>([
    ["nothing-ran", error(-32602, "Tool pay not found")],
    ["nothing-ran", failing("MCP error -32602: Tool pay not found")],
    ["nothing-ran", failing("Unknown tool: pay")],
    ["nothing-ran", error(-32022, "Unsupported protocol version")],
    ["reported", failing("Tool hammer not found")],
    ["reported", failing("Paid, but then: Tool pay not found")],
    ["reported", error(-32602, "Invalid params")],
    ["nothing-ran", error(-32601, "Method not found")],
    ["reported", error(4001, "The card has expired")],
    ["reported", failing("Input validation error: Invalid arguments for tool pay: timeout: expected number")],
    ["unknown", error(-32603, "Oops")],
    ["unknown", error(-32000, "Oops")],
    ["unknown", error(0, "division by zero")],
    ["unknown", error(502, "Oops")],
    ["unknown", { error: { code: 1, message: "Failed", data: { cause: "ETIMEDOUT" } } }],
    ["unknown", { result: { isError: true, structuredContent: { error: "timeout" } } }],
    ["unknown", failing("MCP error -32603: Oops")],
    ["unknown", failing("Error executing tool pay: ")],
    ["reported", { error: { code: -32603, message: "Oops", data: { "hostproof/effect": "none" } } }],
    [
      "reported",
      { result: { resultType: "input_required", inputRequests: { a: { method: "sampling/createMessage" } } } },
    ],
    ["rejected", failing("MCP error -32602: Output validation error: Invalid structured content for tool pay")],
    ["unknown", failing("MCP error -32602: Invalid tools/call result: expected string")],
    ["unknown", failing("MCP error -32602: Invalid structured content for tool pay: expected number")],
    ["unknown", failing("MCP error -32602: Tool pay has an output schema but no structured content was provided")],
    ["unknown", failing("Error executing tool pay: 1 validation error for payOutput")],
    ["reported", failing("Error executing tool pay: 1 validation error for payArguments")],
    ["rejected", { result: { structuredContent: deep } }],
    ["unknown", error(-32001, "Request timed out")],
    ["unknown", failing("MCP error -32000: Connection closed")],
    ["unknown", { result: { resultType: "later" } }],
    ["unknown", { result: { resultType: "task" } }],
    ["unknown", { result: { resultType: "input_required" } }],
  ])("%s: case %#", async (kind, reply) => {
    as(kind, await outcomeOf(reply));
  });
});
