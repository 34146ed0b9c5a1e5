// A task's artifacts, put together from snapshots and streamed pieces.
import type { Artifact, Part } from "@a2a-js/sdk";
import { isThought } from "./parts.ts";

interface Entry {
  /** Each run of parts is one part of the result: several only for the chunks of a file. */
  runs: Part[][];
  bytes: number;
  /** The agent has sent its last chunk. */
  closed: boolean;
}

export class Artifacts {
  /** The agent has given one, whatever became of it. */
  given = false;
  /** They outgrew the limit, and are lost. */
  overflowed = false;
  bytes = 0;
  /** An artifact that lacks an id is kept under its position. */
  #entries = new Map<string | number, Entry>();
  readonly #bytesMax: number;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  /** More of one may be yet to come. */
  get open(): boolean {
    return [...this.#entries.values()].some(({ closed }) => !closed);
  }

  /** The parts of each, with each file whole. */
  get parts(): Part[][] {
    return [...this.#entries.values()].map(({ runs }) => runs.map(joined));
  }

  /** Takes a snapshot's. Some agents stream artifacts without storing them, so an empty list takes nothing away. */
  replaceAll(artifacts: Artifact[]): void {
    if (artifacts.length === 0) return;
    const streamed = this.#entries;
    this.#entries = new Map();
    this.bytes = 0;
    for (const artifact of artifacts) this.#put(artifact.artifactId || this.#entries.size, artifact, "stored", true);
    for (const [key, { bytes }] of this.#entries) {
      // Only the stream showed which parts were chunks.
      const same = streamed.get(key);
      if (same?.bytes === bytes && same.runs.some((run) => run.length > 1)) {
        this.#entries.set(key, { ...same, closed: true });
      }
    }
  }

  update(artifact: Artifact, append: boolean, lastChunk: boolean): void {
    const position = Math.max(0, this.#entries.size - (append ? 1 : 0));
    this.#put(artifact.artifactId || position, artifact, append ? "appended" : "replacing", lastChunk);
  }

  #put(key: string | number, artifact: Artifact, how: "stored" | "appended" | "replacing", closed: boolean): void {
    this.given = true;
    const before = this.#entries.get(key);
    const entry = (how !== "replacing" && before) || { runs: [], bytes: String(key).length, closed: true };
    this.bytes -= before?.bytes ?? 0;
    const parts = isThought(artifact) ? [] : artifact.parts;
    for (const [index, part] of parts.entries()) {
      const run = entry.runs.at(-1);
      const follows = how === "appended" && index === 0 && !entry.closed;
      if (run?.[0] && isChunkOf(run[0], part, follows)) run.push(part);
      else entry.runs.push([part]);
      entry.bytes += sizeOf(part);
    }
    entry.closed = closed;
    this.bytes += entry.bytes;
    this.#entries.set(key, entry);
    this.overflowed ||= this.bytes > this.#bytesMax;
    // The result is lost by now, but the task's end is still worth waiting for.
    if (this.overflowed) this.#entries.clear();
  }
}

/**
 * `follows`: the stream appended the part to an open artifact. A stored artifact does not say that, so there a chunk
 * shows itself by the name of the file before it, or by having neither a name nor a type after a file that has.
 */
function isChunkOf(first: Part, part: Part, follows: boolean): boolean {
  if (first.content?.$case !== "raw" || part.content?.$case !== "raw") return false;
  if (part.mediaType && part.mediaType !== first.mediaType) return false;
  if (part.filename) return part.filename === first.filename;
  return follows || (!part.mediaType && Boolean(first.filename || first.mediaType));
}

function joined(run: Part[]): Part {
  const first = run[0] as Part;
  if (run.length === 1) return first;
  return { ...first, content: { $case: "raw", value: Buffer.concat(run.map(({ content }) => content?.value)) } };
}

function sizeOf({ content, metadata, filename, mediaType }: Part): number {
  const [bytes, value] = content?.$case === "raw" ? [content.value.length] : [0, content?.value];
  return bytes + JSON.stringify([value, metadata, filename, mediaType]).length;
}
