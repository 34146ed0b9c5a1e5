// An entry's text: exactly what `JSON.stringify` gives, which exports rely on, in a third of its time.
// Only what every step or run writes is spelled out here. The rest goes to `JSON.stringify`.
import type { HostEvent, Move, TaskSpec } from "../kernel/vocabulary.ts";
import type { Entry, Notes } from "./entry.ts";
import type { PropertyVerdict } from "./run.ts";

/** `T`, if it has no field but these. So a field added to the format fails to compile here, and is not dropped. */
type Only<T, Fields> = keyof T extends Fields ? T : never;
type MoveOf<Type, Fields> = Only<Extract<Move, { type: Type }>, "type" | Fields>;
type EventOf<Type, Fields> = Only<Extract<HostEvent, { type: Type }>, "type" | Fields>;

const json = JSON.stringify;

function listOf<T>(items: readonly T[], encode: (item: T) => string): string {
  let text = "";
  for (const item of items) text += text === "" ? `[${encode(item)}` : `,${encode(item)}`;
  return text === "" ? "[]" : `${text}]`;
}

function encodeMove(move: Move): string {
  switch (move.type) {
    case "enter": {
      const known: MoveOf<"enter", "task" | "state" | "effect" | "cause" | "detail"> = move;
      if (known.cause !== undefined || known.detail !== undefined) break;
      const start = `{"type":"enter","task":${known.task},"state":"${known.state}`;
      return known.effect === undefined ? `${start}"}` : `${start}","effect":"${known.effect}"}`;
    }
    case "grant": {
      const { task, slot, amounts }: MoveOf<"grant", "task" | "slot" | "amounts"> = move;
      if (amounts) break;
      return `{"type":"grant","task":${task}${slot ? ',"slot":true}' : ',"slot":false}'}`;
    }
    case "invoke": {
      const { task, attempt }: MoveOf<"invoke", "task" | "attempt"> = move;
      return `{"type":"invoke","task":${task},"attempt":${attempt}}`;
    }
    case "result": {
      const { task, reply }: MoveOf<"result", "task" | "reply"> = move;
      return `{"type":"result","task":${task},"reply":"${reply}"}`;
    }
    default:
  }
  return json(move);
}

function encodeSpecs(specs: readonly TaskSpec[]): string {
  let last: TaskSpec["targets"] | undefined;
  let targets = "";
  return listOf(specs, (spec) => {
    const known: Only<
      TaskSpec,
      "id" | "targets" | "needs" | "after" | "retries" | "retryOnError" | "optional" | "each" | "slotless"
    > = spec;
    if ((known.retryOnError ?? known.optional ?? known.each ?? known.slotless) !== undefined) return json(spec);
    // Steps with the same calls share their targets.
    if (known.targets !== last) targets = json(known.targets);
    last = known.targets;
    const edges = `"needs":${listOf(known.needs, String)},"after":${listOf(known.after, String)}`;
    return `{"id":${json(known.id)},"targets":${targets},${edges},"retries":${known.retries}}`;
  });
}

function encodeEvent(event: HostEvent): string {
  if (event.type === "returned") {
    const { task, attempt, exchange, reply }: EventOf<"returned", "task" | "attempt" | "exchange" | "reply"> = event;
    return `{"type":"returned","task":${task},"attempt":${attempt},"exchange":"${exchange}","reply":"${reply}"}`;
  }
  if (event.type === "planChecked") {
    const { tasks, invalid }: EventOf<"planChecked", "tasks" | "invalid"> = event;
    return `{"type":"planChecked","tasks":${encodeSpecs(tasks)},"invalid":${json(invalid)}}`;
  }
  if (event.type !== "evaluated") return json(event);
  const { task, evaluation }: EventOf<"evaluated", "task" | "evaluation"> = event;
  if (evaluation.kind !== "ready") return json(event);
  const { args, approvals, amounts }: Only<typeof evaluation, "kind" | "args" | "approvals" | "amounts"> = evaluation;
  if (approvals.length > 0 || amounts.length > 0) return json(event);
  return `{"type":"evaluated","task":${task},"evaluation":{"kind":"ready","args":"${args}","approvals":[],"amounts":[]}}`;
}

/** The verdicts of the run that ended last, as most runs end with the same. */
const lastVerdicts = { list: [] as PropertyVerdict[], text: "[]" };

function isAsLast({ id, verdict, step }: Only<PropertyVerdict, "id" | "verdict" | "step">, at: number): boolean {
  const last = lastVerdicts.list[at];
  return last?.id === id && last.verdict === verdict && last.step === step;
}

function encodeNotes(notes: Notes): string {
  if (!notes.verdicts) return json(notes);
  const { verdicts, ...others } = notes;
  if (verdicts.length !== lastVerdicts.list.length || !verdicts.every(isAsLast)) {
    lastVerdicts.text = json(verdicts);
    lastVerdicts.list = JSON.parse(lastVerdicts.text) as PropertyVerdict[]; // The run's own list goes to its caller.
  }
  const start = json(others).slice(0, -1);
  return `${start}${start === "{" ? "" : ","}"verdicts":${lastVerdicts.text}}`;
}

export function encode(entry: Only<Entry, "seq" | "at" | "event" | "moves" | "facts" | "notes">): string {
  const { seq, at, event, moves, facts, notes } = entry;
  let text = `{"seq":${seq},"at":${at},"event":${encodeEvent(event)},"moves":${listOf(moves, encodeMove)}`;
  if (facts) text += `,"facts":${json(facts)}`;
  if (notes) text += `,"notes":${encodeNotes(notes)}`;
  return `${text}}`;
}
