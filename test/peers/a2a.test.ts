// The official TypeScript client against the host as an A2A agent.
import { randomUUID } from "node:crypto";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentCard, SendMessageRequest, StreamResponse, Task, verifyAgentCardSignature } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { signedContent } from "../../src/communication/a2a/signature.ts";
import { peerLimits } from "../../src/limits/peers.ts";
import { until } from "../support/cli.ts";
import { bearer, fetchAs, playbooks, startHost } from "./hosts.ts";

const cardAt = async (url, version = "1.0", user = "ann") =>
  (
    await fetch(`${url}/.well-known/agent-card.json`, {
      headers: { "a2a-version": version, ...(user && bearer(user)) },
    })
  ).json();

async function connect(url, { version = "1.0", binding = "JSONRPC", user = "ann" } = {}) {
  const card = AgentCard.fromJSON(await cardAt(url, "1.0", null));
  card.supportedInterfaces = card.supportedInterfaces.filter(
    ({ protocolVersion, protocolBinding }) => protocolVersion === version && protocolBinding === binding,
  );
  const options = { fetchImpl: fetchAs(user), legacyCompat: { enabled: true } };
  const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)];
  const client = await new ClientFactory({ transports }).createFromAgentCard(card);
  const request = (parts, { returnImmediately, skill, metadata, ...message } = {}) =>
    SendMessageRequest.fromJSON({
      message: { messageId: randomUUID(), role: "ROLE_USER", parts, metadata: { skill, ...metadata }, ...message },
      configuration: { returnImmediately },
    });
  return {
    client,
    send: async (parts, more) => Task.toJSON(await client.sendMessage(request(parts, more))),
    stream: (parts, more) => client.sendMessageStream(request(parts, more)),
    get: async (id) => Task.toJSON(await client.getTask({ id, tenant: "" })),
    cancel: async (id) => Task.toJSON(await client.cancelTask({ id, tenant: "" })),
  };
}

async function drain(stream) {
  const events = [];
  for await (const event of stream) events.push(StreamResponse.toJSON(event));
  return events;
}

const state = ({ status }) => status.state.replace("TASK_STATE_", "");
const words = ({ status }) => status.message.parts[0].text;

describe.each([
  ["1.0", "JSONRPC"],
  ["1.0", "HTTP+JSON"],
  ["0.3", "JSONRPC"],
  ["0.3", "HTTP+JSON"],
])("%s over %s", (version, binding) => {
  test("a request in words is streamed to its output", async () => {
    const { url, paid } = await startHost();
    const agent = await connect(url, { version, binding });
    const events = await drain(agent.stream([{ text: "pay $80.50" }]));
    const last = events.at(-1).statusUpdate;
    expect([state(last), paid]).toEqual(["COMPLETED", [80.5]]);
    expect(words(last)).toContain("pay (bank/pay)");
    expect((await agent.get(events[0].task.id)).artifacts[0].parts).toEqual([{ data: { paid: 80.5 } }]);
  });

  test("a skill's missing input is asked for, an unfit answer is asked for again, and a fit one ends the task", async () => {
    const { url, paid } = await startHost();
    const agent = await connect(url, { version, binding });
    const asked = await agent.send([{ data: {} }], { skill: "pay" });
    expect([state(asked), words(asked)]).toEqual(["INPUT_REQUIRED", "How much?"]);
    const again = await agent.send([{ text: "plenty" }], { taskId: asked.id });
    expect([state(again), words(again)]).toEqual(["INPUT_REQUIRED", expect.stringMatching(/does not fit.*How much/s)]);
    expect([state(await agent.send([{ text: "25" }], { taskId: asked.id })), paid]).toEqual(["COMPLETED", [25]]);
  });

  test("a cancel stops the call in flight and what needs it, and ends the stream", async () => {
    const { url, paid, waits } = await startHost();
    const agent = await connect(url, { version, binding });
    const stream = agent.stream([{ data: {} }], { skill: "slow" });
    const { id } = (await stream.next()).value.payload.value;
    await until(() => waits.begun);
    expect(state(await agent.cancel(id))).toBe("CANCELED");
    expect(state((await drain(stream)).at(-1).statusUpdate)).toBe("CANCELED");
    expect([state(await agent.cancel(id)), waits.stopped, paid]).toEqual(["CANCELED", 1, []]);
  });
});

test("a repeated messageId runs once: side by side, later, and after a restart", async () => {
  const first = await startHost();
  const send = async ({ url }, text = "pay 5") => (await connect(url)).send([{ text }], { messageId: "once" });
  const tasks = await Promise.all([send(first), send(first), send(first)]);
  await first.close();
  const second = await startHost({ dir: first.dir });
  tasks.push(await send(second));
  expect(new Set(tasks.map((task) => `${task.id} ${task.contextId} ${state(task)}`)).size).toBe(1);
  expect([state(tasks[0]), first.paid, second.paid]).toEqual(["COMPLETED", [5], []]);
  const other = await send(second, "pay 6");
  expect([state(other), words(other), second.paid]).toEqual(["REJECTED", expect.stringContaining("KEY_REUSED"), []]);
});

test("a repeated answer does not answer the next question, even after a restart", async () => {
  const first = await startHost();
  const { id: taskId } = await (await connect(first.url)).send([{ data: {} }], { skill: "two" });
  const answer = async ({ url }, text) => (await connect(url)).send([{ text }], { taskId, messageId: text });
  expect(words(await answer(first, "left"))).toBe("Second?");
  await first.close();
  const second = await startHost({ dir: first.dir });
  expect(words(await answer(second, "left"))).toBe("Second?");
  expect((await answer(second, "right")).artifacts[0].parts).toEqual([{ text: "left right" }]);
  expect(state(await answer(second, "right"))).toBe("COMPLETED");
});

test("a caller cannot give a rule's approval, and its stream goes on once a person has", async () => {
  const { url, host, paid } = await startHost();
  const agent = await connect(url);
  const task = await agent.send([{ data: { amount: 2000 } }], { skill: "pay" });
  expect([state(task), words(task)]).toEqual(["AUTH_REQUIRED", expect.stringContaining(`answer ${task.id} w1`)]);
  for (const metadata of [{}, { "hostproof/wait": "w1" }])
    expect(state(await agent.send([{ text: "yes" }], { taskId: task.id, metadata }))).toBe("AUTH_REQUIRED");
  expect(paid).toEqual([]);

  const stream = agent.client.resubscribeTask({ id: task.id, tenant: "" });
  await stream.next();
  await host.answer(task.id, "w1", "yes");
  const events = await drain(stream);
  expect(events.at(-2).artifactUpdate.artifact.parts).toEqual([{ data: { paid: 2000 } }]);
  expect([state(events.at(-1).statusUpdate), paid]).toEqual(["COMPLETED", [2000]]);
});

test("a stream of a silent call gets heartbeats, so that its caller's idle time-out does not end it", async () => {
  const { heartbeatMs } = peerLimits;
  onTestFinished(() => void Object.assign(peerLimits, { heartbeatMs }));
  Object.assign(peerLimits, { heartbeatMs: 20 });
  const { url, release } = await startHost();
  let [beats, last] = [0, undefined];
  for await (const event of (await connect(url)).stream([{ data: {} }], { skill: "slow" })) {
    last = StreamResponse.toJSON(event).statusUpdate;
    if (last && state(last) === "WORKING" && !last.status.message && ++beats === 3) release();
  }
  expect(state(last)).toBe("COMPLETED");
});

test("a task outlives its caller's connection", async () => {
  const { url, waits, release, paid } = await startHost();
  const agent = await connect(url);
  const stream = agent.stream([{ data: {} }], { skill: "slow" });
  const { id } = (await stream.next()).value.payload.value;
  await stream.return();
  await until(() => waits.begun);
  expect(state(await agent.get(id))).toBe("WORKING");
  release();
  await until(async () => state(await agent.get(id)) === "COMPLETED");
  expect(paid).toEqual([1]);
});

test("users have their own scopes and tasks, and no token gets nothing", async () => {
  const { url, paid } = await startHost();
  const [ann, bob] = [await connect(url), await connect(url, { user: "bob" })];
  const refused = await bob.send([{ text: "pay 5" }]);
  expect([state(refused), words(refused)]).toEqual(["REJECTED", expect.stringContaining("POLICY_SCOPE")]);
  const { id } = await ann.send([{ data: {} }], { skill: "pay" });
  for (const attempt of [() => bob.get(id), () => bob.cancel(id), () => bob.send([{ text: "5" }], { taskId: id })])
    await expect(attempt()).rejects.toMatchObject({ name: "TaskNotFoundError" });
  for (const path of ["/a2a", "/a2a/rest/message:send", "/mcp"])
    expect((await fetch(url + path, { method: "POST", body: "{}" })).status).toBe(401);
  expect(paid).toEqual([]);
});

test("tasks are listed in pages, by context and by state", async () => {
  const agent = await connect((await startHost()).url);
  const ids = [];
  for (const [data, contextId] of [
    [{ amount: 1 }, "x"],
    [{}, "x"],
    [{ amount: 3 }, "y"],
  ])
    ids.unshift((await agent.send([{ data }], { skill: "pay", contextId })).id);
  const list = (params) => agent.client.listTasks({ tenant: "", contextId: "", status: 0, pageToken: "", ...params });
  const listed = async (params) => (await list(params)).tasks.map(({ id }) => id);
  const { nextPageToken, totalSize } = await list({ pageSize: 2 });
  expect([totalSize, await listed({ pageToken: nextPageToken })]).toEqual([3, ids.slice(2)]);
  expect(await listed({ contextId: "x" })).toEqual(ids.slice(1));
  expect(
    await listed({ status: Task.fromJSON({ status: { state: "TASK_STATE_INPUT_REQUIRED" } }).status.state }),
  ).toEqual([ids[1]]);
  await expect(list({ pageSize: 101 })).rejects.toThrow(/pageSize/);
});

test("what cannot be run is refused with its cause, and nothing is sent", async () => {
  const { url, paid } = await startHost();
  const agent = await connect(url);
  const chain = (delegation) => ({ metadata: { "hostproof/delegation": delegation } });
  for (const [parts, more, code] of [
    [[{ text: "5" }], { skill: "pya" }, 'PLAYBOOK_UNKNOWN.*"?pay'],
    [[{ data: { amount: "plenty" } }], { skill: "pay" }, "INPUT_INVALID"],
    [[{ data: [1] }], { skill: "pay" }, "INPUT_INVALID"],
    [[{ text: " " }], {}, "USAGE"],
    [[{ text: "pay 5" }], chain({ version: 2, chain: [] }), "DELEGATION_INVALID"],
    [
      [{ text: "pay 5" }],
      chain({ version: 1, chain: [{ host: "a", scopes: "*" }] }),
      "DELEGATION_INVALID.*chain.0.scopes",
    ],
    [[{ text: "pay 5" }], chain({ version: 1, chain: [], deadline: "2020-01-01T00:00:00Z" }), "DELEGATION_DEADLINE"],
  ]) {
    const task = await agent.send(parts, more);
    expect([state(task), words(task)]).toEqual(["REJECTED", expect.stringMatching(code)]);
    expect(await agent.get(task.id)).toEqual(task);
  }
  await expect(agent.send([{ url: "file:///notes.txt" }])).rejects.toMatchObject({
    name: "ContentTypeNotSupportedError",
  });
  const { id } = await agent.send([{ data: { first: "a", second: "b" } }], { skill: "two" });
  await expect(agent.cancel(id)).rejects.toMatchObject({ name: "TaskNotCancelableError" });
  await expect(agent.send([{ text: "more" }], { taskId: id })).rejects.toMatchObject({
    name: "UnsupportedOperationError",
  });
  const broken = await fetch(`${url}/a2a`, { method: "POST", headers: bearer(), body: "{" });
  expect([broken.status, await broken.text(), paid]).toEqual([400, expect.stringContaining("BODY_SYNTAX"), []]);
});

test("the card lists the skills, and is signed in both versions by a key that lasts", async () => {
  const first = await startHost();
  const keysAt = async (url) => (await (await fetch(`${url}/.well-known/jwks.json`)).json()).keys;
  const [card, keys] = [await cardAt(first.url), await keysAt(first.url)];
  expect(card.skills.map(({ id }) => id).sort()).toEqual(["half", "pay", "request", "slow", "two"]);
  expect(card.securitySchemes).toEqual({ bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } });
  expect(keys[0]).not.toHaveProperty("d");
  await verifyAgentCardSignature(async () => keys[0])(AgentCard.fromJSON(card));
  expect((await signedContent(card, keys, "treasury")).securitySchemes).toEqual(card.securitySchemes);
  const legacy = await cardAt(first.url, "0.3");
  expect(legacy).toMatchObject({ url: `${first.url}/a2a`, preferredTransport: "JSONRPC" });
  expect((await signedContent(legacy, keys, "treasury")).name).toBe("treasury");
  await expect(signedContent({ ...card, name: "other" }, keys, "treasury")).rejects.toThrow(/pinned key/);

  await first.close();
  const second = await startHost({ dir: first.dir });
  expect(await keysAt(second.url)).toEqual(keys);
  await second.close();
  const file = join(first.dir, "data", "agent-key.pem");
  if (process.platform !== "win32") expect(statSync(file).mode & 0o077).toBe(0);
  writeFileSync(file, "");
  await expect(startHost({ dir: first.dir })).rejects.toMatchObject({
    problems: [{ code: "AGENT_KEY_UNUSABLE", file }],
  });
});

test("a card lists the public playbooks, and those that its reader could run", async () => {
  const balance = { steps: { only: { call: "bank/balance" } } };
  const { url } = await startHost({
    plans: { pay: playbooks.pay, balance, open: { ...playbooks.half, public: true } },
  });
  const skillsOf = ({ skills }) => skills.map(({ id }) => id).join(" ");
  for (const version of ["1.0", "0.3"]) {
    expect(skillsOf(await cardAt(url, version, null))).toBe("request open");
    expect(skillsOf(await cardAt(url, version, "bob"))).toBe("request balance open");
    for (const binding of ["JSONRPC", "HTTP+JSON"])
      expect(skillsOf(await (await connect(url, { version, binding })).client.getAgentCard())).toBe(
        "request balance open pay",
      );
  }
  expect((await cardAt(url, "1.0", "nobody")).problems[0].code).toBe("UNAUTHORIZED");
});
