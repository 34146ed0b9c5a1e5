import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, computeScopeUnion } from "@modelcontextprotocol/client";
import { messageOf, type Problem, ProblemError } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { createFetch } from "../http.ts";
import { badUrl, demandTls, LinkError, parseUrl } from "../link.ts";
import type { ConnectionContext, McpHttpEndpoint } from "../types.ts";
import { type Fetch, OAuthStore, providerOf, renewToken, signsInAlone, withDeadline } from "./oauth.ts";
import { quote } from "./problems.ts";
import { within } from "./waits.ts";

/** Tried first, so that a client which is registered by hand can name one redirect URL. */
const usualPort = 33419;

export interface SignInOptions {
  /** The page that the person must open. */
  onUrl(url: string): void;
  signal?: AbortSignal;
}

/** Resolves with the redirect URL. */
async function listen(server: Server): Promise<string> {
  await once(server.listen(usualPort, "127.0.0.1"), "listening").catch(() =>
    once(server.listen(0, "127.0.0.1"), "listening"),
  );
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
}

/** The query of the first redirect that bears our state. Any other request is turned away. */
function redirectTo(server: Server, state: string): Promise<URLSearchParams> {
  return new Promise((resolve) => {
    server.on("request", (request, response) => {
      const url = parseUrl(request.url ?? "", new URL("http://127.0.0.1"));
      const ours = url?.pathname === "/callback" && url.searchParams.get("state") === state;
      response.writeHead(ours ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
      response.end(
        ours ? "You can close this page and go back to the terminal.\n" : "This is not the sign-in in progress.\n",
      );
      if (ours) response.once("close", () => resolve(url.searchParams));
    });
  });
}

/** A request without a token, to hear where the server wants us to sign in, and for what. */
async function challenge(fetch: Fetch, { url, transport }: McpHttpEndpoint): Promise<Response> {
  const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping", params: {} });
  const response = await fetch(url, transport === "sse" ? { headers } : { method: "POST", headers, body });
  await response.body?.cancel().catch(() => {});
  return response;
}

async function authorize(
  endpoint: McpHttpEndpoint,
  context: ConnectionContext,
  { onUrl, fetch, server }: { onUrl: SignInOptions["onUrl"]; fetch: Fetch; server: Server },
  redirectUrl: string | undefined,
): Promise<true> {
  const store = new OAuthStore(endpoint, context);
  await store.noteChallenge(await challenge(fetch, endpoint));
  if (redirectUrl === undefined) {
    await store.exclusively(() => renewToken(fetch, endpoint, context));
    return true;
  }
  const state = randomBytes(24).toString("base64url");
  const redirected = redirectTo(server, state);
  const show = (url: URL): void => {
    if (!/^https?:$/.test(url.protocol)) throw badUrl(context.entity, "http or https");
    demandTls(url, endpoint, context.entity);
    onUrl(url.href);
  };
  const provider = providerOf(endpoint, context, store, { redirectUrl, state, onUrl: show });
  const { scope, resourceMetadata, tokens } = store.read();
  const options = {
    serverUrl: endpoint.url,
    // Asking for more must not lose what was granted before.
    scope: computeScopeUnion(endpoint.oauth?.scope, scope && tokens?.scope, scope),
    resourceMetadataUrl: resourceMetadata === undefined ? undefined : new URL(resourceMetadata),
    fetchFn: fetch,
  };
  await store.exclusively(() => auth(provider, { ...options, forceReauthorization: true }));
  const query = await redirected;
  const authorizationCode = query.get("code");
  if (!authorizationCode)
    throw new Error(`it was refused (${/^\w{1,64}$/.exec(query.get("error") ?? "")?.[0] ?? "no code"})`);
  await store.exclusively(() => auth(provider, { ...options, authorizationCode, iss: query.get("iss") ?? undefined }));
  return true;
}

/** Signs a person in to an MCP server with OAuth, and keeps the tokens in the vault. Resolves with a problem if it fails. */
export async function signIn(
  endpoint: McpHttpEndpoint,
  context: ConnectionContext,
  { onUrl, signal }: SignInOptions,
): Promise<Problem | undefined> {
  const { entity } = context;
  const client = createFetch(endpoint, context);
  const server = createServer();
  try {
    if (!parseUrl(endpoint.url)) throw badUrl(entity, "http or https");
    const flow = authorize(
      endpoint,
      context,
      { onUrl, fetch: withDeadline(client.fetch), server },
      signsInAlone(endpoint) ? undefined : await listen(server),
    );
    if (await within(flow, mcpLimits.signInMs, ...(signal ? [signal] : []))) return undefined;
    return { code: "SIGN_IN_CANCELED", cause: `The sign-in to ${entity} was not finished.`, remedy: "Start it again." };
  } catch (error) {
    if (error instanceof LinkError) return error.failure.problem;
    if (error instanceof ProblemError && error.problems[0]) return error.problems[0];
    return {
      code: "SIGN_IN_FAILED",
      cause: `The sign-in to ${entity} failed: ${quote(messageOf(error))}.`,
      remedy: "Check that the server uses OAuth. If it registers no clients itself, give oauth.clientId.",
    };
  } finally {
    server.close().closeAllConnections();
    await client.close();
  }
}
