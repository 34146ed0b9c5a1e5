// The official TypeScript client against the host as an MCP server.
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { shop } from "../cli/shop.ts";
import { draft, step } from "../core/harness.ts";
import { stubModel } from "../core/stub-model.ts";
import { mainFile, until } from "../support/cli.ts";
import { fetchAs, playbooks, startHost } from "./hosts.ts";

/** With `forms`, the client can elicit, and gives those replies in turn. */
async function connect(transport, { modern = true, forms } = {}) {
  const asked = [];
  const capabilities = forms ? { elicitation: { form: {} } } : {};
  const client = new Client(
    { name: "test", version: "1" },
    { capabilities, ...(modern && { versionNegotiation: { mode: "auto" } }) },
  );
  if (forms) client.setRequestHandler("elicitation/create", ({ params }) => asked.push(params) && forms.shift());
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools(); // From here on the client holds results to their schemas.
  return {
    client,
    tools,
    asked,
    call: (name, args = {}, options) => client.callTool({ name, arguments: args }, options),
  };
}

const http = (url, user) => new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { fetch: fetchAs(user) });
const accept = (answer) => ({ action: "accept", content: { answer } });
const words = ({ content }) => content[0].text;

describe.each([
  ["2026", true],
  ["2025", false],
])("over HTTP in %s", (_era, modern) => {
  test("playbooks are tools with their inputs, and one call runs one to its output", async () => {
    const { url, paid } = await startHost();
    const { tools, call } = await connect(http(url), { modern });
    expect(tools.map(({ name }) => name).join(" ")).toBe("request start status answer retry cancel half pay slow two");
    expect(tools.find(({ name }) => name === "pay").inputSchema).toMatchObject({
      properties: { amount: { type: "number", description: "How much?" } },
      required: ["amount"],
    });
    const progress = [];
    const result = await call("pay", { amount: 12 }, { onprogress: ({ message }) => progress.push(message) });
    expect(result.structuredContent).toMatchObject({
      status: "completed",
      output: { paid: 12 },
      steps: { pay: { effect: "done" } },
    });
    expect([result.isError, words(result)]).toEqual([undefined, expect.stringContaining('Output: {"paid":12}')]);
    expect((await call("request", { request: "pay $3" })).structuredContent.output).toEqual({ paid: 3 });
    expect(paid).toEqual([12, 3]);
  });

  test("the plain tools start, answer, follow and cancel runs", async () => {
    const { url, paid, waits } = await startHost();
    const { call } = await connect(http(url), { modern });
    const { run } = (await call("start", { playbook: "pay" })).structuredContent;
    const { waiting } = (await call("status", { run, seconds: 30 })).structuredContent;
    expect(waiting).toMatchObject([{ id: "w1", prompt: "How much?", answerable: true }]);
    expect(await call("answer", { run, wait: "w1", value: "plenty" })).toMatchObject({ isError: true });
    expect((await call("answer", { run, wait: "w1", value: "7" })).structuredContent.status).toBe("completed");

    const slow = (await call("start", { playbook: "slow" })).structuredContent;
    await until(() => waits.begun);
    expect((await call("cancel", { run: slow.run })).structuredContent.status).toBe("canceled");
    expect(paid).toEqual([7]);
  });
});

test("a key runs once, and work that is unfinished or failed is an error that says what it left", async () => {
  const { url, paid } = await startHost();
  const { call } = await connect(http(url));
  const twice = await Promise.all([1, 2].map(() => call("pay", { amount: 4, idempotencyKey: "k" })));
  expect([twice[0].structuredContent.run, paid]).toEqual([twice[1].structuredContent.run, [4]]);
  expect(await call("half")).toMatchObject({ isError: true, _meta: { "hostproof/effect": "done" } });
  const waiting = await call("pay");
  expect(waiting).toMatchObject({ isError: true, _meta: { "hostproof/effect": "unknown" } });
  expect(words(waiting)).toMatch(/Do not start it again.*How much\?.*"answer" with wait "w1"/s);
});

test("questions are elicited; a declined one cancels the run and a dismissed one leaves it waiting", async () => {
  const { url, paid } = await startHost();
  const forms = [accept("a"), accept("b"), { action: "decline" }, { action: "cancel" }];
  const { call, asked } = await connect(http(url), { forms });
  expect((await call("two")).structuredContent.output).toBe("a b");
  expect((await call("pay")).structuredContent.status).toBe("canceled");
  expect((await call("pay")).structuredContent.status).toBe("waiting");
  expect(asked.map(({ message }) => message)).toEqual(["First?", "Second?", "How much?", "How much?"]);
  expect([asked[2].requestedSchema.properties.answer, paid]).toEqual([{ type: "number" }, []]);
});

test("a rule's approval is not elicited, and neither the answer tool nor a made-up state gives it", async () => {
  const { url, host, paid } = await startHost();
  const { call, client, asked } = await connect(http(url), { forms: [accept(true)] });
  const { run, waiting } = (await call("pay", { amount: 2000 })).structuredContent;
  expect([waiting, asked]).toMatchObject([[{ kind: "approval", basis: "rule", answerable: false }], []]);
  expect(words(await call("answer", { run, wait: "w1", value: "yes" }))).toContain("ANSWER_FORBIDDEN");
  const round = { name: "pay", arguments: {}, requestState: `${run} w1`, inputResponses: { answer: accept(true) } };
  expect([(await client.callTool(round)).structuredContent, paid]).toMatchObject([{ run, status: "waiting" }, []]);
  await host.answer(run, "w1", "yes");
  expect([(await call("status", { run })).structuredContent.status, paid]).toEqual(["completed", [2000]]);
});

test("a caller gives or refuses the approval of what a model planned", async () => {
  const planned = draft(step("pay", "bank/pay", { amount: 20 }));
  const { model } = await stubModel([planned]);
  const { url, paid } = await startHost({ model, plans: {} });
  const { call, asked } = await connect(http(url), { forms: [{ action: "decline" }, accept(true)] });
  const request = async () => (await call("request", { request: "send 20" })).structuredContent;
  expect(await request()).toMatchObject({ problems: [{ code: "APPROVAL_DENIED" }] });
  expect(await request()).toMatchObject({ status: "completed" });
  expect([asked.length, asked[0].message, paid]).toEqual([2, expect.stringContaining('{"amount":20}'), [20]]);
});

test("canceling a call cancels its run, but a host that shuts down leaves the run to be resumed", async () => {
  const first = await startHost();
  const { call } = await connect(http(first.url));
  const abort = new AbortController();
  const progress = [];
  const canceled = call(
    "slow",
    {},
    { signal: abort.signal, onprogress: ({ message }) => progress.push(message) },
  ).catch(() => {});
  await until(() => first.waits.begun && progress.length);
  abort.abort();
  await canceled;
  await until(async () => (await first.host.show(progress[0].replace("run ", ""))).status === "canceled");

  void call("slow").catch(() => {});
  await until(() => first.waits.begun === 2);
  await first.close();
  const second = await startHost({ dir: first.dir });
  second.release();
  await until(async () => (await second.host.runs())[0].status === "completed");
  expect([first.paid, second.paid]).toEqual([[], [1]]);
});

test("bad calls and other users' runs are refused in words, and awkward playbook names still get a tool", async () => {
  const plans = { ...playbooks, status: playbooks.pay, odd: { ...playbooks.pay, name: "pay a bill!" } };
  const { url, paid } = await startHost({ plans });
  const [ann, bob] = [await connect(http(url)), await connect(http(url, "bob"))];
  const { run } = (await ann.call("start", { playbook: "pay" })).structuredContent;
  for (const [who, name, args, code] of [
    [bob, "status", { run }, "RUN_UNKNOWN"],
    [bob, "answer", { run, wait: "w1", value: "5" }, "RUN_UNKNOWN"],
    [bob, "cancel", { run }, "RUN_UNKNOWN"],
    [bob, "pay", { amount: 5 }, "POLICY_SCOPE"],
    [ann, "pay", { amuont: 5 }, "INPUT_UNKNOWN"],
    [ann, "start", { playbook: "pay", user: "local" }, "ARGUMENTS_INVALID"],
    [ann, "start", {}, "USAGE"],
  ])
    expect(await who.call(name, args)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(code) }],
    });
  await expect(ann.call("nothing")).rejects.toThrow(/not found/);
  await ann.call("status_playbook", { amount: 1 });
  await ann.call("pay_a_bill_", { amount: 2 });
  expect(paid).toEqual([1, 2]);
});

describe("hostproof mcp", () => {
  const plan = {
    name: "buy",
    inputs: { amount: { type: "number", ask: "How much?" }, ms: { type: "number", default: 0 } },
    steps: {
      count: { call: "shop/slow", with: { ms: "${{ inputs.ms }}" } },
      buy: { call: "shop/pay", needs: ["count"], with: { amount: "${{ inputs.amount }}" } },
    },
  };
  const stdio = ({ dir }, ...flags) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [mainFile, "mcp", "--config", join(dir, "hostproof.yaml"), ...flags],
      stderr: "ignore",
    });

  test.each([
    ["2026", true],
    ["2025", false],
  ])("serves a whole run with a question in %s", async (_era, modern) => {
    const made = shop(plan, { playbooks: ["plan.yaml"] });
    const { call } = await connect(stdio(made), { modern, forms: [accept(9)] });
    expect((await call("buy", {}, { timeout: 110_000 })).structuredContent).toMatchObject({
      status: "completed",
      output: { paid: 9 },
    });
    expect(made.logged("paid")).toEqual(['{"amount":9}']);
  });

  test("a client that quits cancels nothing, and --user narrows what a client may do", async () => {
    const made = shop(plan, { playbooks: ["plan.yaml"], users: { guest: { scopes: ["shop/slow"] } } });
    const { call, client } = await connect(stdio(made), { modern: false });
    void call("buy", { amount: 1, ms: 600_000 }).catch(() => {});
    await until(() => made.logged("slow").length);
    await client.close();
    expect((await made.cli(["runs", "--json"])).json.runs).toMatchObject([{ status: "running" }]);

    const guest = await connect(stdio(made, "--user", "guest"), { modern: false });
    expect(words(await guest.call("buy", { amount: 1 }))).toContain("POLICY_SCOPE");
    expect((await made.cli(["mcp", "--user", "nobody"])).code).toBe(2);
    expect(made.logged("paid")).toEqual([]);
  });
});
