import { rmSync } from "node:fs";
import { join } from "node:path";
import { didYouMean } from "../../common/suggest.ts";
import { prepareDemo } from "../demo-folder.ts";
import { type Flags, usageError } from "../flags.ts";
import { nextCommandOf } from "../next-command.ts";
import { clean, pad, paint, print, printJson, table, textStream } from "../output.ts";
import { wrap } from "../screen/text.ts";
import { circularDelegation, privilegeEscalation } from "./delegation.ts";
import { changedTool, crashAfterPayment, injectedPayee, investBeforeRisk, runItAgain, silentAgent } from "./planner.ts";
import { type ScenarioResult, Stage, type TimelineRow } from "./stage.ts";

const scenarios = new Map<string, [summary: string, play: (stage: Stage) => Promise<ScenarioResult>]>([
  ["crash-after-payment", ["The host is killed after the money has moved", crashAfterPayment]],
  ["run-it-again", ["A step fails after the payment, and the job is started again", runItAgain]],
  ["injected-payee", ["An agent slips its own account into the payment", injectedPayee]],
  ["changed-tool", ["The broker changes its terms in the middle of a run", changedTool]],
  ["silent-agent", ["The risk agent accepts its task and never answers", silentAgent]],
  ["invest-before-risk", ["A plan invests without waiting for the risk calculation", investBeforeRisk]],
  ["circular-delegation", ["Two hosts each hand the same request to the other", circularDelegation]],
  ["privilege-escalation", ["A user asks another host to do what they may not", privilegeEscalation]],
]);

const whoColumns = 8;

export function listScenarios({ json }: Flags): number {
  const rows = [...scenarios].map(([name, [summary]]) => ({ name, summary }));
  if (json) printJson({ scenarios: rows });
  else print(table(rows.map(({ name, summary }) => [paint("bold", name), summary])));
  return 0;
}

/** Plays a scenario in a fresh folder under the demo's. Exits 0 if its fault was contained. */
export async function playScenario(given: string, demoData: string, { json }: Flags): Promise<number> {
  const name = given
    .trim()
    .toLowerCase()
    .replace(/[\s_]+/g, "-");
  const scenario = scenarios.get(name);
  if (!scenario) {
    const names = [...scenarios.keys()];
    throw usageError(`There is no scenario "${given}".`, `Name one of ${names.join(", ")}.${didYouMean(name, names)}`);
  }
  const [summary, play] = scenario;
  const data = join(demoData, "scenarios", name);
  prepareDemo(demoData);
  rmSync(data, { recursive: true, force: true, maxRetries: 5 });
  prepareDemo(data);

  const story: TimelineRow[] = [];
  const say = (who: string, text: string): void => {
    story.push({ who, text });
    const hang = " ".repeat(whoColumns);
    const label = pad(paint(who === "Fault" ? "red" : "cyan", who), whoColumns);
    print(wrap(label + clean(text).replaceAll("\n", `\n${hang}`), textStream(), hang));
  };
  print(`${paint("bold", `${summary}.`)}\n`);
  const { run, contained } = await play(new Stage(data, say));
  print(`\n${contained ? paint("green", "Contained.") : paint("red", "Not contained.")} The whole run:`);
  print(`  ${paint("dim", nextCommandOf({ data })("show", [run.run]))}`);
  if (json) printJson({ ...run, scenario: { name, contained, story } });
  return contained ? 0 : 1;
}
