// The names under .invalid exist only for the proxy, which takes each of them to a server on loopback.
import { createServer } from "node:http";
import { connect } from "node:net";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { proxyFor, proxyVariables } from "../../src/common/proxy.ts";
import { Secrets } from "../../src/common/secrets.ts";
import { connectGrpc } from "../../src/communication/grpc/index.ts";
import { classifyFetchError, createFetch } from "../../src/communication/http.ts";
import { Model } from "../../src/core/model/model.ts";
import { invoke } from "../apis/calls.ts";
import { shopProto, startShop } from "../apis/grpc-shop.ts";
import { testContext } from "../contract/tools.ts";
import { identity } from "./certificates.ts";
import { Counts, closing, json, listen, serve } from "./servers.ts";

beforeEach(() => {
  for (const name of proxyVariables) vi.stubEnv(name, undefined);
});
afterEach(() => void vi.unstubAllEnvs());

/** It tunnels to `port`, or refuses if there is none. It answers a plain request by itself. */
async function proxy(port?: number) {
  const asked: string[] = [];
  const hear = ({ method, url, headers }): number => asked.push(`${method} ${url} ${headers["proxy-authorization"]}`);
  const server = createServer((request, response) => {
    hear(request);
    json(response, { choices: [{ message: { content: request.headers["x-key"] }, finish_reason: "stop" }] });
  }).on("connect", (request, client) => {
    hear(request);
    if (!port) return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const upstream = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.pipe(upstream.on("error", () => {})).pipe(client);
  });
  const listening = await listen(server);
  onTestFinished(listening.stop);
  for (const name of ["HTTPS_PROXY", "HTTP_PROXY"]) vi.stubEnv(name, `http://ann:p%40ss@127.0.0.1:${listening.port}`);
  return asked;
}
const ann = `Basic ${btoa("ann:p@ss")}`;

test.each([
  ["https://api.example.com", "", true],
  ["https://localhost:8443", "", false],
  ["http://api.example.com", "", false],
  ["grpcs://api.example.com", "other.com, example.com", false],
  ["https://api.example.com", ".EXAMPLE.com", false],
  ["https://notexample.com", "example.com", true],
  ["https://api.example.com", "example.com:8443", true],
  ["https://api.example.com", "example.com:443", false],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://11.1.2.3", "10.0.0.0/8,bad/99", true],
  ["https://[fd00::1]", "fd00::1", false],
  ["https://api.example.com", "*", false],
])("%s with NO_PROXY=%j goes through HTTPS_PROXY: %s", (url, exempt, isProxied) => {
  vi.stubEnv("HTTPS_PROXY", "proxy.invalid:3128");
  vi.stubEnv("NO_PROXY", exempt);
  expect(proxyFor(new URL(url))?.href).toBe(isProxied ? "http://proxy.invalid:3128/" : undefined);
});

test("an entity is reached through a tunnel, with its own certificate and credentials", async () => {
  const { pem, files } = identity("bank.invalid", "bank.invalid");
  const bank = await serve((_, response) => response.end("paid"), pem);
  const asked = await proxy(bank.port);
  const remote = { url: "https://bank.invalid", headers: { "x-key": "k" }, tls: { ca: files.cert } };
  const { fetch } = closing(createFetch(remote, testContext()));
  expect(await (await fetch(`${remote.url}/pay`, { method: "POST" })).text()).toBe("paid");
  expect(asked).toEqual([`CONNECT bank.invalid:443 ${ann}`]);
  expect(bank.seen).toMatchObject([{ url: "/pay", headers: { "x-key": "k" } }]);
  expect(bank.seen[0]?.headers).not.toHaveProperty("proxy-authorization");
});

test("a tunnel that is refused proves that nothing ran, and names the proxy but not its password", async () => {
  await proxy();
  const { fetch } = closing(createFetch({ url: "https://bank.invalid", headers: {} }, testContext()));
  const failure = await fetch("https://bank.invalid/pay", { method: "POST" }).catch(classifyFetchError);
  expect(failure).toMatchObject({
    kind: "nothing-ran",
    problem: { cause: expect.stringContaining("through the proxy 127.0.0.1:") },
  });
  expect(JSON.stringify(failure)).not.toContain("p%40ss");
});

test("gRPC goes through a tunnel too", async () => {
  const shop = await startShop(new Counts());
  onTestFinished(shop.stop);
  const asked = await proxy(shop.port);
  const endpoint = {
    kind: "grpc",
    proto: shopProto,
    url: "grpc://shop.invalid:50051",
    headers: {},
    insecure: true,
  } as const;
  expect(await invoke(closing(connectGrpc(endpoint, testContext())), "Shop.Mirror")).toMatchObject({ kind: "ok" });
  expect(asked).toEqual([`CONNECT shop.invalid:50051 ${ann}`]);
});

test("a model is asked through the proxy", async () => {
  const asked = await proxy();
  const ask = async (url: string) => {
    const budget = { tokensLeft: 1e6, timeoutMs: 1, signal: new AbortController().signal };
    const model = await Model.open({ url, name: "m", headers: { "x-key": "mine" } }, new Secrets(), budget);
    return model.complete({ system: "", messages: [{ role: "user", content: "hi" }] });
  };
  expect(await ask("http://model.invalid/v1")).toEqual({ ok: true, text: "mine" });
  expect(await ask("https://model.invalid/v1")).toMatchObject({ problem: { code: "MODEL_DOWN" } });
  expect(asked).toEqual([`POST http://model.invalid/v1/chat/completions ${ann}`, `CONNECT model.invalid:443 ${ann}`]);
});
