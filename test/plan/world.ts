// A real host over functions, for tests that follow a plan or a rule from its text to the calls that are made.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { parseDocument } from "../../src/common/document.ts";
import { createHost, type HostOptions, type Plan, Refused, type Run, type RunOptions } from "../../src/index.ts";
import { project } from "../support/cli.ts";

export const yaml = (text: string) => parseDocument(text, "test.yaml").value as never;

const reads = ["bank/accounts", "web/fetch", "advisor/risk", "advisor2/risk", "crm/export"];
const writes = ["bank/transfer", "bank/release", "bank2/transfer", "mail/send", "chat/post"];

/**
 * Each capability returns its `reply` argument, or else all of them. One that is named in the argument `fail` reports
 * a failure, and one named in `hang` never answers.
 */
export async function world(config = "", files: Record<string, unknown> = {}, options: HostOptions = {}) {
  const { dir } = project({ "hostproof.yaml": config, ...files });
  const calls: { id: string; args: Record<string, unknown> }[] = [];
  const functions = Object.fromEntries(
    [...reads, ...writes].map((id) => {
      const run = async (args) => {
        calls.push({ id, args });
        if ([args.fail].flat().includes(id)) throw new Refused("No.");
        return args.hang === id ? new Promise(() => {}) : (args.reply ?? args);
      };
      return [id, { effect: reads.includes(id) ? "read" : "write", run } as const];
    }),
  );
  const host = await createHost({
    config: join(dir, "hostproof.yaml"),
    functions,
    limits: { backoff: "0ms" },
    ...options,
  });
  onTestFinished(() => host.close());
  return {
    host,
    /** The capabilities called so far, in order. */
    called: () => calls.map(({ id }) => id),
    argsOf: (wanted: string) => calls.filter(({ id }) => id === wanted).map(({ args }) => args),
    /** Runs a plan, or just its steps. */
    run(text: string, more: RunOptions = {}): Promise<Run> {
      const value: Plan = yaml(text);
      return host.run({ plan: value.steps ? value : { steps: value as never }, ...more });
    },
  };
}

/** `completed`, or the status and the codes of the problems. */
export const outcome = ({ status, problems }: Run): string =>
  [status, ...new Set(problems.map(({ code }) => code))].join(" ");

export const statesOf = ({ steps }: Run): Record<string, string> =>
  Object.fromEntries(Object.entries(steps).map(([id, { state, effect }]) => [id, `${state} ${effect}`]));
