// One seed: the real run loop, kernel, evaluator, store and monitor, in a world of faults, on a virtual clock.
import { Secrets } from "../../src/common/secrets.ts";
import { createCore } from "../../src/core/core.ts";
import { kernelSettingsOf } from "../../src/host/start.ts";
import { readChain } from "../../src/journal/chain.ts";
import { type Entry, journalVersion, type OpenWait, type Start } from "../../src/journal/entry.ts";
import { RunRecord } from "../../src/journal/record.ts";
import { kernelVersion } from "../../src/kernel/step.ts";
import { loadChain } from "../../src/orchestrator/reading.ts";
import { createEvaluator } from "../../src/policy/evaluator.ts";
import type { Append } from "../../src/store/store.ts";
import { auditChain } from "../../src/verify/audit.ts";
import { Disk } from "./disk.ts";
import { count, Fate, type Tally } from "./fate.ts";
import { judge, midnight } from "./judge.ts";
import { modelOf } from "./model.ts";
import { type Command, People } from "./people.ts";
import { type Machine, Process } from "./process.ts";
import { Random } from "./random.ts";
import { type Catalogue, registryOf } from "./registry.ts";
import { isStalled, planRerun } from "./reruns.ts";
import { type Request, type Script, scriptOf } from "./script.ts";
import { Time } from "./time.ts";
import { World } from "./world.ts";

export interface Options {
  tally?: Tally;
  log?(line: string): void;
  /** Also kills whichever process reaches this point: each write to the store has one before it and one after. */
  crashAt?: number;
}

export interface Result {
  /** Empty if all held. */
  failures: string[];
  crashPoints: number;
  /** The hashes at which the journals end. */
  heads: string[];
}

const startedAt = midnight - 1500;
/** Time enough after the last fault, for leases and deadlines one after another. */
const patienceMs = 600_000;
const eventsMax = 200_000;

/** What a command may be refused with, in a world of races and full disks. */
const refusals = ["WAIT_CLOSED", "RUN_OWNED", "STEP_UNKNOWN", "STORE_FULL", "RETRY_REFUSED", "EFFECT_KNOWN"];

const disk = new Disk();
const secrets = new Secrets();
const writtenCore = createCore({ playbooks: [], secrets, sessions: { turns: () => [] } });

function startOf({ run, plans, modeled, yes }: Request, { limits }: Script): Start {
  const asked = modeled ? { request: `Do job ${run}.`, inputs: {} } : { plan: plans[0], inputs: {} };
  const common = { journal: journalVersion, kernel: kernelVersion, user: "local", formulas: [] };
  return { ...common, run, asked, yes, ...(modeled && { model: "model" }), settings: kernelSettingsOf(limits), limits };
}

function tallyEntry({ event, moves, facts }: Entry, tally: Tally): void {
  if (facts?.settled) count(tally, `settled ${facts.settled}`);
  if (event.type === "answered" && event.answer === "skip") count(tally, "skipped");
  if (event.type === "returned" && facts?.problems?.[0]?.remedy.includes("idempotencyWindow"))
    count(tally, "window passed");
  if (event.type === "recovered") count(tally, "recovered");
  if (event.type === "returned" && event.reply === "ok" && moves.length > 0) count(tally, `ok by ${event.exchange}`);
  for (const move of moves) {
    if (move.type === "ask") count(tally, `wait ${move.approval === "repeat" ? "repeat" : move.wait}`);
    else if (move.type === "respond") count(tally, `run ${move.status}`);
    else if (move.type === "replan" || move.type === "expand" || move.type === "adopt") count(tally, move.type);
    else if (move.type === "enter" && move.cause) count(tally, `cause ${move.cause}`);
    else if (move.type === "enter" && move.state.includes("_S")) count(tally, move.state);
  }
}

class Simulation implements Machine {
  readonly disk = disk;
  readonly fate: Fate;
  readonly #script: Script;
  readonly #world: World;
  readonly #people: People;
  readonly #catalogue: Catalogue;
  readonly #processes: Process[] = [];
  readonly #canceledAt = new Map<string, number>();
  /** The runs on disk, with their waits so far. */
  #runs = new Map<string, OpenWait[]>();
  /** Second starts that only a `once` rule guards, as the first had completed or was at work. */
  readonly #meant = new Set<string>();
  #restored = false;
  readonly #failures: string[] = [];
  readonly #crashAt: number | undefined;
  #crashPoints = 0;

  constructor(seed: number, { tally = {}, log, crashAt }: Options) {
    const random = new Random(seed);
    const time = new Time(startedAt);
    this.#script = scriptOf(random);
    log?.(JSON.stringify(this.#script, null, 1).replace(/\n {3,}|\n {2}(?=[}\]])/g, " "));
    this.#crashAt = crashAt;
    this.fate = new Fate(random, time, this.#script, tally, log);
    this.#world = new World(this.fate);
    this.#catalogue = { tools: new Map(this.#script.tools.map((tool) => [tool.id, tool])), changed: new Set() };
    const store = () => disk.as("");
    this.#people = new People(this.fate, this.#world, this.command, store);
    disk.wipe(time);
  }

  /** A new one as on the command line, or one that is running as in a server. */
  #someProcess(): Process {
    const running = this.#processes.filter(({ responsive, closing }) => responsive && !closing);
    if (running.length > 0 && this.fate.random.chance(0.4)) return this.fate.random.pick(running);
    const process = new Process(`process ${this.#processes.length}`, this);
    this.#processes.push(process);
    return process;
  }

  services(process: Process): ReturnType<Machine["services"]> {
    const { rules, requests } = this.#script;
    return {
      rules,
      secrets,
      evaluator: createEvaluator(rules),
      registry: registryOf(process, this.#catalogue, this.#world, this.fate),
      core: (model) => (model ? modelOf(writtenCore, requests, process, this.fate) : writtenCore),
      sealer: { seal: Buffer.from, open: Buffer.from, keyedHash: String },
      // The model check before a run only refuses plans. Without it, more of them reach the gate.
      verify: async () => [],
    };
  }

  crashesNow(): boolean {
    return this.#crashPoints++ === this.#crashAt || this.fate.strikes("crash", 0.2);
  }

  committed(process: Process, { run, create, links }: Append): void {
    const { fate } = this;
    if (create) this.#begun(run);
    for (const { body, payload = "" } of links) {
      fate.log?.(`${process.name} commits ${run} ${briefly(JSON.parse(body))}`);
      if (body.includes('{"type":"cancel"}')) this.#canceledAt.set(run, this.#world.jobs.length);
      if (payload.includes('"waits":['))
        for (const wait of JSON.parse(payload).notes.waits) {
          this.#runs.get(run)?.push(wait);
          this.#people.hear(run, wait);
        }
      if (body.includes('"exchange":"call"') && fate.strikes("doubled", 0.5)) {
        const [{ event }, { facts }] = [body, payload || "{}"].map((text) => JSON.parse(text) as Entry);
        const again = () => process.runner.orchestrator.owned(run)?.loop.pending.push({ event, facts });
        fate.time.after(fate.delayMs(), () => process.deliver(again));
      }
    }
  }

  #begun(run: string): void {
    this.#runs.set(run, []);
    this.#people.attend(
      run,
      Object.keys(this.#script.requests.find((one) => run.startsWith(one.run))?.plans[0].steps ?? {}),
    );
    if (run.endsWith("-again"))
      void disk
        .as("")
        .row("r0")
        .then((first) => isStalled(first) || this.#meant.add(run));
  }

  backUp(): () => Promise<void> {
    const [restore, runs] = [disk.backUp(), structuredClone(this.#runs)];
    return async () => {
      this.fate.log?.("the backup is restored");
      for (const process of this.#processes) process.kill();
      await restore();
      [this.#runs, this.#restored] = [runs, true];
      this.#people.forget();
      for (const [run, waits] of runs) {
        this.#people.attend(run, []);
        for (const wait of waits) this.#people.hear(run, wait);
      }
    };
  }

  readonly command: Command = (work) => this.#someProcess().command(work);

  heard(codes: string[], error?: unknown): void {
    const isWrong = (code: string): boolean => code === "INTERNAL" || (error !== undefined && !refusals.includes(code));
    if (codes.some(isWrong)) this.#failures.push(`error: ${codes.join(", ")} ${(error as Error)?.stack ?? ""}`);
  }

  async run(): Promise<Result> {
    const { time, tally } = this.fate;
    const { requests, rules, calmAtMs } = this.#script;
    for (const request of requests) {
      const start = startOf(request, this.#script);
      time.after(request.atMs, () => this.command((runner) => runner.start(start, {})));
      planRerun(this, request, start, this.#script);
    }
    const failures = this.#failures;
    await time.run(startedAt + calmAtMs + patienceMs, eventsMax);
    if (this.#processes.some(({ alive }) => alive)) failures.push("hang: a command never returned");

    const records = new Map<string, RunRecord>();
    const heads: string[] = [];
    for (const run of this.#runs.keys()) {
      const chain = await loadChain(disk.as(""), run);
      const { holds, replayed, problems } = auditChain(chain);
      if (!holds || !replayed) failures.push(`audit: ${problems[0]?.cause ?? "a property is violated"}`);
      const { entries } = readChain(chain);
      for (const entry of entries) tallyEntry(entry, tally);
      count(tally, "entries", entries.length);
      records.set(run, RunRecord.of(entries));
      heads.push(chain.head);
    }
    const { jobs } = this.#world;
    count(tally, "effects", jobs.filter(({ effect }) => effect).length);
    const { approved, repeats } = this.#people;
    const history = { canceledAt: this.#canceledAt, meant: this.#meant, restored: this.#restored };
    count(tally, "undone", jobs.filter(({ effect, tool }) => effect && tool.name === "reverse").length);
    failures.push(...judge({ jobs, rules, records, approved, repeats, ...history }));
    return { failures, heads, crashPoints: this.#crashPoints };
  }
}

function briefly({ seq, event, moves }: Entry): string {
  const words = (value: object): string =>
    Object.values(value)
      .filter((part) => typeof part !== "object")
      .join(" ");
  return `#${seq} ${words(event)} => ${moves.map(words).join("; ")}`;
}

/** Seeds share a database, so run them one at a time. */
export const simulate = (seed: number, options: Options = {}): Promise<Result> => new Simulation(seed, options).run();
