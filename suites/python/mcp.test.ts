// Written plans against an MCP server on the official Python SDK.
import { beforeAll, describe, expect, test } from "vitest";
import { ExactNumber, type RunUpdate } from "../../src/index.ts";
import { ended, folder, hostWith } from "../../test/contract/host.ts";
import { until } from "../../test/contract/tools.ts";
import { pythonPeer } from "./peer.ts";

describe.each(["stdio", "http", "sse"])("over %s", (transport) => {
  const peer = pythonPeer("mcp_server.py", transport);
  let shop: object = { command: peer.command, args: peer.args };
  beforeAll(async () => {
    if (transport === "stdio") return;
    shop = { url: `http://127.0.0.1:${await peer.start()}/${transport === "sse" ? "sse" : "mcp"}` };
  });
  const open = (data?: string) => hostWith({ mcpServers: { shop: { ...shop, connectTimeout: "100s" } } }, data);

  test("data passes between steps, with progress, and a failure stops only what needs it", async () => {
    const items = [
      { name: "tea", price: 2.5, count: 4 },
      { name: "餅 🙂", price: 3 },
    ];
    const steps = {
      bill: { call: "shop/quote", with: { items } },
      pay: {
        call: "shop/pay",
        with: { amount: "${{ steps.bill.output.total }}", note: "${{ steps.bill.output.items[1].name }}" },
      },
      splurge: { call: "shop/pay", with: { amount: 500 } },
      tip: { call: "shop/pay", needs: ["splurge"], with: { amount: 1 } },
    };
    const updates: RunUpdate[] = [];
    const run = ended("failed", await (await open()).run({ plan: { steps }, onUpdate: (each) => updates.push(each) }));
    expect(run.steps).toMatchObject({
      bill: { state: "COMPLETED", effect: "none", output: { total: 13 } },
      pay: { state: "COMPLETED", effect: "done" },
      splurge: { state: "ERROR", effect: "none", reason: expect.stringContaining("Not enough money") },
      tip: { state: "CANCELED", attempts: 0 },
    });
    expect(peer.log()).toEqual(["paid 13 餅 🙂"]);
    expect(updates).toContainEqual(expect.objectContaining({ type: "progress", message: "halfway", fraction: 0.5 }));
  });

  test("a list keeps its items and their digits, and an exception is no refusal", async () => {
    const [first, second] = ["9007199254740993", "9007199254740994"].map((digits) => new ExactNumber(digits));
    const steps = {
      rows: { call: "shop/rows", with: { first: first ?? null } },
      charge: { call: "shop/charge", needs: ["rows"] },
    };
    const run = await (await open()).run({ plan: { steps } });
    expect(run.steps).toMatchObject({
      rows: { output: [{ id: first }, { id: second }] },
      charge: { effect: "unknown" },
    });
  });

  const plan = { steps: { shoes: { call: "shop/order" } } };

  test("a tool's question reaches the person", async () => {
    const run = await (await open()).run({
      plan,
      onWait: async ({ prompt }) => ({ size: prompt.includes("Which size?") ? 9 : 0 }),
    });
    expect(ended("completed", run).steps.shoes?.output).toEqual({ size: 9 });
    expect(peer.log()).toEqual(["ordered 9"]);
  });

  if (transport === "http") {
    test("a later host can answer it", async () => {
      const data = folder();
      const first = await open(data);
      const { run, waiting } = ended("waiting", await first.run({ plan }));
      await first.close();
      ended("completed", await (await open(data)).answer(run, waiting[0]?.id ?? "", { size: 7 }));
      expect(peer.log()).toEqual(["ordered 7"]);
    });
  }

  test("a cancel reaches the tool", async () => {
    const stop = new AbortController();
    const pending = (await open()).run({ plan: { steps: { idle: { call: "shop/wait" } } }, signal: stop.signal });
    await until(() => peer.log().includes("waiting"));
    stop.abort();
    ended("canceled", await pending);
    await until(() => peer.log().includes("stopped"));
  });
});
