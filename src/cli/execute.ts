import { messageOf, type Problem, ProblemError } from "../common/problem.ts";
import { flush, note, printJson, printProblems, reserveStdout } from "./output.ts";

/** What the command line asked for. */
export type Invocation =
  | { name: string; args: string[]; flags: object }
  /** Help, or the version. */
  | { document: object; text: string }
  | { misuse: string; of: string | undefined };

type Handler = (args: string[], flags: object) => Promise<number>;

function usageProblem(message: string, command: string | undefined): Problem {
  const [first = "", hint] = message.replace(/^error: /, "").split("\n(Did you mean ");
  const help = `See \`hostproof ${command ? `${command} ` : ""}--help\`.`;
  return {
    code: "USAGE",
    cause: `${first.charAt(0).toUpperCase()}${first.slice(1).replace(/\.?$/, ".")}`,
    remedy: hint ? `Did you mean ${hint.replace(/\)$/, "")} ${help}` : help,
  };
}

async function dispatch(invocation: Invocation): Promise<number> {
  if ("misuse" in invocation) throw new ProblemError(usageProblem(invocation.misuse, invocation.of));
  if ("document" in invocation) {
    printJson(invocation.document);
    return 0;
  }
  const { name, args, flags } = invocation;
  const handlers: Record<string, Handler> = await import(`./commands/${name}.ts`);
  return await (handlers[name] as Handler)(args, flags);
}

function report(error: unknown, json: boolean): number {
  const expected = error instanceof ProblemError;
  const problems = expected
    ? error.problems
    : [
        {
          code: "INTERNAL",
          cause: `hostproof stopped on an unexpected error: ${messageOf(error)}`,
          remedy: "`hostproof runs` shows what was left unfinished. HOSTPROOF_DEBUG=1 prints details for a bug report.",
        },
      ];
  printProblems(problems);
  if (process.env.HOSTPROOF_DEBUG && error instanceof Error) note(error.stack);
  if (json) printJson({ problems });
  return expected ? 2 : 1;
}

/** Leaves once the output is out, whatever sockets or timers a library still holds. */
async function leave(code: number): Promise<never> {
  await flush();
  process.exit(code);
}

/** Runs a command, prints what it throws, and ends the process. */
export async function execute(invocation: Invocation, json: boolean): Promise<never> {
  if (json) reserveStdout();
  process.on("uncaughtException", (error) => void leave(report(error, json)));
  return await leave(await dispatch(invocation).catch((error) => report(error, json)));
}
