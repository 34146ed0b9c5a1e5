import type { TaskEvent, TaskState } from "./formats/a2a-log.ts";

/** Where the file shows something: a span, or a line of a log. */
export interface Site {
  line: number;
  id?: string;
  trace?: string;
  service?: string;
}

/** A task seen in a state, at some time between `from` and `to`. */
export interface Sighting extends Site {
  state: TaskState;
  from: bigint | undefined;
  to: bigint | undefined;
  /** The JSON-RPC request whose reply showed it. Replies to one request come in order. */
  channel: string | undefined;
}

export interface Task {
  id: string;
  context: string | undefined;
  sightings: Sighting[];
  /** The earliest sighting of it canceled. */
  canceled?: Sighting;
}

/** The A2A tasks and JSON-RPC requests of a file. */
export class Tasks {
  readonly all = new Map<string, Task>();
  /** Requests with no reply so far, by id. */
  readonly unanswered = new Map<string, Site & { method: string }>();
  answered = 0;
  sightings = 0;

  hear({ rpc, task, context, state, time }: TaskEvent, line: number): void {
    if (rpc?.method !== undefined) this.unanswered.set(rpc.id, { line, method: rpc.method });
    else if (rpc && this.unanswered.delete(rpc.id)) this.answered++;
    if (task !== undefined && state) this.see(task, context, { state, from: time, to: time, channel: rpc?.id, line });
  }

  see(id: string, context: string | undefined, sighting: Sighting): void {
    // Two agents may each have a task "1".
    const other = this.all.get(id)?.context;
    const key = context !== undefined && other !== undefined && other !== context ? `${id}\n${context}` : id;
    const task = this.all.get(key);
    const last = task?.sightings.at(-1);
    if (task) task.context ??= context;
    // A long stream of progress is one sighting.
    if (last?.state === "working" && sighting.state === "working" && last.channel === sighting.channel) {
      const isLater = last.from === undefined || (sighting.from !== undefined && sighting.from >= last.from);
      if (isLater) Object.assign(last, sighting);
      return;
    }
    this.sightings++;
    task?.sightings.push(sighting);
    const seen = task ?? { id, context, sightings: [sighting] };
    this.all.set(key, seen);
    const known = seen.canceled?.to;
    if (sighting.state === "canceled" && (known === undefined || (sighting.to ?? known) < known))
      seen.canceled = sighting;
  }
}
