import type { Place } from "../../common/problem.ts";
import type { Formula } from "../../logic/formula.ts";
import type { System, Transition } from "../../logic/model.ts";
import type { PathEvent, PlainGraph } from "../report/types.ts";

export type PropertyId = "HP1" | "HP10" | "TL5" | "X1" | "W1" | "W2" | "W3";

/** Why a move might not happen: it depends on `data`, or on something that the file leaves `unseen`. */
export type Basis = "data" | "unseen";

export interface Fault {
  property: PropertyId;
  node: string;
  explanation: string;
  remedy: string;
  /** The strongest verdict that the file supports, however sure the path is. */
  atMost?: "possible" | "unobservable";
}

/** One transition of a workflow. */
export interface Move {
  shown: PathEvent[];
  basis?: Basis;
  starts?: string[];
  completes?: string[];
  /** Nodes that end without completing. */
  stops?: string[];
  /** Nodes that start and end within the move. */
  passes?: string[];
  faults?: Fault[];
  /** `person`: it waits for someone outside. `counter`: a condition that seems to count decides it. */
  marks?: ("person" | "counter" | "finish")[];
}

export type Step<State> = Transition<State, Move>;

/** A fault that only a formula can tell. `inside("node")` and `marked("finish")` are its atoms. */
export interface Claim {
  formula: Formula;
  describe(path: readonly Move[]): Fault;
}

/** Another system, as a transition system with what is needed to judge it. */
export interface Workflow<State = unknown> extends System<State, Move> {
  source: string;
  graph: PlainGraph;
  /** The nodes that run, which a formula may name. */
  nodes: string[];
  placeOf(node: string): Place | undefined;
  /** One for the first node of each cycle: what to say if it can start forever. */
  loops: Fault[];
  claims?: Claim[];
  unreached(started: ReadonlySet<string>): Fault[];
  /** The properties that have a meaning here, each with its verdict if no fault is found. */
  otherwise: Partial<Record<PropertyId, "holds" | "not-exercised" | { unobservable: string }>>;
  /** Set if the moves may differ from the real ones: then nothing holds, and nothing is violated. */
  doubt?: string;
  assumptions: string[];
}

/** The user's word on what nodes do, as patterns. It overrides every guess. */
export interface Declared {
  reads?: readonly string[];
  writes?: readonly string[];
}
