import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/communication/connect.ts";
import type { HostFunction, Outcome } from "../../src/communication/types.ts";
import { type Count, contractSuite } from "./suite.ts";
import { as, never, testContext, testExchange } from "./tools.ts";

contractSuite({
  name: "functions",
  features: ["lateSuccess"],
  async start() {
    const seen: string[] = [];
    type Args = { key: string; text: string; size: number };
    const note = (what: Count, { key }: Args): void => void seen.push(`${what} ${key}`);
    const pay = (args: Args, text = args.text): unknown => {
      note("paid", args);
      return { text };
    };
    const behave = (run: (args: Args, signal: AbortSignal) => unknown): HostFunction => ({
      run(args, { signal }) {
        note("started", args);
        return run(args, signal);
      },
    });
    const functions = {
      echo: behave(({ text }) => ({ text })),
      pay: behave((args) => pay(args)),
      big: behave((args) => pay(args, "x".repeat(args.size))),
      fail: behave(() => {
        throw new Error("out of stock");
      }),
      stall: behave(async (args, signal) => {
        await once(signal, "abort");
        note("stopped", args);
        throw signal.reason;
      }),
      stubborn: behave((args, signal) => once(signal, "abort").then(() => pay(args))),
    };
    return {
      connect: (context) => connect({ kind: "functions", functions }, context),
      count: (what, key) => seen.filter((line) => line === `${what} ${key}`).length,
      stop: async () => {},
    };
  },
});

describe("functions", () => {
  const invoke = (run: HostFunction["run"], name = "f", args = {}): Promise<Outcome> =>
    connect({ kind: "functions", functions: { f: { run } } }, testContext()).invoke(
      { name, args, effect: "write", actionId: "a" },
      testExchange(),
    );

  test.each([
    [undefined, null],
    ["12", "12"],
    [{ at: new Date(0), gone: undefined }, { at: "1970-01-01T00:00:00.000Z" }],
    [
      [5n, 2n ** 60n],
      [5, "1152921504606846976"],
    ],
    [new Map([["a", new Set([1])]]), { a: [1] }],
  ])("%o becomes JSON", async (value, output) => {
    expect(as("ok", await invoke(() => value)).output).toEqual(output);
  });

  test("a result that JSON cannot hold is rejected, since the function ran", async () => {
    const loop: unknown[] = [];
    loop.push(loop);
    const deep = JSON.parse(`${"[".repeat(500)}${"]".repeat(500)}`);
    for (const value of [loop, { total: Number.NaN }, deep]) as("rejected", await invoke(() => value));
  });

  test("a function cannot change the caller's arguments", async () => {
    const args = { list: [1] };
    await invoke((given) => given.list.push(2), "f", args);
    expect(args).toEqual({ list: [1] });
  });

  test("what every object inherits is no function", async () => {
    expect(as("nothing-ran", await invoke(() => 1, "constructor")).problem.code).toBe("UNKNOWN_TOOL");
  });

  test("a function is a write unless it says otherwise", async () => {
    const functions = { a: { run: () => 1 }, b: { effect: "read" as const, run: () => 1 } };
    const described = await connect({ kind: "functions", functions }, testContext()).describe(never);
    expect(described).toMatchObject({ profile: { offers: [{ effect: "write" }, { effect: "read" }] } });
  });
});
