// One session's subscriptions to resources, in both eras of the protocol. They end with the session.
import type { JsonObject } from "../../common/json.ts";
import type { Problem } from "../../common/problem.ts";
import { mcpLimits } from "../../limits/mcp.ts";
import type { Subscribed } from "../types.ts";
import { problemOf } from "./problems.ts";
import type { RequestOptions } from "./rpc.ts";
import { onAbort, within } from "./waits.ts";
import type { RpcReply } from "./wire.ts";

export interface Subscriber {
  context: { entity: string };
  modern: boolean;
  server: JsonObject;
  cancelsByHangingUp: boolean;
  request(method: string, params: JsonObject, options?: RequestOptions): { id: number; reply: Promise<RpcReply> };
  cancel(requestId: number): void;
}

interface Subscription {
  uri: string;
  onUpdate(): void;
  onConfirmed?(): void;
}

export class Subscriptions {
  readonly #session: Subscriber;
  readonly #spent: AbortSignal;
  readonly #open = new Set<Subscription>();

  constructor(session: Subscriber, spent: AbortSignal) {
    this.#session = session;
    this.#spent = spent;
  }

  notice(method: string, { uri: updated, notifications }: JsonObject): void {
    const confirmed: unknown = Object(notifications).resourceSubscriptions;
    for (const { uri, onUpdate, onConfirmed } of this.#open) {
      // A server may name a part of the resource.
      if (method === "notifications/resources/updated" && String(updated).startsWith(uri)) onUpdate();
      if (method === "notifications/subscriptions/acknowledged" && [confirmed].flat().includes(uri)) onConfirmed?.();
    }
  }

  async add(uri: string, onUpdate: () => void, signal: AbortSignal): Promise<Subscribed | Problem> {
    const { context, server, modern } = this.#session;
    if (Object(Object(server.capabilities).resources).subscribe !== true) {
      const cause = `${context.entity} does not report changes to its resources.`;
      return { code: "NOT_OFFERED", cause, remedy: "Read the resource again when you need it." };
    }
    const subscription = { uri, onUpdate };
    const over = new AbortController();
    const ended = new Promise<void>((resolve) => onAbort(over.signal, resolve));
    const unlisten = [signal, this.#spent].map((one) => onAbort(one, () => over.abort()));
    this.#open.add(subscription);
    void ended.then(() => {
      for (const stop of unlisten) stop();
      this.#open.delete(subscription);
    });
    const problem = await (modern ? this.#listen(subscription, over) : this.#subscribe(uri, over.signal, ended));
    if (problem) over.abort();
    return problem ?? { ended };
  }

  async #listen(subscription: Subscription, over: AbortController): Promise<Problem | undefined> {
    const session = this.#session;
    const confirmed = new Promise<undefined>((resolve) => {
      subscription.onConfirmed = () => resolve(undefined);
    });
    const filter = { notifications: { resourceSubscriptions: [subscription.uri] } };
    const { id, reply } = session.request("subscriptions/listen", filter, { signal: over.signal });
    void reply.then(() => {
      if (over.signal.aborted && !session.cancelsByHangingUp) session.cancel(id);
      over.abort();
    });
    const refusal = await within(Promise.race([confirmed, reply]), mcpLimits.subscribeMs);
    return refusal && problemOf(session.context.entity, "subscriptions/listen", refusal);
  }

  async #subscribe(uri: string, over: AbortSignal, ended: Promise<void>): Promise<Problem | undefined> {
    const session = this.#session;
    const patience = (): AbortSignal => AbortSignal.timeout(mcpLimits.subscribingMs);
    const signal = AbortSignal.any([over, patience()]);
    const reply = await session.request("resources/subscribe", { uri }, { signal }).reply;
    if (reply.kind !== "result") return problemOf(session.context.entity, "resources/subscribe", reply);
    // The server knows one subscription for each URI, however many clients of ours share it.
    void ended.then(() => {
      if (this.#spent.aborted || [...this.#open].some((other) => other.uri === uri)) return;
      session.request("resources/unsubscribe", { uri }, { signal: patience() });
    });
    return undefined;
  }
}
