// Every kind of sub-task at once: the transition function alone, against every way in which its context can evolve.
// Whenever it looks at a trait (a key, a fallback, `retryOnError`) or a bound, both answers are explored.
import type { TaskInput } from "../kernel/advance.ts";
import { type Context, copyTask, createdTask, gateWaits, type Task } from "../kernel/task.ts";
import type { Command, HostEvent, KernelSettings, Move, Target, TaskSpec } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import { choices, lateReplies } from "./choices.ts";
import { isSame } from "./contract/clauses.ts";
import { type Kernel, realKernel } from "./kernel-api.ts";
import { Keys } from "./keys.ts";
import type { Macrostep, MoveSystem } from "./kripke.ts";
import { Observer } from "./observer.ts";
import { type Faults, type Shape, smallSettings } from "./shape.ts";
import { isHeard, letters, macrostepOf, type Situation } from "./system.ts";
import { changed, isFinal, nothing, type TaskView } from "./task-view.ts";
import { mayStall, newWorld } from "./world.ts";

const effects = ["read", "idempotent", "write"] as const;

export interface Isolated {
  task: Task;
  parents: Context["parents"];
  canceled: boolean;
  /** Of its present target. Each fallback may have any. */
  effect: Target["effect"];
}

export type IsolatedSituation = Situation<Isolated>;

/** The sub-task's number. Number 0 stands for all its parents. */
export const SUBJECT = 1;

const entity = "the entity";
const reconcileRead = "the reconcile read";

/** What a sub-task can ask of its spec and its context, and the words for each answer that is worth telling. */
const questions = {
  [entity]: ["By now its entity is not valid."],
  [reconcileRead]: ["By now its reconcile read is not valid."],
  placed: ["It has no place."],
  repeat: ["", "An earlier plan may have written."],
  reads: ["It has made all the reads that it may."],
  paced: ["", "It waits between its reads."],
  cleared: ["A rule bars it."],
  retries: ["It has no retries left."],
  crashes: ["It has no free retries left."],
  questions: ["It has asked all the questions that it may."],
  fallback: ["It has no fallback left."],
  keyed: ["", "Its entity honours a key."],
  reconciled: ["", "It has a reconcile read."],
  retryOnError: ["", "It has retryOnError."],
  slotless: ["", "It needs no slot."],
  internal: ["", "It is a step of the host's own."],
};

type Question = keyof typeof questions;
type Answers = (question: Question) => boolean;

const parent: TaskSpec = {
  id: "its parent",
  targets: [{ capability: "host/value", protocol: "host", effect: "read" }],
  needs: [],
  after: [],
  retries: 0,
};

// Stands for every rule that the other sub-tasks can turn against it.
const ordering = { requires: ["cleared"], excludes: [], whenInvoked: [], whenCompleted: [] };

const forms = {
  call: "one call alone: any effect, key, fallbacks and bounds, in every context",
  gate: "one write alone at the gate: any word of the ledger, places, and approvals ahead of its turn",
  each: "one each step alone, in every context",
  body: "one sub-plan, or one item with a body, alone",
  series: "one step that pages or polls, alone",
  timer: "one sleep alone",
  event: "one wait for an event, alone",
};

type Form = keyof typeof forms;

/** A spec that asks `is` for each trait as that is read. */
function openSpec(form: Form, effect: Target["effect"], is: Answers, knowsReconcile = false): TaskSpec {
  const waits = form === "timer" || form === "event" ? form : undefined;
  const target: Target = {
    capability: entity,
    effect,
    ordering,
    waits,
    get protocol() {
      return waits || is("internal") ? "host" : "mcp";
    },
    get keyed() {
      return is("keyed");
    },
    get reconcile() {
      return knowsReconcile || is("reconciled") ? reconcileRead : undefined;
    },
  };
  const targets: Target[] = Object.create([target, target], { length: { get: () => (is("fallback") ? 2 : 1) } });
  const series = {
    get max() {
      return Number(is("reads"));
    },
    get paced() {
      return is("paced");
    },
  };
  return {
    id: "the sub-task",
    needs: [0],
    after: [0],
    each: form === "each",
    body: form === "body" ? [parent] : undefined,
    series: form === "series" ? series : undefined,
    targets,
    get retries() {
      return Number(is("retries"));
    },
    get retryOnError() {
      return is("retryOnError");
    },
    get slotless() {
      return is("slotless");
    },
  };
}

const share: Amount[] = [{ key: "total", amount: 1, atMost: 1, per: "day" }];
const contextChanged: TaskInput = { type: "contextChanged" };
/** What the observer and the world hear when only the context changes. */
const silence: HostEvent = { type: "handled", task: 0, attempt: 0 };

const atGate: Faults = {
  ...{ fail: true, stall: true, skip: true, refuse: true, trust: true, cancel: true, crash: true },
  disruptions: Number.POSITIVE_INFINITY,
};
const plainGates = [{}, { amounts: share }, { approvals: ["one", "another"], amounts: share }];
const ledgerGate = { approvals: ["steered", "rule"], ledger: true as const, undoes: true as const };

/** The ledger acts only at the gate, and lost replies only past it. Each multiplies the other, so they are explored apart. */
function shapeOf(form: Form): Shape {
  const faults = {
    call: { ...atGate, lose: true, late: true, talk: true, drift: true },
    gate: { ...atGate, ledger: true, foresee: true },
  }[form as string];
  return {
    name: `any ${form}`,
    about: forms[form],
    plans: [],
    settings: { ...smallSettings, itemsPerEventMax: 1 },
    gates: { "the sub-task": form === "call" ? plainGates : [form === "gate" ? ledgerGate : {}] },
    faults: faults ?? { ...atGate, ledger: true },
  };
}

export const kinds: readonly Shape[] = (Object.keys(forms) as Form[]).map(shapeOf);

/** What a sub-task does, and the answers that it got every time that it did just that. */
interface Behaviour {
  out: { moves: Move[]; commands: Command[] };
  task: Task;
  yes: Question[];
  no: Question[];
}

interface Variation {
  isolated?: Isolated;
  /** Moves of others that come first. */
  lead?: readonly Move[];
  aside?: string;
  /** Nobody waits for this event, so it counts only if it is acted on. */
  isLate?: boolean;
}

/** Its parts are explored as sub-tasks of their own. Here they are only its context. */
function forgetParts(situation: IsolatedSituation): void {
  const { observer, world } = situation;
  const kept = SUBJECT + 1;
  if (observer.views.length <= kept) return;
  observer.request.open -= observer.views.length - kept;
  observer.views.length = observer.placements.length = kept;
  observer.views[SUBJECT] = changed(observer.views[SUBJECT] as TaskView, { items: 0 });
  situation.world = { ...world, tasks: world.tasks.slice(0, kept) };
}

export function isolated(shape: Shape, { advance }: Kernel = realKernel): MoveSystem<IsolatedSituation> {
  const form = Object.keys(forms)[kinds.indexOf(shape)] as Form;
  const possibleEffects: readonly Target["effect"][] = form === "call" ? effects : [form === "gate" ? "write" : "read"];
  const keys = new Keys();
  // Counters stay at 0, and each look at a bound may find it reached or not. That covers bounds of any size.
  let consult: Answers;
  const bound = (name: Question): PropertyDescriptor => ({ get: () => Number(consult(name)) });
  const settings: KernelSettings = Object.create(shape.settings, {
    crashRetriesMax: bound("crashes"),
    callQuestionsMax: bound("questions"),
  });
  const isValid: Context["isValid"] = (capability) => consult(capability as Question);
  const hasPlace = (): boolean => form === "call" || consult("placed");
  const isRepeat = ({ effect }: Target): boolean => form === "gate" && effect !== "read" && consult("repeat");
  const refusal: Context["refusal"] = () => (consult("cleared") ? undefined : { cause: "order" });
  const specs = effects.map((effect) => openSpec(form, effect, (question) => consult(question)));
  // The observer takes what is not sure to be false, which is the harder case for every property.
  let confirmed: readonly Question[] = nothing;
  const placements = effects.map((effect) => ({
    spec: openSpec(form, effect, (question) => confirmed.includes(question), effect === "write"),
    first: 0,
  }));
  const placementOf = ({ effect }: Isolated): (typeof placements)[number] =>
    placements[effects.indexOf(effect)] as (typeof placements)[number];

  /** What the sub-task may do, over every way of answering what it asks. */
  function behavioursOf({ task, parents, canceled, effect }: Isolated, input: TaskInput): Behaviour[] {
    const behaviours: Behaviour[] = [];
    const spec = specs[effects.indexOf(effect)] as TaskSpec;
    const scripts: boolean[][] = [[]];
    for (const script of scripts) {
      const asked: Question[] = [];
      consult = (question) => {
        if (!asked.includes(question)) asked.push(question);
        return script[asked.indexOf(question)] ?? true;
      };
      const context: Context = { settings, parents, canceled, isValid, hasPlace, isRepeat, refusal };
      const out = { moves: [] as Move[], commands: [] as Command[] };
      const next = advance({ index: SUBJECT, spec, task, context }, input, out);
      for (let flip = script.length; flip < asked.length; flip++)
        scripts.push([...asked.slice(0, flip).map((_, position) => script[position] ?? true), false]);
      const [yes, no] = [asked.filter(consult), asked.filter((question) => !consult(question))];
      const known = behaviours.find((one) => isSame(one.out, out) && isSame(one.task, next));
      if (!known) behaviours.push({ out, task: next, yes, no });
      else {
        known.yes = known.yes.filter((question) => yes.includes(question));
        known.no = known.no.filter((question) => no.includes(question));
      }
    }
    return behaviours;
  }

  function react(
    found: Macrostep<IsolatedSituation>[],
    from: IsolatedSituation,
    event: HostEvent,
    input: TaskInput,
    variation: Variation = {},
  ): void {
    const { isolated: before = from.kernel, lead = nothing, aside, isLate } = variation;
    for (const { out, task: counted, yes, no } of behavioursOf(before, input)) {
      if (isLate && !isHeard(out) && isSame(counted, before.task)) continue;
      const spends = counted.retries + counted.crashes + counted.questions + counted.target + counted.items > 0;
      // Of the cause of an interruption, only whether it was a crash decides anything.
      const cause = counted.cause === null || counted.cause === "crash" ? counted.cause : "failed";
      const task = copyTask(counted);
      Object.assign(task, { retries: 0, crashes: 0, questions: 0, target: 0, items: 0, cause, sameDoubt: false });
      // Past the gate its arguments, like the numbers of its waits, are only passed on. The contract checks those.
      if (task.state === "IN_PROGRESS") task.args = null;
      const moves = [...lead, ...out.moves];
      if (isFinal(task.state) && !isFinal(before.task.state)) moves.push({ type: "respond", status: "completed" });
      const parents = moves.some(({ type }) => type === "expand") ? "pending" : before.parents;
      const state = { task, parents, canceled: before.canceled, effect: before.effect };

      confirmed = yes;
      const observer = from.observer.copy();
      const { request } = observer;
      request.invalid = ([entity, reconcileRead] as const).filter((capability) => !yes.includes(capability));
      request.marks = yes.includes("cleared") ? ["cleared"] : nothing;
      const macrostep = macrostepOf(from, event, { moves, commands: out.commands, state }, letters, observer);
      confirmed = request.invalid = request.marks = request.written = nothing;
      forgetParts(macrostep.next);
      const words = [aside, ...no.map((one) => questions[one][0]), ...yes.map((one) => questions[one][1])];
      macrostep.aside = words.filter(Boolean).join(" ");
      // The gate may start again and again only under a deadline that stays armed (C3), and that fires in the end.
      const isSticky =
        gateWaits.includes(task.timer) && (before.task.stage !== "approval" || before.task.earlier !== null);
      macrostep.bounded = spends || event.type === "recovered" || (isSticky && task.stage === "evaluation");
      if (event === silence) macrostep.event = undefined;
      found.push(...(counted.target > 0 ? atNextTarget(macrostep) : [macrostep]));
    }
  }

  /** The fallback becomes the present target, with each effect that it may have. */
  function atNextTarget(macrostep: Macrostep<IsolatedSituation>): Macrostep<IsolatedSituation>[] {
    const { kernel, world } = macrostep.next;
    return possibleEffects.map((effect) => {
      const observer = macrostep.next.observer.copy();
      const state = { ...kernel, effect };
      observer.views[SUBJECT] = changed(observer.views[SUBJECT] as TaskView, { target: 0, effectsAt: -1 });
      observer.placements[SUBJECT] = placementOf(state);
      return { ...macrostep, next: { kernel: state, world, observer } };
    });
  }

  function start(found: Macrostep<IsolatedSituation>[], from: IsolatedSituation): void {
    for (const effect of possibleEffects) {
      const state = { ...from.kernel, effect };
      const event: HostEvent = { type: "planChecked", tasks: [parent, placementOf(state).spec], invalid: [] };
      const lead: Move[] = [{ type: "discover" }, { type: "dag", first: 0, count: 2 }];
      react(found, from, event, contextChanged, { isolated: state, lead });
      lead.push({ type: "enter", task: 0, state: "COMPLETED" });
      react(found, from, event, contextChanged, { isolated: { ...state, parents: "completed" }, lead });
    }
  }

  function changeContext(found: Macrostep<IsolatedSituation>[], from: IsolatedSituation): void {
    const { task, parents } = from.kernel;
    if (task.stage === "slot") react(found, from, silence, { type: "slotOffered" }, { aside: "A slot is free." });
    if (task.stage === "place") react(found, from, silence, { type: "placeOffered" });
    if (task.stage === "trust")
      react(found, from, silence, { type: "validated", capability: entity }, { aside: "Its entity is trusted." });
    if (parents !== "pending" || isFinal(task.state)) return;
    for (const outcome of ["completed", "dead"] as const) {
      const state = outcome === "completed" ? "COMPLETED" : "ERROR";
      const how: Variation =
        task.stage === "items" ? { aside: `Its items end: ${state}.` } : { lead: [{ type: "enter", task: 0, state }] };
      react(found, from, silence, contextChanged, { ...how, isolated: { ...from.kernel, parents: outcome } });
    }
  }

  function macrosteps(from: IsolatedSituation): Macrostep<IsolatedSituation>[] {
    const { kernel, world, observer } = from;
    const found: Macrostep<IsolatedSituation>[] = [];
    if (observer.views.length === 0) {
      start(found, from);
      return found;
    }
    changeContext(found, from);
    for (const event of choices(world, shape, observer)) {
      if (event.type !== "cancelRequested") react(found, from, event, event as TaskInput);
      else react(found, from, event, contextChanged, { isolated: { ...kernel, canceled: true } });
    }
    for (const event of lateReplies(world, shape, observer)) react(found, from, event, event, { isLate: true });
    return found;
  }

  return {
    initial: {
      kernel: { task: createdTask, parents: "pending", canceled: false, effect: "read" },
      world: { ...newWorld(shape), stage: "during" },
      observer: new Observer({ settings: shape.settings, oneDay: true }),
    },
    key: ({ kernel: { task, parents, canceled, effect }, world, observer }) =>
      `${keys.task(task)}${parents[0]}${effect[0]}${Number(canceled)}${keys.outside(world, observer)}`,
    row: ({ observer }) => letters(observer),
    // Parents end, by induction along the DAG, and a waiter gets its slot or place, as the whole plans show.
    mayStall: ({ kernel: { task, parents }, world, observer }) => {
      const isOwed =
        task.stage === "slot" ||
        task.stage === "place" ||
        (parents === "pending" && (task.stage === "parents" || task.stage === "items"));
      return observer.views.length > 0 && !isOwed && mayStall(world);
    },
    macrosteps,
    calms: true,
  };
}
