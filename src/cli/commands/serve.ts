import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { isIP } from "node:net";
import { parseDurationMs } from "../../common/duration.ts";
import type { Settings } from "../../config/types.ts";
import { serverLimits } from "../../limits/server.ts";
import { type Flags, usageError } from "../flags.ts";
import { note, paint, print, printJson } from "../output.ts";
import { watchConfig } from "../reload.ts";
import { withSession } from "../session.ts";

export interface ServeFlags extends Flags {
  port?: string;
  host?: string;
  publicUrl?: string;
  allowHost?: string[];
  trustProxy?: true | string;
  rateLimit?: number;
  drain?: string;
  logLevel?: string;
}

function readPort(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw usageError(`--port "${text}" is no port.`, "Give a number up to 65535, or 0 for any that is free.");
}

function readPublicUrl(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.search && !url.hash && !url.username)
    return url.href.replace(/\/+$/, "");
  throw usageError("--public-url is not a plain http or https address.", "Write it like https://agents.example.com.");
}

function isRange(text: string): boolean {
  const [, address = "", bits] = /^([^/]+)(?:\/([1-9]\d*))?$/.exec(text) ?? [];
  return text === "loopback" || (isIP(address) !== 0 && Number(bits ?? 1) <= (isIP(address) === 4 ? 32 : 128));
}

function readTrustProxy(given: ServeFlags["trustProxy"]): number | string | undefined {
  if (given === undefined) return undefined;
  if (given === true || /^\d{1,2}$/.test(given)) return Number(given);
  if (given.split(",").every((one) => isRange(one.trim()))) return given;
  const remedy = "Give how many proxies there are, or their addresses, as in 10.0.0.0/8,loopback.";
  throw usageError(`--trust-proxy "${given}" names no proxy.`, remedy);
}

export function readDrain(text: string | undefined): number {
  const ms = text === undefined ? serverLimits.drainMs : parseDurationMs(text);
  if (ms === undefined) throw usageError(`--drain "${text}" is no duration.`, "Write it like 25s or 2m.");
  return Math.min(Math.ceil(ms), 2 ** 31 - 1);
}

function refuseTwin({ users }: Settings, token: string | undefined): void {
  const twin = token && Object.keys(users).find((name) => users[name]?.token?.trim() === token);
  if (twin) throw usageError(`HOSTPROOF_TOKEN is also the token of "${twin}".`, "Give each their own.");
}

/** The local user's token, and whether it was made just now. */
function tokenFor(settings: Settings): { token?: string; made?: string } {
  const { users, oidc } = settings;
  const token = process.env.HOSTPROOF_TOKEN?.trim();
  refuseTwin(settings, token);
  if (token) return { token };
  if (oidc || Object.values(users).some((user) => user.token)) return {};
  const made = randomBytes(24).toString("hex");
  return { token: made, made };
}

function announce(name: string, url: string, made: string | undefined): void {
  print(`${paint("bold", name)} is serving at ${url}`);
  // In the fragment, which a browser never sends.
  print(`  Console  ${paint("underline", made ? `${url}/#token=${made}` : `${url}/`)}`);
  print(`  API      ${url}/openapi.json`);
  print(`  MCP      ${url}/mcp`);
  print(`  A2A      ${url}/.well-known/agent-card.json`);
  if (made) print(`  Token    ${made}  ${paint("dim", "(new at each start; set HOSTPROOF_TOKEN to keep one)")}`);
}

/** `ready` gets the console's address, with the token if this process made it. */
export async function serve(_args: string[], flags: ServeFlags, ready?: (link: string) => void): Promise<number> {
  const trustProxy = readTrustProxy(flags.trustProxy);
  const options = { ...flags, port: readPort(flags.port), publicUrl: readPublicUrl(flags.publicUrl), trustProxy };
  const drainMs = readDrain(flags.drain);
  const loading = import("../../server/server.ts");
  return await withSession(flags, { fresh: true, serving: true }, async ({ host, interrupts }) => {
    const { token, made } = tokenFor(host.settings);
    const reconfigure = async (changed: Settings): Promise<void> => {
      refuseTwin(changed, token);
      await host.reconfigure(changed);
    };
    const server = await (await loading).startServer(host, {
      ...options,
      token,
      watchConfig: (log) => watchConfig(() => host.settings, reconfigure, { ...flags, serving: true }, log),
    });
    const { publicUrl } = options;
    if (flags.json) printJson({ url: server.url, publicUrl, token: made });
    announce(host.settings.name, server.url, made);
    if (publicUrl) print(`  Public   ${publicUrl}`);
    if (host.settings.oidc) print(`  Sign-in  redirects to ${publicUrl ?? server.url}/auth/callback`);
    if (flags.host && !/^(localhost$|127\.|::1$)/.test(flags.host) && !publicUrl?.startsWith("https:"))
      note(paint("yellow", "Tokens will cross the network in the clear. Put a TLS proxy in front, with --public-url."));
    ready?.(made ? `${server.url}/#token=${made}` : `${server.url}/`);

    if (!interrupts.signal.aborted) await once(interrupts.signal, "abort");
    await server.close(AbortSignal.timeout(drainMs));
    return 0;
  });
}
