// What only A2A has, against agents on the official SDK.
import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { attachmentOf } from "../../src/common/file.ts";
import type { JsonObject } from "../../src/common/json.ts";
import { ExactNumber } from "../../src/common/number.ts";
import type { Call } from "../../src/communication/types.ts";
import { brief } from "../apis/calls.ts";
import { as, stored, testExchange, until } from "../contract/tools.ts";
import { open } from "./scripted.ts";
import { modes, type SdkAgent, startSdkAgent } from "./sdk-agent.ts";

// The SDK's server prints each error that it sends.
vi.spyOn(console, "error").mockImplementation(() => {});

describe.each(modes)("A2A $version over $transport, streaming $streaming", ({ version, transport, streaming }) => {
  let agent: SdkAgent;
  beforeAll(async () => {
    agent = await startSdkAgent(version, streaming);
  });
  afterAll(() => agent.stop());

  function begin(name: string, data: JsonObject = {}, files?: Call["files"]) {
    const key = randomUUID();
    const call: Call = { name, args: { data: { key, text: "hello", ...data } }, files, effect: "write", actionId: key };
    const [connection, exchange] = [open(agent.url, { transport }), testExchange()];
    return {
      key,
      exchange,
      pending: connection.invoke(call, exchange),
      count: (what: string): number => agent.counts.get(what, key),
      answer: async (asked: Awaited<ReturnType<typeof connection.invoke>>, value: string) =>
        connection.answer(call, stored(as("question", asked).resume), value, testExchange()),
    };
  }

  test("a task outlives the loss of every connection", async () => {
    const { key, exchange, pending, count } = begin("task");
    await until(() => exchange.handles.length);
    agent.cut();
    agent.release(key);
    expect(as("ok", await pending).output).toEqual({ text: "hello" });
    expect([count("started"), count("paid")]).toEqual([1, 1]);
  });

  test("a cancel from before the task had a name reaches it", async () => {
    const { key, exchange, pending, count } = begin("late");
    await until(() => count("started"));
    exchange.doCancel();
    agent.release(key);
    expect(brief(await pending)).toBe("unknown CANCELED");
    expect([count("stopped"), count("paid")]).toEqual([1, 0]);
  });

  test("a question can be asked again in the same words", async () => {
    const { pending, answer, count } = begin("ask");
    const again = await answer(await pending, "?");
    expect(as("question", again).question.prompt).toBe("Which colour?");
    expect(as("ok", await answer(again, "blue")).output).toEqual({ text: "blue" });
    expect([count("started"), count("paid")]).toEqual([1, 1]);
  });

  test("auth-required asks for a sign-in, and what the person types is not sent", async () => {
    const { pending, answer } = begin("login");
    expect(as("question", await pending).question).toEqual({ prompt: "Sign in at the bank", signIn: true });
    const { output } = as("ok", await answer(await pending, "my password"));
    expect(output).toEqual({ text: "I have signed in. Please continue." });
  });

  test("an agent that goes on by itself after a sign-in gets no second message", async () => {
    const { key, pending, answer, count } = begin("resumes");
    const asked = await pending;
    agent.release(key);
    await until(() => count("paid"));
    expect(as("ok", await answer(asked, "yes")).output).toEqual({ text: "by itself" });
    expect(count("paid")).toBe(1);
  });

  test("chunks are joined, a redraft replaces, and a bare message is a result", async () => {
    expect(as("ok", await begin("chunks").pending).output).toEqual({ total: 42 });
    expect(as("ok", await begin("redraft").pending).output).toBe("final");
    expect(as("ok", await begin("bare").pending).output).toBe("just a message");
  });

  const carriesFiles = version === "1.0" || transport === "jsonrpc";

  test.runIf(carriesFiles)("a file within the data goes as a part, and comes back as the same bytes", async () => {
    const { file, bytes } = attachmentOf(Buffer.from([0, 255, 254, 1]), { name: "a.pdf", type: "application/pdf" });
    const result = as("ok", await begin("reflect", { docs: [file] }, new Map([[file.hash, bytes]])).pending);
    expect(result.output).toMatchObject({ docs: [file] });
    expect(result.files).toMatchObject([{ file, bytes }]);
  });

  // The SDK's protobuf forms of 0.3 have no file names, and in a stored artifact only those tell chunks from files.
  test.runIf(streaming || carriesFiles)("chunks of bytes are one file", async () => {
    expect(as("ok", await begin("download").pending).files).toMatchObject([{ bytes: Buffer.from([0, 1, 255]) }]);
  });

  test.runIf(transport === "grpc")("a number that a double would change is not sent", async () => {
    const { pending, count } = begin("echo", { id: new ExactNumber("1234567890123456789") });
    expect(as("nothing-ran", await pending).problem.cause).toContain('"data.id"');
    expect(count("started")).toBe(0);
  });

  test("a rejection as the first state proves that nothing ran, and silence proves nothing", async () => {
    expect(brief(await begin("reject").pending)).toBe("nothing-ran AGENT_REFUSED");
    const { pending, count } = begin("mute");
    as("unknown", await pending);
    expect(count("started")).toBe(1);
  });

  test("a skill that the card lacks is not asked for", async () => {
    const { pending, count } = begin("launch");
    expect([brief(await pending), count("started")]).toEqual(["nothing-ran UNKNOWN_CAPABILITY", 0]);
  });
});
