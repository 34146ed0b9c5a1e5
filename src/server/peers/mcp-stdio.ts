import { type StdioServerHandle, StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { maskText, unmaskText } from "../../common/json.ts";
import { peerLimits } from "../../limits/peers.ts";
import { mapLines } from "./exact.ts";
import { createMcpServer, type McpOptions } from "./mcp-server.ts";

export function serveMcpOnStdio(options: McpOptions): StdioServerHandle {
  const maxBufferSize = peerLimits.stdioMessageBytes;
  const input = process.stdin.pipe(mapLines(maskText, maxBufferSize));
  const output = mapLines(unmaskText);
  output.pipe(process.stdout);
  const transport = new StdioServerTransport(input, output, { maxBufferSize });
  return serveStdio(() => createMcpServer(options), { transport });
}
