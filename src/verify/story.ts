// Tells a path through the kernel in the paper's words.
import type { Scene } from "../common/problem.ts";
import { isTerminal } from "../kernel/lifecycle.ts";
import {
  type Cause,
  HOST,
  type HostEvent,
  type LedgerAnswer,
  type Move,
  REQUEST,
  type TaskSpec,
} from "../kernel/vocabulary.ts";
import type { Trace } from "../logic/explore.ts";
import type { Counterexample } from "../logic/report.ts";
import type { Evaluation } from "../plan/types.ts";
import type { Edge, Macrostep } from "./kripke.ts";
import { isComposite, partOf } from "./task-view.ts";

const replies = {
  ok: "returns a result",
  rejected: "returns a result that cannot be used",
  question: "asks a question",
  "sign-in": "wants a sign-in",
  "nothing-ran": "refuses the connection",
  reported: "reports a failure",
  unknown: "drops the connection, so its reply is lost",
} as const;

const evaluations: Record<Evaluation["kind"], string> = {
  skip: "its condition is false",
  error: "an expression fails",
  untrusted: "its entity has changed, and awaits trust",
  refused: "the policy refuses the call",
  items: "it has a list",
  adopted: "the run that this one retries has its result",
  ready: "the call is in order",
};

const ledgerAnswers: Record<LedgerAnswer["is"], string> = {
  repeat: "would repeat a write of another run",
  adopt: "was done by another run",
  taken: "has a key that another call has used",
  busy: "has a key whose call is under way",
  doubt: "has a key whose call is in doubt",
  needless: "has nothing to undo",
};

const causes: Partial<Record<Cause, string>> = {
  dependency: "a sub-task that it needs did not complete",
  condition: "its condition is false",
  invalid: "its entity is not valid",
  order: "an ordering rule bars it",
  total: "it would exceed a total",
  scope: "it is outside the scopes",
  unsettled: "its effect is unknown",
};

/** The paper's terms in the sentences below, each with what a user would say. */
const plainWords: [RegExp, string][] = [
  [/^The Communication Layer invokes (\S+) for (\S+)\.$/, "Step $2 calls $1."],
  [/The Host Agent Core resolves the user's intent/, "The host works out what is wanted"],
  [/The Host Agent responds:/, "The run ends as"],
  [/The Task DAG is built/, "The plan is made"],
  [/ to the DAG/, " to the plan"],
  [/ \((Req|Intent|DAG|Resp)\)/, ""],
  [/\bLLM\b/, "model"],
  [/\ba sub-task\b/, "a step"],
  [/ is COMPLETED/, " completes"],
  [/ is in ERROR/, " fails"],
  [/ is CANCELED/, " is canceled"],
  [/ is RETRY_SCHEDULED/, " will be tried again"],
  [/ is FALLBACK_SELECTED/, " turns to its fallback"],
];

function withPlainWords(scene: Scene): Scene {
  const plain = plainWords.reduce((text, [term, words]) => text.replace(term, words), scene.text);
  return plain === scene.text ? scene : { ...scene, plain };
}

/** Follows the sub-tasks' names and targets along a path. */
export class Teller {
  readonly #specs: TaskSpec[] = [];
  readonly #targets: number[] = [];
  readonly #items: number[] = [];

  #name(task: number): string {
    return this.#specs[task]?.id ?? `sub-task ${task}`;
  }

  #entity(task: number): string {
    return this.#specs[task]?.targets[this.#targets[task] ?? 0]?.capability ?? "its entity";
  }

  tell({ event, moves, aside }: Pick<Macrostep<unknown>, "event" | "moves" | "aside">): Scene[] {
    const text = [event && this.#heard(event), aside].filter(Boolean).join(" ");
    const step = event && "task" in event && event.task !== undefined ? this.#specs[event.task]?.id : undefined;
    const scenes: Scene[] = text ? [{ text, ...(step && { step }) }] : [];
    return [...scenes, ...moves.flatMap((move) => this.#moved(move, event) ?? [])].map(withPlainWords);
  }

  #heard(event: HostEvent): string | undefined {
    switch (event.type) {
      case "requestReceived":
        return "The user sends a request (Req).";
      case "intentResolved":
        return "The Host Agent Core resolves the user's intent (Intent).";
      case "questionRaised":
        return "The host needs to ask the user something.";
      case "coreStopped":
        if (event.status === "done") return "The LLM sees nothing left to do.";
        return event.status === "declined" ? "The LLM finds that no entity can do this." : "The LLM fails.";
      case "planProposed":
      case "responseWorded":
      case "expanded":
        return undefined;
      case "planRejected":
        return "The plan does not pass its check.";
      case "planChecked":
        return event.invalid.length > 0 ? `The Registry does not vouch for ${event.invalid.join(", ")}.` : undefined;
      case "registryChanged":
        return `${event.capability} is ${event.valid ? "registered again" : "deregistered"}.`;
      case "cancelRequested":
        return `The user cancels ${event.task === undefined ? "the request" : this.#name(event.task)}.`;
      case "halted":
        return "The monitor halts the run.";
      case "recovered":
        return "The host crashes, and a new process takes over.";
      case "evaluated":
        if (event.evaluation.kind === "ready" && !event.evaluation.args.startsWith("changed")) return undefined;
        return `At the gate of ${this.#name(event.task)}, ${event.evaluation.kind === "ready" ? "the arguments have changed" : evaluations[event.evaluation.kind]}.`;
      case "foreseen":
        return `The arguments of ${this.#name(event.task)} are known ahead of its turn.`;
      case "reserved":
        if (event.ledger) return `The ledger says that ${this.#name(event.task)} ${ledgerAnswers[event.ledger.is]}.`;
        return `The store has ${event.refused === undefined ? "nothing against" : "no room in a daily total for"} ${this.#name(event.task)}.`;
      case "handled":
        return `${this.#entity(event.task)} names a task that can be reattached.`;
      case "returned": {
        const about = event.exchange === "call" ? "" : ` (to the ${event.exchange})`;
        return `${this.#entity(event.task)} ${replies[event.reply]}${about}.`;
      }
      case "answered":
        if (event.task === HOST) return "The user answers.";
        return `${event.blanket ? "--yes" : "A person"} answers the ${event.wait} of ${this.#name(event.task)}: ${event.answer}.`;
      case "deadlinePassed":
        if (event.task === REQUEST) return "The request's time runs out.";
        if (event.task === HOST)
          return `No answer comes from the ${event.timer === "model" ? "LLM" : event.timer === "gate" ? "Registry" : "user"} in time.`;
        return `The ${event.timer} deadline of ${this.#name(event.task)} passes.`;
    }
  }

  #moved(move: Move, event: HostEvent | undefined): Scene | undefined {
    switch (move.type) {
      case "dag":
        return event?.type === "planChecked" ? this.#planned(event.tasks) : undefined;
      case "expand": {
        const spec = this.#specs[move.task] as TaskSpec;
        const added = this.#items[move.task] ?? 0;
        this.#items[move.task] = added + move.count;
        for (let item = 0; item < move.count; item++) this.#specs.push(partOf(spec, added + item));
        return { text: `${spec.id} adds ${move.count} to the DAG.`, step: spec.id };
      }
      case "aim":
        this.#targets[move.task] = move.target;
        return undefined;
      case "invoke": {
        const step = this.#name(move.task);
        const spec = this.#specs[move.task];
        if (spec && isComposite(spec)) return undefined;
        return {
          text: `The Communication Layer invokes ${this.#entity(move.task)} for ${step}.`,
          step,
          state: "IN_PROGRESS",
        };
      }
      case "adopt":
        return { text: `${this.#name(move.task)} takes the result of another run.`, step: this.#name(move.task) };
      case "send":
        return {
          text: `The host sends the ${move.exchange} for ${this.#name(move.task)}.`,
          step: this.#name(move.task),
        };
      case "ask":
        if (move.task === HOST) return undefined;
        return { text: `${this.#name(move.task)} waits: ${move.wait}.`, step: this.#name(move.task) };
      case "enter": {
        const { state, cause } = move;
        if (!isTerminal(state) && state !== "RETRY_SCHEDULED" && state !== "FALLBACK_SELECTED") return undefined;
        const why = cause && causes[cause] ? `, as ${causes[cause]}` : "";
        return {
          text: `${this.#name(move.task)} is ${state === "ERROR" ? "in " : ""}${state}${why}.`,
          step: this.#name(move.task),
          state,
        };
      }
      case "replan":
        return { text: "The host asks the LLM for a new plan." };
      case "respond":
        return { text: `The Host Agent responds: ${move.status} (Resp).` };
      default:
        return undefined;
    }
  }

  #planned(tasks: readonly TaskSpec[]): Scene {
    this.#specs.push(...tasks);
    const edges = (word: string, positions: number[]): string[] =>
      positions.length > 0 ? [`${word} ${positions.map((position) => tasks[position]?.id).join(" and ")}`] : [];
    const told = tasks.map(({ id, needs, after }) => {
      const parents = [...edges("needs", needs), ...edges("after", after)];
      return parents.length > 0 ? `${id} (${parents.join(", ")})` : id;
    });
    return {
      text: told.length > 0 ? `The Task DAG is built: ${told.join(", ")} (DAG).` : "The Task DAG is built (DAG).",
    };
  }
}

export function storyOf(trace: Trace<unknown, Edge<unknown>> | undefined): Counterexample {
  const tellers: Teller[] = [];
  const events: Scene[] = [];
  let loopStart: number | undefined;
  trace?.events.forEach((edge, position) => {
    if (position === trace.loopStart) loopStart = events.length;
    if (edge === null || edge === "stall") return;
    const teller = tellers[edge.run ?? 0] ?? new Teller();
    tellers[edge.run ?? 0] = teller;
    events.push(...teller.tell(edge));
  });
  if (trace?.loopStart !== undefined) loopStart ??= events.length;
  return { events, ...(loopStart !== undefined && { loopStart }) };
}

interface Steps extends Pick<Macrostep<unknown>, "event" | "moves"> {
  before: Steps | undefined;
}

/** The story of a path that is linked backward from its last event. */
export function storyAlong(last: Steps): Counterexample {
  const path = [last];
  for (const { before } of path) if (before) path.push(before);
  const teller = new Teller();
  return { events: path.reverse().flatMap((step) => teller.tell(step)) };
}
