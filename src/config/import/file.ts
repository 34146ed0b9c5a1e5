import { isObject, type Json, type JsonObject, valueAt } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import type { Secrets } from "../../common/secrets.ts";
import { configLimits } from "../../limits/config.ts";
import { readBytes, shownPath } from "../files.ts";
import { Reading } from "../reading.ts";
import { workspaceOf } from "./clients.ts";
import { type ImportedServer, readServer, urlKeys } from "./server.ts";
import { parseImport } from "./syntax.ts";

type Found = [path: string[], written: Json];

const looksLikeServer = ([, written]: Found): boolean =>
  isObject(written) && ["command", "transport", ...urlKeys].some((key) => Object.hasOwn(written, key));

function findServers(document: JsonObject, workspace: string): Found[] {
  const under = (path: string[]): Found[] => {
    const servers = valueAt(document, path);
    return Object.entries(isObject(servers) ? servers : {}).map(([name, written]) => [[...path, name], written]);
  };
  // Claude Code keeps each project's servers in the user's file, and lets them win.
  const roots = [
    ["projects", workspace, "mcpServers"],
    ["mcpServers"],
    ["servers"],
    ["mcp_servers"],
    ["mcp", "servers"],
    ["mcp.servers"],
    ["context_servers"],
  ];
  const present = roots.filter((path) => isObject(valueAt(document, path)));
  // Text among the servers is someone's comment.
  const found = present
    .flatMap(under)
    .filter(([path, written]) => isObject(written) || !/^(\/\/|[_$#]|comment)/.test(path.at(-1) ?? ""));
  // `mcp` holds OpenCode's servers, but other clients' settings. A bare map has no root at all.
  found.push(...under(["mcp"]).filter(looksLikeServer));
  return found.length > 0 || present.length > 0 ? found : under([]).filter(looksLikeServer);
}

/** The servers of another client's config, under the names that it gives them. Throws only if the whole file is unusable. */
export function readImportFile(file: string, root: string, secrets: Secrets): (ImportedServer & { path: string[] })[] {
  const { value, locate } = parseImport(readBytes(file, "imported file"), shownPath(file));
  const refuse = (fault: string, remedy: string): ProblemError =>
    new ProblemError({ code: "IMPORT_FILE", cause: `This imported file ${fault}.`, remedy, ...locate([]) });
  if (!isObject(value)) throw refuse("is no MCP config", 'Give an object such as { "mcpServers": { ... } }.');
  if (Array.isArray(value.mcpServers) && value.mcpServers.length > 0) {
    throw refuse('has a list in "mcpServers"', "Give an object that maps each server's name to its settings.");
  }
  const workspace = workspaceOf(file, root);
  const found = findServers(value, workspace);
  if (found.length > configLimits.entities)
    throw refuse(`has more than ${configLimits.entities} servers`, "Import a smaller file.");
  const inputs = value.inputs ?? valueAt(value, ["mcp", "inputs"]);
  const excluded = [value.disabledMcpServers, valueAt(value, ["mcp", "excluded"])].flat();
  return found.map(([path, written]) => {
    const server = readServer({ reading: new Reading(workspace, locate, secrets), file, inputs }, path, written);
    if (excluded.includes(server.entity.name)) server.entity.disabled = true;
    return { ...server, path };
  });
}
