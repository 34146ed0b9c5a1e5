// Which entity of one host's config is another of the hosts, and as which user it arrives there.
import { resolve } from "node:path";
import { canonical } from "../../common/json.ts";
import { localUser } from "../../common/user.ts";
import type { Endpoint, McpStdioEndpoint } from "../../communication/types.ts";
import type { Settings } from "../../config/types.ts";
import type { Entity } from "../../registry/types.ts";

export interface Deployed {
  settings: Settings;
  /** Where it will be served. */
  url?: string;
}

export interface HostLink {
  to: Deployed;
  /** Absent: the configs do not say, so every scope is assumed. */
  user?: string;
  protocol: "a2a" | "mcp";
}

const parse = (url: string | undefined): URL | undefined => {
  const parsed = url !== undefined && URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.hostname === "localhost") parsed.hostname = "127.0.0.1";
  return parsed;
};

/** Without credentials or a query. A URL that still holds an unset variable stands for itself. */
function addressOf(url: string): string {
  const parsed = parse(url);
  return parsed ? `${parsed.protocol}//${parsed.host}${parsed.pathname.replace(/\/+$/, "")}` : url;
}

/** Equal for two entities that are the same server, whatever each config calls it. */
export function serverOf(endpoint: Endpoint): string {
  if (endpoint.kind === "functions") return "";
  if (endpoint.kind !== "mcp-stdio") return addressOf(endpoint.url ?? (endpoint as { openapi: string }).openapi);
  const { command, args, cwd } = endpoint;
  const placed = (word: string): string => (/^\.{1,2}[/\\]|\.(m?js|cjs|ts|py)$/.test(word) ? resolve(cwd, word) : word);
  return canonical([command, ...args].map(placed));
}

function flagIn({ args }: McpStdioEndpoint, flag: string): string | undefined {
  const joined = args.find((arg) => arg.startsWith(`${flag}=`));
  return joined?.slice(flag.length + 1) ?? (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);
}

function isHost({ endpoint }: Entity, { settings, url }: Deployed): boolean {
  if (endpoint.kind === "mcp-stdio") {
    const config = resolve(endpoint.cwd, flagIn(endpoint, "--config") ?? "hostproof.yaml");
    const named =
      flagIn(endpoint, "--config") !== undefined || /hostproof/.test([endpoint.command, ...endpoint.args].join(" "));
    return named && endpoint.args.includes("mcp") && config === settings.file;
  }
  return url !== undefined && `${serverOf(endpoint)}/`.startsWith(`${addressOf(url)}/`);
}

function userAt({ endpoint }: Entity, from: Deployed, { settings: { users } }: Deployed): string | undefined {
  if (endpoint.kind === "mcp-stdio") return flagIn(endpoint, "--user") ?? localUser;
  const headers = Object.entries("headers" in endpoint ? endpoint.headers : {});
  const token = headers.find(([name]) => name.toLowerCase() === "authorization")?.[1].replace(/^Bearer +/i, "");
  const holder = token === undefined ? undefined : Object.keys(users).find((name) => users[name]?.token === token);
  return holder ?? (Object.hasOwn(users, from.settings.name) ? from.settings.name : undefined);
}

/** By address or config file if the entity gives one that is known, and else by name. */
export function linkOf(entity: Entity, from: Deployed, hosts: readonly Deployed[]): HostLink | undefined {
  const { kind } = entity.endpoint;
  if (kind !== "a2a" && kind !== "mcp-http" && kind !== "mcp-stdio") return undefined;
  const isNamesake = (host: Deployed): boolean =>
    host !== from && host.url === undefined && host.settings.name === entity.name;
  const to = hosts.find((host) => isHost(entity, host)) ?? hosts.find(isNamesake);
  return to && { to, user: userAt(entity, from, to), protocol: kind === "a2a" ? "a2a" : "mcp" };
}
