// Ties the names in a trace to the capabilities of a config. A trace seldom says which server a tool belongs to.
import { type Effect, entityOf, matchesPattern } from "../../common/capability.ts";
import { covers } from "../../policy/match.ts";
import { type Overrides, overrideLookup } from "../../registry/overrides.ts";
import type { Override } from "../../registry/types.ts";
import type { Meaning } from "./conventions.ts";
import { folded } from "./nesting.ts";

/** What a config and its lock say. */
export interface Known {
  entities: { name: string; isAgent: boolean; url?: string; pins?: ReadonlyMap<string, { effect: Effect }> }[];
  overrides: Overrides;
  /** Those that the policy names. */
  patterns: readonly string[];
}

/** `maybe`: the name fits, but the server or the skill is in doubt. `unknown`: the trace gives nothing to go by. */
export type Match = "yes" | "maybe" | "unknown" | "no";

/** What was called, as far as can be told. */
export interface Target {
  /** For messages. It is the capability's id, if that is known. */
  label: string;
  entity?: string;
  name?: string;
  /** Capabilities of this name, when it is not sure to be any of them. */
  candidates?: string[];
  /** As the caller named it, when it is no entity of the config. */
  server?: string;
  effect?: Effect;
  keyArgument?: string;
}

const nameOf = (id: string): string => id.slice(id.indexOf("/") + 1);
const withoutRole = (name: string): string =>
  folded(name).replace(/^mcp_(server_)?|(_mcp)?(_server|_agent|_service)?$/g, "");

function addressesOf(url: string | undefined): string[] {
  if (url === undefined || !URL.canParse(url)) return [];
  const { hostname, port, protocol } = new URL(url);
  return port ? [`${hostname}:${port}`] : [hostname, `${hostname}:${protocol === "http:" ? 80 : 443}`];
}

export class Catalog {
  readonly #entities: Map<string, Known["entities"][number]>;
  /** Capability ids, by their name alone. */
  readonly #ids = new Map<string, Set<string>>();
  readonly #override: (id: string) => Override;
  readonly #targets = new Map<string, Target>();

  constructor({ entities, overrides, patterns }: Known) {
    this.#entities = new Map(entities.map((entity) => [entity.name, entity]));
    this.#override = overrideLookup(overrides);
    const pinned = entities.flatMap(({ name, pins }) => [...(pins?.keys() ?? [])].map((pin) => `${name}/${pin}`));
    for (const id of [...pinned, ...overrides.map(([pattern]) => pattern), ...patterns]) {
      const name = entityOf(id);
      if (name.includes("*") || name === "host") continue;
      if (!this.#entities.has(name)) this.#entities.set(name, { name, isAgent: false });
      if (!id.includes("*")) this.#ids.set(nameOf(id), (this.#ids.get(nameOf(id)) ?? new Set()).add(id));
    }
  }

  /** `meanings` are those of one call's spans, from the outermost. */
  targetOf(meanings: readonly Meaning[]): Target {
    const distinct = (key: "subject" | "server" | "capability"): string[] => [
      ...new Set(meanings.flatMap((meaning) => meaning[key] ?? [])),
    ];
    const [names, servers, [capability]] = [distinct("subject"), distinct("server"), distinct("capability")];
    const isAgent = meanings[0]?.role === "agent";
    const key = JSON.stringify([isAgent, names, servers, capability]);
    let target = this.#targets.get(key);
    if (!target) {
      if (capability) target = this.#placed(capability);
      else target = isAgent ? this.#agent(names, servers) : this.#tool(names, servers);
      if (target.entity === undefined) target.server = servers[0];
      this.#targets.set(key, target);
    }
    return target;
  }

  isEntity = (name: string | undefined): boolean => name !== undefined && this.#entities.has(name);

  match(pattern: string, { entity, name, candidates }: Target): Match {
    if (entity !== undefined && name !== undefined) return covers(pattern, `${entity}/${name}`) ? "yes" : "no";
    // No pattern holds a NUL, so only a * can stand for the part that is unknown.
    if (matchesPattern(pattern, `${entity ?? "\0"}/${name ?? "\0"}`)) return "yes";
    if (candidates?.every((id) => covers(pattern, id)) && candidates.length > 1) return "yes";
    if (candidates?.some((id) => covers(pattern, id))) return "maybe";
    const owner = entityOf(pattern);
    if (entity !== undefined) return matchesPattern(owner, entity) ? "maybe" : "no";
    if (name === undefined) return "unknown";
    if (owner === "host" || (pattern.includes("/") && !matchesPattern(nameOf(pattern), name))) return "no";
    const known = this.#entities.get(owner);
    return known?.pins || known?.isAgent ? "no" : "unknown";
  }

  #entityOf(names: readonly string[]): string | undefined {
    const entities = [...this.#entities.values()];
    const tests = [
      (name: string, entity: Known["entities"][number]): boolean => folded(entity.name) === folded(name),
      (name: string, entity: Known["entities"][number]): boolean => withoutRole(entity.name) === withoutRole(name),
      (name: string, entity: Known["entities"][number]): boolean => addressesOf(entity.url).includes(name),
    ];
    for (const test of tests) {
      const found = entities.filter((entity) => names.some((name) => test(name, entity)));
      if (found.length === 1) return found[0]?.name;
    }
    return undefined;
  }

  #placed(id: string): Target {
    const [entity, name] = [entityOf(id), nameOf(id)];
    const { effect = this.#entities.get(entity)?.pins?.get(name)?.effect, idempotencyArg } = this.#override(id);
    return { label: id, entity, name, effect, keyArgument: idempotencyArg };
  }

  #agent(names: readonly string[], servers: readonly string[]): Target {
    const entity = this.#entityOf(names) ?? this.#entityOf(servers);
    if (entity === undefined) return { label: names[0] ?? servers[0] ?? "an agent", entity: names[0] };
    const skills = [...(this.#entities.get(entity)?.pins?.keys() ?? [])];
    if (skills.length === 1) return this.#placed(`${entity}/${skills[0]}`);
    const effects = new Set(skills.map((skill) => this.#placed(`${entity}/${skill}`).effect));
    const [effect] = effects.size === 1 ? effects : [skills.length ? undefined : this.#override(`${entity}/\0`).effect];
    return { label: entity, entity, effect };
  }

  /** `bank/transfer`, `mcp__bank__transfer`, or `bank_transfer` where `bank` is an entity. */
  #qualified(name: string): string | undefined {
    if (/^[^/]+\/./.test(name)) return name;
    const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
    if (server) return `${this.#entityOf([server]) ?? server}/${tool}`;
    const prefixes = [...this.#entities.keys()].filter((entity) => folded(name).startsWith(`${folded(entity)}_`));
    const [entity] = prefixes.sort((one, other) => other.length - one.length);
    return entity && `${entity}/${name.slice(entity.length).replace(/^[^\p{L}\p{N}]+/u, "")}`;
  }

  #tool(names: readonly string[], servers: readonly string[]): Target {
    const name = names.at(-1) ?? "";
    const server = this.#entityOf(servers);
    const candidates = [...(this.#ids.get(name) ?? [])];
    const qualified = names.map((given) => (this.#ids.has(given) ? undefined : this.#qualified(given))).find(Boolean);
    if (qualified && (server === undefined || server === entityOf(qualified))) return this.#placed(qualified);
    if (server !== undefined) return this.#placed(`${server}/${name}`);
    // An address that the config does not list may be a proxy, but another name is likely another server.
    const isElsewhere = servers.some((given) => !/[.:]|^localhost$|^unknown_service/.test(given));
    if (candidates.length === 1 && !isElsewhere) return this.#placed(candidates[0] as string);
    if (candidates.length === 0 && this.#entities.get(this.#entityOf([name]) ?? "")?.isAgent)
      return this.#agent([name], []);
    const { effect, idempotencyArg } = this.#override(`\0/${name}`);
    return { label: name, name, ...(candidates.length > 0 && { candidates }), effect, keyArgument: idempotencyArg };
  }
}
