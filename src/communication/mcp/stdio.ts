import { existsSync } from "node:fs";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { replyBytesMax } from "../../limits/remote.ts";
import { failure } from "../failure.ts";
import { codeOf } from "../link.ts";
import { jsonIn } from "../output.ts";
import type { ConnectionContext, McpStdioEndpoint } from "../types.ts";
import { type Child, startChild } from "./child.ts";
import { LastWords } from "./last-words.ts";
import { Lines } from "./lines.ts";
import { closedLink } from "./problems.ts";
import { within } from "./waits.ts";
import type { RpcReply, Wire, WireEvents } from "./wire.ts";

function cannotStart({ command, cwd }: McpStdioEndpoint, entity: string, error: unknown): Problem {
  const code = codeOf(error);
  const [why, remedy] = !existsSync(cwd)
    ? [`its working folder ${cwd} does not exist`, "Create the folder, or correct cwd."]
    : code === "ENOENT"
      ? [`the program "${command}" was not found`, "Install it or give its full path, and put arguments in args."]
      : [`"${command}" could not be run (${code})`, "Check that it is executable, and its args and env."];
  return { code: "SPAWN_FAILED", cause: `${entity} cannot start: ${why}.`, remedy };
}

const isMessage = (value: Json | undefined): value is JsonObject =>
  isObject(value) && (value.jsonrpc === "2.0" || ("id" in value && ("result" in value || "error" in value)));

/** The messages in a line. A banner that lacks its line break shares a line with the first one. */
function messagesIn(line: string): { messages: JsonObject[]; noise: string } {
  for (const start of [0, line.search(/\{\s*"(jsonrpc|id|result|error|method)"/)]) {
    const messages = start < 0 ? [] : [jsonIn(line.slice(start))].flat().filter(isMessage);
    if (messages.length > 0) return { messages, noise: line.slice(0, start) };
  }
  return { messages: [], noise: line };
}

/**
 * A server that we start, with one message on each line of its stdin and stdout. The SDK's stdio transport is not used:
 * it signals only the direct child, so a server behind npx outlives it, and one oversized line fails every call.
 */
export function openStdio(endpoint: McpStdioEndpoint, context: ConnectionContext, events: WireEvents): Wire {
  const { entity } = context;
  let child: Child | undefined;
  let ending: Promise<Problem> | undefined;
  const lastWords = new LastWords();

  function log(line: string, prefix = ""): void {
    // A line is left out rather than cut, as half a secret would escape redaction.
    const text = prefix + (line.length > mcpLimits.logLineChars ? "[a line too long to show]" : line);
    context.log(text);
    lastWords.add(text);
  }
  const stderr = new Lines(mcpLimits.logLineChars, (line, cut) => log(cut ? "[a line too long to show]" : line));
  const stdout = new Lines(replyBytesMax(context.outputBytesMax), (line, oversized) => {
    const { messages, noise } = messagesIn(line);
    if (noise) log(noise, "stdout: ");
    for (const message of messages) events.message(message, { oversized });
  });

  function end(why: () => Promise<Problem>): void {
    if (ending) return;
    ending = Promise.resolve().then(why);
    events.spent();
    void ending.then(events.closed);
  }

  function listen({ process: server }: Child): void {
    const drained = new Promise((resolve) => server.once("close", resolve));
    // Its last reply may still be in the pipe, which a grandchild may also hold open for ever.
    const died = async (): Promise<Problem> => {
      await within(drained, mcpLimits.drainMs);
      stdout.flush();
      stderr.flush();
      const { exitCode, signalCode } = server;
      const how = signalCode
        ? `was ended by ${signalCode}`
        : exitCode === null
          ? "closed its pipe"
          : `exited with code ${exitCode}`;
      return {
        code: "SERVER_EXITED",
        cause: `${entity} ${how}.${lastWords.quote}`,
        remedy: "Check its command. All that it printed is in the data folder's logs.",
      };
    };
    server.on("error", (error) => end(async () => cannotStart(endpoint, entity, error)));
    if (server.pid === undefined) return;
    server.on("exit", () => end(died));
    server.stdin.on("error", () => end(died));
    server.stdout.on("data", (chunk: Buffer) => stdout.add(chunk)).on("close", () => end(died));
    server.stderr.on("data", (chunk: Buffer) => stderr.add(chunk));
  }

  const secrets = context.vault.env();
  try {
    child = startChild(endpoint, secrets);
    listen(child);
  } catch (error) {
    queueMicrotask(() => end(async () => cannotStart(endpoint, entity, error)));
  }

  return {
    kind: "stdio",
    async send(message): Promise<RpcReply | undefined> {
      if (ending) return failure("unsent", await ending);
      if (child?.process.pid !== undefined) child.process.stdin.write(`${stringifyJson(message)}\n`);
      return undefined;
    },
    async close(): Promise<void> {
      ending ??= Promise.resolve(closedLink(entity));
      await child?.stop();
      for (const pipe of child?.process.stdio ?? []) pipe?.destroy();
    },
  };
}
