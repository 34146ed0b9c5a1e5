import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { JsonObject } from "../../src/common/json.ts";
import { type Problem, ProblemError } from "../../src/common/problem.ts";
import { connect } from "../../src/communication/connect.ts";
import type { Connection, McpStdioEndpoint, Outcome } from "../../src/communication/types.ts";
import { as, never, testContext, testExchange, until } from "../contract/tools.ts";
import { closing } from "../http/servers.ts";
import { here, linesOf, node, stdio, stdioPeer, write } from "./peers.ts";

function start(...faults: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "hostproof-mcp-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const env = { RECORD: join(folder, "record"), WORDS: join(folder, "words") };
  const context = testContext();
  const connection = closing(connect({ ...node("raw-server.mjs", ...faults), env }, context));
  const heard = (): string[] => linesOf(env.RECORD);
  return {
    env,
    context,
    connection,
    heard,
    pids: () => heard().flatMap((line) => (line.startsWith("launched") ? [Number(line.split(" ")[1])] : [])),
    call: (name: string, args: JsonObject = {}): Promise<Outcome> =>
      connection.invoke(write(name, args), testExchange()),
  };
}

/** A zombie that nobody has reaped counts as ended. */
function isRunning(pid: number): boolean {
  try {
    if (existsSync("/proc/self")) return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).startsWith("Z");
  } catch {
    return false;
  }
}

async function problemOf(connection: Connection, signal = never): Promise<Problem> {
  const described = await closing(connection).describe(signal);
  if (described.ok) throw new Error("It was described.");
  return described.problem;
}

describe("starting", () => {
  test.each(["plain", "aloof"])("a %s server of the older era is started once", async (fault) => {
    const server = start(fault);
    await Promise.all([server.connection.describe(never), server.call("pid").then((outcome) => as("ok", outcome))]);
    expect(server.pids()).toHaveLength(1);
    expect(server.heard().filter((method) => method === "tools/list")).toHaveLength(1);
    expect(server.context.stale).toBe(0);
  });

  test("a server of the stateless era is started once, and runs tasks", async () => {
    const peer = stdioPeer((counts) => node("sdk-server.mjs", "modern", counts));
    onTestFinished(peer.stop);
    const exchange = testExchange();
    const connection = closing(peer.connect(testContext()));
    as("ok", await connection.invoke(write("task", { key: "k", text: "t", size: 0 }), exchange));
    expect(exchange.handles).toHaveLength(1);
    expect(peer.count("launched", "server")).toBe(1);
  });

  test("a server that answers the probe late, and refuses the older handshake, is used all the same", async () => {
    const server = start("slow");
    as("ok", await server.call("pid"));
    expect(server.heard().slice(1)).toEqual(["server/discover", "ping", "initialize", "tools/list", "tools/call"]);
  });

  test("a server that dies of the probe is started again, and not probed after that", async () => {
    const server = start("touchy");
    as("unknown", await server.call("exit"));
    as("ok", await server.call("pid"));
    expect(server.heard().filter((method) => method === "server/discover")).toHaveLength(1);
  });

  test("banners on stdout are logged and skipped, even without a line break", async () => {
    const server = start("banner");
    as("ok", await server.call("pid"));
    expect(server.context.logs).toEqual(
      ["[dotenv] injecting env", '{"level":"info"}', "42", "Listening... "].map((line) => `stdout: ${line}`),
    );
  });

  test.each<[string, McpStdioEndpoint, string, RegExp]>([
    [
      "a missing program",
      stdio("hostproof-no-such-program"),
      "SPAWN_FAILED",
      /"hostproof-no-such-program" was not found/,
    ],
    ["a missing folder", { ...node("-v"), cwd: join(here, "nowhere") }, "SPAWN_FAILED", /nowhere does not exist/],
    ["a folder as the program", stdio(here), "SPAWN_FAILED", /could not be run/],
    ["a NUL in an argument", node("a\0b"), "SPAWN_FAILED", /could not be run/],
    [
      "a death at start",
      node("-e", "console.error('KEY is unset');process.exit(7)"),
      "SERVER_EXITED",
      /code 7.*KEY is unset/s,
    ],
    ["an unknown version", node("raw-server.mjs", "ancient"), "PROTOCOL_VERSION", /1999-01-01/],
  ])("%s is named, and nothing ran", async (_title, endpoint, code, cause) => {
    const outcome = await closing(connect(endpoint, testContext())).invoke(write("pid"), testExchange());
    expect(as("nothing-ran", outcome).problem).toMatchObject({ code, cause: expect.stringMatching(cause) });
  });

  test("a vault that cannot be read starts nothing", async () => {
    const context = testContext();
    const problem = { code: "VAULT_LOCKED", cause: "It is locked.", remedy: "Unlock it." };
    context.vault.env = () => {
      throw new ProblemError(problem);
    };
    expect(await problemOf(connect(node("raw-server.mjs"), context))).toEqual(problem);
  });

  test("a server that never answers is ended when the caller gives up", async () => {
    const [server, patience] = [start("mute"), new AbortController()];
    const problem = problemOf(server.connection, patience.signal);
    await until(() => server.heard().includes("server/discover"));
    patience.abort();
    expect((await problem).code).toBe("ENTITY_UNREACHABLE");
    await until(() => !server.pids().some(isRunning));
  });

  test("the environment is a small base, then the entity's, then the vault's", async () => {
    vi.stubEnv("HOSTPROOF_TEST_SECRET", "ours");
    onTestFinished(() => void vi.unstubAllEnvs());
    const context = testContext();
    context.secrets.env = { TOKEN: "from the vault" };
    const endpoint = { ...stdio("node", "raw-server.mjs"), env: { EMPTY: "", TOKEN: "from the config" } };
    const { output } = as("ok", await closing(connect(endpoint, context)).invoke(write("env"), testExchange()));
    expect(output).toMatchObject({
      PATH: process.env.PATH,
      EMPTY: "",
      TOKEN: "from the vault",
      cwd: realpathSync(here),
    });
    expect(output).not.toHaveProperty("HOSTPROOF_TEST_SECRET");
  });
});

describe("calls", () => {
  test.each(["exit", "closeStdout"])("%s leaves every call in flight unknown, and the next restarts", async (fault) => {
    const server = start();
    const stalled = server.call("stall");
    await until(() => server.heard().includes("tools/call"));
    expect(as("unknown", await server.call(fault)).problem.code).toBe("SERVER_EXITED");
    as("unknown", await stalled);
    expect(server.context.stale).toBe(1);
    const callsAtStale: number[] = [];
    server.context.onStale = () =>
      void callsAtStale.push(server.heard().filter((line) => line === "tools/call").length);
    expect(as("ok", await server.call("pid")).output).toBe(server.pids()[1]);
    expect(callsAtStale).toEqual([2]);
  });

  test("a tool that changed over a restart is not called until it is described again", async () => {
    const server = start();
    await server.connection.describe(never);
    await server.call("exit");
    writeFileSync(server.env.WORDS, "Now it does something else.");
    expect(as("nothing-ran", await server.call("pid")).problem.code).toBe("TOOL_CHANGED");
    expect(server.heard().filter((method) => method === "tools/call")).toHaveLength(1);
    await server.connection.describe(never);
    as("ok", await server.call("pid"));
  });

  test("a reply just before the exit counts, and so does only the first of two", async () => {
    const server = start();
    expect(as("ok", await server.call("twice")).text).toBe("first");
    expect(as("ok", await server.call("lastWords")).text).toBe("bye");
  });

  test("a flood is read past, and only its own call suffers", async () => {
    const server = start();
    const exchange = testExchange();
    const other = server.connection.invoke(write("onCancel", { with: { result: { content: [] } } }), exchange);
    expect(as("rejected", await server.call("flood", { megabytes: 20, isError: false })).problem.code).toBe(
      "OUTPUT_TOO_LARGE",
    );
    as("reported", await server.call("flood", { megabytes: 17, isError: true }));
    exchange.doCancel();
    as("ok", await other);
    expect(server.pids()).toHaveLength(1);
  });

  test.each<[Outcome["kind"], JsonObject]>([
    ["ok", { result: { content: [{ type: "text", text: "paid" }] } }],
    ["unknown", { result: { content: [], isError: true } }],
    ["reported", { result: { content: [], isError: true, _meta: { "hostproof/effect": "none" } } }],
    ["unknown", { error: { code: 0, message: "Request cancelled" } }],
  ])("after a cancel, the server's last word can make a write %s", async (kind, reply) => {
    const [server, exchange] = [start(), testExchange()];
    const pending = server.connection.invoke(write("onCancel", { with: reply }), exchange);
    await until(() => server.heard().includes("tools/call"));
    exchange.doCancel();
    as(kind, await pending);
  });

  test("a canceled read settles without a drop, and the server is told", async () => {
    const [server, exchange] = [start(), testExchange()];
    const pending = server.connection.invoke({ ...write("stall"), effect: "read" }, exchange);
    await until(() => server.heard().includes("tools/call"));
    exchange.doCancel();
    as("unknown", await pending);
    await until(() => server.heard().includes("notifications/cancelled"));
  });

  test("no time-out of ours or the SDK's ends a call", async () => {
    const [server, exchange] = [start(), testExchange()];
    await server.connection.describe(never);
    vi.useFakeTimers();
    const pending = server.connection.invoke(write("onCancel", { with: { result: {} } }), exchange);
    await vi.advanceTimersByTimeAsync(86_400_000).finally(() => vi.useRealTimers());
    exchange.doCancel();
    as("ok", await pending);
  });

  test("a change of the list is passed on, and stderr and log messages are logged", async () => {
    const server = start();
    await server.call("announce");
    expect(server.context.stale).toBe(1);
    await until(() => server.context.logs.length === 2);
    expect(server.context.logs.sort()).toEqual(['info: {"changed":true}', "on stderr"]);
  });

  test("a ping is answered, and sampling is refused", async () => {
    const server = start();
    expect(as("ok", await server.call("request", { method: "ping" })).output).toEqual({});
    expect(as("ok", await server.call("request", { method: "sampling/createMessage" })).output).toMatchObject({
      code: -32601,
    });
  });

  test("a question that several calls could have asked says so, and its answer reaches the right one", async () => {
    const { connection, call, heard } = start();
    const asking = call("request", { method: "elicitation/create", params: { message: "Sure?" } });
    const guessed = call("stall");
    const first = await Promise.race([asking, guessed]);
    const { question, resume } = as("question", first);
    // The server may have asked before it read the second call, but both were in flight.
    expect(question.prompt).toContain("which of its 2 running calls");
    const exchange = testExchange();
    const answered = connection.answer(write("stall"), resume, true, exchange);
    expect(as("ok", await asking).output).toEqual({ action: "accept", content: {} });
    expect(heard()).toContain("response");
    exchange.doDrop();
    as("unknown", await answered);
  });
});

describe("ending", () => {
  test("a well-behaved server leaves when its stdin closes", async () => {
    const server = start();
    await server.call("pid");
    await server.connection.close();
    expect(server.pids().some(isRunning)).toBe(false);
    expect(server.context.stale).toBe(0);
  });

  test("a server behind a wrapper that ignores EOF and SIGTERM is killed", async () => {
    const server = start("wrapper");
    await server.call("pid");
    expect(server.pids().filter(isRunning)).toHaveLength(2);
    await server.connection.close();
    await until(() => !server.pids().some(isRunning));
    expect(server.heard()).toEqual(expect.arrayContaining(["eof", "SIGTERM"]));
  });

  test("a server whose wrapper dies is not left behind", async () => {
    const server = start("wrapper");
    await server.call("pid");
    process.kill(server.pids()[0] as number, "SIGKILL");
    await until(() => !server.pids().some(isRunning));
  });

  async function startHost(): Promise<{ pid: number; nextPid(): Promise<number> }> {
    const host = spawn(process.execPath, ["--import", "tsx", "host-process.mjs"], { cwd: here, detached: true });
    onTestFinished(() => void host.kill("SIGKILL"));
    const lines = createInterface({ input: host.stdout })[Symbol.asyncIterator]();
    return { pid: host.pid as number, nextPid: async () => Number((await lines.next()).value) };
  }

  test("a terminal's Ctrl-C does not reach the server, and the host's exit ends it", async () => {
    const host = await startHost();
    const server = await host.nextPid();
    expect(isRunning(server)).toBe(true);
    process.kill(-host.pid, "SIGINT");
    expect(await host.nextPid()).toBe(server);
    await until(() => !isRunning(server));
  });

  test("a host that is killed outright leaves no server behind", async () => {
    const host = await startHost();
    const server = await host.nextPid();
    expect(isRunning(server)).toBe(true);
    process.kill(host.pid, "SIGKILL");
    await until(() => !isRunning(server));
  });
});
