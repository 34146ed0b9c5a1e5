// One client's subscriptions to resources. It is told only that a resource has changed: to read it is a call.
import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Subscribed } from "../../communication/types.ts";
import { gatewayLimits } from "../../limits/gateway.ts";
import type { GatewayPrimitives } from "./gateway-primitives.ts";

export class GatewaySubscriptions {
  readonly #primitives: GatewayPrimitives;
  readonly #tell: (uri: string) => void;
  readonly #open = new Map<string, AbortController>();

  constructor(primitives: GatewayPrimitives, tell: (uri: string) => void) {
    this.#primitives = primitives;
    this.#tell = tell;
  }

  async add(uri: string): Promise<void> {
    if (this.#open.has(uri)) return;
    if (this.#open.size >= gatewayLimits.subscriptions) {
      const words = `A client may subscribe to ${gatewayLimits.subscriptions} resources. Unsubscribe from one.`;
      throw new ProtocolError(ProtocolErrorCode.InvalidRequest, words);
    }
    const stop = new AbortController();
    const subscribe = (): Promise<Subscribed> => this.#primitives.subscribe(uri, () => this.#tell(uri), stop.signal);
    this.#open.set(uri, stop);
    try {
      void this.#renew(uri, await subscribe(), subscribe, stop.signal);
    } catch (error) {
      if (this.#open.get(uri) === stop) this.remove(uri);
      throw error;
    }
  }

  /** A server forgets its subscriptions with its link. The resource may have changed meanwhile, so the client is told. */
  async #renew(uri: string, first: Subscribed, subscribe: () => Promise<Subscribed>, stop: AbortSignal): Promise<void> {
    for (let current: Subscribed | undefined = first; ; ) {
      await current?.ended;
      await sleep(gatewayLimits.resubscribeMs, undefined, { ref: false });
      if (stop.aborted) return;
      current = await subscribe().catch(() => undefined);
      if (current) this.#tell(uri);
    }
  }

  remove(uri: string): void {
    this.#open.get(uri)?.abort();
    this.#open.delete(uri);
  }

  close(): void {
    for (const uri of this.#open.keys()) this.remove(uri);
  }
}
