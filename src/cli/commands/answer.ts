import { type Flags, usageError } from "../flags.ts";
import { readUnseen } from "../secret-input.ts";
import { withSession } from "../session.ts";

type AnswerFlags = Flags & { decline?: boolean; reason?: string };

async function readValue(given: string | undefined, { decline }: AnswerFlags): Promise<string | null> {
  if (decline && given !== undefined) throw usageError("--decline takes no answer.", "Keep one or the other.");
  if (decline) return null;
  const value = given ?? (await readUnseen("Your answer"));
  if (given !== undefined || value) return value as string;
  throw usageError("No answer was given.", "Put it after the wait's id, type it at the prompt, or pipe it in.");
}

export async function answer([run = "", wait = "", given]: string[], flags: AnswerFlags): Promise<number> {
  const value = await readValue(given, flags);
  return await withSession(flags, {}, async ({ host, attend, finish }) =>
    finish(
      await attend((attendance) =>
        host.answer(run, wait, value, { ...attendance, user: flags.user, reason: flags.reason }),
      ),
    ),
  );
}
