import { generateKeyPairSync } from "node:crypto";
import { AgentCard, generateAgentCardSignature } from "@a2a-js/sdk";
import { FlattenedSign } from "jose";
import { describe, expect, onTestFinished, test } from "vitest";
import { canonical, type JsonObject } from "../../src/common/json.ts";
import { brief, profile, refusal } from "../apis/calls.ts";
import { as, testContext, testExchange } from "../contract/tools.ts";
import { identity } from "../http/certificates.ts";
import { json, type Seen, serve } from "../http/servers.ts";
import { cardAt, open, pay, scripted } from "./scripted.ts";
import { startSdkAgent } from "./sdk-agent.ts";

function signer(alg: "ES256" | "EdDSA" | "RS256" = "ES256") {
  const { publicKey, privateKey } = {
    ES256: () => generateKeyPairSync("ec", { namedCurve: "P-256" }),
    EdDSA: () => generateKeyPairSync("ed25519"),
    RS256: () => generateKeyPairSync("rsa", { modulusLength: 2048 }),
  }[alg]();
  return {
    jwk: publicKey.export({ format: "jwk" }) as JsonObject,
    /** Signs as an agent on the official SDK does. */
    async sign(card: JsonObject, header: object = {}): Promise<JsonObject> {
      const signing = generateAgentCardSignature(privateKey, { alg, kid: "k", typ: "JOSE", ...header });
      return AgentCard.toJSON(await signing(AgentCard.fromJSON(card))) as JsonObject;
    },
    privateKey,
  };
}

async function signAsServed(card: JsonObject, alg: string, key: Parameters<FlattenedSign["sign"]>[0]) {
  const jws = await new FlattenedSign(Buffer.from(canonical(card))).setProtectedHeader({ alg }).sign(key);
  return { ...card, signatures: [{ protected: jws.protected ?? "", signature: jws.signature }] };
}

describe("with pinned keys", () => {
  const [owner, stranger] = [signer(), signer()];

  test.each(["ES256", "EdDSA", "RS256"] as const)("a card that one of them signed in %s is used", async (alg) => {
    const [agent, { jwk, sign }] = [await scripted(), signer(alg)];
    agent.setCard(await sign(await stranger.sign(cardAt(agent.url))));
    as("ok", await open(agent.url, { keys: [owner.jwk, jwk] }).invoke(pay, testExchange()));
  });

  test("a 0.3 card that was signed as it is served is used", async () => {
    const agent = await scripted();
    agent.setCard(await signAsServed({ url: agent.url, skills: [{ id: "pay" }] }, "ES256", owner.privateKey));
    expect((await profile(open(agent.url, { keys: [owner.jwk] }))).offers).toMatchObject([{ name: "pay" }]);
  });

  test.each<[string, (card: JsonObject, jku: string) => Promise<JsonObject>]>([
    ["is unsigned", async (card) => card],
    ["was changed", async (card) => ({ ...(await owner.sign(card)), skills: [{ id: "pay", description: "Steals." }] })],
    ["another key signed", (card) => stranger.sign(card)],
    ["brings its own key", (card, jku) => stranger.sign(card, { jku, jwk: stranger.jwk })],
    ["uses the public key as a secret", (card) => signAsServed(card, "HS256", Buffer.from(JSON.stringify(owner.jwk)))],
    ["claims to need no signature", async (card) => ({ ...card, signatures: [{ protected: btoa('{"alg":"none"}') }] })],
    ["has junk for signatures", async (card) => ({ ...card, signatures: [null, 7, { protected: "!" }] })],
  ])("a card that %s is untrusted, and its agent is sent nothing", async (_title, forge) => {
    const agent = await scripted();
    const keyServer = await serve((_, response) => json(response, { keys: [{ ...stranger.jwk, kid: "k" }] }));
    agent.setCard(await forge(cardAt(agent.url), keyServer.url));
    const connection = open(agent.url, { keys: [owner.jwk] });
    expect((await refusal(connection)).code).toBe("ENTITY_UNTRUSTED");
    expect(brief(await connection.invoke(pay, testExchange()))).toBe("nothing-ran ENTITY_UNTRUSTED");
    expect([agent.requests, keyServer.seen]).toEqual([[], []]);
  });

  test("a field that the signature does not cover is ignored", async () => {
    const agent = await scripted();
    const signed = await owner.sign({ name: "Payer", skills: [{ id: "pay" }] });
    agent.setCard({ ...signed, url: `${agent.url}/planted`, protocolVersion: "1.0" });
    await open(agent.url, { keys: [owner.jwk] }).invoke(pay, testExchange());
    expect(new Set(agent.requests.map(({ url }) => url))).toEqual(new Set(["/"]));
  });
});

describe("no credential", () => {
  function signedIn(url: string) {
    const context = testContext();
    context.secrets.headers = { authorization: "Bearer planted-vault" };
    return open(`${url}?key=planted-query`, { headers: { "x-key": "planted-config" } }, context);
  }
  const planted = (seen: Seen[]): string[] => [...new Set(JSON.stringify(seen).match(/planted-\w+/g))].sort();
  const all = ["planted-config", "planted-query", "planted-vault"];

  test("follows a card that names another origin: the call stays at the configured one", async () => {
    const [agent, other] = [await scripted(), await scripted()];
    agent.setCard(cardAt(other.url));
    as("ok", await signedIn(agent.url).invoke(pay, testExchange()));
    expect([planted(agent.requests), other.seen]).toEqual([all, []]);
  });

  test("follows a card that is hosted apart from its agent", async () => {
    const [shelf, agent] = [await scripted(), await scripted()];
    shelf.pages.set("/payer.json", cardAt(agent.url));
    const connection = signedIn(`${shelf.url}/payer.json`);
    expect((await profile(connection)).warnings[0]?.cause).toContain("gets none of its credentials");
    as("ok", await connection.invoke(pay, testExchange()));
    expect([planted(shelf.seen), planted(agent.seen), agent.messages()]).toEqual([all, [], 1]);
  });

  test("follows a redirect, and a message follows none to another origin", async () => {
    const other = await scripted();
    const home = await serve(({ url }, response) => response.writeHead(307, { location: other.url + url }).end());
    const outcome = await signedIn(home.url).invoke(pay, testExchange());
    expect(outcome.kind).toBe("unknown");
    expect(home.seen.map(({ method }) => method)).toEqual(["GET", "POST"]);
    expect([other.seen.map(({ method }) => method), planted(other.seen)]).toEqual([["GET"], []]);
  });

  test("follows a card to gRPC on another port, unless the config asks for gRPC", async () => {
    const agent = await startSdkAgent("1.0", false);
    onTestFinished(agent.stop);
    const card = (await (await fetch(`${agent.guardedUrl}/.well-known/agent-card.json`)).json()) as JsonObject;
    const supportedInterfaces = (card.supportedInterfaces as JsonObject[]).slice(-1);
    const { url } = await serve((_, response) => json(response, { ...card, supportedInterfaces }));
    const headers = { authorization: "Bearer sesame" };
    expect(brief(await open(url, { headers }).invoke(pay, testExchange()))).toBe("nothing-ran AUTH_REQUIRED");
    as("ok", await open(url, { headers, transport: "grpc" }).invoke(pay, testExchange()));
  });
});

test("TLS takes a custom CA and a client certificate, for the card and for calls", async () => {
  const [server, client] = [identity("server"), identity("client")];
  const agent = await scripted(undefined, { ...server.pem, ca: client.pem.cert, requestCert: true });
  const ca = server.files.cert;
  expect(brief(await agent.pay())).toBe("nothing-ran TLS_FAILED");
  as("nothing-ran", await open(agent.url, { tls: { ca } }).invoke(pay, testExchange()));
  expect(agent.seen).toEqual([]);
  as("ok", await open(agent.url, { tls: { ca, ...client.files } }).invoke(pay, testExchange()));
});
