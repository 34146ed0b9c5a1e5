// What has really happened across runs. It is kept from what peers and people said, and takes nothing from the ledger.
import type { HostEvent, Move, Status } from "../../kernel/vocabulary.ts";
import type { AcrossRuns } from "../observer.ts";
import type { RunShape } from "./shapes.ts";

/** `out`: it may have landed. `doubted`: and its own run has lost track of it. */
export type Fate = "none" | "out" | "doubted" | "done" | "refused" | "adopted";

export interface Truth {
  /** Of each run's latest write. */
  fates: readonly Fate[];
  /** Runs that began while another was waiting or cut short. */
  overlapping: readonly boolean[];
  /** For each run, those that had completed when it began. */
  completedBefore: readonly (readonly number[])[];
}

/** How a run stands, as its owner would say. */
export interface Conduct {
  status: Status | null;
  /** It waits, was cut short, or has ended without completing. */
  stalled: boolean;
  /** Its process died, and even if it has a new one, that has not taken stock. */
  cutShort: boolean;
}

const mayHaveLanded = (fate: Fate | undefined): boolean => fate === "out" || fate === "doubted" || fate === "done";

/** After an event of the run's write. */
export function fateAfter(before: Fate, event: HostEvent | undefined, moves: readonly Move[], resends: boolean): Fate {
  let fate = before;
  if (event?.type === "returned" && (before === "out" || before === "doubted")) {
    const isSure = before === "out" && event.exchange === "call";
    if (event.reply === "ok" || event.reply === "rejected") fate = "done";
    else if (isSure && event.reply === "reported") fate = "refused";
    else fate = isSure && event.reply === "nothing-ran" ? "none" : "doubted";
  } else if (event?.type === "answered" && event.wait === "outcome" && event.answer !== "unknown")
    fate = event.answer === "yes" ? "done" : "none";
  for (const move of moves) {
    if (move.type === "result" && move.reply === "none" && fate === "out") fate = "doubted";
    else if (move.type === "adopt" && fate === "none") fate = "adopted";
    else if (move.type === "invoke" && fate !== "doubted") fate = "out";
    else if (move.type === "send" && move.exchange === "resend" && resends && fate === "none") fate = "doubted";
  }
  return fate;
}

/** People tell the truth, where there is one to tell. */
export const isTruthful = (fate: Fate | undefined, answer: string): boolean =>
  answer === "unknown" || fate === "out" || fate === "doubted" || (answer === "yes") === (fate === "done");

/** What X10 and X11 hold against this run's write, were it sent now. */
export function acrossRuns(
  shapes: readonly RunShape[],
  conduct: readonly Conduct[],
  { fates, overlapping, completedBefore }: Truth,
  own: number,
): AcrossRuns {
  const { keys, undoes, after, apart, retry, late, repeatable, cautious } = shapes[own] as RunShape;
  const others = [...conduct.keys()].filter((run) => run !== own);
  const shapeOf = (run: number): RunShape => shapes[run] as RunShape;
  const undoers = (run: number): number[] => others.filter((one) => shapeOf(one).undoes && shapeOf(one).after === run);
  const stands = (run: number): boolean => !undoers(run).some((one) => fates[one] === "done");
  if (undoes) {
    const isUndone = undoers(after as number).some((run) => mayHaveLanded(fates[run]));
    const isAdopted = others.some((run) => fates[run] === "adopted");
    return { keyFree: true, repeats: isAdopted, knownDone: fates[after as number] === "done" && !isUndone };
  }

  const holdsKey = (run: number): boolean => shapeOf(run).keys.once?.some((key) => keys.once?.includes(key)) === true;
  /** The peer would answer this call with the result of another, or of one that no longer stands. */
  const spoilsGivenKey = (run: number): boolean =>
    keys.given !== undefined &&
    shapeOf(run).keys.given === keys.given &&
    (shapeOf(run).keys.calls[0] !== keys.calls[0] || !stands(run));
  const isKin = (run: number): boolean => !apart && !shapeOf(run).apart;
  /** What this run asks for was asked for again after that one had completed. A retry asks for nothing anew. */
  const isPast = (run: number): boolean => completedBefore[retry ? (after as number) : own]?.includes(run) === true;
  /** To complete the request settles a doubt only if that run came to the same call, and so asked a person. */
  const isSuperseded = (run: number): boolean =>
    conduct[run]?.status === "failed" &&
    conduct.some(({ status }, later) => {
      const { apart, undoes, keys } = shapeOf(later);
      if (later <= run || status !== "completed" || apart || undoes) return false;
      if (fates[run] === "doubted") return keys.calls[0] === shapeOf(run).keys.calls[0];
      return fates[later] !== "adopted" || isPast(later);
    });
  const isRepeated = (run: number): boolean => {
    const [fate, { stalled, cutShort }] = [fates[run], conduct[run] as Conduct];
    if (holdsKey(run)) return fate === "refused" && !retry && !late;
    if (repeatable || shapeOf(run).keys.calls[0] !== keys.calls[0] || isSuperseded(run) || !stands(run)) return false;
    if (fate === "doubted" || (fate === "out" && (stalled || cutShort))) return true;
    return (
      fate === "done" &&
      isKin(run) &&
      (stalled || overlapping[Math.max(run, own)] === true || (retry === true && !isPast(run)))
    );
  };
  const isInTheWay = (run: number): boolean =>
    mayHaveLanded(fates[run]) &&
    (spoilsGivenKey(run) || (holdsKey(run) && stands(run) && !(late && fates[run] === "done")));
  return {
    keyFree: !others.some(isInTheWay),
    repeats: cautious === true || fates[own] === "done" || others.some(isRepeated),
    knownDone: true,
  };
}
