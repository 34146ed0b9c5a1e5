import { createHmac } from "node:crypto";
import { sign as signAsGitHub } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { serverLimits } from "../../src/limits/server.ts";
import { until } from "../support/cli.ts";
import { siteOf } from "./site.ts";

const secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const other = "whsec_b3RoZXIgc2VjcmV0IGtleQ==";

type Signer = (key: string, id: string, text: string, at: Date) => Promise<Record<string, string>>;

const seconds = (at: Date): number => Math.floor(at.getTime() / 1000);

const signers: Record<string, Signer> = {
  standard: async (key, id, text, at) => ({
    "webhook-id": id,
    "webhook-timestamp": String(seconds(at)),
    "webhook-signature": `v1a,other v1,old ${new Webhook(key).sign(id, at, text)}`,
  }),
  github: async (key, id, text) => ({ "X-GitHub-Delivery": id, "X-Hub-Signature-256": await signAsGitHub(key, text) }),
  async stripe(key, _, text, at) {
    const signature = createHmac("sha256", key)
      .update(`${seconds(at)}.${text}`)
      .digest("hex");
    return { "Stripe-Signature": `t=${seconds(at)},v1=00,v1=${signature},v0=00` };
  },
  bearer: async (key, id) => ({ Authorization: `Bearer ${key}`, "Idempotency-Key": id }),
};

async function hooked(signature: string, more: object = {}, config: object = {}) {
  const hook = { webhook: { secret, signature }, playbook: "pay", inputs: { to: "${{ body.to }}" }, ...more };
  const site = siteOf({ triggers: { hook }, ...config });
  const server = await site.serve();
  const deliver = async (id: string, { key = secret, at = new Date(), text = "", headers = {}, to = server } = {}) => {
    const body = text || `{ "id": "${id}",\n "to": "Zoë" }`;
    return to.as().post("/hooks/hook", body, { ...(await signers[signature]?.(key, id, body, at)), ...headers });
  };
  const firings = () => server.host.store.firings.latest("hook", 100);
  return { site, server, deliver, firings };
}

describe.each(Object.keys(signers))("a %s webhook", (signature) => {
  test("starts one run for each delivery, however often and to whichever server it comes", async () => {
    const { site, server, deliver } = await hooked(signature);
    const second = await site.serve();
    const replies = await Promise.all([deliver("a"), deliver("a", { to: second }), deliver("a"), deliver("b")]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 202, 202]);
    expect(new Set(replies.map(({ body }) => body.run)).size).toBe(2);
    for (const { body } of replies) await server.as("local").reaches(body.run, "completed");
    expect(site.paid).toEqual([1, 2].map(() => ({ to: "Zoë", amount: 1 })));
  });

  test("refuses what is unsigned, signed with another secret, changed, stale or too large", async () => {
    const { server, deliver, firings } = await hooked(signature);
    const refusal = ({ status, code }) => `${status} ${code}`;
    expect(refusal(await server.as().post("/hooks/hook", {}))).toBe("401 SIGNATURE_MISSING");
    expect(refusal(await deliver("a", { key: other }))).toBe("401 SIGNATURE_WRONG");
    expect(refusal(await deliver("a", { text: " ".repeat(serverLimits.bodyBytes + 1) }))).toBe("413 LIMIT_BODY");
    const signed = await signers[signature]?.(secret, "a", '{"to":"Ann"}', new Date());
    if (signature !== "bearer")
      expect(refusal(await server.as().post("/hooks/hook", '{"to":"Eve"}', signed))).toBe("401 SIGNATURE_WRONG");
    for (const minutes of ["standard", "stripe"].includes(signature) ? [-6, 6] : [])
      expect(refusal(await deliver("a", { at: new Date(Date.now() + minutes * 60_000) }))).toBe("401 SIGNATURE_STALE");
    expect([await server.host.runs(), await firings()]).toEqual([[], []]);
  });
});

test("a key from the body is exact, and a second delivery under it starts nothing, whatever it holds", async () => {
  const { deliver } = await hooked("standard", { key: "body.id", webhook: { secret: [other, secret] } });
  const statuses: number[] = [];
  for (const [at, text] of [
    '{"id":12345678901234567890,"to":"A"}',
    '{"id":12345678901234567891,"to":"A"}',
    '{"id":"12345678901234567890","to":"B"}',
    '{"id":12345678901234567890}',
    '{"id":null,"to":"A"}',
  ].entries())
    statuses.push((await deliver(`m${at}`, { text, key: at === 0 ? other : secret })).status);
  expect(statuses).toEqual([202, 202, 200, 200, 400]);
});

test("inputs have the trigger as their origin, and a rule can refuse that", async () => {
  const policy = [{ call: "bank/pay", origin: { to: ["user"] } }];
  const { site, server, deliver } = await hooked("github", {}, { policy });
  const { run } = (await deliver("a")).body;
  const ended = await until(async () => (await server.host.runs()).find(({ summary }) => summary));
  expect(ended.trigger).toBe("hook");
  expect([ended.run, ended.summary, site.paid]).toEqual([run, expect.stringContaining("comes from trigger/hook"), []]);
});

test("GitHub's form is read, and its ping and what the trigger's if leaves out start nothing", async () => {
  const { site, deliver } = await hooked("github", { if: "headers['x-github-event'] != 'star'" });
  for (const event of ["ping", "star"])
    expect((await deliver(event, { headers: { "X-GitHub-Event": event } })).body).toEqual({ status: "ignored" });
  const headers = { "Content-Type": "application/x-www-form-urlencoded", "X-GitHub-Event": "push" };
  await deliver("a", { text: String(new URLSearchParams({ payload: '{"to":"A & ü"}' })), headers });
  await until(() => site.paid.length > 0);
  expect(site.paid).toEqual([{ to: "A & ü", amount: 1 }]);
});

test("a signed delivery that can start nothing is refused, recorded, and noticed once without its data", async () => {
  const notify = [{ on: "failed", call: "chat/post", with: { text: "${{ notice.text }}" } }];
  const { site, deliver, firings } = await hooked("standard", { inputs: { amount: "${{ body.to }}" } }, { notify });
  for (const _ of [1, 2]) expect((await deliver("a")).code).toBe("INPUT_INVALID");
  expect(await firings()).toMatchObject([{ status: "failed", problem: { code: "INPUT_INVALID" } }]);
  await until(() => site.chat.length > 0);
  expect(site.chat).toEqual([
    { text: expect.stringMatching(/^Trigger hook: a delivery of \S+ was refused \(\w+\)\.$/) },
  ]);
  expect((await deliver("b", { text: "to=me" })).code).toBe("BODY_SYNTAX");
});

test("a run's inputs cannot read the secret from the headers", async () => {
  const { site, deliver } = await hooked("bearer", { inputs: { to: "${{ headers }}" } });
  await deliver("a");
  await until(() => site.paid.length > 0);
  expect(site.paid[0]?.to).toMatchObject({ "idempotency-key": "a" });
  expect(JSON.stringify(site.paid)).not.toContain(secret);
});

test("an event reaches the run that waits for its key, also if it comes first, and once", async () => {
  const { server, deliver } = await hooked("standard", {
    playbook: undefined,
    inputs: undefined,
    event: "signed",
    key: "body.id",
  });
  const local = server.as("local");
  const waitFor = (key: string) => ({
    plan: {
      steps: {
        signed: { call: "host/event", with: { name: "signed", key } },
        pay: { call: "bank/pay", with: { to: "${{ steps.signed.output.to }}" } },
      },
    },
  });
  const first = await local.start(waitFor("a"));
  await local.reaches(first, "waiting");
  const replies = [await deliver("a"), await deliver("b"), await deliver("a")];
  expect(replies.map(({ status, body }) => `${status} ${body.status}`)).toEqual([
    "202 delivered",
    "202 delivered",
    "200 repeated",
  ]);
  for (const run of [first, await local.start(waitFor("b"))])
    expect((await local.reaches(run, "completed")).steps.pay).toMatchObject({
      args: { to: "Zoë" },
      origins: { to: ["event/signed"] },
    });
});
