import { parseDocument } from "../../common/document.ts";
import { mapLeaves } from "../../common/json.ts";
import { ExactNumber } from "../../common/number.ts";
import { type Candidate, workflowsIn } from "./index.ts";
import { isN8nExport } from "./n8n/export.ts";
import { parseAsN8n } from "./n8n/json.ts";

/** The workflows of a JSON or YAML file. Throws `ProblemError` if it is neither. */
export function workflowsInDocument(bytes: Uint8Array, file: string): Candidate[] {
  const plain = parseAsN8n(bytes, file);
  const found = plain ? workflowsIn(plain.value, plain.locate) : [];
  if (found.length > 0 && found.every(({ value }) => isN8nExport(value))) return found;
  const { value, locate } = parseDocument(bytes, file);
  // Nothing is computed here, so a long number can only be a name.
  const named = mapLeaves(value, (leaf) => (leaf instanceof ExactNumber ? leaf.text : leaf));
  return workflowsIn(named, locate);
}
