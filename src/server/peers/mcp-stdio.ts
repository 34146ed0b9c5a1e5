import { PassThrough } from "node:stream";
import type { JSONRPCMessage } from "@modelcontextprotocol/server";
import { type StdioServerHandle, StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { maskText, unmaskText } from "../../common/json.ts";
import { peerLimits } from "../../limits/peers.ts";
import { mapLines } from "./exact.ts";
import { createMcpServer, type McpOptions } from "./mcp-server.ts";

/** Tells when each reply has left this process. */
class Transport extends StdioServerTransport {
  readonly #awaited = new Map<unknown, (isDelivered: boolean) => void>();

  readonly delivery: McpOptions["delivery"] = ({ mcpReq: { id, signal } }) =>
    new Promise<boolean>((resolve) => {
      this.#awaited.set(id, resolve);
      signal.addEventListener("abort", () => resolve(false));
    }).finally(() => this.#awaited.delete(id));

  override send(message: JSONRPCMessage): Promise<void> {
    const tell = "method" in message ? undefined : this.#awaited.get(message.id);
    // The SDK's own write says nothing of whether it arrived.
    return new Promise((resolve) => {
      process.stdout.write(`${unmaskText(JSON.stringify(message))}\n`, (error) => {
        tell?.(!error);
        resolve();
      });
    });
  }
}

export function serveMcpOnStdio(options: Omit<McpOptions, "delivery">): StdioServerHandle {
  const maxBufferSize = peerLimits.stdioMessageBytes;
  const input = process.stdin.pipe(mapLines(maskText, maxBufferSize));
  const transport = new Transport(input, new PassThrough(), { maxBufferSize });
  // Not spread: reading `service` starts it.
  const all = Object.assign(options, { delivery: transport.delivery });
  return serveStdio(({ era }) => createMcpServer(Object.assign(all, { subscribes: era === "legacy" })), { transport });
}
