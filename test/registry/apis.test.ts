import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { Secrets } from "../../src/common/secrets.ts";
import { registryLimits } from "../../src/limits/registry.ts";
import { formatLock, parseLock } from "../../src/registry/lock-format.ts";
import { screenText } from "../../src/registry/screen.ts";
import type { Entity, Registry } from "../../src/registry/types.ts";
import { as } from "../contract/tools.ts";
import { json, serve } from "../http/servers.ts";
import { invoke, statuses, tool, type Workbench, workbench } from "./workbench.ts";

const fixture = (name: string): string => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const rest = (openapi: string, url = "http://127.0.0.1:9"): Entity => ({
  name: "shop",
  endpoint: { kind: "rest", openapi, url, headers: {} },
});

async function discovered(bench: Workbench, entities: Entity[], secrets = new Secrets()): Promise<Registry> {
  const registry = bench.open(entities, { secrets });
  await registry.discover("ann");
  return registry;
}

/** Every operation reaches every definition, as in Stripe's document. */
function tangled(bench: Workbench, lastType = "string"): Entity {
  const ref = (at: number): JsonObject => ({ $ref: `#/components/schemas/T${at % 40}` });
  const each = <T>(make: (at: number) => [string, T]): Record<string, T> =>
    Object.fromEntries(Array.from({ length: 40 }, (_, at) => make(at)));
  const schemas = each((at) => {
    const properties = { next: ref(at + 1), id: { type: at === 39 ? lastType : "string" } };
    return [`T${at}`, { description: "A thing. ".repeat(30), properties }];
  });
  const paths = each((at) => [
    `/${at}`,
    { get: { responses: { 200: { content: { "application/json": { schema: ref(at) } } } } } },
  ]);
  writeFileSync(join(bench.dir, "api.json"), JSON.stringify({ openapi: "3.0.3", paths, components: { schemas } }));
  return rest(join(bench.dir, "api.json"));
}

test("a lock of version 1 still vouches for long numbers, and for arguments that are credentials", async () => {
  const bench = workbench();
  copyFileSync(fixture("version-1.lock"), bench.lockFile);
  const args = [fixture("long-numbers.mjs")];
  const db: Entity = {
    name: "db",
    endpoint: { kind: "mcp-stdio", command: process.execPath, args, env: {}, cwd: bench.dir },
  };
  const registry = await discovered(bench, [rest(fixture("api.json")), db]);
  expect(statuses(registry)).toEqual({ "shop/getOrder": "valid", "shop/upload": "valid", "db/drop": "valid" });
  expect(await registry.trust("ann", "shop")).toEqual([]);
  const offered = ["getOrder", "upload"].map((name) => registry.standing(`shop/${name}`).capability?.inputSchema);
  expect(JSON.stringify(offered)).not.toMatch(/api_key|token/);
  expect(offered).toMatchObject([{ required: ["id"] }, { properties: { body: { required: ["file"] } } }]);
});

test("a packed lock of version 2 gives each schema the definitions that it reaches", () => {
  const pins = parseLock(readFileSync(fixture("version-2.lock")), "hostproof.lock").get("shop");
  const $defs = { Order: { properties: { buyer: { $ref: "#/$defs/Person" } } }, Person: { type: "object" } };
  expect(pins?.get("list")?.outputSchema).toEqual({ items: { $ref: "#/$defs/Order" }, $defs });
  expect(pins?.get("list")?.inputSchema).toEqual({ type: "object" });
});

test("a large API is pinned with each definition once, in a private lock that reads back the same", async () => {
  const bench = workbench();
  const live = (await discovered(bench, [tangled(bench)])).standing("shop/get_7").capability;
  const text = readFileSync(bench.lockFile, "utf8");
  expect([text.match(/"T39":/g)?.length, JSON.parse(text).version]).toEqual([1, 2]);
  if (process.platform !== "win32") expect(statSync(bench.lockFile).mode & 0o777).toBe(0o600);
  expect(formatLock(parseLock(Buffer.from(text), "lock"))).toBe(text);
  expect(bench.open([tangled(bench)]).standing("shop/get_7")).toMatchObject({ status: "unchecked", capability: live });
  const damaged = Buffer.from(text.replace('"T39":', '"T40":'));
  expect(() => parseLock(damaged, "lock")).toThrow("malformed");
});

test("a change to a shared definition awaits trust, which holds for the trusted operation alone", async () => {
  const bench = workbench();
  await discovered(bench, [tangled(bench)]);
  const changed = await discovered(bench, [tangled(bench, "integer")]);
  expect(changed.standing("shop/get_0")).toMatchObject({ status: "quarantined", awaitsTrust: true });
  const [{ diff = "" } = {}] = await changed.trust("ann", "shop/get_0");
  expect(diff.match(/\$defs\.\w+|^[-+].*/gm)?.map((line) => line.replace(/\s+/g, " "))).toEqual([
    "$defs.T39",
    '- "type": "string"',
    '+ "type": "integer"',
  ]);
  const later = statuses(await discovered(bench, [tangled(bench, "integer")]));
  expect(Object.keys(later).filter((id) => later[id] === "valid")).toEqual(["shop/get_0"]);
});

test("a tool that spells a weak password is called by its true name and enum, which the lock conceals", async () => {
  const [bench, secrets] = [workbench(), new Secrets()];
  secrets.add("postgres");
  const inputSchema = { type: "object", properties: { engine: { enum: ["postgres"], default: "postgres" } } };
  const { entity } = bench.shelf("db", [tool("postgres_query", { inputSchema })]);
  await discovered(bench, [entity], secrets);
  expect(readFileSync(bench.lockFile, "utf8")).not.toContain("postgres");
  const later = await discovered(bench, [entity], secrets);
  expect(later.standing("db/postgres_query")).toMatchObject({ status: "valid", capability: { inputSchema } });
  expect(as("ok", await invoke(later, "db/postgres_query", { engine: "postgres" })).output).toMatchObject({
    engine: "postgres",
  });
  expect([later.list().entities[0]?.problems, await later.trust("ann", "db")]).toEqual([[], []]);
});

test("a pin holds when a word in it becomes a secret", async () => {
  const [bench, secrets] = [workbench(), new Secrets()];
  const { entity } = bench.shelf("db", [tool("postgres_query")]);
  await discovered(bench, [entity]);
  secrets.add("postgres");
  expect(statuses(await discovered(bench, [entity], secrets))).toEqual({ "db/postgres_query": "valid" });
});

test.each([
  [429, {}],
  [404, {}],
  [503, { "retry-after": "1" }],
])("replies of %i with %j leave the circuit closed", async (status, headers) => {
  const { url, seen } = await serve(({ url }, response) =>
    url === "/api"
      ? json(response, { openapi: "3.1.0", paths: { "/a": { post: {} } } })
      : response.writeHead(status, headers).end(),
  );
  const registry = await discovered(workbench(), [rest(`${url}/api`, url)]);
  for (let count = 0; count <= registryLimits.breakerFailures; count++) await invoke(registry, "shop/post_a");
  expect(seen.filter(({ method }) => method === "POST")).toHaveLength(registryLimits.breakerFailures + 1);
});

test("the padding of a Markdown table hides nothing, but text beyond it does", () => {
  const table = (last: string): string => `| Type | Note${" ".repeat(130)}|${last}\n| --- | --- |`;
  expect([screenText(table("")), screenText(table(" and more"))]).toEqual([
    undefined,
    expect.stringContaining("out of sight"),
  ]);
});
