import { setMaxListeners } from "node:events";
import type { Socket } from "node:net";
import { pipeline, type Readable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { rootCertificates } from "node:tls";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { Agent, buildConnector, type Dispatcher, ProxyAgent } from "undici";
import { isLoopback } from "../common/proxy.ts";
import { remoteLimits, replyBytesMax } from "../limits/remote.ts";
import { type Failure, failure } from "./failure.ts";
import {
  badUrl,
  closedLink,
  codeOf,
  credentialHeaders,
  demandTls,
  LinkError,
  lostLink,
  originOf,
  parseUrl,
  proxyOf,
  readTlsFiles,
  refusal,
  tooLarge,
  unreachablePeer,
  wayTo,
} from "./link.ts";
import type { ConnectionContext, Remote } from "./types.ts";

export interface HttpClient {
  /** Rejects with the signal's reason on an abort. Give any other error, of the body too, to `classifyFetchError`. */
  fetch: typeof fetch;
  /** Cuts every request and socket. Later requests are refused. */
  close(): Promise<void>;
}

interface Hop {
  url: URL;
  method: string;
  headers: Headers;
  body: Buffer | undefined;
  signal: AbortSignal | undefined;
}

/** The only headers of a request that go on when it is redirected to another origin. */
const publicHeaders = ["accept", "a2a-version", "mcp-protocol-version"];

/** Under TLS 1.3 a server refuses our certificate after our side of the handshake is over, but reads no request. */
const refusedCertificate =
  /^ERR_SSL_.*ALERT_(CERTIFICATE_(REQUIRED|EXPIRED|REVOKED|UNKNOWN)|UNKNOWN_CA|BAD_CERTIFICATE)$/;

const certificateHint = " If it wants a client certificate, check tls.cert and tls.key.";

/** `fetch` for one entity: its credentials, the TLS rule and a size limit, with no time-outs and no retries. */
export function createFetch(remote: Remote, context: ConnectionContext): HttpClient {
  const { entity } = context;
  const home = parseUrl(remote.url);
  const pools = new Map<string, Dispatcher>();
  const sockets = new Set<Socket>();
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let everAnswered = false;

  /** Other origins have their own pool, which holds no client certificate. */
  function poolFor(atHome: boolean, proxy: URL | undefined): Dispatcher {
    const key = `${atHome} ${proxy?.href}`;
    const known = pools.get(key);
    if (known) return known;
    const tls = readTlsFiles(remote.tls, entity);
    const options = { timeout: 0, ...(atHome ? tls : { ca: tls.ca && [...rootCertificates, tls.ca] }) };
    const proxyTls = { timeout: 0, signal: closing.signal };
    const pool = proxy
      ? new ProxyAgent({ uri: proxy.href, requestTls: options, proxyTls, proxyTunnel: false })
      : new Agent({ connect: tracked(buildConnector(options)) });
    pools.set(key, pool);
    return pool;
  }

  /** A pool forgets sockets that are still connecting, and they would keep the process alive. */
  function tracked(connector: buildConnector.connector): buildConnector.connector {
    return (options, done) => {
      const socket = connector(options, done) as unknown as Socket;
      sockets.add(socket.once("close", () => sockets.delete(socket)));
    };
  }

  function admit(url: URL): void {
    if (closing.signal.aborted) throw closedLink(entity);
    if (!home || !/^https?:$/.test(url.protocol)) throw badUrl(entity, "http or https");
    demandTls(url, remote, entity);
    if (!isLoopback(home) && (isLoopback(url) || /^(0\.0\.0\.0|\[::(ffff:.*)?\])$/.test(url.hostname))) {
      if (url.origin === home.origin) return;
      const cause = `${entity} pointed us at ${originOf(url)}, which is on this machine.`;
      throw refusal("FOREIGN_ORIGIN", cause, "If that address is meant, make it the entity's url.");
    }
  }

  async function send({ url, method, headers: own, body, signal }: Hop): Promise<Response> {
    let written = false;
    try {
      // The peer may have closed an idle socket while this thread was busy. undici sees that only after a poll.
      await setImmediate();
      signal?.throwIfAborted();
      admit(url);
      const atHome = url.origin === home?.origin;
      const headers = atHome ? credentialHeaders(remote, context) : new Headers();
      for (const [name, value] of own) headers.set(name, value);
      if (!headers.has("user-agent")) headers.set("user-agent", "hostproof");
      const pool = poolFor(atHome, proxyOf(url)).compose(onWrite(() => (written = true)));
      const target = { origin: url.origin, path: url.pathname + url.search, method: method as Dispatcher.HttpMethod };
      const request = {
        ...target,
        headers: Object.fromEntries(headers),
        body,
        signal,
        headersTimeout: 0,
        bodyTimeout: 0,
      };
      const reply = await untilAborted(pool.request(request), signal);
      everAnswered ||= atHome;
      return responseOf(reply, { url, method, signal }, context);
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof LinkError) throw error;
      const code = codeOf(error);
      if (!written || refusedCertificate.test(code)) {
        throw new LinkError("unsent", unreachablePeer(entity, wayTo(url), code));
      }
      const lost = lostLink(entity, code);
      // Node often reports a refused certificate as a bare hang-up, which proves nothing.
      const hint = url.protocol === "https:" && !everAnswered ? certificateHint : "";
      throw new LinkError("interrupted", { ...lost, remedy: lost.remedy + hint });
    }
  }

  return {
    async fetch(input, init) {
      let hop = await firstHop(input, init, entity);
      let response = await send(hop);
      if (init?.redirect === "manual" || init?.redirect === "error") return response;
      for (let count = 0; count < remoteLimits.redirectsMax; count++) {
        const next = nextHop(hop, response);
        if (!next) break;
        await response.body?.cancel().catch(() => {});
        hop = next;
        response = await send(hop).catch((error: unknown) => {
          // An earlier hop did reach a server, so this one's failure proves nothing about the request.
          throw error instanceof LinkError ? new LinkError("interrupted", error.failure.problem) : error;
        });
      }
      return response;
    },
    async close() {
      const ended = [...pools.values()].map((pool) => pool.destroy());
      closing.abort();
      for (const socket of sockets) socket.destroy();
      await Promise.allSettled(ended);
    },
  };
}

/** `nothing-ran` only where `createFetch` knows that no server read the request. Looks through wrapping errors. */
export function classifyFetchError(error: unknown): Failure {
  const seen = new Set<unknown>();
  for (let link = error; link instanceof Error && !seen.has(link); link = link.cause) {
    if (link instanceof LinkError) return link.failure;
    seen.add(link);
  }
  return failure("interrupted", lostLink("the peer", codeOf(error)));
}

async function firstHop(input: string | URL | Request, init: RequestInit | undefined, entity: string): Promise<Hop> {
  const given = input instanceof Request ? input : undefined;
  const url = parseUrl(given?.url ?? String(input));
  if (!url) throw badUrl(entity, "http or https");
  url.username = url.password = "";
  const signal = init?.signal ?? given?.signal;
  signal?.throwIfAborted();
  try {
    const request = new Request(given ?? url, { ...init, signal: null });
    const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
    return { url, method: request.method, headers: request.headers, body, signal };
  } catch {
    const cause = `The request to ${entity} cannot be written as HTTP, so nothing was sent.`;
    throw refusal("BAD_REQUEST", cause, "Remove line breaks and non-Latin characters from its headers.");
  }
}

/**
 * A GET follows any redirect. Other methods follow only 307 and 308, which ask for the same request, and only within
 * the origin, as a body can hold a credential. A redirect that is not followed is the response.
 */
function nextHop(hop: Hop, { status, headers }: Response): Hop | undefined {
  const location = headers.get("location");
  const url = location === null ? undefined : parseUrl(location, hop.url);
  const reads = hop.method === "GET" || hop.method === "HEAD";
  if (!url || !(reads ? [301, 302, 303, 307, 308] : [307, 308]).includes(status)) return undefined;
  if (url.origin === hop.url.origin) return { ...hop, url };
  if (!reads) return undefined;
  // A server that moves a path often repeats the query, and a key in it.
  for (const [name, value] of hop.url.searchParams) url.searchParams.delete(name, value);
  return { ...hop, url, headers: new Headers([...hop.headers].filter(([name]) => publicHeaders.includes(name))) };
}

/** undici calls `onConnect` just before it writes a request's first byte. */
const onWrite =
  (notify: () => void): Dispatcher.DispatcherComposeInterceptor =>
  (dispatch) =>
  (options, handler) => {
    const onConnect = handler.onConnect?.bind(handler);
    handler.onConnect = (abort) => {
      notify();
      onConnect?.(abort);
    };
    return dispatch(options, handler);
  };

/** undici does not act on an abort while it is still connecting. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

function responseOf(
  reply: Dispatcher.ResponseData,
  { url, method, signal }: Pick<Hop, "url" | "method" | "signal">,
  context: ConnectionContext,
): Response {
  reply.body.on("error", () => {}); // Reported when the body is read, which may be never.
  const headers = new Headers();
  for (const [name, values] of Object.entries(reply.headers)) {
    // undici decodes values as UTF-8, and Headers takes only bytes.
    for (const value of [values ?? []].flat()) headers.append(name, Buffer.from(value).toString("latin1"));
  }
  const empty = method === "HEAD" || [204, 205, 304].includes(reply.statusCode);
  if (empty) reply.body.resume();
  const events = /^text\/event-stream/i.test(headers.get("content-type") ?? "");
  const body = empty ? null : bounded(decoded(reply.body, headers), events, signal, context);
  return Object.defineProperty(new Response(body, { status: reply.statusCode, headers }), "url", { value: url.href });
}

function decoded(body: Readable, headers: Headers): Readable {
  const coding = headers.get("content-encoding")?.toLowerCase() ?? "";
  if (!["gzip", "x-gzip", "deflate", "br"].includes(coding)) return body;
  return pipeline(body, coding === "br" ? createBrotliDecompress() : createUnzip(), () => {});
}

/** An event stream may run for days, so there the limit holds for each event. */
function bounded(
  body: Readable,
  events: boolean,
  signal: AbortSignal | undefined,
  { entity, outputBytesMax }: ConnectionContext,
): ReadableStream<Uint8Array> {
  const bytesMax = replyBytesMax(outputBytesMax);
  const chunks: AsyncIterator<Buffer> = body[Symbol.asyncIterator]();
  let bytes = 0;
  let tail = "";
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    const { done, value } = await chunks.next().catch((error: unknown) => {
      signal?.throwIfAborted();
      throw new LinkError("interrupted", lostLink(entity, codeOf(error)));
    });
    if (done) return controller.close();
    bytes += value.length;
    if (bytes > bytesMax) {
      body.destroy();
      throw new LinkError("interrupted", tooLarge(entity, bytesMax));
    }
    if (events) {
      const text = tail + value.toString("latin1");
      if (/\n\r?\n|\r\r/.test(text)) bytes = 0;
      tail = text.slice(-2);
    }
    controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: () => void body.destroy() });
}
