// Each folder here stands for a machine: they share a database and a key, and nothing else.
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../test/http/servers.ts";
import { expectOneRefresh } from "../../test/mcp/oauth-servers.ts";
import { scriptHandler } from "../../test/mcp/scripted.ts";
import { announced } from "../../test/server/serving.ts";
import { project } from "../../test/support/cli.ts";
import { newEngine, sql } from "./cluster.ts";

const env = { HOSTPROOF_KEY: "a key for this test, and for nothing else" };

test("machines that meet one expired token at once make one refresh, and all use its result", async () => {
  const engine = await newEngine();
  await expectOneRefresh((config) => [1, 2, 3].map(() => project({ "hostproof.yaml": { ...config, engine } })));
});

test("a folder's credential works there, and after migrate everywhere, until it is changed or removed", async () => {
  const mcp = scriptHandler("modern", {}, []);
  const server = await serve(mcp);
  const [engine, config] = [await newEngine(), { mcpServers: { bank: { url: `${server.url}/mcp` } } }];
  const machine = () => project({ "hostproof.yaml": { ...config, engine }, "old.yaml": config }, onTestFinished);
  const [first, second] = [machine(), machine()];
  const lastSent = () => server.seen.at(-1)?.headers.authorization;
  const sentBy = ({ cli }) => cli(["registry", "list"], { env }).then(lastSent);

  await first.cli(["credentials", "set", "bank", "--config", "old.yaml"], { env, stdin: "planted-1" });
  expect([await sentBy(first), await sentBy(second)]).toEqual(["Bearer planted-1", undefined]);
  expect(await first.cli(["migrate", "--json"])).toMatchObject({ code: 0, json: { credentials: 1 } });
  await announced(machine().start(["worker"], { env }), /is taking runs/);
  second.write("plan.yaml", { steps: { pay: { call: "bank/pay" } } });
  const paidWith = async () => {
    expect((await second.cli(["run", "--plan", "plan.yaml"], { env })).code).toBe(0);
    return server.seen.findLast(({ body }) => body.includes("tools/call"))?.headers.authorization;
  };
  expect(await paidWith()).toBe("Bearer planted-1");

  await second.cli(["credentials", "set", "bank"], { env, stdin: "planted-2" });
  expect([await paidWith(), await sentBy(first)]).toEqual(["Bearer planted-2", "Bearer planted-2"]);
  expect(JSON.stringify(await sql(engine.postgres, "SELECT * FROM hostproof.credentials"))).not.toContain("planted");
  const otherKey = { HOSTPROOF_KEY: "another key, which is long enough too" };
  expect((await second.cli(["credentials", "list", "--json"], { env: otherKey })).json.problems).toMatchObject([
    { code: "CREDENTIALS_KEY" },
  ]);

  expect((await second.cli(["credentials", "remove", "bank", "--json"])).json.removed).toBe(1);
  expect([await paidWith(), await sentBy(first)]).toEqual([undefined, undefined]);
});
