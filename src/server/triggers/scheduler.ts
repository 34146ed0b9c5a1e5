// Fires the schedules. How far each has got is in the store, and moves by compare-and-swap, so any number of servers
// decide each firing once. The decision to start is stored before the run is, and whoever finds it there carries it out.
import { formatDuration } from "../../common/duration.ts";
import { type Problem, problemsFrom } from "../../common/problem.ts";
import type { Schedule } from "../../config/triggers.ts";
import { triggerLimits } from "../../limits/triggers.ts";
import { type Firing, recording } from "../../store/firings.ts";
import { announcing } from "../../store/outbox.ts";
import { refusal } from "../refusal.ts";
import type { RunService } from "../service.ts";
import { announceFailure, mayPass, runOfFiring, startFiring } from "./firing.ts";

interface Starting {
  at: number;
  /** Who asked for it out of turn. */
  by?: string;
}

interface Progress {
  /** The pattern and time zone that `through` is of. */
  pattern: string;
  /** Every firing up to this time has been decided. */
  through: number;
  starting?: Starting;
  lastRun?: string;
}

export interface SchedulerLog {
  fired(trigger: string, firing: Firing): void;
  failed(error: unknown): void;
}

const keyOf = ({ name }: Schedule): string => `schedule ${name}`;
const patternOf = ({ cron, timezone }: Schedule): string => `${cron} ${timezone}`;
const timeOf = (at: number): string => new Date(at).toISOString();
const idOf = ({ at, by }: Starting): string => (by === undefined ? timeOf(at) : `${timeOf(at)} out of turn`);

const overdue = ({ lateMs }: Schedule): Problem => ({
  code: "TRIGGER_LATE",
  cause: `No server could start it within ${formatDuration(lateMs)} of its time.`,
  remedy: "Run it now from the console if it is still wanted. The trigger's late sets that time.",
});

const overtaken: Problem = {
  code: "TRIGGER_OVERLAP",
  cause: "No server started it before the next firing was due.",
  remedy: 'Only the latest is made up for. With "overlap: allow", each is.',
};

const busy = (run: string | undefined): Problem => ({
  code: "TRIGGER_BUSY",
  cause: run ? `Its last run, ${run}, was still at work.` : "Its last run was just starting.",
  remedy: 'Let that run finish, or give the trigger "overlap: allow".',
});

/** The firings from `first` up to `end`. A count of `missedCounted` means at least so many. */
function countFrom(schedule: Schedule, first: number, end: number): number {
  let count = 1;
  for (let at = schedule.next(first); at && at <= end && count < triggerLimits.missedCounted; at = schedule.next(at))
    count++;
  return count;
}

/** The last firing up to `end`, given one that is no later. It halves the time, as there may be millions between. */
function lastUpTo(schedule: Schedule, known: number, end: number): number {
  let [last, bound] = [known, end];
  while (last < bound) {
    const middle = Math.floor((last + bound) / 2);
    const next = schedule.next(middle);
    if (next !== undefined && next <= end) last = next;
    else bound = middle;
  }
  return last;
}

export class Scheduler {
  readonly #service: RunService;
  readonly #log: SchedulerLog;
  readonly #now: () => number;
  /** By name and pattern: when this process first saw each, and when it must next read the store for it. */
  #known = new Map<string, { since: number; lookAt: number; looking?: boolean }>();
  #timer?: NodeJS.Timeout;

  constructor(service: RunService, log: SchedulerLog, now: () => number = Date.now) {
    this.#service = service;
    this.#log = log;
    this.#now = now;
  }

  /** It looks just after each whole second, which is when firings fall due. */
  start(): void {
    void this.look();
    const { lookMs } = triggerLimits;
    this.#timer = setTimeout(() => this.start(), lookMs - (this.#now() % lookMs) + 2).unref();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  /** Deals with all that is due. Never rejects. */
  async look(): Promise<void> {
    const before = this.#known;
    this.#known = new Map();
    const schedules = this.#service.host.settings.triggers.filter((trigger) => trigger.kind === "schedule");
    const looks = schedules.map(async (schedule) => {
      const name = `${schedule.name} ${patternOf(schedule)}`;
      const known = before.get(name) ?? { since: this.#now(), lookAt: 0 };
      this.#known.set(name, known);
      if (known.looking || known.lookAt > this.#now() || this.#service.draining) return;
      known.looking = true;
      try {
        known.lookAt = await this.#catchUp(schedule, known.since);
      } catch (error) {
        if (!this.#service.draining) this.#log.failed(error);
      }
      known.looking = false;
    });
    await Promise.all(looks);
  }

  /** Gives the time of its next firing. */
  async #catchUp(schedule: Schedule, since: number): Promise<number> {
    const pattern = patternOf(schedule);
    for (;;) {
      const progress = await this.#read(schedule);
      // A new or changed schedule owes nothing for the time before it was read.
      if (progress?.pattern !== pattern && (progress?.through ?? 0) < since) {
        await this.#advance(schedule, progress, { ...progress, pattern, through: since });
        continue;
      }
      const { starting, through } = progress as Progress;
      const at = schedule.next(through) ?? Number.POSITIVE_INFINITY;
      if (starting) await this.#carryOut(schedule, progress as Progress, starting);
      else if (at <= this.#now()) await this.#decide(schedule, progress as Progress, at);
      else return at;
    }
  }

  async #decide(schedule: Schedule, progress: Progress, at: number): Promise<unknown> {
    const now = this.#now();
    const pattern = patternOf(schedule);
    const skipUpTo = (end: number, problem: Problem): Promise<boolean> => {
      const count = countFrom(schedule, at, end);
      const firing: Firing = { at: timeOf(at), status: "skipped", count: count > 1 ? count : undefined, problem };
      return this.#advance(schedule, progress, { ...progress, pattern, through: end }, timeOf(at), firing);
    };
    if (at < now - schedule.lateMs) return skipUpTo(now - schedule.lateMs - 1, overdue(schedule));
    if (!schedule.mayOverlap) {
      const latest = lastUpTo(schedule, at, now);
      if (latest > at) return skipUpTo(latest - 1, overtaken);
      if (await this.#isAtWork(progress.lastRun)) return skipUpTo(at, busy(progress.lastRun));
    }
    return this.#advance(schedule, progress, { ...progress, pattern, through: at, starting: { at } });
  }

  /** If this throws, the decision stays in the store, to be carried out at a later look. */
  async #carryOut(schedule: Schedule, progress: Progress, starting: Starting): Promise<Firing> {
    const id = idOf(starting);
    const about = { at: timeOf(starting.at), by: starting.by };
    let firing: Firing;
    try {
      const run =
        this.#now() - starting.at > schedule.lateMs
          ? await runOfFiring(this.#service, schedule, id)
          : (await startFiring(this.#service, schedule, id, { firing: { time: about.at } })).run;
      firing = run ? { ...about, status: "started", run } : { ...about, status: "skipped", problem: overdue(schedule) };
    } catch (error) {
      if (mayPass(error)) throw error;
      firing = {
        ...about,
        status: "failed",
        problem: this.#service.host.settings.secrets.redact(problemsFrom(error)[0]),
      };
    }
    const next = { ...progress, starting: undefined, lastRun: firing.run ?? progress.lastRun };
    await this.#advance(schedule, progress, next, id, firing);
    return firing;
  }

  /** Fires out of turn. It is refused while the last run is at work, as a firing in turn would be skipped. */
  async runNow(schedule: Schedule, by: string): Promise<Firing> {
    for (;;) {
      const read = await this.#read(schedule);
      const progress = read ?? { pattern: patternOf(schedule), through: this.#now() };
      if (!schedule.mayOverlap && (progress.starting || (await this.#isAtWork(progress.lastRun)))) {
        const { code, remedy } = busy(progress.lastRun);
        throw refusal(code, `The last run of ${schedule.name} is still at work.`, remedy);
      }
      if (progress.starting) {
        await this.#carryOut(schedule, progress, progress.starting);
        continue;
      }
      const starting = { at: this.#now(), by };
      const next = { ...progress, starting };
      if (!(await this.#advance(schedule, read, next))) continue;
      return await this.#carryOut(schedule, next, starting).catch(async (error: unknown) => {
        // The caller is told that it did not start, so it must not start later.
        await this.#advance(schedule, next, progress);
        throw error;
      });
    }
  }

  #read(schedule: Schedule): Promise<Progress | undefined> {
    return this.#service.host.store.keyValues.get<Progress>(keyOf(schedule));
  }

  async #isAtWork(run: string | undefined): Promise<boolean> {
    const row = run === undefined ? undefined : await this.#service.journals.row(run);
    return row?.status === "running" && !row.trouble;
  }

  /** False if another server got there first. A firing's record and its notices are stored with the change. */
  async #advance(
    schedule: Schedule,
    from: Progress | undefined,
    to: Progress,
    id = "",
    firing?: Firing,
  ): Promise<boolean> {
    const notices = firing?.problem ? announceFailure(this.#service, schedule, id, reasonOf(firing)) : [];
    const also = firing ? [...recording(schedule.name, id, firing), ...notices.map(announcing)] : [];
    const isMine = await this.#service.host.store.keyValues.swap(keyOf(schedule), { from, to }, ...also);
    if (isMine && firing) this.#log.fired(schedule.name, firing);
    return isMine;
  }
}

function reasonOf({ at, status, count, problem }: Firing): string {
  if (status === "failed") return `the firing of ${at} could not start its run (${problem?.code}).`;
  if (count === undefined) return `the firing of ${at} was skipped. ${problem?.cause}`;
  const many = count < triggerLimits.missedCounted ? count : `${count} or more`;
  return `${many} firings were skipped, from ${at} on. ${problem?.cause}`;
}
