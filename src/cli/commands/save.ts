import { dirname, join, resolve } from "node:path";
import { stringifyJson } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { hidden } from "../../common/secrets.ts";
import { makeFolder, shownPath, writeWhole } from "../../config/files.ts";
import { planText } from "../../config/plans.ts";
import type { Settings } from "../../config/types.ts";
import { playbookFrom } from "../../core/playbook-from.ts";
import type { RunRecord } from "../../journal/record.ts";
import type { Run } from "../../journal/run.ts";
import { standalonePlan } from "../../orchestrator/dialogue.ts";
import { loadRecord } from "../../orchestrator/reading.ts";
import { buildDag } from "../../plan/dag.ts";
import { readPlan } from "../../plan/format.ts";
import type { Plan } from "../../plan/types.ts";
import { type Flags, usageError } from "../flags.ts";
import { cleanLine, print, printJson } from "../output.ts";
import { withSession } from "../session.ts";

const cannotSave = (cause: string, remedy: string): ProblemError =>
  new ProblemError({ code: "SAVE_REFUSED", cause, remedy });

function planToSave({ run, status, dryRun, plan }: Run, record: RunRecord): Plan {
  if (status !== "completed" || dryRun || !plan)
    throw cannotSave(
      `Run ${run} is ${dryRun ? "a dry run" : status}.`,
      'Save one that completed: "hostproof runs" lists them.',
    );
  if (record.proposal?.author !== "model")
    throw cannotSave(`Run ${run} followed a written plan.`, "Copy that plan's file instead.");
  if (!standalonePlan(record))
    throw cannotSave(
      `The plan of run ${run} builds on an earlier plan or request, so it cannot stand alone.`,
      "Ask for the whole job in one request, and save that run.",
    );
  if (stringifyJson([plan.steps, plan.output]).includes(hidden))
    throw cannotSave(
      `The plan of run ${run} holds a secret, so its playbook would send "${hidden}" in that place.`,
      `Copy the plan from "hostproof show ${run} --json", and make that value an input.`,
    );
  return plan;
}

/** Beside the config's other playbooks, if it has any. */
function folderOf({ playbooks, root }: Settings): string {
  const file = playbooks[0]?.locate([]).file;
  return file ? dirname(resolve(file)) : join(root, "playbooks");
}

export function save([id = "", name = ""]: string[], flags: Flags & { to?: string }): Promise<number> {
  if (!/^\w[\w-]{0,63}$/.test(name))
    throw usageError(`"${name}" cannot name a playbook.`, "Use up to 64 letters, digits, _ and -.");
  return withSession(flags, { offline: true }, async ({ host }) => {
    const { settings, runner } = host;
    const run = await host.show(id);
    const record = await loadRecord(runner.journals, run.run);
    const answers = record.clarifications.map(({ answer }) => answer);
    const made = playbookFrom(planToSave(run, record), run.request ?? "", answers);
    const plan = readPlan({ name, version: 1, author: "model", ...made.plan });
    const { problems } = buildDag(plan);
    if (problems.length > 0) throw new ProblemError(problems);

    const folder = resolve(flags.to ?? folderOf(settings));
    const file = join(folder, `${name}.yaml`);
    const text = planText(plan);
    const isTaken = settings.playbooks.some((playbook) => playbook.name === name);
    if (!isTaken) makeFolder(folder);
    if (isTaken || !writeWhole(file, text, { keep: true }))
      throw cannotSave(`There is a playbook named "${name}" already.`, "Choose another name.");

    if (flags.json) printJson({ file, plan, inputs: made.inputs });
    print(`Saved ${shownPath(file)}. Its writes need approval until you read it and remove "author: model".`);
    const [phrase] = plan.phrases ?? [];
    print(cleanLine(`It runs with no model on ${phrase ? `the request "${phrase}", or ` : ""}--playbook ${name}.`));
    if (settings.playbooks.length === 0 || flags.to)
      print(`The config's "playbooks" must list its folder, as in: playbooks: [${shownPath(folder)}]`);
    return 0;
  });
}
