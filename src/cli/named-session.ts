// The session of the gateway that a command was given.
import type { SessionRow } from "../store/sessions.ts";
import type { Journals } from "../store/store.ts";
import { type Flags, usageError } from "./flags.ts";
import { cleanLine, note, paint } from "./output.ts";

export async function findSession(
  { sessions }: Journals,
  id: string,
  { user }: Flags,
): Promise<SessionRow | undefined> {
  const own = async (wanted: string): Promise<SessionRow[]> =>
    (await sessions.find(wanted)).filter((session) => (user ?? session.user) === session.user);
  const found = await own(id);
  if (found.length > 1) {
    const users = found.map((session) => session.user).join(", ");
    throw usageError(`Several users have a session "${id}": ${users}.`, "Say whose, with --user.");
  }
  if (found[0] && (await own(`${id}~2`)).length > 0)
    note(paint("dim", `This is the first session named ${cleanLine(id)}. "hostproof sessions" lists the later ones.`));
  return found[0];
}
