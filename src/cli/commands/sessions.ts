import { gatewayLimits } from "../../limits/gateway.ts";
import type { Flags } from "../flags.ts";
import { cleanLine, paint, print, printJson, table } from "../output.ts";
import { withSession } from "../session.ts";

export function sessions(_: string[], flags: Flags & { limit?: number }): Promise<number> {
  return withSession(flags, { offline: true }, async ({ host: { store } }) => {
    const listed = [];
    for (const row of await store.sessions.list(flags.limit ?? gatewayLimits.sessionsListed)) {
      listed.push({
        session: row.id,
        user: row.user,
        ended: await store.sessions.hasEnded(row, Date.now()),
        calls: (await store.dialogue(row.user, row.id)).length,
        started: new Date(row.startedAt).toISOString(),
        used: new Date(row.activeAt).toISOString(),
      });
    }
    const heads = ["SESSION", "USER", "STATUS", "CALLS", "LAST USED"].map((head) => paint("dim", head));
    const rows = listed.map(({ session, user, ended, calls, used }) => [
      cleanLine(session),
      cleanLine(user),
      ended ? "ended" : "open",
      String(calls),
      used,
    ]);
    if (flags.json) printJson({ sessions: listed });
    else print(rows.length > 0 ? table([heads, ...rows]) : "No agent has called through the gateway yet.");
    return 0;
  });
}
