// What is checked before a retry exists. A problem here means that nothing ran and nothing was journalled.

import { type Attachment, fileValuesIn } from "../common/file.ts";
import { ProblemError } from "../common/problem.ts";
import type { Settings } from "../config/types.ts";
import type { Start } from "../journal/entry.ts";
import { carriedFrom, countPlansToRetry, isPlannedOnly, retryKeyOf } from "../journal/retry.ts";
import type { Attendance } from "../journal/run.ts";
import { undoKeyOf } from "../journal/undo.ts";
import { sharedLedger } from "../orchestrator/ledger/shared.ts";
import { hasEnded } from "../orchestrator/reading.ts";
import { loadLineage } from "../orchestrator/retry.ts";
import type { Services } from "../orchestrator/services.ts";
import { loadFile, Values } from "../orchestrator/values.ts";
import type { RunRow, Store } from "../store/store.ts";
import { enterSession } from "./gateway.ts";
import { checkRuleTargets, checkUser, startOf } from "./start.ts";

export interface RetryOptions extends Attendance {
  /** The run was a dry run: carry out just the plan that it made. */
  execute?: boolean;
}

function refuse(cause: string, remedy: string, code = "RETRY_REFUSED"): never {
  throw new ProblemError({ code, cause, remedy });
}

export async function checkNotRetried(store: Store, { run, user }: Pick<RunRow, "run" | "user">): Promise<void> {
  const retry = await store.keyed(user, retryKeyOf(run));
  if (retry === undefined) return;
  const remedy = `See it with "hostproof show ${retry}". If that did not complete either, retry that one.`;
  refuse(`Run ${run} has been retried already, by run ${retry}.`, remedy, "RUN_RETRIED");
}

async function checkRetriable(store: Store, row: RunRow): Promise<void> {
  const { run, status } = row;
  if (!hasEnded(row)) {
    const remedy =
      status === "waiting"
        ? `"hostproof show ${run}" says what it waits for.`
        : `Carry on with "hostproof resume ${run}".`;
    refuse(`Run ${run} has not ended: it is ${status}.`, remedy);
  }
  if (status === "completed")
    refuse(`Run ${run} completed, so nothing is left of it.`, "To do it all a second time, start a new run.");
  await checkNotRetried(store, row);
  let undo = await store.keyed(row.user, undoKeyOf(run));
  for (; undo !== undefined; undo = await store.keyed(row.user, retryKeyOf(undo))) {
    if (hasEnded((await store.row(undo)) as RunRow)) continue;
    refuse(
      `Run ${run} is still being undone, by run ${undo}.`,
      `Carry that on with "hostproof resume ${undo}", and then retry.`,
    );
  }
  const later = await store.ledger.completedLater(run);
  if (later !== undefined)
    refuse(
      `A later run of the same request, ${later}, has completed, so nothing is left of run ${run}.`,
      `See it with "hostproof show ${later}".`,
    );
}

/** It is the same user's request, under today's policy, limits and scopes. */
export async function prepareRetry(
  settings: Settings,
  services: Services,
  { run, retryOf }: { run: string; retryOf: string },
  { yes, execute }: RetryOptions,
): Promise<{ start: Start; attachments: Attachment[] }> {
  const { store, registry } = services;
  await sharedLedger(services).ready();
  const row = (await store.row(retryOf)) as RunRow;
  await (execute ? checkNotRetried(store, row) : checkRetriable(store, row));
  const lineage = await loadLineage(store, new Values(services, retryOf), retryOf);
  if (execute && !isPlannedOnly(lineage[0]))
    refuse(`Run ${retryOf} is no dry run whose plan passed.`, "To do what is left of a run, retry it.");
  const [{ start: first, files }] = lineage;
  const { user, session, asked, trigger, hops, notice, undo } = first;
  await checkRuleTargets(settings, registry, checkUser(settings, user));

  // The hosts that passed it on still bound what it may call. Their deadline was for the first run.
  const delegation = first.delegation && { ...first.delegation, deadline: undefined };
  const start = startOf(settings, run, asked, {
    user,
    session,
    delegation,
    yes,
    dryRun: first.settings.dryRun && !execute,
  });
  const retryPlans = countPlansToRetry(lineage);
  Object.assign(start, {
    retryOf,
    retryPlans,
    undo,
    trigger,
    hops,
    notice,
    key: { id: retryKeyOf(retryOf), asked: "" },
  });
  if (execute) start.executes = true;
  else start.firstRun = first.firstRun ?? retryOf;
  start.model ??= first.model;
  start.settings.carried = carriedFrom(lineage);
  if (first.gateway) await enterSession(settings, services, start);
  start.settings.roundsMax = (start.settings.roundsMax ?? 1) + Math.max(0, retryPlans - 1);

  const attachments: Attachment[] = [];
  for (const file of fileValuesIn(asked.inputs).filter(({ hash }) => files.has(hash)))
    attachments.push({ file, bytes: await loadFile(services, retryOf, file.hash) });
  return { start, attachments };
}
