// Puts hostproof in front of the servers of another client's config. They go on being read, as they are, from a copy.
import { applyEdits, modify } from "jsonc-parser";
import { stringify as stringifyToml } from "smol-toml";
import { isMap, isSeq, parseDocument } from "yaml";
import { decodeText } from "../../common/document.ts";
import type { JsonObject } from "../../common/json.ts";
import { resolvePath } from "../files.ts";
import { isToml, parseImport } from "../import/syntax.ts";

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
  const entry = entryOf(root, command);
  const part = nested(root, { hostproof: entry });
  let text = decodeText(bytes, file);
  if (isToml(file, text))
    return {
      part: stringifyToml(part),
      whole: stringifyToml({ ...(parseImport(bytes, file).value as JsonObject), ...part }),
    };
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: /^ +/m.exec(text)?.[0].length ?? 2 };
  const roots = new Map(servers.map((path) => [JSON.stringify(path.slice(0, -1)), path.slice(0, -1)]));
  // OpenCode's `mcp` and a bare map may hold other things, so their servers are taken out one by one.
  const isShared = (path: string[]): boolean => path.length === 0 || path.join() === "mcp";
  const edits = [
    ...[...roots.values()].flatMap((path) => (isShared(path) ? [] : [{ path, value: {} }])),
    { path: [...root, "hostproof"], value: entry },
    ...servers.flatMap((path) => (isShared(path.slice(0, -1)) ? [{ path, value: undefined }] : [])),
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
