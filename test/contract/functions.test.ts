import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { attachmentOf } from "../../src/common/file.ts";
import { connect } from "../../src/communication/connect.ts";
import type { Call, Exchange, HostFunction, Outcome } from "../../src/communication/types.ts";
import { ExactNumber, Refused } from "../../src/index.ts";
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
        throw new Refused("out of stock");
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
  const invoke = (
    run: HostFunction["run"],
    more: Partial<Call> = {},
    exchange: Exchange = testExchange(),
  ): Promise<Outcome> =>
    connect({ kind: "functions", functions: { f: { run } } }, testContext()).invoke(
      { name: "f", args: {}, effect: "write", actionId: "a", ...more },
      exchange,
    );

  test.each([
    [undefined, null],
    ["12", "12"],
    [{ at: new Date(0), gone: undefined }, { at: "1970-01-01T00:00:00.000Z" }],
    [
      [5n, 2n ** 60n],
      [5, new ExactNumber("1152921504606846976")],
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
    await invoke((given) => given.list.push(2), { args });
    expect(args).toEqual({ list: [1] });
  });

  const pdf = attachmentOf(Buffer.from([0x25, 0xff, 0]), { name: "a.pdf", type: "application/pdf" });
  const bare = attachmentOf(pdf.bytes).file;

  test("bytes and blobs are files, at any depth", async () => {
    const bytes = new Uint8Array(pdf.bytes);
    expect(await invoke(() => Buffer.from(bytes))).toEqual({
      kind: "ok",
      output: bare,
      text: "",
      files: [{ file: bare, bytes }],
    });
    const named = new File([bytes], "a.pdf", { type: "application/pdf" });
    const { output, files } = as("ok", await invoke(() => ({ a: [named], b: new Map([["c", bytes.buffer]]) })));
    expect(output).toEqual({ a: [pdf.file], b: { c: bare } });
    expect(files?.map(({ file }) => file)).toEqual([pdf.file, bare]);
    as("rejected", await invoke(() => Buffer.alloc(100_001)));
  });

  test("a file that is given has its bytes, and returning it passes it on unchanged", async () => {
    const call = { args: { docs: [pdf.file] }, files: new Map([[pdf.file.hash, pdf.bytes]]) };
    const run: HostFunction["run"] = ({ docs: [doc] }) => ({
      doc,
      hex: doc.bytes.toString("hex"),
      wiped: doc.bytes.fill(0).length,
    });
    const { output, files } = as("ok", await invoke(run, call));
    expect(output).toEqual({ doc: pdf.file, hex: "25ff00", wiped: 3 });
    expect(files).toEqual([{ file: pdf.file, bytes: Buffer.from("25ff00", "hex") }]);
  });

  test("no signal is read for a function that reads none", async () => {
    const read: (string | symbol)[] = [];
    const exchange = new Proxy(testExchange(), { get: (_, key) => void read.push(key) });
    as("ok", await invoke(() => 1, {}, exchange));
    expect(read).toEqual(["whenDropped"]);
  });

  test.each([
    ["unknown", new Error("stopped")],
    ["reported", new Refused("timed out before paying")],
  ] as const)("a function that sees a cancel is %s if it throws %o", async (kind, error) => {
    const exchange = testExchange();
    const run: HostFunction["run"] = (_, context) => {
      exchange.doCancel();
      if ({ ...context }.signal.aborted) throw error;
    };
    as(kind, await invoke(run, {}, exchange));
  });

  test("what every object inherits is no function", async () => {
    expect(as("nothing-ran", await invoke(() => 1, { name: "constructor" })).problem.code).toBe("UNKNOWN_TOOL");
  });

  test("a function is a write unless it says otherwise", async () => {
    const functions = { a: { run: () => 1 }, b: { effect: "read" as const, run: () => 1 } };
    const described = await connect({ kind: "functions", functions }, testContext()).describe(never);
    expect(described).toMatchObject({ profile: { offers: [{ effect: "write" }, { effect: "read" }] } });
  });
});
