import { describe, expect, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { routeOf } from "../../src/communication/a2a/route.ts";
import { a2aLimits } from "../../src/limits/remote.ts";
import { brief, profile, refusal } from "../apis/calls.ts";
import { as, testExchange } from "../contract/tools.ts";
import { closedPort, serve } from "../http/servers.ts";
import { cardAt, error, open, pay, type Script, scripted } from "./scripted.ts";

const skills = [{ id: "pay", description: "Pays." }];
const legacy: Script = {
  "message/send": () => ({
    result: { kind: "message", messageId: "m", role: "agent", parts: [{ kind: "text", text: "paid" }] },
  }),
};

describe("finding a card", () => {
  test.each([
    ["", "/.well-known/agent.json"],
    ["/team/payer", "/team/payer/.well-known/agent-card.json"],
    ["/team/payer", "/.well-known/agent-card.json"],
    ["/cards/payer.json", "/cards/payer.json"],
  ])("the url %j finds it at %s", async (path, place) => {
    const agent = await scripted();
    agent.pages.clear();
    agent.pages.set(place, cardAt(`${agent.url}/team/payer`));
    as("ok", await open(agent.url + path).invoke(pay, testExchange()));
    expect(agent.requests.map(({ url }) => url)).toEqual(["/team/payer"]);
  });

  test("it may start with a BOM", async () => {
    const { url } = await serve((_, response) => response.end(`\uFEFF${JSON.stringify(cardAt("/"))}`));
    expect((await profile(open(url))).offers).toHaveLength(1);
  });

  test.each([
    [200, "<html>", "AGENT_CARD_MISSING"],
    [200, '{"error":"none"}', "AGENT_CARD_MISSING"],
    [200, JSON.stringify({ skills: [], name: "x".repeat(a2aLimits.cardBytesMax) }), "AGENT_CARD_INVALID"],
    [401, "", "AUTH_REQUIRED"],
    [503, "", "ENTITY_UNREACHABLE"],
  ])("case %#: HTTP %i without a usable card is named", async (status, body, code) => {
    const { url } = await serve((_, response) => response.writeHead(status).end(body));
    expect((await refusal(open(url))).code).toBe(code);
  });

  test("a repeated skill is passed on, and an odd card gives warnings", async () => {
    const agent = await scripted();
    agent.setCard({
      capabilities: { extensions: [{ uri: "urn:mandates", required: true }, { uri: "urn:optional" }] },
      skills: [{ id: "pay", description: "Pays.", tags: ["money"] }, { id: "pay", name: "Pay another" }, {}, null],
    });
    const { offers, warnings } = await profile(agent.connection);
    expect(offers.map(({ name, description }) => [name, description])).toEqual([
      ["pay", "Pays.\nTags: money"],
      ["pay", "Pay another"],
    ]);
    expect(warnings.map(({ code }) => code)).toEqual(["AGENT_CARD_INVALID", "EXTENSION_REQUIRED"]);
  });
});

describe("versions", () => {
  test("a card with only a url is 0.3 over JSON-RPC", async () => {
    const agent = await scripted(legacy);
    agent.setCard({ url: agent.url, skills });
    expect(as("ok", await agent.pay()).output).toBe("paid");
    expect(agent.messages()).toBe(1);
  });

  test("a card that claims 1.0 for a 0.3 agent costs one refused request, once", async () => {
    const agent = await scripted(legacy);
    for (const _ of [1, 2]) as("ok", await agent.pay());
    expect(agent.requests.map(({ rpc }) => rpc)).toEqual(["SendMessage", "message/send", "message/send"]);
  });

  test("the config's version is the only one tried", async () => {
    const agent = await scripted(legacy);
    as("ok", await open(agent.url, { version: "0.3" }).invoke(pay, testExchange()));
    const refused = await open(agent.url, { version: "1.0" }).invoke(pay, testExchange());
    expect([brief(refused), agent.messages()]).toEqual(["nothing-ran PROTOCOL_MISMATCH", 2]);
  });

  test("an agent that speaks neither is asked once in each", async () => {
    const agent = await scripted({ SendMessage: () => error(-32009) });
    expect([brief(await agent.pay()), agent.messages()]).toEqual(["nothing-ran PROTOCOL_MISMATCH", 2]);
  });
});

describe("a card's address", () => {
  const home = "https://agents.example/payer";
  const grpc = (url: string): JsonObject => ({ url, preferredTransport: "GRPC" });

  // Routes are only worked out here. Nothing connects.
  test.each<[JsonObject, string, boolean]>([
    [{ url: `${home}/rpc` }, `${home}/rpc`, false],
    [{}, home, false],
    [{ url: "http://[::]:8080/invoke" }, `${home}/invoke`, true],
    [{ url: "http://0.0.0.0:8080" }, home, true],
    [{ url: "http://localhost:9999/" }, home, true],
    [{ url: "http://agents.example/payer" }, home, false],
    [{ url: "https://other.example/payer" }, home, true],
    [grpc("other.example:50051"), "grpcs://agents.example:50051", true],
    [{ ...grpc("agents.example:1"), additionalInterfaces: [{ url: home, transport: "HTTP+JSON" }] }, home, false],
  ])("%j is reached at %s", (content, used, warned) => {
    const route = routeOf({ content, home: new URL(home), found: "below" }, {}, "peer");
    expect([route.url.href, route.warning !== undefined]).toEqual([used, warned]);
  });

  test("gives way to the configured one, with a warning", async () => {
    const agent = await scripted();
    agent.setCard(cardAt(`http://127.0.0.1:${await closedPort()}/invoke`));
    expect((await profile(agent.connection)).warnings).toMatchObject([{ code: "AGENT_CARD_ADDRESS" }]);
    as("ok", await agent.pay());
    expect(agent.requests[0]?.url).toBe("/invoke");
  });

  test("in no binding that we speak is named", async () => {
    const agent = await scripted();
    agent.setCard({ skills, supportedInterfaces: [{ url: agent.url, protocolBinding: "WEBSOCKET" }] });
    expect((await refusal(agent.connection)).code).toBe("AGENT_CARD_INVALID");
  });
});
