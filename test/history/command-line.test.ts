import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { runPlan, shop } from "../cli/shop.ts";
import { mainFile, printedCommand, until } from "../support/cli.ts";

const payThenWait = (ms: number, more = {}) => ({
  steps: {
    pay: { call: "shop/pay", with: { amount: 5 } },
    slow: { call: "shop/slow", needs: ["pay"], with: { ms }, ...more },
  },
});

test("a failed run names retry, which its key, resume and the list all lead back to", async () => {
  const { cli, shell, logged } = shop(payThenWait(1, { expect: "false" }));
  const keyed = [...runPlan, "--idempotency-key", "order-17"];
  const first = await cli(keyed);
  const again = await cli([...keyed, "--json"]);
  const { run } = again.json;
  expect([first.code, again.code, again.stderr]).toEqual([1, 1, expect.stringContaining("no new run was started")]);
  expect((await cli(["resume", run])).stderr).toMatch(/resume did nothing.*hostproof retry/);
  const retry = await shell(`${printedCommand(first.stdout, "retry", run)} --json`);
  expect([retry.json.retryOf, logged("paid").length]).toEqual([run, 1]);
  const { runs } = (await cli(["runs", "--status", "failed", "--status", "canceled", "--since", "1h", "--json"])).json;
  expect(runs).toMatchObject([{ run: retry.json.run }, { retriedBy: retry.json.run }]);
});

test("on stdio, a call is joined after its server was killed, and not once it has been answered", async () => {
  const made = shop(payThenWait(1500), { playbooks: ["plan.yaml"] });
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "test", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const call = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "plan", arguments: {}, _meta } })}\n`;
  const serve = () => {
    const child = spawn(process.execPath, [mainFile, "mcp"], { cwd: made.dir, stdio: ["pipe", "pipe", "ignore"] });
    onTestFinished(() => void child.kill());
    child.stdin.write(call);
    return child;
  };
  const killed = serve();
  await until(() => made.logged("slow").length);
  killed.kill("SIGKILL");
  await once(killed, "close");
  for (const payments of [1, 2]) {
    const child = serve();
    const [line] = await once(createInterface(child.stdout), "line");
    expect([JSON.parse(line).result.structuredContent.status, made.logged("paid").length]).toEqual([
      "completed",
      payments,
    ]);
    child.stdin.end();
    await once(child, "close");
  }
});
