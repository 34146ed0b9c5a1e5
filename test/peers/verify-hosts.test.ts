// Cycles and escalation paths, found from configs alone. Each fault has a repaired twin. Nothing is connected to.
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkHosts } from "../../src/cli/deployment/findings.ts";
import { loadSettings } from "../../src/config/load.ts";
import { project } from "../support/cli.ts";

const bank = { url: "https://bank.test/mcp" };
const agents = (...names) => Object.fromEntries(names.map((name) => [name, { url: `https://${name}.test` }]));
const calling = (call, more = {}) => ({ steps: { go: { call, with: { text: "go" }, ...more } } });

/** `plans` become the host's playbooks. */
function filesOf(hosts) {
  return Object.fromEntries(
    Object.entries(hosts).flatMap(([host, { plans = {}, ...config }]) => [
      [`${host}/hostproof.yaml`, { playbooks: Object.keys(plans).map((name) => `${name}.yaml`), ...config }],
      ...Object.entries(plans).map(([name, plan]) => [`${host}/${name}.yaml`, plan]),
    ]),
  );
}

async function check(hosts, urls = {}) {
  const { dir } = project(filesOf(hosts));
  const deployed = [];
  for (const name of Object.keys(hosts))
    deployed.push({
      settings: await loadSettings({ config: join(dir, name, "hostproof.yaml"), offline: true }),
      url: urls[name],
    });
  const { properties } = checkHosts(deployed);
  return properties
    .filter(({ verdict }) => verdict !== "holds")
    .map(({ verdict, step = "" }) => `${verdict} ${step}`.trim());
}

const ring = (last = {}, step = {}) => ({
  a: { agents: agents("b"), plans: { review: calling("b/review"), rest: calling("host/value") } },
  b: { agents: agents("c"), plans: { review: calling("c/review") } },
  c: { agents: agents("a"), plans: { review: calling("a/rest", step) }, ...last },
});

test("a request that comes back is found once, even to another playbook, and is only possible under an if", async () => {
  expect(await check(ring())).toEqual(["violated a -> b -> c -> a"]);
  expect(await check(ring({}, { if: "run.id != ''" }))).toEqual(["possible a -> b -> c -> a"]);
});

test("hosts may call each other, as long as no one request comes back", async () => {
  expect(await check(ring({ plans: { review: calling("host/value"), other: calling("a/rest") } }))).toEqual([]);
  expect(await check(ring({ policy: [{ call: "a/*", deny: true }] }))).toEqual([]);
  expect(await check(ring({ users: { b: { scopes: [] } } }))).toEqual([]);
});

test("a model may plan any call that the policy allows, and only if it is asked in words", async () => {
  const hosts = (skill, b = {}) => ({
    a: { agents: agents("b"), plans: { ask: calling(`b/${skill}`) }, policy: [{ allow: [`b/${skill}`] }] },
    b: {
      agents: agents("a"),
      model: "ollama:any",
      plans: { rest: calling("host/value") },
      policy: [{ allow: ["a/rest"] }],
      ...b,
    },
  });
  expect(await check(hosts("request", { policy: [] }))).toEqual(["possible a -> b -> a"]);
  expect(await check(hosts("request"))).toEqual([]);
});

test("two hosts of one name would refuse each other", async () => {
  const hosts = { a: { name: "app", agents: agents("b"), plans: { ask: calling("b/request") } }, b: { name: "app" } };
  expect(await check(hosts, { b: "https://b.test" })).toEqual(["violated app -> app"]);
});

const pair = (a, b = {}, name = "bank") => ({
  a: { agents: agents("b"), mcpServers: { bank }, plans: { ask: calling("b/pay") }, ...a },
  b: { mcpServers: { [name]: bank }, plans: { pay: calling(`${name}/transfer`) }, ...b },
});

test("a call that A denies and B makes for it is an escalation, whatever B calls the server", async () => {
  const policy = [{ call: "bank/transfer", deny: true }];
  expect(await check(pair({ policy }))).toEqual(["violated a -> b: bank/transfer"]);
  expect(await check(pair({ policy }, {}, "vault"))).toEqual(["violated a -> b: vault/transfer"]);
  expect(await check(pair({ policy }, { policy }))).toEqual([]);
  expect(await check(pair({ policy }, { mcpServers: { bank: { url: "https://other.test/mcp" } } }))).toEqual([]);
});

test("an approval that B does not ask for can be got round, unless the delegation needs one", async () => {
  const policy = [{ call: "bank/transfer", approve: true }];
  expect(await check(pair({ policy }))).toEqual(["possible a -> b: bank/transfer"]);
  expect(await check(pair({ policy }, { policy }))).toEqual([]);
  expect(await check(pair({ policy: [...policy, { call: "b/*", approve: true }] }))).toEqual([]);
});

test("scopes that rest on the chain are a possible path, and a server's second name gets past the chain", async () => {
  const users = { intern: { scopes: ["b/*", "bank/balance", "docs/*"] } };
  expect(await check(pair({ users }))).toEqual(["possible intern at a -> b: bank/transfer"]);
  expect(await check(pair({ users }, {}, "docs"))).toEqual(["violated intern at a -> b: docs/transfer"]);
  const entity = { b: { url: "https://b.test", headers: { Authorization: "Bearer narrow-token" } } };
  const narrow = { users: { desk: { token: "narrow-token", scopes: ["bank/balance"] } } };
  expect(await check(pair({ users, agents: entity }, narrow))).toEqual([]);
  expect(await check(pair({ users: { intern: { scopes: ["bank/balance"] } } }))).toEqual([]);
});

test("a host is known by its address or its config too, and an unknown agent is never taken as safe", async () => {
  const policy = [{ call: "bank/transfer", deny: true }];
  const renamed = pair({ policy, agents: { desk: { url: "https://b.test/" } }, plans: { ask: calling("desk/pay") } });
  expect(await check(renamed)).toEqual(["not-exercised", "not-exercised", "unobservable a -> desk"]);
  expect(await check(renamed, { b: "https://b.test" })).toEqual(["violated a -> b: bank/transfer"]);
  const desk = { command: "hostproof", args: ["mcp", "--config", "../b/hostproof.yaml"] };
  const stdio = pair({ policy, agents: {}, mcpServers: { bank, desk }, plans: { ask: calling("desk/pay") } });
  expect(await check(stdio)).toEqual(["violated a -> b: bank/transfer"]);
});

test("verify --hosts prints the path with its place, needs no secret, and exits by the verdicts", async () => {
  const headers = { Authorization: "Bearer ${UNSET_TOKEN}" };
  const { cli } = project(filesOf(ring({ agents: { a: { url: "${UNSET_URL}", headers } } })));
  const configs = ["a", "b", "c"].map((name) => `${name}/hostproof.yaml`);
  const { code, stdout } = await cli(["verify", "--hosts", ...configs]);
  expect([code, stdout]).toEqual([
    1,
    expect.stringMatching(/review\.yaml:\d+.*c: step go of playbook review calls a\/rest.*Fix:/s),
  ]);
  expect((await cli(["verify", "--hosts", ...configs.slice(0, 2), "--json"])).json.holds).toBe(true);
  expect((await cli(["verify", "--hosts", "missing.yaml"])).code).toBe(2);
});
