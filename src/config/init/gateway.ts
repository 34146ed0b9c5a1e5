// Puts hostproof in front of the servers of another client's config. They go on being read, as they are, from a copy.
import { applyEdits, modify } from "jsonc-parser";
import { stringify as stringifyToml } from "smol-toml";
import { isMap, isSeq, parseDocument } from "yaml";
import { primitives } from "../../common/capability.ts";
import { decodeText } from "../../common/document.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../../common/json.ts";
import { resolvePath } from "../files.ts";
import { isToml, parseImport } from "../import/syntax.ts";

const textsIn = (...lists: (Json | undefined)[]): string[] => lists.flat().filter((one) => typeof one === "string");

const fieldsAt = (document: Json, path: string[]): JsonObject => {
  const fields = valueAt(document, path);
  return isObject(fields) ? fields : {};
};

/** What `gateway` must list, so that the agent gets the tools of this server that its client gave it, and no more. */
export function patternsOf(document: Json, path: string[], entity: string): string[] {
  const allowedServers = valueAt(document, ["mcp", "allowed"]);
  if (Array.isArray(allowedServers) && !allowedServers.includes(path.at(-1) ?? "")) return [];
  const { includeTools, enabled_tools, excludeTools, disabled_tools, disabledTools } = fieldsAt(document, path);
  const only = includeTools ?? enabled_tools;
  return [
    ...(Array.isArray(only) ? [...textsIn(only), ...primitives] : ["*"]).map((tool) => `${entity}/${tool}`),
    ...textsIn(excludeTools, disabled_tools, disabledTools).map((tool) => `!${entity}/${tool}`),
  ];
}

/** Codex gives a server only the variables that its entry names, and hostproof now needs those of all. */
function variablesOf(document: Json, servers: string[][]): JsonObject {
  const names = servers.flatMap((path) => {
    const { env_vars, bearer_token_env_var } = fieldsAt(document, path);
    return textsIn(env_vars, bearer_token_env_var, Object.values(fieldsAt(document, [...path, "env_http_headers"])));
  });
  return names.length > 0 ? { env_vars: [...new Set(names)] } : {};
}

/** The entry that starts hostproof, as the client that keeps its servers under `root` writes one. */
function entryOf(root: string[], [command = "", ...args]: string[]): JsonObject {
  if (root.join() === "mcp") return { type: "local", command: [command, ...args] };
  return { ...(root.at(-1)?.endsWith("servers") && !root.at(-1)?.includes("_") && { type: "stdio" }), command, args };
}

const nested = (path: string[], value: JsonObject): JsonObject =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value);

/** `servers` are the paths of those that it has. `part` is only what is new, and `whole` the file with its other settings. */
export function frontedConfig(
  file: string,
  bytes: Uint8Array,
  servers: string[][],
  command: string[],
): { part: string; whole: string } {
  const root = servers[0]?.slice(0, -1) ?? [];
  const document = parseImport(bytes, file).value as JsonObject;
  const entry = { ...entryOf(root, command), ...variablesOf(document, servers) };
  const part = nested(root, { hostproof: entry });
  let text = decodeText(bytes, file);
  if (isToml(file, text)) return { part: stringifyToml(part), whole: stringifyToml({ ...document, ...part }) };
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: /^ +/m.exec(text)?.[0].length ?? 2 };
  const roots = new Map(servers.map((path) => [JSON.stringify(path.slice(0, -1)), path.slice(0, -1)]));
  // OpenCode's `mcp` and a bare map may hold other things, so their servers are taken out one by one.
  const isShared = (path: string[]): boolean => path.length === 0 || path.join() === "mcp";
  const edits = [
    ...[...roots.values()].flatMap((path) => (isShared(path) ? [] : [{ path, value: {} }])),
    { path: [...root, "hostproof"], value: entry },
    ...servers.flatMap((path) => (isShared(path.slice(0, -1)) ? [{ path, value: undefined }] : [])),
    // Gemini starts only the servers that this lists.
    ...(Array.isArray(valueAt(document, ["mcp", "allowed"]))
      ? [{ path: ["mcp", "allowed"], value: ["hostproof"] }]
      : []),
  ];
  for (const { path, value } of edits) text = applyEdits(text, modify(text, path, value, { formattingOptions }));
  return { part: JSON.stringify(part, null, 2), whole: text };
}

export const gatewayTemplate = `# Your agent's calls pass through here. "hostproof policy suggest SESSION" drafts rules from what it has done.
policy:
  # - { call: bank/transfer, approve: { if: "args.amount > 100" } }
  # - { call: bank/transfer, once: { invoice: args.invoice } }
`;

/** hostproof's own config, which now imports `copy` in place of `file`, and offers `patterns`. */
export function withGateway(
  text: string,
  { root, file, copy, patterns }: { root: string; file: string; copy: string; patterns: string[] },
): string {
  const document = parseDocument(text);
  const listed = (key: string): string[] => (isSeq(document.get(key)) ? document.toJS()[key] : []);
  const imports = listed("import").filter((path) => ![file, resolvePath(root, copy)].includes(resolvePath(root, path)));
  const lists = { import: [...imports, copy], gateway: [...new Set([...listed("gateway"), ...patterns])] };
  const changed = Object.entries(lists).filter(([key, list]) => String(listed(key)) !== String(list));
  if (changed.length === 0) return text;
  // Text that lacks both keys is left as it was written.
  if (!document.has("import") && !document.has("gateway") && !(isMap(document.contents) && document.contents.flow))
    return `${text.trimEnd()}\n\n${changed.map(([key, list]) => `${key}: ${JSON.stringify(list)}\n`).join("")}`;
  for (const [key, list] of changed) document.set(key, list);
  return document.toString({ lineWidth: 0 });
}
