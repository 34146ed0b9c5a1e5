import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadSettings, settingsFrom } from "../../src/config/load.ts";
import { readPlanFile } from "../../src/config/plans.ts";
import { defaultRunLimits } from "../../src/limits/run.ts";
import { project } from "../support/cli.ts";
import { endpointsOf, isolateEnvironment, load, problemsOf, setEnv } from "./scratch.ts";

isolateEnvironment();

const whole = readFileSync(new URL("../fixtures/formats/config-v1.yaml", import.meta.url), "utf8");
const plan = "steps:\n  hello: { call: host/value, with: { text: hi } }\n";
const bank = "mcpServers:\n  bank: { command: node }\n";

test("every setting of version 1 is read", async () => {
  const settings = await load(whole);
  const at = (name: string): string => join(settings.root, name);
  expect(settings).toMatchObject({
    name: "payroll",
    file: at("hostproof.yaml"),
    dataDir: at(".hostproof"),
    lockFile: at("hostproof.lock"),
  });
  expect(settings.model).toEqual({ url: "http://127.0.0.1:8000/v1", name: "small", contextTokens: 8192 });
  expect(endpointsOf(settings)).toEqual({
    bank: {
      kind: "mcp-stdio",
      command: at("bin/bank"),
      args: ["--port", "8080", "--rate", "1.10"],
      env: { BANK_TOKEN: "", VERBOSE: "true" },
      cwd: at("work"),
    },
    wiki: {
      ...{ kind: "mcp-http", url: "https://wiki.example/mcp", headers: {}, transport: "sse" },
      ...{
        oauth: { clientId: "payroll", scope: "read" },
        tls: { ca: at("ca.pem"), cert: at("me.pem"), key: at("me.key") },
      },
    },
    tax: {
      ...{
        kind: "a2a",
        url: "http://tax.example",
        headers: {},
        insecure: true,
        version: "1.0",
        transport: "http+json",
      },
      ...{ streaming: false, keys: [{ kty: "OKP", crv: "Ed25519", x: "AAAA" }] },
    },
    staff: { kind: "rest", openapi: at("staff.yaml"), headers: { "X-Api-Version": "2" } },
    books: { kind: "grpc", proto: at("books.proto"), url: "grpcs://books.example:443", headers: {} },
  });
  expect(settings.entities.slice(0, 2)).toMatchObject([{ connectTimeoutMs: 45_000 }, { disabled: true }]);
  const reconcile = { call: "bank/payment", with: { key: "${{ args.key }}" }, doneIf: "output.found" };
  expect(settings.overrides).toEqual([
    ["tax/*", { effect: "read", idleTimeoutMs: 120_000, description: "Tax tables" }],
    ["tax/rates", { probe: { with: { text: "today" }, expect: "has(output.rate)" } }],
    ["bank/pay", { timeoutMs: 1500, outputSchema: { type: "object" }, idempotencyArg: "key", reconcile }],
  ]);
  expect(settings.users).toEqual({ ida: { token: "a-token-for-ida", scopes: ["bank/*"] } });
  expect(settings.policy).toHaveLength(2);
  expect(settings.limits).toMatchObject({
    ...{ concurrency: 2, calls: 50, tokens: 9000, questions: 0, repairs: 1, replans: 0, outputBytes: 4096 },
    ...{ timeMs: 2_592_000_000, timeoutMs: 60_000, idleTimeoutMs: 5000, waitMs: 7_200_000 },
    ...{ modelTimeoutMs: 600_000, cancelTimeoutMs: 1000, backoffMs: 0 },
  });
});

test.each(["", "# nothing yet\n", "mcpServers:\n  # none\npolicy:\nlimits:\n"])(
  "%j is an empty config",
  async (text) => {
    expect(await load(text)).toMatchObject({ entities: [], policy: [], limits: defaultRunLimits });
  },
);

test("a config saved on Windows reads like a clean one", async () => {
  const { dir } = project({ "clean.yaml": whole });
  writeFileSync(join(dir, "saved.yaml"), Buffer.from(`\uFEFF${whole.replaceAll("\n", "\r\n")}`, "utf16le"));
  const [clean, saved] = await Promise.all(
    ["clean", "saved"].map((name) => loadSettings({ config: join(dir, `${name}.yaml`) })),
  );
  expect(saved?.entities).toEqual(clean?.entities);
});

test("the default config may be missing, a named one may not", async () => {
  const { cli } = project({ "hostproof.prod.yaml": "" });
  expect((await cli(["credentials", "list", "--json"])).json).toEqual({ credentials: [], problems: [] });
  const { code, json } = await cli(["credentials", "list", "--json", "--config", "hostproof.prd.yaml"]);
  expect(code).toBe(2);
  expect(json.problems).toMatchObject([
    { code: "FILE_NOT_FOUND", remedy: expect.stringContaining('"hostproof.prod.yaml"') },
  ]);
});

test.each<[config: string, code: string, line: number, says: string]>([
  ["name: a\nmcpServer: {}", "CONFIG_UNKNOWN_KEY", 2, 'Did you mean "mcpServers"?'],
  ["mcpServers:\n  a:\n    comand: x", "CONFIG_UNKNOWN_KEY", 3, 'Did you mean "command"?'],
  ["mcpServers:\n  __proto__:\n    args: 5", "CONFIG_INVALID", 3, "must be a list"],
  ["version: 2\nnovelty: 1", "CONFIG_VERSION", 1, "Upgrade"],
  ["policy:\n  - call: a/b\n    require: !args.ok", "FILE_TAG", 3, "in quotes"],
  ["agents:\n  host: { url: 'http://a' }", "CONFIG_NAME_RESERVED", 2, "reserved"],
  ["agents:\n  a/b c: { url: 'http://a' }", "CONFIG_NAME_INVALID", 2, '"a-b-c"'],
  [`${bank}agents:\n  bank: { url: 'http://a' }`, "CONFIG_NAME_DUPLICATE", 4, "mcpServers and agents"],
  ["mcpServers:\n  a: { args: [x] }", "CONFIG_ENTITY", 2, "neither"],
  ["mcpServers:\n  a: { command: x, url: 'http://a' }", "CONFIG_ENTITY", 2, "both"],
  ["mcpServers:\n  a:\n    command: x\n    headers: { A: b }", "CONFIG_ENTITY", 4, "would do nothing"],
  ["mcpServers:\n  a: { command: npx -y thing }", "CONFIG_ENTITY", 2, "command: npx"],
  ["mcpServers:\n  a: { disabled: true }", "CONFIG_ENTITY", 2, "no imported server"],
  ["mcpServers:\n  a: { url: 'localhost:80' }", "CONFIG_URL", 2, "http://"],
  ["mcpServers:\n  a: { url: 'http://a', headers: { A: \"b\\nC: d\" } }", "CONFIG_HEADER", 2, "line breaks"],
  ["agents:\n  a: { url: 'http://a', tls: { cert: c.pem } }", "CONFIG_ENTITY", 2, "both cert and key"],
  ["agents:\n  a: { url: 'http://a', keys: [{ kty: EC, d: x }] }", "CONFIG_ENTITY", 2, "private"],
  ["apis:\n  a: { proto: a.proto }", "CONFIG_ENTITY", 2, "no url"],
  ["limits:\n  timeout: 30", "CONFIG_INVALID", 2, "30s"],
  ['version: "1"', "CONFIG_INVALID", 1, "Remove the quotes"],
  ['limits:\n  calls: "30"', "CONFIG_INVALID", 2, "Remove the quotes"],
  ["name:\u00a0a\nversion: 1", "FILE_SYNTAX", 1, "no-break space"],
  ["limits:\n\u00a0\u00a0calls: 1", "FILE_SYNTAX", 2, "no-break space"],
  ["limits: { calls:\u00a01 }", "FILE_SYNTAX", 1, "no-break space"],
  ["\n```yaml\nname: a\n```", "FILE_SYNTAX", 2, "code fence"],
  ["limits:\n  timeout: soon", "CONFIG_INVALID", 2, "30s"],
  ["limits:\n  timeout: 0s", "CONFIG_DURATION", 2, "from 1ms to 24d"],
  ["limits:\n  timeout: 25d", "CONFIG_DURATION", 2, "from 1ms to 24d"],
  ["limits:\n  concurrency: 0", "CONFIG_INVALID", 2, "at least 1"],
  ["\nmodel: antropic:x", "CONFIG_MODEL", 2, 'Did you mean "anthropic"?'],
  ["model: gpt-5", "CONFIG_MODEL", 1, 'Did you mean "openai:gpt-5"?'],
  ["model: 'ollama:'", "CONFIG_MODEL", 1, "needs a model's name"],
  ["model: { url: 'localhost:1', name: x }", "CONFIG_MODEL", 1, "http://"],
  [
    "users:\n  anna: {}\npolicy:\n  - { call: a/b, approve: { by: [ana] } }",
    "CONFIG_USER_UNKNOWN",
    4,
    'Did you mean "anna"?',
  ],
  ["policy:\n  - { call: a/b, approve: { by: [constructor] } }", "CONFIG_USER_UNKNOWN", 2, "constructor"],
  ["users:\n  local: {}", "CONFIG_USER", 2, "every scope"],
  ["users:\n  a: { token: t }\n  b: { token: t }", "CONFIG_USER", 3, "same token"],
  ["users:\n  a: { token: '' }", "CONFIG_USER", 2, "empty"],
  [
    "policy:\n  - { call: a/b, deny: true }\n  - { call: a/b, require: 'args.x <' }",
    "POLICY_EXPRESSION",
    3,
    "args.x <",
  ],
  [`${bank}capabilities:\n  bnak/pay: { effect: read }`, "CONFIG_CAPABILITY", 4, 'Did you mean "bank"?'],
  [`${bank}capabilities:\n  bank: { effect: read }`, "CONFIG_CAPABILITY", 4, '"bank/*"'],
  [
    `${bank}capabilities:\n  bank/*: { effect: read }\n  bank/pay: { idempotencyArg: id }`,
    "CONFIG_OVERRIDE",
    5,
    "is a read",
  ],
  [`${bank}capabilities:\n  bank/pay: { idempotencyArg: "\${{ run.id }}" }`, "CONFIG_OVERRIDE", 4, "name alone"],
  [`${bank}capabilities:\n  bank/pay: { effect: write, probe: {} }`, "CONFIG_OVERRIDE", 4, "probe"],
  [
    `${bank}capabilities:\n  bank/pay: { reconcile: { call: bank/pay, doneIf: output.ok } }`,
    "CONFIG_OVERRIDE",
    4,
    "repeat the write",
  ],
  [
    `${bank}capabilities:\n  bank/*: { effect: write, reconcile: { call: bank/find, doneIf: output.ok } }`,
    "CONFIG_OVERRIDE",
    4,
    "no read",
  ],
  [
    `${bank}capabilities:\n  bank/pay: { reconcile: { call: bank/find, doneIf: outptu.ok } }`,
    "CONFIG_EXPRESSION",
    4,
    'Did you mean "output"?',
  ],
  [
    `${bank}capabilities:\n  bank/pay: { reconcile: { call: bank/find, with: { a: "\${{ inputs.a }}" }, doneIf: output.ok } }`,
    "CONFIG_EXPRESSION",
    4,
    '"inputs"',
  ],
  ["\nguard: ./none.mjs", "FILE_NOT_FOUND", 2, "none.mjs"],
  ["import:\n  - none.json", "FILE_NOT_FOUND", 2, "none.json"],
  ["playbooks:\n  - none", "FILE_NOT_FOUND", 2, "none"],
])("refuses %j", async (config, code, line, says) => {
  const problems = await problemsOf(load(config));
  expect(problems).toMatchObject([{ code, line, file: expect.stringMatching(/hostproof\.yaml$/) }]);
  expect(`${problems[0]?.cause} ${problems[0]?.remedy}`).toContain(says);
});

test("__proto__ and constructor are ordinary names", async () => {
  const settings = await load(
    "mcpServers:\n  __proto__: { command: a, env: { __proto__: b } }\n  constructor: { command: c }\nusers:\n  __proto__: {}",
  );
  expect(settings.entities.map(({ name }) => name)).toEqual(["__proto__", "constructor"]);
  expect(JSON.stringify(settings.entities[0])).toContain('"env":{"__proto__":"b"}');
  expect(Object.keys(settings.users)).toEqual(["__proto__"]);
  expect(settings.users.constructor).toBeUndefined();
});

describe("variables", () => {
  const withArgs = (...args: string[]): object => ({ mcpServers: { a: { command: "x", args } } });

  test("are expanded once, and never inside CEL", async () => {
    setEnv({ ONE: "1 ${TWO}", EMPTY: "" });
    const args = [
      "${ONE}",
      "${env:ONE}",
      "${NONE:-d}",
      "${EMPTY:-d}",
      "<${EMPTY}>",
      "$${ONE}",
      "$ONE",
      "${{ '${ONE}' }}",
      "~/x",
    ];
    expect(endpointsOf(await load(withArgs(...args))).a).toMatchObject({
      args: ["1 ${TWO}", "1 ${TWO}", "d", "d", "<>", "${ONE}", "$ONE", "${{ '${ONE}' }}", `${homedir()}/x`],
    });
  });

  test("each unset one is named", async () => {
    setEnv({ BANK_TOKEN: "x" });
    expect(await problemsOf(load(withArgs("${BANK_TOKNE}", "${constructor}")))).toMatchObject([
      { code: "CONFIG_VARIABLE_UNSET", line: 6, remedy: expect.stringContaining('Did you mean "BANK_TOKEN"?') },
      { cause: expect.stringContaining("constructor") },
    ]);
  });

  test("may be unset where nothing will use them", async () => {
    const config = { model: "${NONE}", agents: { a: { url: "${NONE}" } }, users: { ann: { token: "${NONE}" } } };
    const offline = await load(config, {}, { offline: true });
    expect([offline.model, offline.users.ann, offline.entities.length]).toEqual([undefined, { scopes: [] }, 1]);
    await load({ model: "${NONE}", agents: { a: { url: "${NONE}", disabled: true } } }, {}, { model: "ollama:x" });
    const rule = { policy: [{ call: "a/b", require: "args.n < ${NONE}" }] };
    expect(await problemsOf(load(rule, {}, { offline: true }))).toMatchObject([{ code: "CONFIG_VARIABLE_UNSET" }]);
  });
});

test("secrets are known, and what only looks like one is not", async () => {
  const hidden = {
    A: "Zq7-unnamed-991",
    API_KEY: "onlyletters",
    AWS_SECRET: "/k3yThatStartsWithASlash",
    OPENAI_API_KEY: "sk-provider-1",
  };
  const plain = {
    DATA: "/srv/data/files",
    SERVICE: "https://api.example/v1",
    AWS_REGION: "eu-central-1",
    STAGE: "production",
    KEY_FILE: "/etc/some.key",
  };
  setEnv({ ...hidden, ...plain, DB: "postgres://app:p%40ss-word@db.example/app" });
  const args = ["A", "API_KEY", "AWS_SECRET", "DB", "HOME", "workspaceFolder", ...Object.keys(plain)].map(
    (name) => `\${${name}}`,
  );
  const headers = {
    Authorization: "Bearer in-a-header",
    "X-Custom": "c0ffee-1234",
    Accept: "application/json",
    "X-Api-Version": "2026-01-01",
  };
  const settings = await load({
    model: { url: "http://127.0.0.1:1/v1", name: "m", apiKey: "model-key-1" },
    mcpServers: {
      a: {
        command: "x",
        args: [...args, "--api-key", "after-a-flag", "--token=in-a-flag", "--root", "some-folder-1"],
        env: { PASSWORD: "in-the-env", LOG: "verbose-2" },
      },
      b: {
        url: "https://me:in-the-url@b.example/mcp?key=in-a-query&team=accounting",
        headers,
        oauth: { clientSecret: "of-a-client" },
      },
    },
    users: { ann: { token: "of-a-user" } },
  });
  const written = [
    "p@ss-word",
    "in-a-header",
    "c0ffee-1234",
    "model-key-1",
    "after-a-flag",
    "in-a-flag",
    "in-the-env",
    "in-the-url",
    "in-a-query",
    "of-a-client",
    "of-a-user",
  ];
  expect(
    [...Object.values(hidden), ...written].filter((text) => settings.secrets.redactText(text) !== "[secret]"),
  ).toEqual([]);
  const kept = [
    ...Object.values(plain),
    homedir(),
    settings.root,
    "db.example",
    "application/json",
    "2026-01-01",
    "some-folder-1",
    "verbose-2",
    "accounting",
  ];
  expect(settings.secrets.redact(kept)).toEqual(kept);
});

test("a password in a URL becomes a header", async () => {
  const { a } = endpointsOf(await load({ agents: { a: { url: "https://me:p%C3%A4ss@a.example/x" } } }));
  expect(a).toEqual({
    kind: "a2a",
    url: "https://a.example/x",
    headers: { Authorization: `Basic ${Buffer.from("me:päss").toString("base64")}` },
  });
});

test("no problem quotes a secret", async () => {
  setEnv({ MY_TOKEN: "planted-secret-1" });
  const problems = await problemsOf(load({ model: "${MY_TOKEN}", agents: { a: { url: "${MY_TOKEN}" } } }));
  expect(problems).toHaveLength(2);
  expect(JSON.stringify(problems)).not.toContain("planted");
});

test("the model comes from --model, then HOSTPROOF_MODEL, then the config", async () => {
  expect((await load("model: ollama:a:1b")).model).toBe("ollama:a:1b");
  setEnv({ HOSTPROOF_MODEL: "openai:b", HOSTPROOF_MODEL_KEY: "key-of-c-1" });
  expect((await load("model: ollama:a")).model).toBe("openai:b");
  const { model } = await load("model: ollama:a", {}, { model: "org/c:4b@http://127.0.0.1:1/v1" });
  expect(model).toEqual({ name: "org/c:4b", url: "http://127.0.0.1:1/v1", apiKey: "key-of-c-1" });
  expect(await problemsOf(load("", {}, { model: "c" }))).toMatchObject([{ cause: expect.stringContaining("--model") }]);
});

describe("playbooks", () => {
  test("come from folders and files, each once", async () => {
    const files = {
      "p/b.yaml": plan,
      "p/a.yml": `name: first\n${plan}`,
      "p/notes.md": "#",
      "p/.draft.yaml": "[",
      "c.yaml": plan,
    };
    const { playbooks } = await load("playbooks: [p, c.yaml, p/b.yaml]", files);
    expect(playbooks.map(({ name }) => name)).toEqual(["first", "b", "c"]);
  });

  test("are reported at their own lines", async () => {
    const loop = "steps:\n  a: { call: host/value, needs: [b] }\n  b: { call: host/value, needs: [a] }";
    const files = {
      "p/a.yaml": plan,
      "p/b.yaml": `\nname: a\n${plan}`,
      "p/c.yaml": loop,
      "p/d.yaml": `${plan}ouptut: 1`,
    };
    const problems = await problemsOf(load("playbooks: [p]", files));
    expect(problems.map(({ code, file }) => `${file?.slice(-6)} ${code}`)).toEqual([
      "b.yaml CONFIG_PLAYBOOK_DUPLICATE",
      "c.yaml PLAN_CYCLE",
      "d.yaml PLAN_UNKNOWN_KEY",
    ]);
    expect([problems[0]?.line, problems[2]?.line]).toEqual([2, 3]);
  });

  test("a folder or an oversized file is no plan", async () => {
    const { dir } = project({ "big.yaml": " ".repeat(33 * 2 ** 20) });
    expect(await problemsOf(() => readPlanFile(dir))).toMatchObject([{ code: "FILE_UNREADABLE" }]);
    expect(await problemsOf(() => readPlanFile(join(dir, "big.yaml")))).toMatchObject([{ code: "FILE_TOO_LARGE" }]);
  });
});

test("a guard is imported only when it is asked", async () => {
  const module = `import { writeFileSync } from "node:fs";
    writeFileSync(new URL("loaded", import.meta.url), "");
    export default ({ request }) => ({ decline: request });`;
  const asked = { request: "no", user: "local", answers: [], signal: new AbortController().signal };
  const { guard, root } = await load("guard: ./guard.mjs", { "guard.mjs": module });
  expect(existsSync(join(root, "loaded"))).toBe(false);
  expect(await guard?.(asked)).toEqual({ decline: "no" });
  const broken = await load("guard: ./guard.mjs", { "guard.mjs": "export default 5;" });
  expect(await problemsOf(() => broken.guard?.(asked))).toMatchObject([{ code: "CONFIG_GUARD" }]);
});

test("a long number is text where text is meant, and exact in a total", async () => {
  const long = "12345678901234567890123";
  const { users, policy } = await load(
    `users: { ann: { token: ${long} } }\npolicy: [{ call: a/b, total: { of: args.n, atMost: ${long} } }]\nagents: { a: { url: "http://127.0.0.1" } }`,
  );
  expect([users.ann?.token, policy[0]?.total?.atMost]).toEqual([long, { text: long }]);
});

describe("the library's options", () => {
  const run = async (): Promise<number> => 1;

  test("group functions into entities, and keep the lock in the data folder", async () => {
    const { dir } = project({ "hostproof.yaml": "not: read" });
    const guard = (): undefined => undefined;
    const functions = { "math/add": { run }, "math/a/b": { run }, "mail/send": { run } };
    const settings = await settingsFrom({
      root: dir,
      data: "d",
      guard,
      functions,
      name: undefined,
      capabilities: { "math/*": { effect: "read" } },
    });
    expect(endpointsOf(settings)).toEqual({
      math: { kind: "functions", functions: { add: { run }, "a/b": { run } } },
      mail: { kind: "functions", functions: { send: { run } } },
    });
    expect(settings).toMatchObject({ guard, dataDir: join(dir, "d"), lockFile: join(dir, "d/hostproof.lock") });
  });

  test("add to a config file", async () => {
    setEnv({ HOSTPROOF_MODEL: "ollama:env" });
    const { dir } = project({
      "hostproof.yaml": `${bank}limits: { calls: 5 }\npolicy:\n  - { call: bank/a, deny: true }`,
    });
    const options = {
      config: join(dir, "hostproof.yaml"),
      model: "ollama:code",
      limits: { repairs: 0 },
      policy: [{ call: "bank/b", deny: true }],
    };
    const settings = await settingsFrom(options);
    expect(settings).toMatchObject({
      model: "ollama:code",
      limits: { calls: 5, repairs: 0 },
      lockFile: join(dir, "hostproof.lock"),
    });
    expect(settings.policy.map(({ call }) => call)).toEqual(["bank/a", "bank/b"]);
    expect([settings.locate(["policy", 0]).line, settings.locate(["policy", 1]).line]).toEqual([5, undefined]);
  });

  test.each<[object, string]>([
    [{ functions: { add: { run } } }, "CONFIG_OPTION"],
    [{ functions: { "a/b": run } }, "CONFIG_OPTION"],
    [{ functions: { "a/b": { run, effect: "reed" } } }, "CONFIG_OPTION"],
    [{ functions: { "host/b": { run } } }, "CONFIG_NAME_RESERVED"],
    [{ functions: { "a/b": { run } }, agents: { a: { url: "http://a" } } }, "CONFIG_NAME_DUPLICATE"],
    [{ limits: { calls: Number.NaN } }, "CONFIG_OPTION"],
    [{ data: 5 }, "CONFIG_OPTION"],
    [{ polcy: [] }, "CONFIG_UNKNOWN_KEY"],
  ])("refuse case %#", async (options, code) => {
    expect(await problemsOf(settingsFrom(options))).toMatchObject([{ code }]);
  });
});

test("an override is judged by the most specific pattern, wherever that stands", async () => {
  const config = (effect: string, rest: string) => ({
    mcpServers: { bank: { command: "bank" } },
    capabilities: {
      "bank/find": { effect },
      "bank/*": { effect: rest },
      "bank/pay": { effect: "write", reconcile: { call: "bank/find", doneIf: "output.found" } },
    },
  });
  expect((await load(config("read", "write"))).overrides).toHaveLength(3);
  expect(await problemsOf(load(config("write", "read")))).toMatchObject([{ code: "CONFIG_OVERRIDE" }]);
});

test.each(["\n", "\r\n", "\r"])("an argument keeps its digits when lines end in %j", async (end) => {
  const settings = await load(["mcpServers:", "  a:", "    command: a", "    args: [1.10]", ""].join(end));
  expect(settings.entities[0].endpoint).toMatchObject({ args: ["1.10"] });
});

test("an argument keeps its digits in JSON with comments", async () => {
  const settings = await load('// mine\n{ "mcpServers": { "a": { "command": "a", "args": [1.10] } } }');
  expect(settings.entities[0].endpoint).toMatchObject({ args: ["1.10"] });
});
