// The protocols' libraries call JSON.parse and JSON.stringify themselves. So exact numbers pass through them masked:
// they are masked as text comes in, and unmasked as it goes out.
import { Transform } from "node:stream";
import type { RequestHandler, Response } from "express";
import { type Json, mask, unmask, unmaskText } from "../../common/json.ts";

/** For any plain data that is handed to a library, or taken from one. */
export const masked = <T>(value: T): T => mask(value as Json) as T;
export const unmasked = <T>(value: T): T => unmask(value as Json) as T;

/** The libraries write each message whole, so no mask lies across two writes. */
export const unmaskReplies: RequestHandler = (_request, response, next) => {
  const write = response.write.bind(response) as (...args: unknown[]) => boolean;
  response.write = (chunk: string | Uint8Array, ...rest: unknown[]) =>
    write(
      typeof chunk === "string"
        ? unmaskText(chunk)
        : Buffer.from(unmaskText(Buffer.from(chunk).toString("latin1")), "latin1"),
      ...rest,
    );
  response.json = (body): Response => {
    if (!response.get("Content-Type")) response.type("json");
    return response.send(unmaskText(JSON.stringify(body)));
  };
  next();
};

/** Applies `change` to whole lines. A line that grows past `bytesMax` is passed on as it is, for its reader to refuse. */
export function mapLines(change: (line: string) => string, bytesMax = Number.POSITIVE_INFINITY): Transform {
  let held: Buffer[] = [];
  let heldBytes = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const end = chunk.lastIndexOf("\n") + 1;
      if (end > 0) {
        const lines = Buffer.concat([...held, chunk.subarray(0, end)])
          .toString()
          .split("\n");
        this.push(lines.map(change).join("\n"));
        [held, heldBytes] = [[], 0];
      }
      held.push(chunk.subarray(end));
      heldBytes += chunk.length - end;
      if (heldBytes > bytesMax) this.push(Buffer.concat(held.splice(0)));
      done();
    },
  });
}
