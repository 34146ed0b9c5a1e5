import { distance } from "fastest-levenshtein";

/** ` Did you mean "x"?` for a near miss, else nothing. Made to be appended to a remedy. */
export function didYouMean(word: string, known: Iterable<string>): string {
  let best: string | undefined;
  let allowed = Math.max(2, Math.floor(word.length / 4));
  for (const candidate of known) {
    if (Math.abs(candidate.length - word.length) > allowed) continue;
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits > allowed || edits >= word.length) continue;
    best = candidate;
    allowed = edits - 1;
  }
  return best === undefined ? "" : ` Did you mean "${best}"?`;
}
