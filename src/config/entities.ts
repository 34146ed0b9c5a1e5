import type { JsonObject } from "../common/json.ts";
import type { Endpoint, Remote, TlsFiles } from "../communication/types.ts";
import type { Entity } from "../registry/types.ts";
import { checkUrl, isCommandLine, readHeaders, stdioEndpoint, webSchemes, withBasicAuth } from "./endpoints.ts";
import { resolvePath } from "./files.ts";
import { nameProblem } from "./names.ts";
import { defined, type Path, type Reading } from "./reading.ts";
import { type AgentConfig, type ApiConfig, type Config, entitySections, type McpServerConfig } from "./schema.ts";
import { noteEndpoint } from "./secrecy.ts";

/** One entity's entry in the config. */
interface Entry {
  reading: Reading;
  path: Path;
  isUnset(path: Path): boolean;
}

const grpcSchemes = ["grpc", "grpcs", ...webSchemes];

const pairs = (written: Record<string, unknown> = {}): [string, string][] =>
  Object.entries(written).map(([name, value]) => [name, String(value)]);

function refuse({ reading, path }: Entry, key: string | undefined, fault: string, remedy: string): void {
  reading.report(key ? [...path, key] : path, "CONFIG_ENTITY", `The entity "${path[1]}" ${fault}.`, remedy);
}

function readTls(entry: Entry, tls: TlsFiles | undefined): TlsFiles | undefined {
  if (!tls) return undefined;
  if (!tls.cert !== !tls.key) refuse(entry, "tls", "has half of a client certificate", "Give both cert and key.");
  return Object.fromEntries(pairs({ ...tls }).map(([key, file]) => [key, resolvePath(entry.reading.root, file)]));
}

function readRemote(entry: Entry, written: ApiConfig, schemes: string[]): Remote {
  const { reading, path } = entry;
  const at = [...path, "url"];
  if (written.url !== undefined && !entry.isUnset(at)) checkUrl(reading, at, written.url, schemes);
  const headers = readHeaders(reading, [...path, "headers"], pairs(written.headers));
  return defined({
    ...withBasicAuth(reading, written.url ?? "", headers),
    tls: readTls(entry, written.tls),
    insecure: written.insecure,
  });
}

function readMcpServer(entry: Entry, written: McpServerConfig): Endpoint | undefined {
  const { command, type, delegate } = written;
  if ((command === undefined) === (written.url === undefined)) {
    const fault = command === undefined ? "has neither a command nor a url" : "has both a command and a url";
    refuse(entry, undefined, fault, "Give a command for a local server, or a url for a remote one.");
    return undefined;
  }
  const foreign = command
    ? (["transport", "oauth", "headers", "tls", "insecure"] as const)
    : (["args", "env", "cwd"] as const);
  const has = command ? "a command" : "a url";
  for (const key of foreign) {
    if (written[key] !== undefined) refuse(entry, key, `has ${has}, so "${key}" would do nothing`, "Remove it.");
  }
  if (type && (type === "stdio") !== Boolean(command))
    refuse(entry, "type", `has ${has}, so its type cannot be ${type}`, "Remove the type.");
  if (command === undefined) {
    const { grant, clientId, clientSecret } = written.oauth ?? {};
    if (grant === "client_credentials" && (clientId === undefined || clientSecret === undefined))
      refuse(entry, "oauth", "has the grant client_credentials but no client", "Give clientId and clientSecret.");
    const transport = written.transport ?? (type === "stdio" ? undefined : type);
    const remote = readRemote(entry, written, webSchemes);
    return defined({ kind: "mcp-http", ...remote, transport, oauth: written.oauth, delegate });
  }
  if (written.args === undefined && isCommandLine(command)) {
    const remedy = `Write "command: ${command.split(/\s/, 1)[0]}", and list the rest under args.`;
    refuse(entry, "command", "has arguments in its command", remedy);
  }
  const args = (written.args ?? []).map(String);
  const process = { command, args, env: pairs(written.env), cwd: written.cwd };
  return defined({ ...stdioEndpoint(entry.reading, entry.path, process), delegate });
}

function readAgent(entry: Entry, written: AgentConfig): Endpoint {
  const keys = written.keys as JsonObject[] | undefined;
  if (keys?.some((key) => typeof key.kty !== "string" || "d" in key || "k" in key)) {
    refuse(
      entry,
      "keys",
      "has a key that is no public JWK",
      'Give each key its "kty", and no private part ("d" or "k").',
    );
  }
  const version = written.version === undefined ? undefined : Number(written.version) === 1 ? "1.0" : "0.3";
  const { transport, streaming, delegate } = written;
  return defined({
    kind: "a2a",
    ...readRemote(entry, written, webSchemes),
    version,
    transport,
    streaming,
    keys,
    delegate,
  });
}

function readApi(entry: Entry, written: ApiConfig): Endpoint | undefined {
  const { openapi, proto, operations } = written;
  const { root } = entry.reading;
  if (openapi !== undefined && proto === undefined) {
    const document = /^https?:\/\//i.test(openapi) ? openapi : resolvePath(root, openapi);
    const remote = readRemote(entry, written, webSchemes);
    return defined({ kind: "rest", ...remote, url: remote.url || undefined, openapi: document, operations });
  }
  if (proto !== undefined && openapi === undefined) {
    if (!written.url) refuse(entry, undefined, "has a proto but no url", "Add one, such as grpcs://HOST:PORT.");
    if (operations) refuse(entry, "operations", 'has a proto, so "operations" would do nothing', "Remove it.");
    return { kind: "grpc", ...readRemote(entry, written, grpcSchemes), proto: resolvePath(root, proto) };
  }
  const fault = proto === undefined ? "has neither openapi nor proto" : "has both openapi and proto";
  refuse(entry, undefined, fault, "Give openapi for a REST service, or proto for a gRPC one.");
  return undefined;
}

/** `NAME: { disabled: true }` alone turns off the imported server of that name. */
export const isSwitch = (written: McpServerConfig): boolean =>
  written.disabled !== undefined && Object.keys(written).length === 1;

/** The entities that the config itself defines. */
export function readEntities(config: Config, reading: Reading, isUnset: (path: Path) => boolean): Entity[] {
  const entities: Entity[] = [];
  const sectionOf = new Map<string, string>();
  for (const section of entitySections) {
    for (const [name, written] of Object.entries(config[section] ?? {})) {
      const entry = { reading, path: [section, name], isUnset };
      const problem = nameProblem(name);
      if (problem) reading.report(entry.path, problem.code, problem.cause, problem.remedy);
      if (sectionOf.has(name)) {
        const cause = `The name "${name}" is used under both ${sectionOf.get(name)} and ${section}.`;
        reading.report(entry.path, "CONFIG_NAME_DUPLICATE", cause, "Rename one of them.");
      }
      sectionOf.set(name, section);
      if (section === "mcpServers" && isSwitch(written)) continue;

      const read = { mcpServers: readMcpServer, agents: readAgent, apis: readApi }[section];
      const endpoint = read(entry, written);
      if (!endpoint) continue;
      noteEndpoint(reading.secrets, endpoint);
      const connectTimeoutMs = reading.durationMs([...entry.path, "connectTimeout"], written.connectTimeout);
      entities.push(defined({ name, endpoint, disabled: written.disabled, connectTimeoutMs }));
    }
  }
  return entities;
}
