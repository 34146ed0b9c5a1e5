// Resources and prompts through the gateway.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { gatewayLimits } from "../../src/limits/gateway.ts";
import { bearer, tokens } from "../peers/hosts.ts";
import { project, until } from "../support/cli.ts";
import { connect, office, startGateway, verdict } from "./support.ts";

Object.assign(gatewayLimits, { holdMs: 100, holdingProgressMs: 50, resubscribeMs: 20 });

const shelf = (name) => ({
  command: process.execPath,
  args: [fileURLToPath(new URL("shelf.mjs", import.meta.url)), name],
});
const urisOf = async (client) => (await client.listResources()).resources.map(({ uri }) => uri);
const contentsOf = async (client, uri) => (await client.readResource({ uri })).contents;

test("clients of both eras get each server's resources and prompts, within their scopes and the patterns", async () => {
  const { url, host } = await startGateway({
    mcpServers: { a: shelf("a"), b: shelf("b"), c: shelf("c") },
    gateway: ["a/*", "b/resources/read", "c/dust"],
    users: { ann: { token: tokens.ann, scopes: ["*"] }, bob: { token: tokens.bob, scopes: ["a/dust", "b/*"] } },
  });
  for (const modern of [true, false]) {
    const { client, tools, call } = await connect(url, { modern });
    expect(tools.map(({ name }) => name).filter((name) => name.includes("__"))).toEqual(["a__dust", "c__dust"]);
    expect(verdict(await call("a__resources_read", { uri: "a://iban" }))).toBe("UNKNOWN_TOOL");
    const [ofA, ofB] = ["hostproof://a/shared://logo", "hostproof://b/shared://logo"];
    expect(await urisOf(client)).toEqual(["a://iban", ofA, "b://iban", ofB]);
    expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(2);
    expect(await contentsOf(client, "b://notes/7")).toEqual([{ uri: "b://notes/7", text: "DE-b" }]);
    expect(await contentsOf(client, ofB)).toEqual([{ uri: "shared://logo", mimeType: "image/png", blob: btoa("b") }]);
    await expect(contentsOf(client, "shared://logo")).rejects.toThrow(`${ofA} or ${ofB}`);
    await expect(contentsOf(client, "hostproof://c/c://iban")).rejects.toThrow("not found");
    expect((await client.listPrompts()).prompts).toEqual([{ name: "a__greet", arguments: [{ name: "who" }] }]);
    const { description, messages, _meta } = await client.getPrompt({ name: "a__greet", arguments: { who: "Ada" } });
    expect(description).toBe("A greeting.");
    expect(messages).toEqual([
      { role: "user", content: { type: "text", text: "Greet Ada." } },
      { role: "assistant", content: { type: "text", text: "a" } },
    ]);
    expect((await host.show(_meta["hostproof/run"])).steps.call.call).toBe("a/prompts/get");
  }
  const { client } = await connect(url, { user: "bob" });
  expect(await urisOf(client)).toEqual(["b://iban", "shared://logo"]);
  await expect(contentsOf(client, "hostproof://a/a://iban")).rejects.toThrow("not found");
  await expect(client.getPrompt({ name: "a__greet" })).rejects.toThrow("not found");
}, 60_000);

test("a session's rules see a read, and not a list", async () => {
  const { dir } = project();
  const { url } = await startGateway({
    dir,
    mcpServers: { a: shelf("a"), office: office(dir).server },
    policy: [
      { neverTogether: ["a/resources/read", "office/post"] },
      { call: "office/pay", origin: { to: ["a/resources/read"] } },
      { call: "a/prompts/get", approve: true },
    ],
  });
  const reader = await connect(url, { session: "reader" });
  const pay = async () => verdict(await reader.call("pay", { to: "DE-a", amount: 1 }));
  expect(await pay()).not.toBe("ok");
  await contentsOf(reader.client, "a://iban");
  expect(await pay()).toBe("ok");
  const refusal = verdict(await reader.call("post"));
  expect(refusal).not.toBe("ok");

  const poster = await connect(url, { session: "poster" });
  await urisOf(poster.client);
  expect(verdict(await poster.call("post"))).toBe("ok");
  await expect(contentsOf(poster.client, "a://iban")).rejects.toThrow(refusal);

  const waiting = () => poster.client.getPrompt({ name: "a__greet" }).catch((error) => error);
  const { message, data } = await waiting();
  expect(message).toContain("This call has not ended");
  expect((await waiting()).data["hostproof/run"]).toBe(data["hostproof/run"]);
}, 60_000);

test("a lock from before the gateway stays as it is, and a server on HTTP is read too", async () => {
  const config = { dir: project().dir, mcpServers: { a: shelf("a") } };
  const before = await startGateway({ ...config, gateway: undefined });
  await before.host.registry.discover("ann");
  expect(before.host.registry.standing("a/resources/read", "ann").status).toBe("unknown");
  const lock = () => readFileSync(before.host.settings.lockFile, "utf8");
  const pinned = lock();
  await before.close();

  const inner = await startGateway(config);
  const outer = await startGateway({
    name: "outer",
    mcpServers: { inner: { url: `${inner.url}/mcp`, headers: bearer() } },
  });
  const { client } = await connect(outer.url);
  expect(await contentsOf(client, "a://iban")).toEqual([{ uri: "a://iban", text: "DE-a" }]);
  expect((await client.getPrompt({ name: "inner__a__greet" })).messages).toHaveLength(2);
  expect(await inner.host.registry.trust("ann", "a")).toEqual([]);
  expect(lock()).toBe(pinned);
}, 60_000);

async function subscriber(url) {
  const connected = await connect(url, { modern: false });
  const updates = [];
  connected.client.setNotificationHandler(
    "notifications/resources/updated",
    ({ params }) => void updates.push(params.uri),
  );
  return { ...connected, updates };
}

test("a subscriber hears of a resource's changes under its own name for it, also after the server died", async () => {
  const { url } = await startGateway({
    mcpServers: { a: shelf("a"), deaf: shelf("deaf") },
    policy: [{ call: "a/resources/read", atMost: 5 }],
  });
  const { client, call, updates } = await subscriber(url);
  const logo = "hostproof://a/shared://logo";
  for (const uri of [logo, "a://iban"]) await client.subscribeResource({ uri });
  await expect(client.subscribeResource({ uri: "deaf://iban" })).rejects.toThrow("does not report changes");
  await expect(client.subscribeResource({ uri: "a://notes/secret" })).rejects.toThrow("A rule binds");
  await client.unsubscribeResource({ uri: "a://iban" });
  for (const uri of ["a://iban", "shared://logo"]) await call("a__dust", { uri });
  await until(() => updates.length > 0);
  expect(updates.splice(0)).toEqual([logo]);

  await call("a__dust", { exit: true });
  await until(() => updates.length === 1);
  await call("a__dust", { uri: "shared://logo", again: true });
  await until(() => updates.length === 2);
}, 60_000);

test("a server from before 2026 keeps a subscription that two clients share until both have ended it", async () => {
  const main = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
  const { url } = await startGateway({ mcpServers: { all: { command: process.execPath, args: [main, "stdio"] } } });
  const [leaving, staying] = [await subscriber(url), await subscriber(url)];
  const [uri] = await urisOf(staying.client);
  for (const { client } of [leaving, staying]) await client.subscribeResource({ uri });
  await leaving.client.unsubscribeResource({ uri });
  await staying.call("all__toggle-subscriber-updates");
  await until(() => staying.updates.length > 0);
  expect([staying.updates[0], leaving.updates]).toEqual([uri, []]);
}, 60_000);
