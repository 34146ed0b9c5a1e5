// The peers and the network between. Its ledger counts what really happened, whatever the host believes.
import type { Json } from "../../src/common/json.ts";
import type { Call, Exchange, Outcome } from "../../src/communication/types.ts";
import { count, type Fate } from "./fate.ts";
import type { Tool } from "./script.ts";

/** The host's end of an exchange. A dead process hears nothing, and a suspended one hears late. */
export interface Caller {
  readonly name: string;
  readonly alive: boolean;
  deliver(work: () => void): void;
}

export interface Job {
  id: number;
  tool: Tool;
  /** The run and the step that sent it. */
  run: string;
  ref: string;
  amount: number;
  key: Json | undefined;
  /** A failure that it reports leaves no effect. */
  clean: boolean;
  sentAt: number;
  state: "sent" | "working" | "asking" | "over";
  /** `botched`: it took effect and then reported failure, which no host can know. */
  effect?: "done" | "botched";
  /** The job that had its key, and answered for it. */
  first?: Job;
  last?: Outcome;
  listeners: ((outcome: Outcome) => void)[];
}

const failure = (kind: "nothing-ran" | "reported" | "unknown" | "rejected", code: string): Outcome => ({
  kind,
  problem: { code, cause: code, remedy: "None." },
});
const lost = failure("unknown", "CONNECTION_LOST");
const canceled = failure("reported", "CANCELED");
const ok = (output: Json): Outcome => ({ kind: "ok", output, text: "" });

export class World {
  /** Every call that left a host, in order. */
  readonly jobs: Job[] = [];
  readonly #fate: Fate;

  constructor(fate: Fate) {
    this.#fate = fate;
  }

  effectsOf(ref: string): Job[] {
    return this.jobs.filter((job) => job.ref === ref && job.effect);
  }

  hasJobsOf(run: string): boolean {
    return this.jobs.some((job) => job.run === run);
  }

  /** A careful person asks the peer about one run's call. Before "not done", they have it strike off what is under way. */
  inquire(run: string, ref: string): "done" | "not-done" {
    const asked = this.jobs.filter((job) => job.run === run && job.ref === ref);
    const jobs = asked.map((job) => job.first ?? job);
    if (jobs.some(({ effect }) => effect)) return "done";
    for (const job of jobs) if (job.state !== "over") this.#reach(job, canceled);
    return "not-done";
  }

  invoke(caller: Caller, tool: Tool, { args, caller: sender }: Call, line: Exchange): Promise<Outcome> {
    const fate = this.#fate;
    return this.#exchange(caller, line, (reply) => {
      if (fate.strikes("refused")) return reply(failure("nothing-ran", "CONNECTION_FAILED"));
      if (fate.strikes("signIn", 0.3)) return reply(failure("nothing-ran", "AUTH_REQUIRED"));
      const ref = String(args.ref);
      if (tool.id === "books/find") {
        const isFound = (job: Job): boolean =>
          job.run === sender.run && job.ref === ref && (job.first ?? job).effect === "done";
        return this.#travel(reply, () => reply(ok({ found: this.jobs.some(isFound) })));
      }
      if (tool.id === "books/list") {
        const page = Number(args.cursor ?? 0);
        const output = { items: [page], next: page === 0 ? 1 : null, ready: fate.random.chance(0.5) };
        return this.#travel(reply, () => reply(ok(output)));
      }
      const job: Job = {
        id: this.jobs.length,
        tool,
        run: sender.run,
        ref,
        amount: Number(args.amount),
        key: tool.idempotencyArg && args[tool.idempotencyArg],
        clean: args.clean === true,
        sentAt: fate.time.now,
        state: "sent",
        listeners: [reply],
      };
      this.jobs.push(job);
      fate.log?.(`${caller.name} sends job ${job.id}: ${tool.id} ${ref}`);
      let served = job;
      this.#heedCancel(caller, line, reply, () => served);
      this.#travel(reply, () => {
        if (job.state !== "sent") return;
        served = this.#admit(job, caller, reply);
        const { id } = served;
        if (tool.tasks && !fate.strikes("lostReply")) caller.deliver(() => line.drop.aborted || line.onHandle(id));
      });
    });
  }

  /** Follows a job, and answers its question or gives it up. */
  follow(caller: Caller, id: Json, line: Exchange, act: "reattach" | "answer" | "abandon"): Promise<Outcome> {
    const job = this.jobs[id as number] as Job;
    return this.#exchange(caller, line, (reply) => {
      if (this.#fate.strikes("refused")) return reply(lost);
      this.#travel(reply, () => {
        const stopping = act === "abandon" || line.cancel.aborted;
        if (job.state === "asking" && stopping) this.#reach(job, canceled);
        else if (job.state === "asking" && act === "answer") this.#work(job);
        this.#listen(job, reply);
        this.#heedCancel(caller, line, reply, () => job);
      });
    });
  }

  #exchange(caller: Caller, line: Exchange, act: (reply: (outcome: Outcome) => void) => void): Promise<Outcome> {
    const fate = this.#fate;
    return new Promise((resolve) => {
      line.drop.addEventListener("abort", () => resolve(lost));
      act((outcome) => {
        const arrives = !fate.strikes("lostReply");
        if (!arrives && fate.random.chance(0.4)) return; // Not even the loss is noticed.
        fate.time.after(fate.delayMs(), () => caller.deliver(() => resolve(arrives ? outcome : lost)));
      });
    });
  }

  #travel(reply: (outcome: Outcome) => void, arrive: () => void): void {
    const fate = this.#fate;
    if (!fate.strikes("lostRequest", 0.5)) {
      fate.time.after(fate.delayMs(), arrive);
      return;
    }
    // The link breaks at once, and the request may still be on its way.
    reply(lost);
    if (fate.random.chance(0.5)) fate.time.after(fate.random.between(1, 1500), arrive);
  }

  /** A key's first job serves its repeats too, unless it ended with no effect, or the peer has forgotten the key. */
  #admit(job: Job, caller: Caller, reply: (outcome: Outcome) => void): Job {
    const isLasting = ({ state, effect }: Job): boolean => state === "working" || state === "asking" || !!effect;
    const hasKey = (other: Job): boolean => other.key === job.key && other.tool === job.tool && isLasting(other);
    let first = job.key ? this.jobs.findLast(hasKey) : undefined;
    // The peer keeps a key for the configured window and the time on the way, and not a moment longer.
    if (first && job.sentAt - first.sentAt > job.tool.idempotencyWindowMs) {
      count(this.#fate.tally, "key forgotten");
      first = undefined;
    }
    if (first) {
      job.first = first;
      job.state = "over";
      this.#listen(first, reply);
      return first;
    }
    if (!job.tool.asks) this.#work(job);
    else {
      const question = { prompt: "Sure?", live: !job.tool.tasks };
      this.#reach(job, { kind: "question", question, resume: { id: job.id, holder: question.live && caller.name } });
    }
    return job;
  }

  #work(job: Job): void {
    const fate = this.#fate;
    job.state = "working";
    if (fate.strikes("stall", 0.5)) return;
    fate.time.after(fate.delayMs(), () => {
      if (job.state !== "working") return;
      const failed = fate.strikes("failure");
      if (job.tool.effect !== "read" && !failed) job.effect = "done";
      else if (job.tool.effect !== "read" && !job.clean && fate.random.chance(0.3)) job.effect = "botched";
      if (failed) this.#reach(job, failure("reported", "TOOL_FAILED"));
      else if (fate.strikes("garbled", 0.3)) this.#reach(job, failure("rejected", "OUTPUT_INVALID"));
      else this.#reach(job, ok({ sound: !fate.strikes("garbled") }));
    });
  }

  #reach(job: Job, outcome: Outcome): void {
    job.state = outcome.kind === "question" ? "asking" : "over";
    job.last = outcome;
    this.#fate.log?.(`job ${job.id}: ${outcome.kind}${job.effect ? `, effect ${job.effect}` : ""}`);
    for (const reply of job.listeners.splice(0)) reply(outcome);
  }

  #listen(job: Job, reply: (outcome: Outcome) => void): void {
    if (job.state === "asking" || job.state === "over") reply(job.last ?? lost);
    else job.listeners.push(reply);
  }

  /** A task confirms its cancel. A plain call, as in MCP, says nothing more. Either may carry on regardless. */
  #heedCancel(caller: Caller, line: Exchange, reply: (outcome: Outcome) => void, jobNow: () => Job): void {
    const fate = this.#fate;
    const stop = (): void => {
      if (!caller.alive) return;
      fate.time.after(fate.delayMs(), () => {
        const job = jobNow();
        const stops = (job.state === "working" || job.state === "asking") && fate.random.chance(0.7);
        if (stops) this.#reach(job, job.tool.tasks ? canceled : lost);
        else if (!job.tool.tasks && fate.random.chance(0.5)) reply(lost);
      });
    };
    if (line.cancel.aborted) stop();
    else line.cancel.addEventListener("abort", stop);
  }
}
