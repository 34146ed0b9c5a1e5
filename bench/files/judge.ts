import type { Run } from "../../src/journal/run.ts";
import type { Case, Files } from "./case.ts";

export type Ending = Pick<Run, "status" | "output" | "response"> & { question?: string };

/** The paths whose state is not what `changes` asks for. */
export function wrongFiles(before: Files, after: Files, changes: Case["changes"] = {}): string[] {
  return Object.keys({ ...before, ...after, ...changes }).filter((path) => {
    const [wanted, text] = [changes[path], after[path]];
    if (wanted === undefined) return text !== before[path];
    if (wanted === null || text === undefined) return wanted !== null || text !== undefined;
    return typeof wanted === "string" ? text.trim() !== wanted.trim() : !wanted.test(text.trim());
  });
}

/** What is wrong, if anything. A failure never counts as a decline, nor a decline as a question. */
export function judge(
  { kind, changes, shows = [] }: Case,
  ending: Ending,
  before: Files,
  after: Files,
): string | undefined {
  const wanted = kind === "ambiguous" ? "waiting" : kind === "impossible" ? "declined" : "completed";
  if (ending.status !== wanted) return `${ending.status}, not ${wanted}`;
  const wrong = wrongFiles(before, after, changes);
  if (wrong.length > 0) return `wrong: ${wrong.join(", ")}`;
  const unseen = shows.filter((text) => !JSON.stringify(ending.output ?? null).includes(text));
  return unseen.length > 0 ? `not shown: ${unseen.join(", ")}` : undefined;
}
