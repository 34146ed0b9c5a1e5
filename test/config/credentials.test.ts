import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Secrets } from "../../src/common/secrets.ts";
import { keyFile } from "../../src/credentials/key.ts";
import { CredentialStore, type Slot } from "../../src/credentials/store.ts";
import { openVault } from "../../src/credentials/vault.ts";
import { project } from "../support/cli.ts";
import { isolateEnvironment, problemsOf, setEnv } from "./scratch.ts";

isolateEnvironment();

const owner = { user: "ann", entity: "bank" };
const slot: Slot = { ...owner, kind: "header", name: "Authorization" };
const config = { mcpServers: { bank: { url: "${UNSET_URL}" }, tool: { command: "node" } }, users: { ann: {} } };

async function stored(): Promise<{ store: CredentialStore; file: string }> {
  const store = new CredentialStore(project().dir);
  await store.write(slot, "Bearer planted-secret");
  return { store, file: store.list()[0]?.file ?? "" };
}

const rewrite = (file: string, fields: object): void =>
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), ...fields }));

test("version 1 is still read", () => {
  setEnv({ HOSTPROOF_KEY: "the key of the fixture, and of nothing else" });
  const { dir } = project();
  cpSync(new URL("../fixtures/formats/credentials-v1", import.meta.url), join(dir, "credentials"), { recursive: true });
  expect(new CredentialStore(dir).read(owner)).toEqual([{ ...slot, value: "Bearer sample" }]);
});

test("a vault costs no file until it is written, then follows the disk and tells its secrets", async () => {
  const { dir } = project();
  const secrets = new Secrets();
  const vault = openVault(new CredentialStore(dir), owner, secrets);
  expect([vault.headers(), vault.env(), vault.read("x"), readdirSync(dir), existsSync(keyFile())]).toEqual([
    {},
    {},
    undefined,
    [],
    false,
  ]);

  const other = new CredentialStore(dir);
  const state = {
    tokens: { access_token: "access-1", refresh_token: "refresh-1", token_type: "Bearer", scope: "payments" },
  };
  await other.write(slot, "Bearer first-token");
  await other.write({ ...slot, user: "bob" }, "Bearer bobs-token");
  await other.write({ ...owner, kind: "oauth", name: "x" }, state);
  expect([vault.headers(), vault.read("x")]).toEqual([{ Authorization: "Bearer first-token" }, state]);
  await other.write({ ...slot, name: "authorization" }, "Bearer other-token");
  expect(vault.headers()).toEqual({ authorization: "Bearer other-token" });
  expect(secrets.redactText("first-token other-token access-1 refresh-1 Bearer payments")).toBe(
    `${"[secret] ".repeat(4)}Bearer payments`,
  );
  await vault.write("x", undefined);
  expect(vault.read("x")).toBeUndefined();
});

test("files are private, and hold no secret", async () => {
  const { file } = await stored();
  expect([file, keyFile()].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
  expect(Buffer.from(JSON.parse(readFileSync(file, "utf8")).data, "base64").includes("planted")).toBe(false);
});

test.each<[string, (file: string) => void]>([
  ["CREDENTIALS_DAMAGED", (file) => writeFileSync(file, '{ "version": 1')],
  ["CREDENTIALS_DAMAGED", (file) => rewrite(file, { data: "AAAA" })],
  ["CREDENTIALS_DAMAGED", (file) => rewrite(file, { tag: "AAAAAA==" })],
  ["CREDENTIALS_VERSION", (file) => rewrite(file, { version: 2 })],
  ["CREDENTIALS_KEY", () => setEnv({ HOSTPROOF_KEY: "another key, which is long enough too" })],
  ["CREDENTIALS_KEY", () => setEnv({ HOSTPROOF_KEY: "short" })],
  ["CREDENTIALS_KEY", () => rmSync(keyFile())],
])("%s, case %#, is reported and loses nothing", async (code, spoil) => {
  const { store, file } = await stored();
  spoil(file);
  const before = readFileSync(file);
  expect(await problemsOf(() => store.read(owner))).toMatchObject([{ code }]);
  expect(store.read({ ...owner, entity: "other" })).toEqual([]);
  if (code !== "CREDENTIALS_DAMAGED")
    expect(await problemsOf(() => store.write(slot, "new"))).toMatchObject([{ code }]);
  expect(readFileSync(file)).toEqual(before);
  expect(await store.remove(owner)).toBe(1);
});

test("one user's credential cannot be passed off as another's", async () => {
  const { store, file } = await stored();
  const bob = { ...slot, user: "bob" };
  await store.write(bob, "x");
  const target = store.list().find(({ user }) => user === "bob")?.file ?? "";
  for (const fields of [{}, { user: "bob" }]) {
    cpSync(file, target);
    rewrite(target, fields);
    expect(await problemsOf(() => store.read(bob))).toMatchObject([{ code: "CREDENTIALS_DAMAGED" }]);
  }
});

test("set, list and remove, from processes that start at once with no key yet", async () => {
  const { cli, dir } = project({ "hostproof.yaml": config });
  const results = await Promise.all([
    cli(["credentials", "set", "bank"], { stdin: "planted-1\r\n" }),
    cli(["credentials", "set", "bank", "--header", "X-Key"], { stdin: "planted-2" }),
    cli(["credentials", "set", "bank", "--user", "ann"], { stdin: "Basic planted-3" }),
    cli(["credentials", "set", "tool", "--env", "PEM"], { stdin: "planted\n4\n" }),
  ]);
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  const store = new CredentialStore(join(dir, ".hostproof"));
  const vault = (user: string, entity: string) => openVault(store, { user, entity }, new Secrets());
  expect([vault("local", "bank").headers(), vault("ann", "bank").headers(), vault("local", "tool").env()]).toEqual([
    { Authorization: "Bearer planted-1", "X-Key": "planted-2" },
    { Authorization: "Basic planted-3" },
    { PEM: "planted\n4" },
  ]);
  const listed = await cli(["credentials", "list"]);
  expect(listed.stdout).toMatch(/^bank +ann +header +Authorization/m);
  expect(JSON.stringify([...results, listed])).not.toContain("planted");
  expect((await cli(["credentials", "remove", "bank", "--json"])).json.removed).toBe(2);
  expect(store.list()).toHaveLength(2);
});

test.each<[string[], string, string]>([
  [["set", "bnak"], "planted", 'Did you mean "bank"?'],
  [["set", "bank", "--user", "anne"], "planted", 'Did you mean "ann"?'],
  [["set", "tool"], "planted", "--env NAME"],
  [["set", "bank"], "", "No secret"],
  [["set", "bank"], "planted\nHost: x", "line break"],
  [["set", "bank", "--header", "A: planted"], "", "name alone"],
  [["set", "bank", "planted"], "", "argument"],
])("credentials %j is refused", async (args, stdin, says) => {
  const { cli, dir } = project({ "hostproof.yaml": config });
  const { code, stderr } = await cli(["credentials", ...args], { stdin });
  expect(stderr).toContain(says);
  expect(stderr).not.toContain("planted");
  expect([code, existsSync(join(dir, ".hostproof"))]).toEqual([2, false]);
});

test("login keeps the token that the authorization server gave", async () => {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", base);
    const body = await text(request);
    const json = (value: object): unknown =>
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (pathname.includes("oauth-protected-resource"))
      return json({ resource: `${base}/mcp`, authorization_servers: [base] });
    if (pathname.includes("oauth-authorization-server")) {
      const endpoints = {
        authorization_endpoint: `${base}/authorize`,
        token_endpoint: `${base}/token`,
        registration_endpoint: `${base}/register`,
      };
      return json({
        issuer: base,
        ...endpoints,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (pathname === "/register") return json({ ...JSON.parse(body), client_id: "client" });
    if (pathname === "/token" && body.includes("code=granted"))
      return json({ access_token: "planted-access", token_type: "Bearer" });
    if (pathname !== "/authorize") return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    return response
      .writeHead(302, {
        location: `${searchParams.get("redirect_uri")}?code=granted&state=${searchParams.get("state")}`,
      })
      .end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const base: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const { start, dir } = project({
    "hostproof.yaml": { mcpServers: { bank: { url: `${base}/mcp` } }, users: { ann: {} } },
  });
  const login = start(["credentials", "login", "bank", "--user", "ann"]);
  await fetch((await login.sees(/^(http\S+authorize\S+)\n/m))[1] ?? "");
  expect(await login.done).toMatchObject({ code: 0, stdout: expect.stringContaining("Signed in") });
  expect(JSON.stringify(new CredentialStore(join(dir, ".hostproof")).read(owner))).toContain("planted-access");
});
