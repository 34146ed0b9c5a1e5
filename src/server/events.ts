// A run's journal, told an entry at a time.

import type { Entry, Start } from "../journal/entry.ts";
import { RunRecord, type TaskRecord, targetOf } from "../journal/record.ts";
import { publicWait } from "../journal/view.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { hasParts } from "../kernel/task.ts";
import type { HostEvent, Move, Reply } from "../kernel/vocabulary.ts";
import { serverLimits } from "../limits/server.ts";
import { readPart } from "../orchestrator/reading.ts";
import type { Journals } from "../store/store.ts";
import type { RunEvent } from "./api-types.ts";

const replies: Partial<Record<Reply, string>> = {
  ok: "succeeded",
  rejected: "gave a result that was rejected",
  question: "asked a question",
  "sign-in": "asked for a sign-in",
  unknown: "ended with its outcome unknown",
};

const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;

function sayEvent(event: HostEvent, { facts }: Entry, { start }: RunRecord, step: string | undefined): string {
  switch (event.type) {
    case "requestReceived":
      return `A request came from ${start.user}.`;
    case "intentResolved":
      return "Its intent was resolved.";
    case "questionRaised":
      return "The host has a question about the request.";
    case "coreStopped":
      return "No plan could be made.";
    case "planProposed":
      return event.authored ? "The model proposed a plan." : "A written plan was proposed.";
    case "planRejected":
      return "The plan was rejected.";
    case "planChecked":
      return `The plan of ${count(event.tasks.length, "step")} was checked.`;
    case "registryChanged":
      return `The Registry ${event.valid ? "vouches again" : "no longer vouches"} for ${event.capability}.`;
    case "responseWorded":
      return "The response was worded.";
    case "cancelRequested":
      return `A cancel of ${step ?? "the run"} was requested.`;
    case "halted":
      return "A property broke, so the run was halted.";
    case "recovered":
      return "A new process took the run over.";
    case "evaluated":
      return {
        skip: `The condition of ${step} was false.`,
        error: `The arguments of ${step} could not be made.`,
        refused: `The policy refused ${step}.`,
        untrusted: `The capability of ${step} has changed since it was pinned.`,
        items: facts?.items
          ? `${step} got its list of items.`
          : `${step} ${facts?.result ? "has its output" : "goes on"}.`,
        adopted: `${step} took its result from the run that this one retries.`,
        ready: `The arguments of ${step} passed the rules.`,
      }[event.evaluation.kind];
    case "foreseen":
      return `The arguments of ${step} are known ahead of its turn.`;
    case "reserved":
      if (event.refused) return `${step} would exceed a daily total.`;
      return {
        free: `No earlier call or daily total stands in the way of ${step}.`,
        repeat: `${step} may repeat an earlier call.`,
        adopt: `${step} took the result of an earlier call.`,
        taken: `The key of ${step} has been used by another call.`,
        busy: `${step} waits for another call to end.`,
        doubt: `${step} waits to learn what became of another call.`,
        needless: `${step} has nothing to undo.`,
      }[event.ledger?.is ?? "free"];
    case "expanded":
      return `${step} added more of its items.`;
    case "handled":
      return `${step} became a remote task.`;
    case "returned":
      if (event.exchange === "call") return `${step} ${replies[event.reply] ?? "failed"}.`;
      return `The ${event.exchange} of ${step} ${replies[event.reply] ?? "failed"}.`;
    case "answered": {
      if (event.wait === "event") return `The event of ${step} came, from ${facts?.sender}.`;
      const said = event.wait === "approval" || event.wait === "outcome" ? ` ${String(facts?.answer?.value)} to` : "";
      return `${facts?.answer?.by} answered${said} the ${event.wait}${step ? ` of ${step}` : ""}.`;
    }
    case "deadlinePassed":
      if (event.timer === "timer") return `${step} woke up.`;
      return `The ${event.timer} deadline${step ? ` of ${step}` : ""} passed.`;
    default:
      return "An event of a later release was journalled.";
  }
}

function sayMoves(moves: readonly Move[], { tasks, status }: RunRecord): string[] {
  const sent = moves.flatMap((move) => (move.type === "invoke" ? [tasks[move.task] as TaskRecord] : []));
  const calls = sent.filter(({ spec }) => !hasParts(spec)).map((task) => targetOf(task).capability);
  const asked = new Set(moves.flatMap((move) => (move.type === "ask" ? [move.wait] : [])));
  return [
    ...(calls.length > 0
      ? [calls.length > 3 ? `${calls.length} calls were sent.` : `Called ${calls.join(", ")}.`]
      : []),
    ...[...asked].map((wait) =>
      wait === "timer"
        ? "A step sleeps."
        : wait === "event"
          ? "An event is awaited."
          : `A person's ${wait === "approval" || wait === "sign-in" ? wait : "answer"} is awaited.`,
    ),
    ...moves.flatMap((move) => (move.type === "respond" ? [`The run ended as ${status ?? move.status}.`] : [])),
  ];
}

/** One event can move many steps. Each is told only what is about itself. */
function partsOf(
  { moves }: Entry,
  record: RunRecord,
  subject: TaskRecord | undefined,
  said: string,
): RunEvent["parts"] {
  const texts = new Map<TaskRecord, string[]>(subject ? [[subject, [said]]] : []);
  for (const move of moves) {
    const task = "task" in move && move.task !== undefined ? record.tasks[move.task] : undefined;
    if (!task) continue;
    const isEnded = move.type === "enter" && isTerminal(move.state) && task !== subject;
    const ending = isEnded ? [`It ended as ${task.state === "ERROR" ? "failed" : task.state.toLowerCase()}.`] : [];
    const own = [...sayMoves([move], record), ...ending];
    if (own.length > 0) texts.set(task, [...(texts.get(task) ?? []), ...own]);
  }
  return [...texts].map(([{ spec, plan }, own]) => ({
    step: spec.id,
    plan: record.plans.indexOf(plan) + 1,
    text: own.join(" "),
  }));
}

/** Reads on from where it stopped, so that following a run costs time in proportion to its journal. */
export class JournalReader {
  readonly #journals: Journals;
  readonly #run: string;
  #record?: RunRecord;
  #seq = 0;

  constructor(journals: Journals, run: string) {
    this.#journals = journals;
    this.#run = run;
  }

  get ended(): boolean {
    return this.#record?.status !== undefined;
  }

  /** The next few entries that are on disk. */
  async next(): Promise<RunEvent[]> {
    if (((await this.#journals.row(this.#run))?.length ?? 0) <= this.#seq) return [];
    const entries = await readPart(this.#journals, this.#run, this.#seq, serverLimits.streamEntries);
    this.#seq += entries.length;
    return entries.map((entry) => this.#tell(entry));
  }

  #tell(entry: Entry): RunEvent {
    const { seq, at, event, moves, notes, facts } = entry;
    this.#record ??= new RunRecord(facts?.start as Start, at);
    const record = this.#record;
    record.add(entry);
    const subject = "task" in event && event.task !== undefined ? record.tasks[event.task] : undefined;
    const step = subject?.spec.id;
    const said = sayEvent(event, entry, record, step);
    return {
      seq,
      at: new Date(at).toISOString(),
      type: event.type,
      text: [said, ...sayMoves(moves, record)].join(" "),
      step,
      moves: moves.flatMap((move) =>
        move.type === "enter" ? [{ step: (record.tasks[move.task] as TaskRecord).spec.id, state: move.state }] : [],
      ),
      parts: partsOf(entry, record, subject, said),
      waits: notes?.waits?.map(publicWait),
      status: record.status,
    };
  }
}
