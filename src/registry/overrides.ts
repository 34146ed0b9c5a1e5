import { matchesPattern } from "../common/capability.ts";
import type { Override } from "./types.ts";

export type Overrides = readonly (readonly [pattern: string, override: Override])[];

const specificity = (pattern: string): number =>
  pattern.includes("*") ? pattern.replaceAll("*", "").length : Number.MAX_SAFE_INTEGER;

/** Field by field: an exact id wins, then the pattern with more fixed characters, then the one written later. */
export function overrideLookup(overrides: Overrides): (id: string) => Override {
  const ordered = overrides.toSorted(([a], [b]) => specificity(a) - specificity(b));
  return (id) => {
    const fields = ordered.flatMap(([pattern, override]) =>
      matchesPattern(pattern, id) ? Object.entries(override) : [],
    );
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  };
}
