// One run as a Temporal workflow. It places the run on a worker and wakes it, and knows nothing else of it.
// Waiting workflows replay on a later release, so a change to what it does needs Temporal's `patched`.
import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineSignal,
  makeContinueAsNewFunc,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import { clusterLimits } from "../../limits/cluster.ts";
import { type Activities, type WorkflowInput, wakeSignal } from "./protocol.ts";

const { drive } = proxyActivities<Activities>({
  startToCloseTimeout: "365 days",
  heartbeatTimeout: clusterLimits.heartbeatMs,
  retry: { initialInterval: clusterLimits.retryMs, maximumInterval: clusterLimits.offerMs },
});

export async function hostproofPlacement({ run }: WorkflowInput): Promise<void> {
  let woken = false;
  setHandler(defineSignal(wakeSignal), () => {
    woken = true;
  });
  while (!workflowInfo().continueAsNewSuggested) {
    woken = false;
    const driven = await drive(run);
    if (driven.type === "elsewhere")
      return makeContinueAsNewFunc<typeof hostproofPlacement>({ taskQueue: driven.taskQueue })({ run });
    if (driven.type === "over") {
      if (driven.trouble && woken) continue; // A message lifts the trouble.
      if (driven.trouble) throw ApplicationFailure.nonRetryable(`See "hostproof resume ${run}".`, driven.trouble);
      return;
    }
    if (driven.dueInMs === null) await condition(() => woken);
    else await condition(() => woken, Math.max(1, driven.dueInMs));
  }
  await continueAsNew<typeof hostproofPlacement>({ run });
}
