// n8n reads a workflow with JSON.parse, which takes what our own documents may not hold, such as a repeated key.
import { createScanner } from "jsonc-parser";
import { encodingOf, type Locate, type ParsedDocument } from "../../../common/document.ts";
import { placeAt } from "../../../common/document-parts.ts";
import type { Json } from "../../../common/json.ts";
import { workflowLimits } from "../../../limits/workflows.ts";

/** No finding is placed inside these, and they hold most of a large file. */
const unplaced = new Set<string | number>(["parameters", "pinData", "staticData"]);

/** Where each key and item starts, by its path. Of a repeated key the last counts. Undefined if it nests too deep. */
function offsetsIn(text: string): Map<string, number> | undefined {
  const offsets = new Map<string, number>();
  const path: (string | number)[] = [];
  let placedDepth = Number.POSITIVE_INFINITY;
  let startsMember = false;
  const scanner = createScanner(text, true);
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const offset = scanner.getTokenOffset();
    const char = text[offset];
    if (char === "}" || char === "]") path.pop();
    else if (startsMember && path.length <= placedDepth) {
      const previous = path.pop();
      const key = typeof previous === "number" ? previous + 1 : scanner.getTokenValue();
      path.push(key);
      offsets.set(JSON.stringify(path), offset);
      placedDepth = unplaced.has(key) ? path.length : workflowLimits.placedDepth;
    }
    const opens = char === "{" || char === "[";
    if (opens && path.push(char === "[" ? -1 : "") > workflowLimits.jsonDepth) return undefined;
    startsMember = opens || char === ",";
  }
  return offsets;
}

/** Undefined if it is not plain JSON: `parseDocument` then reads it, or says what is wrong. */
export function parseAsN8n(bytes: Uint8Array, file: string): ParsedDocument | undefined {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  const offsets = offsetsIn(text);
  if (!offsets) return undefined;
  const locate: Locate = (path) => {
    const offset = offsets.get(JSON.stringify(path));
    return offset === undefined && path.length > 0 ? locate(path.slice(0, -1)) : placeAt(text, file, offset ?? 0);
  };
  return { value, locate };
}
