import type { Flags } from "../flags.ts";
import { withSession } from "../session.ts";

export function answer([run = "", wait = "", value = ""]: string[], flags: Flags): Promise<number> {
  return withSession(flags, {}, async ({ host, attend, finish }) =>
    finish(await attend((attendance) => host.answer(run, wait, value, { ...attendance, user: flags.user }))),
  );
}
