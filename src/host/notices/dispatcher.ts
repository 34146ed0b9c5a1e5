// Empties the outbox. Any number of processes may do so at once: each holds the notices that it is delivering.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Problem, problemsFrom } from "../../common/problem.ts";
import type { Recipient } from "../../config/notify.ts";
import { withoutData } from "../../journal/notices.ts";
import { serverLimits } from "../../limits/server.ts";
import { noticeLimits } from "../../limits/triggers.ts";
import type { Batch } from "../../store/outbox.ts";
import { callWithNotice, stillOpen } from "./call.ts";
import { consoleUrlKey, noticeIdPrefix, noticeOf } from "./notice.ts";
import type { NoticeHost, NoticeLog } from "./types.ts";

export class Dispatcher {
  readonly #host: NoticeHost;
  readonly #log: NoticeLog;
  readonly #now: () => number;
  readonly #stopped = new AbortController();
  /** The recipients that are being served, by name. One that hangs holds up no other. */
  readonly #serving = new Map<string, Promise<void>>();
  /** The recipients whose last message was a first try. */
  readonly #sentNew = new Set<string>();
  readonly #timer: NodeJS.Timeout;
  #tidiedAt = 0;

  constructor(host: NoticeHost, log: NoticeLog, now: () => number) {
    this.#host = host;
    this.#log = log;
    this.#now = now;
    this.#timer = setInterval(() => void this.look(), noticeLimits.lookMs).unref();
  }

  /** Resolves once every recipient has been served. Never rejects. */
  async look(): Promise<void> {
    for (const { name } of this.#host.settings.notify) {
      if (this.#serving.has(name)) continue;
      const serving = this.#serve(name)
        .catch((error: unknown) => this.#stopped.signal.aborted || this.#log.failed?.(error))
        .then(() => void this.#serving.delete(name));
      this.#serving.set(name, serving);
    }
    await Promise.all(this.#serving.values());
  }

  async #serve(name: string): Promise<void> {
    const { outbox } = this.#host.store;
    while (!this.#stopped.signal.aborted) {
      const recipient = this.#host.settings.notify.find((one) => one.name === name);
      const due = await outbox.due(name, this.#now());
      if (!recipient || due.length === 0) return;
      await this.#dropOverdue();
      if ("remote" in recipient) {
        await Promise.all(due.slice(0, noticeLimits.postsAtOnce).map((batch) => this.#deliver(recipient, batch)));
        continue;
      }
      const open = due.find(({ problem }) => problem?.code === stillOpen);
      if (open) {
        await this.#deliver(recipient, open);
        continue;
      }
      const allowed = await this.#takeTurn(name);
      if (allowed === 0) return;
      // New notices and retries take turns, so that a backlog of one never holds up the other.
      const wantsNew = !this.#sentNew.delete(name);
      const next = due.find(({ notice }) => (notice === null) === wantsNew) ?? (due[0] as Batch);
      if (next.notice === null) this.#sentNew.add(name);
      await this.#deliver(recipient, next, due.filter(({ notice }) => notice === null).length > allowed);
    }
  }

  async #dropOverdue(): Promise<void> {
    if (this.#now() - this.#tidiedAt < noticeLimits.retryMaxMs) return;
    this.#tidiedAt = this.#now();
    if (await this.#host.store.outbox.removeOlderThan(this.#now() - noticeLimits.keptMs)) this.#log.dropped?.();
  }

  /** A leaky bucket that all processes share. Gives how many messages could go now, the one that it takes included. */
  async #takeTurn(name: string): Promise<number> {
    const { burst, paceMs } = noticeLimits;
    const { keyValues } = this.#host.store;
    const key = `pace ${name}`;
    const from = await keyValues.get<number>(key);
    const now = this.#now();
    // Later than a full bucket's time, it was set by a clock that was wrong.
    const emptyAt = from !== undefined && from > now && from <= now + (burst + 1) * paceMs ? from : now;
    const allowed = burst - Math.ceil((emptyAt - now) / paceMs);
    return allowed > 0 && (await keyValues.swap(key, { from, to: emptyAt + paceMs })) ? allowed : 0;
  }

  async #deliver(recipient: Recipient, batch: Batch, ofEveryRun = false): Promise<void> {
    const { outbox } = this.#host.store;
    const id = batch.notice ?? noticeIdPrefix + randomBytes(12).toString("hex");
    let until = this.#now() + noticeLimits.leaseMs;
    const isMine = await (batch.notice === null
      ? outbox.begin(id, { ...batch, run: ofEveryRun ? undefined : batch.run }, until)
      : outbox.hold(id, batch.dueAt, until));
    if (!isMine) return;
    const renewing = setInterval(() => {
      const next = this.#now() + noticeLimits.leaseMs;
      // If this fails, another process may send it too, under the same id.
      outbox.hold(id, until, next).then(
        (held) => (until = held ? next : until),
        () => {},
      );
    }, noticeLimits.leaseMs / 3).unref();
    const problem = await this.#send(recipient, id)
      .catch((error: unknown) => problemsFrom(error)[0])
      .finally(() => clearInterval(renewing));
    if (!problem) return outbox.remove(id);
    // What the closing of the host cut short is no failure. Whoever comes next goes on with the same try.
    if (this.#stopped.signal.aborted) return;
    const shown = this.#host.settings.secrets.redact(problem);
    if (problem.code === stillOpen) return outbox.postpone(id, this.#now() + noticeLimits.leaseMs, batch.tries, shown);
    const pauseMs = Math.min(noticeLimits.retryMaxMs, noticeLimits.retryMs * 2 ** batch.tries);
    await outbox.postpone(id, this.#now() + pauseMs, batch.tries + 1, shown);
    this.#log.undelivered?.({ notice: id, to: recipient.name, tries: batch.tries + 1, problem: shown });
  }

  async #send(recipient: Recipient, id: string): Promise<Problem | undefined> {
    const { outbox, keyValues } = this.#host.store;
    const batch = await outbox.read(id);
    if (!batch) return undefined;
    const base = (await keyValues.get<string>(consoleUrlKey)) ?? `http://127.0.0.1:${serverLimits.port}`;
    const notice = noticeOf(id, batch, recipient.args ? batch.items : batch.items.map(withoutData), base);
    if ("call" in recipient) return callWithNotice(this.#host, recipient, notice, batch.tries);
    return (await import("./post.ts")).postNotice(recipient, notice, this.#stopped.signal);
  }

  /** Delivers what is due, for a short while. The rest stays in the outbox. */
  async finish(): Promise<void> {
    const { signal } = this.#stopped;
    // Twice, as a look that was under way may have missed the last commit.
    const emptied = this.look().then(() => this.look());
    await Promise.race([emptied, sleep(noticeLimits.closeMs, undefined, { signal }).catch(() => {})]);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#stopped.abort();
  }
}
