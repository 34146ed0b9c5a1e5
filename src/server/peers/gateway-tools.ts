// The capabilities that the gateway offers, as MCP tools.
import type { Tool } from "@modelcontextprotocol/server";
import { type Capability, entityOf, matchesPattern, type Primitive } from "../../common/capability.ts";
import { isObject, type JsonObject, stringifyJson } from "../../common/json.ts";
import { ProblemError } from "../../common/problem.ts";
import { gatewayReaches, isInGateway, serversOfGateway } from "../../config/gateway.ts";
import type { Engine } from "../../host/host.ts";
import { sha256 } from "../../journal/chain.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import { checkAccess } from "../../policy/access.ts";
import { answererOf } from "../../policy/approvers.ts";
import { binds } from "../../policy/match.ts";
import { mayCall } from "../../policy/scopes.ts";
import { masked } from "./exact.ts";

export interface Offered {
  capability: Capability;
  /** As listed. */
  outputSchema?: JsonObject;
  /** The report of a call that waits may be its structured result. */
  fitsWaiting: boolean;
  /** A read that no rule puts to a person. */
  isHarmless: boolean;
}

const plain = (text: string): string => text.replace(/[^\w-]/g, "_");

/** `ENTITY__TOOL`, in the characters that model providers take. One that is too long or not unique ends in a hash. */
export function namesOf(ids: readonly string[]): Map<string, string> {
  const wanted = (id: string): string => plain(id.replace("/", "__"));
  const counts = new Map<string, number>();
  for (const id of ids) counts.set(wanted(id), (counts.get(wanted(id)) ?? 0) + 1);
  const nameOf = (id: string): string => {
    const name = wanted(id);
    const isOwn = counts.get(name) === 1 || (name.split("__").length === 2 && name === id.replace("/", "__"));
    if (isOwn && name.length <= gatewayLimits.toolNameChars) return name;
    return `${name.slice(0, gatewayLimits.toolNameChars - 9)}_${sha256(id).slice(0, 8)}`;
  };
  return new Map(ids.map((id) => [id, nameOf(id)]));
}

const waitingSchema = {
  type: "object",
  description: "With isError: the call has not ended.",
  properties: { status: { const: "waiting" }, run: { type: "string" }, waiting: { type: "array" } },
  required: ["status", "run", "waiting"],
};

/** Nothing if a reference would then point elsewhere. */
function orWaiting(schema: JsonObject): JsonObject | undefined {
  if (/"\$ref":"#(?!\/(\$defs|definitions)\/)/.test(stringifyJson(schema))) return undefined;
  const atRoot = ([key]: [string, unknown]): boolean => ["$schema", "$id", "$defs", "definitions"].includes(key);
  const entries = Object.entries(schema);
  const own = Object.fromEntries(entries.filter((entry) => !atRoot(entry)));
  return { ...Object.fromEntries(entries.filter(atRoot)), type: "object", anyOf: [own, waitingSchema] };
}

/** The server's own, but that the config's word on the effect wins. */
function annotationsOf({ shown, effect, protocol }: Capability): JsonObject | undefined {
  const own = isObject(shown?.annotations) ? shown.annotations : undefined;
  const said = own?.readOnlyHint === true ? "read" : own?.idempotentHint === true ? "idempotent" : "write";
  if (protocol === "mcp" && said === effect) return own;
  return { ...own, readOnlyHint: effect === "read", idempotentHint: effect !== "write" };
}

/** It asks the host anew each time, so it follows a change of the config. */
export class GatewayTools {
  readonly #host: Engine;
  readonly #watched = new Map<string, { seen: unknown[]; listeners: Set<() => void> }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(host: Engine) {
    this.#host = host;
  }

  get host(): Engine {
    return this.#host;
  }

  get isOn(): boolean {
    return this.#host.settings.gateway.length > 0;
  }

  #isChosen(user: string, id: string): boolean {
    const { gateway, users } = this.#host.settings;
    return isInGateway(gateway, id) && mayCall(answererOf(users, user).scopes, id);
  }

  mayUse(user: string, id: string): boolean {
    return this.#isChosen(user, id) && !checkAccess(this.#host.settings.policy, id, { user });
  }

  /** Those that may hold something for this user. No other is started. */
  #entities(user: string): string[] {
    const { gateway, users, entities } = this.#host.settings;
    const { scopes = ["*"] } = answererOf(users, user);
    const isInScope = (name: string): boolean => scopes.some((pattern) => matchesPattern(entityOf(pattern), name));
    return entities.map(({ name }) => name).filter((name) => gatewayReaches(gateway, name) && isInScope(name));
  }

  /** Quarantined ones too, so that no name changes when one is withdrawn. */
  #names(user: string): Map<string, string> {
    const ids = this.#host.registry.list(user).capabilities.map(({ id }) => id);
    return namesOf(ids.filter((id) => this.#isChosen(user, id)));
  }

  /** With secrets concealed, as they are for a model. */
  #valid(user: string): Capability[] {
    const all = this.#host.registry.search("", Number.MAX_SAFE_INTEGER, user);
    return all.filter(({ id, primitive }) => !primitive && this.mayUse(user, id));
  }

  /**
   * Some clients hold even an error's structured result to the output schema. So where a rule has calls wait, the schema
   * allows for that too. Only an MCP server promises to keep to its schema.
   */
  #offer(capability: Capability): Offered {
    const { id, protocol, outputSchema } = capability;
    const waits = this.#host.settings.policy.some((rule) => rule.approve && binds(rule, [id]));
    const isHarmless = capability.effect === "read" && !waits;
    if (protocol !== "mcp" || outputSchema?.type !== "object") return { capability, isHarmless, fitsWaiting: true };
    const widened = waits ? orWaiting(outputSchema) : undefined;
    return { capability, isHarmless, outputSchema: widened ?? outputSchema, fitsWaiting: widened !== undefined };
  }

  async list(user: string): Promise<Tool[]> {
    if (!this.isOn) return [];
    await this.#host.registry.discover(user, this.#entities(user));
    const [names, valid] = [this.#names(user), this.#valid(user)];
    const tools = valid.map((capability) => {
      const { id, description, inputSchema, shown } = capability;
      const { outputSchema } = this.#offer(capability);
      const annotations = annotationsOf(capability);
      return {
        ...shown,
        name: names.get(id),
        description,
        inputSchema: { ...inputSchema, type: "object" },
        ...(outputSchema && { outputSchema }),
        ...(annotations && { annotations }),
      };
    });
    return masked(tools) as Tool[];
  }

  /** Nothing if the user has no such tool. Rejects for one that is withdrawn. */
  async find(user: string, name: string): Promise<Offered | undefined> {
    const { registry } = this.#host;
    const begins = (entity: string): boolean =>
      name.startsWith(`${plain(entity)}__`.slice(0, gatewayLimits.toolNameChars - 9));
    const entities = this.#entities(user).filter(begins);
    if (entities.length === 0) return undefined;
    await registry.discover(user, entities);
    const spelled = `${entities[0]}/${name.slice(`${entities[0]}__`.length)}`;
    const isSpelled = entities.length === 1 && registry.standing(spelled, user).capability !== undefined;
    const id = isSpelled ? spelled : ([...this.#names(user)].find(([, listed]) => listed === name)?.[0] ?? spelled);
    const standing = this.#isChosen(user, id) ? registry.standing(id, user) : undefined;
    if (!standing || standing.status === "unknown" || standing.capability?.primitive) return undefined;
    if (standing.status === "valid") return this.#offer(standing.capability);
    // Its entity may be down, and the same call may have a run to join.
    if (standing.capability && standing.status === "unreachable") return this.#offer(standing.capability);
    throw new ProblemError(standing.problem);
  }

  /** This capability, of each server at which the user may use it. */
  async primitives(user: string, name: Primitive): Promise<Offered[]> {
    const { registry, settings } = this.#host;
    const ids = serversOfGateway(settings)
      .map((entity) => `${entity}/${name}`)
      .filter((id) => this.mayUse(user, id));
    await registry.discover(user, ids.map(entityOf));
    return ids.flatMap((id) => {
      const standing = registry.standing(id, user);
      return standing.status === "valid" && standing.capability.primitive ? this.#offer(standing.capability) : [];
    });
  }

  /** Calls `listener` whenever this user's tools have changed, until the returned function is called. */
  watch(user: string, listener: () => void): () => void {
    const watched = this.#watched.get(user) ?? { seen: this.#standing(user), listeners: new Set() };
    this.#watched.set(user, watched);
    watched.listeners.add(listener);
    // Another process's `trust` is seen only by looking.
    this.#timer ??= setInterval(() => this.#look(), gatewayLimits.toolsWatchMs).unref();
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#watched.delete(user);
    };
  }

  /** The Registry keeps a capability's object for as long as it does not change. */
  #standing(user: string): unknown[] {
    const { registry, settings } = this.#host;
    return [settings, ...this.#valid(user).map(({ id }) => registry.standing(id, user).capability)];
  }

  #look(): void {
    for (const [user, watched] of this.#watched) {
      const now = this.#standing(user);
      if (now.length === watched.seen.length && now.every((one, at) => one === watched.seen[at])) continue;
      watched.seen = now;
      for (const listener of watched.listeners) listener();
    }
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
