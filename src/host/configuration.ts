// The settings in force, with the services made from them. A change reaches the runs that start or are taken up after
// it, as a restart would. A run at work keeps what it has until it rests, so none of its calls is cut short.

import { stringifyJson } from "../common/json.ts";
import { ProblemError } from "../common/problem.ts";
import { localUser } from "../common/user.ts";
import { serversOfGateway } from "../config/gateway.ts";
import type { Settings } from "../config/types.ts";
import { configLimits } from "../limits/config.ts";
import type { Orchestrator } from "../orchestrator/orchestrator.ts";
import { findMistakes } from "../policy/admission.ts";
import type { Registry } from "../registry/types.ts";
import { checkGateway } from "./gateway.ts";
import { configuredServices, type HostServices } from "./parts.ts";
import { checkRuleTargets } from "./start.ts";
import { openRegistry } from "./wire.ts";

const isSame = (a: unknown, b: unknown): boolean => stringifyJson(a ?? null) === stringifyJson(b ?? null);

/** All that a Registry is made from. */
const connectionsOf = (settings: Settings): unknown => [
  settings.entities,
  settings.overrides,
  settings.limits.outputBytes,
  serversOfGateway(settings),
];

function refuseLasting(before: Settings, after: Settings): void {
  for (const key of ["name", "engine"] as const) {
    if (isSame(before[key], after[key])) continue;
    const remedy = "Restart, or change it back.";
    throw new ProblemError({
      code: "CONFIG_RESTART",
      cause: `"${key}" is read only at the start.`,
      remedy,
      ...after.locate([key]),
    });
  }
}

/** What only the entities can tell, and would else refuse every later run. A mistake that is already in force may stay. */
async function checkAgainst(registry: Registry, before: Settings, after: Settings): Promise<void> {
  await checkRuleTargets(after, registry, localUser);
  for (const { name, plan, locate } of after.playbooks) {
    if (isSame(plan, before.playbooks.find((playbook) => playbook.name === name)?.plan)) continue;
    const { mistakes } = await findMistakes(plan, registry, { user: localUser, locate });
    if (mistakes.length > 0) throw new ProblemError(mistakes);
  }
}

export class Configuration {
  settings: Settings;
  services: HostServices;
  readonly #orchestrator: Orchestrator;
  /** Earlier Registries, each with the timer that closes it once no run uses it. */
  readonly #retired = new Map<Registry, NodeJS.Timeout>();

  constructor(settings: Settings, services: HostServices, orchestrator: Orchestrator) {
    this.settings = settings;
    this.services = services;
    this.#orchestrator = orchestrator;
  }

  /** One at a time. If it rejects, nothing has changed. `checked`: another part of this process has accepted them. */
  async change(settings: Settings, checked = false): Promise<void> {
    const [before, old] = [this.settings, this.services.registry];
    refuseLasting(before, settings);
    checkGateway(settings);
    const isKept = isSame(connectionsOf(before), connectionsOf(settings));
    const registry = isKept ? old : openRegistry(settings, this.services.pins);
    try {
      if (!checked) await checkAgainst(registry, before, settings);
    } catch (error) {
      if (!isKept) await registry.close();
      throw error;
    }
    this.settings = settings;
    this.services = { ...this.services, ...configuredServices(settings, this.services.store, registry) };
    this.#orchestrator.reconfigure(this.services);
    if (!isKept) this.#retire(old);
  }

  #retire(registry: Registry): void {
    const timer = setInterval(() => {
      if (this.#orchestrator.loops.some(({ context }) => context.services.registry === registry)) return;
      clearInterval(timer);
      void registry.close().finally(() => this.#retired.delete(registry));
    }, configLimits.retireMs).unref();
    this.#retired.set(registry, timer);
  }

  /** Ends every connection and child process. */
  async closeRegistries(): Promise<void> {
    for (const timer of this.#retired.values()) clearInterval(timer);
    await Promise.all([this.services.registry, ...this.#retired.keys()].map((registry) => registry.close()));
  }
}
