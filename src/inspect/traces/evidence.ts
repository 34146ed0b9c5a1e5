import { type Problem, ProblemError } from "../../common/problem.ts";
import { traceLimits } from "../../limits/traces.ts";
import { shorten } from "../../plan/wording.ts";
import { type Meaning, meaningOf } from "./conventions.ts";
import { taskStateOf } from "./formats/a2a-log.ts";
import { type Format, formatNames, readRecord, type Sink } from "./formats/index.ts";
import { errorTextOf } from "./outcome.ts";
import { ownOf } from "./own.ts";
import { readRecords } from "./records.ts";
import { Shelf } from "./shelf.ts";
import type { Span } from "./span.ts";
import { Tasks } from "./tasks.ts";

/** All that a file shows. */
export interface Evidence {
  file: string;
  formats: Set<Format>;
  /** With those that the file repeats. */
  spans: number;
  events: number;
  shelf: Shelf;
  tasks: Tasks;
  /** Some lines could not be read, so any span may be missing. */
  isDamaged: boolean;
  /** The file was cut off. Spans are written as they end, so it lacks none that ended before this time. */
  cutAt: bigint | undefined;
  problems: Problem[];
}

/** Reduces a call's arguments to what will be judged. */
export type KeepArguments = (meaning: Meaning) => void;

function unknownKind(file: string): ProblemError {
  const kinds = [...Object.values(formatNames), "a journal from `hostproof audit RUN --export`"];
  return new ProblemError({
    code: "TRACE_UNKNOWN",
    cause: "This file holds no spans or task events of a kind that audit reads.",
    remedy: `Give one of these: ${kinds.join("; ")}.`,
    file,
  });
}

class Collector implements Sink {
  readonly evidence: Evidence;
  readonly #keep: KeepArguments;
  line = 0;
  /** When the last span of the latest record ended. */
  lastEnd = 0n;

  constructor(file: string, keep: KeepArguments) {
    this.#keep = keep;
    const counts = { spans: 0, events: 0, isDamaged: false, cutAt: undefined };
    this.evidence = { file, formats: new Set(), shelf: new Shelf(), tasks: new Tasks(), problems: [], ...counts };
  }

  format(format: Format): void {
    this.evidence.formats.add(format);
  }

  event(event: Parameters<Sink["event"]>[0]): void {
    this.evidence.events++;
    this.evidence.tasks.hear(event, this.line);
    this.#requireRoom();
  }

  span(span: Span): void {
    const { evidence, line } = this;
    const { trace, parent, side, service, start, end } = span;
    evidence.spans++;
    this.#requireRoom();
    const id = span.id || `#${evidence.spans}`;
    if (end !== undefined && end > this.lastEnd) this.lastEnd = end;
    const { own, meaning = meaningOf(span) } = ownOf(span);
    if (!meaning) {
      evidence.shelf.put(trace, id, parent);
      return;
    }
    this.#keep(meaning);
    meaning.subject &&= shorten(meaning.subject, traceLimits.textChars);
    const name = shorten(span.name, traceLimits.textChars);
    const error = meaning.outcome === "ok" ? undefined : errorTextOf(span)?.slice(0, traceLimits.textChars);
    evidence.shelf.put(trace, id, parent, { line, name, side, service, start, end, error, meaning, own });
    const state = meaning.task === undefined ? undefined : taskStateOf(span.attributes.get("a2a.task.state"));
    if (state && meaning.task !== undefined)
      evidence.tasks.see(meaning.task, undefined, {
        state,
        from: start,
        to: end,
        channel: id,
        line,
        id,
        trace,
        service,
      });
  }

  #requireRoom(): void {
    const { spans, tasks, file } = this.evidence;
    if (spans + tasks.sightings + tasks.unanswered.size <= traceLimits.spans) return;
    const cause = `This file holds more than the limit of ${traceLimits.spans.toLocaleString("en-US")} spans and task states.`;
    const remedy = "Split it by time or by trace id, and audit each part.";
    throw new ProblemError({ code: "TRACE_TOO_LARGE", cause, remedy, file, line: this.line });
  }
}

function damageProblem(file: string, line: number, isCut: boolean): Problem {
  const [code, cause] = isCut
    ? ["TRACE_CUT_OFF", "The file ends in the middle of the record that starts here, so that record is not judged."]
    : ["TRACE_DAMAGED", "This is not valid JSON, so the record that holds it is not judged."];
  const remedy = isCut
    ? "If the file was still being written, audit it again."
    : "Repair it, or export the trace again.";
  return { code, cause, remedy, file, line };
}

/** Reads a file once, from start to end. Throws `ProblemError` if nothing in it can be judged. */
export async function gather(file: string, keep: KeepArguments): Promise<Evidence> {
  const collector = new Collector(file, keep);
  const { evidence } = collector;
  let [strangers, damaged] = [0, 0];
  const passOver = (): void => {
    if (++strangers > traceLimits.strangers && evidence.formats.size === 0) throw unknownKind(file);
  };
  await readRecords(file, {
    record(value, line) {
      const { lastEnd } = collector;
      Object.assign(collector, { line, lastEnd: 0n });
      if (!readRecord(value, collector)) passOver();
      collector.lastEnd ||= lastEnd;
    },
    damage(line, isCut) {
      if (isCut) evidence.cutAt = collector.lastEnd;
      else evidence.isDamaged = true;
      if (isCut || ++damaged <= traceLimits.damagedLines) evidence.problems.push(damageProblem(file, line, isCut));
      passOver();
    },
    noise: passOver,
  });
  if (evidence.formats.size === 0)
    throw new ProblemError([...evidence.problems.slice(0, 1), ...unknownKind(file).problems]);
  if (damaged > traceLimits.damagedLines) {
    const cause = `${damaged - traceLimits.damagedLines} more records are not valid JSON.`;
    evidence.problems.push({ code: "TRACE_DAMAGED", cause, remedy: "Export the trace again.", file });
  }
  return evidence;
}
