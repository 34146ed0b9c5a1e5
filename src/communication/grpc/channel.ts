import { setMaxListeners } from "node:events";
import { unescape as unescapeUrl } from "node:querystring";
import { PassThrough } from "node:stream";
import {
  CallCredentials,
  type ChannelOptions,
  Client,
  connectivityState,
  credentials,
  Metadata,
  type MethodDefinition,
  type ServiceError,
  status,
} from "@grpc/grpc-js";
import { replyBytesMax } from "../../limits/remote.ts";
import {
  badUrl,
  closedLink,
  codeOf,
  credentialHeaders,
  demandTls,
  LinkError,
  lostLink,
  parseUrl,
  proxyOf,
  readTlsFiles,
  refusal,
  tooLarge,
  unreachablePeer,
  wayTo,
} from "../link.ts";
import type { ConnectionContext, Remote } from "../types.ts";
import { retryHintOf } from "./retry-hint.ts";

export type Method = Pick<MethodDefinition<unknown, unknown>, "path" | "requestSerialize" | "responseDeserialize">;

export interface GrpcChannel {
  /**
   * Yields each reply; on the wire a unary call is a stream of one.
   * Throws a LinkError, or a ServiceError with a status that the server chose.
   */
  call(
    method: Method,
    request: unknown,
    signal: AbortSignal,
    headers?: Record<string, string>,
  ): AsyncGenerator<unknown>;
  close(): void;
}

/** Throws a LinkError if the URL may not be used. */
export function addressOf(remote: Remote, entity: string): URL {
  const url = parseUrl(remote.url);
  if (!url?.hostname || !/^(grpc|http)s?:$/.test(url.protocol)) throw badUrl(entity, "grpc or grpcs");
  demandTls(url, remote, entity);
  return url;
}

/** What grpc-js sets for a proxy that it finds itself. It reads only the lower-case variables, and by other rules. */
function tunnelOptions({ protocol, username, password }: URL, url: URL, target: string): ChannelOptions {
  if (protocol !== "http:") {
    const remedy = `Give the proxy's http:// address, or add ${url.hostname} to NO_PROXY.`;
    throw refusal("PROXY_INVALID", "gRPC cannot go through a proxy that is itself reached over TLS.", remedy);
  }
  return {
    "grpc.default_authority": url.host,
    "grpc.http_connect_target": target,
    ...(username && { "grpc.http_connect_creds": unescapeUrl(`${username}:${password}`) }),
  };
}

/** `remote.url` is `grpc://` or `grpcs://`. The same rules as `createFetch`, for one address. */
export function openChannel(remote: Remote, context: ConnectionContext): GrpcChannel {
  const { entity } = context;
  const bytesMax = replyBytesMax(context.outputBytesMax);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let client: Client | undefined;
  let calls = 0;

  function connect(url: URL): Client {
    // A channel that failed refuses calls until its own back-off ends, although the peer may be back.
    const failed = client?.getChannel().getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE;
    if (client && !(failed && calls === 0)) return client;
    client?.close();
    client = undefined;
    const secure = url.protocol === "grpcs:" || url.protocol === "https:";
    const { ca, cert, key } = readTlsFiles(remote.tls, entity);
    const trust = secure ? credentials.createSsl(ca, key, cert) : credentials.createInsecure();
    const target = `dns:${url.hostname}:${url.port || (secure ? 443 : 80)}`;
    const proxy = proxyOf(url);
    client = new Client(proxy ? `dns:${proxy.hostname}:${proxy.port || 80}` : target, trust, {
      ...(proxy && tunnelOptions(proxy, url, target)),
      "grpc.enable_retries": 0,
      "grpc.service_config_disable_resolution": 1,
      "grpc.enable_http_proxy": 0,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.enable_channelz": 0,
      "grpc.max_receive_message_length": bytesMax,
    });
    return client;
  }

  function prepare(headers: Record<string, string>): { url: URL; client: Client; metadata: Metadata } {
    if (closing.signal.aborted) throw closedLink(entity);
    const url = addressOf(remote, entity);
    const metadata = metadataOf([...credentialHeaders(remote, context), ...Object.entries(headers)], entity);
    try {
      return { url, client: connect(url), metadata };
    } catch (error) {
      if (error instanceof LinkError) throw error;
      throw new LinkError("unsent", unreachablePeer(entity, wayTo(url), codeOf(error)));
    }
  }

  function failureOf(error: ServiceError, url: URL, picked: boolean): Error {
    if (!picked) return new LinkError("unsent", unreachablePeer(entity, wayTo(url), reasonOf(error.details)));
    if (
      error.code === status.RESOURCE_EXHAUSTED &&
      /^Received message (larger|that decompresses)/.test(error.details)
    ) {
      return new LinkError("interrupted", tooLarge(entity, bytesMax));
    }
    // grpc-js turns a reset stream into a status of its own making, even PERMISSION_DENIED.
    const local = /^(Bandwidth exhausted|Protocol not secure enough|Received RST_STREAM)/.test(error.details);
    // Only a server says when to try again.
    const cut =
      (error.code === status.UNAVAILABLE || error.code === status.CANCELLED) && retryHintOf(error) === undefined;
    return local || cut ? new LinkError("interrupted", lostLink(entity, status[error.code])) : error;
  }

  return {
    async *call(method, request, signal, headers = {}) {
      const { url, client, metadata } = prepare(headers);
      const bytes = method.requestSerialize(request);
      // grpc-js asks for call credentials once it has a live connection, and before it writes anything.
      let picked = false;
      const witness = CallCredentials.createFromMetadataGenerator((_, done) => {
        picked = true;
        done(null, new Metadata());
      });
      const options = { credentials: witness };
      const stream = client.makeServerStreamRequest(
        method.path,
        same,
        method.responseDeserialize,
        bytes,
        metadata,
        options,
      );
      const cancel = (): void => stream.cancel();
      let failure: ServiceError | undefined;
      stream.on("error", (error: ServiceError) => (failure = error));
      for (const each of [signal, closing.signal]) each.addEventListener("abort", cancel);
      if (signal.aborted) cancel();
      calls++;
      try {
        // Read directly, the stream would discard the replies that came just before an error.
        yield* stream.pipe(new PassThrough({ objectMode: true }));
      } finally {
        calls--;
        for (const each of [signal, closing.signal]) each.removeEventListener("abort", cancel);
        cancel();
      }
      if (failure) throw failureOf(failure, url, picked);
    },
    close() {
      closing.abort();
      client?.close();
    },
  };
}

const same = (bytes: Buffer): Buffer => bytes;

function metadataOf(headers: [string, string][], entity: string): Metadata {
  const metadata = new Metadata();
  try {
    for (const [name, value] of headers) metadata.set(name, /-bin$/i.test(name) ? Buffer.from(value, "base64") : value);
  } catch {
    // The error's own message would quote the value.
    const cause = `A header configured for ${entity} has a character that gRPC does not allow.`;
    throw refusal("BAD_HEADER", cause, "Use printable ASCII in its name and value.");
  }
  return metadata;
}

/** grpc-js gives the reason for a failed connection only in prose. */
function reasonOf(details: string): string {
  if (/certificate|altnames|ssl|tls/i.test(details)) return "TLS";
  return /\bE[A-Z_]{4,}\b/.exec(details)?.[0] ?? (/resolution/i.test(details) ? "ENOTFOUND" : "no connection");
}
