// A plan's calls, held against the Registry.
import { type Capability, type CapabilityLookup, entityOf } from "../../common/capability.ts";
import type { Problem } from "../../common/problem.ts";
import { checkCalls } from "../../plan/check.ts";
import { hostCapabilities } from "../../plan/host-steps.ts";
import type { Locate, Plan, TaskDag } from "../../plan/types.ts";
import type { Registry } from "../../registry/types.ts";

export const lookupIn =
  (registry: Registry, user: string): CapabilityLookup =>
  (id) =>
    hostCapabilities.get(id) ?? registry.standing(id, user).capability;

const entitiesOf = (ids: string[]): string[] => [...new Set(ids.map(entityOf))].filter((entity) => entity !== "host");

function callsOf({ nodes }: TaskDag): string[] {
  const calls = new Set<string>();
  for (const { step } of nodes) {
    calls.add(step.call);
    if (step.fallback) for (const fallback of step.fallback) calls.add(fallback);
  }
  return [...calls];
}

/** Reaches only the entities that the plan needs, so that one which is down elsewhere costs nothing. */
export async function discoverFor(dag: TaskDag, registry: Registry, user: string): Promise<void> {
  const calls = callsOf(dag);
  await registry.discover(user, entitiesOf(calls));
  const probes = calls
    .map((call) => registry.standing(call, user).capability?.reconcile?.call)
    .filter((probe) => probe !== undefined);
  if (probes.length > 0) await registry.discover(user, entitiesOf(probes));
}

/** A plan's sound DAG, and the capabilities that its calls were found to fit. */
export interface Fitted {
  dag: TaskDag;
  capabilities: (Capability | undefined)[];
}

/** From the check before a run starts to its admission a moment later, which then need not do that work again. */
const fitted = new WeakMap<Plan, Fitted>();

const capabilitiesOf = (dag: TaskDag, registry: Registry, user: string): Fitted["capabilities"] =>
  callsOf(dag).map(lookupIn(registry, user));

export function noteFitted(dag: TaskDag, registry: Registry, user: string): void {
  fitted.set(dag.plan, { dag, capabilities: capabilitiesOf(dag, registry, user) });
}

export function takeFitted(plan: Plan): Fitted | undefined {
  const known = fitted.get(plan);
  fitted.delete(plan);
  return known;
}

/** The Registry describes each capability just as it did. */
export const stillFits = ({ dag, capabilities }: Fitted, registry: Registry, user: string): boolean =>
  capabilitiesOf(dag, registry, user).every((now, at) => now !== undefined && now === capabilities[at]);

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
