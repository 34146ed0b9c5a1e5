// Once a call waits for approval, the calls that only wait behind it are put to the person too, so that they see a
// plan's writes together. Nothing is asked ahead of a sleep, an event, or a condition that is not yet known.
import type { Entry } from "../journal/entry.ts";
import { type TaskRecord, targetOf } from "../journal/record.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { type HostState, NO_TASK } from "../kernel/state.ts";
import { at } from "../kernel/vector.ts";
import type { Input, RunContext } from "./context.ts";
import { evaluateGate } from "./gate.ts";
import { callKey } from "./ledger/keys.ts";
import type { Pending } from "./pending.ts";

/** `runs`: it will be tried as soon as its parents have completed. */
interface Forecast {
  runs: boolean;
  input?: Input;
}

/** Only within `RunContext.evaluate`. */
function forecast(context: RunContext, task: TaskRecord): Forecast {
  const { each, body, series, targets } = task.spec;
  if (task.owner?.outputStep === task) return { runs: true };
  // What a body holds is not known until it is added, and polling may take as long as a sleep.
  if (body || series?.paced || targets.some(({ waits }) => waits)) return { runs: false };
  if (each) return { runs: true };
  const { evaluator } = context.services;
  const scope = context.scopeOf(task);
  const condition = { call: task.step.call, if: task.step.if };
  if (!context.ifKnown(() => ({ steering: evaluator.flow(condition, scope, []) }))) return { runs: false };
  if (series) return { runs: task.step.if === undefined };
  const known = context.ifKnown(() => evaluateGate(context, task, 0));
  if (known?.event.type !== "evaluated") return { runs: true };
  const { evaluation } = known.event;
  if (evaluation.kind !== "ready" || known.facts?.problems) return { runs: evaluation.kind === "adopted" };
  if (evaluation.approvals.length === 0) return { runs: true };
  return { runs: true, input: { ...known, event: { type: "foreseen", task: task.index, evaluation } } };
}

/** The ledger may then adopt the call, refuse it or find it a repeat, and each of those is asked about in its own way. */
async function isInLedger({ services }: RunContext, { event, facts }: Input, call: string): Promise<boolean> {
  if (event.type !== "foreseen" || event.evaluation.kind !== "ready" || !event.evaluation.ledger) return false;
  const { calls = [callKey(call, event.evaluation.args)], once = [] } = facts?.keys ?? {};
  return (await services.store.ledger.glance([...calls, ...once])).length > 0;
}

export class AskingAhead {
  readonly #context: RunContext;
  readonly #pending: Pending;
  readonly #state: () => HostState;
  /** By sub-task. A forecast stands until another of its parents has ended. */
  readonly #forecasts = new Map<number, { parentsLeft: number; runs: boolean }>();
  #isDue = false;

  constructor(context: RunContext, pending: Pending, state: () => HostState) {
    this.#context = context;
    this.#pending = pending;
    this.#state = state;
  }

  stepped({ event, moves }: Entry): void {
    if (event.type === "foreseen") return;
    this.#isDue ||= moves.some((move) => move.type === "ask" || (move.type === "enter" && isTerminal(move.state)));
  }

  /** Call it when no event is left. It may queue more. */
  look(): void {
    const { waits } = this.#context.record;
    if (!this.#isDue || waits.size === 0) return;
    this.#isDue = false;
    const held = [...waits.values()].flatMap(({ kind, task }) => (kind === "approval" ? [task] : []));
    this.#passOn(held, new Set(held), new Map());
  }

  /** Goes down from sub-tasks that only a person holds up. `heldParents` counts those among each one's parents. */
  #passOn(held: number[], reached: Set<number>, heldParents: Map<number, number>): void {
    const { nodes } = this.#state();
    for (const index of held) {
      const { neededBy, followedBy, owner } = at(nodes, index).place;
      for (const next of [...neededBy, ...followedBy, ...(owner === NO_TASK ? [] : [owner])]) {
        const { pending: parentsLeft, task } = at(nodes, next);
        const count = (heldParents.get(next) ?? 0) + 1;
        heldParents.set(next, count);
        if (count !== parentsLeft || reached.has(next) || isTerminal(task.state)) continue;
        reached.add(next);
        const known = this.#forecasts.get(next);
        if (next === owner || task.args !== null || (known?.parentsLeft === parentsLeft && known.runs)) held.push(next);
        else if (known?.parentsLeft !== parentsLeft)
          this.#pending.pushWork(() => this.#examine(next, () => this.#passOn([next], reached, heldParents)));
      }
    }
  }

  async #examine(index: number, passOn: () => void): Promise<Input | undefined> {
    const context = this.#context;
    const { pending: parentsLeft, task } = at(this.#state().nodes, index);
    if (task.stage !== "parents" || task.args !== null) return undefined;
    const record = context.record.tasks[index] as TaskRecord;
    const { runs, input } = await context.evaluate(() => forecast(context, record));
    this.#forecasts.set(index, { parentsLeft, runs });
    if (runs) passOn();
    return input && !(await isInLedger(context, input, targetOf(record).capability)) ? input : undefined;
  }
}
