// The config's triggers, with what the store knows of their firings.
import type { Trigger } from "../config/triggers.ts";
import { triggerLimits } from "../limits/triggers.ts";
import type { Firing } from "../store/firings.ts";
import type { Store } from "../store/store.ts";

export interface TriggerSummary {
  name: string;
  kind: "schedule" | "webhook";
  description?: string;
  cron?: string;
  timezone?: string;
  /** Where a webhook takes its deliveries. */
  path?: string;
  playbook?: string;
  event?: string;
  user: string;
  /** ISO time. */
  next?: string;
  last?: Firing;
  /** The latest, newest first. */
  firings: Firing[];
  /** Whether it can be run out of turn. */
  runnable: boolean;
}

export async function summarizeTrigger({ firings: kept }: Store, trigger: Trigger): Promise<TriggerSummary> {
  const { name, kind, description, playbook, user } = trigger;
  const firings = await kept.latest(name, triggerLimits.firingsListed);
  const common = { name, kind, description, playbook, user, last: firings[0], firings };
  if (trigger.kind === "webhook") return { ...common, path: `/hooks/${name}`, event: trigger.event, runnable: false };
  const { cron, timezone } = trigger;
  const next = trigger.next(Date.now());
  return { ...common, cron, timezone, next: next ? new Date(next).toISOString() : undefined, runnable: true };
}
