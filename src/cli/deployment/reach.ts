// The calls that a request can lead to, from host to host, read from playbooks and policies alone.

import { entityOf } from "../../common/capability.ts";
import type { Place } from "../../common/problem.ts";
import { localUser } from "../../common/user.ts";
import { allSteps, callsOfStep, nameIn, pathOf } from "../../plan/blocks.ts";
import { isHostCall } from "../../plan/host-steps.ts";
import type { Playbook } from "../../plan/types.ts";
import { checkAccess } from "../../policy/access.ts";
import { patternsOf } from "../../policy/rules.ts";
import type { Entity } from "../../registry/types.ts";
import { playbookTools } from "../../server/peers/mcp-tools.ts";
import { requestSkill } from "../../server/peers/skills.ts";
import { type Deployed, type HostLink, linkOf, serverOf } from "./links.ts";

/** One call that a host may make. */
export interface Hop {
  host: Deployed;
  entity: Entity;
  /** `entity/*` stands for any tool that no config names. */
  call: string;
  /** Who makes it, in words. */
  by: string;
  place: Place;
  /** A playbook makes it whatever the data. */
  sure: boolean;
  /** If the entity is one of the hosts. */
  link?: HostLink;
}

/** From the first host's call to the last one's. */
export type Path = Hop[];

export const lastOf = (path: Path): Hop => path.at(-1) as Hop;

export const toolOf = (call: string): string => call.slice(entityOf(call).length + 1);

export const scopesOf = ({ settings }: Deployed, user: string | undefined): string[] | undefined =>
  user === undefined || user === localUser ? undefined : (settings.users[user]?.scopes ?? []);

const isPermitted = ({ host, call }: Hop, lists: (string[] | undefined)[]): boolean =>
  lists.every((scopes) => !checkAccess(host.settings.policy, call, { user: "", scopes }));

export class Deployment {
  readonly hosts: readonly Deployed[];
  /** For each host, the calls of each playbook, and those that its model may plan. */
  readonly #written = new Map<Deployed, Map<Playbook, Hop[]>>();
  readonly #planned = new Map<Deployed, Hop[]>();
  readonly #links = new Map<Entity, HostLink | undefined>();
  /** The tools that any config names, by server. */
  readonly #tools = new Map<string, Set<string>>();

  constructor(hosts: readonly Deployed[]) {
    this.hosts = hosts;
    for (const host of hosts) this.#read(host);
    for (const host of hosts) {
      const { playbooks, model } = host.settings;
      this.#written.set(host, new Map(playbooks.map((playbook) => [playbook, this.#hopsOf(host, playbook)])));
      this.#planned.set(host, model === undefined ? [] : this.#anyHop(host, "its model"));
    }
  }

  #read(host: Deployed): void {
    const { entities, policy, users } = host.settings;
    const patterns = [...policy.flatMap(patternsOf), ...Object.values(users).flatMap(({ scopes }) => scopes)];
    for (const entity of entities) {
      this.#links.set(entity, linkOf(entity, host, this.hosts));
      const tools = this.#tools.get(serverOf(entity.endpoint)) ?? new Set(["*"]);
      for (const pattern of patterns)
        if (entityOf(pattern) === entity.name && toolOf(pattern)) tools.add(toolOf(pattern));
      this.#tools.set(serverOf(entity.endpoint), tools);
    }
  }

  linkOf(entity: Entity): HostLink | undefined {
    return this.#links.get(entity);
  }

  #hopsOf(host: Deployed, { name, plan, locate }: Playbook): Hop[] {
    const steps = [...allSteps(plan)];
    const branches = steps.some(({ step }) => step.if !== undefined && step.if !== true);
    return steps.flatMap((placed) =>
      callsOfStep(placed.step).flatMap((call, position) => {
        const { step, block } = placed;
        const entity = host.settings.entities.find(({ name }) => name === entityOf(call));
        if (!entity || entity.disabled || isHostCall(call) || step.if === false) return [];
        const sure = !branches && position === 0 && step.each === undefined && block.prefix === "";
        const by = `step ${nameIn(placed)} of playbook ${name}`;
        return [{ host, entity, call, by, place: locate(pathOf(placed, "call")), sure, link: this.linkOf(entity) }];
      }),
    );
  }

  #anyHop(host: Deployed, by: string): Hop[] {
    const { entities, locate } = host.settings;
    return entities.flatMap((entity) => {
      if (entity.disabled) return [];
      const link = this.linkOf(entity);
      const skills = link ? [requestSkill.name, ...link.to.settings.playbooks.map(({ name }) => name)] : [];
      const tools = link ? skills : [...(this.#tools.get(serverOf(entity.endpoint)) ?? [])];
      const place = locate([entity.endpoint.kind === "a2a" ? "agents" : "mcpServers", entity.name]);
      return tools.map((tool) => ({ host, entity, call: `${entity.name}/${tool}`, by, place, sure: false, link }));
    });
  }

  /** What a request in words may lead to: any playbook, or a plan of the model's. */
  #anyRequest(host: Deployed): Hop[] {
    const written = [...(this.#written.get(host)?.values() ?? [])].flat();
    return [...written.map((hop) => ({ ...hop, sure: false })), ...(this.#planned.get(host) ?? [])];
  }

  #answerTo({ call, link }: Hop): Hop[] {
    if (!link) return [];
    const { playbooks } = link.to.settings;
    const tool = toolOf(call);
    const named =
      link.protocol === "mcp" ? playbookTools(playbooks).get(tool) : playbooks.find(({ name }) => name === tool);
    if (named && tool !== requestSkill.name) return this.#written.get(link.to)?.get(named) ?? [];
    return [requestSkill.name, "start", "*"].includes(tool) ? this.#anyRequest(link.to) : [];
  }

  /**
   * A path for each call that `user` can set off from `first`, sure ones first. None goes on past a repeat.
   * `posted` counts the plans that users write themselves, as one who seeks a way round a limit would.
   */
  pathsFrom(first: Deployed, user?: string, posted = false): Path[] {
    const written = [...(this.#written.get(first)?.values() ?? [])].flat();
    const openings = [
      ...written,
      ...(posted ? this.#anyHop(first, "a planned request") : (this.#planned.get(first) ?? [])),
    ];
    const paths: Path[] = openings.filter((hop) => isPermitted(hop, [scopesOf(first, user)])).map((hop) => [hop]);
    const followed = new Set<string>();
    for (const path of paths) {
      const { link, call, host } = lastOf(path);
      const key = JSON.stringify([this.hosts.indexOf(host), call, isSure(path)]);
      if (!link || followed.has(key) || isCycle(path)) continue;
      followed.add(key);
      // The first user's scopes travel too. They are left out, so that a path which only they block is still found.
      const lists = path.map((hop) => hop.link && scopesOf(hop.link.to, hop.link.user));
      for (const hop of this.#answerTo(lastOf(path))) if (isPermitted(hop, lists)) paths.push([...path, hop]);
    }
    return paths.sort((a, b) => Number(isSure(b)) - Number(isSure(a)));
  }
}

export const isSure = (path: Path): boolean => path.every(({ sure }) => sure);

/** Hosts know each other by name, so a namesake counts. */
export const isCycle = (path: Path): boolean =>
  path.some(({ host }) => host.settings.name === lastOf(path).link?.to.settings.name);
