import { expect, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import type { Problem } from "../../src/common/problem.ts";
import { connect } from "../../src/communication/connect.ts";
import { signIn } from "../../src/communication/mcp/sign-in.ts";
import type { McpHttpEndpoint, Outcome } from "../../src/communication/types.ts";
import { as, testContext, testExchange } from "../contract/tools.ts";
import saved from "../fixtures/formats/mcp-v1.json" with { type: "json" };
import { closing, serve } from "../http/servers.ts";
import { project } from "../support/cli.ts";
import { authorizationServer, expectOneRefresh, guardedServer } from "./oauth-servers.ts";
import { http, write } from "./peers.ts";
import { scripted } from "./scripted.ts";

async function world(more: Partial<McpHttpEndpoint> = {}) {
  const { url, settings, paid } = await guardedServer();
  const [endpoint, context] = [http(url, more), testContext()];
  const connection = closing(connect(endpoint, context));
  return {
    settings,
    issuer: settings.issuer,
    endpoint,
    context,
    paid,
    pay: (): Promise<Outcome> => connection.invoke(write("pay"), testExchange()),
    /** Plays the person's browser. `onReturn` may change the address that it is sent back to. */
    login: (onReturn: (url: URL) => unknown = () => {}): Promise<Problem | undefined> =>
      signIn(endpoint, context, {
        async onUrl(url) {
          const back = new URL((await fetch(url, { redirect: "manual" })).headers.get("location") ?? "");
          await onReturn(back);
          await (await fetch(back)).text();
        },
      }),
  };
}

test("a call asks for a sign-in, registers nothing by itself, and works once the person has signed in", async () => {
  const { issuer, pay, paid, login, endpoint } = await world({ headers: { "x-key": "ours" } });
  expect(as("nothing-ran", await pay()).problem.code).toBe("AUTH_REQUIRED");
  expect(issuer.seen).toEqual([]);
  expect(await login()).toBeUndefined();
  as("ok", await pay());
  expect(paid()).toBe(1);
  expect(new URLSearchParams(issuer.asked("/token")[0]?.body).get("resource")).toBe(endpoint.url);
  expect(issuer.seen.filter(({ headers }) => headers["x-key"])).toEqual([]);
});

test("an expired token is refreshed once for all the calls, with no person and no token in the log", async () => {
  const { issuer, pay, paid, login, context } = await world();
  await login();
  await pay();
  issuer.access.clear();
  for (const outcome of await Promise.all([pay(), pay(), pay()])) as("ok", outcome);
  expect([paid(), issuer.asked("/token").length, issuer.asked("/authorize").length]).toEqual([4, 2, 1]);
  issuer.access.clear();
  issuer.grants.clear();
  const refused = as("nothing-ran", await pay());
  expect(refused.problem.code).toBe("AUTH_REQUIRED");
  expect(JSON.stringify([context.logs, refused])).not.toMatch(/[0-9a-f]{8}-[0-9a-f]{4}/);
});

test("commands that meet one expired token at once make one refresh, and all use its result", () =>
  expectOneRefresh((config) => Array(3).fill(project({ "hostproof.yaml": config }))));

test("a call that needs a wider scope gets it at the next sign-in, with the old one", async () => {
  const { issuer, settings, pay, login } = await world();
  settings.callScope = "pay";
  await login();
  expect(as("nothing-ran", await pay()).problem.code).toBe("AUTH_REQUIRED");
  await login();
  as("ok", await pay());
  expect([...issuer.access.values()]).toEqual(["read", "read pay"]);
});

test("a configured client is used as it is, and its secret goes to no other issuer and not into the vault", async () => {
  const { issuer, settings, login, context } = await world({ oauth: { clientId: "ours", clientSecret: "hush-hush" } });
  expect(await login()).toBeUndefined();
  expect(issuer.asked("/register")).toEqual([]);
  expect(issuer.asked("/token")[0]?.headers.authorization).toBe(`Basic ${btoa("ours:hush-hush")}`);
  expect(JSON.stringify([...context.secrets.state])).not.toContain("hush-hush");
  settings.issuer = await authorizationServer();
  expect(await login()).toMatchObject({ code: "SIGN_IN_FAILED", cause: expect.stringContaining("belongs to") });
  expect(settings.issuer.asked("/token")).toEqual([]);
});

test("a redirect with another state is turned away, and the real one still counts", async () => {
  const { login } = await world();
  let status = 0;
  const stray = async (back: URL): Promise<void> => {
    status = (await fetch(new URL("/callback?code=x&state=y", back))).status;
  };
  expect(await login(stray)).toBeUndefined();
  expect(status).toBe(400);
});

test.each<[string, (url: URL) => void]>([
  ["names another issuer", (url) => url.searchParams.set("iss", "http://127.0.0.1:1")],
  ["brings no code", (url) => url.searchParams.delete("code")],
])("a redirect that %s gets no token", async (_title, change) => {
  const { issuer, login } = await world();
  expect((await login(change))?.code).toBe("SIGN_IN_FAILED");
  expect(issuer.asked("/token")).toEqual([]);
});

test("a sign-in can be canceled, and one to a server without OAuth says so", async () => {
  const { endpoint, context } = await world();
  const person = new AbortController();
  expect((await signIn(endpoint, context, { onUrl: () => person.abort(), signal: person.signal }))?.code).toBe(
    "SIGN_IN_CANCELED",
  );
  const plain = await serve((_seen, response) => response.writeHead(404).end());
  expect((await signIn(http(plain.url), testContext(), { onUrl() {} }))?.code).toBe("SIGN_IN_FAILED");
});

test("saved state of version 1 is used for its own server alone, and a newer version is named", async () => {
  const server = await scripted("modern");
  const payWith = async (state: JsonObject): Promise<Outcome> => {
    await server.context.vault.write("oauth", state);
    return server.pay();
  };
  as("ok", await payWith({ ...saved.oauth, origin: server.url }));
  as("ok", await payWith(saved.oauth));
  expect(server.heard("tools/call").map(({ headers }) => headers.authorization)).toEqual([
    "Bearer saved-token",
    undefined,
  ]);
  expect(as("nothing-ran", await payWith({ version: 2 })).problem.code).toBe("VERSION_NEWER");
});

const robot = { grant: "client_credentials", clientId: "robot", clientSecret: "oil" } as const;

test("a client with credentials of its own signs in unasked, again on expiry, and for a wider scope", async () => {
  const { issuer, settings, pay, paid } = await world({ oauth: robot });
  as("ok", await pay());
  issuer.access.clear();
  as("ok", await pay());
  settings.callScope = "write";
  as("ok", await pay());
  const scopes = issuer.asked("/token").map(({ body }) => new URLSearchParams(body).get("scope"));
  expect([scopes, paid()]).toEqual([["read", "read", "read write"], 3]);

  issuer.access.clear();
  settings.issuer = await authorizationServer();
  expect(as("nothing-ran", await pay()).problem.code).toBe("AUTH_REQUIRED");
  expect(settings.issuer.asked("/token")).toEqual([]);
});

test("a client's wrong secret asks for a sign-in, which names the refusal and opens no page", async () => {
  const { issuer, pay, login } = await world({ oauth: { ...robot, clientSecret: "water" } });
  expect(as("nothing-ran", await pay()).problem.code).toBe("AUTH_REQUIRED");
  expect(await login()).toMatchObject({ code: "SIGN_IN_FAILED", cause: expect.stringContaining("invalid_client") });
  expect(issuer.asked("/authorize")).toEqual([]);
});
