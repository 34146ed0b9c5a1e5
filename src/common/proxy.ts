// HTTPS_PROXY, HTTP_PROXY and NO_PROXY, read as curl reads them. undici's own reading knows neither subdomains
// without a dot nor address ranges, and serves only HTTP.
import { BlockList, isIP, isIPv4 } from "node:net";
import { ProblemError } from "./problem.ts";

export const isLoopback = ({ hostname }: URL): boolean =>
  hostname.toLowerCase() === "localhost" || hostname === "[::1]" || (isIPv4(hostname) && hostname.startsWith("127."));

export const proxyVariables = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);

const variable = (name: string): string => process.env[name.toLowerCase()]?.trim() || process.env[name]?.trim() || "";

const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, "$1").toLowerCase();

function isInRange(host: string, range: string): boolean {
  const [network = "", bits = ""] = range.split("/");
  const version = isIP(host);
  if (version === 0 || isIP(network) !== version || !/^\d+$/.test(bits) || Number(bits) > (version === 4 ? 32 : 128))
    return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(host, family);
}

function isExempt(host: string, port: string, entry: string): boolean {
  if (entry === "*") return true;
  if (entry.includes("/")) return isInRange(host, entry);
  const [, name = entry, only = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const domain = unbracketed(name).replace(/^\*?\./, "");
  return only === port && (host === domain || host.endsWith(`.${domain}`));
}

/** The proxy to reach `url` through. This machine is always reached directly. Throws a `ProblemError` for a bad setting. */
export function proxyFor(url: URL): URL | undefined {
  const isSecure = url.protocol === "https:" || url.protocol === "grpcs:";
  const name = isSecure ? "HTTPS_PROXY" : "HTTP_PROXY";
  const setting = variable(name);
  if (!setting || isLoopback(url)) return undefined;
  const [host, port] = [unbracketed(url.hostname), url.port || (isSecure ? "443" : "80")];
  const exempt = variable("NO_PROXY").match(/[^\s,]+/g) ?? [];
  if (exempt.some((entry) => isExempt(host, port, entry))) return undefined;
  const address = setting.includes("://") ? setting : `http://${setting}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new ProblemError({
    code: "PROXY_INVALID",
    cause: `${name} is not the address of an HTTP proxy.`,
    remedy: "Write it as http://HOST:PORT, or unset it.",
  });
}
