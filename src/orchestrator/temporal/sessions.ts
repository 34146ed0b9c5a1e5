// The runs at work in one worker: the two activities, their inbox, and their signs of life.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ApplicationFailure, Context } from "@temporalio/activity";
import type { Problem } from "../../common/problem.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { unread } from "../../store/postgres/inbox.ts";
import { standingOf, vouch } from "../../store/postgres/pulse.ts";
import { leaveRun } from "../../store/postgres/writing.ts";
import { problemsFrom } from "../work/failure.ts";
import type { Activities, Reply } from "./protocol.ts";
import { type Ending, Session, type Site } from "./session.ts";

export interface WorkerLog {
  adopted(run: string): void;
  /** With `problems`, the run cannot go on. */
  left(run: string, why: Ending["type"], problems?: Problem[]): void;
  /** It is tried again. */
  stalled(run: string | undefined, problems: Problem[]): void;
}

const beatMs = clusterLimits.heartbeatMs / 4;

/** Runs `work` as an activity that tells Temporal it lives. */
async function beating<T>(work: (context: Context) => Promise<T>, onBeat?: () => void): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => {
    context.heartbeat();
    onBeat?.();
  }, beatMs);
  try {
    return await work(context);
  } finally {
    clearInterval(timer);
  }
}

/** Temporal offers the run again, to any worker. */
const refusal = (why: string): Error =>
  ApplicationFailure.create({ message: why, type: "Refused", category: "BENIGN" });

export class Sessions {
  /** Takes no more runs. */
  draining = false;
  readonly #site: Site;
  readonly #queue: string;
  readonly #log: WorkerLog;
  /** By owner. */
  readonly #open = new Map<string, Session>();
  /** By owner, for a while: a session can end between two turns. */
  readonly #endings = new Map<string, Reply>();
  readonly #stopListening: () => void;
  readonly #polling: Promise<void>;
  #closed = false;

  constructor({ parts, store }: Omit<Site, "stalled">, queue: string, log: WorkerLog) {
    this.#site = { parts, store, stalled: log.stalled };
    this.#queue = queue;
    this.#log = log;
    this.#stopListening = parts.registry.onChange((ids) => {
      for (const { live } of this.#open.values()) live.driver.revalidate(ids);
    });
    this.#polling = this.#poll();
  }

  get active(): number {
    return this.#open.size;
  }

  readonly activities: Activities = {
    adopt: (run) => beating(() => this.#adopt(run)),
    advance: async (turn) => {
      const session = this.#open.get(turn.owner);
      if (!session) return this.#endings.get(turn.owner) ?? { type: "lost" };
      const touch = (): void => {
        session.contactAt = Date.now();
      };
      touch();
      return await beating(async ({ cancellationSignal }) => {
        const wait = new AbortController();
        const timer = setTimeout(() => wait.abort(), clusterLimits.longPollMs);
        cancellationSignal.addEventListener("abort", () => wait.abort());
        return await session.advance(turn, wait.signal).finally(() => clearTimeout(timer));
      }, touch);
    },
  };

  async #adopt(run: string): ReturnType<Activities["adopt"]> {
    if (this.draining) throw refusal("This worker is shutting down.");
    if (this.#open.size >= clusterLimits.runsActive) throw refusal("This worker is full.");
    for (const session of this.#open.values()) if (session.claim.run === run) session.lose();
    const claim = { run, owner: `${this.#queue} ${randomUUID()}` };
    try {
      const session = await Session.adopt(this.#site, claim);
      if (!session) return { type: "over" };
      this.#keep(session);
      return { queue: this.#queue, owner: claim.owner, settings: session.live.driver.record.start.settings };
    } catch (error) {
      const problems = problemsFrom(error);
      const trouble = problems[0]?.code as string;
      if (trouble.startsWith("STORE_")) {
        this.#log.stalled(run, problems);
        throw refusal(trouble);
      }
      await leaveRun(this.#site.store.database, claim, problems);
      this.#log.left(run, "over", problems);
      return { type: "over", trouble };
    }
  }

  #keep(session: Session): void {
    const { run, owner } = session.claim;
    this.#open.set(owner, session);
    this.#log.adopted(run);
    void session.ended.then((ending) => {
      this.#open.delete(owner);
      this.#endings.set(owner, ending);
      setTimeout(() => this.#endings.delete(owner), clusterLimits.stallMs).unref();
      this.#log.left(run, ending.type, session.problems);
    });
  }

  async #poll(): Promise<void> {
    let [vouchedAt, failing] = [0, false];
    for (; !this.#closed; await sleep(clusterLimits.pollMs)) {
      const sessions = [...this.#open.values()];
      const all = Date.now() - vouchedAt >= beatMs;
      if (all) vouchedAt = Date.now();
      try {
        await this.#readInbox(sessions);
        await this.#vouch(sessions.filter(({ hasNews }) => all || hasNews));
        failing = false;
      } catch (error) {
        if (!failing) this.#log.stalled(undefined, problemsFrom(error));
        failing = true;
      }
    }
  }

  async #readInbox(sessions: Session[]): Promise<void> {
    if (sessions.length === 0) return;
    const byRun = new Map(sessions.map((session) => [session.claim.run, session]));
    for (const letter of await unread(this.#site.store.database, [...byRun.keys()]))
      byRun.get(letter.run)?.deliver([letter]);
  }

  /** Only for runs whose workflow is in touch, so that a client can tell when Temporal is not. */
  async #vouch(sessions: Session[]): Promise<void> {
    const silenceOf = ({ contactAt }: Session): number => Date.now() - contactAt;
    for (const session of sessions) if (silenceOf(session) > clusterLimits.orphanMs) session.lose();
    const heard = sessions.filter((session) => silenceOf(session) < clusterLimits.heartbeatMs);
    const silent = sessions.filter((session) => !heard.includes(session)).map(({ claim }) => claim);
    const claims = heard.map(({ claim, reports }) => ({ ...claim, progress: reports }));
    const { database } = this.#site.store;
    const standing = new Set([
      ...(claims.length > 0 ? await vouch(database, claims) : []),
      // A workflow is also silent when it has moved on to another worker.
      ...(silent.length > 0 ? await standingOf(database, silent) : []),
    ]);
    // One that is writing may have let go itself just now, and learns of a rival from that write.
    for (const session of sessions) if (!standing.has(session.claim.owner) && !session.writing) session.lose();
  }

  /** Waits until nothing is in flight, then lets go of every run. Returns how many were cut short. */
  async close(signal: AbortSignal): Promise<number> {
    this.draining = true;
    const busy = (): Session[] => [...this.#open.values()].filter((one) => !one.settled || !one.live.driver.resting);
    while (busy().length > 0 && !signal.aborted) await sleep(clusterLimits.pollMs);
    const cut = busy().length;
    this.#closed = true;
    this.#stopListening();
    for (const session of this.#open.values()) session.lose();
    await this.#polling;
    return cut;
  }
}
