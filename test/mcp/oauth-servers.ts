import { createHash, randomUUID } from "node:crypto";
import { expect } from "vitest";
import { json, serve } from "../http/servers.ts";
import { type Project, until } from "../support/cli.ts";
import { type Request, scriptHandler } from "./scripted.ts";

/** An authorization server with PKCE, registration and refresh tokens that work once. */
export async function authorizationServer() {
  const grants = new Map<string, { challenge?: string | null; scope: string }>();
  const access = new Map<string, string>();
  const server = await serve(({ url, body, headers }, response) => {
    const { pathname, searchParams: query } = new URL(url, server.url);
    const form = new URLSearchParams(body);
    if (pathname === "/register") return json(response, { ...JSON.parse(body), client_id: "registered" }, 201);
    if (pathname === "/authorize") {
      const code = randomUUID();
      grants.set(code, { challenge: query.get("code_challenge"), scope: query.get("scope") ?? "" });
      const back = new URLSearchParams({ code, state: query.get("state") ?? "", iss: server.url });
      return response.writeHead(302, { location: `${query.get("redirect_uri")}?${back}` }).end();
    }
    if (form.get("grant_type") === "client_credentials") {
      if (headers.authorization !== `Basic ${btoa("robot:oil")}`)
        return json(response, { error: "invalid_client" }, 401);
      const access_token = randomUUID();
      access.set(`Bearer ${access_token}`, form.get("scope") ?? "");
      return json(response, { access_token, token_type: "Bearer" });
    }
    if (pathname === "/token") {
      const key = form.get("code") ?? form.get("refresh_token") ?? "";
      const grant = grants.get(key);
      grants.delete(key);
      const proof = createHash("sha256")
        .update(form.get("code_verifier") ?? "")
        .digest("base64url");
      if (!grant || (form.has("code") && grant.challenge !== proof))
        return json(response, { error: "invalid_grant" }, 400);
      const tokens = {
        access_token: randomUUID(),
        refresh_token: randomUUID(),
        token_type: "Bearer",
        scope: grant.scope,
      };
      access.set(`Bearer ${tokens.access_token}`, grant.scope);
      grants.set(tokens.refresh_token, { scope: grant.scope });
      return json(response, tokens);
    }
    return json(response, {
      issuer: server.url,
      authorization_endpoint: `${server.url}/authorize`,
      token_endpoint: `${server.url}/token`,
      registration_endpoint: `${server.url}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      authorization_response_iss_parameter_supported: true,
    });
  });
  return { ...server, grants, access, asked: (path: string) => server.seen.filter(({ url }) => url.startsWith(path)) };
}

/** An MCP server that wants its tokens. `onRefusal` can hold a 401 back. */
export async function guardedServer() {
  const requests: Request[] = [];
  const mcp = scriptHandler("modern", {}, requests);
  const settings = { issuer: await authorizationServer(), callScope: "read", onRefusal: async () => {} };
  const server = await serve(async (seen, response) => {
    if (seen.url === "/about")
      return json(response, { resource: `${server.url}/mcp`, authorization_servers: [settings.issuer.url] });
    const scope = settings.issuer.access.get(seen.headers.authorization ?? "");
    const refuse = (status: number, words: string): unknown =>
      response
        .writeHead(status, { "www-authenticate": `Bearer ${words}, resource_metadata="${server.url}/about"` })
        .end();
    if (scope === undefined) return settings.onRefusal().then(() => refuse(401, 'scope="read"'));
    const short = seen.body.includes("tools/call") && !scope.includes(settings.callScope);
    return short ? refuse(403, `error="insufficient_scope", scope="${settings.callScope}"`) : mcp(seen, response);
  });
  return { url: `${server.url}/mcp`, settings, paid: () => requests.filter(({ rpc }) => rpc === "tools/call").length };
}

/** Signs in from the first folder. Then a command in each is refused its expired token at the same moment. */
export async function expectOneRefresh(foldersFor: (config: object) => Project[]): Promise<void> {
  const { url, settings } = await guardedServer();
  const folders = foldersFor({ mcpServers: { wiki: { url } } });
  const env = { HOSTPROOF_KEY: "a key for this test, and for nothing else" };
  const login = folders[0].start(["credentials", "login", "wiki"], { env });
  await (await fetch((await login.sees(/^(http\S+authorize\S+)\n/m))[1])).text();
  expect((await login.done).code).toBe(0);

  settings.issuer.access.clear();
  let refused = 0;
  settings.onRefusal = async () => {
    refused += 1;
    await until(() => refused >= folders.length);
  };
  const results = await Promise.all(folders.map(({ cli }) => cli(["registry", "list", "--json"], { env })));
  for (const { json, stderr } of results) expect(json.entities, stderr).toMatchObject([{ status: "valid" }]);
  expect(settings.issuer.asked("/token").filter(({ body }) => body.includes("refresh_token"))).toHaveLength(1);
}
