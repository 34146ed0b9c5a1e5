// JSON text in pieces, for a document that may be too large to hold as one string or to write in one turn.
import { isContainer, stringifyJson } from "./json.ts";

const pieceChars = 64 * 1024;

/** What is left of `room` once `value` is written, roughly. It stops counting below zero. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value === "string") return room - value.length - 2;
  if (!isContainer(value)) return room - 8;
  let left = room - 2;
  for (const part of Array.isArray(value) ? value : Object.values(value)) {
    left = roomAfter(part, left - 8);
    if (left < 0) break;
  }
  return left;
}

function* fragmentsOf(value: unknown, indent: number, margin: string): Generator<string> {
  if (!isContainer(value) || roomAfter(value, pieceChars) >= 0) {
    const text = stringifyJson(value, indent);
    yield indent > 0 ? text.replaceAll("\n", margin) : text;
    return;
  }
  const isList = Array.isArray(value);
  const inner = margin + " ".repeat(indent);
  let lead = isList ? "[" : "{";
  for (const [key, part] of isList ? value.entries() : Object.entries(value)) {
    if (part === undefined && !isList) continue;
    yield lead + inner + (isList ? "" : `${JSON.stringify(key)}:${indent > 0 ? " " : ""}`);
    yield* fragmentsOf(part, indent, inner);
    lead = ",";
  }
  yield (lead === "," ? margin : lead) + (isList ? "]" : "}");
}

/** Joined, the pieces are what `stringifyJson` gives for plain data. No string in it is split. */
export function* jsonPieces(value: unknown, indent = 0): Generator<string> {
  let piece = "";
  for (const fragment of fragmentsOf(value, indent, indent > 0 ? "\n" : "")) {
    piece += fragment;
    if (piece.length < pieceChars) continue;
    yield piece;
    piece = "";
  }
  if (piece) yield piece;
}
