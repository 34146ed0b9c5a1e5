import type { Flags } from "../flags.ts";
import { withSession } from "../session.ts";

export function settle([run = "", step = "", outcome = ""]: string[], flags: Flags): Promise<number> {
  return withSession(flags, {}, async ({ host, finish }) => {
    await finish(await host.settle(run, step, outcome as "done", { user: flags.user }));
    return 0;
  });
}
