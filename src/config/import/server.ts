import { basename } from "node:path";
import { parseEnv } from "node:util";
import { decodeText } from "../../common/document.ts";
import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import type { McpHttpEndpoint, McpStdioEndpoint } from "../../communication/types.ts";
import { configLimits } from "../../limits/config.ts";
import type { Entity } from "../../registry/types.ts";
import { checkUrl, isCommandLine, readHeaders, stdioEndpoint, webSchemes, withBasicAuth } from "../endpoints.ts";
import { readBytes, resolvePath } from "../files.ts";
import { defined, type Path } from "../reading.ts";
import { noteEndpoint } from "../secrecy.ts";
import { variable } from "../variables.ts";
import { expandImported, readVariable, type Surroundings, type Use } from "./variables.ts";

/** One server's entry in another client's file. */
interface Entry extends Surroundings {
  path: Path;
  fields: JsonObject;
}

export interface ImportedServer {
  entity: Entity;
  /** The client's time-out for one call. */
  timeoutMs?: number;
}

export const urlKeys = ["httpUrl", "url", "serverUrl", "serverURL", "baseUrl"];

function refuse({ reading, path }: Entry, keys: Path, fault: string, remedy: string): void {
  reading.report([...path, ...keys], "IMPORT_SERVER", `The imported server "${path.at(-1)}" ${fault}.`, remedy);
}

function textOf(entry: Entry, keys: Path, value: Json | undefined): string {
  const text = typeof value === "object" ? undefined : String(value);
  if (text !== undefined && text.length <= configLimits.importedValueChars) return text;
  refuse(entry, keys, `has a value in "${keys[0]}" that is ${text ? "too long" : "not text"}`, "Give a string.");
  return "";
}

const expand = (entry: Entry, keys: Path, value: Json | undefined, use?: Use): string =>
  expandImported(entry, [...entry.path, ...keys], textOf(entry, keys, value), use);

function listAt(entry: Entry, key: string): string[] {
  const list = entry.fields[key] ?? [];
  if (Array.isArray(list) && list.length <= configLimits.importedItems)
    return list.map((item, index) => textOf(entry, [key, index], item));
  refuse(entry, [key], `has no usable list in "${key}"`, `Give a list of up to ${configLimits.importedItems} strings.`);
  return [];
}

function pairsAt(entry: Entry, key: string): [string, Json][] {
  const mapping = entry.fields[key] ?? {};
  const pairs = isObject(mapping) ? Object.entries(mapping) : undefined;
  if (pairs && pairs.length <= configLimits.importedItems) return pairs.filter(([, value]) => value !== null);
  refuse(
    entry,
    [key],
    `has no usable mapping in "${key}"`,
    `Give up to ${configLimits.importedItems} names with their values.`,
  );
  return [];
}

const expandedPairs = (entry: Entry, ...keys: string[]): [string, string][] =>
  keys.flatMap((key) =>
    pairsAt(entry, key).map(([name, value]): [string, string] => [
      name,
      expand(entry, [key, name], value, { key: name }),
    ]),
  );

/** Codex names variables to pass on, if they are set. */
function passedOn(entry: Entry, key: string, names: [to: string, from: string][]): [string, string][] {
  const set = names.filter(([, from]) => variable(from) !== undefined);
  return set.map(([to, from]) => [to, readVariable(entry, [...entry.path, key], from, { key: to }) ?? ""]);
}

function readEnvFile(entry: Entry): [string, string][] {
  const { reading, fields } = entry;
  if (!fields.envFile) return [];
  const file = resolvePath(reading.root, expand(entry, ["envFile"], fields.envFile, { isPath: true }));
  const read = (): object => parseEnv(decodeText(readBytes(file, "env file"), file));
  return Object.entries(reading.attempt([...entry.path, "envFile"], read) ?? {});
}

/** Cursor takes a whole command line, and OpenCode a list that starts with the program. */
function commandWords(entry: Entry): string[] {
  const args = listAt(entry, "args");
  if (Array.isArray(entry.fields.command)) return [...listAt(entry, "command"), ...args];
  const command = textOf(entry, ["command"], entry.fields.command).trim();
  if (!isCommandLine(command)) return [command, ...args];
  const words = command.match(/(?:[^\s"']|"[^"]*"|'[^']*')+/g) ?? [];
  return [...words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")), ...args];
}

function readStdio(entry: Entry): McpStdioEndpoint {
  const { fields } = entry;
  const env = [
    ...readEnvFile(entry),
    ...passedOn(
      entry,
      "env_vars",
      listAt(entry, "env_vars").map((name) => [name, name]),
    ),
    ...expandedPairs(entry, "env", "environment"),
  ];
  const own = env.map(([name]) => name);
  const [program = "", ...words] = commandWords(entry);
  if (program === "") refuse(entry, ["command"], "has an empty command", "Name the program to start.");
  const isShell = /^((ba|z|da|fi)?sh|pwsh|powershell)(\.exe)?$/i.test(basename(program));
  const args = words.map((word, index) => {
    const isScript = isShell && /^-([a-z]*c|command)$/i.test(words[index - 1] ?? "");
    return expand(entry, ["args", index], word, { own, isScript });
  });
  const command = expand(entry, ["command"], program, { isPath: true });
  const cwd = fields.cwd ? expand(entry, ["cwd"], fields.cwd, { isPath: true }) : ".";
  // Clients hand the command to the system, which looks for a relative one in the working folder.
  const isRelative = /^[^/\\~:]+[/\\]/.test(command);
  const found = isRelative ? resolvePath(resolvePath(entry.reading.root, cwd), command) : command;
  return stdioEndpoint(entry.reading, entry.path, { command: found, args, env, cwd });
}

function readOauth(entry: Entry): McpHttpEndpoint["oauth"] {
  const { oauth } = entry.fields;
  if (!isObject(oauth)) return undefined;
  const read = (key: string, value: Json | undefined): string | undefined =>
    typeof value === "string" ? expand(entry, ["oauth", key], value, { isPath: true }) : undefined;
  const scope = Array.isArray(oauth.scopes)
    ? oauth.scopes.filter((item) => typeof item === "string").join(" ")
    : oauth.scope;
  return defined({
    clientId: read("clientId", oauth.clientId),
    clientSecret: read("clientSecret", oauth.clientSecret),
    scope: read("scope", scope),
  });
}

function readHttp(entry: Entry, urlKey: string, type: string): McpHttpEndpoint {
  const { reading, fields, path } = entry;
  const before = reading.problems.length;
  const url = expand(entry, [urlKey], fields[urlKey]).trim();
  if (reading.problems.length === before) checkUrl(reading, [...path, urlKey], url, webSchemes);
  const fromVariables = pairsAt(entry, "env_http_headers").map(([name, from]): [string, string] => [
    name,
    textOf(entry, ["env_http_headers"], from),
  ]);
  const headers = [
    ...expandedPairs(entry, "headers", "http_headers"),
    ...passedOn(entry, "env_http_headers", fromVariables),
  ];
  if (typeof fields.bearer_token_env_var === "string") {
    const token = readVariable(entry, [...path, "bearer_token_env_var"], fields.bearer_token_env_var, {
      key: "Authorization",
    });
    headers.push(["Authorization", `Bearer ${token ?? ""}`]);
  }
  const transport = type === "sse" ? "sse" : urlKey === "httpUrl" || type.endsWith("http") ? "http" : undefined;
  const remote = withBasicAuth(reading, url, readHeaders(reading, [...path, "headers"], headers));
  return defined({ kind: "mcp-http", ...remote, transport, oauth: readOauth(entry) });
}

function readEndpoint(entry: Entry): McpStdioEndpoint | McpHttpEndpoint {
  const { fields } = entry;
  const written =
    [fields.type, fields.transport, fields.transportType].find((value) => typeof value === "string") ?? "";
  const type = written.toLowerCase().replace(/[-_ ]/g, "");
  const isLocal = type === "stdio" || type === "local";
  if (!isLocal && !["", "http", "streamablehttp", "sse", "remote"].includes(type)) {
    refuse(
      entry,
      ["type"],
      `has the type "${written.slice(0, 40)}", which hostproof cannot speak`,
      "Use stdio, http or sse.",
    );
  }
  const urlKey = urlKeys.find((key) => fields[key]);
  if (fields.command && (isLocal || !type || !urlKey)) return readStdio(entry);
  if (urlKey) return readHttp(entry, urlKey, type);
  refuse(entry, [], "has neither a command nor a url", "Give it one, or remove it.");
  return { kind: "mcp-stdio", command: "", args: [], env: {}, cwd: entry.reading.root };
}

/** People put numbers in quotes, as the values around them are. */
const numberOf = (value: Json | undefined): number =>
  typeof value === "number" || typeof value === "string" ? Number(value) : Number.NaN;

function timeouts({ fields, file }: Entry): { connectTimeoutMs?: number; timeoutMs?: number } {
  const ms = (value: Json | undefined, unitMs: number): number | undefined =>
    numberOf(value) > 0 ? Math.min(Math.ceil(numberOf(value) * unitMs), configLimits.timerMs) : undefined;
  // `timeout` is seconds to Cline and Roo, and milliseconds to the rest. Nobody means less than a second.
  const isCline = /cline|[/\\]\.roo[/\\]/.test(file) || "alwaysAllow" in fields || "autoApprove" in fields;
  const isSeconds = numberOf(fields.timeout) <= (isCline ? 3600 : 999);
  const timeoutMs = ms(fields.timeout, isSeconds ? 1000 : 1);
  // OpenCode's is for listing the tools.
  if (fields.type === "local" || fields.type === "remote") return { connectTimeoutMs: timeoutMs };
  return {
    connectTimeoutMs: ms(fields.startup_timeout_sec, 1000) ?? ms(fields.startup_timeout_ms, 1),
    timeoutMs: ms(fields.tool_timeout_sec, 1000) ?? timeoutMs,
  };
}

/** Lifts what some clients nest: `transport: { type, url }`, and Zed's `command: { path, args, env }`. */
function flatten(written: Json): JsonObject {
  if (!isObject(written)) return {};
  const { transport, command } = written;
  return {
    ...written,
    ...(isObject(transport) ? transport : {}),
    ...(isObject(command) ? { ...command, command: command.path ?? null } : {}),
  };
}

/** Never throws: whatever is wrong with a server becomes that entity's own `problems`. */
export function readServer(around: Surroundings, path: Path, written: Json): ImportedServer {
  const entry = { ...around, path, fields: flatten(written) };
  const { reading, fields } = entry;
  const endpoint = readEndpoint(entry);
  // Redacted before the endpoint is searched for secrets, as a placeholder would pass for one.
  const problems = reading.redactedProblems();
  if (problems.length === 0) noteEndpoint(reading.secrets, endpoint);
  const { connectTimeoutMs, timeoutMs } = timeouts(entry);
  const isOff =
    [true, "true"].some((on) => fields.disabled === on) || [false, "false"].some((off) => fields.enabled === off);
  const entity = { name: String(path.at(-1)), endpoint, disabled: isOff || undefined, connectTimeoutMs };
  return { entity: defined({ ...entity, problems: problems.length > 0 ? problems : undefined }), timeoutMs };
}
