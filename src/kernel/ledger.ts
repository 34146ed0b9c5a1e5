// The ledger of effects: what the rows of other calls mean for this one, and how a call's own row follows its moves.
// Both stores and the checker use these functions. They see hashes and ids, and no payload or clock.
import type { Move } from "./vocabulary.ts";

/**
 * `claimed`: it passed the ledger, and has not left. `refused`: the peer said no. `none`: it did not happen.
 * `adopted`: nothing was sent, and the call took another's result.
 */
export type RowState = "claimed" | "sent" | "unknown" | "done" | "refused" | "none" | "adopted";

/** One sub-task's call, as filed under one of its keys. */
export interface Row {
  key: string;
  run: string;
  task: number;
  state: RowState;
  /** The hash of the call and its arguments, the idempotency key aside. */
  call: string;
  /** Only under a `once` rule: the claim's number, from which the peer's idempotency key derives. */
  number?: number;
  /** The effect whose result it adopted. */
  adopts?: string;
  /** The effect that it undoes. Such a row is filed under that effect's keys. */
  undoes?: string;
  /** Its effect is unknown, and a person who was told so let a later run go on. */
  weighed?: true;
}

/** Where a run stands. */
export interface Standing {
  /** `dead`: cut short, and not taken up again. `failed` is any ending but `completed`. */
  state: "working" | "waiting" | "dead" | "failed" | "completed";
  /** Runs are numbered as they begin. */
  order: number;
  /** The `order` of the newest run at the moment when this one last went on after a wait or a crash, or else 0. */
  resumedAt: number;
  /** It failed, and a later run of its request has completed. */
  superseded?: boolean;
  /** It counts as working only because its owner's lease has yet to run out. For a repeat, it is taken for dead. */
  silent?: boolean;
}

/** A row as one claimant finds it. */
export interface Found extends Row {
  standing: Standing;
  /** Its run is the same request as the claimant's, or shares its session. */
  related: boolean;
  /** Its run had not completed when the claimant's began, or the first of those that the claimant's retries. */
  contemporary?: boolean;
  /** It is older than the `for` of the claimant's `once` rule. */
  expired?: boolean;
  /** It is another user's, and one of the two has their own credentials for the entity. Its result is not shared. */
  personal?: boolean;
}

/** What a call is filed under. */
export interface Keys {
  /** Its own hash first. A fallback is also filed as the call that it stands in for, and a copy as its original. */
  calls: readonly string[];
  once?: readonly string[];
  /** The idempotency key that a written plan gave. */
  given?: string;
}

/** A call at the gate. */
export interface Claimant {
  run: string;
  task: number;
  keys: Keys;
  standing: Standing;
  /** The first sub-task of its plan. Those before it belong to the run's earlier rounds. */
  firstTask: number;
  /** Doing it again is harmless, so only its `once` keys and its given key bind it. */
  repeatable?: boolean;
  /** Its run is a retry, so it asks for nothing anew. */
  retry?: boolean;
  /** It may send what the peer refused a related run. */
  mayResend?: boolean;
  /** The store was restored, and may lack this very call. */
  cautious?: boolean;
  /** The token of the repeat that a person said yes to. */
  despite?: string;
  /** The effect whose result a person chose to take. */
  adopts?: string;
  /**
   * The effect that it would undo, that effect's keys, and the run that is being undone.
   * `stays`: another run made it, in an item that completed there.
   */
  undoes?: { effect: string; keys: readonly string[]; run: string; stays?: true };
}

export type Verdict<Of extends Found = Found> =
  /**
   * `lapsed` are claims of runs that are over. Remove them with this claim, and fence off those runs' owners.
   * `despite` are the rows that a person's yes covers.
   */
  | { is: "free"; number?: number; lapsed: Of[]; despite: Of[] }
  /** It needs a person's yes, whose token is `earlier`. `rows` is empty if only a restore is the reason. */
  | { is: "repeat"; earlier: string; rows: Of[] }
  | { is: "adopt" | "taken" | "busy" | "doubt"; row: Of }
  /** A person said that it was made after the backup. Its own row, `adopted` from nobody, stands for that effect. */
  | { is: "unrecorded" }
  /** There is nothing to undo. */
  | { is: "needless" };

export const effectId = ({ run, task }: Pick<Row, "run" | "task">): string => `${run}/${task}`;

/** What `adopts` names for a call that a restored store has no row of. */
export const unrecorded = "unrecorded";

/** The effect that a row stands for: its own, or the one that it adopted. */
export const sourceOf = (row: Row): string => row.adopts ?? effectId(row);

export const ownKeys = ({ calls, once = [], given }: Keys): string[] =>
  given === undefined ? [...calls, ...once] : [...calls, ...once, given];

/** The keys whose rows `decide` must be given. */
export const keysToRead = ({ keys, undoes }: Pick<Claimant, "keys" | "undoes">): string[] =>
  undoes ? [...new Set([...ownKeys(keys), ...undoes.keys])] : ownKeys(keys);

const isOver = ({ standing: { state } }: Found): boolean => state !== "working" && state !== "waiting";
const isOpen = ({ state }: Row): boolean => state === "claimed" || state === "sent" || state === "unknown";
const isLapsed = (row: Found): boolean => row.state === "claimed" && isOver(row);

/** Only a person can say what became of it, since its run will not. */
export const isInDoubt = (row: Found): boolean => (row.state === "sent" || row.state === "unknown") && isOver(row);

const awaiting = <Of extends Found>(row: Of): Verdict<Of> => ({ is: isOver(row) ? "doubt" : "busy", row });

/** The later run had begun by the time that the earlier one went on after a wait or a crash. */
const overlap = (a: Standing, b: Standing): boolean =>
  a.order < b.order ? b.order <= a.resumedAt : a.order <= b.resumedAt;

/** What the ledger says to a call, given the rows under `keysToRead`. A claim must be made in the same transaction. */
export function decide<Of extends Found>(claimant: Claimant, found: readonly Of[]): Verdict<Of> {
  const others = found.filter(({ run, task }) => run !== claimant.run || task !== claimant.task);
  // To adopt an unknown effect is to take it as done, and that lasts only until it is known not to have happened.
  const disproved = new Set(others.filter(({ state }) => state === "none").map(effectId));
  const live = others.filter((row) => row.state !== "none" && !isLapsed(row) && !disproved.has(row.adopts ?? ""));
  const undone = new Set(
    live.flatMap(({ undoes, state }) => (undoes && shownEffect({ state }) === "done" ? undoes : [])),
  );
  const effects = live.filter((row) => !row.undoes && !undone.has(sourceOf(row)));
  const undoing = (effect: string): Of | undefined => live.find((row) => row.undoes === effect && isOpen(row));

  const chosen = effects.find((row) => sourceOf(row) === claimant.adopts && mayBeAdopted(claimant.keys, row));
  if (chosen && !undoing(sourceOf(chosen))) return { is: "adopt", row: chosen };

  const repeated: Of[] = [];
  const verdict =
    judgeUndo(claimant, effects, undoing, repeated) ??
    judgeOnce(claimant, effects, undoing, repeated) ??
    judgeGivenKey(claimant, live, undone) ??
    judgeRepeats(claimant, effects, undoing, repeated);
  if (verdict) return verdict;
  if (claimant.adopts === unrecorded && claimant.cautious) return { is: "unrecorded" };

  // A yes is for the effects that the person saw, as they then stood.
  const nameOf = claimant.undoes ? effectId : sourceOf;
  const reasons = [...new Set(repeated.map((row) => `${nameOf(row)}:${shownEffect(row)}`))].sort();
  if (claimant.cautious) reasons.push("restored");
  const allowed = new Set(claimant.despite?.split(" "));
  if (reasons.some((reason) => !allowed.has(reason)))
    return { is: "repeat", earlier: reasons.join(" "), rows: repeated };
  return { is: "free", number: numberOf(claimant, found), lapsed: others.filter(isLapsed), despite: repeated };
}

/** The rows to mark as `weighed`, with the claim or the adoption that this verdict allows. */
export function weighedBy<Of extends Found>(verdict: Verdict<Of>): Of[] {
  const shown = verdict.is === "free" ? verdict.despite : verdict.is === "adopt" ? [verdict.row] : [];
  return shown.filter(({ state, standing }) => state === "unknown" && standing.state === "failed");
}

export const shownEffect = ({ state }: Pick<Row, "state">): "done" | "unknown" | "none" =>
  state === "done" || state === "adopted" ? "done" : state === "sent" || state === "unknown" ? "unknown" : "none";

/** A plan's second call with the same arguments is a copy of its first, and is known as `CALL#2`. */
export const ordinalOf = (call: string): number => Number(call.split("#")[1] ?? 1);

/** One effect stands for one call. So of a plan's identical calls, the third can take only the result of a third. */
export const isCounterpart = ({ calls }: Keys, { call }: Row): boolean =>
  ordinalOf(call) === ordinalOf(calls[0] as string);

export const mayBeAdopted = (keys: Keys, row: Found): boolean =>
  keys.calls.includes(row.key) && isCounterpart(keys, row) && shownEffect(row) !== "none" && !row.personal;

/** Each judge gives a verdict that ends the matter, or adds to `repeated` the rows that need a person's yes. */
type Judge = <Of extends Found>(
  claimant: Claimant,
  effects: readonly Of[],
  undoing: (effect: string) => Of | undefined,
  repeated: Of[],
) => Verdict<Of> | undefined;

/** X11: only what is known to be done is undone, and at most once. */
const judgeUndo: Judge = ({ undoes }, effects, undoing, repeated) => {
  if (!undoes) return undefined;
  const original = effects.find((row) => effectId(row) === undoes.effect);
  if (!original || original.state === "refused") return { is: "needless" };
  const pending = isOpen(original) ? original : undoing(undoes.effect);
  if (pending) return awaiting(pending);
  for (const row of effects) {
    const isAbandoned = row.adopts === undefined && row.standing.state === "failed" && !undoes.stays;
    const reliesOnIt = sourceOf(row) === undoes.effect && !isAbandoned;
    if (reliesOnIt && row.run !== undoes.run) repeated.push(row);
  }
  return undefined;
};

/** X10: a `once` key takes effect at most once, unless it was undone. */
const judgeOnce: Judge = ({ keys, mayResend, undoes }, effects, undoing, repeated) => {
  // An adoption holds the key only if what it adopted came before the rule, and so holds none.
  const holds = (row: Row): boolean => row.state !== "adopted" || row.number === undefined;
  const holders = effects.filter((row) => keys.once?.includes(row.key) && holds(row));
  const done = holders.filter((row) => shownEffect(row) === "done" && !row.expired);
  const pending = holders.find(isOpen) ?? done.map((row) => undoing(sourceOf(row))).find(Boolean);
  if (pending) return awaiting(pending);
  // An undo adopts nothing: the same call may have taken back an earlier write, and this one would still stand.
  const other = done.find(({ call, personal }) => call !== keys.calls[0] || personal || undoes);
  if (other) return { is: "taken", row: other };
  if (done[0]) return { is: "adopt", row: done[0] };
  const latest = holders.reduce((most, { number = 0 }) => Math.max(most, number), 0);
  for (const row of holders)
    if (row.state === "refused" && row.number === latest && !row.expired && !(mayResend && row.related))
      repeated.push(row);
  return undefined;
};

/** A peer that knows the key answers as it did then, and does nothing: even if that write has since been undone. */
function judgeGivenKey<Of extends Found>(
  { keys }: Claimant,
  live: readonly Of[],
  undone: ReadonlySet<string>,
): Verdict<Of> | undefined {
  const uses = live.filter(({ key, undoes }) => key === keys.given && !undoes);
  const row = uses.find((use) => use.call !== keys.calls[0] || undone.has(sourceOf(use)));
  return row && { is: "taken", row };
}

/** Whether nobody is likely to want this row's call made again. `state` is how its run stands. */
function isRepeated({ run, firstTask, standing, retry }: Claimant, row: Found, state: Standing["state"]): boolean {
  if (row.run === run) return row.task < firstTask;
  const { superseded, resumedAt } = row.standing;
  // The run that completed its request may not have come to this call at all.
  if (row.state === "unknown") return !(superseded && row.weighed);
  if (superseded) return false;
  // A run that has just been taken over counts as working before it has said that its calls in flight are in doubt.
  const mayBeLost = state === "working" ? resumedAt > 0 : state !== "waiting";
  if (row.state === "sent" && mayBeLost) return true;
  const isStalled = state !== "working" && state !== "completed";
  // A retry, or a run that adopted, only finishes a job. To complete it does not make another start a new job.
  const isSameJob = row.contemporary === true && (retry === true || row.state === "adopted");
  return row.related && (isStalled || isSameJob || overlap(standing, row.standing));
}

/** With no setting: a call that another run may have made. */
const judgeRepeats: Judge = (claimant, effects, undoing, repeated) => {
  const { keys } = claimant;
  if (claimant.repeatable) return undefined;
  for (const row of effects) {
    // A `once` rule takes the place of the question, but not for a call that was made before the rule was.
    if (!keys.calls.includes(row.key) || row.state === "refused" || (keys.once && row.number !== undefined)) continue;
    const state = row.standing.silent && row.state !== "claimed" ? "dead" : row.standing.state;
    if (!isRepeated(claimant, row, state)) continue;
    if (row.state === "claimed" || (row.state === "sent" && state === "working")) return { is: "busy", row };
    const undo = undoing(sourceOf(row));
    if (undo) return awaiting(undo);
    repeated.push(row);
  }
  return undefined;
};

/** A claim that never happened passes its number on, so that the peer can still catch a wrong "not done". */
function numberOf({ keys: { once }, run, task }: Claimant, found: readonly Row[]): number | undefined {
  if (!once) return undefined;
  let number = 1;
  for (const row of found) {
    if (!once.includes(row.key) || row.undoes) continue;
    const isSpent = (row.state === "done" || row.state === "refused") && (row.run !== run || row.task !== task);
    number = Math.max(number, (row.number ?? 0) + Number(isSpent));
  }
  return number;
}

/** A call's rows: one under each of its keys, and for an undo, one under each key of the effect that it undoes. */
export function rowsOf(
  { run, task, keys, undoes }: Pick<Claimant, "run" | "task" | "keys" | "undoes">,
  { state, number, adopts }: Pick<Row, "state" | "number" | "adopts">,
): Row[] {
  const call = keys.calls[0] as string;
  return keysToRead({ keys, undoes }).map((key) => {
    const row: Row = { key, run, task, state, call };
    if (number !== undefined) row.number = number;
    if (adopts !== undefined) row.adopts = adopts;
    if (undoes?.keys.includes(key)) row.undoes = undoes.effect;
    return row;
  });
}

/** A sub-task's state in the ledger once it has claimed. An attempt that may have run still counts. */
export const stateOnClaim = (before: RowState | undefined): RowState => (before === "unknown" ? before : "claimed");

/** After the command `release`. */
export const stateOnRelease = (before: RowState): RowState => (before === "claimed" ? "none" : before);

/** After a person has said what became of a call that `isInDoubt`. */
export const stateOnSettling = (happened: boolean): RowState => (happened ? "done" : "none");

/**
 * Whether a run that was cut short may send a call again, or answer its question, given its own row as it now stands.
 * Once a person has settled the row, another run may have taken the key.
 */
export const mayCarryOn = (own: RowState): boolean => own === "sent" || own === "unknown";

/** After the moves that one event made for the sub-task. Commit it with them. */
export function stateAfter(before: RowState, moves: readonly Move[]): RowState {
  let state = before;
  let isRefused = false;
  for (const move of moves) {
    if (move.type === "invoke") state = state === "unknown" ? state : "sent";
    else if (move.type === "result") {
      isRefused = move.reply === "reported";
      if (move.reply === "none" || move.reply === "unknown") state = "unknown";
    } else if (move.type === "ask" && move.wait === "outcome") state = "unknown";
    else if (move.type === "enter" && move.effect !== undefined) {
      if (move.effect === "unknown") state = "unknown";
      else if (move.effect === "done") state = state === "adopted" ? state : "done";
      else state = isRefused || state === "refused" ? "refused" : "none";
    }
  }
  return state;
}
