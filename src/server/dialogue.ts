import { serverLimits } from "../limits/server.ts";
import { loadListedRun, readPart } from "../orchestrator/reading.ts";
import type { Journals } from "../store/store.ts";
import type { DialogueTurn } from "./api-types.ts";

/** The last requests of the dialogue that a run is part of, oldest first, and how many came before those. */
export async function dialogueOf(journals: Journals, id: string): Promise<{ turns: DialogueTurn[]; earlier: number }> {
  const [first] = await readPart(journals, id, 0, 1);
  const { user = "", session } = first?.facts?.start ?? {};
  const all = session === undefined ? [id] : await journals.dialogue(user, session);
  const turns: DialogueTurn[] = [];
  for (const one of all.slice(-serverLimits.turnsListed)) {
    const row = await journals.row(one);
    if (!row) continue;
    const { run, status, started, request, dryRun, response, summary } = await loadListedRun(journals, row);
    turns.push({ run, status, started, request, dryRun, response, summary });
  }
  return { turns, earlier: all.length - turns.length };
}
