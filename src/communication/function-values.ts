// How a step's values look to a function, and how a function's result becomes one.
import { isAnyArrayBuffer } from "node:util/types";
import { type Attachment, attachmentAt, attachmentOf, type FileBytes, fileValuesIn } from "../common/file.ts";
import { copyOf, type Json, type JsonObject, jsonOf } from "../common/json.ts";
import { mcpLimits } from "../limits/mcp.ts";

/** A copy, so that a function cannot change a retry's. Each file gains `bytes`, which JSON does not see. */
export function argumentsFor(args: JsonObject, files: FileBytes | undefined): JsonObject {
  const copy = copyOf(args);
  for (const file of files?.size ? fileValuesIn(copy) : []) {
    const bytes = files?.get(file.hash);
    if (bytes) Object.defineProperty(file, "bytes", { value: Buffer.from(bytes) });
  }
  return copy;
}

function blobOf(value: object): Blob | undefined {
  if (value instanceof Blob) return value;
  if (isAnyArrayBuffer(value)) return new Blob([new Uint8Array(value)]);
  return value instanceof Uint8Array || value instanceof DataView ? new Blob([value]) : undefined;
}

/** A file's bytes, and the empty mapping that stands in its place until they are read. */
type Slot = [blob: Blob, place: object];

function withSlots(value: unknown, slots: Slot[], depth: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth > mcpLimits.outputDepth) throw new Error(`it holds itself, or nests over ${mcpLimits.outputDepth} levels`);
  const blob = blobOf(value);
  if (blob) {
    const place = {};
    slots.push([blob, place]);
    return place;
  }
  if (typeof (value as { toJSON?: unknown }).toJSON === "function") return value;
  const before = slots.length;
  const inner = (item: unknown): unknown => withSlots(item, slots, depth + 1);
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, inner);
  const entries = (value instanceof Map ? [...value] : Object.entries(value)).map(([key, item]) => [key, inner(item)]);
  return slots.length === before ? value : Object.fromEntries(entries);
}

/** A function's result as JSON, with its files: its bytes and blobs, and those of `given` that it passes on. */
export async function resultFrom(
  value: unknown,
  given: FileBytes | undefined,
): Promise<{ output: Json; files: Attachment[] }> {
  const slots: Slot[] = [];
  const plain = withSlots(value, slots, 0);
  if (slots.length === 0 && !given?.size) return { output: jsonOf(plain), files: [] };
  const known = new Map(given);
  for (const [blob, place] of slots) {
    const about = { name: blob instanceof File ? blob.name : undefined, type: blob.type };
    const { file, bytes } = attachmentOf(new Uint8Array(await blob.arrayBuffer()), about);
    Object.assign(place, file);
    known.set(file.hash, bytes);
  }
  const output = jsonOf(plain);
  return { output, files: fileValuesIn(output).flatMap((file) => attachmentAt(file, known) ?? []) };
}
