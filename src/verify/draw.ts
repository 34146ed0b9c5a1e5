// What `verify --export` draws.

import { ProblemError, type Scene } from "../common/problem.ts";
import { lifecycle } from "../kernel/lifecycle.ts";
import { toArray } from "../kernel/vector.ts";
import { logicLimits } from "../limits/logic.ts";
import { type Diagram, type DiagramFormat, drawGraph } from "../logic/draw.ts";
import { explore } from "../logic/explore.ts";
import type { PropertyReport } from "../logic/report.ts";
import { allNodes, nameIn } from "../plan/blocks.ts";
import type { DagNode, TaskDag } from "../plan/types.ts";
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

/** A step that holds others leads to those of them that wait for nothing. */
export function dagDiagram(dag: TaskDag): Diagram {
  const all = [...allNodes(dag.nodes)];
  const numbers = new Map(all.map((node, number) => [node, number]));
  const edge = (from: DagNode | undefined, to: DagNode, label: string): Diagram["edges"][number] => ({
    from: numbers.get(from as DagNode) as number,
    to: numbers.get(to) as number,
    label,
  });
  const edgesIn = (nodes: DagNode[], owner?: DagNode): Diagram["edges"] =>
    nodes.flatMap((node) => [
      ...node.needs.map((from) => edge(nodes[from], node, "")),
      ...node.after.map((from) => edge(nodes[from], node, "after")),
      ...(owner && node.needs.length + node.after.length === 0 ? [edge(owner, node, "holds")] : []),
      ...edgesIn(node.body ?? [], node),
    ]);
  return { nodes: all.map((node) => `${nameIn(node)}\n${node.step.call}`), edges: edgesIn(dag.nodes) };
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
