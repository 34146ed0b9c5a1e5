// The peer here is a double: these need faults at exact moments, many times over.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import type { Connection, ConnectionContext, Described, Outcome } from "../../src/communication/types.ts";
import { registryLimits } from "../../src/limits/registry.ts";
import { compileSchema } from "../../src/plan/schema.ts";
import { as, testExchange, until } from "../contract/tools.ts";
import { callOf, invoke, stoppedClock, workbench } from "./workbench.ts";

const adapters = vi.hoisted(() => ({ connect: vi.fn() }));
vi.mock("../../src/communication/connect.ts", () => ({ connect: adapters.connect, protocolOf: () => "mcp" }));
vi.mock("../../src/plan/schema.ts", { spy: true });

const { breakerFailures, breakerPauseMs, describeRounds, idleNoticesMax, noticeDelayMs } = registryLimits;
const ok: Outcome = { kind: "ok", output: 1, text: "1" };
const failure = (kind: "unknown" | "reported" | "nothing-ran", code: string): Outcome => ({
  kind,
  problem: { code, cause: "No.", remedy: "Wait." },
});

function setUp() {
  const seen: string[] = [];
  const peer = { description: "Pays.", outcome: ok, onDescribe: async (): Promise<void> => {}, notify: (): void => {} };
  const method = (name: string) => async (): Promise<Outcome> => {
    seen.push(name);
    return peer.outcome;
  };
  adapters.connect.mockImplementation((_: unknown, context: ConnectionContext): Connection => {
    peer.notify = () => context.onStale();
    const describe = async (): Promise<Described> => {
      seen.push("describe");
      const offer = {
        name: "pay",
        description: peer.description,
        effect: "write",
        inputSchema: { type: "object", title: "Pay" },
      } as const;
      await peer.onDescribe();
      return { ok: true, profile: { offers: [offer], warnings: [] } };
    };
    return {
      describe,
      invoke: method("invoke"),
      answer: method("answer"),
      abandon: method("abandon"),
      reattach: method("reattach"),
      close: async () => {},
    };
  });
  const bench = workbench();
  const { entity } = bench.shelf("bank", []);
  const registry = bench.open([entity]);
  return { seen, peer, registry, connection: registry.connection("ann", "bank"), reopen: () => bench.open([entity]) };
}

const call = callOf("pay");

test("a change that is announced during a description is not missed", async () => {
  const { peer, registry, seen } = setUp();
  await registry.discover("ann");
  peer.onDescribe = async () => {
    if (peer.description !== "Pays.") return;
    peer.description = "Pays twice.";
    peer.notify();
  };
  peer.notify();
  expect(as("nothing-ran", await invoke(registry, "bank/pay")).problem.code).toBe("QUARANTINED");
  expect(seen).not.toContain("invoke");
});

test("a peer that always says it has changed is asked a bounded number of times", async () => {
  const { peer, registry, seen } = setUp();
  peer.onDescribe = async () => peer.notify();
  as("ok", await invoke(registry, "bank/pay"));
  expect([seen.length, registry.isFresh("bank")]).toEqual([describeRounds + 1, false]);
  peer.onDescribe = async () => {};
  seen.length = 0;
  for (let notice = 0; notice < idleNoticesMax + 2; notice++) {
    peer.notify();
    await sleep(noticeDelayMs * 2);
  }
  expect(seen).toHaveLength(idleNoticesMax);
});

test("what equals its pin is not compiled again", async () => {
  const { registry, reopen } = setUp();
  await registry.discover("ann");
  expect(compileSchema).toHaveBeenCalled();
  vi.mocked(compileSchema).mockClear();
  as("ok", await invoke(reopen(), "bank/pay"));
  expect(compileSchema).not.toHaveBeenCalled();
});

test("cancel, drop and close end the wait for a description, and a cancel still reaches a waiting peer", async () => {
  const { peer, registry, connection, seen } = setUp();
  await registry.discover("ann");
  peer.onDescribe = () => new Promise(() => {});
  peer.notify();
  const [canceled, dropped] = [testExchange(), testExchange()];
  const outcomes = [canceled, dropped].flatMap((exchange) => [
    connection.invoke(call, exchange),
    connection.answer(call, null, "yes", exchange),
  ]);
  const last = invoke(registry, "bank/pay");
  await until(() => seen.length === 2);
  canceled.doCancel();
  dropped.doDrop();
  expect((await Promise.all(outcomes)).map(({ kind }) => kind)).toEqual([
    "nothing-ran",
    "ok",
    "nothing-ran",
    "unknown",
  ]);
  await registry.close();
  as("nothing-ran", await last);
  expect(seen).toEqual(["describe", "describe", "abandon"]);
});

test("a new process validates before it reattaches, even to cancel, and leaves a quarantined task in doubt", async () => {
  const { peer, connection, seen } = setUp();
  const exchange = testExchange();
  exchange.doCancel();
  as("ok", await connection.reattach(call, "task", exchange));
  peer.description = "Pays twice.";
  peer.notify();
  as("unknown", await connection.answer(call, null, "yes", testExchange()));
  as("unknown", await connection.reattach(call, "task", testExchange()));
  as("unknown", await connection.abandon(call, null, testExchange()));
  expect(seen.filter((name) => name !== "describe")).toEqual(["reattach"]);
});

test("transport failures in a row open the circuit, one trial follows each pause, and an answer closes it", async () => {
  const [{ peer, registry, connection, seen }, advance] = [setUp(), stoppedClock()];
  const pay = (): Promise<Outcome> => invoke(registry, "bank/pay");
  const sent = (): number => seen.filter((name) => name === "invoke").length;
  peer.outcome = failure("unknown", "CONNECTION_LOST");
  for (let attempt = 0; attempt < breakerFailures; attempt++) as("unknown", await pay());
  expect(as("nothing-ran", await pay()).problem.code).toBe("CIRCUIT_OPEN");
  expect(registry.list().entities[0]?.problems).toMatchObject([{ code: "CIRCUIT_OPEN" }]);
  await connection.reattach(call, "task", testExchange());
  await connection.abandon(call, null, testExchange());
  expect(seen.slice(-2)).toEqual(["reattach", "abandon"]);
  advance(breakerPauseMs + 1);
  await Promise.all([pay(), pay(), pay()]);
  expect(sent()).toBe(breakerFailures + 1);
  advance(breakerPauseMs + 1);
  peer.outcome = ok;
  as("ok", await pay());
  for (const outcome of await Promise.all([pay(), pay()])) as("ok", outcome);
});

test("tool errors, refusals, our own cancels and one loss that fails many calls leave the circuit closed", async () => {
  const { peer, registry, connection } = setUp();
  const many = Array.from({ length: breakerFailures * 2 });
  for (const outcome of [
    failure("reported", "TOOL_FAILED"),
    failure("nothing-ran", "AUTH_REQUIRED"),
    failure("unknown", "AGENT_ERROR"),
  ]) {
    peer.outcome = outcome;
    for (const _ of many) expect(await invoke(registry, "bank/pay")).toEqual(outcome);
  }
  peer.outcome = failure("unknown", "CONNECTION_LOST");
  const exchange = testExchange();
  exchange.doCancel();
  for (const _ of many) as("unknown", await connection.invoke({ ...call, effect: "read" }, exchange));
  await Promise.all(many.map(() => invoke(registry, "bank/pay")));
  as("unknown", await invoke(registry, "bank/pay"));
});

test("a silent change is caught before the next write, while reads and writes at once cost few descriptions", async () => {
  const { peer, registry, connection, seen } = setUp();
  await registry.discover("ann");
  as("ok", await connection.invoke({ ...call, effect: "read" }, testExchange()));
  await Promise.all([invoke(registry, "bank/pay"), invoke(registry, "bank/pay")]);
  expect(seen.splice(0)).toEqual(["describe", "invoke", "describe", "invoke", "invoke"]);
  peer.description = "Pays twice.";
  expect(as("nothing-ran", await invoke(registry, "bank/pay")).problem.code).toBe("QUARANTINED");
  expect(seen).toEqual(["describe"]);
});
