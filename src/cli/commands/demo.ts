import { defaultDemoData, namedDemoData, prepareDemo } from "../demo-folder.ts";
import { type RunFlags, usageError } from "../flags.ts";
import { cleanLine, note, paint } from "../output.ts";
import { run } from "./run.ts";

const paperRequest = "create a budget and invest $1,000";

type DemoFlags = RunFlags & { scenario?: string | true; serve?: boolean; port?: string };

async function scenario(name: string | true, args: string[], data: string, flags: RunFlags): Promise<number> {
  const { plan, playbook, input, inputs, model, dryRun, session, user } = flags;
  if (
    args.length > 0 ||
    [plan, playbook, input, inputs, model, dryRun, session, user].some((flag) => flag !== undefined)
  ) {
    throw usageError("A scenario brings its own request and plan.", "Give only --scenario NAME, --data and --json.");
  }
  const { listScenarios, playScenario } = await import("../scenarios/index.ts");
  return name === true ? listScenarios(flags) : await playScenario(name, data, flags);
}

async function serveDemo(args: string[], data: string, flags: DemoFlags): Promise<number> {
  const { plan, playbook, input, inputs, dryRun, session, user, scenario } = flags;
  if (
    args.length > 0 ||
    [plan, playbook, input, inputs, dryRun, session, user, scenario].some((flag) => flag !== undefined)
  ) {
    throw usageError(
      "With --serve, requests are made in the console.",
      "Give only --port, --model and --data with it.",
    );
  }
  const [{ serve }, { openBrowser }] = await Promise.all([import("./serve.ts"), import("../browser.ts")]);
  prepareDemo(data);
  return await serve([], { ...flags, config: undefined, data, logLevel: "warn" }, openBrowser);
}

/** `run`, in a data folder that holds the example's config. Nothing else is special about it. */
export async function demo(args: string[], flags: DemoFlags): Promise<number> {
  const data = namedDemoData(flags) ?? flags.data ?? defaultDemoData(flags);
  if (flags.serve) return await serveDemo(args, data, flags);
  if (flags.port !== undefined) throw usageError("--port goes with --serve.", "Add --serve, or leave --port out.");
  if (flags.scenario !== undefined) return await scenario(flags.scenario, args, data, flags);
  prepareDemo(data);
  const written = flags.plan !== undefined || flags.playbook !== undefined;
  // An amount given as an input takes the place of the paper's.
  const fallback = (flags.input ?? flags.inputs) ? "create a budget and invest" : paperRequest;
  const words = args.length > 0 || written ? args : [fallback];
  note(paint("dim", "The financial planner: three A2A agents and an MCP bank, on sample data."));
  if (words.length > 0) note(`${paint("bold", "Request:")} ${cleanLine(words.join(" "))}\n`);
  return await run(words, { ...flags, config: undefined, data });
}
