// For local models, which are often small, and for which a repair takes long and seldom helps.
import type { CapabilityLookup } from "../../common/capability.ts";
import type { JsonObject } from "../../common/json.ts";
import type { Draft, DraftStep } from "./draft.ts";
import { mendPaths } from "./paths.ts";
import { mapStrings } from "./references.ts";

/** "each" over a text means over the things that it lists. Adds the step that reads them to `steps`. */
function listFor(each: string, steps: DraftStep[]): string {
  const source = steps.find(({ id }) => id === /^steps\.(\w+)(?:\.text)?$/.exec(each)?.[1]);
  if (!source) return each;
  if (source.each || source.call === "host/extract") return `steps.${source.id}.output`;
  const id = `items${steps.length}`;
  const schema = { type: "array", items: { type: "string" } };
  const text = `\${{ steps.${source.id}.text }}`;
  steps.push({ id, call: "host/extract", with: { text, schema, instructions: "The name of every item, and no more" } });
  return `steps.${id}.output`;
}

/** Mends what has only one meaning: paths, and a reference to itself or to no step where just one read comes before. */
export function mendDraft(draft: Draft, lookup: CapabilityLookup, words: string): Draft {
  if (!draft.steps) return draft;
  const changes = (call: string): boolean => lookup(call)?.effect !== "read";
  const ids = new Set(draft.steps.map(({ id }) => id));
  const earlier: DraftStep[] = [];
  for (const step of draft.steps) {
    const [read, ...others] = earlier.filter(({ call }) => !changes(call));
    const aimed = mapStrings(step.with, (text) =>
      text.replace(/(?<=\$\{\{ *steps\.)\w+/g, (id) =>
        read && others.length === 0 && (id === step.id || !ids.has(id)) ? read.id : id,
      ),
    ) as JsonObject;
    const each = step.each && listFor(step.each, earlier);
    earlier.push({ ...step, each, with: mendPaths({ ...step, with: aimed }, { earlier, changes, words }) });
  }
  return { ...draft, steps: earlier };
}
