// A plan's calls, held against the Registry.
import { type CapabilityLookup, entityOf } from "../../common/capability.ts";
import type { Problem } from "../../common/problem.ts";
import { checkCalls } from "../../plan/check.ts";
import { hostCapabilities } from "../../plan/host-steps.ts";
import type { Locate, TaskDag } from "../../plan/types.ts";
import type { Registry } from "../../registry/types.ts";

export const lookupIn =
  (registry: Registry, user: string): CapabilityLookup =>
  (id) =>
    hostCapabilities.get(id) ?? registry.standing(id, user).capability;

const entitiesOf = (ids: string[]): string[] => [...new Set(ids.map(entityOf))].filter((entity) => entity !== "host");

/** Reaches only the entities that the plan needs, so that one which is down elsewhere costs nothing. */
export async function discoverFor(dag: TaskDag, registry: Registry, user: string): Promise<void> {
  const distinct = new Set<string>();
  for (const { step } of dag.nodes) {
    distinct.add(step.call);
    for (const fallback of step.fallback ?? []) distinct.add(fallback);
  }
  const calls = [...distinct];
  await registry.discover(user, entitiesOf(calls));
  const probes = calls.flatMap((call) => registry.standing(call, user).capability?.reconcile?.call ?? []);
  if (probes.length > 0) await registry.discover(user, entitiesOf(probes));
}

/** Mistakes in the plan itself. An entity that is down or quarantined is no such mistake. */
export function checkWrittenCalls(dag: TaskDag, registry: Registry, user: string, locate?: Locate): Problem[] {
  const known = (): string[] => {
    const { entities, capabilities } = registry.list(user);
    const unsure = entities.filter(({ status }) => status !== "valid").map(({ name }) => `${name}/*`);
    return [...hostCapabilities.keys(), ...capabilities.map(({ id }) => id), ...unsure];
  };
  const problems = checkCalls(dag, { lookup: lookupIn(registry, user), known, author: "user", locate });
  const isMistake = ({ code, step }: Problem): boolean => {
    const written = code === "PLAN_UNKNOWN_CAPABILITY" && step !== undefined ? dag.plan.steps[step] : undefined;
    const calls = written ? [written.call, ...(written.fallback ?? [])] : [];
    return (
      !written ||
      calls.some((call) => !hostCapabilities.has(call) && registry.standing(call, user).status === "unknown")
    );
  };
  return problems.filter(isMistake);
}
