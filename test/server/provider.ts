// A real OpenID provider on loopback, whose accounts a test can change.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair } from "jose";
import Provider, { type Configuration } from "oidc-provider";
import { onTestFinished } from "vitest";

export const client = { clientId: "hostproof", clientSecret: "the client's +secret/of hostproof" };

const signingKey = generateKeyPair("RS256", { extractable: true }).then(({ privateKey }) => exportJWK(privateKey));

/** It listens at once, and works once `open` has been told where the host is. `accounts` holds each user's groups. */
export async function listenAsProvider(accounts: Record<string, string[]>, finished = onTestFinished) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  finished(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const state = { isDown: false };

  async function open(hostUrl: string, more: Configuration = {}): Promise<Provider> {
    const shared = {
      redirect_uris: [`${hostUrl}/auth/callback`],
      grant_types: ["authorization_code", "refresh_token"],
    };
    const provider = new Provider(issuer, {
      clients: [
        { client_id: client.clientId, client_secret: client.clientSecret, ...shared },
        { client_id: "another", client_secret: "another's secret", ...shared },
      ],
      jwks: { keys: [await signingKey] },
      cookies: { keys: ["a key for cookies"] },
      claims: { groups: ["groups"] },
      ttl: { AccessToken: 600, IdToken: 600, RefreshToken: 600, Interaction: 600, Session: 600, Grant: 600 },
      features: {
        introspection: { enabled: true, allowedPolicy: () => true },
        revocation: { enabled: true },
      },
      findAccount: (_, sub) =>
        accounts[sub] && {
          accountId: sub,
          claims: () => ({ sub, groups: accounts[sub]?.length ? accounts[sub] : undefined }),
        },
      ...more,
    });
    const handle = provider.callback();
    server.on("request", (request, response) =>
      state.isDown ? response.writeHead(503).end() : void handle(request, response),
    );
    return provider;
  }
  return { issuer, state, open };
}

/** Goes through the provider's pages as a browser would, and gives the console's address at which that ends. */
export async function throughProvider(start: string, user: string): Promise<URL> {
  const cookies = new Map<string, string>();
  let [url, body] = [new URL(start), undefined as URLSearchParams | undefined];
  while (!url.hash) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const [pair = ""] of response.headers.getSetCookie().map((line) => line.split(";")))
      cookies.set(pair.split("=")[0] as string, pair);
    const [location, page] = [response.headers.get("location"), await response.text()];
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!location && !prompt) throw new Error(`${url} gave ${response.status}: ${page.slice(-500)}`);
    [url, body] = location
      ? [new URL(location, url), undefined]
      : [url, new URLSearchParams({ prompt: prompt as string, login: user, password: "any" })];
  }
  return url;
}
