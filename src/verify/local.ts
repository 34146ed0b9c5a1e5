// One sub-task's transition function, alone, against every way in which its context can evolve.
import { advance as kernelAdvance, type TaskInput } from "../kernel/advance.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import { type Context, createdTask, type Task } from "../kernel/task.ts";
import type { Command, HostEvent, Move, TaskSpec } from "../kernel/vocabulary.ts";
import type { Amount } from "../plan/types.ts";
import { capabilitiesOf, choices, lateReplies } from "./choices.ts";
import { Keys } from "./keys.ts";
import type { Kind } from "./kinds.ts";
import type { Macrostep, MoveSystem } from "./kripke.ts";
import { Observer } from "./observer.ts";
import { type Shape, smallSettings } from "./shape.ts";
import { isHeard, letters, macrostepOf, type Situation } from "./system.ts";
import { nothing } from "./task-view.ts";
import { mayStall, newWorld } from "./world.ts";

export interface Lone {
  task: Task;
  parents: Context["parents"];
  canceled: boolean;
}

export type LoneSituation = Situation<Lone>;

export interface LocalOptions {
  /** The policy has totals. */
  metered: boolean;
  advance?: typeof kernelAdvance;
}

/** The sub-task's number. Number 0 stands for all its parents. */
export const SUBJECT = 1;

const parent: TaskSpec = {
  id: "its parent",
  targets: [{ capability: "host/value", protocol: "host", effect: "read" }],
  needs: [],
  after: [],
  retries: 0,
};

const share: Amount[] = [{ key: "total", amount: 1, atMost: 1, per: "day" }];
const contextChanged: TaskInput = { type: "contextChanged" };
/** What the observer and the world hear when only the context changes. */
const silence: HostEvent = { type: "handled", task: 0, attempt: 0 };

export function shapeOfKind({ name, spec }: Kind, metered: boolean): Shape {
  const gates = [{}, { approvals: ["one", "another"] }];
  return {
    name,
    about: "alone, in every context",
    plans: [[parent, spec]],
    settings: smallSettings,
    gates: { [spec.id]: metered ? [...gates, ...gates.map((gate) => ({ ...gate, amounts: share }))] : gates },
    items: 0,
    faults: {
      ...{ fail: true, lose: true, stall: true, late: true, talk: true, skip: true, refuse: true, drift: true },
      ...{ cancel: true, crash: true, deregister: true, disruptions: Number.POSITIVE_INFINITY },
    },
  };
}

/** What a sub-task can ask of its context, besides whether an entity is valid. */
const questions = {
  cleared: "A rule bars it.",
  retries: "It has no retries left.",
  crashes: "It has no free retries left.",
  questions: "It has asked all the questions that it may.",
};

export function lonely(kind: Kind, { metered, advance = kernelAdvance }: LocalOptions): MoveSystem<LoneSituation> {
  const { spec } = kind;
  const explored = shapeOfKind(kind, metered);
  // Validity is asked for anew at each event, below, so the world need not keep it.
  const shape = { ...explored, faults: { ...explored.faults, deregister: false } };
  const { settings } = shape;
  const capabilities = capabilitiesOf([spec]);
  const keys = new Keys();
  // Counters stay at 0, and each look at a bound may find it reached or not. That covers bounds of any size.
  let consult: (question: string) => boolean;
  const bound = (name: keyof typeof questions): PropertyDescriptor => ({ get: () => Number(consult(name)) });
  const openSettings = Object.create(settings, {
    crashRetriesMax: bound("crashes"),
    callQuestionsMax: bound("questions"),
  });
  const openSpec: TaskSpec = spec.retries > 0 ? Object.create(spec, { retries: bound("retries") }) : spec;

  /** One macrostep for each way of answering what the sub-task asks of its context. What it does not ask about is bad. */
  function react(
    macrosteps: Macrostep<LoneSituation>[],
    from: LoneSituation,
    event: HostEvent,
    input: TaskInput,
    {
      lone = from.kernel,
      lead = nothing,
      aside,
      isEcho,
    }: { lone?: Lone; lead?: readonly Move[]; aside?: string; isEcho?: boolean } = {},
  ): void {
    const scripts: boolean[][] = [[]];
    for (const script of scripts) {
      const asked: string[] = [];
      const answer = (question: string): boolean => {
        if (!asked.includes(question)) asked.push(question);
        return script[asked.indexOf(question)] ?? true;
      };
      consult = answer;
      const context: Context = {
        settings: openSettings,
        parents: lone.parents,
        canceled: lone.canceled,
        isValid: (capability) => !capabilities.includes(capability) || answer(capability),
        isRepeat: () => false,
        refusal: () => (answer("cleared") ? undefined : { cause: "order" }),
      };
      const out = { moves: [...lead], commands: [] as Command[] };
      const counted = advance({ index: SUBJECT, spec: openSpec, task: lone.task, context }, input, out);
      const spends = counted.retries + counted.crashes + counted.questions > 0;
      const task = spends ? { ...counted, retries: 0, crashes: 0, questions: 0 } : counted;
      for (let next = script.length; next < asked.length; next++)
        scripts.push([...asked.slice(0, next).map((_, position) => script[position] ?? true), false]);
      if (isEcho && !isHeard(out) && keys.task(task) === keys.task(lone.task)) continue;

      if (isTerminal(task.state) && !isTerminal(lone.task.state))
        out.moves.push({ type: "respond", status: "completed" });
      const expanded = task.stage === "items" && lone.task.stage !== "items";
      const isGood = (question: string): boolean => asked.includes(question) && answer(question);
      const observer = from.observer.copy();
      observer.request.invalid = capabilities.filter((capability) => !isGood(capability));
      observer.request.marks = isGood("cleared") ? ["cleared"] : nothing;
      const state = { task, parents: expanded ? "pending" : lone.parents, canceled: lone.canceled } as const;
      const macrostep = macrostepOf({ ...from, observer }, event, { ...out, state }, letters);
      Object.assign(macrostep.next.observer.request, { invalid: nothing, marks: nothing, written: nothing });
      const bad = asked.filter((question) => !answer(question));
      macrostep.aside =
        aside ?? bad.map((one) => questions[one as keyof typeof questions] ?? `By now ${one} is not valid.`).join(" ");
      macrostep.bounded =
        spends ||
        event.type === "recovered" ||
        (task.timer === "trust" && task.stage === "evaluation") ||
        (lone.task.timer === "approval" && task.stage === "evaluation" && lone.task.stage !== "approval");
      if (event === silence) macrostep.event = undefined;
      macrosteps.push(macrostep);
    }
  }

  function contextTurns(macrosteps: Macrostep<LoneSituation>[], from: LoneSituation): void {
    const { task, parents } = from.kernel;
    if (task.stage === "slot") react(macrosteps, from, silence, { type: "slotOffered" }, { aside: "A slot is free." });
    if (parents !== "pending" || isTerminal(task.state)) return;
    for (const outcome of ["completed", "dead"] as const) {
      const state = outcome === "completed" ? "COMPLETED" : "ERROR";
      const lone = { ...from.kernel, parents: outcome };
      if (task.stage === "items")
        react(macrosteps, from, silence, contextChanged, { lone, aside: `Its items end: ${state}.` });
      else react(macrosteps, from, silence, contextChanged, { lone, lead: [{ type: "enter", task: 0, state }] });
    }
  }

  function macrosteps(from: LoneSituation): Macrostep<LoneSituation>[] {
    const { kernel, world, observer } = from;
    const found: Macrostep<LoneSituation>[] = [];
    if (observer.views.length === 0) {
      const event: HostEvent = { type: "planChecked", tasks: [parent, spec], invalid: [] };
      const lead: Move[] = [{ type: "discover" }, { type: "dag", first: 0, count: 2 }];
      react(found, from, event, contextChanged, { lead });
      lead.push({ type: "enter", task: 0, state: "COMPLETED" });
      react(found, from, event, contextChanged, { lone: { ...kernel, parents: "completed" }, lead });
      return found;
    }
    contextTurns(found, from);
    for (const event of choices(world, shape, observer)) {
      if (event.type === "cancelRequested")
        react(found, from, event, contextChanged, { lone: { ...kernel, canceled: true } });
      else react(found, from, event, event as TaskInput);
    }
    for (const event of lateReplies(world, shape, observer))
      react(found, from, event, event as TaskInput, { isEcho: true });
    return found;
  }

  return {
    initial: {
      kernel: { task: createdTask, parents: "pending", canceled: false },
      world: { ...newWorld(shape), stage: "during" },
      observer: new Observer({ settings, oneDay: true }),
    },
    key: ({ kernel: { task, parents, canceled }, world, observer }) =>
      `${keys.task(task)}${parents[0]}${Number(canceled)}${keys.outside(world, observer)}`,
    row: ({ observer }) => letters(observer),
    // Parents end, by induction along the DAG, and a waiter gets its slot, as the whole plans show.
    mayStall: ({ kernel: { task, parents }, world, observer }) => {
      const isOwed =
        task.stage === "slot" || (parents === "pending" && (task.stage === "parents" || task.stage === "items"));
      return observer.views.length > 0 && !isOwed && mayStall(world);
    },
    macrosteps,
    calms: true,
  };
}
