// Rebuilds a machine with none of the user's code in it, so that XState itself can run it.
// A guard asks an oracle. An actor's end, a timer and an eventless transition become events that we send.
import { type AnyStateMachine, createMachine, raise, stateIn } from "xstate";
import { messageOf, ProblemError } from "../../../common/problem.ts";
import { documentLimits } from "../../../limits/plan.ts";
import { requireSize } from "../bounds.ts";
import { seemsToCount } from "../effects.ts";

// biome-ignore lint/suspicious/noExplicitAny: a config comes from plain JavaScript or JSON, and XState checks it.
type Loose = any;

export interface Source {
  config: Loose;
  implementations?: { guards?: Record<string, Loose>; actions?: Record<string, Loose> };
}

export interface Oracle {
  /** Whether the guard passes. Guards with one key agree within a move. */
  ask(key: unknown, label: string, counts: boolean): boolean;
}

export interface OwnEvent {
  type: string;
  kind: "outside" | "done" | "error" | "timer";
  text: string;
}

export interface StateInfo {
  /** Its path, as in `checkout.paying`. */
  name: string;
  path: (string | number)[];
  events: OwnEvent[];
  actors: string[];
  hasAlways: boolean;
}

export const ALWAYS = "hostproof:always";

const listOf = (value: Loose): Loose[] => (value === undefined || value === null ? [] : [value].flat());

export function rebuild(
  source: Source,
  oracle: Oracle,
  file: string,
): { machine: AnyStateMachine; states: StateInfo[] } {
  const states: StateInfo[] = [];
  const named = (kind: "guards" | "actions", value: Loose): Loose =>
    source.implementations?.[kind]?.[typeof value === "string" ? value : value?.type] ?? value;

  function guardOf(guard: Loose): Loose {
    const found = named("guards", guard);
    if (found?.stateValue !== undefined) return stateIn(found.stateValue);
    const label =
      typeof guard === "string"
        ? guard
        : (guard.type ?? (/^(guard|cond|)$/.test(guard.name) ? "its guard" : guard.name));
    const key = typeof guard === "function" ? guard : JSON.stringify(guard);
    // A guard with only a name may be anything, a count too.
    const counts = typeof found !== "function" || found.check !== undefined || seemsToCount(String(found));
    return () => oracle.ask(key, String(label), counts);
  }

  /** Of all actions, only raising a fixed event moves the machine in a way that can be seen. */
  const raisesOf = (actions: Loose): Loose[] =>
    listOf(actions)
      .map((action) => named("actions", action))
      .filter((action) => action?.type === "xstate.raise" && action.delay === undefined && action.event?.type)
      .map((action) => raise({ type: action.event.type }));

  const transitionsOf = (value: Loose): Loose[] =>
    (value === undefined ? [{}] : listOf(value)).map((one) => {
      const { target, guard, cond, reenter, actions } = typeof one === "string" ? ({ target: one } as Loose) : one;
      const test = guard ?? cond;
      return { target, reenter, guard: test ? guardOf(test) : undefined, actions: raisesOf(actions) };
    });

  function stateOf(config: Loose, keys: string[], path: (string | number)[]): Loose {
    if (typeof config !== "object" || config === null) throw new Error(`the state "${keys.join(".")}" is no object`);
    if (keys.length > documentLimits.depth) throw new Error("its states nest too deeply");
    const name = keys.join(".");
    const info: StateInfo = { name, path, events: [], actors: [], hasAlways: listOf(config.always).length > 0 };
    requireSize(file, { nodes: states.push(info) });
    const on: [string, Loose[]][] = [];
    const handle = (event: OwnEvent, value: Loose): void => {
      info.events.push(event);
      on.push([event.type, transitionsOf(value)]);
    };
    for (const [type, value] of Object.entries(config.on ?? {})) {
      on.push([type, transitionsOf(value)]);
      const text = type === "*" ? "Some other event arrives" : `${type} arrives`;
      info.events.push({ type: type.replace("*", "hostproof:other"), kind: "outside", text });
    }
    for (const [index, { src, id, onDone, onError }] of listOf(config.invoke).entries()) {
      const actor = typeof src === "string" ? src : String(id ?? (name || "the actor"));
      info.actors.push(actor);
      if (onDone) handle({ type: `hostproof:done:${name}:${index}`, kind: "done", text: `${actor} completes` }, onDone);
      if (onError) handle({ type: `hostproof:error:${name}:${index}`, kind: "error", text: `${actor} fails` }, onError);
    }
    for (const [delay, value] of Object.entries(config.after ?? {})) {
      const text = /^\d+$/.test(delay) ? `${delay} ms pass` : `The delay ${delay} passes`;
      handle({ type: `hostproof:after:${name}:${delay}`, kind: "timer", text }, value);
    }
    const always = listOf(config.always).length > 0 ? transitionsOf(config.always) : [];
    // The last entry keeps a wildcard from taking our event. It must not hide a parent's, so it needs the wildcard.
    if (always.length > 0 || config.on?.["*"]) on.push([ALWAYS, [...always, ...(config.on?.["*"] ? [{}] : [])]]);
    const children = Object.entries(config.states ?? {});
    return {
      id: config.id,
      type: config.type,
      history: config.history,
      target: config.target,
      initial: config.initial?.target ?? config.initial,
      on: Object.fromEntries(on),
      onDone: config.onDone && transitionsOf(config.onDone),
      entry: [{ type: "enter", params: { name } }, ...raisesOf(config.entry)],
      exit: [{ type: "exit", params: { name } }, ...raisesOf(config.exit)],
      states:
        children.length > 0
          ? Object.fromEntries(
              children.map(([key, child]) => [key, stateOf(child, [...keys, key], [...path, "states", key])]),
            )
          : undefined,
    };
  }

  return { machine: createMachine({ ...stateOf(source.config, [], []), options: { maxIterations: 1000 } }), states };
}

export function refused(error: unknown, file: string): ProblemError {
  if (error instanceof ProblemError) return error;
  const cause = `XState cannot run this machine: ${messageOf(error).replace(/\s+/g, " ").replace(/\.$/, "")}.`;
  return new ProblemError({ code: "WORKFLOW_MALFORMED", file, cause, remedy: "Correct the machine's config." });
}
