import { isObject, type Json, type JsonObject } from "../../common/json.ts";
import { isJsonNumber } from "../../common/number.ts";
import type { Problem } from "../../common/problem.ts";
import { failure } from "../failure.ts";
import type { Exchange } from "../types.ts";
import { closedLink, dropped, quote } from "./problems.ts";
import { onAbort } from "./waits.ts";
import { errorOf, type OpenWire, type RpcReply, type Wire } from "./wire.ts";

/** A question that a server of the older era asks while it holds a call open. */
export interface LiveRequest {
  params: JsonObject;
  /** How many calls it could belong to. Only Streamable HTTP says which one asks. */
  candidates: number;
  respond(result: JsonObject): void;
}

export interface RequestOptions {
  /** Stops listening. */
  signal?: AbortSignal;
  headers?: Record<string, string>;
  onProgress?: Exchange["onProgress"];
  /** See `Call.relayed`. */
  relayed?: true;
  onQuestion?(request: LiveRequest): void;
}

interface Pending extends RequestOptions {
  task: Json | undefined;
  asking: number;
  hasProgressed?: boolean;
  settle(reply: RpcReply): void;
}

export interface RpcEvents {
  notification(method: string, params: JsonObject): void;
  spent(): void;
}

/**
 * Matches responses to requests. The SDK's Client is not used for this: it discards a reply that follows a cancel,
 * fails a whole listing for one bad tool, and cannot say whether a failed request was sent.
 */
export class Rpc {
  readonly wire: Wire;
  readonly #entity: string;
  readonly #events: RpcEvents;
  readonly #pending = new Map<string, Pending>();
  #lastId = 0;
  #ended: Problem | undefined;
  #closing: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;

  constructor(entity: string, open: OpenWire, events: RpcEvents) {
    this.#entity = entity;
    this.#events = events;
    this.wire = open({
      message: (message, origin) => this.#receive(message, origin.within, origin.oversized ?? false),
      closed: (problem) => void this.close(problem),
      spent: () => events.spent(),
    });
  }

  /** The reply never rejects. */
  request(method: string, params: JsonObject, options: RequestOptions = {}): { id: number; reply: Promise<RpcReply> } {
    const id = ++this.#lastId;
    const unsent = this.#ended ?? (options.signal?.aborted ? dropped(this.#entity).problem : undefined);
    if (unsent) return { id, reply: Promise.resolve(failure("unsent", unsent)) };
    const meta = options.onProgress && { _meta: { ...(params._meta as JsonObject), progressToken: id } };
    const reply = new Promise<RpcReply>((resolve) => {
      const settle = (result: RpcReply): void => {
        if (!this.#pending.delete(String(id))) return;
        unlisten();
        resolve(result);
        if (this.#pending.size === 0) this.#onIdle?.();
      };
      const unlisten = onAbort(options.signal, () => settle(dropped(this.#entity)));
      this.#pending.set(String(id), { ...options, task: params.taskId, asking: 0, settle });
      void this.wire
        .send({ jsonrpc: "2.0", id, method, params: { ...params, ...meta } }, options)
        .catch(() => dropped(this.#entity))
        .then((result) => result && settle(result));
    });
    return { id, reply };
  }

  async notify(method: string, params?: JsonObject): Promise<void> {
    await this.#post({ method, ...(params && { params }) });
  }

  /** Resolves once no request is in flight. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#pending.size === 0) resolve();
    });
  }

  close(problem: Problem = closedLink(this.#entity)): Promise<void> {
    if (!this.#ended) {
      this.#ended = problem;
      this.#closing = this.wire.close();
      this.#events.spent();
      for (const pending of this.#pending.values()) pending.settle(failure("interrupted", problem));
    }
    return this.#closing ?? Promise.resolve();
  }

  async #post(message: JsonObject): Promise<void> {
    if (!this.#ended) await this.wire.send({ jsonrpc: "2.0", ...message });
  }

  #find(id: Json | undefined): Pending | undefined {
    return typeof id === "number" || typeof id === "string" ? this.#pending.get(String(id)) : undefined;
  }

  #receive(message: JsonObject, within: Json | undefined, oversized: boolean): void {
    const { id, method, result, error } = message;
    const params = isObject(message.params) ? message.params : {};
    if (typeof method !== "string") {
      const pending = this.#find(id);
      if (error !== undefined && error !== null) pending?.settle(errorOf(error));
      else if (oversized && !(isObject(result) && result.isError === true)) pending?.settle({ kind: "oversized" });
      else if (result !== undefined) pending?.settle({ kind: "result", result });
    } else if (isJsonNumber(id) || typeof id === "string") this.#serve(id, method, params, within);
    else if (method === "notifications/progress") {
      const pending = this.#find(params.progressToken);
      if (pending) pending.hasProgressed = true;
      pending?.onProgress?.(progressOf(params, pending.relayed));
    } else {
      // The first sign of life starts the idle time-out, and a tool that only logs has promised no more of them.
      const pending = method === "notifications/message" ? this.#find(within) : undefined;
      if (pending?.hasProgressed) pending.onProgress?.({});
      this.#events.notification(method, params);
    }
  }

  #serve(id: Json, method: string, params: JsonObject, within: Json | undefined): void {
    const respond = (result: JsonObject): void => void this.#post({ id, result });
    if (method === "ping") respond({});
    else if (method === "elicitation/create") this.#ask(params, within, respond);
    else void this.#post({ id, error: { code: -32601, message: "Method not found" } });
  }

  #ask(params: JsonObject, within: Json | undefined, respond: LiveRequest["respond"]): void {
    const task = Object(Object(params._meta)["io.modelcontextprotocol/related-task"]).taskId as Json | undefined;
    const calls = [...this.#pending.values()].filter((pending) => pending.onQuestion);
    const named = calls.find(
      (pending) => pending === this.#find(within) || (task !== undefined && pending.task === task),
    );
    const asker = named ?? calls.findLast((pending) => pending.asking === 0) ?? calls.at(-1);
    if (!asker) {
      respond({ action: "cancel" });
      return;
    }
    asker.asking++;
    asker.onQuestion?.({
      params,
      candidates: named ? 1 : calls.length,
      respond(result) {
        asker.asking--;
        respond(result);
      },
    });
  }
}

function progressOf({ progress, total, message }: JsonObject, relayed = false): Parameters<Exchange["onProgress"]>[0] {
  const measured = typeof progress === "number" && typeof total === "number" && total > 0;
  return {
    ...(typeof message === "string" && { message: quote(message) }),
    ...(measured && { fraction: Math.min(1, Math.max(0, progress / total)) }),
    ...(relayed && typeof progress === "number" && { count: { progress, ...(measured && { total }) } }),
  };
}
