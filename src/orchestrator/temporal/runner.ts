// Hands runs to workers, and follows them through PostgreSQL. Temporal is reached only to wake a run.

import { withEnginePackages } from "../../common/optional.ts";
import { type Problem, ProblemError } from "../../common/problem.ts";
import type { Entry, Start } from "../../journal/entry.ts";
import type { RunRecord } from "../../journal/record.ts";
import type { Attendance, Run } from "../../journal/run.ts";
import type { Request } from "../../store/postgres/inbox.ts";
import type { PostgresStore } from "../../store/postgres/store.ts";
import { createRun } from "../../store/postgres/writing.ts";
import type { Message } from "../../store/store.ts";
import { type Batch, Driver } from "../driver.ts";
import type { EngineSettings, Observer, Runner, Supervision } from "../runner.ts";
import type { Parts, WorkServices } from "../services.ts";
import { readMessage } from "../work/messages.ts";
import type { Temporal } from "./connection.ts";
import { Follower, type Line } from "./follower.ts";
import { Lookout } from "./lookout.ts";
import { Reflection } from "./reflection.ts";

/** The journal's first entry. None of its commands is carried out: the first worker takes stock, as after a crash. */
function firstBatch(parts: Parts, start: Start, startedAt: number): Batch {
  const keeper = {
    wake() {},
    progress() {},
    crash(error: unknown) {
      throw error;
    },
  };
  const driver = new Driver(parts as WorkServices, keeper, start, startedAt);
  driver.recovering = true;
  driver.hear({ event: { type: "requestReceived" }, facts: { start } });
  return driver.takeBatch() as Batch;
}

/** Refused here if it can be, so that a mistyped answer wakes nothing. What is typed at a sign-in is dropped. */
function checked(record: RunRecord, message: Request): Request {
  if (message.type === "resume") return message;
  const read = readMessage(record, message);
  if (!("event" in read)) throw new ProblemError(read);
  return message.type === "answer" ? { ...message, value: read.facts?.answer?.value ?? null } : message;
}

const isAttended = ({ onUpdate, onWait, signal, yes }: Attendance): boolean =>
  Boolean(onUpdate || onWait || signal || yes);

export class TemporalRunner implements Runner {
  readonly journals: PostgresStore;
  readonly #settings: EngineSettings;
  readonly #parts: Parts;
  readonly #line: Line;
  readonly #closing = new AbortController();
  readonly #following = new Set<Promise<unknown>>();
  /** Runs that the observer is being told of. */
  readonly #observed = new Map<string, Follower>();
  #observer?: Observer;
  #temporal?: Promise<Temporal>;

  constructor(settings: EngineSettings, parts: Parts, store: PostgresStore) {
    this.#settings = settings;
    this.#parts = parts;
    this.journals = store;
    this.#line = {
      store,
      lookout: new Lookout(store.database),
      temporal: () => this.#connect(),
      redact: (value) => parts.secrets.redact(value),
      closed: this.#closing.signal,
    };
  }

  #connect(): Promise<Temporal> {
    this.#temporal ??= withEnginePackages(() => import("./connection.ts"))
      .then(({ Temporal }) => Temporal.connect(this.#settings))
      .catch((error: unknown) => {
        this.#temporal = undefined;
        throw error;
      });
    return this.#temporal;
  }

  async start(given: Start, attendance: Attendance): Promise<Run> {
    const temporal = await this.#connect(); // First, so that a wrong address stores nothing.
    const start = this.#parts.secrets.redact(given);
    const startedAt = this.#parts.clock.now();
    const { append } = firstBatch(this.#parts, start, startedAt);
    const created = await createRun(this.journals.database, append).catch((error: ProblemError) => {
      const doubt = `If "hostproof runs" then lists ${start.run}, it was stored and carries on: do not run it again.`;
      throw new ProblemError(error.problems.map((one) => ({ ...one, remedy: `${one.remedy} ${doubt}` })));
    });
    if (!created) {
      const cause = "This idempotency key has already started a run.";
      throw new ProblemError({ code: "KEY_REUSED", cause, remedy: "Use a new key for a new request." });
    }
    // It is stored, so it is not refused. The follower tries again, and so do the workers.
    const woken = await temporal.wake(start.run).then(
      () => true,
      () => false,
    );
    const reflect = (): Reflection => {
      const reflection = new Reflection(start, startedAt);
      const entries = append.links.map(({ body }) => JSON.parse(body) as Entry);
      reflection.hear(entries, append.links.at(-1)?.hash as string, append.status);
      return reflection;
    };
    if (this.#observer) this.#observe(reflect());
    const follower = new Follower(this.#line, reflect(), attendance);
    if (attendance.detached && !isAttended(attendance)) return follower.reflection.view();
    if (!woken) follower.wake();
    const settled = this.#follow(follower);
    return attendance.detached ? follower.reflection.view() : await settled;
  }

  resume(id: string, attendance: Attendance): Promise<Run> {
    return this.#send(id, { type: "resume" }, attendance);
  }

  send(id: string, message: Message, attendance: Attendance): Promise<Run> {
    return this.#send(id, message, attendance);
  }

  async #send(id: string, given: Request, attendance: Attendance): Promise<Run> {
    const reflection = await Reflection.of(this.journals, id);
    const message = checked(reflection.record, given);
    if (reflection.record.status) return reflection.view();
    await this.#connect();
    const release = await this.#keepObserving(id);
    const follower = new Follower(this.#line, reflection, attendance, "user" in message ? message.user : undefined);
    const received = new Promise<{ problem?: Problem } | undefined>((resolve) => follower.send(message, resolve));
    const settled = this.#follow(follower);
    const receipt = await Promise.race([received, settled.then(() => "unheard" as const)]);
    release?.();
    if (receipt === "unheard") return await settled;
    if (!receipt) checked(reflection.record, given); // It ended first, which refuses an answer.
    if (receipt?.problem || (attendance.detached && !isAttended(attendance))) follower.stop();
    if (receipt?.problem) throw new ProblemError(receipt.problem);
    return attendance.detached ? reflection.view() : await settled;
  }

  #follow(follower: Follower): Promise<Run> {
    const settled = follower.follow();
    this.#following.add(settled);
    void settled.then(() => this.#following.delete(settled));
    return settled;
  }

  supervise(observer: Observer): Supervision {
    this.#observer = observer;
    const observed = this.#observed;
    return {
      get active() {
        return observed.size;
      },
      busy: 0,
      windDown() {},
    };
  }

  #observe(reflection: Reflection): Follower {
    const { run: id } = reflection.record.start;
    const follower = new Follower(this.#line, reflection, { onUpdate: (update) => this.#observer?.update?.(update) });
    this.#observed.set(id, follower);
    void this.#follow(follower).then((run) => {
      this.#observed.delete(id);
      if (!this.#closing.signal.aborted) this.#observer?.released?.(run);
    });
    return follower;
  }

  async #keepObserving(id: string): Promise<(() => void) | undefined> {
    if (!this.#observer) return undefined;
    const reflection = this.#observed.get(id)?.reflection ?? (await Reflection.of(this.journals, id));
    return (this.#observed.get(id) ?? this.#observe(reflection)).linger();
  }

  /** The runs go on without this process. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#following);
    await Promise.allSettled([this.#temporal?.then((temporal) => temporal.close()), this.journals.database.close()]);
  }
}
