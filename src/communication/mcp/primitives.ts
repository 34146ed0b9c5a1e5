// A server's resources and prompts. Reading one is a call of a capability that we define, so all that holds of a call
// holds of it.
import type { Primitive } from "../../common/capability.ts";
import { isObject, type JsonObject, stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { nestsWithin } from "../output.ts";
import type { ListName, Offer } from "../types.ts";
import type { Lister, Listing } from "./listing.ts";
import { badReply, problemOf } from "./problems.ts";
import type { RpcReply } from "./wire.ts";

const text = { type: "string" };

/** Each is named as its method. */
const definitions: Record<Primitive, Pick<Offer, "description" | "inputSchema">> = {
  "resources/read": {
    description: "Reads one of the server's resources.",
    inputSchema: { type: "object", properties: { uri: text }, required: ["uri"], additionalProperties: false },
  },
  "prompts/get": {
    description: "Gets one of the server's prompts.",
    inputSchema: {
      type: "object",
      properties: { name: text, arguments: { type: "object", additionalProperties: text } },
      required: ["name"],
      additionalProperties: false,
    },
  },
};

/** Adds those that the server says it has. A tool of the same name keeps that name. */
export function addPrimitives({ tools }: Listing, { capabilities }: JsonObject): void {
  for (const [name, definition] of Object.entries(definitions)) {
    if (tools.has(name) || !isObject(Object(capabilities)[name.slice(0, name.indexOf("/"))])) continue;
    const offer: Offer = { name, effect: "read", primitive: true, ...definition };
    tools.set(name, { offer, needsTask: false, headerParams: [] });
  }
}

/** The reply as a tool would give it: a block for each of a resource's contents, or for each message with its `role`. */
export function asToolReply(name: string, reply: RpcReply): RpcReply {
  if (reply.kind !== "result" || !isObject(reply.result)) return reply;
  const { contents, messages, description, _meta, resultType = "complete" } = reply.result;
  if (resultType !== "complete") return reply;
  const items = name === "resources/read" ? contents : messages;
  if (!Array.isArray(items) || !items.every(isObject)) return { ...reply, result: null };
  const content = items.map((item) =>
    items === contents ? { type: "resource", resource: item } : { ...Object(item.content), role: item.role ?? "user" },
  );
  const meta = { ...(isObject(_meta) && _meta), ...(typeof description === "string" && { description }) };
  return { ...reply, result: { content, _meta: meta } };
}

const methods: Record<ListName, string> = {
  resources: "resources/list",
  resourceTemplates: "resources/templates/list",
  prompts: "prompts/list",
};

/** Follows the cursors to the end. */
export async function listAll(session: Lister, list: ListName, signal: AbortSignal): Promise<JsonObject[] | Problem> {
  const { entity } = session.context;
  const all: JsonObject[] = [];
  let params: JsonObject = {};
  let chars = 0;
  for (let pages = 0; pages < mcpLimits.listPages; pages++) {
    const reply = await session.request(methods[list], params, { signal }).reply;
    if (reply.kind === "error" && reply.code === -32601) return all;
    const { [list]: items, nextCursor: cursor } = reply.kind === "result" && isObject(reply.result) ? reply.result : {};
    if (!Array.isArray(items)) return problemOf(entity, methods[list], reply);
    for (const item of items) {
      if (!isObject(item) || !nestsWithin(item, mcpLimits.outputDepth)) continue;
      all.push(item);
      chars += stringifyJson(item).length;
    }
    if (all.length > mcpLimits.listTools || chars > mcpLimits.listChars) break;
    if (typeof cursor !== "string" || cursor === "") return all;
    params = { cursor };
  }
  return badReply(entity, `its reply to ${methods[list]} is too long`);
}
