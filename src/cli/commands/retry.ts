import type { Flags } from "../flags.ts";
import { withSession } from "../session.ts";

export function retry([run = ""]: string[], flags: Flags): Promise<number> {
  return withSession(flags, {}, async ({ host, attend, finish }) =>
    finish(await attend((attendance) => host.retry(run, attendance))),
  );
}
