// The SDK's two HTTP transports, with a `fetch` that makes up for what they would lose.
import { StreamResponse } from "@a2a-js/sdk";
import { JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import type { EventSourceMessage } from "eventsource-parser";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { maskText, unmaskText } from "../../common/json.ts";
import { errorReplyOf } from "./faults.ts";
import { isOldProtobuf, type Route } from "./route.ts";
import { cardFor, keepAppend, type Transports } from "./wire.ts";

export function httpTransports(route: Route, fetch: typeof globalThis.fetch): Transports {
  // The SDK appends paths to the address, so the query is put back on each request.
  const address = route.url.origin + route.url.pathname;
  const fetchImpl: typeof fetch = async (input, init) => {
    const url = new URL(String(input));
    for (const [name, value] of route.url.searchParams) url.searchParams.append(name, value);
    const response = await fetch(url, typeof init?.body === "string" ? { ...init, body: unmaskText(init.body) } : init);
    if (!response.ok) throw errorReplyOf(response, await response.text());
    if (!response.body) return response;
    if (new Headers(init?.headers).get("accept") !== "text/event-stream") {
      return new Response(maskText(await response.text()), response);
    }
    const textOf = ({ event = "message", data }: EventSourceMessage): string => {
      const json = maskText(data).replace(/[\r\n]/g, " ");
      return `event: ${event}\ndata: ${isOldProtobuf(route) ? withAppend(json) : json}\n\n`;
    };
    const headers = { "content-type": "text/event-stream" };
    // Some agents answer a request for a stream with one plain reply, which the SDK would throw away.
    const type = response.headers.get("content-type") ?? "";
    if (/json/.test(type)) return new Response(textOf({ data: await response.text() }), { headers });
    if (!/^text\/event-stream/i.test(type)) return response;
    const events = response.body
      .pipeThrough(new TextDecoderStream())
      // Some agents leave out the blank line after their last event.
      .pipeThrough(new TransformStream({ flush: (text) => text.enqueue("\n\n") }))
      .pipeThrough(new EventSourceParserStream())
      .pipeThrough(new TransformStream({ transform: (event, out) => out.enqueue(Buffer.from(textOf(event))) }));
    return new Response(events, { headers });
  };
  const options = { fetchImpl, legacyCompat: { enabled: true } };
  const factory =
    route.binding === "jsonrpc" ? new JsonRpcTransportFactory(options) : new RestTransportFactory(options);
  const made = factory.create(address, cardFor(address, factory.protocolName, route)).then((transport) => {
    if (route.binding === "jsonrpc" || route.version === "0.3") return transport;
    // The SDK's own version prints an event that it cannot parse, secrets and all.
    return Object.assign(transport, {
      _processSseEventData: (data: string) => StreamResponse.fromJSON(JSON.parse(data)),
    });
  });
  return () => made;
}

function withAppend(json: string): string {
  if (!json.includes('"append"')) return json;
  const event = JSON.parse(json);
  keepAppend(event.artifactUpdate ?? event.artifact_update ?? {});
  return JSON.stringify(event);
}
