import { randomUUID } from "node:crypto";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import type { Json, JsonObject } from "../../src/common/json.ts";
import type { Call, Connection, ConnectionContext } from "../../src/communication/types.ts";
import { as, expectProblem, never, stored, type TestContext, testContext, testExchange, until } from "./tools.ts";

/**
 * What a peer does. Each behaviour gets `{ key, text, size }`, and first counts `started` under `key`.
 * "Pays" means: counts `paid` under `key`. A peer needs only those that its features name, and the first five.
 *
 * - `echo`      returns the structured result `{ text }`.
 * - `pay`       pays, then returns `{ text }`.
 * - `fail`      reports a failure whose words hold "out of stock".
 * - `big`       pays, then returns `{ text }` with `size` letters.
 * - `stall`     never ends by itself. Told to stop, in whatever way the protocol has, it counts `stopped`.
 * - `crash`     (link) pays, then dies or cuts the connection, with no reply and no task id given.
 * - `stubborn`  (lateSuccess) waits until it is told to stop, then pays all the same and returns `{ text }`.
 * - `progress`  (progress) reports the progress "halfway", then returns `{ text }`.
 * - `ask`       (question) asks "Which colour?" for a string, then pays and returns `{ text: ANSWER }`. Refused, it fails.
 * - `task`      (task) becomes a task, waits for `release(key)`, pays, returns `{ text }`. Canceled, it counts `stopped`.
 * - `meta`      (meta) returns `{ text }` with the value of "example.org/trace" in the call's metadata.
 */
export type Behaviour =
  "echo" | "pay" | "fail" | "big" | "stall" | "crash" | "stubborn" | "progress" | "ask" | "task" | "meta";

export type Count = "started" | "paid" | "stopped";

/**
 * `link`: there is a link that can be down or cut. `auth`: see `Peer.connect`.
 * `durableQuestion`: a new connection can answer a question; without it questions are live.
 */
export type Feature = "link" | "auth" | "lateSuccess" | "progress" | "question" | "durableQuestion" | "task" | "meta";

export interface Peer {
  /**
   * A new connection. `down` (link): to the like of this peer where nothing listens, or which cannot start.
   * `guarded` (auth): to this peer behind a check that refuses calls without `Authorization: Bearer sesame`.
   */
  connect(context: ConnectionContext, variant?: "down" | "guarded"): Connection;
  /** The call of a behaviour, where the protocol does not take the name and arguments as they are. */
  call?(behaviour: Behaviour, args: JsonObject): Pick<Call, "name" | "args">;
  /** The answer to `ask`, where it is not the bare string. */
  answer?(colour: string): Json;
  /** What really happened, as the peer counted it. */
  count(what: Count, key: string): number | Promise<number>;
  release?(key: string): void | Promise<void>;
  stop(): Promise<void>;
}

export interface Harness {
  name: string;
  features: Feature[];
  /** One peer serves all the tests, so it must outlive `crash`, or start again on demand. */
  start(): Promise<Peer>;
}

/** What every adapter of the Communication Layer must do. */
export function contractSuite({ name, features, start }: Harness): void {
  describe(`contract: ${name}`, () => {
    let peer: Peer;
    let shared: Connection;
    let opened: Connection[] = [];

    function open(context: TestContext = testContext(), variant?: "down" | "guarded"): Connection {
      const connection = peer.connect(context, variant);
      opened.push(connection);
      return connection;
    }

    function prepare(behaviour: Behaviour, given: JsonObject = {}): Call & { count(what: Count): Promise<number> } {
      const args = { key: randomUUID(), text: "hello", size: 0, ...given };
      return {
        ...(peer.call?.(behaviour, args) ?? { name: behaviour, args }),
        effect: behaviour === "echo" ? "read" : "write",
        actionId: args.key,
        count: async (what) => peer.count(what, args.key),
      };
    }

    const has = (feature: Feature): boolean => features.includes(feature);
    const testWith = (feature: Feature, title: string, body: () => Promise<void>): void => {
      if (has(feature)) test(title, body);
    };
    const blue = (): Json => peer.answer?.("blue") ?? "blue";

    beforeAll(async () => {
      peer = await start();
      shared = peer.connect(testContext());
    });
    afterEach(async () => {
      await Promise.all(opened.map((connection) => connection.close()));
      opened = [];
    });
    afterAll(async () => {
      await shared?.close();
      await peer?.stop();
    });

    test("describes what the peer offers", async () => {
      const described = await shared.describe(never);
      if (!described.ok) throw new Error(described.problem.cause);
      const names = described.profile.offers.map((offer) => offer.name);
      expect(names).toEqual(expect.arrayContaining([prepare("echo").name, prepare("pay").name]));
    });

    test("returns the structured result, whatever the text holds", async () => {
      const text = 'a "quote", \\ \n\t${{ x }} é 日本 🙂';
      const outcome = as("ok", await shared.invoke(prepare("echo", { text }), testExchange()));
      expect(outcome.output).toEqual({ text });
      expect(typeof outcome.text).toBe("string");
    });

    test("keeps concurrent calls apart, and each takes effect once", async () => {
      const calls = Array.from({ length: 20 }, (_, index) => prepare("pay", { text: `n${index}` }));
      const outcomes = await Promise.all(calls.map((call) => shared.invoke(call, testExchange())));
      expect(outcomes.map((outcome) => as("ok", outcome).output)).toEqual(calls.map((_, n) => ({ text: `n${n}` })));
      for (const call of calls) expect(await call.count("paid")).toBe(1);
    });

    test("a failure that the peer reports is reported, in its words, and not resent", async () => {
      const call = prepare("fail");
      expect(as("reported", await shared.invoke(call, testExchange())).problem.cause).toContain("out of stock");
      expect(await call.count("started")).toBe(1);
    });

    test("an oversized result is rejected, and the connection goes on", async () => {
      const call = prepare("big", { size: 150_000 });
      as("rejected", await shared.invoke(call, testExchange()));
      expect(await call.count("paid")).toBe(1);
      as("ok", await shared.invoke(prepare("big", { size: 10_000 }), testExchange()));
    });

    // The caller checks this for a function, which is spared the cost of a signal.
    testWith("link", "a call that is canceled beforehand is not sent", async () => {
      const [call, exchange] = [prepare("pay"), testExchange()];
      exchange.doCancel();
      as("nothing-ran", await shared.invoke(call, exchange));
      as("ok", await shared.invoke(prepare("echo"), testExchange()));
      expect(await call.count("started")).toBe(0);
    });

    test("a cancel reaches the peer, and never claims that nothing ran", async () => {
      const [call, exchange] = [prepare("stall"), testExchange()];
      const pending = shared.invoke(call, exchange);
      await until(() => call.count("started"));
      exchange.doCancel();
      await until(() => call.count("stopped"));
      exchange.doDrop();
      expect(["reported", "unknown"]).toContain((await pending).kind);
      as("ok", await shared.invoke(prepare("echo"), testExchange()));
    });

    test("a dropped call is unknown at once", async () => {
      const [call, exchange] = [prepare("stall"), testExchange()];
      const pending = shared.invoke(call, exchange);
      await until(() => call.count("started"));
      exchange.doDrop();
      as("unknown", await pending);
      expect(await call.count("started")).toBe(1);
    });

    test("closing leaves a call in flight unknown, and sends no later one", async () => {
      const [connection, call, late] = [open(), prepare("stall"), prepare("pay")];
      const pending = connection.invoke(call, testExchange());
      await until(() => call.count("started"));
      await connection.close();
      as("unknown", await pending);
      as("nothing-ran", await connection.invoke(late, testExchange()));
      expect(await late.count("started")).toBe(0);
    });

    test("a handle or a resume that makes no sense is unknown, and sends no call", async () => {
      const call = prepare("pay");
      for (const junk of [null, "x", { version: 999 }]) {
        as("unknown", await shared.reattach(call, junk, testExchange()));
        as("unknown", await shared.answer(call, junk, "yes", testExchange()));
        as("unknown", await shared.abandon(call, junk, testExchange()));
      }
      expect(await call.count("started")).toBe(0);
    });

    testWith("link", "nothing ran when the peer is down", async () => {
      as("nothing-ran", await open(testContext(), "down").invoke(prepare("pay"), testExchange()));
    });

    testWith("link", "a link lost after the effect is unknown, is not resent, and is made again", async () => {
      const [connection, call] = [open(), prepare("crash")];
      as("unknown", await connection.invoke(call, testExchange()));
      as("ok", await connection.invoke(prepare("echo"), testExchange()));
      expect(await call.count("paid")).toBe(1);
    });

    testWith("auth", "a refusal asks for a sign-in, and a new credential takes effect", async () => {
      const context = testContext();
      const [connection, call] = [open(context, "guarded"), prepare("pay")];
      const { problem } = as("nothing-ran", await connection.invoke(call, testExchange()));
      expectProblem(problem);
      expect(problem.code).toBe("AUTH_REQUIRED");
      context.secrets.headers = { Authorization: "Bearer sesame" };
      as("ok", await connection.invoke(call, testExchange()));
      expect(await call.count("paid")).toBe(1);
    });

    testWith("lateSuccess", "a success after a cancel is a success", async () => {
      const [call, exchange] = [prepare("stubborn"), testExchange()];
      const pending = shared.invoke(call, exchange);
      await until(() => call.count("started"));
      exchange.doCancel();
      expect(as("ok", await pending).output).toEqual({ text: "hello" });
      expect(await call.count("paid")).toBe(1);
    });

    testWith("progress", "passes progress on", async () => {
      const exchange = testExchange();
      as("ok", await shared.invoke(prepare("progress"), exchange));
      expect(exchange.progress.map(({ message }) => message)).toContain("halfway");
    });

    testWith("meta", "carries the call's metadata", async () => {
      const call = { ...prepare("meta"), meta: { "example.org/trace": "t-1" } };
      expect(as("ok", await shared.invoke(call, testExchange())).output).toEqual({ text: "t-1" });
    });

    testWith("question", "passes a question on, and the answer back", async () => {
      const call = prepare("ask");
      const { question, resume } = as("question", await shared.invoke(call, testExchange()));
      expect(question.prompt).toContain("Which colour?");
      expect(question.live ?? false).toBe(!has("durableQuestion"));
      expect(await call.count("paid")).toBe(0);
      const outcome = await shared.answer(call, stored(resume), blue(), testExchange());
      expect(as("ok", outcome).output).toEqual({ text: "blue" });
      expect(await call.count("paid")).toBe(1);
    });

    testWith("question", "an abandoned question has no effect", async () => {
      const [call, exchange] = [prepare("ask"), testExchange()];
      const { resume } = as("question", await shared.invoke(call, exchange));
      // A task that is canceled does not say how far it had got.
      as(
        exchange.handles.length > 0 ? "unknown" : "reported",
        await shared.abandon(call, stored(resume), testExchange()),
      );
      expect(await call.count("paid")).toBe(0);
    });

    testWith("question", "another connection can answer a question, unless it is live", async () => {
      const [first, call] = [open(), prepare("ask")];
      const { resume } = as("question", await first.invoke(call, testExchange()));
      await first.close();
      const outcome = await open().answer(call, stored(resume), blue(), testExchange());
      as(has("durableQuestion") ? "ok" : "unknown", outcome);
      expect(await call.count("paid")).toBe(has("durableQuestion") ? 1 : 0);
    });

    testWith("task", "names a task at once, and another connection follows it to its end", async () => {
      const [first, call, exchange] = [open(), prepare("task"), testExchange()];
      const pending = first.invoke(call, exchange);
      await until(() => exchange.handles.length);
      exchange.doDrop();
      as("unknown", await pending);
      await first.close();
      const followed = open().reattach(call, exchange.handles[0] ?? null, testExchange());
      await peer.release?.(call.actionId);
      expect(as("ok", await followed).output).toEqual({ text: "hello" });
      expect([await call.count("started"), await call.count("paid")]).toEqual([1, 1]);
    });

    testWith("task", "another connection can cancel a task", async () => {
      const [call, exchange, canceled] = [prepare("task"), testExchange(), testExchange()];
      const pending = shared.invoke(call, exchange);
      await until(() => exchange.handles.length);
      exchange.doDrop();
      await pending;
      canceled.doCancel();
      // It had begun, and nothing says how far it got.
      as("unknown", await open().reattach(call, exchange.handles[0] ?? null, canceled));
      await until(() => call.count("stopped"));
      expect(await call.count("paid")).toBe(0);
    });

    testWith("task", "a task on a peer that is down is unknown", async () => {
      const [call, exchange] = [prepare("task"), testExchange()];
      const pending = shared.invoke(call, exchange);
      await until(() => exchange.handles.length);
      as("unknown", await open(testContext(), "down").reattach(call, exchange.handles[0] ?? null, testExchange()));
      await peer.release?.(call.actionId);
      as("ok", await pending);
    });
  });
}
