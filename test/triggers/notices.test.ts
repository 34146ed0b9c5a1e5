import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { Refused } from "../../src/communication/refused.ts";
import { undeliveredNotices } from "../../src/host/notices/undelivered.ts";
import { runtimeLimits } from "../../src/limits/run.ts";
import { noticeLimits } from "../../src/limits/triggers.ts";
import { until } from "../support/cli.ts";
import { receiver, siteOf } from "./site.ts";

const secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const everything = ["approval", "outcome", "question", "completed", "failed", "canceled"];
const toChat = { on: everything, call: "chat/post", with: { text: "${{ notice.text }} ${{ notice.url }}" } };
const approvals = [{ call: "bank/pay", approve: { by: ["bob"] } }];
const payAda = { playbook: "pay", inputs: { to: "Ada Lovelace", amount: 9000 } };

const emptied = (host) => until(async () => (await host.store.outbox.undelivered()).length === 0);

test("a wait is announced once with a link that opens it, and so is the ending, but not the notices' own runs", async () => {
  const site = siteOf({ notify: [toChat], policy: approvals });
  const [{ host, as, url }, second] = [await site.serve(), await site.serve()];
  const run = await as("ann").start(payAda);
  await until(() => site.chat.length > 0);
  await as("bob").post(`/api/runs/${run}/answers`, { wait: "w1", value: "yes" });
  await as("ann").reaches(run, "completed");
  await emptied(host);
  expect(site.chat.map(({ text }) => text?.replace(second.url, "URL").replace(url, "URL"))).toEqual([
    `Run ${run} of pay, started by ann: bank/pay (step pay) waits for approval by bob. URL/#/inbox/${run}/w1`,
    `Run ${run} of pay, started by ann: it completed. URL/#/runs/${run}`,
  ]);
  expect((await host.runs()).map((listed) => listed.run)).toEqual([run]);
});

test("a POST is signed, keeps its id through its retries, and holds data only if the config asks", async () => {
  const [plain, full] = [await receiver([500]), await receiver()];
  const notify = [
    { on: everything, url: plain.url, secret },
    { on: everything, url: full.url, args: true },
  ];
  const { host } = await siteOf({ notify, policy: approvals }).serve();
  const { run } = await host.run(payAda);
  await emptied(host);
  await host.run({ request: "Ada Lovelace", plan: { name: "Ada", steps: { it: { call: "bank/fail" } } } });
  await emptied(host);
  const [first, again, failed] = plain.posts;
  for (const { text, headers } of plain.posts) {
    expect(new Webhook(secret).verify(text, headers as never)).toMatchObject({ id: headers["webhook-id"] });
    expect(text).not.toMatch(/Ada|"amount"/);
  }
  expect(first?.notice).toMatchObject({ kind: "approval", run, wait: "w1", call: "bank/pay", count: 1, args: null });
  expect([again?.text, failed?.notice.kind]).toEqual([first?.text, "failed"]);
  expect(full.posts.map(({ notice }) => notice)).toMatchObject([
    { args: payAda.inputs, text: expect.stringContaining('"amount":9000') },
    { text: expect.stringContaining("No account for Ada Lovelace.") },
  ]);
});

test("the library delivers before it closes, and a dry run tells nobody", async () => {
  const site = siteOf({ notify: [toChat] });
  const host = await site.open();
  host.deliverNotices();
  await host.run({ ...payAda, dryRun: true });
  await host.run(payAda);
  await host.close();
  expect(site.chat).toEqual([{ text: expect.stringContaining("it completed.") }]);
});

test("a recipient that hangs holds up neither the run nor another recipient", async () => {
  const hanging = await receiver([0]);
  const site = siteOf({ notify: [{ on: "approval", url: hanging.url }, toChat], policy: approvals });
  const { host } = await site.serve();
  const { run } = await host.run(payAda);
  await until(() => hanging.posts.length > 0);
  expect((await host.answer(run, "w1", "yes", { user: "bob" })).status).toBe("completed");
  await until(() => site.chat.length === 2);
  expect(await host.store.outbox.undelivered()).toContainEqual(expect.objectContaining({ kind: "approval", tries: 0 }));
});

test("200 approvals of one run are one message, and so are the approvals of many runs", async () => {
  const site = siteOf({ notify: [toChat], policy: approvals });
  const host = await site.open();
  const each = Array.from({ length: 200 }, (_, at) => at);
  await host.run({ plan: { steps: { pay: { call: "bank/pay", each, with: { amount: "${{ item }}" } } } } });
  host.deliverNotices();
  await emptied(host);
  const other = await site.open();
  await host.close();
  for (const amount of each.slice(0, 30)) await other.run({ playbook: "pay", inputs: { amount } });
  other.deliverNotices();
  await emptied(other);
  expect(site.chat.map(({ text }) => text?.split("\n").filter((_, at) => at === 0 || at === 6))).toEqual([
    ["200 calls wait for approval:", "- and 195 more http://127.0.0.1:4747/#/inbox"],
    ["30 calls wait for approval:", "- and 25 more http://127.0.0.1:4747/#/inbox"],
  ]);
});

test.each([
  ["is refused", new Refused("The chat is down.")],
  ["may have arrived", new Error("The link broke.")],
])("a notice that %s is shown, to those whose run it is, and is sent again with nobody asked", async (_, error) => {
  const site = siteOf({ notify: [toChat] });
  site.beforePost = () => Promise.reject(error);
  const { host, as } = await site.serve();
  const run = await as("ann").start(payAda);
  const failing = await until(async () =>
    (await as("local").get("/api/notices")).body.notices.find(({ tries }) => tries),
  );
  expect(failing).toMatchObject({ to: "chat/post", run, problem: { cause: expect.stringContaining(error.message) } });
  expect((await as("ann").get("/api/notices")).body.notices).toMatchObject([{ run }]);
  expect((await as("bob").get("/api/notices")).body.notices).toEqual([]);
  site.beforePost = async () => {};
  await emptied(host);
  expect([site.chat.length, (await as("local").get("/api/inbox")).body.waiting]).toEqual([1, []]);
});

test("a notice meets the gate: a rule can deny it, or ask for an approval that is not announced in turn", async () => {
  const denied = siteOf({ notify: [toChat], policy: [{ call: "chat/post", origin: { text: ["user"] } }] });
  const { host } = await denied.serve();
  await host.run(payAda);
  const { problem } = await until(async () => (await undeliveredNotices(host)).find(({ tries }) => tries > 0));
  expect([problem?.code, denied.chat]).toEqual(["POLICY_ORIGIN", []]);

  const asking = siteOf({ notify: [toChat], policy: [{ call: "chat/post", approve: true }] });
  const other = await asking.serve();
  await other.host.run(payAda);
  await until(async () => (await undeliveredNotices(other.host)).some(({ problem }) => problem));
  expect(await undeliveredNotices(other.host)).toMatchObject([
    { kind: "completed", problem: { code: "NOTICE_WAITS" } },
  ]);
  expect((await other.as("local").get("/api/inbox")).body.waiting).toMatchObject([{ call: "chat/post" }]);
});

test("the ending of an undo is not taken for that of the job", async () => {
  const site = siteOf({ notify: [toChat] });
  const { host } = await site.serve();
  const undo = { call: "bank/pay", with: { amount: -1 } };
  const steps = { pay: { call: "bank/pay", with: { amount: 1 }, undo }, mark: { call: "bank/fail", needs: ["pay"] } };
  const { run } = await host.run({ plan: { steps } });
  await until(() => site.chat.length === 2);
  expect(site.chat).toContainEqual({ text: expect.stringContaining(`, which undoes run ${run}: it completed.`) });
});

test("a run that is set aside is announced, although it has no ending", async () => {
  const site = siteOf({ notify: [toChat] });
  site.beforePay = () => new Promise(() => {});
  const first = await site.open();
  const { run } = await first.run({ ...payAda, detached: true });
  await first.close();
  const host = await site.open();
  const claim = host.store.claim.bind(host.store);
  host.store.claim = async (id) => claim(id).then((row) => row && { ...row, crashes: runtimeLimits.crashesMax });
  await expect(host.runner.orchestrator.takeOver(run, { automatic: true })).rejects.toThrow("set aside");
  expect(await undeliveredNotices(host)).toMatchObject([
    { kind: "failed", text: `Run ${run} of pay, started by local: it was set aside.` },
  ]);
});

test("notices that come back through a webhook do not go round for ever", async () => {
  const site = siteOf({ triggers: { back: { webhook: { secret }, playbook: "pay" } } });
  const { host, url } = await site.serve({ notify: [{ on: "completed", url: "http://127.0.0.1/", secret }] });
  // Its own address is known only now.
  Object.assign(host.settings.notify[0] as object, { remote: { url: `${url}/hooks/back`, headers: {} } });
  await host.run(payAda);
  await until(
    async () => (await host.runs()).filter(({ status }) => status === "completed").length > noticeLimits.hops,
  );
  await emptied(host);
  expect(site.paid).toHaveLength(noticeLimits.hops + 1);
});

test.each([
  [{ on: "failed" }, 'one of "call" and "url"'],
  [{ on: "fialed", call: "chat/post" }, "notify"],
  [{ ...toChat, call: "caht/post" }, "no capability of an entity"],
  [{ ...toChat, user: "ann" }, "outside the scopes of ann"],
  [{ ...toChat, with: { text: "${{ notice.txt }}" } }, 'no field "txt"'],
  [{ on: "failed", url: "http://ops.example/hook" }, "without TLS"],
])("the entry %j is refused: %s", async (entry, words) => {
  await expect(siteOf({ notify: [entry] }).open()).rejects.toThrow(words);
});
