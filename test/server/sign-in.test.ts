import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Configuration } from "oidc-provider";
import { afterEach, expect, test, vi } from "vitest";
import { signInLimits } from "../../src/limits/sign-in.ts";
import { siteOf } from "../triggers/site.ts";
import { client, listenAsProvider, throughProvider } from "./provider.ts";
import { clientOf } from "./serving.ts";

afterEach(() => void vi.useRealTimers());

/** For the provider and the host alike, as both are in this process. */
function skip(ms: number): void {
  const now = Date.now() + ms;
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
}

async function team(provided: Configuration = {}, oidc: object = {}) {
  const accounts = { dee: ["clerks"], eve: ["clerks", "finance", "chess"], fay: ["chess"], local: ["finance"] };
  Object.assign(accounts, { ann: ["finance"], "group:finance": ["clerks"] });
  const { issuer, state, open } = await listenAsProvider(accounts);
  const site = siteOf({
    auth: { oidc: { issuer, ...client, groups: { clerks: ["bank/pay"], finance: ["bank/*"] }, ...oidc } },
    policy: [{ call: "bank/pay", approve: { by: "group:finance" } }],
  });
  const [{ url, host }, second] = [await site.serve(), await site.serve()];
  const provider = await open(url, provided);
  const arrive = async (user: string) =>
    new URLSearchParams((await throughProvider(`${url}/auth/login?state=tab%26one`, user)).hash.slice(1));
  const swap = (code: string | null) => clientOf(second.url, undefined).post("/auth/token", { code });
  const signIn = async (user: string) => {
    const { token } = (await swap((await arrive(user)).get("signin"))).body;
    return { ...clientOf(url, token), there: clientOf(second.url, token), token };
  };
  return { accounts, state, site, host, url, provider, arrive, swap, signIn };
}

test("a user signs in on one server and is known on another, with the scopes of their groups", async () => {
  const { arrive, swap, url, site } = await team();
  expect((await clientOf(url, undefined).get("/auth/methods")).body).toEqual({ oidc: true });
  const back = await arrive("eve");
  expect(back.get("state")).toBe("tab&one");
  const { token } = (await swap(back.get("signin"))).body;
  expect((await swap(back.get("signin"))).status).toBe(401);
  const me = { user: "eve", scopes: ["bank/pay", "bank/*"], groups: ["clerks", "finance"], signedIn: true };
  expect((await clientOf(url, token).get("/api/me")).body).toMatchObject(me);
  const data = join(site.where.dir, ".hostproof");
  for (const file of readdirSync(data).filter((name) => name.startsWith("journal.db")))
    expect(readFileSync(join(data, file), "latin1")).not.toMatch(new RegExp(`${token}|accessToken`));
});

test.each([
  ["fay", "in no group that may use this host"],
  ["local", "signs in with a token"],
  ["ann", "signs in with a token"],
])("%s is not let in: %s", async (user, words) => {
  expect((await (await team()).arrive(user)).get("signin-error")).toContain(words);
});

test("a group's member approves, and not from the moment that they lose the group", async () => {
  const { accounts, signIn, site } = await team();
  const [dee, eve, namesake] = [await signIn("dee"), await signIn("eve"), await signIn("group:finance")];
  const runs = [await dee.start({ playbook: "pay" }), await dee.start({ playbook: "pay", inputs: { amount: 2 } })];
  for (const run of runs) await dee.reaches(run, "waiting");
  const approve = (as, run) => as.post(`/api/runs/${run}/answers`, { wait: "w1", value: "yes" });
  expect([(await approve(dee, runs[0])).status, (await approve(namesake, runs[0])).status]).toEqual([403, 404]);
  expect((await eve.there.get("/api/inbox")).body.waiting).toHaveLength(2);
  expect((await approve(eve.there, runs[0])).status).toBe(200);
  await dee.reaches(runs[0], "completed");

  accounts.eve = ["clerks"];
  expect((await approve(eve, runs[1])).status).toBe(404);
  expect((await eve.there.get("/api/inbox")).body.waiting).toEqual([]);
  accounts.eve = [];
  skip(signInLimits.recheckMs + 1);
  expect((await eve.get("/api/me")).code).toBe("SIGN_IN_FORBIDDEN");
  expect(site.paid).toHaveLength(1);
});

test("a session ends with its access token, or with its user, and an outage ends none", async () => {
  const { accounts, state, signIn } = await team();
  const [dee, eve] = [await signIn("dee"), await signIn("eve")];
  state.isDown = true;
  expect((await dee.post("/api/runs", { playbook: "pay" })).status).toBe(503);
  state.isDown = false;
  expect((await dee.post("/api/runs", { playbook: "pay" })).status).toBe(202);
  Reflect.deleteProperty(accounts, "eve");
  expect((await eve.post("/api/runs", { playbook: "pay" })).status).toBe(401);
  skip(601_000);
  expect((await dee.there.get("/api/me")).status).toBe(401);
});

test("a rotating refresh token keeps a session going under requests to two servers at once, for 12 hours", async () => {
  const ttl = { AccessToken: 60, IdToken: 60, RefreshToken: 86_400, Interaction: 60, Session: 86_400, Grant: 86_400 };
  const { signIn } = await team({ rotateRefreshToken: true, ttl }, { scope: "openid groups offline_access" });
  const dee = await signIn("dee");
  for (const _ of [1, 2]) {
    skip(120_000);
    const replies = await Promise.all([dee, dee.there, dee, dee.there].map((as) => as.get("/api/me")));
    expect(replies.map(({ body }) => body.groups)).toEqual(replies.map(() => ["clerks"]));
  }
  skip(signInLimits.sessionMs);
  expect((await dee.get("/api/me")).status).toBe(401);
});

test("signing out ends the session on every server, and what it hands the browser opens nothing", async () => {
  const { signIn, url } = await team({ conformIdTokenClaims: false });
  const eve = await signIn("eve");
  expect((await eve.get("/api/me")).status).toBe(200);
  const page = new URL((await eve.there.post("/auth/logout")).body.url);
  expect((await fetch(page)).status).toBe(200);
  expect((await eve.get("/api/me")).status).toBe(401);
  expect((await clientOf(url, page.searchParams.get("id_token_hint") as string).get("/api/me")).status).toBe(401);
});

test("a program's token from the provider is taken only if it is for this host, and until it expires", async () => {
  const extraTokenClaims = (_, { format }) => (format === "jwt" ? { groups: ["clerks"] } : {});
  const { provider, url, accounts } = await team({ extraTokenClaims } as never, { audience: "urn:hostproof" });
  const tokenOf = async (clientId: string, audience?: string) => {
    const grant = new provider.Grant({ accountId: "dee", clientId });
    grant.addOIDCScope("openid groups");
    const resourceServer = audience && { audience, accessTokenFormat: "jwt", scope: "openid groups" };
    const about = { accountId: "dee", grantId: await grant.save(), scope: "openid groups", resourceServer };
    return new provider.AccessToken({ ...about, client: await provider.Client.find(clientId) } as never).save();
  };
  const [opaque, jwt] = [await tokenOf(client.clientId), await tokenOf("another", "urn:hostproof")];
  const others = [await tokenOf("another"), await tokenOf("another", "urn:other"), `${jwt.slice(0, -4)}AAAA`, "guess"];
  const statusOf = async (token: string) => (await clientOf(url, token).post("/api/runs", { playbook: "pay" })).status;
  expect(await Promise.all([opaque, jwt, ...others].map(statusOf))).toEqual([202, 202, 401, 401, 401, 401]);
  accounts.dee = [];
  expect(await statusOf(opaque)).toBe(403);
  skip(602_000);
  expect(await Promise.all([opaque, jwt].map(statusOf))).toEqual([401, 401]);
});

test("a wrong client secret or a provider that is down is said so, on the console's page", async () => {
  const { arrive, state } = await team({}, { clientSecret: "not the secret" });
  state.isDown = true;
  expect((await arrive("eve")).get("signin-error")).toContain("It answered 503.");
  state.isDown = false;
  expect((await arrive("eve")).get("signin-error")).toContain("refuses this server's clientId or clientSecret");
});

test.each([
  [undefined, 429],
  [1, 200],
  ["loopback", 200],
  ["10.0.0.0/8", 429],
])("with --trust-proxy %s, another caller gets %i after one has sent wrong tokens", async (trustProxy, status) => {
  const { url, as } = await siteOf({}).serve({}, { trustProxy });
  const from = (address: string) => ({ "X-Forwarded-For": address });
  // What a caller puts before the proxy's own entry is not believed.
  for (let at = 0; at <= 100; at++) await clientOf(url, "wrong").get("/api/me", from(`192.0.2.${at}, 203.0.113.7`));
  expect((await as("bob").get("/api/me", from("203.0.113.7"))).status).toBe(429);
  expect((await as("ann").get("/api/me", from("203.0.113.8"))).status).toBe(status);
});
