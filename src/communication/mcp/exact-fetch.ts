// The SDK's transports call `JSON.parse` and `JSON.stringify` themselves, so exact numbers pass through them masked.
import { maskText, unmaskText } from "../../common/json.ts";
import type { Fetch } from "./oauth.ts";

const [lineFeed, carriageReturn] = [0x0a, 0x0d];

/** A line of an event that holds JSON, as the old transport's `endpoint` does not. No JSON token spans two lines. */
const jsonLine = /(?<![^\r\n])data:[ \t]*(?:[-\d"[\]{},:]|true|false|null)[^\r\n]*/g;

/** Masks each piece of a body as soon as it is whole: the lines of an event stream, or else all of it. */
function masking(isEventStream: boolean): TransformStream<Uint8Array, Uint8Array> {
  let held: Uint8Array[] = [];
  function release(): Uint8Array {
    const text = Buffer.concat(held).toString();
    held = [];
    return Buffer.from(isEventStream ? text.replace(jsonLine, maskText) : maskText(text));
  }
  return new TransformStream({
    transform(chunk, controller) {
      const end = isEventStream ? Math.max(chunk.lastIndexOf(lineFeed), chunk.lastIndexOf(carriageReturn)) + 1 : 0;
      held.push(chunk.subarray(0, end));
      if (end > 0) controller.enqueue(release());
      held.push(chunk.subarray(end));
    },
    flush: (controller) => controller.enqueue(release()),
  });
}

/** Give the transport that uses this `mask`ed messages, and `unmask` those that it hands back. */
export const withExactNumbers =
  (fetch: Fetch): Fetch =>
  async (target, init) => {
    const response = await fetch(
      target,
      typeof init?.body === "string" ? { ...init, body: unmaskText(init.body) } : init,
    );
    if (!response.body) return response;
    const isEventStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
    const body = response.body.pipeThrough(masking(isEventStream));
    return Object.defineProperty(new Response(body, response), "url", { value: response.url });
  };
