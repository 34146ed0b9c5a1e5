import { readFileSync } from "node:fs";
import { unescape as unescapeUrl } from "node:querystring";
import { type Problem, ProblemError } from "../common/problem.ts";
import { isLoopback, proxyFor } from "../common/proxy.ts";
import { type Evidence, type Failure, failure } from "./failure.ts";
import type { ConnectionContext, Remote, TlsFiles } from "./types.ts";

/** A failure of the link to a peer. It is a TypeError, as that is what `fetch` throws. Its message holds no secret. */
export class LinkError extends TypeError {
  readonly failure: Failure;

  constructor(evidence: Evidence, problem: Problem) {
    super(problem.cause);
    this.name = "LinkError";
    this.failure = failure(evidence, problem);
  }
}

export const refusal = (code: string, cause: string, remedy: string): LinkError =>
  new LinkError("unsent", { code, cause, remedy });

export const closedLink = (entity: string): LinkError =>
  refusal("CONNECTION_CLOSED", `The link to ${entity} is closed.`, "Open the host again.");

/** Scheme, host and port. The rest of a URL may hold a secret. */
export const originOf = (url: URL): string => `${url.protocol}//${url.host}`;

export function parseUrl(text: string | URL, base?: URL): URL | undefined {
  return URL.canParse(String(text), base?.href) ? new URL(text, base) : undefined;
}

/** Throws a LinkError if the proxy's setting cannot be used. */
export function proxyOf(url: URL): URL | undefined {
  try {
    return proxyFor(url);
  } catch (error) {
    throw error instanceof ProblemError ? new LinkError("unsent", error.problems[0] as Problem) : error;
  }
}

/** An address for a message, with the proxy that leads to it. */
export function wayTo(url: URL): string {
  const proxy = proxyOf(url);
  return proxy ? `${originOf(url)} through the proxy ${proxy.host}` : originOf(url);
}

export const badUrl = (entity: string, schemes: string): LinkError =>
  refusal("BAD_URL", `A URL of ${entity} is not a valid ${schemes} URL.`, "Correct its url in the config.");

/** Throws unless the link is encrypted, stays on this machine, or is waived. */
export function demandTls(url: URL, remote: Pick<Remote, "insecure">, entity: string): void {
  if (url.protocol === "https:" || url.protocol === "grpcs:" || isLoopback(url) || remote.insecure) return;
  throw refusal(
    "TLS_REQUIRED",
    `${entity} would be reached at ${originOf(url)} without TLS, so nothing was sent.`,
    `Use ${url.protocol.replace(":", "s:")}//, or set "insecure: true" on ${entity} if you trust the network.`,
  );
}

export function readTlsFiles(files: TlsFiles | undefined, entity: string): { [K in keyof TlsFiles]: Buffer } {
  const read = (field: keyof TlsFiles): Buffer | undefined => {
    const path = files?.[field];
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (error) {
      const cause = `The tls.${field} file of ${entity} cannot be read (${codeOf(error)}).`;
      throw refusal("TLS_FILE", cause, `Point tls.${field} at a PEM file.`);
    }
  };
  if ((files?.cert === undefined) !== (files?.key === undefined)) {
    throw refusal("TLS_FILE", `${entity} has only one of tls.cert and tls.key.`, "Give both, or neither.");
  }
  return { ca: read("ca"), cert: read("cert"), key: read("key") };
}

/** What proves who we are: the URL's userinfo, then the config's headers, then the vault's. The later wins. */
export function credentialHeaders(remote: Remote, context: ConnectionContext): Headers {
  const headers = new Headers();
  const url = parseUrl(remote.url);
  if (url?.username || url?.password) {
    const pair = `${unescapeUrl(url.username)}:${unescapeUrl(url.password)}`;
    headers.set("authorization", `Basic ${Buffer.from(pair).toString("base64")}`);
  }
  for (const [name, value] of [...Object.entries(remote.headers), ...Object.entries(context.vault.headers())]) {
    try {
      headers.set(name, value);
    } catch {
      // The error's own message would quote the value.
      const cause = `A header configured for ${context.entity} has a character that HTTP does not allow.`;
      throw refusal("BAD_HEADER", cause, "Remove line breaks and non-Latin characters from its name and value.");
    }
  }
  return headers;
}

/** The settings for an address other than the entity's own: its CA and its waiver, but nothing that says who we are. */
export function withoutCredentials(
  url: string,
  { tls, insecure }: Omit<Remote, "url">,
  context: ConnectionContext,
): [Remote, ConnectionContext] {
  const vault = { headers: () => ({}), env: () => ({}), read: () => undefined, write() {} };
  return [
    { url, headers: {}, tls: { ca: tls?.ca }, insecure },
    { ...context, vault },
  ];
}

/** An error's code, which unlike its message cannot quote a secret. */
export function codeOf(error: unknown): string {
  const { code, name } = Object(error) as { code?: unknown; name?: unknown };
  return typeof code === "string" ? code : typeof name === "string" ? name : "error";
}

export const unreachablePeer = (entity: string, origin: string, code: string): Problem =>
  /CERT|SSL|TLS|SELF_SIGNED|UNABLE_TO_|EPROTO/.test(code)
    ? {
        code: "TLS_FAILED",
        cause: `The TLS handshake with ${entity} at ${origin} failed (${code}).`,
        remedy: "Check the URL's scheme and host name, tls.ca, and tls.cert and tls.key if it wants a certificate.",
      }
    : {
        code: "ENTITY_UNREACHABLE",
        cause: `${entity} cannot be reached at ${origin} (${code}).`,
        remedy: "Check that it is running and that its url is right.",
      };

export const lostLink = (entity: string, detail: string): Problem => ({
  code: "CONNECTION_LOST",
  cause: `The link to ${entity} ended before its reply did (${detail}).`,
  remedy: "The call may have run. Check with the peer before repeating it.",
});

export const tooLarge = (entity: string, bytesMax: number): Problem => ({
  code: "OUTPUT_TOO_LARGE",
  cause: `${entity} sent more than ${bytesMax} bytes.`,
  remedy: "Ask for less, or raise limits.outputBytes.",
});
