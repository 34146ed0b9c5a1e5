// For local models, which are often small, and for which a repair takes long and seldom helps.
import type { CapabilityLookup } from "../../common/capability.ts";
import type { JsonObject } from "../../common/json.ts";
import type { Draft, DraftStep } from "./draft.ts";
import { mendPaths } from "./paths.ts";
import { mapStrings } from "./references.ts";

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
    earlier.push({ ...step, with: mendPaths({ ...step, with: aimed }, { earlier, changes, words }) });
  }
  return { ...draft, steps: earlier };
}
