// `hostproof verify`: the real `step`, explored whole on small plans, against every property.
import { ProblemError } from "../common/problem.ts";
import { didYouMean } from "../common/suggest.ts";
import { verifyLimits } from "../limits/verify.ts";
import type { Progress } from "../logic/explore.ts";
import { allHold, type PropertyReport, type Report } from "../logic/report.ts";
import { type Claim, claims } from "./claims.ts";
import { judge } from "./judge.ts";
import { unfold } from "./kripke.ts";
import type { Shape } from "./shape.ts";
import { circularShape, deepShapes, faultless, printedShapes, shapes } from "./shapes.ts";
import { type StepFunction, wholePlan } from "./system.ts";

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
  step?: StepFunction;
  onProgress?(progress: Progress, shape: string): void;
}

export const assumptions = [
  "An armed deadline fires in the end. Nothing else has to happen.",
  "Crashes and changes of the Registry stop at some point.",
  "The evaluator (CEL, schemas, hashes) is right, and the driver journals each event and then does just what it is told.",
  "Entities and people tell the truth about effects, and a tool with an idempotency key honours it.",
];

export const allShapes = [...shapes, circularShape, ...deepShapes];

export function shapeNamed(name: string): Shape {
  const found = allShapes.find((shape) => shape.name === name);
  if (found) return found;
  const names = allShapes.map((shape) => shape.name);
  const remedy = `The shapes are ${names.join(", ")}.${didYouMean(name, names)}`;
  throw new ProblemError({ code: "USAGE", cause: `There is no shape "${name}".`, remedy });
}

export const exploredOf = ({ name, about, faults }: Shape, graph: { size: number; limit?: string }): Explored => ({
  name,
  about,
  states: graph.size,
  faults: Object.keys(faults).filter((fault) => fault !== "disruptions"),
  ...(graph.limit && { partial: true }),
});

export const blankReport = ({ property, text }: Claim): PropertyReport => ({
  id: property.id,
  formula: text,
  ...(property.printed && { amended: text !== property.printed }),
  verdict: "not-exercised",
});

export function verifyKernel(options: KernelOptions = {}): Proof {
  const { asPrinted = false, deep, statesMax = verifyLimits.states, step, onProgress } = options;
  const chosen = options.shapes ?? [
    ...(asPrinted ? printedShapes : []),
    ...shapes,
    circularShape,
    ...(deep ? deepShapes : []),
  ];
  const reports = new Map(claims(asPrinted).map((claim) => [claim, blankReport(claim)]));
  const explored: Explored[] = [];
  let transitions = 0;
  for (const shape of chosen) {
    const graph = unfold(wholePlan(shape, { step }), { statesMax, onProgress: (now) => onProgress?.(now, shape.name) });
    explored.push(exploredOf(shape, graph));
    transitions += graph.transitions;
    const open = [...reports].flatMap(([claim, { id, verdict }]) =>
      verdict === "violated" || (shape.settings.circular && id === "HP16") ? [] : [claim],
    );
    for (const { claim, verdict, isExercised, counterexample } of judge(graph, open)) {
      const report = reports.get(claim) as PropertyReport;
      if (verdict === "violated") Object.assign(report, { verdict, plan: shape.name, counterexample });
      else if (verdict === "inconclusive") Object.assign(report, { verdict, plan: report.plan ?? shape.name });
      else if (report.verdict === "not-exercised" && isExercised()) report.verdict = "holds";
    }
  }
  const properties = [...reports.values()];
  const states = explored.reduce((sum, one) => sum + one.states, 0);
  return {
    holds: allHold(properties),
    states,
    transitions,
    properties,
    problems: [],
    explored,
    composed: [],
    assumed: assumptions,
  };
}

/** The printed forms, in a world in which nothing goes wrong. Shapes whose own rules refuse a call are left out. */
export function verifyFaultless(step?: StepFunction): Proof {
  const plain = shapes.filter(
    ({ gates, settings }) => !gates && !settings.scopes && !settings.timed && settings.callsMax === null,
  );
  return verifyKernel({ asPrinted: true, shapes: plain.map(faultless), step });
}
