import type { GrpcChannel } from "../grpc/channel.ts";
import { createFetch, type HttpClient } from "../http.ts";
import { withoutCredentials } from "../link.ts";
import type { A2aEndpoint, ConnectionContext, Profile } from "../types.ts";
import { type Card, fetchCard, profileOf } from "./card.ts";
import { download } from "./download.ts";
import { httpTransports } from "./http-wire.ts";
import type { Download } from "./result.ts";
import { type Route, routeOf, type Wanted } from "./route.ts";
import { type Transports, type Wire, wireOf } from "./wire.ts";

/** One agent's card, and the links to it. Methods throw a LinkError. */
export class Agent {
  readonly #endpoint: A2aEndpoint;
  readonly #context: ConnectionContext;
  readonly #http: HttpClient;
  readonly #channels = new Map<string, GrpcChannel>();
  readonly #wires = new Map<string, Wire>();
  #known: { card: Card; profile: Profile } | undefined;
  /** Where the agent has shown its card to be wrong. */
  #learned: Wanted = {};
  #closed = false;

  constructor(endpoint: A2aEndpoint, context: ConnectionContext) {
    this.#endpoint = endpoint;
    this.#context = context;
    this.#http = createFetch(endpoint, context);
  }

  async describe(signal: AbortSignal): Promise<Profile> {
    this.forget();
    const { card, profile } = await this.#read(signal);
    const { warning } = routeOf(card, this.#endpoint, this.#context.entity);
    return { ...profile, warnings: [...profile.warnings, ...(warning ? [warning] : [])] };
  }

  /** An agent would act on a message for any skill at all, so we hold it to its card. */
  async offers(skill: string, signal: AbortSignal): Promise<boolean> {
    return (await this.#read(signal)).profile.offers.some(({ name }) => name === skill);
  }

  async wire(changes: Wanted, signal: AbortSignal): Promise<Wire> {
    const { card } = await this.#read(signal);
    const route = routeOf(card, { ...this.#endpoint, ...this.#learned, ...changes }, this.#context.entity);
    const key = JSON.stringify(route);
    const wire = this.#wires.get(key) ?? wireOf(route, await this.#transports(route, card));
    this.#wires.set(key, wire);
    return wire;
  }

  downloader(signal: AbortSignal): Download {
    const { origin } = new URL(this.#endpoint.url);
    return (url, bytesMax) => download(url, bytesMax, { origin, fetch: this.#http.fetch, signal });
  }

  learn(changes: Wanted): void {
    this.#learned = { ...this.#learned, ...changes };
  }

  /** The agent may come back with another card. */
  forget(): void {
    this.#known = undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const channel of this.#channels.values()) channel.close();
    await this.#http.close();
  }

  async #read(signal: AbortSignal): Promise<{ card: Card; profile: Profile }> {
    if (this.#known) return this.#known;
    const card = await fetchCard(this.#endpoint, this.#context.entity, this.#http.fetch, signal);
    this.#known = { card, profile: profileOf(card, this.#context.entity) };
    return this.#known;
  }

  async #transports(route: Route, { home }: Card): Promise<Transports> {
    if (route.binding !== "grpc") return httpTransports(route, this.#http.fetch);
    const { grpcTransports, openChannel } = await import("./grpc-wire.ts");
    const channel = this.#channels.get(route.url.href) ?? openChannel(...this.#grpcSettings(route.url, home));
    this.#channels.set(route.url.href, channel);
    if (this.#closed) channel.close();
    return grpcTransports(route, channel);
  }

  /** gRPC on another port is another origin. It gets the credentials only if the config itself asks for gRPC. */
  #grpcSettings(url: URL, home: URL): Parameters<typeof createFetch> {
    const { headers, tls, insecure, transport } = this.#endpoint;
    const samePort = url.port === (home.port || (home.protocol === "https:" ? "443" : "80"));
    if (transport === "grpc" || samePort) {
      const { username, password } = new URL(this.#endpoint.url);
      return [{ url: Object.assign(new URL(url), { username, password }).href, headers, tls, insecure }, this.#context];
    }
    return withoutCredentials(url.href, this.#endpoint, this.#context);
  }
}
