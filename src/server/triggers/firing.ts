// What schedules and webhooks share: a firing is a request with an idempotency key, so it starts one run for good.
import type { JsonObject } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import type { Trigger } from "../../config/triggers.ts";
import { sha256 } from "../../journal/chain.ts";
import { type Announcement, addressed } from "../../journal/notices.ts";
import { explainError } from "../../plan/expression/explain.ts";
import { fillTemplates } from "../../plan/expression/fill.ts";
import type { Mapping } from "../../plan/expression/values.ts";
import type { RunService } from "../service.ts";

/** Works out one of a trigger's expressions. */
export function evaluateFor<T>({ name }: Trigger, field: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new ProblemError(explainError("TRIGGER_EXPRESSION", `In "${field}" of the trigger ${name}`, error));
  }
}

export const inputsOf = (trigger: Trigger, variables: Mapping): JsonObject =>
  evaluateFor(trigger, "inputs", () => fillTemplates(trigger.inputs ?? {}, variables) as JsonObject);

const keyOf = ({ name }: Trigger, id: string): string => `trigger ${name} ${id}`;

export const runOfFiring = (service: RunService, trigger: Trigger, id: string): Promise<string | undefined> =>
  service.journals.keyed(trigger.user, sha256(keyOf(trigger, id)));

/** A second firing with this `id` gives the first one's run, whatever its variables hold. */
export async function startFiring(
  service: RunService,
  trigger: Trigger,
  id: string,
  variables: Mapping,
  hops?: number,
): Promise<{ run: string; repeated: boolean }> {
  const { name, user, playbook } = trigger;
  try {
    const options = { playbook, inputs: inputsOf(trigger, variables), trigger: name, hops };
    const { run, repeated } = await service.start(user, options, keyOf(trigger, id));
    return { run: run.run, repeated };
  } catch (error) {
    const run = await runOfFiring(service, trigger, id);
    if (run === undefined) throw error;
    return { run, repeated: true };
  }
}

/** Whether the same firing may well start if it is tried again. */
export const mayPass = (error: unknown): boolean =>
  error instanceof ProblemError &&
  /^(STORE_|ENGINE_|LIMIT_RUNS$|DRAINING$|HOST_CLOSED$)/.test(error.problems[0]?.code ?? "");

/** The `failed` notices of a firing that started nothing. `reason` must hold none of a delivery's data. */
export function announceFailure(
  service: RunService,
  { name, user, playbook }: Trigger,
  id: string,
  reason: string,
): Announcement[] {
  const at = Date.now();
  const items = [{ trigger: name, user, playbook, reason }];
  return addressed(service.host.settings.notify, {
    id: `${name} ${id}`,
    kind: "failed",
    at,
    dueAt: at,
    count: 1,
    items,
  });
}
