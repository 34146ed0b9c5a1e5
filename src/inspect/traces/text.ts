import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { constants, createGunzip } from "node:zlib";
import { encodingOf } from "../../common/document.ts";
import { messageOf, ProblemError } from "../../common/problem.ts";
import { traceLimits } from "../../limits/traces.ts";

async function* bytesOf(file: string): AsyncGenerator<Buffer> {
  const chunks = createReadStream(file, { highWaterMark: traceLimits.chunkBytes })[Symbol.asyncIterator]();
  // The first bytes are looked at in passing, since a pipe cannot be read twice.
  const { value: first } = await chunks.next();
  if (!first) return;
  async function* whole(): AsyncGenerator<Buffer> {
    yield first;
    yield* chunks;
  }
  if (first[0] !== 0x1f || first[1] !== 0x8b) return yield* whole();
  // An archive that was cut off gives what it holds. Errors come out of the stream that is read.
  const gunzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: traceLimits.chunkBytes });
  yield* pipeline(Readable.from(whole()), gunzip, () => {});
}

/** A file's text, a piece at a time: UTF-8 or UTF-16, gzipped or not. */
export async function* textOf(file: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const bytes of bytesOf(file)) {
      decoder ??= new TextDecoder(encodingOf(bytes));
      yield decoder.decode(bytes, { stream: true });
    }
  } catch (error) {
    const cause = `This file cannot be read: ${messageOf(error)}.`;
    throw new ProblemError({ code: "TRACE_UNREADABLE", cause, remedy: "Give the path of a readable file.", file });
  }
}
