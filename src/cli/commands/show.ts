import type { Flags } from "../flags.ts";
import { withSession } from "../session.ts";

export function show([run = ""]: string[], flags: Flags): Promise<number> {
  return withSession(flags, { offline: true }, async ({ host, finish }) =>
    finish(await host.show(run, flags.json ? {} : { valueBytesMax: 0 }), { whole: true }),
  );
}
