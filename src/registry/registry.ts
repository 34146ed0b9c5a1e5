import { type Capability, entityOf } from "../common/capability.ts";
import { type Problem, ProblemError } from "../common/problem.ts";
import type { Secrets } from "../common/secrets.ts";
import { didYouMean } from "../common/suggest.ts";
import { protocolOf } from "../communication/connect.ts";
import type { Connection, Vault } from "../communication/types.ts";
import { concealer, concealProblem } from "./conceal.ts";
import { guardedConnection } from "./guarded.ts";
import { LockFile } from "./lock.ts";
import { entityLog } from "./log.ts";
import { type Overrides, overrideLookup } from "./overrides.ts";
import type { PinStore } from "./pin-store.ts";
import { disabled, unchecked, unknownEntity, unreachableEntity } from "./problems.ts";
import { capabilityReports, entityReport, standingIn } from "./report.ts";
import { Catalogue } from "./search.ts";
import { EntitySession } from "./session.ts";
import { allAsNew, type Change, pinOffers } from "./trust.ts";
import type { Entity, Listing, Registry, Standing } from "./types.ts";
import type { Subject } from "./verdict.ts";
import type { Fault, View } from "./view.ts";

export interface RegistryOptions {
  entities: readonly Entity[];
  overrides: Overrides;
  lockFile: string;
  /** In place of `lockFile`. */
  pins?: PinStore;
  logDir: string;
  outputBytesMax: number;
  secrets: Secrets;
  /** The entities whose resources and prompts can be read, if they have any. */
  withPrimitives?: readonly string[];
  vault(user: string, entity: string): Vault;
}

interface Member {
  entity: Entity;
  subject: Subject;
  /** By user. */
  links: Map<string, EntitySession>;
  connections: Map<string, Connection>;
  /** The link whose discovery ended last. */
  latest?: EntitySession;
}

/** Throws a ProblemError if the lock is damaged or newer than this release. */
export const createRegistry = (options: RegistryOptions): Registry => new EntityRegistry(options);

const reservedNames = ["host", "user", "request", "model"];
const isInProcess = ({ entity }: Member): boolean => entity.endpoint.kind === "functions";
const holdsQuarantine = ({ verdicts }: View): boolean => [...verdicts.values()].some(({ problem }) => problem);

class EntityRegistry implements Registry {
  readonly #options: RegistryOptions;
  readonly #lock: PinStore;
  readonly #overrideOf: Subject["overrideOf"];
  readonly #members = new Map<string, Member>();
  readonly #listeners = new Set<(ids: string[], user?: string) => void>();
  /** The two halves of each id that has been valid. Every step looks its id up several times. */
  readonly #validIds = new Map<string, { entity: string; name: string }>();
  #searched: { over: View["verdicts"][]; catalogue: Catalogue } | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(options: RegistryOptions) {
    this.#options = options;
    this.#lock = options.pins ?? new LockFile(options.lockFile);
    this.#overrideOf = overrideLookup(options.overrides);
    for (const entity of options.entities) this.register(entity);
  }

  register(entity: Entity): void {
    const { name, endpoint } = entity;
    if (this.#members.has(name) || reservedNames.includes(name) || !/^[^/*\p{C}]+$/u.test(name)) {
      throw new ProblemError({
        code: "ENTITY_NAME",
        cause: `${JSON.stringify(name)} cannot name a new entity.`,
        remedy: `Choose a name that is not in use, holds no "/" or "*", and is none of ${reservedNames.join(", ")}.`,
      });
    }
    const subject = {
      entity: name,
      protocol: protocolOf(endpoint),
      overrideOf: this.#overrideOf,
      secrets: this.#options.secrets,
    };
    const member = { entity, subject, links: new Map(), connections: new Map() };
    if (!isInProcess(member)) this.#lock.load();
    this.#members.set(name, member);
  }

  async deregister(name: string): Promise<void> {
    const member = this.#members.get(name);
    if (!member) return;
    this.#members.delete(name);
    this.#validIds.clear();
    this.#announce(this.#idsOf(member));
    await Promise.all([...member.links.values()].map((link) => link.close()));
  }

  async discover(user: string, entities: readonly string[] = [...this.#members.keys()]): Promise<void> {
    if (this.#lock.fetch) await this.#fetchPins();
    else this.#followLock();
    const stale = entities.map((name) => this.#open(name, user)).filter((link) => link && !link.fresh);
    if (stale.length > 0) await Promise.all(stale.map((link) => link?.refresh()));
  }

  isFresh(entity: string, user?: string): boolean {
    const member = this.#members.get(entity);
    if (!member || member.entity.disabled || this.#closed) return true;
    const link = this.#linkOf(member, user);
    // Only `discover` can learn that another machine has lifted a quarantine.
    if (this.#lock.fetch && link?.view && holdsQuarantine(link.view)) return false;
    return link?.fresh ?? false;
  }

  standing(id: string, user?: string): Standing {
    const known = this.#standing(id, user);
    if (known.status === "valid") return known;
    this.#followLock();
    return this.#standing(id, user);
  }

  list(user?: string): Listing {
    this.#followLock();
    const views = [...this.#members.values()].map((member) => ({ member, view: this.#viewOf(member, user) }));
    const entities = views.map(({ member, view }) => {
      const report = entityReport(member.subject, view);
      const open = this.#linkOf(member, user)?.breaker.problem;
      return open ? { ...report, problems: [...report.problems, concealProblem(open, this.#options.secrets)] } : report;
    });
    return { entities, capabilities: views.flatMap(({ member, view }) => capabilityReports(member.subject, view)) };
  }

  search(query: string, limit: number, user?: string): Capability[] {
    this.#followLock();
    const views = [...this.#members.values()].map((member) => this.#viewOf(member, user));
    const over = views.filter((view) => !view.fault).map((view) => view.verdicts);
    const known = this.#searched?.over;
    if (!this.#searched || known?.length !== over.length || known.some((verdicts, at) => verdicts !== over[at])) {
      const valid = over.flatMap((verdicts) => [...verdicts.values()]).filter((verdict) => !verdict.problem);
      const conceal = concealer(this.#options.secrets);
      const shown = valid.map(({ capability }) => ({ ...capability, ...conceal(capability) }));
      this.#searched = { over, catalogue: new Catalogue(shown) };
    }
    return this.#searched.catalogue.search(query, limit);
  }

  async trust(user: string, target: string, diff?: string): Promise<Change[]> {
    const name = entityOf(target);
    const member = this.#members.get(name);
    if (!member) throw new ProblemError(unknownEntity(name, this.#members.keys()));
    if (isInProcess(member)) return [];
    this.#lock.load();
    await this.#lock.fetch?.();
    const firstReach = !this.#lock.pins(name);
    await this.#open(name, user)?.refresh();
    const view = this.#viewOf(member, user);
    if (view.fault && !view.fault.described) throw new ProblemError(view.fault.problems);
    if (diff !== undefined && diff !== capabilityReports(member.subject, view).find(({ id }) => id === target)?.diff) {
      const cause = `${target} is no longer as that diff has it, so nothing was pinned.`;
      throw new ProblemError({ code: "DIFF_CHANGED", cause, remedy: "Read its diff again." });
    }
    const changes = await pinOffers(
      this.#lock,
      member.subject,
      view,
      target === name ? undefined : target.slice(name.length + 1),
    );
    this.#followLock();
    // What has just become valid may have a probe.
    if (changes.length > 0) await this.#open(name, user)?.refresh();
    return firstReach ? allAsNew(member.subject, this.#lock.pins(name)) : changes;
  }

  connection(user: string, entity: string): Connection {
    const connections = this.#members.get(entity)?.connections;
    const connection = connections?.get(user) ?? this.#guard(user, entity);
    connections?.set(user, connection);
    return connection;
  }

  #guard(user: string, entity: string): Connection {
    const refusal = (name: string): Problem | undefined => {
      const standing = this.standing(`${entity}/${name}`, user);
      return standing.status === "valid" ? undefined : standing.problem;
    };
    return guardedConnection({ entity, secrets: this.#options.secrets, link: () => this.#open(entity, user), refusal });
  }

  onChange(listener: (ids: string[], user?: string) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#listeners.clear();
    this.#closed ??= Promise.all(this.#links().map((link) => link.close()));
    await this.#closed;
  }

  #standing(id: string, user: string | undefined): Standing {
    const known = this.#validIds.get(id);
    const name = known?.entity ?? entityOf(id);
    const member = this.#members.get(name);
    if (member) {
      const view = this.#viewOf(member, user);
      const standing = standingIn(member.subject, view, known?.name ?? id.slice(name.length + 1), this.#knownIds);
      if (!known && standing.status === "valid")
        this.#validIds.set(id, { entity: name, name: id.slice(name.length + 1) });
      return standing;
    }
    const hint = didYouMean(id, this.#knownIds()) || didYouMean(name, this.#members.keys());
    return { status: "unknown", problem: unknownEntity(name, [], hint) };
  }

  readonly #knownIds = (): string[] => [...this.#members.values()].flatMap((member) => this.#idsOf(member));

  #links(): EntitySession[] {
    return [...this.#members.values()].flatMap((member) => [...member.links.values()]);
  }

  /** Functions have no credentials, so all users share their link. */
  #linkOf(member: Member, user: string | undefined): EntitySession | undefined {
    return user === undefined ? member.latest : member.links.get(isInProcess(member) ? "" : user);
  }

  #open(name: string, user: string): EntitySession | undefined {
    const member = this.#members.get(name);
    if (!member || member.entity.disabled || this.#closed) return undefined;
    const known = this.#linkOf(member, user);
    if (known) return known;
    const { logDir, outputBytesMax, secrets, vault } = this.#options;
    const shared = isInProcess(member);
    const link: EntitySession = new EntitySession({
      entity: member.entity,
      subject: member.subject,
      lock: shared ? undefined : this.#lock,
      context: () => ({
        entity: name,
        vault: vault(user, name),
        outputBytesMax,
        offersPrimitives: this.#options.withPrimitives?.includes(name),
        log: entityLog(logDir, name, secrets),
      }),
      onView: (ids) => {
        member.latest = link;
        this.#announce(ids, shared ? undefined : user);
      },
      // Or the others would go on seeing the old version as valid, and after a `trust` as the change.
      onDrift: (names) => {
        for (const other of member.links.values())
          if (other !== link && names.some((name) => !other.view?.verdicts.get(name)?.problem)) other.outdate();
      },
    });
    member.links.set(shared ? "" : user, link);
    return link;
  }

  #viewOf(member: Member, user: string | undefined): View {
    const { name, disabled: off, problems = [] } = member.entity;
    const view = this.#closed ? undefined : this.#linkOf(member, user)?.view;
    if (view && !view.fault) return view;
    const pins = isInProcess(member) ? undefined : (this.#lock.pins(name) ?? view?.pins);
    if (view) return { ...view, pins };
    let fault: Fault = { status: "unchecked", problems: [unchecked(name)] };
    if (off) fault = { status: "disabled", problems: [disabled(name)] };
    else if (this.#closed)
      fault = { status: "unreachable", problems: [unreachableEntity(name, "the registry is closed")] };
    return {
      verdicts: new Map(),
      pins,
      warnings: off ? [] : problems.map((problem) => concealProblem(problem, this.#options.secrets)),
      fault,
    };
  }

  #idsOf(member: Member): string[] {
    const { verdicts, pins } = this.#viewOf(member, undefined);
    return [...(verdicts.size > 0 ? verdicts.keys() : (pins?.keys() ?? []))].map(
      (name) => `${member.entity.name}/${name}`,
    );
  }

  /** Takes in what other processes have pinned. It costs one `stat` when they have not. */
  #followLock(): void {
    if ([...this.#members.values()].every(isInProcess)) return;
    this.#lock.reload();
    for (const link of this.#links()) link.rejudge();
  }

  async #fetchPins(): Promise<void> {
    await this.#lock.fetch?.().catch(() => {}); // The last good pins stay in force.
    this.#followLock();
  }

  #announce(ids: string[], user?: string): void {
    if (ids.length === 0) return;
    for (const listener of [...this.#listeners]) {
      try {
        listener(ids, user);
      } catch (error) {
        // A discovery never rejects, and the other listeners must still hear.
        process.emitWarning(error as Error);
      }
    }
  }
}
