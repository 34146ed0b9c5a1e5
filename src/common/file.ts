// Files as values. Plans and journals hold a small description of a file, and the store holds its bytes, once.
import { hash as digest } from "node:crypto";
import { isContainer, isObject, type Json } from "./json.ts";

/** A file as a plan sees it. `type` is a media type, `size` is in bytes, and `hash` is their SHA-256 in hex. */
export type FileValue = { name: string; type: string; size: number; hash: string };

/** A file with its bytes, on its way to or from a peer. */
export interface Attachment {
  file: FileValue;
  bytes: Uint8Array;
}

/** The bytes of the files among some arguments, by hash. */
export type FileBytes = ReadonlyMap<string, Uint8Array>;

export function attachmentOf(bytes: Uint8Array, about: { name?: string; type?: string } = {}): Attachment {
  const file = { name: about.name || "file", type: about.type || "application/octet-stream" };
  return { file: { ...file, size: bytes.length, hash: digest("sha256", bytes) }, bytes };
}

/** By its shape alone. Only a value whose hash is that of one of its run's files stands for bytes. */
export const isFileValue = (value: unknown): value is FileValue =>
  isObject(value) &&
  typeof value.hash === "string" &&
  typeof value.name === "string" &&
  typeof value.type === "string" &&
  typeof value.size === "number" &&
  Object.keys(value).length === 4;

/** The file that a value stands for. Nothing for data that merely looks like one. */
export function attachmentAt(value: Json | undefined, files: FileBytes | undefined): Attachment | undefined {
  const bytes = files && isFileValue(value) ? files.get(value.hash) : undefined;
  return bytes && { file: value as FileValue, bytes };
}

/** Whatever has the shape of a file, at any depth. */
export function fileValuesIn(value: Json | undefined): FileValue[] {
  if (isFileValue(value)) return [value];
  return isContainer(value) ? Object.values(value).flatMap(fileValuesIn) : [];
}
