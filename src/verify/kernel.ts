// `hostproof verify`: the real `step`, explored whole on small plans, on runs that share a store, and on every kind of sub-task alone.
import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { verifyLimits } from "../limits/verify.ts";
import type { Progress } from "../logic/explore.ts";
import { allHold, type PropertyReport, type Report } from "../logic/report.ts";
import { type Claim, claims } from "./claims.ts";
import { type Breach, clauses } from "./contract/clauses.ts";
import { type JudgeOptions, judge } from "./judge.ts";
import type { Kernel } from "./kernel-api.ts";
import { isolated, kinds, SUBJECT } from "./kinds.ts";
import { type MoveSystem, unfold } from "./kripke.ts";
import type { Property } from "./properties.ts";
import { type RunsShape, runsShapes } from "./runs/shapes.ts";
import { sharedStore } from "./runs/system.ts";
import type { Shape } from "./shape.ts";
import { deepShapes, faultless, hostShape, printedShapes, shapes } from "./shapes.ts";
import { storyAlong } from "./story.ts";
import { type Path, wholePlan } from "./system.ts";

export interface Explored {
  name: string;
  about: string;
  states: number;
  /** What the world could do. */
  faults: string[];
  /** A limit cut it short. */
  partial?: true;
}

/** A report that says how far it reaches. */
export interface Proof extends Report {
  /** The clauses of the kernel's contract, where whole plans were explored. */
  contract?: PropertyReport[];
  explored: Explored[];
  /** What follows from the explored parts by an argument, and was not itself explored. */
  composed: string[];
  assumed: string[];
}

export interface KernelOptions {
  asPrinted?: boolean;
  deep?: boolean;
  /** Default: those that the other options choose. */
  shapes?: readonly Shape[];
  statesMax?: number;
  kernel?: Kernel;
  /** Stops at the first violation. */
  bail?: boolean;
  onProgress?(progress: Progress, shape: string): void;
}

export const assumptions = [
  "An armed deadline fires in the end. Nothing else has to happen.",
  "Crashes and changes of the Registry stop at some point.",
  "The evaluator (CEL, schemas, hashes) is right, and the run loop stores each event and then does just what it is told.",
  "The adapters are right about what a failure proves: that nothing ran, that the peer refused, or neither.",
  "Entities and people tell the truth about effects, and a tool with an idempotency key honours it.",
];

export const allShapes = [...shapes, ...runsShapes, ...deepShapes, ...kinds];

export function shapeNamed(name: string): Shape {
  const found = allShapes.find((shape) => shape.name === name);
  if (found) return found;
  const names = allShapes.map((shape) => shape.name);
  const remedy = `The shapes are ${names.join(", ")}.${didYouMean(name, names)}`;
  throw new ProblemError({ code: "USAGE", cause: `There is no shape "${name}".`, remedy });
}

const exploredOf = ({ name, about, faults }: Shape, graph: { size: number; limit?: string }): Explored => ({
  name,
  about,
  states: graph.size,
  faults: Object.keys(faults).filter((fault) => fault !== "disruptions"),
  ...(graph.limit && { partial: true }),
});

const blankReport = ({ property, text }: Claim): PropertyReport => ({
  id: property.id,
  formula: text,
  ...(property.printed && { amended: text !== property.printed }),
  verdict: "not-exercised",
});

const composed = [
  "Safety: a sub-task sees the others only through its context, and every kind was explored in every context.",
  "Liveness: the DAG has no cycle, so each sub-task's parents end, by induction.",
  "That a waiter gets a slot or a place, the arithmetic of totals, and the ledger across runs are checked only on the small plans of `hostproof verify`.",
];

/** Gathers the verdicts on one graph after another. */
class Verdicts {
  readonly #options: KernelOptions;
  readonly #reports: Map<Claim, PropertyReport>;
  readonly #breaches = new Map<string, PropertyReport>();
  readonly #explored: Explored[] = [];
  #transitions = 0;

  constructor(options: KernelOptions) {
    this.#options = options;
    this.#reports = new Map(claims(options.asPrinted).map((claim) => [claim, blankReport(claim)]));
  }

  get #isOver(): boolean {
    const isViolated =
      this.#breaches.size > 0 || [...this.#reports.values()].some(({ verdict }) => verdict === "violated");
    return this.#options.bail === true && isViolated;
  }

  addWhole(shape: Shape): void {
    const onBreach = ({ clause, text }: Breach, path: Path): void => {
      if (this.#breaches.has(clause)) return;
      const report = { id: clause, formula: clauses[clause], verdict: "violated", plan: shape.name } as const;
      this.#breaches.set(clause, { ...report, explanation: `Expected: ${text}.`, counterexample: storyAlong(path) });
    };
    const system = wholePlan(shape, { kernel: this.#options.kernel, onBreach });
    // A kernel that breaks its contract may have no end of states, and the verdict is in already.
    let sinceBreach = 0;
    const mustStop = (): boolean =>
      this.#breaches.size > 0 && (this.#options.bail || ++sinceBreach > verifyLimits.statesPastBreach);
    this.#add(
      shape,
      system,
      ({ id }) => id !== "HP16" || !(shape.settings.circular || shape.settings.dryRun),
      {},
      mustStop,
    );
  }

  addKind(kind: Shape): void {
    this.#add(kind, isolated(kind, this.#options.kernel), ({ scope }) => scope === "task", {
      task: SUBJECT,
      calms: true,
    });
  }

  addRuns(shape: RunsShape): void {
    this.#add(shape, sharedStore(shape, this.#options.kernel), ({ scope }) => scope === "task", {});
  }

  #add<State>(
    shape: Shape,
    system: MoveSystem<State>,
    applies: (property: Property) => boolean,
    how: JudgeOptions,
    mustStop = (): boolean => false,
  ): void {
    if (this.#isOver) return;
    const { statesMax = verifyLimits.states, onProgress } = this.#options;
    const graph = unfold(system, { statesMax, onProgress: (now) => onProgress?.(now, shape.name), mustStop });
    this.#explored.push(exploredOf(shape, graph));
    this.#transitions += graph.transitions;
    if (this.#isOver) return;
    const open = [...this.#reports].flatMap(([claim, { verdict }]) =>
      verdict !== "violated" && applies(claim.property) ? [claim] : [],
    );
    for (const { claim, verdict, isExercised, counterexample } of judge(graph, open, how)) {
      const report = this.#reports.get(claim) as PropertyReport;
      if (verdict === "violated") Object.assign(report, { verdict, plan: shape.name, counterexample });
      else if (verdict === "inconclusive") Object.assign(report, { verdict, plan: report.plan ?? shape.name });
      else if (report.verdict === "not-exercised" && isExercised()) report.verdict = "holds";
    }
  }

  proof(): Required<Proof> {
    const explored = this.#explored;
    const properties = [...this.#reports.values()];
    const verdict = explored.some(({ partial }) => partial) ? "inconclusive" : "holds";
    const contract = Object.entries(clauses).map(
      ([id, formula]): PropertyReport => this.#breaches.get(id) ?? { id, formula, verdict },
    );
    return {
      holds: allHold(properties) && allHold(contract),
      states: explored.reduce((sum, one) => sum + one.states, 0),
      transitions: this.#transitions,
      properties,
      contract,
      problems: [],
      explored,
      composed: [],
      assumed: assumptions,
    };
  }
}

export function verifyKernel(options: KernelOptions = {}): Required<Proof> {
  const { asPrinted, deep } = options;
  const chosen = options.shapes ?? [
    ...(asPrinted ? printedShapes : []),
    ...shapes,
    ...(asPrinted ? [] : runsShapes),
    ...(deep ? deepShapes : []),
    ...(asPrinted ? [] : kinds),
  ];
  const verdicts = new Verdicts(options);
  for (const shape of chosen) {
    if (kinds.includes(shape)) verdicts.addKind(shape);
    else if ("runs" in shape) verdicts.addRuns(shape as RunsShape);
    else verdicts.addWhole(shape);
  }
  return verdicts.proof();
}

/** What holds of a plan of any size: the host's phases, and every kind of sub-task. The build runs this. */
export function verifyKinds(kernel?: Kernel): Proof {
  const { contract: _, ...proof } = verifyKernel({ shapes: [hostShape, ...kinds], kernel });
  return { ...proof, composed };
}

/** The printed forms, in a world in which nothing goes wrong. Shapes whose own rules refuse a call are left out. */
export function verifyFaultless(): Proof {
  const plain = shapes.filter(
    ({ gates, plans, settings }) =>
      !gates &&
      !settings.circular &&
      !settings.dryRun &&
      !plans.flat().some(({ targets }) => targets[0]?.ordering) &&
      !settings.scopes &&
      !settings.timed &&
      settings.callsMax === null,
  );
  return verifyKernel({ asPrinted: true, shapes: plain.map(faultless) });
}
