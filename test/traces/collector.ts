import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Takes OTLP over HTTP on loopback, and keeps each request as a line, as the Collector's file exporter does. */
export async function startCollector() {
  const lines: string[] = [];
  const server = createServer(async (request, response) => {
    lines.push(`${await text(request)}\n`);
    response.setHeader("content-type", "application/json").end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1/traces`;
  const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http/json" };
  return { url, env, file: () => lines.join("") };
}
