import { describe, expect, test } from "vitest";
import { connect } from "../../src/communication/connect.ts";
import type { McpHttpEndpoint, Outcome } from "../../src/communication/types.ts";
import { mcpLimits } from "../../src/limits/mcp.ts";
import { brief } from "../apis/calls.ts";
import { as, testContext, testExchange } from "../contract/tools.ts";
import { identity } from "../http/certificates.ts";
import { closing, serve } from "../http/servers.ts";
import { http, write } from "./peers.ts";
import { scripted, scriptHandler } from "./scripted.ts";

const pay = (url: string, more: Partial<McpHttpEndpoint> = {}, context = testContext()): Promise<Outcome> =>
  closing(connect(http(url, more), context)).invoke(write("pay"), testExchange());

describe.each(["modern", "legacy"] as const)("a %s server", (era) => {
  test("on TLS takes a custom CA and a client certificate", async () => {
    const [server, client] = [identity("server"), identity("client")];
    const { url, seen } = await serve(scriptHandler(era, {}), {
      ...server.pem,
      ca: client.pem.cert,
      requestCert: true,
    });
    const ca = server.files.cert;
    expect(brief(await pay(url))).toBe("nothing-ran TLS_FAILED");
    as("nothing-ran", await pay(url, { tls: { ca } }));
    expect(seen).toEqual([]);
    as("ok", await pay(url, { tls: { ca, ...client.files } }));
  });

  test("cannot redirect a call to another origin", async () => {
    const other = await scripted(era);
    const home = await scripted(era, {
      "tools/call": (_, response) => void response.writeHead(307, { location: other.url }).end(),
    });
    as("unknown", await pay(home.url, { headers: { "x-key": "planted" } }));
    expect([home.heard("tools/call").length, other.seen]).toEqual([1, []]);
  });
});

test("a redirected event stream carries no header, token or session to another origin", async () => {
  const other = await serve((_, response) => response.writeHead(404).end());
  const { url } = await serve((_, response) => response.writeHead(302, { location: other.url }).end());
  const context = testContext();
  const tokens = { access_token: "planted-token", token_type: "Bearer" };
  await context.vault.write("oauth", { version: 1, origin: url, tokens });
  as("nothing-ran", await pay(url, { transport: "sse", headers: { "x-key": "planted" } }, context));
  expect(other.seen).toHaveLength(1);
  expect(JSON.stringify(other.seen)).not.toContain("planted");
});

test("a long error is never cut inside a secret, which redaction would then miss", async () => {
  const message = `${"word ".repeat(mcpLimits.quoteChars / 5 - 2)}planted-secret-value`;
  const server = await scripted("modern", { "tools/call": () => ({ error: { code: -32603, message } }) });
  expect(as("unknown", await server.pay()).problem.cause).toMatch(/word…$/);
});
