// The OpenID provider: signs people in, and says who holds a token and which groups they are in now.
import { createRemoteJWKSet, decodeJwt, customFetch as joseFetch, jwtVerify } from "jose";
import * as client from "openid-client";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { classifyFetchError, type HttpClient } from "../../communication/http.ts";
import { createPlainFetch } from "../../communication/plain-fetch.ts";
import type { OidcSettings } from "../../config/auth.ts";
import { signInLimits } from "../../limits/sign-in.ts";
import { refusal } from "../refusal.ts";

export type Claims = Record<string, unknown>;

/** The provider's word, and until when it holds. */
export interface Vouched {
  claims: Claims;
  until: number;
}

/** What the provider gave for one sign-in. */
export interface Grant extends Vouched {
  accessToken: string;
  accessUntil: number;
  refreshToken?: string;
  /** The first, which names this sign-in when it is ended. */
  idToken: string;
  idClaims: Claims & { sub: string; exp: number };
  /** The userinfo endpoint tells of groups. If it then names none, there are none, whatever an older token says. */
  groupsAreLive: boolean;
}

/** What binds the provider's answer to the request that this server made. */
export interface Login {
  state: string;
  nonce: string;
  verifier: string;
  redirectUri: string;
}

/** The console's ID token passes through the browser at sign-out. This marks it, so that it never serves as a bearer token. */
const noncePrefix = "console.";

const unreachable = (why: string): ProblemError =>
  refusal("PROVIDER_UNREACHABLE", `The sign-in provider cannot be used. ${why}`, "Try again, or check auth.oidc.");

const notVouched = (why: string): ProblemError =>
  refusal("UNAUTHORIZED", `The provider does not vouch for this (${why}).`, "Sign in again, or get a new token.");

/** An outage says nothing about a user, so it must not read as a refusal. */
function problemOf(error: unknown): ProblemError {
  for (let link = error; link instanceof Error; link = link.cause) if (link instanceof ProblemError) return link;
  const { error: code, status } = error as { error?: unknown; status?: number };
  if (code === "invalid_client") return unreachable("It refuses this server's clientId or clientSecret.");
  return notVouched(typeof code === "string" ? code : status ? `it answered ${status}` : messageOf(error));
}

function isJwt(token: string): boolean {
  try {
    return Boolean(decodeJwt(token));
  } catch {
    return false;
  }
}

/** Every method rejects with UNAUTHORIZED or PROVIDER_UNREACHABLE. The provider is first reached when it is needed. */
export class Provider {
  readonly #settings: OidcSettings;
  readonly #http: HttpClient;
  #discovery?: Promise<client.Configuration>;
  #keys?: ReturnType<typeof createRemoteJWKSet>;

  constructor(settings: OidcSettings) {
    this.#settings = settings;
    this.#http = createPlainFetch({ url: settings.issuer, headers: {} }, "The provider");
  }

  readonly #fetch = async (url: string, init: object): Promise<Response> => {
    const signal = AbortSignal.timeout(signInLimits.providerMs);
    try {
      const response = await this.#http.fetch(url, { ...init, signal });
      const { status, headers, body } = response;
      if (status >= 500 || status === 429) throw unreachable(`It answered ${status}.`);
      // Read here, so that a link which breaks in mid-reply is an outage too.
      return new Response(body && (await response.arrayBuffer()), { status, headers });
    } catch (error) {
      if (error instanceof ProblemError) throw error;
      throw unreachable(signal.aborted ? "It did not answer in time." : classifyFetchError(error).problem.cause);
    }
  };

  #discover(): Promise<client.Configuration> {
    const { issuer, clientId, clientSecret } = this.#settings;
    const authenticate: client.ClientAuth = (server, ...rest) => {
      const takesPost = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
      const method = takesPost ? client.ClientSecretPost : client.ClientSecretBasic;
      return (clientSecret ? method(clientSecret) : client.None())(server, ...rest);
    };
    // Our own fetch allows plain HTTP on this machine, and nowhere else.
    const options = { [client.customFetch]: this.#fetch, execute: [client.allowInsecureRequests] };
    return client.discovery(new URL(issuer), clientId, undefined, authenticate, options).catch((error: unknown) => {
      this.#discovery = undefined;
      const problem = problemOf(error);
      if (problem.problems[0]?.code !== "UNAUTHORIZED") throw problem;
      throw unreachable(`Its /.well-known/openid-configuration does not fit the issuer (${messageOf(error)}).`);
    });
  }

  async #ask<T>(work: (config: client.Configuration) => Promise<T>): Promise<T> {
    this.#discovery ??= this.#discover();
    return await work(await this.#discovery).catch((error: unknown) => Promise.reject(problemOf(error)));
  }

  beginLogin(redirectUri: string): Promise<{ login: Login; url: string }> {
    return this.#ask(async (config) => {
      const offered = config.serverMetadata().scopes_supported ?? [];
      const usual = ["openid", ...["profile", "email", "groups"].filter((scope) => offered.includes(scope))];
      const scope = this.#settings.scope ?? usual.join(" ");
      const [state, verifier] = [client.randomState(), client.randomPKCECodeVerifier()];
      const nonce = noncePrefix + client.randomNonce();
      const url = client.buildAuthorizationUrl(config, {
        redirect_uri: redirectUri,
        scope,
        state,
        nonce,
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        // OpenID Connect grants offline access only with this.
        ...(scope.split(" ").includes("offline_access") && { prompt: "consent" }),
      });
      return { login: { state, nonce, verifier, redirectUri }, url: url.href };
    });
  }

  /** `query` is that of the address to which the provider sent the browser. */
  finishLogin({ state, nonce, verifier, redirectUri }: Login, query: string): Promise<Grant> {
    return this.#ask(async (config) => {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(config, new URL(redirectUri + query), checks);
      const idClaims = tokens.claims() as Grant["idClaims"];
      const first = { idToken: tokens.id_token as string, idClaims, groupsAreLive: false, claims: {}, until: 0 };
      return this.#withUserInfo(config, withTokens(first, tokens));
    });
  }

  /** Asks again. A refresh token is used once: store what this gives before asking again, and also after `onRefresh`. */
  renew(grant: Grant, onRefresh: (refreshed: Grant) => Promise<void>): Promise<Grant> {
    return this.#ask(async (config) => {
      const isCurrent = grant.groupsAreLive && grant.accessUntil > Date.now() + signInLimits.providerMs;
      if (!grant.refreshToken || isCurrent) return this.#withUserInfo(config, grant);
      const tokens = await client.refreshTokenGrant(config, grant.refreshToken);
      const refreshed = withTokens(grant, tokens);
      if (refreshed.idClaims.sub !== grant.idClaims.sub) throw notVouched("it names another user");
      await onRefresh(refreshed);
      return this.#withUserInfo(config, refreshed);
    });
  }

  async #withUserInfo(config: client.Configuration, grant: Grant): Promise<Grant> {
    const { accessToken, accessUntil, idClaims } = grant;
    const { groupsClaim } = this.#settings;
    if (accessUntil <= Date.now()) throw notVouched("the sign-in has expired");
    const hasUserInfo = config.serverMetadata().userinfo_endpoint !== undefined;
    const info: Claims = hasUserInfo ? await client.fetchUserInfo(config, accessToken, idClaims.sub) : {};
    const groupsAreLive = grant.groupsAreLive || info[groupsClaim] !== undefined;
    const claims = { ...idClaims, ...info, [groupsClaim]: (groupsAreLive ? info : idClaims)[groupsClaim] };
    const until = groupsAreLive ? accessUntil : Math.min(accessUntil, idClaims.exp * 1000);
    if (until <= Date.now()) throw notVouched("the sign-in has expired");
    return { ...grant, groupsAreLive, claims, until };
  }

  /** Revokes the tokens, and gives the page that ends the provider's own session, as far as it offers either. */
  endLogin({ accessToken, refreshToken, idToken }: Grant): Promise<string | undefined> {
    return this.#ask(async (config) => {
      const { revocation_endpoint, end_session_endpoint } = config.serverMetadata();
      // Some revoke no access token. Ours is forgotten either way.
      if (revocation_endpoint) await client.tokenRevocation(config, refreshToken ?? accessToken).catch(() => {});
      return end_session_endpoint && client.buildEndSessionUrl(config, { id_token_hint: idToken }).href;
    });
  }

  /** A token that the provider gave to a program. It must be meant for this server, or any other's would open it. */
  checkBearer(token: string): Promise<Vouched> {
    const { clientId, audience: others } = this.#settings;
    const audience = [clientId, ...others];
    return this.#ask(async (config) => {
      const { issuer, jwks_uri, introspection_endpoint, userinfo_endpoint } = config.serverMetadata();
      if (isJwt(token)) {
        this.#keys ??= createRemoteJWKSet(new URL(jwks_uri as string), { [joseFetch]: this.#fetch });
        const options = { issuer, audience, requiredClaims: ["exp"], clockTolerance: signInLimits.skewSeconds };
        const { payload } = await jwtVerify(token, this.#keys, options);
        if (String(payload.nonce).startsWith(noncePrefix)) throw notVouched("it belongs to a sign-in to the console");
        return { claims: payload, until: (payload.exp as number) * 1000 };
      }
      if (!introspection_endpoint) throw notVouched("it is no JWT, and there is no introspection endpoint to ask");
      const found = await client.tokenIntrospection(config, token, { token_type_hint: "access_token" });
      if (!found.active) throw notVouched("it is unknown, expired or revoked");
      const isOurs = [found.aud ?? found.client_id].flat().some((one) => one !== undefined && audience.includes(one));
      if (!isOurs || found.token_type?.toLowerCase() !== "bearer")
        throw notVouched("it is no access token for this server");
      const asksUserInfo = userinfo_endpoint && found.sub && found.scope?.split(" ").includes("openid");
      const info = asksUserInfo ? await client.fetchUserInfo(config, token, found.sub as string) : {};
      const claims = { ...found, sub: found.sub ?? found.client_id, ...info };
      return { claims, until: (found.exp ?? Number.POSITIVE_INFINITY) * 1000 };
    });
  }

  close(): Promise<void> {
    return this.#http.close();
  }
}

function withTokens(
  grant: Omit<Grant, "accessToken" | "accessUntil">,
  tokens: client.TokenEndpointResponse & client.TokenEndpointResponseHelpers,
): Grant {
  const idClaims = tokens.claims() ?? grant.idClaims;
  const accessUntil = tokens.expires_in === undefined ? idClaims.exp * 1000 : Date.now() + tokens.expires_in * 1000;
  const refreshToken = tokens.refresh_token ?? grant.refreshToken;
  return { ...grant, idClaims, accessToken: tokens.access_token, accessUntil, refreshToken };
}
