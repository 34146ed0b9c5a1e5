import { fileInputsOf } from "../../plan/file-inputs.ts";
import type { Locate, Plan } from "../../plan/types.ts";
import { type RunFlags, usageError } from "../flags.ts";
import { readInputs } from "../inputs.ts";
import { note } from "../output.ts";
import { withSession } from "../session.ts";

function checkUsage(request: string, { plan, playbook, playbooks }: RunFlags): void {
  const given = [request && "a request", plan !== undefined && "--plan", playbook !== undefined && "--playbook"];
  const named = given.filter(Boolean);
  if (named.length === 0) {
    throw usageError("There is nothing to run.", "Give a request in quotes, --plan FILE or --playbook NAME.");
  }
  if (named.length > 1) {
    throw usageError(`A run starts from one thing, but got ${named.join(" and ")}.`, "Keep one of them.");
  }
  if (playbook !== undefined && playbooks === false) {
    throw usageError("--playbook and --no-playbooks contradict each other.", "Keep one of them.");
  }
}

async function readWrittenPlan(file: string | undefined): Promise<{ plan?: Plan; locate?: Locate }> {
  if (file === undefined) return {};
  const { name, plan, locate } = (await import("../../config/plans.ts")).readPlanFile(file);
  return { plan: { name, ...plan }, locate };
}

export async function run(args: string[], flags: RunFlags): Promise<number> {
  const request = args.join(" ").trim();
  checkUsage(request, flags);
  const { playbook, session, user, dryRun, idempotencyKey } = flags;
  const given = readInputs(flags);
  const options = {
    request: request || undefined,
    ...(await readWrittenPlan(flags.plan)),
    noPlaybooks: flags.playbooks === false,
    playbook,
    session,
    user,
    dryRun,
    idempotencyKey,
  };
  return await withSession(flags, { fresh: true }, async ({ host, attend, finish }) => {
    const plan = options.plan ?? host.settings.playbooks.find(({ name }) => name === playbook)?.plan;
    if (plan) given.checkFor(plan);
    const inputs = await given.withFiles(fileInputsOf(options, host.settings.playbooks));
    let repeated = false;
    const ended = await attend(async (attendance) => {
      const started = await host.start({ ...options, inputs, ...attendance });
      repeated = started.repeated;
      return started.run;
    });
    if (repeated) note(`This key started run ${ended.run} earlier, so no new run was started.`);
    return finish(ended);
  });
}
