// One run as a Temporal workflow. It holds the kernel's state and never a payload. No worker journals an event, or
// sends what follows from it, until `step` has made the same moves here.
import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
} from "@temporalio/workflow";
import { type HostState, initialState } from "../../kernel/state.ts";
import { step } from "../../kernel/step.ts";
import type { HostEvent, Status } from "../../kernel/vocabulary.ts";
import { clusterLimits } from "../../limits/cluster.ts";
import {
  type Activities,
  digestOf,
  origin,
  type Position,
  type Reply,
  type Seat,
  type WorkflowInput,
  wakeSignal,
} from "./protocol.ts";

/** Adopting sends nothing, so Temporal may offer the run to one worker after another. */
const { adopt } = proxyActivities<Activities>({
  startToCloseTimeout: clusterLimits.longPollMs,
  heartbeatTimeout: clusterLimits.heartbeatMs,
  retry: { initialInterval: clusterLimits.retryMs, maximumInterval: clusterLimits.offerMs },
});

const activitiesAt = ({ queue }: Seat): Activities =>
  proxyActivities<Activities>({
    taskQueue: queue,
    scheduleToStartTimeout: clusterLimits.turnMs,
    startToCloseTimeout: clusterLimits.longPollMs * 2,
    heartbeatTimeout: clusterLimits.heartbeatMs,
    retry: { maximumAttempts: 1 },
  });

class Kernel {
  position: Position = origin;
  /** The start of an event that is too long for one turn. */
  partial = "";
  state?: HostState;
  status?: Status;

  hear({ settings }: Seat, { lines, digest }: Extract<Reply, { type: "events" }>): void {
    const whole = (this.partial + lines).split("\n");
    this.partial = whole.pop() as string;
    for (const line of whole) {
      const event = JSON.parse(line) as HostEvent;
      const { state, moves } = step(this.state ?? initialState(settings), event);
      this.state = state;
      this.position = { seq: this.position.seq + 1, digest: digestOf(this.position.digest, event, moves) };
      for (const move of moves) if (move.type === "respond") this.status = move.status;
    }
    // A plain error fails only this task, which Temporal offers again until a worker of the right release takes it.
    if (digest !== this.position.digest) throw new Error("The run's worker has a kernel that made other moves.");
  }
}

export async function hostproofRun(input: WorkflowInput): Promise<Status | "ended"> {
  const { run } = input;
  let { seat } = input;
  let kernel = new Kernel();
  let woken = false;
  let misses = 0;
  setHandler(defineSignal(wakeSignal), () => {
    woken = true;
  });
  setHandler(defineQuery("state"), () => {
    const { phase = "idle", unfinished = 0 } = kernel.state ?? {};
    return { phase, unfinished, events: kernel.position.seq, worker: seat?.queue };
  });

  /** A turn can be asked for twice. If Temporal was what failed, the worker still has the run and its replies. */
  async function takeTurn(at: Seat): Promise<Reply | undefined> {
    try {
      const turn = { run, owner: at.owner, ...kernel.position, offset: kernel.partial.length };
      const reply = await activitiesAt(at).advance(turn);
      misses = 0;
      return reply;
    } catch (error) {
      if (isCancellation(error)) throw error;
      misses += 1;
      return misses < clusterLimits.turnsMissed ? undefined : { type: "lost" };
    }
  }

  function end({ trouble }: Extract<Reply, { type: "over" }>): Status | "ended" {
    if (trouble) throw ApplicationFailure.nonRetryable(`See "hostproof resume ${run}".`, trouble);
    return kernel.status ?? "ended";
  }

  for (let turns = 0; turns < clusterLimits.turns; turns++) {
    if (!seat) {
      woken = false;
      const adopted = await adopt(run);
      if ("type" in adopted) return end(adopted);
      [seat, misses, kernel.partial] = [adopted, 0, ""];
    }
    const reply = await takeTurn(seat);
    if (reply?.type === "events") kernel.hear(seat, reply);
    else if (reply?.type === "rewind") kernel = new Kernel();
    else if (reply?.type === "over") return end(reply);
    else if (reply) seat = undefined;
    if (reply?.type === "rest" && reply.dueInMs !== null) await condition(() => woken, Math.max(1, reply.dueInMs));
    else if (reply?.type === "rest") await condition(() => woken);
  }
  // The state may be too large to pass, so the next workflow steps through the journal again. A run that is at
  // work keeps its seat, and any other is adopted at once, so no signal is lost.
  return await continueAsNew<typeof hostproofRun>({ run, seat });
}
