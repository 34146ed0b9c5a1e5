import { dirname, join, relative, resolve } from "node:path";
import { stringifyJson } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { hidden } from "../../common/secrets.ts";
import { makeFolder, shownPath, statOf, writeWhole } from "../../config/files.ts";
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
  if (status !== "completed")
    throw cannotSave(
      `Only a completed run can be saved, and the status of run ${run} is ${status}.`,
      `"hostproof show ${run}" says what to do next. Save the run that completes.`,
    );
  if (!plan)
    throw cannotSave(`Run ${run} had no plan: the model answered it with no call.`, "Save a run that made calls.");
  if (record.proposal?.author !== "model")
    throw cannotSave(
      `Run ${run} followed a written plan.`,
      `Use that plan's file. "hostproof show ${run} --json" also has the plan.`,
    );
  if (record.proposal.look || record.plans.some(({ proposal }) => proposal.look))
    throw cannotSave(
      `The model of run ${run} looked at results to decide what came next, which a playbook cannot do.`,
      `Write the playbook yourself, from the steps that "hostproof show ${run}" lists.`,
    );
  if (dryRun)
    throw cannotSave(
      `Run ${run} is a dry run.`,
      `Execute it with "hostproof retry ${run}", and save the run that this starts.`,
    );
  if (record.plans.length > 1)
    throw cannotSave(
      `The first plan of run ${run} failed, and its last one does only what was left.`,
      "Save a run of this request whose first plan completes.",
    );
  if (!standalonePlan(record))
    throw cannotSave(
      `The plan of run ${run} builds on an earlier request, so it cannot stand alone.`,
      "Ask for the whole job in one request, in a new session, and save that run.",
    );
  if (stringifyJson([plan.steps, plan.output]).includes(hidden))
    throw cannotSave(
      `The plan of run ${run} holds a secret, so its playbook would send "${hidden}" in that place.`,
      `Copy the plan from "hostproof show ${run} --json", and make that value an input.`,
    );
  return plan;
}

/** The first folder that the config lists, or else beside its other playbooks. */
function folderOf({ playbooks, root, sources }: Settings): string {
  const file = playbooks[0]?.locate([]).file;
  return (
    sources.find((path) => statOf(path)?.isDirectory()) ?? (file ? dirname(resolve(file)) : join(root, "playbooks"))
  );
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
    if (!settings.sources.includes(folder))
      print(
        `First add its folder to the config's "playbooks", as in: playbooks: [${relative(settings.root, folder) || "."}]`,
      );
    return 0;
  });
}
