// examples/gateway as it is shipped, and the commands of its how-to.
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project } from "../../test/support/cli.ts";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

test("a LangGraph agent pays twice by itself, and once through the gateway", { timeout: 300_000 }, async () => {
  const { dir, cli, shell, read } = project();
  cpSync(inRepository("examples/gateway"), dir, { recursive: true });
  symlinkSync(inRepository("node_modules"), join(dir, "node_modules"));
  const payments = () => read("payments.log").trim().split("\n").length;
  const agent = async () => {
    const { code, stdout, stderr } = await shell("node agent.mjs");
    expect([code, stdout.match(/calls pay/g)?.length], stdout + stderr).toEqual([0, 2]);
    return stdout;
  };
  await agent();
  expect(payments()).toBe(2);

  rmSync(join(dir, "payments.log"));
  expect((await cli(["init", "--gateway", "mcp.json", "--write"])).code).toBe(0);
  const [, run] = /run (\w+) waits/.exec(await agent());
  expect(payments()).toBe(1);
  expect((await cli(["answer", run, "w1", "done"])).code).toBe(0);
  const [{ session, calls }] = (await cli(["sessions", "--json"])).json.sessions;
  expect([calls, (await cli(["audit", session])).code, payments()]).toEqual([2, 0, 1]);
});
