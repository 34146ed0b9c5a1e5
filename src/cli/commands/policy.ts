import { isObject, stringifyJson } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { targetOf } from "../../journal/record.ts";
import { loadRecord } from "../../orchestrator/reading.ts";
import { type SeenCall, type Suggestion, suggestRules } from "../../policy/suggest.ts";
import type { SessionRow } from "../../store/sessions.ts";
import type { Journals } from "../../store/store.ts";
import { type Flags, usageError } from "../flags.ts";
import { findSession } from "../named-session.ts";
import { cleanLine, print, printJson } from "../output.ts";
import { withSession } from "../session.ts";

async function suggestionsFor(journals: Journals, { user, id }: SessionRow): Promise<Suggestion[]> {
  const calls: SeenCall[] = [];
  const tried = new Set<string>();
  for (const run of await journals.dialogue(user, id)) {
    const { start, tasks } = await loadRecord(journals, run);
    const [task] = tasks;
    const { inputs: args, matches } = start.asked;
    if (!task || !matches || (task.attempts === 0 && !task.adopted)) continue;
    const { capability, effect } = targetOf(task);
    tried.add(capability);
    if (!task.adopted && (task.state === "COMPLETED" || task.effect !== "none"))
      calls.push({ capability, isRead: effect === "read", args, matches });
  }
  if (tried.size > 0) return suggestRules(calls, [...tried]);
  const cause = `Session "${id}" has sent no call, so there is nothing to draft rules from.`;
  throw new ProblemError({ code: "SESSION_EMPTY", cause, remedy: "Have the agent do its job once." });
}

/** YAML's flow style, which is JSON with fewer quotes. */
function flow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (typeof value === "string" && /^[a-z][\w./-]*$/i.test(value) && !/^(true|false|null)$/i.test(value)) return value;
  if (!isObject(value)) return stringifyJson(value);
  return `{ ${Object.entries(value)
    .map(([key, item]) => `${flow(key)}: ${flow(item)}`)
    .join(", ")} }`;
}

export async function policy([action, id = ""]: string[], flags: Flags): Promise<number> {
  if (action !== "suggest") throw usageError(`policy has no action "${action}".`, "Write: policy suggest SESSION.");
  return withSession(flags, { offline: true }, async ({ host: { store } }) => {
    const session = await findSession(store, id, flags);
    if (!session) {
      const remedy = '"hostproof sessions" lists them.';
      throw new ProblemError({ code: "SESSION_UNKNOWN", cause: `There is no session "${id}".`, remedy });
    }
    const suggestions = await suggestionsFor(store, session);
    if (flags.json) printJson({ session: id, policy: suggestions.map(({ rule }) => rule) });
    else {
      print(
        `# Drafted from session ${cleanLine(id)}. They allow just what it did: read them, and raise the limits.\npolicy:`,
      );
      for (const { rule, because } of suggestions) print(`  # ${cleanLine(because)}\n  - ${flow(rule)}`);
    }
    return 0;
  });
}
