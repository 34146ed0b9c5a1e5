import { ProblemError } from "../../common/problem.ts";
import { localUser } from "../../common/user.ts";
import { checkUser } from "../../host/start.ts";
import { answererOf } from "../../policy/approvers.ts";
import { type Flags, usageError } from "../flags.ts";
import { note } from "../output.ts";
import { approvalsTogether, waitLines } from "../screen/waits.ts";
import { readUnseen } from "../secret-input.ts";
import { withSession } from "../session.ts";

type AnswerFlags = Flags & { decline?: boolean; reason?: string; all?: string; upTo?: string };

async function readValue(given: string | undefined, { decline }: AnswerFlags): Promise<string | null> {
  if (decline && given !== undefined) throw usageError("--decline takes no answer.", "Keep one or the other.");
  if (decline) return null;
  const value = given ?? (await readUnseen("Your answer"));
  if (given !== undefined || value) return value as string;
  throw usageError("No answer was given.", "Put it after the wait's id, type it at the prompt, or pipe it in.");
}

/** After a no, the commands that are suggested leave out --yes: a retry with it would send the refused call unasked. */
function sessionFlags(flags: AnswerFlags, value: string | null, waits: string): AnswerFlags {
  if (!flags.yes || value?.toLowerCase() !== "no") return flags;
  note(`Answering no to ${waits}. --yes approves only the other writes that a model planned.`);
  return { ...flags, yes: undefined };
}

const numberOf = (wait: string): number => Number(wait.slice(1));

/** Only what is open as the command begins is answered, and it is printed first. */
function answerAll(id: string, { all = "", upTo, ...flags }: AnswerFlags): Promise<number> {
  if (!/^(yes|no)$/i.test(all))
    throw usageError(`--all takes yes or no, not "${all}".`, "Write --all yes or --all no.");
  if (upTo !== undefined && !/^w\d+$/.test(upTo))
    throw usageError(`--up-to takes a wait's id, not "${upTo}".`, "Name the last one that you saw, such as w3.");
  return withSession(sessionFlags(flags, all, "the open approvals"), {}, async ({ host, attend, finish }) => {
    const { user, reason, yes } = flags;
    const answerer = answererOf(host.settings.users, checkUser(host.settings, user ?? localUser));
    const run = await host.show(id, { valueBytesMax: 0 });
    const open = approvalsTogether(run, answerer).filter((wait) => !upTo || numberOf(wait.id) <= numberOf(upTo));
    if (open.length === 0) {
      const cause = `Run ${run.run} has no open approval that --all can answer for ${answerer.user}. Nothing was changed.`;
      const remedy = `A repeat, a question or an outcome is answered by its id: see "hostproof show ${run.run}".`;
      throw new ProblemError({ code: "WAIT_CLOSED", cause, remedy });
    }
    note([`Answering ${all.toLowerCase()} to:`, ...open.map((wait) => waitLines(wait).join("\n")), ""].join("\n"));
    const ids = open.map((wait) => wait.id);
    return finish(await attend((attendance) => host.answer(run.run, ids, all, { ...attendance, user, reason, yes })));
  });
}

export async function answer([run = "", wait, given]: string[], flags: AnswerFlags): Promise<number> {
  if (flags.all !== undefined) {
    if (wait === undefined && !flags.decline) return answerAll(run, flags);
    throw usageError("--all takes no wait and no --decline.", `Write "hostproof answer ${run} --all yes".`);
  }
  if (wait === undefined || flags.upTo !== undefined)
    throw usageError("Name one wait, or give --all.", `"hostproof show ${run}" lists what the run waits for.`);
  const value = await readValue(given, flags);
  return await withSession(sessionFlags(flags, value, wait), {}, async ({ host, attend, finish }) =>
    finish(
      await attend((attendance) =>
        host.answer(run, wait, value, { ...attendance, user: flags.user, reason: flags.reason, yes: flags.yes }),
      ),
    ),
  );
}
