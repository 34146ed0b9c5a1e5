// A run's journal as server-sent events. An event's id is its entry's number, so a stream resumes from any point.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Request, Response } from "express";
import { stringifyJson } from "../../common/json.ts";
import { serverLimits } from "../../limits/server.ts";
import { JournalReader } from "../events.ts";
import { Notifier } from "../notifier.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";
import { userOf } from "./guard.ts";

function lastSeen(request: Request): number {
  const given = request.get("Last-Event-ID")?.trim();
  if (!given) return -1;
  if (/^\d{1,15}$/.test(given)) return Number(given);
  throw refusal("REQUEST_INVALID", "Last-Event-ID is not the id of an event.", "Send the last id that you received.");
}

export class Streams {
  readonly #service: RunService;
  readonly #open = new Map<string, Set<Response>>();

  constructor(service: RunService) {
    this.#service = service;
  }

  get size(): number {
    return [...this.#open.values()].reduce((sum, { size }) => sum + size, 0);
  }

  async serve(run: string, request: Request, response: Response): Promise<void> {
    const user = userOf(response);
    await this.#service.checkOwner(user, run);
    const after = lastSeen(request);
    const { status, length = 0 } = (await this.#service.journals.row(run)) ?? {};
    if (status !== "running" && status !== "waiting" && after >= length - 1) {
      response.status(204).end(); // This is what tells an EventSource not to connect again.
      return;
    }
    const open = this.#open.get(user) ?? new Set();
    if (open.size >= serverLimits.streams)
      throw refusal("LIMIT_STREAMS", `You have ${open.size} event streams open.`, "Close some, or poll.");
    this.#open.set(user, open.add(response));
    try {
      response.writeHead(200, { "Content-Type": "text/event-stream; charset=utf-8", "X-Accel-Buffering": "no" });
      response.flushHeaders();
      if (request.method !== "HEAD") await this.#pump(user, run, after, response);
      response.end();
    } finally {
      open.delete(response);
    }
  }

  /** Reads only as fast as the client does, so that a slow one holds no more than a socket's buffer. */
  async #pump(user: string, run: string, after: number, response: Response): Promise<void> {
    const reader = new JournalReader(this.#service.journals, run);
    const isOpen = (): boolean => !response.destroyed && !response.writableEnded;
    const aside = (text: string): void => {
      if (isOpen() && !response.writableNeedDrain) response.write(text);
    };
    const changes = new Notifier();
    const stop = await this.#service.watch(user, run, (update) => {
      if (update.type === "changed") changes.notify();
      if (update.type !== "progress") return;
      const { step, message, fraction } = update;
      aside(`event: progress\ndata: ${JSON.stringify({ step, message, fraction })}\n\n`);
    });
    response.on("drain", changes.notify).on("close", changes.notify);
    const heartbeat = setInterval(() => aside(":\n\n"), serverLimits.heartbeatMs);
    try {
      while (isOpen() && !reader.ended) {
        const events = response.writableNeedDrain ? [] : await reader.next();
        const news = events.filter(({ seq }) => seq > after);
        if (news.length > 0 && isOpen())
          response.write(news.map((event) => `id: ${event.seq}\ndata: ${stringifyJson(event)}\n\n`).join(""));
        if (events.length > 0) await nextTurn();
        else await changes.wait();
      }
    } finally {
      stop();
      clearInterval(heartbeat);
    }
  }

  /** Their clients resume from the next process. */
  close(): void {
    for (const open of this.#open.values()) for (const response of open) response.end();
  }
}
