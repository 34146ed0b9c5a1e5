// Runs the conformance tool's server scenarios, on loopback.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";
import { bearer } from "../../test/peers/hosts.ts";

export const preload = (name) => ["--import", fileURLToPath(new URL(`${name}.mjs`, import.meta.url))];

/** The tool cannot send a token. This adds one, and passes on all else as it is, Host and Origin too. */
export async function withToken(url, finished) {
  const proxy = createServer((asked, answer) => {
    const options = { method: asked.method, headers: { ...asked.headers, ...bearer() } };
    const passed = request(url + asked.url, options, (reply) => {
      answer.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(answer);
    });
    asked.pipe(passed.on("error", () => answer.destroy()));
    answer.on("close", () => passed.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  finished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

/** Gives all that the tool prints. */
export function testServer(url, ...flags): Promise<string> {
  if (!process.env.MCP_CONFORMANCE) throw new Error("This suite needs scripts/with-conformance.sh.");
  const tool = [...preload("node20"), ...preload("loopback"), process.env.MCP_CONFORMANCE];
  return new Promise((resolve) =>
    execFile(
      process.execPath,
      [...tool, "server", "--url", url, "--timeout", "100000", ...flags],
      (_error, stdout, stderr) => resolve(stripVTControlCharacters(stdout + stderr)),
    ),
  );
}
