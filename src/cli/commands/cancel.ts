import type { Flags } from "../flags.ts";
import { withSession } from "../session.ts";

export function cancel([run = "", step]: string[], flags: Flags & { undo?: boolean }): Promise<number> {
  return withSession(flags, {}, async ({ host, attend, finish }) =>
    finish(await attend((attendance) => host.cancel(run, step, { ...attendance, undo: flags.undo }))),
  );
}
