import { setMaxListeners } from "node:events";
import { type Json, type JsonObject, stringifyJson } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import { nestsWithin } from "../output.ts";
import type { ConnectionContext } from "../types.ts";
import { announcesDelegation, envelope, handshake, type Refusal } from "./handshake.ts";
import { type Listing, listTools } from "./listing.ts";
import { addPrimitives } from "./primitives.ts";
import { type RequestOptions, Rpc } from "./rpc.ts";
import { Subscriptions } from "./subscriptions.ts";
import { within } from "./waits.ts";
import type { OpenWire, RpcReply } from "./wire.ts";

/** One link to a server, from its handshake until it is lost or closed. */
export class Session {
  readonly rpc: Rpc;
  readonly context: ConnectionContext;
  modern = false;
  server: JsonObject = {};
  /** No new work may start here. */
  spent = false;
  /** The server's tools, while they are believed to be current. */
  listing: Listing | undefined;
  /** Resolves once the session is spent and has let go of everything. */
  readonly gone: Promise<void>;
  readonly #subscription = new AbortController();
  readonly subscriptions = new Subscriptions(this, this.#subscription.signal);
  #onSpent = (): void => {};
  #onSubscribed = (): void => {};
  #ready = false;
  #listings = 0;
  #changes = 0;
  #relist: NodeJS.Timeout | undefined;

  constructor(open: OpenWire, context: ConnectionContext) {
    this.context = context;
    setMaxListeners(0, this.#subscription.signal);
    this.gone = new Promise<void>((resolve) => {
      this.#onSpent = resolve;
    })
      .then(() => this.rpc.idle())
      .then(() => this.rpc.close());
    this.rpc = new Rpc(context.entity, open, {
      notification: (method, params) => this.#notice(method, params),
      spent: () => this.#spend(),
    });
  }

  async start(legacyOnly: boolean): Promise<Refusal | undefined> {
    const agreed = await handshake(this.rpc, this.context.entity, legacyOnly);
    if ("problem" in agreed) return agreed;
    this.modern = agreed.modern;
    this.server = agreed.server;
    if (this.modern && Object(Object(this.server.capabilities).tools).listChanged === true) await this.#subscribe();
    this.#ready = true;
    return undefined;
  }

  request(method: string, params: JsonObject, options?: RequestOptions): { id: number; reply: Promise<RpcReply> } {
    return this.rpc.request(method, this.#enveloped(params), options);
  }

  /** Whether the server says that it takes part in the delegation chain. */
  get takesDelegation(): boolean {
    return announcesDelegation(this.server);
  }

  get routesByHeaders(): boolean {
    return this.modern && this.rpc.wire.kind === "http";
  }

  /** The stateless era over HTTP has one way to cancel: hanging up. */
  get cancelsByHangingUp(): boolean {
    return this.modern && this.rpc.wire.kind === "http";
  }

  cancel(requestId: number): void {
    void this.rpc.notify("notifications/cancelled", this.#enveloped({ requestId, reason: "Canceled by the host" }));
  }

  /** The listing can no longer be trusted. */
  stale(reason: "changed" | "lost" = "changed"): void {
    this.#changes++;
    this.listing = undefined;
    if (this.#ready && this.#listings === 0) this.context.onStale(reason);
  }

  close(): Promise<void> {
    this.#ready = false;
    return this.rpc.close();
  }

  async list(signal: AbortSignal): Promise<Listing | Problem> {
    this.#listings++;
    let listing: Listing | Problem;
    let overtaken: boolean;
    let tries = 0;
    do {
      const before = this.#changes;
      listing = await listTools(this, signal);
      overtaken = before !== this.#changes;
    } while (overtaken && "tools" in listing && tries++ < mcpLimits.relists);
    this.#listings--;
    if ("tools" in listing && this.context.offersPrimitives) addPrimitives(listing, this.server);
    if (overtaken) this.stale();
    else if ("tools" in listing) this.listing = listing;
    clearTimeout(this.#relist);
    if (this.rpc.wire.kind !== "stdio" && !this.spent) {
      this.#relist = setTimeout(() => this.stale("lost"), mcpLimits.relistMs).unref();
    }
    return listing;
  }

  #enveloped(params: JsonObject): JsonObject {
    return this.modern ? { ...params, _meta: { ...(params._meta as JsonObject), ...envelope } } : params;
  }

  async #subscribe(): Promise<void> {
    const filter = { notifications: { toolsListChanged: true } };
    const { reply } = this.request("subscriptions/listen", filter, { signal: this.#subscription.signal });
    const confirmed = new Promise<void>((resolve) => {
      this.#onSubscribed = () => {
        resolve();
        this.#onSubscribed = () => {};
        // Once the stream ends, changes go unreported. A new session subscribes again.
        void reply.then(() => (this.rpc.wire.kind === "stdio" ? this.spent || this.stale("lost") : this.#spend()));
      };
    });
    await within(Promise.race([confirmed, reply]), mcpLimits.subscribeMs);
  }

  #notice(method: string, params: JsonObject): void {
    const { level, data } = params;
    this.subscriptions.notice(method, params);
    if (method === "notifications/tools/list_changed") this.stale();
    if (method === "notifications/subscriptions/acknowledged") this.#onSubscribed();
    if (method === "notifications/message" && typeof level === "string") this.context.log(logLine(level, data));
  }

  #spend(): void {
    if (this.spent) return;
    this.spent = true;
    clearTimeout(this.#relist);
    this.#subscription.abort();
    this.#onSpent();
    if (this.#ready) this.context.onStale("lost");
  }
}

function logLine(level: string, data: Json = null): string {
  const text = typeof data === "string" || !nestsWithin(data, mcpLimits.outputDepth) ? data : stringifyJson(data);
  const line = typeof text === "string" ? `${level}: ${text}` : "";
  return line && line.length <= mcpLimits.logLineChars ? line : "[a message too long to show]";
}
