import { join } from "node:path";
import { expect, test } from "vitest";
import { settingsFrom } from "../../src/config/load.ts";
import { project } from "../support/cli.ts";
import { isolateEnvironment, load, problemsOf, setEnv } from "./scratch.ts";

isolateEnvironment();

const local = { temporal: "127.0.0.1:7233", postgres: "postgres://me@127.0.0.1/runs" };
const pem = (name: string) => `-----BEGIN CERTIFICATE-----\n${name}\n-----END CERTIFICATE-----\n`;
const engineOf = async (engine: object, files = {}) => (await load({ engine: { ...local, ...engine } }, files)).engine;

test("an engine has defaults, and a config without one has none", async () => {
  expect(await engineOf({ temporal: "localhost" })).toEqual({
    ...local,
    temporal: "localhost:7233",
    namespace: "default",
    taskQueue: "hostproof",
  });
  expect((await load("engine:\n")).engine).toBeUndefined();
  expect((await settingsFrom({ engine: { ...local, taskQueue: "pay" } })).engine?.taskQueue).toBe("pay");
});

test("its password and key are secrets, and its other values are not", async () => {
  setEnv({ DATABASE_URL: "postgres://payroll:p%40ss-word@127.0.0.1/runs", QUEUE: "payments" });
  const written = { ...local, postgres: "${DATABASE_URL}", taskQueue: "${QUEUE}", apiKey: "written-key" };
  const { engine, secrets } = await load({ engine: written });
  expect(engine).toMatchObject({ postgres: process.env.DATABASE_URL, apiKey: "written-key" });
  expect(secrets.redactText("payroll payments p@ss-word p%40ss-word written-key")).toBe(
    "payroll payments [secret] [secret] [secret]",
  );
});

test.each([
  [{ temporal: "[::1]:7233" }, undefined],
  [{ apiKey: "some-key" }, undefined],
  [{ temporal: "temporal.example:7233", apiKey: "some-key" }, {}],
  [{ temporal: "temporal.example:7233", tls: {} }, {}],
  [{ temporal: "temporal.example:7233", postgres: "postgres://db.example/runs", insecure: true }, undefined],
  [{ tls: { ca: "ca.pem", cert: "me.pem", key: "me.pem" } }, { ca: pem("ca"), cert: pem("me"), key: pem("me") }],
  [{ postgres: "postgresql://db.example/runs?sslmode=verify-full" }, undefined],
  [{ postgres: "postgres://me@/runs?host=/var/run/postgresql" }, undefined],
])("%j is taken", async (engine, tls) => {
  expect((await engineOf(engine, { "ca.pem": pem("ca"), "me.pem": pem("me") }))?.tls).toEqual(tls);
});

test.each([
  [{ postgres: undefined }, /postgres/],
  [{ temporal: undefined }, /temporal/],
  [{ temporal: "http://127.0.0.1:7233" }, /CONFIG_ENGINE.*no scheme/],
  [{ temporal: "127.0.0.1:99999" }, /CONFIG_ENGINE/],
  [{ temporal: "temporal.example:7233" }, /TLS_REQUIRED.*Temporal/],
  [{ postgres: "mysql://me:hunter-two@127.0.0.1/runs" }, /CONFIG_URL/],
  [{ postgres: "postgres://me:hunter-two@db.example/runs" }, /TLS_REQUIRED.*sslmode/],
  [{ postgres: "postgres://db.example/runs?sslmode=require&sslmode=disable" }, /TLS_REQUIRED/],
  [{ postgres: "postgres://127.0.0.1/runs?host=db.example" }, /TLS_REQUIRED/],
  [{ tls: { ca: "none.pem" } }, /TLS_FILE.*ENOENT/],
  [{ tls: { ca: "hostproof.yaml" } }, /TLS_FILE.*not in PEM/],
  [{ tls: { cert: "me.pem" } }, /half of a client certificate/],
])("%j is refused", async (engine, pattern) => {
  const problems = await problemsOf(engineOf(engine, { "me.pem": pem("me") }));
  expect(problems).toMatchObject([{ line: expect.any(Number) }]);
  expect(problems.map(({ code, cause, remedy }) => `${code} ${cause} ${remedy}`).join()).toMatch(pattern);
  expect(JSON.stringify(problems)).not.toContain("hunter-two");
});

test("reading needs only PostgreSQL's variable, and some commands need none", async () => {
  const engine = { temporal: "${NO_ADDRESS}", postgres: local.postgres, apiKey: "${NO_KEY}", tls: { ca: "none.pem" } };
  expect((await load({ engine }, {}, { offline: true })).engine?.postgres).toBe(local.postgres);
  const unset = { engine: { ...engine, postgres: "${NO_URL}" } };
  expect(await problemsOf(load(unset, {}, { offline: true }))).toMatchObject([{ code: "CONFIG_VARIABLE_UNSET" }]);
  expect((await load(unset, {}, { offline: true, noEngine: true })).engine).toBeUndefined();
});

test("a host with code of its own has a task queue of its own", async () => {
  const config = join(project({ "hostproof.yaml": { engine: local } }).dir, "hostproof.yaml");
  const queueOf = async (options) => (await settingsFrom({ config, ...options })).engine?.taskQueue;
  expect(await queueOf({})).toBe("hostproof");
  expect(await queueOf({ functions: { "math/one": { run: () => 1 } } })).toBe("hostproof-functions");
  expect(await queueOf({ guard: () => {} })).toBe("hostproof-functions");
});
