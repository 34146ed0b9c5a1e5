import { writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { gatewayLimits } from "../../src/limits/gateway.ts";
import { clausesOf } from "../../src/policy/invariants.ts";
import { RunService } from "../../src/server/service.ts";
import { bearer } from "../peers/hosts.ts";
import { until } from "../support/cli.ts";
import { testSessionRules } from "./rules.ts";
import { connect, startGateway, verdict, words } from "./support.ts";

Object.assign(gatewayLimits, { holdMs: 100, holdingProgressMs: 50 });

function withLimits(changed) {
  const before = { ...gatewayLimits };
  Object.assign(gatewayLimits, changed);
  onTestFinished(() => void Object.assign(gatewayLimits, before));
}

testSessionRules(async (policy) => {
  const one = await startGateway({ policy });
  return [one, await startGateway({ policy, dir: one.dir })];
});

test("a call that waits is joined until its result is delivered, and only a person can let it go", async () => {
  const { url, host, calls } = await startGateway({ policy: [{ call: ["office/pay", "office/mail"], approve: true }] });
  const { call, client, heard } = await connect(url, { form: { action: "accept", content: { answer: true } } });
  const progress = [];
  const first = await call("pay", { amount: 5 }, { onprogress: (one) => progress.push(one.progress) });
  expect(first).toMatchObject({
    isError: true,
    structuredContent: { status: "waiting", waiting: [{ basis: "rule" }] },
  });
  expect(progress.slice(0, 2)).toEqual([1, 2]);
  const { run } = first.structuredContent;
  const own = await client.callTool({ name: "answer", arguments: { run, wait: "w1", value: "yes" } });
  expect([verdict(own), heard.forms, calls("pay")]).toEqual(["ANSWER_FORBIDDEN", [], []]);

  const again = await connect(url, { modern: false });
  const joined = await Promise.all([again.call("pay", { amount: 5 }), call("pay", { amount: 5 })]);
  expect(joined.map(({ structuredContent }) => structuredContent.run)).toEqual([run, run]);
  await host.answer(run, "w1", "yes");
  expect((await again.call("pay", { amount: 5 })).structuredContent).toEqual({ paid: 5 });

  const next = (await call("pay", { amount: 5 })).structuredContent.run;
  await host.answer(next, "w1", "no", { reason: "Paid already." });
  expect(words(await call("pay", { amount: 5 }))).toMatch(/APPROVAL_DENIED.*local said: Paid already/s);
  expect(calls("pay")).toHaveLength(1);

  await host.answer((await call("mail")).structuredContent.run, "w1", "yes");
  expect([verdict(await call("mail")), calls("mail")]).toEqual(["ok", [{}]]);
});

test("a token that has opened the gateway can only read and cancel elsewhere, on any server", async () => {
  const policy = [{ call: "office/pay", approve: true }];
  const one = await startGateway({ policy });
  const two = await startGateway({ policy, dir: one.dir });
  const { run } = (await (await connect(one.url)).call("pay", { amount: 5 })).structuredContent;
  const post = async (user, path, body) => {
    const headers = { ...bearer(user), "content-type": "application/json" };
    return (await fetch(`${two.url}/api/${path}`, { method: "POST", headers, body: JSON.stringify(body) })).status;
  };
  const yes = { wait: "w1", value: "yes" };
  expect([
    await post("ann", `runs/${run}/answers`, yes),
    await post("ann", `Runs/${run}/ANSWERS/`, yes),
    await post("ann", "answers", { answers: [{ run, ...yes }] }),
    await post("ann", `runs/${run}/settle`, { step: "call", outcome: "not-done" }),
    await post("ann", "runs", { plan: { steps: { post: { call: "office/post" } } } }),
    await post("ann", "../a2a", { jsonrpc: "2.0", id: 1, method: "SendMessage", params: {} }),
  ]).toEqual([403, 403, 403, 403, 403, 403]);
  expect((await fetch(`${two.url}/api/runs/${run}`, { headers: bearer() })).status).toBe(200);
  expect(one.calls("pay")).toEqual([]);
  expect(await post("local", `runs/${run}/answers`, yes)).toBe(200);
});

test("a client that shows no forms answers a server's question with a tool, and then gets the result", async () => {
  const { call, client } = await connect((await startGateway()).url);
  const { run } = (await call("ask")).structuredContent;
  await client.callTool({ name: "answer", arguments: { run, wait: "w1", value: '{"name": "Ada"}' } });
  expect(JSON.parse(words(await call("ask"))).content).toEqual({ name: "Ada" });
});

test("a call that is approved while it holds on returns its result", async () => {
  withLimits({ holdMs: 60_000 });
  const { url, host } = await startGateway({ policy: [{ call: "bank/pay", approve: true }] });
  const { call } = await connect(url);
  let answering: Promise<unknown>;
  const onprogress = ({ message }) => (answering ??= host.answer(/Run (\w+)/.exec(message)[1], "w1", "yes"));
  expect((await call("bank__pay", { amount: 5 }, { onprogress })).structuredContent).toEqual({ paid: 5 });
});

test("a write in doubt is not sent again, in any session, and a once key is used once", async () => {
  const { url, host, calls } = await startGateway({ policy: [{ call: "office/pay", once: { to: "args.to" } }] });
  const [a, b] = [await connect(url), await connect(url, { session: "later" })];
  const doubt = (await a.call("crash")).structuredContent;
  expect(doubt.waiting).toMatchObject([{ kind: "outcome" }]);
  expect((await a.call("crash")).structuredContent.run).toBe(doubt.run);
  expect((await b.call("crash")).structuredContent.waiting).toMatchObject([{ basis: "repeat" }]);
  await host.answer(doubt.run, "w1", "done");
  expect([words(await a.call("crash")), calls("crash")]).toEqual([
    expect.stringContaining("said that it happened"),
    [{}],
  ]);

  await a.call("pay", { to: "A", amount: 1 });
  const adopted = await b.call("pay", { to: "A", amount: 1 });
  expect([adopted.structuredContent, words(adopted)]).toEqual([
    { paid: 1 },
    expect.stringContaining("nothing was sent"),
  ]);
  expect([verdict(await b.call("pay", { to: "A", amount: 2 })), calls("pay").length]).toEqual(["POLICY_ONCE", 1]);
});

test("a retry of a call is held to its session's rules", async () => {
  const { url, host, paid } = await startGateway({ policy: [{ call: "bank/pay", atMost: 1 }] });
  const { call } = await connect(url);
  await call("bank__pay", { amount: 1 });
  const refused = await call("bank__pay", { amount: 2 });
  expect((await host.retry(refused._meta["hostproof/run"])).problems).toMatchObject([{ code: "POLICY_AT_MOST" }]);
  expect(paid).toEqual([1]);
});

test("a session ends when it is idle with no open wait, and goes with its runs", async () => {
  const policy = [
    { call: "bank/pay", atMost: 1 },
    { call: "bank/balance", approve: true },
  ];
  const { url, host } = await startGateway({ policy, gateway: ["bank/*"] });
  const { call } = await connect(url);
  await call("bank__pay", { amount: 1 });
  const { run } = (await call("bank__balance")).structuredContent;
  withLimits({ idleMs: 0 });
  expect(verdict(await call("bank__pay", { amount: 2 }))).toBe("POLICY_AT_MOST");
  await host.answer(run, "w1", "no");
  expect(verdict(await call("bank__pay", { amount: 3 }))).toBe("ok");
  expect((await host.store.sessions.list(9)).map(({ id }) => id)).toEqual(["agent~2", "agent"]);
  await host.prune(-1000);
  expect(await host.store.sessions.list(9)).toEqual([]);
});

test.each([
  [
    { policy: [{ name: "tell", formula: 'AG(invoked("bank/pay") -> AF completed("bank/wait"))' }] },
    'cannot enforce rule "tell"',
  ],
  [{ gateway: ["ofice/*"] }, '"ofice/*"'],
])("a gateway that cannot do as it is told does not start: %j", async (config, said) => {
  await expect(startGateway(config)).rejects.toThrow(said);
});

test.each([
  ["AG(invoked(a) -> completed(b))", "invoked a -> completed b"],
  ["!invoked(a) W completed(b)", "invoked a -> completed b"],
  ["!E[!completed(b) U invoked(a)]", "invoked a -> completed b"],
  ["G(completed(a) -> G !invoked(b))", "completed a,invoked b -> "],
  ["G !invoked(a) || G !invoked(b)", "invoked a,invoked b -> "],
  ["!EF(running(a) && (running(b) || invoked(c)))", "running a,running b -> ; running a,invoked c -> "],
  ["G(running(a) -> G !invoked(b))", undefined],
  ["AG(running(a) -> running(b))", undefined],
  ["AF completed(a)", undefined],
  ["EG !invoked(a)", undefined],
  ["!invoked(a)", undefined],
])("the formula %s is enforced as %s", (text, expected) => {
  const spelled = (atoms) => atoms.map(({ name, args }) => `${name} ${args[0].slice(2)}`);
  const clauses = clausesOf(text.replace(/\((\w)\)/g, '("e/$1")'));
  expect(clauses?.map(({ given, needs }) => `${spelled(given)} -> ${spelled(needs)}`).join("; ")).toBe(expected);
});

test("a write that is still in flight is joined by the same call, which is told so", async () => {
  const { url, calls, log } = await startGateway();
  const { call } = await connect(url);
  const first = call("slow");
  await until(() => calls("slow").length);
  const watch = vi.spyOn(RunService.prototype, "watch");
  const second = call("slow");
  await until(() => watch.mock.calls.length);
  watch.mockRestore();
  writeFileSync(`${log}.go`, "");
  expect([words(await first), words(await second)]).toEqual([
    '"done"',
    expect.stringContaining("not made a second time"),
  ]);
  expect(calls("slow")).toHaveLength(1);
});

test("a write whose result was never fetched is not made again in the next session", async () => {
  const { url, host, calls } = await startGateway({ policy: [{ call: "office/post", approve: true }] });
  const { call } = await connect(url);
  await host.answer((await call("post")).structuredContent.run, "w1", "yes");
  withLimits({ idleMs: 0 });
  expect(words(await call("post"))).toContain("not made a second time");
  expect(calls("post")).toHaveLength(1);
});

test("a mapping's keys need an origin too, and a tool that is left out cannot be called", async () => {
  const { url } = await startGateway({
    gateway: ["office/*", "!office/crash"],
    policy: [{ call: "office/post", origin: { shares: ["office/vendor"] } }],
  });
  const { call } = await connect(url);
  await call("vendor", { id: 7 });
  const share = async (account) => verdict(await call("post", { shares: { [account]: 7 } }));
  expect([await share("XX-EVIL"), await share("DE-ACME")]).toEqual(["POLICY_ORIGIN", "ok"]);
  expect(verdict(await call("crash"))).toBe("UNKNOWN_TOOL");
});

test("the agent's retry is no leave to send again what was refused under a once rule", async () => {
  const { url, calls } = await startGateway({
    capabilities: { "office/broken": { effect: "write" } },
    policy: [{ call: "office/broken", once: { id: "args.id" } }],
  });
  const { call, client } = await connect(url);
  const run = (await call("broken", { id: 1 }))._meta["hostproof/run"];
  const retried = await client.callTool({ name: "retry", arguments: { run } });
  expect([retried.structuredContent.waiting[0].kind, calls("broken").length]).toEqual(["approval", 1]);
  expect(words(retried)).not.toContain("hostproof answer");
});

test("a write is joined before its run has been stored, and until its reply has been made", async () => {
  const { url, calls } = await startGateway();
  const { call } = await connect(url);
  for (const method of ["launch", "watch"]) {
    const original = RunService.prototype[method];
    const second = [];
    // The first call stands still until the second has its result.
    const spy = vi.spyOn(RunService.prototype, method).mockImplementationOnce(async function (...args) {
      if (method === "watch") await until(async () => (await this.journals.row(args[1])).status === "completed");
      second.push(await call("post", { method }));
      return original.apply(this, args);
    });
    const first = await call("post", { method });
    spy.mockRestore();
    expect(first._meta["hostproof/run"], method).toBe(second[0]._meta["hostproof/run"]);
  }
  expect(calls("post")).toHaveLength(2);
});

test("the agent's own idempotency key is sent, and holds for just one call", async () => {
  const { url, calls } = await startGateway({ capabilities: { "office/post": { idempotencyArg: "key" } } });
  const { call } = await connect(url);
  await call("post", { n: 1, key: "mine" });
  expect(calls("post")).toEqual([{ n: 1, key: "mine" }]);
  expect(verdict(await call("post", { n: 2, key: "mine" }))).toBe("KEY_REUSED");
  for (const args of [{ n: 3 }, { n: 4, key: "" }, { n: 5, key: null }]) await call("post", args);
  expect(calls("post").slice(1)).toEqual([3, 4, 5].map((n) => ({ n, key: expect.stringMatching(/^[\da-f-]{36}$/) })));
});

test("a new idempotency key does not get a write that is in doubt sent again", async () => {
  const capabilities = { "office/crash": { idempotencyArg: "key", idempotencyWindow: "1ms" } };
  const { url, calls } = await startGateway({ capabilities });
  const { call } = await connect(url);
  await call("crash", { key: "first" });
  expect((await call("crash", { key: "second" })).structuredContent.waiting).toMatchObject([{ basis: "repeat" }]);
  expect(calls("crash")).toEqual([{ key: "first" }]);
});
