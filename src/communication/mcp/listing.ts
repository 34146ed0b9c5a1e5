import type { Effect } from "../../common/capability.ts";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { nestsWithin } from "../output.ts";
import type { Offer } from "../types.ts";
import { type HeaderParam, headerParams } from "./header-params.ts";
import { badReply, problemOf, quote } from "./problems.ts";
import type { RequestOptions } from "./rpc.ts";
import type { RpcReply } from "./wire.ts";

export interface Tool {
  offer: Offer;
  /** In the older era, a tool that runs only as a task. */
  needsTask: boolean;
  headerParams: HeaderParam[];
}

export interface Listing {
  /** The first tool of each name. */
  tools: Map<string, Tool>;
  /** Later tools of those names. */
  repeats: Offer[];
  warnings: Problem[];
}

function effectOf(annotations: Json | undefined): Effect {
  const { readOnlyHint, destructiveHint, idempotentHint } = Object(annotations) as JsonObject;
  // Hints that contradict each other leave none to believe.
  if (readOnlyHint === true) return destructiveHint === true ? "write" : "read";
  return idempotentHint === true ? "idempotent" : "write";
}

/** A tool, or why it cannot be used. Its schemas are judged later, by the Validation Module. */
function readTool(raw: Json, withHeaders: boolean): Tool | string {
  if (!isObject(raw) || typeof raw.name !== "string" || raw.name === "") return "it has no name";
  if (!nestsWithin(raw, mcpLimits.outputDepth)) return `it nests deeper than ${mcpLimits.outputDepth} levels`;
  const { name, description, title, inputSchema, outputSchema } = raw;
  const params = withHeaders ? headerParams(inputSchema) : [];
  if (typeof params === "string") return params;
  const shown = Object.entries(raw).filter(([key]) => ["title", "annotations", "icons"].includes(key));
  const offer: Offer = {
    name,
    description: [description, title].find((text) => typeof text === "string") ?? "",
    effect: effectOf(raw.annotations),
    inputSchema,
    ...(outputSchema !== undefined && outputSchema !== null && { outputSchema }),
    ...(Object(raw.annotations).openWorldHint === false && { closed: true }),
    ...(shown.length > 0 && { shown: Object.fromEntries(shown) }),
  };
  return { offer, needsTask: Object(raw.execution).taskSupport === "required", headerParams: params };
}

/** Every offer under this name. */
export const offersNamed = ({ tools, repeats }: Listing, name: string): (Offer | undefined)[] => [
  tools.get(name)?.offer,
  ...repeats.filter((offer) => offer.name === name),
];

/** What a listing needs of a session. */
export interface Lister {
  context: { entity: string };
  /** Arguments may be repeated in headers. */
  routesByHeaders: boolean;
  request(method: string, params: JsonObject, options: RequestOptions): { reply: Promise<RpcReply> };
}

/** Follows the cursors to the end. A bad tool is left out with a warning; a bad page fails the listing. */
export async function listTools(session: Lister, signal: AbortSignal): Promise<Listing | Problem> {
  const { entity } = session.context;
  const listing: Listing = { tools: new Map(), repeats: [], warnings: [] };
  const warn = (code: string, cause: string): void =>
    void listing.warnings.push({ code, cause, remedy: "Report it to the server's authors." });
  const cursors = new Set<string>();
  let [count, chars] = [0, 0];
  let params: JsonObject = {};
  for (;;) {
    const reply = await session.request("tools/list", params, { signal }).reply;
    if (reply.kind === "error" && reply.code === -32601 && cursors.size === 0) {
      const remedy = "A plan can call only tools, not prompts or resources.";
      return { ...listing, warnings: [{ code: "NO_TOOLS", cause: `${entity} offers no tools.`, remedy }] };
    }
    // An empty cursor is a cursor, but many servers write one on their last page and then refuse it or start again.
    const doubted = params.cursor === "";
    if (doubted && reply.kind === "error") return listing;
    const page = reply.kind === "result" && isObject(reply.result) ? reply.result : {};
    if (!Array.isArray(page.tools)) return problemOf(entity, "tools/list", reply);
    if (doubted && listing.tools.has(Object(page.tools[0]).name)) return listing;
    for (const raw of page.tools) {
      const tool = readTool(raw, session.routesByHeaders);
      const name = isObject(raw) && typeof raw.name === "string" ? `"${quote(raw.name)}"` : `number ${count + 1}`;
      if (typeof tool === "string") warn("TOOL_MALFORMED", `Tool ${name} of ${entity} is left out: ${tool}.`);
      else {
        if (listing.tools.has(tool.offer.name)) listing.repeats.push(tool.offer);
        else listing.tools.set(tool.offer.name, tool);
        chars += stringifyJson(tool.offer).length;
      }
      if (++count > mcpLimits.listTools) return tooMany(entity);
    }
    const cursor = page.nextCursor;
    if (typeof cursor !== "string" || (doubted && cursor === "")) return listing;
    if (cursors.has(cursor)) return badReply(entity, "its list of tools goes round in a circle");
    cursors.add(cursor);
    chars += cursor.length;
    if (chars > mcpLimits.listChars || cursors.size >= mcpLimits.listPages) return tooMany(entity);
    params = { cursor };
  }
}

function tooMany(entity: string): Problem {
  const { listTools: tools, listPages: pages, listChars: chars } = mcpLimits;
  const cause = `${entity} lists more than ${tools} tools, ${pages} pages or ${chars} characters.`;
  return { code: "LISTING_TOO_LARGE", cause, remedy: "Configure the server to offer fewer tools." };
}
