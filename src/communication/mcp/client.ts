import { isDeepStrictEqual } from "node:util";
import { copyOf, type JsonObject } from "../../common/json.ts";
import { messageOf, type Problem, ProblemError } from "../../common/problem.ts";
import type { ConnectionContext, Described, ListName, McpHttpEndpoint, McpStdioEndpoint, Offer } from "../types.ts";
import type { Refusal } from "./handshake.ts";
import { type Listing, offersNamed, type Tool } from "./listing.ts";
import { listAll } from "./primitives.ts";
import { closedLink } from "./problems.ts";
import { Session } from "./session.ts";
import { within } from "./waits.ts";
import type { OpenWire } from "./wire.ts";

/** Work that several callers wait for, and that stops when the last of them leaves. */
class Shared<T> {
  readonly #stop = new AbortController();
  readonly #result: Promise<T>;
  #waiters = 0;
  #over = false;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.#result = work(this.#stop.signal).finally(() => {
      this.#over = true;
    });
  }

  get running(): boolean {
    return !this.#over && !this.#stop.signal.aborted;
  }

  async join(signals: AbortSignal[]): Promise<T | undefined> {
    this.#waiters++;
    try {
      return await within(this.#result, ...signals);
    } finally {
      if (--this.#waiters === 0 && !this.#over) this.#stop.abort();
    }
  }
}

type Listed = { session: Session; listing: Listing };

/** Keeps a session with a server, and its listing. Its methods resolve with `undefined` if a signal aborts first. */
export class McpClient {
  readonly context: ConnectionContext;
  readonly #endpoint: McpStdioEndpoint | McpHttpEndpoint;
  readonly #sessions = new Set<Session>();
  #current: Session | undefined;
  #opening: Shared<Session | Problem> | undefined;
  #listing: Shared<Listed | Problem> | undefined;
  /** What the last `describe` returned, and so what has been validated. */
  #described: Listing | undefined;
  #legacyOnly = false;
  #closed = false;

  constructor(endpoint: McpStdioEndpoint | McpHttpEndpoint, context: ConnectionContext) {
    this.#endpoint = endpoint;
    this.context = context;
  }

  async session(...signals: AbortSignal[]): Promise<Session | Problem | undefined> {
    if (signals.some((signal) => signal.aborted)) return undefined;
    if (this.#current && !this.#current.spent) return this.#current;
    if (!this.#opening?.running) this.#opening = new Shared((signal) => this.#open(signal));
    return this.#opening.join(signals);
  }

  async describe(signal: AbortSignal): Promise<Described> {
    const listed = await this.#listed([signal]);
    if (!listed) {
      const cause = `${this.context.entity} did not list its tools in time.`;
      return {
        ok: false,
        problem: { code: "ENTITY_UNREACHABLE", cause, remedy: "Check that it is an MCP server, and see its log." },
      };
    }
    if ("code" in listed) return { ok: false, problem: listed };
    const { session, listing } = listed;
    this.#described = listing;
    const { instructions } = session.server;
    const offers = [...Array.from(listing.tools.values(), ({ offer }) => offer), ...listing.repeats].map((offer) =>
      copyOf(offer as Offer & JsonObject),
    );
    const description = typeof instructions === "string" && { description: instructions };
    return { ok: true, profile: { ...description, offers, warnings: listing.warnings } };
  }

  async list(name: ListName, signal: AbortSignal): Promise<JsonObject[]> {
    const before = this.#current;
    const session = (await this.session(signal)) ?? closedLink(this.context.entity);
    const items = "code" in session ? session : await listAll(session, name, signal);
    if (Array.isArray(items)) return items;
    if (session === before && before.spent && !signal.aborted) return this.list(name, signal);
    this.context.log(`Its ${name} are left out: ${items.cause}`);
    return [];
  }

  /** A session on which the tool is still what `describe` last said. */
  async ready(
    name: string,
    ...signals: AbortSignal[]
  ): Promise<{ session: Session; tool?: Tool } | Problem | undefined> {
    const current = this.#current;
    const known = current?.listing && !current.spent ? { session: current, listing: current.listing } : undefined;
    const listed = known ?? (await this.#listed(signals));
    if (!listed || "code" in listed) return listed;
    const { session, listing } = listed;
    const [tool, validated] = [listing.tools.get(name), this.#described];
    if (current && session !== current) this.context.onStale("lost");
    if (!validated?.tools.has(name) || listing === validated) return { session, tool };
    if (isDeepStrictEqual(offersNamed(listing, name), offersNamed(validated, name))) return { session, tool };
    this.context.onStale("changed");
    const cause = `${this.context.entity}/${name} has changed or gone since it was validated, so it was not called.`;
    return { code: "TOOL_CHANGED", cause, remedy: 'See what changed with "hostproof registry list".' };
  }

  /** A tool as it was last listed. */
  toolNamed(name: string): Tool | undefined {
    return (this.#current?.listing ?? this.#described)?.tools.get(name);
  }

  /** Whether the delegation chain goes to this server. */
  delegatesTo(session: Session): boolean {
    return this.#endpoint.delegate === true || session.takesDelegation;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }

  async #listed(signals: AbortSignal[]): Promise<Listed | Problem | undefined> {
    if (signals.some((signal) => signal.aborted)) return undefined;
    if (!this.#listing?.running) this.#listing = new Shared((signal) => this.#list(signal));
    return this.#listing.join(signals);
  }

  async #list(signal: AbortSignal): Promise<Listed | Problem> {
    const before = this.#current;
    const session = (await this.session(signal)) ?? closedLink(this.context.entity);
    if ("code" in session) return session;
    const listing = await session.list(signal);
    if ("tools" in listing) return { session, listing };
    // An old session may have expired unnoticed, and a listing is safe to repeat.
    return session === before && session.spent && !signal.aborted ? this.#list(signal) : listing;
  }

  async #open(signal: AbortSignal): Promise<Session | Problem> {
    try {
      const endpoint = this.#endpoint;
      const opened = await (endpoint.kind === "mcp-stdio"
        ? this.#openStdio(endpoint, signal)
        : this.#openHttp(endpoint, signal));
      if (!(opened instanceof Session)) return opened.problem;
      this.#current = opened;
      return opened;
    } catch (error) {
      const cause = `${this.context.entity} cannot be reached: ${messageOf(error)}`;
      const known = error instanceof ProblemError ? error.problems[0] : undefined;
      return known ?? { code: "ENTITY_UNREACHABLE", cause, remedy: "Check its settings." };
    }
  }

  async #openStdio(endpoint: McpStdioEndpoint, signal: AbortSignal): Promise<Session | Refusal> {
    const { openStdio } = await import("./stdio.ts");
    const open: OpenWire = (events) => openStdio(endpoint, this.context, events);
    const first = await this.#start(open, this.#legacyOnly, signal);
    if (first instanceof Session || !first.diedOnProbe) return first;
    const second = await this.#start(open, true, signal);
    this.#legacyOnly = second instanceof Session;
    // A server of the stateless era that merely crashed would refuse the older handshake.
    return second instanceof Session ? second : first;
  }

  async #openHttp(endpoint: McpHttpEndpoint, signal: AbortSignal): Promise<Session | Refusal> {
    const { openSse, openStreamable } = await import("./http.ts");
    const sse = (): Promise<Session | Refusal> =>
      this.#start((events) => openSse(endpoint, this.context, events), true, signal);
    if (endpoint.transport === "sse") return sse();
    const first = await this.#start((events) => openStreamable(endpoint, this.context, events), false, signal);
    if (first instanceof Session || endpoint.transport || ![400, 404, 405].includes(first.status ?? 0)) return first;
    const second = await sse();
    return second instanceof Session || second.problem.code === "AUTH_REQUIRED" ? second : first;
  }

  async #start(open: OpenWire, legacyOnly: boolean, signal: AbortSignal): Promise<Session | Refusal> {
    const closed = { problem: closedLink(this.context.entity) };
    if (this.#closed || signal.aborted) return closed;
    const session = new Session(open, this.context);
    this.#sessions.add(session);
    void session.gone.then(() => this.#sessions.delete(session));
    const started = await within(
      session.start(legacyOnly).then((refusal) => refusal ?? session),
      signal,
    );
    if (started !== session) void session.close();
    return started ?? closed;
  }
}
