import { isObject, type Json } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { isLoopback } from "../../common/proxy.ts";
import { originOf, parseUrl, refusal } from "../link.ts";
import type { A2aEndpoint } from "../types.ts";
import { type Card, delegationExtension, extensionsOf, objectsOf, textOf } from "./card.ts";

export type Version = NonNullable<A2aEndpoint["version"]>;
export type Binding = NonNullable<A2aEndpoint["transport"]>;

/** How messages get to an agent. */
export interface Route {
  binding: Binding;
  version: Version;
  url: URL;
  tenant: string;
  streaming: boolean;
  /** The agent gets the delegation chain. */
  delegates: boolean;
  /** Set when the card's address was not taken at its word. */
  warning?: Problem;
}

/**
 * Version 0.3 outside JSON-RPC is written in protobuf's forms. There the SDK drops a part's name and metadata, and the
 * official SDKs disagree on a file: TypeScript's sends its bytes, and Python's their base64 text.
 */
export const isOldProtobuf = ({ version, binding }: { version: Version; binding?: Binding }): boolean =>
  version === "0.3" && binding !== "jsonrpc";

export const newerRoute = "Set the agent's transport to jsonrpc, or its version to 1.0.";

/** What the config, or a task that was already started, fixes. */
export type Wanted = Pick<A2aEndpoint, "transport" | "version" | "streaming" | "delegate">;

interface Listed {
  binding: Binding | undefined;
  version: Version;
  address: string;
  tenant: string;
}

const bindings = new Map<string, Binding>([
  ["JSONRPC", "jsonrpc"],
  ["HTTPJSON", "http+json"],
  ["REST", "http+json"],
  ["GRPC", "grpc"],
]);

/** Throws a LinkError if the card offers nothing that we speak. */
export function routeOf(card: Card, wanted: Wanted, entity: string): Route {
  const usable = interfacesOf(card).filter(({ binding }) => binding && binding === (wanted.transport ?? binding));
  // HTTP comes first, as it stays on the configured origin. The sort is stable, so the card's order breaks ties.
  const rank = ({ binding, version }: Listed): number =>
    (binding === "grpc" ? 4 : 0) +
    (version === (wanted.version ?? "1.0") ? 0 : 2) +
    (isOldProtobuf({ binding, version }) ? 1 : 0);
  const listed = usable.sort((a, b) => rank(a) - rank(b))[0];
  const binding = listed?.binding ?? wanted.transport;
  if (!binding || (binding === "grpc" && !listed)) {
    const cause = `The Agent Card of ${entity} lists no ${binding ?? "JSON-RPC, HTTP+JSON or gRPC"} interface.`;
    throw refusal("AGENT_CARD_INVALID", cause, `Set the transport of ${entity} to one that it serves.`);
  }
  const stated = addressOf(listed?.address ?? "", binding, card.home);
  const url = binding === "grpc" ? grpcUrl(stated, card.home) : httpUrl(stated, card);
  const { capabilities } = card.content;
  return {
    binding,
    version: wanted.version ?? listed?.version ?? "1.0",
    url,
    tenant: listed?.tenant ?? "",
    streaming: wanted.streaming ?? (isObject(capabilities) && capabilities.streaming === true),
    delegates: wanted.delegate === true || extensionsOf(card.content).some(({ uri }) => uri === delegationExtension),
    warning: stated && addressWarning(stated, url, card.home, entity),
  };
}

/** Reads every shape: 1.0's list, 0.3's `url` with more beside it, and the bare `url` of earlier versions. */
function interfacesOf({ content }: Card): Listed[] {
  const current = objectsOf(content.supportedInterfaces);
  const older = [{ url: content.url ?? "", transport: content.preferredTransport ?? "" }];
  const entries = current.length > 0 ? current : [...older, ...objectsOf(content.additionalInterfaces)];
  const assumed = versionOf(content.protocolVersion) ?? (current.length > 0 ? "1.0" : "0.3");
  return objectsOf(entries).map((entry) => {
    const name = textOf(entry.protocolBinding) || textOf(entry.transport) || "JSONRPC";
    return {
      binding: bindings.get(name.toUpperCase().replace(/[^A-Z]/g, "")),
      version: versionOf(entry.protocolVersion) ?? assumed,
      address: textOf(entry.url),
      tenant: textOf(entry.tenant),
    };
  });
}

function versionOf(stated: Json | undefined): Version | undefined {
  const major = /^v?(\d+)/.exec(typeof stated === "number" ? String(stated) : textOf(stated))?.[1];
  return major === undefined ? undefined : major === "0" ? "0.3" : "1.0";
}

function addressOf(address: string, binding: Binding, home: URL): URL | undefined {
  if (address === "") return undefined;
  if (binding !== "grpc") return parseUrl(address, home);
  return parseUrl(address.replace(/^dns:\/*/, "").replace(/^(?![a-z]+:\/\/)/, "grpc://"));
}

const isWildcard = ({ hostname }: URL): boolean => hostname === "0.0.0.0" || hostname === "[::]";
const sameHost = (a: URL, b: URL): boolean => a.hostname === b.hostname || (isLoopback(a) && isLoopback(b));

/** A card may choose the port for gRPC, but not the host, and cannot turn TLS off. */
function grpcUrl(stated: URL | undefined, home: URL): URL {
  const secure = home.protocol === "https:" || /^(https|grpcs):$/.test(stated?.protocol ?? "");
  return new URL(`${secure ? "grpcs" : "grpc"}://${home.hostname}:${stated?.port || (secure ? 443 : 80)}`);
}

/** Cards often give the address that the agent listens on, which is not where we reach it. The config knows better. */
function httpUrl(stated: URL | undefined, { home, found }: Card): URL {
  if (stated && found === "named" && isElsewhere(stated, home)) {
    return Object.assign(new URL(stated), { username: "", password: "" });
  }
  const url = new URL(home);
  const atHome = stated?.origin === home.origin;
  url.pathname = pathOf(stated?.pathname ?? "/", atHome, { home, found });
  for (const [name, value] of stated?.searchParams ?? []) {
    if (!url.searchParams.has(name)) url.searchParams.append(name, value);
  }
  return url;
}

/** A card that the config names by its own URL may be hosted apart from its agent. */
function isElsewhere(stated: URL, home: URL): boolean {
  if (isWildcard(stated) || (sameHost(stated, home) && stated.port === home.port)) return false;
  return isLoopback(stated) ? isLoopback(home) : stated.protocol === "https:";
}

function pathOf(stated: string, atHome: boolean, { home, found }: Pick<Card, "home" | "found">): string {
  const folder = found === "named" ? home.pathname.replace(/(\/\.well-known)?\/[^/]*\.json$/, "") : home.pathname;
  const [base, path] = [folder.replace(/\/+$/, ""), stated.replace(/\/+$/, "")];
  if (`${path}/`.startsWith(`${base}/`)) return stated;
  // The host's own card may describe another agent than the one at the configured path.
  if (found === "root") return folder;
  if (atHome) return stated;
  if (path === "" || path.endsWith(base)) return folder;
  // A proxy that strips its prefix hides it from the agent.
  return found === "below" ? base + stated : stated;
}

function addressWarning(stated: URL, used: URL, home: URL, entity: string): Problem | undefined {
  const code = "AGENT_CARD_ADDRESS";
  if (used.protocol.startsWith("http") && used.origin !== home.origin) {
    const cause = `The Agent Card of ${entity} leads to ${originOf(used)}, which gets none of its credentials.`;
    return { code, cause, remedy: `If it needs them, make that address the url of ${entity}.` };
  }
  if (sameHost(stated, used) && stated.port === used.port) return undefined;
  if (used.protocol.startsWith("grpc") && sameHost(stated, used)) return undefined;
  const cause = `The Agent Card of ${entity} gives its address as ${originOf(stated)}; ${originOf(used)} is used instead.`;
  return { code, cause, remedy: "If the card is right, put its address in the config." };
}
