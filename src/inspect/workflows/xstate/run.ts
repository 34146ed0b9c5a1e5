// The moves of a rebuilt machine. XState works out each one; we choose the event and answer the guards.
import {
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyStateNode,
  initialTransition,
  transition,
} from "xstate";
import type { Json } from "../../../common/json.ts";
import { workflowLimits } from "../../../limits/workflows.ts";
import type { PathEvent } from "../../report/types.ts";
import { declaredEffect, type Effect, effectOfName, resendFault } from "../effects.ts";
import type { Declared, Move, Step } from "../types.ts";
import { ALWAYS, type OwnEvent, rebuild, refused, type Source, type StateInfo } from "./machine.ts";

export interface State {
  /** XState's own, or null before the start. */
  value: Json;
  history: Record<string, string[]>;
  done: boolean;
  /** Whether an eventless transition may be due. */
  settling: boolean;
  /** The state whose actor failed or was timed out, since the last event from outside. */
  inDoubt: string | null;
}

export const idle: State = { value: null, history: {}, done: false, settling: false, inDoubt: null };

interface Answer {
  key: unknown;
  label: string;
  counts: boolean;
  passes: boolean;
}

type Result = [AnyMachineSnapshot, { type: string; params?: unknown }[]];

export const nameOf = (node: AnyStateNode): string => node.path.join(".");

export class Runner {
  readonly machine: AnyStateMachine;
  readonly states: Map<string, StateInfo>;
  readonly #declared: Declared;
  readonly #file: string;
  #script: boolean[] = [];
  #answers: Answer[] = [];

  constructor(source: Source, file: string, declared: Declared) {
    const ask = (key: unknown, label: string, counts: boolean): boolean => {
      const earlier = this.#answers.find((answer) => answer.key === key);
      if (earlier) return earlier.passes;
      const passes = this.#script[this.#answers.length] ?? true;
      this.#answers.push({ key, label, counts, passes });
      return passes;
    };
    const { machine, states } = rebuild(source, { ask }, file);
    this.machine = machine;
    this.states = new Map(states.map((state) => [state.name, state]));
    this.#declared = declared;
    this.#file = file;
  }

  /** The worst of a state's actors, by what the user says or else by name. */
  effectOf(name: string): Effect {
    const actors = this.states.get(name)?.actors ?? [];
    if (actors.length === 0) return { kind: "local" };
    const declared = [name, ...actors].map((one) => declaredEffect(one, this.#declared)).find(Boolean);
    const guesses = actors.map(effectOfName);
    const worst = (kind: Effect["kind"]): Effect | undefined => guesses.find((guess) => guess.kind === kind);
    return declared ?? worst("write") ?? worst("unknown") ?? (guesses[0] as Effect);
  }

  next(state: State): Step<State>[] {
    if (state.done) return [];
    if (state.value === null) return this.#moves(state, undefined, () => initialTransition(this.machine) as Result);
    const historyValue = Object.fromEntries(
      Object.entries(state.history).map(([id, ids]) => [id, ids.map((one) => this.machine.getStateNodeById(one))]),
    );
    const snapshot = this.machine.resolveState({ value: state.value as string, context: {}, historyValue });
    const send = (event: OwnEvent & { owner?: string }): Step<State>[] =>
      this.#moves(state, event, () => transition(this.machine, snapshot, { type: event.type }) as Result);
    if (state.settling) return send({ type: ALWAYS, kind: "done", text: "" });
    const events = this.#active(snapshot).flatMap(({ name, events }) => events.map((one) => ({ ...one, owner: name })));
    return [...new Map(events.map((event) => [event.type, event])).values()].flatMap(send);
  }

  #active(snapshot: AnyMachineSnapshot): StateInfo[] {
    return snapshot._nodes.map((node) => this.states.get(nameOf(node)) as StateInfo);
  }

  /** Runs one event for every way in which the guards that it meets can answer. */
  #moves(state: State, event: (OwnEvent & { owner?: string }) | undefined, run: () => Result): Step<State>[] {
    const steps: Step<State>[] = [];
    const scripts: boolean[][] = [[]];
    for (const script of scripts) {
      [this.#script, this.#answers] = [script, []];
      try {
        if (scripts.length > workflowLimits.guardOutcomes) throw new Error("one event meets too many guards");
        const [snapshot, actions] = run();
        if (snapshot.status === "error") throw snapshot.error;
        steps.push(this.#stepOf(state, event, snapshot, actions));
      } catch (error) {
        throw refused(error, this.#file);
      }
      const given = this.#answers.map(({ passes }) => passes);
      for (let at = script.length; at < given.length; at++) scripts.push([...given.slice(0, at), false]);
    }
    return steps;
  }

  #stepOf(
    state: State,
    event: (OwnEvent & { owner?: string }) | undefined,
    ...[snapshot, actions]: Result
  ): Step<State> {
    const namesOf = (type: string): string[] =>
      actions
        .flatMap((action) => (action.type === type ? [(action.params as { name: string }).name] : []))
        .filter(Boolean);
    const [entered, left] = [namesOf("enter"), namesOf("exit")];
    const done = snapshot.status === "done";
    const active = this.#active(snapshot);
    const failed = event?.kind === "error" || event?.kind === "timer" ? event.owner : undefined;
    const abandoned = left.find((name) => failed !== undefined && this.states.get(name)?.actors.length);
    const inDoubt =
      event?.kind === "outside" ? null : (abandoned ?? (event?.owner === state.inDoubt ? null : state.inDoubt));
    const stops = left.filter((name) => name === abandoned);

    const guards = this.#answers.map(({ label, passes }) => `${label} is ${passes}`).join(", ");
    const cause = [event ? event.text : "The machine starts", guards].filter(Boolean).join(", and ");
    const shown: PathEvent[] = [
      ...(cause
        ? [{ text: cause, node: event?.owner || undefined, state: stops.length > 0 ? ("failed" as const) : undefined }]
        : []),
      ...entered.map((node): PathEvent => ({ text: `It enters ${node}`, node, state: "running" })),
    ];
    const remedy = "Send an idempotency key, or look up whether it happened before trying again.";
    const resent = inDoubt !== null && entered.includes(inDoubt);
    const move: Move = {
      shown,
      basis: this.#answers.length > 0 ? "data" : undefined,
      starts: entered,
      completes: left.filter((name) => name !== abandoned),
      stops,
      // What is entered and left within one move is not running after it.
      passes: entered.filter((name) => done || !active.some((one) => one.name === name)),
      faults: resent
        ? resendFault(inDoubt, this.effectOf(inDoubt), "its failure or time-out leads back to it", remedy)
        : [],
      marks: [
        ...(done ? ["finish" as const] : []),
        ...(event?.kind === "outside" ? ["person" as const] : []),
        ...(this.#answers.some(({ counts }) => counts) ? ["counter" as const] : []),
      ],
    };
    const history = Object.entries(snapshot.historyValue as Record<string, AnyStateNode[]>);
    const moved = event?.type !== ALWAYS || entered.length + left.length > 0;
    return {
      event: move,
      state: {
        value: snapshot.value as Json,
        history: Object.fromEntries(history.map(([id, nodes]) => [id, nodes.map((node) => node.id)])),
        done,
        settling: !done && moved && active.some(({ hasAlways }) => hasAlways),
        inDoubt: resent ? null : inDoubt,
      },
    };
  }
}
