import { defaultDemoData, namedDemoData, prepareDemo } from "../demo-folder.ts";
import type { RunFlags } from "../flags.ts";
import { cleanLine, note, paint } from "../output.ts";
import { run } from "./run.ts";

const paperRequest = "create a budget and invest $1,000";

/** `run`, in a data folder that holds the example's config. Nothing else is special about it. */
export async function demo(args: string[], flags: RunFlags): Promise<number> {
  const data = namedDemoData(flags) ?? flags.data ?? defaultDemoData(flags);
  prepareDemo(data);
  const written = flags.plan !== undefined || flags.playbook !== undefined;
  // An amount given as an input takes the place of the paper's.
  const fallback = flags.input ? "create a budget and invest" : paperRequest;
  const words = args.length > 0 || written ? args : [fallback];
  note(paint("dim", "The financial planner: three A2A agents and an MCP bank, on sample data."));
  if (words.length > 0) note(`${paint("bold", "Request:")} ${cleanLine(words.join(" "))}\n`);
  return await run(words, { ...flags, config: undefined, data });
}
