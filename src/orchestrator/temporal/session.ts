// One run on one worker, from its adoption until it rests or ends. The driver is the embedded engine's: it steps ahead,
// so that one turn carries many events, and each batch waits for the workflow's word before it is committed.
import { setTimeout as sleep } from "node:timers/promises";
import type { Problem } from "../../common/problem.ts";
import type { Entry, Start } from "../../journal/entry.ts";
import { RunRecord } from "../../journal/record.ts";
import type { Move } from "../../kernel/vocabulary.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import { type Letter, unread } from "../../store/postgres/inbox.ts";
import type { Reports } from "../../store/postgres/pulse.ts";
import type { PostgresStore } from "../../store/postgres/store.ts";
import { reserve } from "../../store/postgres/totals.ts";
import { type Claim, claimRun, commitRun, holdClaim, leaveRun } from "../../store/postgres/writing.ts";
import { entriesOf } from "../dialogue.ts";
import type { Batch } from "../driver.ts";
import { LiveRun, type Mail } from "../live-run.ts";
import type { Parts, WorkServices } from "../services.ts";
import { problemsFrom } from "../work/failure.ts";
import type { Reply, Turn } from "./protocol.ts";
import { Recall } from "./recall.ts";
import { Transcript } from "./transcript.ts";

export interface Site {
  parts: Parts;
  store: PostgresStore;
  /** A write has failed, and is being tried again. */
  stalled(run: string, problems: Problem[]): void;
}

export type Ending = Extract<Reply, { type: "rest" | "lost" | "over" }>;

const leaving = (moves: readonly Move[]): number[] =>
  moves.flatMap((move) => (move.type === "invoke" || move.type === "send" ? [move.task] : []));

export class Session {
  readonly claim: Claim;
  readonly live: LiveRun;
  /** Resolves once this worker has let go. */
  readonly ended: Promise<Ending>;
  /** When its workflow last asked for a turn, or was waiting in one. */
  contactAt = Date.now();
  /** A call has reported progress since `reports` was last read. */
  hasNews = false;
  /** Why it gave the run up. */
  problems?: Problem[];
  readonly #site: Site;
  readonly #recall: Recall;
  readonly #transcript = new Transcript();
  readonly #reports = new Map<string, Reports[string]>();
  readonly #resumes = new Set<number>();
  readonly #listeners = new Set<() => void>();
  /** Events that the workflow has stepped through. */
  #confirmed = 0;
  #held?: Batch;
  /** One write at a time, so that a release never overtakes its reservation. */
  #writes: Promise<unknown> = Promise.resolve();
  #committing = false;
  #awake = false;
  #closing = false;
  #ending?: Ending;
  #resolve!: (ending: Ending) => void;

  private constructor(site: Site, claim: Claim, first: Entry) {
    this.#site = site;
    this.claim = claim;
    this.#recall = new Recall(site.store);
    this.ended = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    const holder = { wake: () => this.#wake(), crash: (_: LiveRun, error: unknown) => this.#giveUp(error) };
    this.live = new LiveRun(this.#services(), holder, first.facts?.start as Start, first.at);
  }

  /** Nothing if the run has ended. Rejects if its journal cannot be read. */
  static async adopt(site: Site, claim: Claim): Promise<Session | undefined> {
    const { database } = site.store;
    if (!(await claimRun(database, claim))) return undefined;
    const chain = await site.store.chain(claim.run);
    const entries = entriesOf(chain);
    const session = new Session(site, claim, entries[0] as Entry);
    await session.#restore(entries, chain.head);
    return session;
  }

  async #restore(entries: Entry[], head: string): Promise<void> {
    if (this.live.driver.record.start.session !== undefined) await this.#recall.fetch(RunRecord.of(entries));
    // A capability may have been trusted on another machine while the run rested.
    await this.#site.parts.registry.discover(this.live.driver.record.start.user, []);
    const letters = await unread(this.#site.store.database, [this.claim.run]);
    for (const entry of entries) this.#transcript.add(entry);
    const probe = letters.some(({ message }) => message.type === "resume");
    this.live.restore(entries, head, mailIn(letters), probe);
    this.live.attend({
      onUpdate: (update) => {
        if (update.type !== "progress") return;
        this.#reports.set(update.step, { message: update.message, fraction: update.fraction });
        this.hasNews = true;
      },
    });
    this.deliver(letters);
  }

  #services(): WorkServices {
    const { dialogue, chain } = this.#recall;
    const { parts, store } = this.#site;
    return {
      ...parts,
      recall: (record) => this.#recall.fetch(record),
      store: {
        dialogue,
        chain,
        reserve: (holder, day, amounts) =>
          this.#write(() =>
            store.database.transact(async (query) => {
              if (await holdClaim(query, this.claim)) return await reserve(query, holder, day, amounts);
              return this.lose();
            }),
          ),
      },
    };
  }

  /** Tries until it works: the replies that this worker holds are worth waiting for. Gives up only with the run. */
  #write<T>(work: () => Promise<T>): Promise<T | undefined> {
    const persist = async (): Promise<T | undefined> => {
      for (let tries = 0; !this.#ending; tries++) {
        try {
          return await work();
        } catch (error) {
          if (tries === 0) this.#site.stalled(this.claim.run, problemsFrom(error));
          await sleep(clusterLimits.retryMs);
        }
      }
      return undefined;
    };
    const done = this.#writes.then(persist);
    this.#writes = done;
    return done;
  }

  deliver(letters: readonly Letter[]): void {
    if (this.#closing) return;
    this.live.deliver(mailIn(letters));
    for (const { id, message } of letters) {
      if (message.type !== "resume" || this.#resumes.has(id)) continue;
      this.#resumes.add(id);
      this.live.driver.next(() => this.live.driver.acknowledge(id, undefined));
    }
  }

  get reports(): Reports {
    this.hasNews = false;
    return Object.fromEntries(this.#reports);
  }

  /** Nothing is being written or waiting to be. */
  get settled(): boolean {
    return !this.#held && !this.live.driver.hasBatch;
  }

  get writing(): boolean {
    return this.#committing || this.#closing;
  }

  /** The `advance` activity. It may be asked the same twice. `signal` ends the wait for news. */
  async advance(turn: Turn, signal: AbortSignal): Promise<Reply> {
    const transcript = this.#transcript;
    if (!transcript.passes(turn)) return { type: "rewind" };
    this.#confirmed = Math.max(this.#confirmed, turn.seq);
    this.#commit();
    let hear = (): void => {};
    const listener = (): void => hear();
    this.#listeners.add(listener);
    signal.addEventListener("abort", listener);
    while (!this.#ending && transcript.length === turn.seq && !signal.aborted) {
      await new Promise<void>((resolve) => {
        hear = resolve;
      });
    }
    this.#listeners.delete(listener);
    return this.#ending ?? transcript.page(turn.seq, turn.offset);
  }

  #wake(): void {
    if (this.#awake) return;
    this.#awake = true;
    this.#site.parts.clock.soon(() => {
      this.#awake = false;
      if (!this.#held && !this.#closing) this.#takeBatch();
    });
  }

  #takeBatch(): void {
    const { live } = this;
    const batch = live.takeBatch();
    if (this.#closing) return;
    if (!batch) {
      live.committed(undefined);
      if (live.idle) this.#rest();
      return;
    }
    this.#held = batch;
    for (const { body } of batch.append.links) this.#transcript.add(JSON.parse(body) as Entry);
    // Or a wait for Temporal or PostgreSQL would count against a call that has not left.
    for (const task of leaving(batch.moves)) live.driver.deadlines.hold(task);
    this.#tell();
    this.#commit();
  }

  #commit(): void {
    const batch = this.#held;
    if (!batch || this.#committing || this.#confirmed < this.#transcript.length) return;
    this.#committing = true;
    void this.#write(() => commitRun(this.#site.store.database, this.claim, batch.append)).then((landed) => {
      if (!landed) this.lose();
      else if (!this.#closing) this.#carryOut(batch);
    });
  }

  #carryOut(batch: Batch): void {
    const { driver } = this.live;
    [this.#held, this.#committing] = [undefined, false];
    for (const task of leaving(batch.moves)) driver.deadlines.unhold(task);
    for (const move of batch.moves)
      if (move.type === "result") this.#reports.delete(driver.record.tasks[move.task]?.spec.id ?? "");
    this.live.committed(batch);
    if (!batch.append.leave) this.#wake();
    else {
      this.#site.parts.tracer?.ended(this.claim.run);
      this.#end({ type: "over" });
    }
  }

  #rest(): void {
    const dueAt = this.live.driver.deadlines.earliest();
    void this.#leave({ type: "rest", dueInMs: dueAt === null ? null : Math.ceil(dueAt - Date.now()) });
  }

  /** The kernel failed, or the driver did. */
  #giveUp(error: unknown): void {
    this.problems = problemsFrom(error);
    void this.#leave({ type: "over", trouble: this.problems[0]?.code });
  }

  async #leave(ending: Ending): Promise<void> {
    this.#stop();
    await this.#write(() => leaveRun(this.#site.store.database, this.claim, this.problems));
    this.#end(ending);
  }

  /** Stops all work, and leaves the run as the journal has it, for whichever worker the workflow chooses. */
  lose(): undefined {
    this.#end({ type: "lost" });
  }

  #stop(): void {
    if (!this.#closing) this.live.settle({});
    this.#closing = true;
  }

  #end(ending: Ending): void {
    this.#stop();
    this.#ending ??= ending;
    this.#resolve(this.#ending);
    this.#tell();
  }

  #tell(): void {
    for (const listener of this.#listeners) listener();
  }
}

const mailIn = (letters: readonly Letter[]): Mail[] =>
  letters.flatMap(({ id, message }) => (message.type === "resume" ? [] : [{ id, message }]));
