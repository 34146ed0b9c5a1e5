import { formatDuration } from "../../common/duration.ts";
import { type Json, parseJson, repeatedKeyIn } from "../../common/json.ts";
import { messageOf } from "../../common/problem.ts";
import type { Run } from "../../journal/run.ts";
import { eventLimits } from "../../limits/plan.ts";
import { type Flags, usageError } from "../flags.ts";
import { print, streamJson } from "../output.ts";
import { withAllValues, withSession } from "../session.ts";

function parseData(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    throw usageError(
      `The event's data is not JSON (${messageOf(error)}).`,
      `Put it in single quotes, as in '{"by": "Ada"}'.`,
    );
  }
}

function readData(text: string): Json {
  const data = parseData(text);
  const repeated = repeatedKeyIn(text);
  if (repeated === undefined) return data;
  throw usageError(`The event's data gives the key ${JSON.stringify(repeated)} twice.`, "Keep the one that you mean.");
}

/** Its exit code says whether the event was taken, and not how the runs that it woke then ended. */
export async function signal(
  [name = "", key = "", text = "null"]: string[],
  flags: Flags & { id?: string },
): Promise<number> {
  const data = readData(text);
  return await withSession(flags, {}, async ({ host, attend, report, interrupts }) => {
    const { status, runs: waiting } = await host.signalOnly(name, key, data, { user: flags.user, id: flags.id });
    const runs: Run[] = [];
    for (const id of waiting) {
      if (interrupts.signal.aborted) break;
      const run = await attend((attendance) => host.runner.send(id, { type: "resume" }, attendance));
      if (runs.push(run) > 1 && !flags.json) print();
      report(run);
    }
    if (flags.json) await streamJson({ status, runs: await Promise.all(runs.map((run) => withAllValues(host, run))) });
    else if (status === "kept")
      print(`No run waits for this event. It is kept for ${formatDuration(eventLimits.keptMs)}.`);
    else if (status === "repeated") print("This delivery has come before, and changes nothing.");
    return 0;
  });
}
