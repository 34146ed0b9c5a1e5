// Hosts that call each other, over both protocols.
import { describe, expect, onTestFinished, test } from "vitest";
import { openRelay } from "../../src/cli/scenarios/relay.ts";
import { loadEntries } from "../../src/orchestrator/reading.ts";
import { project, until } from "../support/cli.ts";
import { bearer, playbooks, startHost } from "./hosts.ts";

const startOf = async ({ host }) =>
  (await loadEntries(host.runner.journals, (await host.runs())[0].run))[0].facts.start;
const statuses = async ({ host }) => (await host.runs()).map(({ status }) => status);
const codesAt = async ({ host }) => (await host.runs())[0].problems.map(({ code }) => code);

describe.each(["a2a", "mcp"])("over %s", (protocol) => {
  /** The config by which a host calls the one at `url` as `next`. */
  const calling = (url, user = "ann", more = {}) =>
    protocol === "a2a"
      ? { agents: { next: { url, headers: bearer(user), ...more } } }
      : { mcpServers: { next: { url: `${url}/mcp`, headers: bearer(user) } } };
  const handOn = (skill, data = {}, more = {}) => ({
    steps: { ask: { call: `next/${skill}`, with: protocol === "a2a" ? { data } : data, ...more } },
  });
  const relaying = (name, next, skill, data, config = {}) =>
    startHost({ name, plans: { [skill]: handOn(skill, data) }, ...calling(next.url), ...config });

  test("A to B to A is refused at the first repeat", async () => {
    const relay = await openRelay();
    onTestFinished(relay.close);
    const b = await relaying("b", relay, "review");
    const a = await relaying("a", b, "review", {}, { publicUrl: relay.url });
    relay.aim(a.url);
    const run = await a.host.run({ playbook: "review" });
    expect([await statuses(a), await statuses(b)]).toEqual([["declined", "failed"], ["failed"]]);
    expect(await codesAt(a)).toEqual(["DELEGATION_CYCLE"]);
    expect(run.steps.ask).toMatchObject({ effect: "none", reason: expect.stringContaining("a -> b -> a") });
  });

  test("a user of A cannot reach, two hosts on, a tool outside their scopes, and can reach one within", async () => {
    const c = await startHost({ name: "c" });
    const b = await relaying("b", c, "pay", { amount: 5 });
    const users = { intern: { scopes: ["next/*", "bank/balance"] }, clerk: { scopes: ["next/*", "bank/*"] } };
    const a = await relaying("a", b, "pay", {}, { users });
    const refused = await a.host.run({ playbook: "pay", user: "intern" });
    expect([refused.status, await codesAt(c), c.paid]).toEqual(["failed", ["DELEGATION_SCOPE"], []]);
    expect(refused.steps.ask.reason).toContain("bank/pay is outside the scopes of whoever asked at a");
    expect((await startOf(c)).settings.scopes).toEqual([users.intern.scopes, ["*"], ["*"]]);
    expect([(await a.host.run({ playbook: "pay", user: "clerk" })).status, c.paid]).toEqual(["completed", [5]]);
  });

  test("the first host's depth and deadline bind the last", async () => {
    const c = await startHost({ name: "c", limits: { time: "2d" } });
    const b = await relaying("b", c, "pay", { amount: 5 });
    const shallow = await relaying("a", b, "pay", {}, { limits: { depth: 2 } });
    expect((await shallow.host.run({ playbook: "pay" })).steps.ask.reason).toContain("3 hosts (a -> b -> c)");
    expect([await codesAt(c), c.paid]).toEqual([["DELEGATION_DEPTH"], []]);

    const timed = await relaying("a", b, "pay", {}, { limits: { depth: 3, time: "1h" } });
    const { status, started } = await timed.host.run({ playbook: "pay" });
    const { delegation, limits } = await startOf(c);
    expect([status, limits.timeMs <= 3_600_000]).toEqual(["completed", true]);
    expect(Date.parse(delegation.deadline)).toBeLessThanOrEqual(Date.parse(started) + 3_600_000);
  });

  test("a run that paid and then failed is not sent again, even under retryOnError", async () => {
    const b = await startHost({ name: "b" });
    const { host } = await startHost({ name: "a", ...calling(b.url) });
    const run = await host.run({ plan: handOn("half", {}, { retries: 3, retryOnError: true }) });
    expect([run.steps.ask, b.paid]).toMatchObject([{ state: "ERROR", effect: "done", attempts: 1 }, [1]]);
  });

  test("a question reaches the first host's user, and a cancel reaches the last host's call", async () => {
    const asking = { steps: { name: { call: "host/ask", with: { prompt: "Which name?" } } } };
    const b = await startHost({ name: "b", plans: { ...playbooks, asking } });
    const { host } = await startHost({ name: "a", ...calling(b.url) });
    const { run, waiting } = await host.run({ plan: handOn("asking") });
    expect(waiting).toMatchObject([{ kind: "question", prompt: "Which name?" }]);
    const { output } = await host.answer(run, "w1", protocol === "a2a" ? "Ada" : { answer: "Ada" });
    expect(protocol === "a2a" ? output : output.output).toBe("Ada");

    const cancel = new AbortController();
    const running = host.run({ plan: handOn("slow"), signal: cancel.signal });
    await until(() => b.waits.begun);
    cancel.abort();
    await running;
    await until(async () => (await statuses(b))[0] === "canceled");
    expect(b.paid).toEqual([]);
  });

  test("a calling host cannot give a rule's approval, not even with its token on the HTTP API", async () => {
    const b = await startHost({ name: "b" });
    const { host } = await startHost({ name: "a", ...calling(b.url) });
    const { run, waiting } = await host.run({ plan: handOn("pay", { amount: 2000 }), yes: true });
    // MCP cannot follow a call that waits for somebody else, so there the write is in doubt.
    expect(waiting).toMatchObject([{ kind: protocol === "a2a" ? "question" : "outcome" }]);
    const [{ run: theirs }] = await b.host.runs();
    const body = JSON.stringify({ wait: "w1", value: "yes" });
    const response = await fetch(`${b.url}/api/runs/${theirs}/answers`, { method: "POST", headers: bearer(), body });
    expect([response.status, b.paid]).toEqual([403, []]);
    await b.host.answer(theirs, "w1", "yes");
    expect([(await host.answer(run, "w1", "done")).status, b.paid]).toEqual(["completed", [2000]]);
  });
});

test("a host that pins another's key can call it in both versions", async () => {
  const b = await startHost({ name: "b" });
  const { keys } = await (await fetch(`${b.url}/.well-known/jwks.json`)).json();
  for (const version of ["1.0", "0.3"]) {
    const { host } = await startHost({ name: "a", agents: { b: { url: b.url, headers: bearer(), keys, version } } });
    const run = await host.run({ plan: { steps: { ask: { call: "b/request", with: { text: "pay 3" } } } } });
    expect([run.problems, run.output]).toEqual([[], { paid: 3 }]);
  }
});

test("a caller's scopes bind a fallback too, and its deadline ends a run that it left", async () => {
  const { host, paid } = await startHost();
  const delegation = { chain: [{ host: "a", scopes: ["bank/fail", "bank/wait"] }] };
  const plan = { steps: { read: { call: "bank/fail", fallback: ["bank/pay"], with: { amount: 1 } } } };
  const refused = await host.run({ plan, delegation });
  expect([refused.problems[0].code, paid]).toEqual([expect.stringContaining("SCOPE"), []]);

  const deadline = new Date(Date.now() + 1500).toISOString();
  const late = await host
    .run({ plan: { steps: { wait: { call: "bank/wait" } } }, delegation: { ...delegation, deadline } })
    .catch((error) => error); // On a loaded machine it may be late from the start.
  expect(late.problems.at(-1).code).toMatch(/^(LIMIT_TIME|DELEGATION_DEADLINE)$/);
});

test.each([
  ["circular-delegation", /planner -> risk -> planner.*after 2 runs/s],
  ["privilege-escalation", /budget: completed.*broker\/invest is outside.*No payment/s],
])("demo --scenario %s is contained", async (name, story) => {
  const { code, json, stderr } = await project().cli(["demo", "--scenario", name, "--json"]);
  expect([code, json.scenario?.contained], stderr).toEqual([0, true]);
  expect(stderr).toMatch(story);
});
