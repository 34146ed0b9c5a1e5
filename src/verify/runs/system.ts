// Several runs of the real `step` on one store, whose answers come from the real ledger of effects.
import type { Claimant, Found, Row, RowState, Standing, Verdict } from "../../kernel/ledger.ts";
import type { Step } from "../../kernel/state.ts";
import type { HostEvent, LedgerAnswer, Status } from "../../kernel/vocabulary.ts";
import { choices } from "../choices.ts";
import { type Kernel, realKernel } from "../kernel-api.ts";
import { Keys } from "../keys.ts";
import type { Macrostep, MoveSystem } from "../kripke.ts";
import { Observer } from "../observer.ts";
import { letters, macrostepOf, type Situation } from "../system.ts";
import { type TaskView, targetOf } from "../task-view.ts";
import { mayStall, newWorld, type Pending } from "../world.ts";
import type { RunShape, RunsShape } from "./shapes.ts";
import { acrossRuns, type Conduct, type Fate, fateAfter, isTruthful, type Truth } from "./truth.ts";

interface Member extends Situation {
  status: Status | null;
  /** Its process has died, and no other has taken stock of it. */
  dead: boolean;
  /** It is dead, but has a new owner, who has yet to commit anything. */
  claimed: boolean;
  resumedAt: number;
  /** How many runs had begun when it completed. */
  until?: number;
}

/** What the store keeps of one call. `settled`: a person said what became of it while its own run could not. */
type Filing = Pick<Row, "state" | "number" | "adopts" | "weighed"> & { run: number; task: number; settled?: boolean };

export interface Runs {
  /** Those that have begun. */
  members: readonly Member[];
  filings: readonly Filing[];
  truth: Truth;
}

/** Each run has this many places in a row of letters. */
const tasksMax = 2;

const replaced = <T>(list: readonly T[], index: number, item: T): T[] => Object.assign([...list], { [index]: item });

const isBusy = ({ job, flight, timer }: Pending): boolean => job !== null || flight !== null || timer === "backoff";

function stateOf({ status, dead, claimed, world }: Member): Standing["state"] {
  if (status !== null) return status === "completed" ? status : "failed";
  if (dead) return claimed ? "working" : "dead";
  return world.stage === "before" || world.job !== null || world.tasks.some(isBusy) ? "working" : "waiting";
}

const conductOf = (member: Member): Conduct => ({
  status: member.status,
  stalled: stateOf(member) !== "working" && member.status !== "completed",
  cutShort: member.dead,
});

const isWrite = ({ observer }: Member, task: number | undefined): boolean => {
  const placement = observer.placements[task ?? -1];
  return placement !== undefined && targetOf(placement, observer.views[task as number] as TaskView).effect !== "read";
};

const rowOf = (members: readonly Member[], moving?: number, observer?: Observer): number[] => [
  0,
  ...members.flatMap((member, run) => {
    const own = letters(run === moving && observer ? observer : member.observer);
    return Array.from({ length: tasksMax }, (_, task) => own[task + 1] ?? 0);
  }),
];

export function sharedStore({ runs: shapes }: RunsShape, kernel: Kernel = realKernel): MoveSystem<Runs> {
  const keys = new Keys();
  const shapeOf = (run: number): RunShape => shapes[run] as RunShape;

  function standingOf({ members }: Runs, run: number): Standing {
    const member = members[run] as Member;
    const completes = ({ status }: Member, later: number): boolean =>
      later > run && status === "completed" && !shapeOf(later).apart && !shapeOf(later).undoes;
    const silent = stateOf(member) === "dead" && shapeOf(run).distant;
    const state = silent ? "working" : stateOf(member);
    return {
      state,
      silent,
      order: run + 1,
      resumedAt: member.resumedAt,
      superseded: state === "failed" && members.some(completes),
    };
  }

  function callOf(run: number, task: number): Pick<Claimant, "run" | "task" | "keys" | "undoes"> {
    const { keys, undoes, after = 0 } = shapeOf(run);
    const undone = { effect: kernel.effectId({ run: String(after), task: 0 }), run: String(after) };
    return {
      run: String(run),
      task,
      keys,
      undoes: undoes ? { ...undone, keys: kernel.ownKeys(shapeOf(after).keys) } : undefined,
    };
  }

  function consult(from: Runs, run: number, task: number, choice: Pick<Claimant, "despite" | "adopts"> = {}): Verdict {
    const { repeatable, retry, cautious, apart, late, after } = shapeOf(run);
    const firstRun = retry ? (after as number) : run;
    const firstTask = (from.members[run] as Member).observer.placements[task]?.first ?? 0;
    const claimant = {
      ...callOf(run, task),
      standing: standingOf(from, run),
      firstTask,
      repeatable,
      retry,
      mayResend: retry,
      cautious,
      ...choice,
    };
    const wanted = kernel.keysToRead(claimant);
    const found = from.filings.flatMap((filing): Found[] => {
      const related = !apart && !shapeOf(filing.run).apart;
      const { until = Number.POSITIVE_INFINITY } = from.members[filing.run] as Member;
      const more = {
        standing: standingOf(from, filing.run),
        related,
        contemporary: until > firstRun,
        expired: late && filing.run !== run,
        weighed: filing.weighed,
      };
      const rows = kernel.rowsOf(callOf(filing.run, filing.task), filing);
      return rows.flatMap((row) => (wanted.includes(row.key) ? [{ ...row, ...more }] : []));
    });
    return kernel.decide(claimant, found);
  }

  const filingOf = ({ filings }: Runs, run: number, task: number): Filing | undefined =>
    filings.find((one) => one.run === run && one.task === task);

  /** The run loop asks this just before a resend leaves. */
  const withholds = ({ filings }: Runs, run: number): boolean =>
    filings.some((one) => one.run === run && !kernel.mayCarryOn(one.state));

  function filed(from: Runs, run: number, task: number, fields: Partial<Filing> & { state: RowState }): Runs {
    const before = filingOf(from, run, task);
    const others = from.filings.filter((one) => one !== before);
    const filings = [...others, { ...before, run, task, ...fields }].sort((a, b) => a.run - b.run || a.task - b.task);
    return { ...from, filings };
  }

  const weighed = (from: Runs, verdict: Verdict): Runs =>
    kernel
      .weighedBy(verdict)
      .reduce((runs, { run, task, state }) => filed(runs, Number(run), task, { state, weighed: true }), from);

  const withFate = (from: Runs, run: number, fate: Fate): Runs => ({
    ...from,
    truth: { ...from.truth, fates: replaced(from.truth.fates, run, fate) },
  });

  /** The run loop's commit: the rows that the kernel's answer changes. */
  function committed(from: Runs, run: number, { moves, commands }: Step, adopts: string | undefined): Runs {
    let next = from;
    const member = from.members[run] as Member;
    for (const task of member.observer.views.keys()) {
      if (!isWrite(member, task)) continue;
      const filing = filingOf(next, run, task);
      const own = moves.filter((move) => "task" in move && move.task === task);
      let state = filing?.state ?? "none";
      if (commands.some((command) => command.type === "release" && command.task === task))
        state = kernel.stateOnRelease(state);
      if (own.some(({ type }) => type === "adopt"))
        next = filed(next, run, task, { state: kernel.stateAfter("adopted", own), adopts });
      else if (filing) {
        const after = kernel.stateAfter(state, own);
        if (!filing.settled || after !== "unknown")
          next = filed(next, run, task, { state: after, settled: filing.settled && after === state });
      }
    }
    return next;
  }

  function heard(from: Runs, run: number, event: HostEvent, adopts?: string): Macrostep<Runs> {
    const member = from.members[run] as Member;
    const answer = kernel.step(member.kernel, event);
    const observer = member.observer.copy();
    const isWithheld = withholds(from, run);
    const across = acrossRuns(shapes.slice(0, from.members.length), from.members.map(conductOf), from.truth, run);
    const resends = answer.moves.some((move) => move.type === "send" && move.exchange === "resend");
    observer.acrossRuns = resends && isWithheld ? undefined : across;
    const { moves, rows, next } = macrostepOf(member, event, answer, (now) => rowOf(from.members, run, now), observer);

    const response = moves.find((move) => move.type === "respond");
    const moved: Member = {
      ...next,
      status: response?.status ?? member.status,
      dead: false,
      claimed: false,
      resumedAt: member.resumedAt,
      until: response?.status === "completed" ? from.members.length : member.until,
    };
    if (stateOf(member) !== "working") moved.resumedAt = from.members.length;
    const after = committed({ ...from, members: replaced(from.members, run, moved) }, run, answer, adopts);
    const ofWrite = moves.filter((move) => "task" in move && isWrite(moved, move.task));
    const isAboutWrite = "task" in event && isWrite(moved, event.task);
    const fate = fateAfter(from.truth.fates[run] as Fate, isAboutWrite ? event : undefined, ofWrite, !isWithheld);
    return { event, moves, rows, next: withFate(after, run, fate), run };
  }

  const silently = (next: Runs, aside: string): Macrostep<Runs> => ({ moves: [], rows: [], next, aside });

  function dies(from: Runs, run: number, aside: string): Macrostep<Runs>[] {
    const member = from.members[run] as Member;
    if (!shapeOf(run).faults.crash || member.world.disruptions === 0 || stateOf(member) !== "working") return [];
    return [silently({ ...from, members: replaced(from.members, run, { ...member, dead: true }) }, aside)];
  }

  function reserves(from: Runs, run: number, task: number): Macrostep<Runs>[] {
    const { ledger, despite } = (from.members[run] as Member).world.tasks[task] as Pending;
    const verdict = consult(from, run, task, { despite: despite ?? undefined });
    if (verdict.is === "unrecorded") return [];
    if (verdict.is !== "free") {
      const answer: LedgerAnswer =
        verdict.is === "repeat" ? { is: "repeat", earlier: verdict.earlier } : { is: verdict.is };
      const adopts = verdict.is === "adopt" ? kernel.sourceOf(verdict.row) : undefined;
      return [heard(from, run, { type: "reserved", task, ledger: answer }, adopts)];
    }
    if (ledger === "look") return [heard(from, run, { type: "reserved", task })];
    let claimed = weighed(from, verdict);
    for (const row of verdict.lapsed) claimed = filed(claimed, Number(row.run), row.task, { state: "none" });
    const state = kernel.stateOnClaim(filingOf(from, run, task)?.state);
    claimed = filed(claimed, run, task, { state, number: verdict.number, settled: false });
    const aside = `The process of ${shapeOf(run).name} dies just after its claim.`;
    return [heard(claimed, run, { type: "reserved", task }), ...dies(claimed, run, aside)];
  }

  /** The wait is one that the ledger caused, so its answer passes through the store. */
  function answers(from: Runs, run: number, event: Extract<HostEvent, { type: "answered" }>): Macrostep<Runs>[] {
    const { task, wait, answer } = event;
    const verdict = consult(from, run, task);
    if (wait === "key") return verdict.is === "busy" ? [] : [heard(from, run, event)];
    if (wait === "approval") {
      if (verdict.is !== "repeat" || shapeOf(run).undoes) return [heard(from, run, event)];
      const adopts = verdict.rows[0] && kernel.sourceOf(verdict.rows[0]);
      const skip = consult(from, run, task, { adopts: adopts ?? kernel.unrecorded });
      if (skip.is !== "adopt" && skip.is !== "unrecorded") return [heard(from, run, event)];
      return [heard(from, run, event), heard(weighed(from, skip), run, { ...event, answer: "skip" }, adopts)];
    }
    if (answer === "unknown" || verdict.is !== "doubt") return [heard(from, run, event)];
    const other = Number(verdict.row.run);
    if (!kernel.isInDoubt(verdict.row) || !isTruthful(from.truth.fates[other], answer)) return [];
    const settled = filed(from, other, verdict.row.task, {
      state: kernel.stateOnSettling(answer === "yes"),
      settled: true,
    });
    return [heard(withFate(settled, other, answer === "yes" ? "done" : "none"), run, event)];
  }

  function follow(from: Runs, run: number, event: HostEvent): Macrostep<Runs>[] {
    const member = from.members[run] as Member;
    if (event.type === "recovered") return [];
    if (event.type === "reserved") return reserves(from, run, event.task);
    if (event.type === "returned") {
      const isWithheld = event.exchange === "resend" && withholds(from, run);
      if (!isWrite(member, event.task) || isWithheld)
        return event.reply === "ok" ? [heard(from, run, { ...event, reply: "unknown" })] : [];
    } else if (event.type === "answered") {
      const { asking } = member.observer.views[event.task] as TaskView;
      if (event.wait === "key" || event.wait === "earlier" || asking === "repeat") return answers(from, run, event);
      if (event.wait === "outcome" && !isTruthful(from.truth.fates[run], event.answer)) return [];
    }
    return [heard(from, run, event)];
  }

  function stepsOf(from: Runs, run: number): Macrostep<Runs>[] {
    const member = from.members[run] as Member;
    const { dead, claimed, world, observer } = member;
    if (claimed) return [heard(from, run, { type: "recovered", probe: false })];
    if (dead) {
      const members = replaced(from.members, run, { ...member, claimed: true, resumedAt: from.members.length });
      return [silently({ ...from, members }, `Another process takes ${shapeOf(run).name} over.`)];
    }
    return choices(world, shapeOf(run), observer).flatMap((event) => follow(from, run, event));
  }

  function begins(from: Runs): Macrostep<Runs>[] {
    const { members, truth } = from;
    const shape = shapes[members.length];
    if (!shape || (shape.after !== undefined && members[shape.after]?.status !== "failed")) return [];
    const { settings } = shape;
    const situation = {
      kernel: kernel.initialState(settings),
      world: newWorld(shape),
      observer: new Observer({ settings }),
    };
    const overlaps = members.some((member) => ["waiting", "dead"].includes(stateOf(member)));
    const completed = [...members.keys()].filter((run) => members[run]?.status === "completed");
    const next = {
      ...from,
      members: [...members, { ...situation, status: null, dead: false, claimed: false, resumedAt: 0 }],
      truth: {
        fates: [...truth.fates, "none" as const],
        overlapping: [...truth.overlapping, overlaps],
        completedBefore: [...truth.completedBefore, completed],
      },
    };
    return [silently(next, `The run "${shape.name}" begins.`)];
  }

  /** Planning and evaluating touch nothing that is shared, so there is no need to interleave them. */
  const isAlone = ({ dead, world }: Member): boolean =>
    !dead && (world.stage === "before" || world.job !== null || world.tasks.some(({ job }) => job === "evaluate"));

  function macrosteps(from: Runs): Macrostep<Runs>[] {
    const alone = from.members.findIndex(isAlone);
    if (alone >= 0) return stepsOf(from, alone);
    const ofRuns = from.members.flatMap(({ dead }, run) => [
      ...stepsOf(from, run),
      ...(dead ? [] : dies(from, run, `The process of ${shapeOf(run).name} dies.`)),
    ]);
    return [...ofRuns, ...begins(from)];
  }

  return {
    initial: { members: [], filings: [], truth: { fates: [], overlapping: [], completedBefore: [] } },
    key: ({ members, filings, truth }) =>
      members
        .map(({ kernel, world, observer, dead, claimed, resumedAt, until }) =>
          [keys.kernel(kernel), keys.outside(world, observer), dead, claimed, resumedAt, until].join(),
        )
        .join() + JSON.stringify([filings, truth]),
    row: ({ members }) => rowOf(members),
    // A run that was cut short is taken over in the end.
    mayStall: ({ members }) => members.length > 0 && members.every(({ dead, world }) => !dead && mayStall(world)),
    macrosteps,
  };
}
