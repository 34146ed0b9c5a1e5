import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import { isObject, type Json } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { codeOf, LinkError } from "../link.ts";
import type { ConnectionContext, McpHttpEndpoint } from "../types.ts";

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

const vaultKey = "oauth";
const stateVersion = 1;

export interface OAuthState {
  version: number;
  /** The server that the tokens are for. If the entity's url moves to another, they stay behind. */
  origin: string;
  client?: OAuthClientInformationMixed & { issuer?: string };
  redirectUrl?: string;
  tokens?: OAuthTokens;
  /** What the server's refusals asked for, for the next sign-in. */
  scope?: string;
  resourceMetadata?: string;
}

/** One user's OAuth state for one entity. Always read afresh, as another process may sign in or refresh. */
export class OAuthStore {
  readonly #context: ConnectionContext;
  readonly #origin: string;

  constructor(endpoint: McpHttpEndpoint, context: ConnectionContext) {
    this.#context = context;
    this.#origin = new URL(endpoint.url).origin;
  }

  read(): OAuthState {
    const stored = this.#context.vault.read(vaultKey);
    if (isObject(stored) && Number(stored.version) > stateVersion) {
      const cause = `A newer release saved the sign-in to ${this.#context.entity}.`;
      throw new ProblemError({ code: "VERSION_NEWER", cause, remedy: "Update hostproof." });
    }
    const fits = isObject(stored) && stored.origin === this.#origin;
    return fits ? (stored as unknown as OAuthState) : { version: stateVersion, origin: this.#origin };
  }

  /** Every change is made within this. A refresh token that is used twice can get the whole grant revoked. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.#context.vault.exclusively?.(work) ?? work();
  }

  async update(change: Partial<OAuthState>): Promise<void> {
    await this.#context.vault.write(vaultKey, JSON.parse(JSON.stringify({ ...this.read(), ...change })) as Json);
  }

  /** Keeps what a 401 or 403 asks for. */
  async noteChallenge(response: Response): Promise<void> {
    const asked = extractWWWAuthenticateParams(response);
    const news = (): Partial<OAuthState> | undefined => {
      const known = this.read();
      const scope = computeScopeUnion(known.scope, asked.scope);
      const resourceMetadata = asked.resourceMetadataUrl?.href ?? known.resourceMetadata;
      const isKnown = scope === known.scope && resourceMetadata === known.resourceMetadata;
      return isKnown ? undefined : { scope, resourceMetadata };
    };
    if (news()) await this.exclusively(() => this.update(news() ?? {}));
  }
}

export const signsInAlone = ({ oauth }: McpHttpEndpoint): boolean => oauth?.grant === "client_credentials";

/** What the SDK's flow needs from us. `person` is absent when nobody can be asked. */
export function providerOf(
  endpoint: McpHttpEndpoint,
  context: ConnectionContext,
  store: OAuthStore,
  person?: { redirectUrl: string; state: string; onUrl(url: URL): void },
): OAuthClientProvider {
  const { oauth } = endpoint;
  const alone = signsInAlone(endpoint);
  const redirectUrl = person?.redirectUrl ?? store.read().redirectUrl ?? "http://127.0.0.1/callback";
  let verifier = "";
  let discovery: OAuthDiscoveryState | undefined;
  return {
    // The SDK takes the lack of a redirect to mean that no person is involved.
    redirectUrl: alone ? undefined : redirectUrl,
    prepareTokenRequest: (scope) =>
      alone ? new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) }) : undefined,
    clientMetadata: {
      client_name: "hostproof",
      redirect_uris: [redirectUrl],
      grant_types: alone ? ["client_credentials"] : ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    sdkLogger: { warn: (message) => context.log(String(message)) },
    state: () => person?.state ?? "",
    clientInformation(asked) {
      const { client, redirectUrl: registered } = store.read();
      if (!oauth?.clientId) return registered === redirectUrl ? client : undefined;
      const issuer = client?.client_id === oauth.clientId ? client.issuer : undefined;
      if (issuer && asked && issuer !== asked.issuer) {
        throw new Error(`its client id belongs to ${issuer}, but it now names ${asked.issuer}`);
      }
      return { client_id: oauth.clientId, client_secret: oauth.clientSecret, ...(issuer && { issuer }) };
    },
    // A refresh is no reason to register a new client.
    ...((person || alone) && {
      saveClientInformation(client: OAuthClientInformationMixed): Promise<void> {
        return store.update({
          client: oauth?.clientId ? { ...client, client_secret: undefined } : client,
          redirectUrl,
        });
      },
    }),
    tokens: () => store.read().tokens,
    saveTokens: (tokens) => store.update({ tokens }),
    async invalidateCredentials(what) {
      if (what === "tokens" || what === "all") await store.update({ tokens: undefined });
      if ((what === "client" || what === "all") && !oauth?.clientId) await store.update({ client: undefined });
    },
    redirectToAuthorization: (url) => person?.onUrl(url),
    saveCodeVerifier(value) {
      verifier = value;
    },
    codeVerifier: () => verifier,
    saveDiscoveryState(value) {
      discovery = value;
    },
    discoveryState: () => discovery,
  };
}

export const withDeadline =
  (fetch: Fetch): Fetch =>
  (url, init) =>
    fetch(url, { ...init, signal: AbortSignal.timeout(mcpLimits.oauthMs) });

/** Gets a token with no person: by the refresh token, or by the client's own credentials. Call it `exclusively`. */
export async function renewToken(fetch: Fetch, endpoint: McpHttpEndpoint, context: ConnectionContext): Promise<void> {
  const store = new OAuthStore(endpoint, context);
  const { resourceMetadata, scope } = store.read();
  await auth(providerOf(endpoint, context, store), {
    serverUrl: endpoint.url,
    scope: computeScopeUnion(endpoint.oauth?.scope, scope),
    resourceMetadataUrl: resourceMetadata === undefined ? undefined : new URL(resourceMetadata),
    fetchFn: withDeadline(fetch),
  });
}

/** Adds the access token. On a 401 or 403, which shows that nothing ran, it tries once more if it can get a new one. */
export function withTokens(fetch: Fetch, endpoint: McpHttpEndpoint, context: ConnectionContext): Fetch {
  const store = new OAuthStore(endpoint, context);
  let refreshing: Promise<unknown> | undefined;

  function tokens(): OAuthTokens | undefined {
    try {
      return store.read().tokens;
    } catch (error) {
      const cause = `The saved sign-in to ${context.entity} cannot be read (${codeOf(error)}).`;
      const known = error instanceof ProblemError ? error.problems[0] : undefined;
      throw new LinkError("unsent", known ?? { code: "CREDENTIALS_UNREADABLE", cause, remedy: "Sign in again." });
    }
  }

  /** Resolves with a token other than the refused one, if one can be had without a person. */
  async function renew(refusal: Response, refused: string | undefined): Promise<string | undefined> {
    try {
      await store.noteChallenge(refusal);
      const alone = signsInAlone(endpoint);
      // A refresh cannot widen the scope.
      if (refusal.status !== 401 && !alone) return undefined;
      const refresh = async (): Promise<void> => {
        // Another process may have refreshed it while this one waited.
        const held = tokens();
        if ((alone || held?.refresh_token) && held?.access_token === refused)
          await renewToken(fetch, endpoint, context);
      };
      if (alone || refused !== undefined) {
        refreshing ??= store.exclusively(refresh).finally(() => {
          refreshing = undefined;
        });
        await refreshing;
      }
      const token = tokens()?.access_token;
      return token === refused ? undefined : token;
    } catch (error) {
      context.log(`The sign-in could not be renewed (${codeOf(error)}).`);
      return undefined;
    }
  }

  function send(url: string | URL, init: RequestInit | undefined, token: string | undefined): Promise<Response> {
    if (token === undefined) return fetch(url, init);
    return fetch(url, { ...init, headers: [...new Headers(init?.headers), ["authorization", `Bearer ${token}`]] });
  }

  return async (url, init) => {
    const token = tokens()?.access_token;
    const response = await send(url, init, token);
    if (response.status !== 401 && response.status !== 403) return response;
    const renewed = await renew(response, token);
    if (renewed === undefined) return response;
    await response.body?.cancel().catch(() => {});
    return send(url, init, renewed);
  };
}
