import { callStep } from "../host/gateway.ts";
import { gatewayLimits } from "../limits/gateway.ts";
import { loadListedRun, readPart } from "../orchestrator/reading.ts";
import type { Journals } from "../store/store.ts";
import type { Timeline } from "./api-types.ts";
import { refusal } from "./refusal.ts";

/** The last calls of the session that a run is part of, or those that came `before` one of them. */
export async function timelineOf(journals: Journals, id: string, before?: string): Promise<Timeline> {
  const [first] = await readPart(journals, id, 0, 1);
  const { user = "", session, gateway } = first?.facts?.start ?? {};
  if (!gateway || session === undefined)
    throw refusal("NOT_FOUND", `Run ${id} is no call of the gateway.`, "Give a run whose gateway is true.");
  const all = await journals.dialogue(user, session);
  const end = before === undefined ? all.length : Math.max(0, all.indexOf(before));
  const earlier = Math.max(0, end - gatewayLimits.callsListed);
  const calls: Timeline["calls"] = [];
  for (const one of all.slice(earlier, end)) {
    const row = await journals.row(one);
    if (!row) continue;
    const { run, status, started, steps, plan, problems } = await loadListedRun(journals, row);
    const {
      call = plan?.name ?? "",
      args,
      origins,
      effect = "none",
      reason = problems[0]?.cause,
    } = steps[callStep] ?? {};
    calls.push({ run, status, started, call, args, origins, effect, reason });
  }
  return { session, user, total: all.length, earlier, calls };
}
