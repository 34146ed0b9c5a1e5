// What `verify --export` draws.
import { ProblemError, type Scene } from "../common/problem.ts";
import { lifecycle } from "../kernel/lifecycle.ts";
import { toArray } from "../kernel/vector.ts";
import { logicLimits } from "../limits/logic.ts";
import { type Diagram, type DiagramFormat, drawGraph } from "../logic/draw.ts";
import { explore } from "../logic/explore.ts";
import type { PropertyReport } from "../logic/report.ts";
import type { TaskDag } from "../plan/types.ts";
import type { Macrostep } from "./kripke.ts";
import type { Shape } from "./shape.ts";
import { type CheckedSituation as Situation, wholePlan } from "./system.ts";

export function lifecycleDiagram(): Diagram {
  const nodes = Object.keys(lifecycle);
  const edges = Object.values(lifecycle).flatMap((row, from) =>
    row.map((state) => ({ from, to: nodes.indexOf(state), label: "" })),
  );
  return { nodes, edges };
}

export function dagDiagram({ nodes }: TaskDag): Diagram {
  return {
    nodes: nodes.map(({ id, step }) => `${id}\n${step.call}`),
    edges: nodes.flatMap(({ needs, after }, to) => [
      ...needs.map((from) => ({ from, to, label: "" })),
      ...after.map((from) => ({ from, to, label: "after" })),
    ]),
  };
}

/** Each counterexample as a chain, side by side. */
export function storiesDiagram(properties: readonly PropertyReport[]): Diagram {
  const diagram: Diagram = { nodes: [], edges: [] };
  const { nodes, edges } = diagram;
  for (const { id, formula, counterexample } of properties) {
    if (!counterexample) continue;
    const first = nodes.push(`${id}\n${formula}`);
    for (const { text } of counterexample.events as Scene[])
      edges.push({ from: nodes.length - 1, to: nodes.push(text) - 1, label: "" });
    const { loopStart } = counterexample;
    const last = nodes.length - 1;
    if (loopStart !== undefined) edges.push({ from: last, to: Math.min(first + loopStart, last), label: "forever" });
  }
  return diagram;
}

function stateLabel({ kernel }: Situation): string {
  const tasks = toArray(kernel.nodes).map(
    ({ place, task }) => `${place.spec.id}: ${task.state}${task.stage === "nothing" ? "" : ` (${task.stage})`}`,
  );
  return [kernel.phase, ...tasks].join("\n");
}

function eventLabel({ event }: Macrostep<Situation>): string {
  if (event?.type === "returned") return `${event.exchange}: ${event.reply}`;
  if (event?.type === "evaluated") return `evaluated: ${event.evaluation.kind}`;
  if (event?.type === "answered") return `${event.wait}: ${event.answer}`;
  return event?.type === "deadlinePassed" ? `${event.timer} deadline` : (event?.type ?? "");
}

/** The states at rest nearest the start. */
export function drawShape(shape: Shape, format: DiagramFormat, statesMax: number = logicLimits.drawnStates): string {
  if (shape.plans.length === 0) {
    const cause = `The shape "${shape.name}" is not one plan, so it cannot be drawn.`;
    throw new ProblemError({ code: "USAGE", cause, remedy: 'Choose one that is, such as "chain".' });
  }
  const { initial, key, macrosteps } = wholePlan(shape);
  const next = (state: Situation): { event: Macrostep<Situation>; state: Situation }[] =>
    macrosteps(state).flatMap((macrostep) =>
      key(macrostep.next) === key(state) ? [] : [{ event: macrostep, state: macrostep.next }],
    );
  const graph = explore({ initial, key, next }, { retain: true, statesMax });
  return drawGraph(graph, format, { stateLabel, eventLabel, statesMax });
}
